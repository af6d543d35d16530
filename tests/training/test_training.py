"""The loop of `fit`: continuing, stopping rules, schedules, callbacks and results."""

import dataclasses
import pickle

import numpy as np
import pytest

import annc


def trainer_for(net, **settings):
    return annc.Trainer(net.copy(), annc.Adam(0.01), seed=0, **settings)


@pytest.mark.parametrize("batch_size", [1, 7, "auto", "full"])
def test_a_fit_carries_on_where_the_last_stopped(net, data, batch_size):
    settings = {"batch_size": batch_size, "dropout": 0.2, "schedule": annc.CosineRate(5)}
    whole, halves, watched = (trainer_for(net, **settings) for _ in range(3))
    expected = whole.fit(*data, epochs=6)
    first = halves.fit(*data, epochs=3)
    restored = pickle.loads(pickle.dumps(halves))
    watched.fit(*data, epochs=6, callback=lambda result: None, validation=data)
    for trainer in halves, restored:
        assert np.array_equal(np.r_[first.loss, trainer.fit(*data, epochs=3).loss], expected.loss)
    for trainer in halves, restored, watched:
        assert np.array_equal(trainer.network.parameters, whole.network.parameters)
        assert trainer.iterations == whole.iterations


@pytest.mark.parametrize("batch_size", [1, 25])
def test_steps_equal_an_unshuffled_epoch(net, data, batch_size):
    fitted, stepped = (
        trainer_for(net, batch_size=batch_size, shuffle=False, dropout=0.2) for _ in range(2)
    )
    result = fitted.fit(*data, epochs=1)
    batches = zip(*(np.split(part, 100 // batch_size) for part in data), strict=True)
    losses = [stepped.step(X.squeeze(), y.squeeze()) for X, y in batches]
    assert np.array_equal(stepped.network.parameters, fitted.network.parameters)
    assert np.mean(losses) == pytest.approx(result.loss[0])


@pytest.mark.parametrize(
    ("batch_size", "updates"), [("auto", 4), ("full", 1), (1, 100), (10**30, 1)]
)
def test_result_describes_the_call(net, data, batch_size, updates):
    trainer = trainer_for(net, batch_size=batch_size)
    trainer.fit(*data, epochs=1)
    result = trainer.fit(*data, epochs=5)
    assert (result.epochs, result.iterations, result.stop_reason) == (5, 5 * updates, "epochs")
    assert trainer.iterations == 6 * updates
    assert result.learning_rate.tolist() == [0.01] * 5
    assert result.best_epoch == result.loss.argmin() + 1
    assert result.validation_loss.size == 0
    assert result.seconds > 0
    assert "epochs=5" in repr(result)
    np.testing.assert_allclose(result.sse, 200 * result.loss, rtol=1e-5)


def test_result_is_immutable(net, data):
    result = trainer_for(net).fit(*data, epochs=2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.epochs = 3
    with pytest.raises(ValueError, match="read-only"):
        result.loss[0] = 0


def test_cosine_rate_falls_then_holds(net, data):
    trainer = trainer_for(net, schedule=annc.CosineRate(4, final_ratio=0.2))
    trainer.step(*data)
    expected = [1, 0.6 + 0.4 * 0.5**0.5, 0.6, 0.6 - 0.4 * 0.5**0.5, 0.2, 0.2]
    np.testing.assert_allclose(
        trainer.fit(*data, epochs=6).learning_rate, 0.01 * np.array(expected)
    )
    assert trainer.learning_rate == pytest.approx(0.002)


def test_the_schedule_carries_on_from_an_assigned_rate(net, data):
    trainer = trainer_for(net, schedule=annc.CosineRate(4, final_ratio=0.2))
    trainer.fit(*data, epochs=2)
    trainer.learning_rate = 0.03
    assert trainer.learning_rate == 0.03
    assert trainer.fit(*data, epochs=3).learning_rate[[0, 2]] == pytest.approx([0.03, 0.01])


def test_the_recorded_rate_is_the_one_used(net, data):
    scheduled, by_hand = trainer_for(net, schedule=annc.CosineRate(3)), trainer_for(net)
    for rate in scheduled.fit(*data, epochs=4).learning_rate:
        by_hand.learning_rate = rate
        by_hand.fit(*data, epochs=1)
    assert np.array_equal(scheduled.network.parameters, by_hand.network.parameters)


def test_callback_sees_each_epoch_and_can_stop(net, data):
    trainer, seen = trainer_for(net), []

    def callback(result):
        seen.append((result, trainer.network.predict(data[0])))
        return result.epochs if result.epochs < 3 else np.True_

    result = trainer.fit(*data, epochs=10**15, callback=callback, validation=data)
    assert (result.epochs, result.stop_reason) == (3, "callback")
    for epoch, (so_far, outputs) in enumerate(seen, 1):
        assert so_far.stop_reason is None
        assert np.array_equal(so_far.loss, result.loss[:epoch])
        mean_loss = np.sum((outputs - data[1]) ** 2) / 200
        assert so_far.validation_loss[-1] == pytest.approx(mean_loss, rel=1e-5)


@pytest.mark.parametrize("ending", ["patience", "epochs", "callback", "interrupt", "divergence"])
def test_patience_restores_the_best_epoch_however_the_fit_ends(net, data, ending):
    X, y = data
    trainer, states = annc.Trainer(net, annc.SGD(0.01), seed=0), []

    def callback(result):
        states.append(net.parameters)
        if result.epochs - result.best_epoch == 3:
            if ending == "interrupt":
                raise KeyboardInterrupt
            if ending == "divergence":
                trainer.learning_rate = 1e30
            return ending == "callback"

    def fit(trainer, epochs, **settings):
        return trainer.fit(X, y, epochs=epochs, validation=(X, y / 3), **settings)

    scores = fit(pickle.loads(pickle.dumps(trainer)), 100).validation_loss
    best = scores.argmin() + 1
    assert 1 < best < 90
    epochs = best + 2 if ending == "epochs" else 100
    if ending in ("interrupt", "divergence"):
        with pytest.raises((KeyboardInterrupt, annc.DivergenceError)):
            fit(trainer, epochs, patience=5, callback=callback)
    else:
        result = fit(trainer, epochs, patience=5, callback=callback)
        assert (result.stop_reason, result.best_epoch) == (ending, best)
        assert result.epochs == best + {"patience": 5, "epochs": 2, "callback": 3}[ending]
    assert np.array_equal(net.parameters, states[best - 1])


def test_a_missed_target_warns(net, data):
    with pytest.warns(UserWarning, match="target_sse=1e-09 was not reached") as caught:
        result = trainer_for(net).fit(*data, epochs=2, target_sse=1e-9)
    assert result.stop_reason == "epochs"
    assert caught[0].filename == __file__


def test_whole_weights_equal_repeated_rows(data):
    X, y = data[0] * 1e3, data[1] * 1e3
    counts = np.arange(100) % 4
    y[counts == 0] = 1e9  # rows of weight zero count for nothing, in the scaling too
    weighted, repeated = (
        trainer_for(annc.Network([3, 9, 2], dtype="float64", seed=0), batch_size="full")
        for _ in range(2)
    )
    first = weighted.fit(X, y, epochs=5, sample_weight=counts)
    second = repeated.fit(X.repeat(counts, 0), y.repeat(counts, 0), epochs=5)
    np.testing.assert_allclose(first.sse, second.sse)
    np.testing.assert_allclose(weighted.network.predict(X), repeated.network.predict(X))


def test_digits_are_learned():
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    net = annc.Network([64, 64, 10], hidden="relu", output="softmax", seed=0)
    annc.Trainer(net, seed=0).fit(X[::2], y[::2], epochs=60)
    assert np.mean(net.predict(X[1::2]).argmax(axis=1) == y[1::2]) > 0.95


@pytest.mark.parametrize(
    ("progress", "terminal", "delay", "shown"),
    [(True, False, 9, True), (False, True, 0, False)]
    + [
        ("auto", terminal, delay, terminal and not delay) for terminal in (0, 1) for delay in (0, 9)
    ],
)
def test_progress_bar(net, data, capsys, monkeypatch, progress, terminal, delay, shown):
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    monkeypatch.setattr("annc._training.progress._SECONDS_BEFORE_AUTOMATIC_BAR", delay)
    trainer_for(net).fit(*data, epochs=3, validation=data, progress=progress)
    out, err = capsys.readouterr()
    assert out == ""
    assert ("epoch 3/3" in err and "validation=" in err) if shown else err == ""
