"""Python, the kernels and the exporters agree on each activation, loss and optimiser."""

import numpy as np
import pytest
import reference
from onnx.reference import ReferenceEvaluator

import annc
from annc import _kernels
from annc._nn.activations import ACTIVATIONS
from annc._nn.losses import LOSSES

ENGINE = _kernels.load_float64()


def test_both_sides_have_the_same_names():
    optimizers = [
        annc.SGD(),
        annc.SGD(0.1, 0.5),
        annc.SGD(0.1, 0.5, True),
        annc.Adam(),
        annc.Rprop(),
    ]
    assert {each.kernel for each in ACTIVATIONS.values()} == set(ENGINE.ACTIVATIONS)
    assert set(ACTIVATIONS) == set(reference.VALUE)
    assert {*LOSSES, "quantile"} == set(ENGINE.LOSSES)
    assert {each._kernel_settings()["kind"] for each in optimizers} == set(ENGINE.OPTIMIZERS)


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("rows", [1, 70])
def test_an_activations_formula_is_what_the_kernels_compute(name, rows, rng, dtype):
    net = annc.Network([3, 5], output=name, dtype=dtype, seed=0)
    if (name, dtype) == ("gelu", "float64"):
        with pytest.raises(ValueError, match="'gelu' cannot be exported in float64"):
            annc.to_onnx(net)
        return
    X = rng.normal(0, 2, (rows, 3)).astype(dtype)
    (exported,) = ReferenceEvaluator(annc.to_onnx(net)).run(None, {"X": X})
    assert net.predict(X) == pytest.approx(exported, abs=1e-5, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "output"),
    [(name, output) for name, each in LOSSES.items() for output in each.activations or ["linear"]],
)
@pytest.mark.parametrize("batch_size", [1, 9])
def test_a_losss_formula_is_what_the_kernels_compute(name, output, batch_size, rng, simd):
    net = annc.Network([3, 4], output=output, dtype="float64", seed=0)
    X, y = rng.normal(0, 2, (batch_size, 3)), rng.dirichlet(np.ones(4), batch_size)
    left_out = {"poisson": y * np.log(y) - y, "gamma": -np.log(y) - 1}.get(name, 0)
    expected = (LOSSES[name].pointwise(net.predict(X), y, output) - left_out).sum(axis=1).mean()
    assert annc.Trainer(net, loss=name).step(X, y) == pytest.approx(expected)


def test_float64_silu_has_no_sigmoid_for_a_runtime_to_fuse():
    model = annc.to_onnx(annc.Network([1, 2, 1], hidden="silu", dtype="float64"))
    assert {node.op_type for node in model.graph.node} & {"Sigmoid", "Tanh"} == {"Tanh"}
