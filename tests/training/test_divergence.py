"""A blow-up raises, and leaves the last good state."""

import copy

import numpy as np
import pytest

import annc


def same_state(first, second):
    states = first.__getstate__(), second.__getstate__()
    return (
        np.array_equal(first.network.parameters, second.network.parameters)
        and np.array_equal(*(state["optimizer_state"] for state in states))
        and states[0]["counters"] == states[1]["counters"]
    )


@pytest.mark.parametrize("batch_size", [1, 10, "full"])
@pytest.mark.parametrize("rate", [3, 1e6, 1e30, 1e300])
@pytest.mark.parametrize("hidden", ["linear", "relu", "tanh"])
def test_a_blow_up_leaves_a_network_that_can_go_on(data, dtype, hidden, rate, batch_size):
    net = annc.Network([3, 20, 2], hidden=hidden, dtype=dtype, seed=0)
    trainer = annc.Trainer(net, annc.SGD(rate * 3, 0.5), batch_size=batch_size, seed=0)
    start = trainer.gradient(*data)[0]
    with pytest.raises(annc.DivergenceError, match="Lower the learning rate"):
        trainer.fit(*data, epochs=100)
    assert trainer.gradient(*data)[0] < 30 * start
    trainer.learning_rate = 0.01
    assert trainer.fit(*data, epochs=100).loss[-1] < start


@pytest.mark.parametrize("optimizer", [annc.SGD(0.01, 0.9), annc.Adam()])
@pytest.mark.parametrize("batch_size", [10, "full"])
def test_the_state_is_that_of_the_last_good_epoch(net, data, optimizer, batch_size):
    trainer = annc.Trainer(net, optimizer, batch_size=batch_size, seed=0)
    expected = copy.deepcopy(trainer)
    expected.fit(*data, epochs=4)

    def spoil(result):
        if result.epochs == 4:
            trainer.learning_rate = 1e20

    with pytest.raises(annc.DivergenceError, match="in epoch 5"):
        trainer.fit(*data, epochs=5, callback=spoil)
    assert same_state(trainer, expected)


def test_a_slow_blow_up_ends_the_same_watched_or_not():
    """The bias converges while the weight's error grows by a tenth each epoch."""
    trainers = []
    for callback in None, lambda result: None:
        net = annc.Network.from_weights([[[1e-3]]], dtype="float64")
        trainers.append(annc.Trainer(net, annc.SGD(2.1 / 4), batch_size="full"))
        with pytest.raises(annc.DivergenceError):
            trainers[-1].fit([[2], [-2]], [1, 1], epochs=500, callback=callback)
    assert same_state(*trainers)
    assert trainers[0].iterations > 50


def test_it_is_noticed_within_the_epoch():
    endless = np.broadcast_to([1.0, 2.0], (50_000, 2))
    net = annc.Network([2, 2000, 2000, 1], hidden="linear", seed=0)
    trainer = annc.Trainer(net, annc.SGD(1e3), batch_size=1)
    with pytest.raises(annc.DivergenceError, match="in epoch 1"):  # a whole one takes minutes
        trainer.fit(endless, endless[:, 0], epochs=1)


def test_an_outlier_is_not_divergence(data):
    X, y = data
    y[1] = 1e9
    net = annc.Network([3, 9, 2], scale=None, seed=0)
    assert annc.Trainer(net).fit(X, y, epochs=3).loss[-1] > 1e15


@pytest.mark.parametrize("rows", [1, 100])
def test_a_failed_step_changes_nothing(net, data, rows):
    trainer = annc.Trainer(net, annc.SGD(momentum=0.5), dropout=0.1)
    trainer.step(*data)
    expected = copy.deepcopy(trainer)
    trainer.learning_rate = 1e39
    with pytest.raises(annc.DivergenceError, match="Nothing was changed"):
        trainer.step(data[0][:rows], data[1][:rows])
    assert same_state(trainer, expected)
