"""Building networks, reading and setting their parameters, and the forms of prediction."""

import copy
import pickle

import numpy as np
import pytest
from reference import VALUE

import annc


def test_parameters_are_each_layers_weights_then_biases(dtype):
    net = annc.Network([17, 20, 2], dtype=dtype)
    net.parameters = np.arange(402)
    assert net.sizes == (17, 20, 2)
    assert np.array_equal(net.weights[0], np.arange(340).reshape(17, 20))
    assert np.array_equal(net.weights[1], np.arange(360, 400).reshape(20, 2))
    assert net.biases[1].tolist() == [400, 401]
    assert net.thresholds[1].tolist() == [-400, -401]
    assert net.parameters.dtype == dtype


def test_what_is_read_is_a_read_only_copy(net):
    before = net.weights[0]
    for array in net.parameters, *net.weights, *net.biases, *net.thresholds:
        with pytest.raises(ValueError, match="read-only"):
            array[...] = 0
    net.parameters = np.zeros(net.parameters.size)
    assert before.any()


def test_from_weights_takes_biases_or_thresholds_or_neither():
    build = annc.Network.from_weights
    assert build([[[2], [3]]], biases=[[1]]).predict([1, 1]) == 6
    assert build([[[2], [3]]], thresholds=[1]).predict([1, 1]) == 4
    assert build([[[2], [3]]]).predict([1, 1]) == 5


def test_each_hidden_layer_can_have_its_own_activation(data):
    net = annc.Network([3, 4, 5, 2], hidden=["relu", "scaled_tanh"], output="sign", seed=0)
    values = data[0]
    for name, w, b in zip(["relu", "scaled_tanh", "sign"], net.weights, net.biases, strict=True):
        values = VALUE[name](values @ w + b)
    assert np.array_equal(net.predict(data[0]), values)
    assert net.activations == ("relu", annc.ScaledTanh(), "sign")


def test_constant_start():
    assert np.all(annc.Network([3, 4, 2], init=0.25).parameters == 0.25)


@pytest.mark.parametrize("hidden", ["linear", "tanh", "scaled_tanh", "sigmoid", "relu", "satlin"])
def test_automatic_start_carries_a_signal_through_many_layers(rng, hidden):
    net = annc.Network([100] * 9, hidden=hidden, seed=0)
    deepest = net.layer_outputs(rng.standard_normal((200, 100)))[-2]
    assert 0.01 < deepest.std(axis=0).mean() < 2


def test_one_row_has_no_batch_axis(net):
    row = [0.1, 0.2, 0.3]
    assert net.predict(row).shape == (2,)
    assert net.predict([row]).shape == (1, 2)
    assert net.jacobian(row).shape == (2, 3)
    assert net.jacobian([row]).shape == (1, 2, 3)
    assert [level.shape for level in net.layer_outputs(row)] == [(9,), (2,)]


@pytest.mark.parametrize("order", "CF")
def test_out_is_filled_and_returned(net, data, order):
    X = data[0]
    outputs, jacobian = (np.empty(s, "float32", order) for s in [(100, 2), (100, 2, 3)])
    assert net.predict(X, out=outputs) is outputs
    assert np.array_equal(outputs, net.predict(X))
    outputs[...] = 0
    first, second = net.predict_with_jacobian(X, out=(outputs, jacobian))
    assert first is outputs
    assert second is jacobian
    assert np.array_equal(outputs, net.predict(X))
    assert np.array_equal(jacobian, net.jacobian(X))


def test_out_may_overlap_the_input(rng):
    net = annc.Network([3, 5, 3], seed=0)
    rows = rng.standard_normal((1000, 3), "float32")
    expected = net.predict(rows[:-1])
    assert np.array_equal(net.predict(rows[0].copy(), out=rows[-1]), expected[0])
    assert np.array_equal(net.predict(rows[:-1], out=rows[1:]), expected)


@pytest.mark.parametrize(
    "duplicate",
    [annc.Network.copy, copy.copy, copy.deepcopy, lambda n: pickle.loads(pickle.dumps(n))],
)
def test_a_copy_is_equal_and_independent(data, duplicate):
    X, y = data[0] * 500, data[1] + 1e4
    net = annc.Network([3, 4, 4, 2], hidden=["silu", annc.ScaledTanh(2, 1)]).fit_scaling(X, y)
    twin, expected = duplicate(net), net.predict(X)
    annc.Trainer(net).fit(X, y, epochs=1)
    assert np.array_equal(twin.predict(X), expected)
    assert repr(twin) == repr(net)
