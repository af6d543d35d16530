"""Scaling is invisible: the weights alone define the function."""

import copy

import numpy as np
import pytest
from reference import central_differences

import annc


@pytest.fixture
def table(rng):
    X = rng.uniform(0, 50, (300, 2)) * [1, 1e-3] + [1000, 0]
    return X, np.c_[X @ [1, 1e3], X[:, 1] * 3]


@pytest.fixture
def trainer(table):
    trainer = annc.Trainer(annc.Network([2, 6, 2], dtype="float64", seed=0), seed=0)
    trainer.fit(*table, epochs=20)
    return trainer


def test_the_weights_are_the_function(trainer, table):
    net, X, target = trainer.network, table[0], annc.Network([2, 6, 2], dtype="float64")
    (W, V), (b, c) = net.weights, net.biases
    target.parameters = net.parameters
    rescaled = annc.Network([2, 6, 2], dtype="float64").fit_scaling(X * 3, table[1] + 5)
    rescaled.parameters = net.parameters
    rebuilt = annc.Network.from_weights(net.weights, thresholds=net.thresholds, dtype="float64")
    np.testing.assert_allclose(np.tanh(X @ W + b) @ V + c, net.predict(X))
    for other in target, rescaled, rebuilt:
        np.testing.assert_allclose(other.predict(X), net.predict(X))


def test_the_weights_of_a_float32_network_hold_a_large_offset(rng):
    X = 1.7e9 + rng.uniform(0, 60, (200, 1))
    net = annc.Network([1, 8, 1], seed=0).fit_scaling(X, X)
    (W, V), (b, c), before = net.weights, net.biases, net.predict(X)
    np.testing.assert_allclose(np.tanh(X @ W + b) @ V + c, before, rtol=0, atol=1e-4)
    net.parameters = net.parameters
    np.testing.assert_allclose(net.predict(X), before, rtol=0, atol=1e-4)
    assert net.scaled_parameters.dtype == np.float32


def test_gradients_and_traces_are_those_of_an_unscaled_network(trainer, table):
    net = trainer.network
    plain = annc.Trainer(annc.Network.from_weights(net.weights, biases=net.biases, dtype="float64"))
    for own, other in zip(trainer.gradient(*table), plain.gradient(*table), strict=True):
        np.testing.assert_allclose(own, other)
    row, before = (table[0][0], table[1][0]), net.weights
    own, other = trainer.trace(*row), plain.trace(*row)
    assert trainer.step(*row) == own.loss
    for layer in 0, 1:
        np.testing.assert_allclose(own.deltas[layer], other.deltas[layer])
        np.testing.assert_allclose(own.outputs[layer], other.outputs[layer])
        np.testing.assert_allclose(own.weight_changes[layer], net.weights[layer] - before[layer])


def test_the_scaled_gradient_matches_finite_differences(trainer, table):
    trainer = annc.Trainer(trainer.network, annc.SGD(0.1, l2=0.01))
    start, (_, gradient) = trainer.network.scaled_parameters, trainer.gradient(*table, scaled=True)

    def loss(parameters):
        trainer.network.scaled_parameters = parameters
        return trainer.gradient(*table, scaled=True)[0]

    np.testing.assert_allclose(gradient, central_differences(loss, start, 1e-6), 1e-5, 1e-8)


def test_a_new_scaling_keeps_the_function_and_its_average(table):
    trainer = annc.Trainer(annc.Network([2, 6, 2], dtype="float64", seed=0), ema_decay=0.5)
    trainer.fit(*table, epochs=3)
    X, before = table[0], trainer.network.predict(table[0])
    trainer.network.fit_scaling(X * 2, table[1] - 30)
    for net in trainer.network, copy.deepcopy(trainer).averaged_network, trainer.averaged_network:
        np.testing.assert_allclose(net.predict(X), before)


def test_a_fit_carries_on_from_given_weights(trainer, table):
    target = annc.Network([2, 6, 2], dtype="float64")
    target.parameters = trainer.network.parameters
    before, start = target.parameters, trainer.network.scaled_parameters
    with pytest.raises(ValueError, match="validation"):
        annc.Trainer(target).fit(*table, epochs=1, validation=(table[0] * np.nan, table[1]))
    assert target.scaling is None
    assert np.array_equal(target.parameters, before)
    annc.Trainer(target, annc.SGD(1e-300)).fit(*table, epochs=1)
    np.testing.assert_allclose(target.scaled_parameters, start)


def test_a_fit_keeps_what_steps_have_learned(rng):
    X = rng.uniform(0, 60, (1000, 2))
    y, net = X[:, 0] + X[:, 1] / 2 - 10, annc.Network([2, 16, 1], hidden="relu", seed=0)
    trainer = annc.Trainer(net, seed=0)
    for row in np.tile(np.arange(1000), 20):
        trainer.step(X[row], y[row])
    trainer.fit(X[:64], y[:64], epochs=1)
    assert np.mean((net.predict(X)[:, 0] - y) ** 2) < 0.01 * y.var()


@pytest.mark.parametrize(
    ("output", "end", "beyond"),
    [("sigmoid", 1, 1.01), ("tanh", -1, -1.01), ("scaled_tanh", 1.716, 1.72), ("relu", 0, -0.01)],
)
def test_targets_that_the_output_cannot_reach_are_refused(dtype, output, end, beyond):
    trainer = annc.Trainer(annc.Network([1, 2, 1], output=output, dtype=dtype))
    trainer.step(np.ones(1), end)
    with pytest.raises(ValueError, match=f"(?i){output[-4:]}.*got {beyond}"):
        trainer.step(np.ones(1), beyond)
    with pytest.raises(ValueError, match="row 1"):
        trainer.fit([[0], [1]], [end, beyond], epochs=1)
    assert trainer.iterations == 1
