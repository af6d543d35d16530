import numpy as np
import pytest
from reference import Reference, assert_close

import annc

OPTIMIZERS = [annc.SGD(0.1, 0.9), annc.Adam(), annc.Rprop(), annc.LevenbergMarquardt()]


@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=repr)
def test_trace_shows_the_next_step_and_does_not_take_it(net, data, optimizer):
    trainer = annc.Trainer(net, optimizer)
    trainer.fit(*data, epochs=2)
    weights, thresholds, iterations = net.weights, net.thresholds, trainer.iterations
    trace = trainer.trace(*data)
    assert trainer.iterations == iterations
    assert trainer.step(*data) == trace.loss
    for layer in range(2):
        assert np.array_equal(net.weights[layer] - weights[layer], trace.weight_changes[layer])
        change = net.thresholds[layer] - thresholds[layer]
        assert np.array_equal(change, trace.threshold_changes[layer])


@pytest.mark.parametrize("dropout", [0, 0.5])
@pytest.mark.parametrize("rows", [1, 300])
def test_corrections_are_rate_times_input_times_delta(dtype, rng, dropout, rows):
    X, labels = rng.standard_normal((rows, 5)), rng.integers(3, size=rows)
    net = annc.Network([5, 19, 3], output="softmax", dtype=dtype, seed=0)
    trace = annc.Trainer(net, annc.SGD(2), dropout=dropout, seed=0).trace(X, labels)
    assert_close(trace.error, np.eye(3)[labels] - trace.outputs[1], dtype)
    assert (trace.outputs[0] == 0).any() == bool(dropout)
    for layer, inputs in enumerate([X, trace.outputs[0]]):
        deltas = trace.deltas[layer]
        assert_close(trace.weight_changes[layer], 2 * inputs.T @ deltas / rows, dtype)
        assert_close(trace.threshold_changes[layer], -2 * deltas.mean(axis=0), dtype)
    if not dropout:
        assert_close(trace.outputs[1], Reference(net, output="softmax").predict(X), dtype)


def test_outputs_and_error_are_in_the_users_units(net, data):
    X, y = 1e4 * data[0], 1e6 + 1e3 * data[1]
    trace = annc.Trainer(net.fit_scaling(X, y)).trace(X[0], y[0])
    np.testing.assert_allclose(trace.outputs[-1], net.predict(X[0]))
    np.testing.assert_allclose(trace.error, y[0] - net.predict(X[0]), atol=0.01)


def test_a_large_trace_prints_briefly():
    trace = annc.Trainer(annc.Network([50, 900, 2])).trace(np.ones((20, 50)), np.ones((20, 2)))
    lines = str(trace).splitlines()
    assert len(lines) == 202
    assert lines[-1].split()[:2] == ["2", "952"]
