"""The activations that have formulas of their own, to their last places."""

import math
from fractions import Fraction

import numpy as np
import pytest
import reference

import annc


def exact_gelu(x):
    """erfc magnifies the rounding of x / sqrt(2) in the tail, so its slope takes that back."""
    z = -x / math.sqrt(2)
    slip = float((Fraction(x) ** 2 / 2 - Fraction(z) ** 2) / (2 * Fraction(z))) if z else 0
    return x * (math.erfc(z) / 2 - slip * math.exp(-z * z) / math.sqrt(math.pi))


def unit(name, dtype):
    return annc.Network.from_weights([[[1.0]]], output=name, dtype=dtype)


@pytest.mark.parametrize(
    ("name", "reach"),
    [("gelu", 12), ("leaky_relu", 99), ("elu", 99), ("softplus", 80), ("sine", 9e3), ("exp", 86)],
)
def test_values_and_slopes(name, reach, dtype, rng):
    reach *= 3 if dtype == "float64" else 1
    sizes = np.r_[
        np.geomspace(1e-20, reach, 1000), rng.uniform(0, reach, 1000), rng.uniform(0, 4, 1000)
    ]
    x = np.r_[sizes, -sizes].astype(dtype).astype(float)
    exact = np.array([*map(exact_gelu, x.tolist())]) if name == "gelu" else reference.VALUE[name](x)
    values, slopes = unit(name, dtype).predict_with_jacobian(x[:, None])
    assert (abs(values[:, 0] - exact) / np.spacing(abs(exact).astype(dtype))).max() <= 12
    eps = float(np.finfo(dtype).eps)
    assert slopes.ravel() == pytest.approx(reference.SLOPE[name](x), abs=5 * eps, rel=5 * eps)


@pytest.mark.parametrize("name", ["gelu", "leaky_relu", "elu", "softplus", "sine"])
def test_huge_net_inputs_give_the_limits(name, dtype):
    x = np.c_[[-1e30, -1e12, -900, 900, 1e12, 1e30]]
    values, slopes = unit(name, dtype).predict_with_jacobian(x)
    assert abs(slopes).max() <= 1.001
    if name == "sine":
        assert abs(values).max() <= 1.001
    else:
        assert values == pytest.approx(reference.VALUE[name](x), abs=1e-30, rel=1e-6)


def test_an_exp_output_that_overflows_is_an_error(dtype):
    with pytest.raises(ValueError, match="overflow"):
        unit("exp", dtype).predict([800])
    with pytest.raises(ValueError, match="hidden must be"):
        annc.Network([1, 2, 1], hidden="exp")


def test_a_sine_network_starts_well_for_a_fast_wave():
    x = np.linspace(-1, 1, 400)[:, None]
    y, errors = np.sin(25 * x) + x, {}
    for name in "sine", "tanh":
        net = annc.Network([1, 32, 32, 1], hidden=name, seed=0)
        annc.Trainer(net, annc.Adam(0.003), seed=0).fit(x, y, epochs=60)
        errors[name] = np.square(net.predict(x) - y).mean()
    assert errors["sine"] < 0.003 < 0.1 < errors["tanh"]
