"""A rate that moves within an epoch, the average of the weights, and early stopping."""

import copy

import numpy as np
import pytest

import annc
from annc._training.stopping import EarlyStopping


@pytest.mark.parametrize("batch_size", [1, 10, 50])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_fit_equals_its_steps_at_the_schedules_rates(
    data, batch_size, threads, simd, forced_threads
):
    X, y = data[0][:50], data[1][:50]
    net = annc.Network([3, 40, 2], scale=None, dtype="float64", seed=0)
    stepper = annc.Trainer(net.copy(), annc.Adam())
    updates, history = 2 * 50 // batch_size, []
    for update in range(updates):
        share = (update + 0.5) / updates
        stepper.learning_rate = 0.02 * (0.1 + 0.9 * min(share / 0.25, (1 - share) / 0.75))
        rows = slice(update * batch_size % 50, update * batch_size % 50 + batch_size)
        stepper.step(X[rows], y[rows])
        history.append(stepper.network.parameters)
    schedule = annc.TriangularRate(2, warmup=0.25, final_ratio=0.1)
    options = {"batch_size": batch_size, "shuffle": False, "threads": threads}
    trainer = annc.Trainer(net, annc.Adam(0.02), schedule=schedule, ema_decay=0.8, **options)
    trainer.fit(X, y, epochs=2)
    assert net.parameters == pytest.approx(history[-1])
    average = np.average(history, 0, 0.8 ** np.arange(updates)[::-1])
    assert trainer.averaged_network.parameters == pytest.approx(average)
    assert trainer.learning_rate == pytest.approx(0.002)


def test_validation_follows_the_average_and_a_copy_keeps_it(net, data):
    trainer = annc.Trainer(net, annc.Adam(0.3), ema_decay=0.9, seed=0)
    assert np.array_equal(trainer.averaged_network.parameters, net.parameters)
    result = trainer.fit(*data, epochs=200, validation=data, patience=2)
    loss, _ = annc.Trainer(trainer.averaged_network).gradient(*data)
    assert loss == pytest.approx(result.validation_loss.min())
    assert result.stop_reason == "patience"
    twin = copy.deepcopy(trainer)
    for each in trainer, twin:
        each.fit(*data, epochs=1)
    assert np.array_equal(twin.averaged_network.parameters, trainer.averaged_network.parameters)


def test_bad_settings_are_named(net):
    with pytest.raises(ValueError, match="ema_decay"):
        annc.Trainer(net, ema_decay=1)
    with pytest.raises(ValueError, match="ema_decay"):
        annc.Trainer(net, annc.Rprop(), ema_decay=0.5)
    with pytest.raises(ValueError, match="warmup"):
        annc.TriangularRate(5, warmup=0)


@pytest.mark.parametrize("sign", [1, -1])
def test_early_stopping_takes_a_loss_of_either_sign(sign):
    stopping, start = EarlyStopping(2, noise=0.01), 100.0 * sign
    losses = start, start - 5, start - 4.5, start, start
    assert [stopping.update(*each) for each in zip(losses, range(1, 6), strict=True)] == [
        1,
        1,
        1,
        0,
        0,
    ]
    assert [stopping.should_stop(epoch) for epoch in (4, 5)] == [False, True]
