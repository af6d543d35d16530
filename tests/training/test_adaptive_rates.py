import copy

import numpy as np
import pytest
from reference import Reference

import annc

SCHEDULES = [annc.AdaptiveRate(), annc.TrendRate()]


@pytest.mark.parametrize("momentum", [0, 0.9])
@pytest.mark.parametrize("batch_size", [1, 7, 100])
def test_ratio_rule_follows_a_naive_one(data, momentum, batch_size):
    X, y = data
    net = annc.Network([3, 9, 2], dtype="float64", seed=0)
    reference, rate = Reference(net), 3.0
    error, rates, errors = reference.row_losses(X, y).mean(), [], []
    with np.errstate(all="ignore"):
        for _ in range(30):
            rates.append(rate)
            before = reference.parameters
            for first in range(0, len(X), batch_size):
                rows = slice(first, first + batch_size)
                reference.step(annc.SGD(rate, momentum), X[rows], y[rows])
            new = reference.row_losses(X, y).mean()
            if new <= 1.04 * error:
                rate, error = rate * (1.05 if new < error else 1), new
            else:
                reference.parameters, reference.velocity, rate = before, 0, rate * 0.7
            errors.append(error)
    result = annc.Trainer(
        net,
        annc.SGD(3.0, momentum),
        schedule=annc.AdaptiveRate(),
        batch_size=batch_size,
        shuffle=False,
    ).fit(X, y, epochs=30)
    assert min(np.diff(rates)) < 0 < max(np.diff(rates))
    np.testing.assert_allclose(result.learning_rate, rates)
    np.testing.assert_allclose(result.loss, errors, 1e-5)
    np.testing.assert_allclose(net.parameters, reference.parameters, atol=1e-5)


@pytest.mark.parametrize(
    ("errors", "factor"),
    [
        ([5, 4, 3, 2, 1], 1.05),
        ([1, 9, 8, 7, 6, 5], 1.05),
        ([4, 3, 2, 1], 1),
        ([5, 4, 4, 3, 2], 1),
        ([5, 4, 3, 4, 3], 1),
        ([1, 2, 1, 2, 1], 0.7),
        ([1, 2, 3, 4, 5], 0.7),
        ([1, 1, 1, 1, 1], 1),
    ],
)
def test_trend_rule(errors, factor):
    assert annc.TrendRate()._factor(errors) == factor


def test_trend_waits_for_its_window_and_then_raises_the_rate(net, data):
    trainer = annc.Trainer(net, annc.SGD(1e-3), schedule=annc.TrendRate(), batch_size="full")
    rates = trainer.fit(*data, epochs=7).learning_rate
    np.testing.assert_allclose(rates, 1e-3 * 1.05 ** np.array([0, 0, 0, 0, 1, 2, 3]))


@pytest.mark.parametrize("schedule", SCHEDULES, ids=repr)
class TestEitherSchedule:
    @pytest.mark.parametrize("rate", [1e-4, 1e6])
    @pytest.mark.parametrize("batch_size", [1, 10, "full"])
    def test_finds_a_working_rate(self, net, data, schedule, rate, batch_size):
        optimizer = annc.SGD(rate, 0.5)
        trainer = annc.Trainer(net, optimizer, schedule=schedule, batch_size=batch_size, seed=0)
        assert trainer.fit(*data, epochs=500).loss[-1] < 0.04

    @pytest.mark.parametrize("optimizer", [annc.SGD(0.5, 0.9), annc.Adam(0.3)], ids=repr)
    def test_continues_across_fits_and_copies(self, net, data, schedule, optimizer):
        whole = annc.Trainer(net, optimizer, schedule=schedule, dropout=0.1, seed=0)
        pieces = copy.deepcopy(whole)
        whole.fit(*data, epochs=60)
        for _ in range(20):
            pieces.fit(*data, epochs=3)
            pieces = copy.deepcopy(pieces)
        assert pieces.learning_rate == whole.learning_rate
        np.testing.assert_array_equal(pieces.network.parameters, net.parameters)

    def test_new_data_is_not_rejected(self, net, data, schedule):
        X, y = data
        trainer = annc.Trainer(net, annc.SGD(0.05), schedule=schedule, seed=0)
        trainer.fit(X, y, epochs=200)
        result = trainer.fit(X, -y, epochs=30)
        assert result.loss[-1] < 0.2

    def test_step_leaves_the_rate_alone(self, net, data, schedule):
        trainer = annc.Trainer(net, annc.SGD(0.01), schedule=schedule)
        for _ in range(10):
            trainer.step(*data)
        assert trainer.learning_rate == 0.01


@pytest.mark.parametrize("kind", [annc.AdaptiveRate, annc.TrendRate])
@pytest.mark.parametrize(
    "setting", [{"increase": 0.9}, {"decrease": 1}, {"decrease": 0}, {"max_error_ratio": 0.5}]
)
def test_bad_settings(kind, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        kind(**setting)
