"""Values from chapter 6 of Negnevitsky's Artificial Intelligence, printed or computed from it."""

import numpy as np
import pytest

import annc

XOR_X, XOR_Y = [[1, 1], [0, 1], [1, 0], [0, 0]], [0, 1, 1, 0]
# w13 w14 w23 w24 w35 w45 theta3 theta4 theta5
START = [0.5, 0.9, 0.4, 1.0, -1.2, 1.1, 0.8, -0.1, 0.3]
AFTER_ONE_STEP = [0.5038, 0.8985, 0.4038, 0.9985, -1.2067, 1.0888, 0.7962, -0.0985, 0.3127]
SOLUTION_A = [4.7621, 6.3917, 4.7618, 6.3917, -10.3788, 9.7691, 7.3061, 2.8441, 4.5589]
SOLUTION_B = [-6.3041, -5.7896, 6.2288, 6.0088, 9.6657, -9.4242, 3.3858, -2.8976, -4.4859]
TABLE_6_4 = [0.0155, 0.9849, 0.9849, 0.0175]


def book_network(values, dtype="float64", activation="sigmoid"):
    return annc.Network.from_weights(
        [np.reshape(values[:4], (2, 2)), np.reshape(values[4:6], (2, 1))],
        thresholds=[values[6:8], values[8:]],
        hidden=activation,
        output=activation,
        dtype=dtype,
    )


def book_values(net):
    return np.concatenate([part.ravel() for part in net.weights + net.thresholds])


def assert_four_decimals(actual, printed):
    np.testing.assert_allclose(np.ravel(actual), printed, rtol=0, atol=5.1e-5)


def test_one_back_propagation_step(dtype):
    net = book_network(START, dtype)
    trainer = annc.Trainer(net, annc.SGD(0.1))
    assert_four_decimals(np.concatenate(net.layer_outputs([1, 1])), [0.5250, 0.8808, 0.5097])
    trace = trainer.trace([1, 1], 0)
    assert_four_decimals(np.concatenate(trace.outputs), [0.5250, 0.8808, 0.5097])
    assert_four_decimals(trace.error, -0.5097)
    assert_four_decimals(np.concatenate(trace.deltas), [0.0381, -0.0147, -0.1274])
    changes = [part.ravel() for part in trace.weight_changes + trace.threshold_changes]
    assert_four_decimals(np.concatenate(changes), np.subtract(AFTER_ONE_STEP, START))
    assert trainer.step([1, 1], 0) == pytest.approx(0.5097**2 / 2, abs=1e-4)
    assert_four_decimals(book_values(net), AFTER_ONE_STEP)


def test_printed_solutions(dtype):
    assert_four_decimals(book_network(SOLUTION_A, dtype).predict(XOR_X), TABLE_6_4)
    for solution in SOLUTION_A, SOLUTION_B:
        errors = book_network(solution, dtype).predict(XOR_X).ravel() - XOR_Y
        assert_four_decimals(np.sum(errors**2), 0.0010)


def fit_xor(momentum, **settings):
    net = book_network(START)
    trainer = annc.Trainer(net, annc.SGD(0.1, momentum), shuffle=False, **settings)
    return net, trainer.fit(XOR_X, XOR_Y, epochs=100_000, target_sse=0.001)


@pytest.mark.parametrize(("momentum", "epochs"), [(0, 56_351), (0.95, 2_807)])
def test_epochs_to_learn_xor(simd, momentum, epochs):
    _, result = fit_xor(momentum, batch_size=1)
    assert (result.epochs, result.iterations, result.stop_reason) == (epochs, 4 * epochs, "target")
    assert result.sse[-1] < 0.001 < result.sse[-2]


@pytest.mark.parametrize(
    ("momentum", "batch_size", "epochs"),
    [(0, 1, 183), (0, "full", 215), (0.95, 1, 100), (0.95, "full", 102)],
)
def test_epochs_to_learn_xor_by_the_ratio_rule(simd, momentum, batch_size, epochs):
    net, result = fit_xor(momentum, batch_size=batch_size, schedule=annc.AdaptiveRate())
    assert (result.epochs, result.stop_reason) == (pytest.approx(epochs, abs=2), "target")
    assert result.sse[-1] == pytest.approx(np.sum((net.predict(XOR_X).ravel() - XOR_Y) ** 2))


def test_plain_run_ends_at_the_printed_solution():
    net, _ = fit_xor(0, batch_size=1)
    np.testing.assert_allclose(net.predict(XOR_X).ravel(), TABLE_6_4, atol=1e-4)
    np.testing.assert_allclose(book_values(net), SOLUTION_A, atol=0.02)


def test_xor_from_hard_limiters(dtype):
    net = book_network([1, 1, 1, 1, -2, 1, 1.5, 0.5, 0.5], dtype, "step")
    assert net.predict(XOR_X).ravel().tolist() == XOR_Y


def test_textbook_start_fills_its_range():
    net = annc.Network([8, 300, 200], init="textbook", seed=0)
    for inputs, weights, thresholds in zip(net.sizes, net.weights, net.thresholds, strict=False):
        for values in weights, thresholds:
            assert 0.9 < values.max() * inputs / 2.4 <= 1
            assert 0.9 < -values.min() * inputs / 2.4 <= 1
