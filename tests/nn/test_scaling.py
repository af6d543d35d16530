"""Automatic scaling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import central_differences

import annc


def standardised(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


@pytest.fixture
def gas(rng):
    """Pascals and kelvins to something near a million."""
    X = np.column_stack([rng.uniform(0.9e5, 1.1e5, 500), rng.uniform(280, 320, 500)])
    return X, 3e3 * X[:, 0] / X[:, 1] + 5e4 * np.sin(X[:, 1] / 8)


def relative_error(X, y):
    net = annc.Network([X.shape[1], 16, 1], seed=0)
    annc.Trainer(net, seed=0).fit(X, y, epochs=300)
    return np.sqrt(np.mean((net.predict(X)[:, 0] - y) ** 2)) / y.std()


@pytest.mark.parametrize(("offset", "factor"), [(0, 1), (0, 1e-15), (1e13, 1), (0, 1e25)])
def test_any_units_are_learned_as_well_as_standardised_ones(gas, offset, factor):
    twin = relative_error(*map(standardised, gas))
    assert twin < 0.1
    assert relative_error(*(part * factor + offset for part in gas)) == pytest.approx(
        twin, rel=0.02
    )


def test_results_are_in_the_users_units(gas, simd):
    X, y = gas[0], np.column_stack([gas[1], gas[1] * 1e-3, standardised(gas[1])])
    net = annc.Network([2, 5, 3], dtype="float64", seed=0)
    result = annc.Trainer(net, annc.SGD(1e-300)).fit(X, y, epochs=1)
    scaling, outputs = net.scaling, net.predict(X)
    inner = annc.Network([2, 5, 3], dtype="float64")
    inner.parameters = net.scaled_parameters
    scaled = inner.predict((X - scaling.input_offset) / scaling.input_scale)
    np.testing.assert_allclose(outputs, scaled * scaling.output_scale + scaling.output_offset)
    np.testing.assert_allclose(scaling.output_scale, [*y.std(axis=0)[:2], 1])
    assert np.array_equal(net.layer_outputs(X)[-1], outputs)
    assert result.sse[0] == pytest.approx(np.sum((outputs - y) ** 2))
    differences = central_differences(net.predict, X[0], 1e-3)
    np.testing.assert_allclose(net.jacobian(X[0]), differences, rtol=1e-5)


def test_only_outputs_far_from_unit_scale_are_float64(gas, simd):
    X, y = gas[0], 7 + standardised(gas[1])
    net = annc.Network([2, 4, 1], seed=0).fit_scaling(X, y)
    assert net.scaling.output_offset == pytest.approx(7)
    for rows in X[0], X:
        pairs = (
            net.predict_with_jacobian(rows),
            net.copy(dtype="float64").predict_with_jacobian(rows),
        )
        for single, double in zip(*pairs, strict=True):
            assert single.dtype == np.float32
            np.testing.assert_allclose(single, double, 1e-3, 1e-7)
    np.testing.assert_allclose(net.predict(X), pairs[1][0], 1e-6)
    assert annc.Network([2, 1]).fit_scaling(*gas).predict(gas[0]).dtype == np.float64
    assert annc.Network([2, 1]).fit_scaling(gas[0]).predict(gas[0]).dtype == np.float32


def test_standard_columns_and_flags_are_left_alone(rng):
    tables = [
        rng.standard_normal((200, 30)),
        rng.uniform(-1, 1, (200, 2)),
        rng.choice([-1, 1], (200, 2)),
        np.eye(200),
        np.ones((5, 2)),
    ]
    for X in tables:
        assert annc.Network([X.shape[1], 1]).fit_scaling(X, X[:, -1]).scaling is None


def test_a_rare_mark_in_a_pixel_is_not_magnified(rng):
    marks = rng.integers(1, 256, (2000, 36)) * (
        rng.random((2000, 36)) < np.geomspace(0.01, 0.3, 36)
    )
    marks[:, 0] = 0
    for form in marks.astype(np.uint8), marks.astype(float), marks.tolist():
        assert annc.Network([36, 2]).fit_scaling(form).scaling.input_scale.min() > 100


@given(st.integers(0, 1 << 30))
def test_the_layers_see_the_same_values_in_any_units(seed):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(300, 6))
    X = np.c_[Z[:, 0], Z[:, 1] > 1, np.exp(2 * Z[:, 2]), Z[:, 3].clip(1), Z[:, 4].round(), Z[:, 5]]
    X[0, 5] = 1e4

    def seen(table):
        scaling = annc.Network([6, 1]).fit_scaling(table).scaling
        return (table - scaling.input_offset) / scaling.input_scale

    factors = 10 ** rng.uniform(-6, 6, 6)
    offsets = rng.choice([-1, 1], 6) * 10 ** rng.uniform(4, 5, 6)
    np.testing.assert_allclose(seen((X + offsets) * factors), seen(X + 1e5), 1e-6, 1e-6)


def r2(net, X, y):
    return 1 - np.mean((net.predict(X)[:, 0] - y) ** 2) / np.var(y)


def held_out_r2(X, y, net=None):
    net = net or annc.Network([X.shape[1], 32, 1], seed=0)
    annc.Trainer(net, seed=0).fit(X[:1500], y[:1500], epochs=100)
    return r2(net, X[1500:], y[1500:])


@pytest.mark.parametrize(
    ("offset", "factor"), [(0, 1), (7, 0.8), (0, [15, 0.06, 1, 3]), (0, 0.55), (1, 1.4)]
)
def test_a_fit_learns_as_well_near_unit_scale(rng, offset, factor):
    Z = rng.normal(size=(2000, 4))
    assert held_out_r2(offset + factor * Z, np.sin(1.5 * Z[:, 0]) + Z[:, 1] * Z[:, 2] / 2) > 0.96


def test_flags_beside_scores_are_not_pixels(rng):
    X = np.c_[rng.integers(0, 1001, (2000, 6)), rng.random((2000, 10)) < 0.2] * 1.0
    assert held_out_r2(X, X[:, 0] / 1000 + X[:, 6] + X[:, 7] - X[:, 8]) > 0.99


@pytest.mark.parametrize("rows", [30, 2000, 50_000])
@pytest.mark.parametrize("outlier", [99_999, -1e30])
def test_an_outlier_does_not_set_the_scale(rng, rows, outlier):
    X = 20 * rng.normal(size=(rows, 2))
    X[7, 0] = outlier
    scaling = annc.Network([2, 1]).fit_scaling(X, X[:, 0]).scaling
    np.testing.assert_allclose([*scaling.input_scale, *scaling.output_scale], 20, rtol=0.35)


def test_scaling_the_inputs_leaves_the_targets_to_the_fit(rng):
    X = rng.uniform(0, 200, (2000, 2))
    net = annc.Network([2, 32, 1], seed=0).fit_scaling(X).copy(dtype="float64")
    assert held_out_r2(X, 1e5 + 1000 * X[:, 0], net) > 0.99


def test_a_small_column_among_many_large_ones_keeps_its_own_scale(rng):
    X = rng.uniform(0, 1000, (300, 30))
    X[:, 0], X[:, 1], X[:, 2] = rng.uniform(0, 1e-3, 300), rng.random(300) < 0.5, 0
    scale = annc.Network([30, 1]).fit_scaling(X).scaling.input_scale
    assert scale[:2] == pytest.approx([X[:, 0].std(), 1])


def test_constant_columns_become_zero(rng):
    X = np.column_stack([np.full(9, 101325.0), np.zeros(9), [0.1 + 0.2, 0.3, 0.3] * 3])
    scaling = annc.Network([3, 1]).fit_scaling(X).scaling
    assert scaling.input_offset.tolist() == [101325, 0, 0]
    assert scaling.input_scale.tolist() == [101325, 1, 1]


def test_only_a_linear_output_has_its_targets_rescaled(gas):
    scaling = annc.Network([2, 1], output="relu").fit_scaling(*gas).scaling
    assert (scaling.output_offset, scaling.output_scale) == (0, 1)


def test_only_the_first_fit_finds_it(gas):
    net = annc.Network([2, 1])
    annc.Trainer(net).fit(*gas, epochs=1)
    first = net.scaling
    annc.Trainer(net).fit(gas[0] * 2, gas[1], epochs=1)
    assert net.scaling is first


@pytest.mark.parametrize(
    "net",
    [
        annc.Network([2, 1], scale=None),
        annc.Network([2, 1], init="textbook"),
        annc.Network.from_weights([[[1], [1]]]),
    ],
)
def test_it_can_be_off(gas, net):
    trainer = annc.Trainer(net.copy())
    trainer.step(*gas)
    trainer.fit(*gas, epochs=1)
    assert trainer.network.scaling is None
    with pytest.raises(ValueError, match="scaling turned off"):
        net.fit_scaling(*gas)


def test_step_refuses_data_that_needs_a_scaling(gas):
    trainer = annc.Trainer(annc.Network([2, 4, 1]))
    for X, y in (gas[0][0], 0), ([0, 0], gas[1][0]):
        with pytest.raises(ValueError, match="fit_scaling"):
            trainer.step(X, y)
    assert trainer.iterations == 0
    trainer.network.fit_scaling(*gas)
    assert trainer.step(gas[0][0], gas[1][0]) < 20


def test_a_stream_may_grow_past_100():
    trainer = annc.Trainer(annc.Network([1, 8, 1], seed=0), annc.Adam(0.01))
    for target in np.linspace(0, 150, 3000):
        trainer.step([0.5], target)
    assert trainer.network.predict([0.5])[0] == pytest.approx(150, rel=0.05)
