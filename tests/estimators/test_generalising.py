"""Forecasts, copies, groups, odd values, bounded targets and late keys."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import annc
from annc import MLPClassifier, MLPRegressor


def later_r2(X, y, n=None):
    """Fits the first rows, and scores the rest."""
    n = n or len(y) * 3 // 4
    return annc.MLPRegressor(random_state=0).fit(X[:n], y[:n]).score(X[n:], y[n:])


def drift(rng, count, memory):
    """A unit autoregressive series."""
    series = rng.normal(size=count)
    for i in range(1, count):
        series[i] = memory * series[i - 1] + np.sqrt(1 - memory**2) * series[i]
    return series


@pytest.mark.parametrize("days", [180, 365, 460])
@pytest.mark.parametrize("clock", ["date", "counter"])
def test_a_date_does_not_spoil_a_forecast(rng, days, clock):
    times = pd.date_range("2011", periods=8 * (days + 150), freq="3h")
    warmth = -np.cos(2 * np.pi * times.day_of_year / 365) + 0.3 * drift(rng, len(times), 0.95)
    X = pd.DataFrame({"hour": times.hour, "warmth": warmth})
    spells = np.exp(0.15 * drift(rng, len(times), 0.99))
    y = np.array((3 + warmth) * (1.2 - np.cos(times.hour / 4)) * spells)
    dated = X.assign(t=times.normalize() if clock == "date" else range(len(X)))
    assert later_r2(dated, y, 8 * days) > later_r2(X, y, 8 * days) - 0.05


@pytest.mark.parametrize("seed", range(4))
def test_a_series_without_a_pattern_is_forecast_about_as_by_its_mean(seed):
    y = drift(np.random.default_rng(seed), 1100, 0.9)
    X = pd.DataFrame({"t": pd.date_range("2019", periods=1100)})
    forecast = MLPRegressor(random_state=0).fit(X[:800], y[:800]).predict(X[800:])
    assert np.mean((forecast - y[800:]) ** 2) < 1.2 * np.mean((y[:800].mean() - y[800:]) ** 2)


def test_a_real_trend_is_followed(rng):
    day = np.arange(1500)
    y = day / 100 + np.sin(day * 2 * np.pi / 365.25) + rng.normal(0, 0.2, 1500)
    assert later_r2(pd.DataFrame({"t": pd.date_range("2019", periods=1500)}), y, 1200) > 0.7


def test_the_slope_of_a_wave_is_not_followed(rng):
    x = rng.uniform(0, 3 * np.pi, (800, 1))
    model = MLPRegressor(random_state=0).fit(x, np.sin(x[:, 0]))
    assert abs(model.predict([[-6], [15]])).max() < 0.5


def test_a_row_number_is_not_learned(rng):
    y = np.repeat([0, 1, 2], 120)
    X, is_new = pd.DataFrame(rng.normal(3 * np.eye(3)[y], 0.9)), rng.random(360) < 0.3
    old, new = X[~is_new], X[is_new]
    model = MLPClassifier(random_state=0).fit(old.assign(id=range(len(old))), y[~is_new])
    assert model.score(new.assign(id=range(len(old), 360)), y[is_new]) > 0.93


def _credit(rng, rows):
    X = pd.DataFrame(rng.integers(4, size=(rows, 15))).assign(amount=rng.lognormal(size=rows))
    return X, X[0] - X[1] + rng.normal(0, 2, rows) > 0


@pytest.mark.parametrize("extra", ["nothing", "name", "new id"])
def test_repeated_rows_do_not_reward_memorising(rng, extra):
    X, y = _credit(rng, 1700)
    X = X.assign(name=[f"n{i}" for i in range(1700)]) if extra == "name" else X
    losses = []
    for rows in np.arange(700), np.tile(np.arange(700), 2), rng.integers(700, size=2100):
        given = X.iloc[rows]
        given = given.assign(id=[f"n{i}" for i in range(len(rows))]) if extra == "new id" else given
        model = MLPClassifier(random_state=0).fit(given, y[rows])
        losses.append(log_loss(y[700:], model.predict_proba(X[700:])))
    assert max(losses) < 1.1 * losses[0]


def test_rows_that_coincide_by_chance_are_not_copies(rng):
    shops, effects = np.repeat(np.arange(70), 12), rng.normal(size=70)
    X = pd.DataFrame({"shop": [f"s{i}" for i in shops], "code": [f"c{i}x" for i in shops]})
    assert MLPRegressor(random_state=0).fit(X, effects[shops]).score(X, effects[shops]) > 0.95


def test_a_group_stays_on_one_side_of_the_hold_out(rng):
    X, y = _credit(rng, 1200)
    people = np.repeat(np.arange(200), 5)
    visits = X.iloc[people] + rng.normal(0, 0.01, (1000, 16))
    apart, together = (
        log_loss(y[200:], model.predict_proba(X[200:]))
        for groups in (None, [f"p{i}" for i in people])
        for model in [MLPClassifier(random_state=0).fit(visits, y[people], groups=groups)]
    )
    assert together < min(0.72, 0.8 * apart)
    for groups, message in ([1, 2], "shape"), (np.zeros(1000), "at least 2 groups"):
        with pytest.raises(ValueError, match=message):
            MLPClassifier().fit(visits, y[people], groups=groups)


def test_a_number_that_stands_for_missing(rng):
    X = rng.normal(size=(1200, 6))
    y, is_missing = X @ [1, 1, 1, -1, -1, 1] + X[:, 0] * X[:, 1], rng.random(X.shape) < 0.3
    coded, marked = (later_r2(np.where(is_missing, mark, X), y) for mark in (-9999, np.nan))
    assert coded > marked - 0.05


def test_a_date_that_stands_for_never(rng):
    days, is_open = rng.integers(0, 1500, 1200), rng.random(1200) < 0.3
    dates = np.where(
        is_open, "9999-12-31", (np.datetime64("2020-01-01") + days.astype("m8[D]")).astype(str)
    )
    assert later_r2(pd.DataFrame({"end": dates}), np.where(is_open, 0, days / 100)) > 0.95
    typed = pd.DataFrame({"end": dates.astype("M8[s]")})
    assert later_r2(typed, np.where(is_open, 0, days / 100)) > 0.95


def test_a_positive_target_gets_no_negative_prediction(rng):
    X = rng.normal(size=(2000, 5))
    y = np.exp(X @ [1, 0.8, 0.5, 0, 0] + rng.normal(0, 0.3, 2000))
    assert annc.MLPRegressor(random_state=0).fit(X[:1500], y[:1500]).predict(X[1500:]).min() >= 0


def test_a_far_value_that_is_real_keeps_its_signal(rng):
    x = np.where(rng.random(1000) < 0.03, 99_999, rng.uniform(0, 40_000, 1000))
    assert later_r2(x[:, None], x / 1e4) > 0.99


def test_a_target_that_merely_has_not_gone_below_zero_is_left_alone(rng):
    x = rng.normal(12, 3, (500, 1))
    model = MLPRegressor(random_state=0).fit(x, x[:, 0])
    assert model.target_range_ is None
    assert model.predict([[-3]]) < 0


def test_target_range_can_be_set_and_gives_way_to_later_rows(rng):
    x = rng.normal(size=(300, 1))
    y = np.exp(2 * x[:, 0])
    model = MLPRegressor(max_iter=9, random_state=0).fit(x, y)
    assert pickle.loads(pickle.dumps(model)).target_range_ == (0, np.inf)
    assert model.partial_fit(x, y - 1).target_range_ is None
    assert model.set_params(target_range=None).fit(x, y).target_range_ is None
    predicted = model.set_params(target_range=(1, 2)).fit(x, y).predict(x)
    assert (predicted.min(), predicted.max()) == (1, 2)
    for bad in (2, 1), "positive", 3, (np.nan, 1):
        with pytest.raises(ValueError, match="target_range"):
            model.set_params(target_range=bad).fit(x, y)


@pytest.mark.parametrize("step", [1, 50])
def test_a_stream_learns_a_key_that_arrives_after_it_has_settled(rng, step):
    X = rng.normal(size=(2000, 2)) * [1, 1e4]
    records = [
        {"day": "2024-01-01", "a": a} | ({"b": b} if i > 400 else {}) for i, (a, b) in enumerate(X)
    ]
    model, y = MLPRegressor(random_state=0), X @ [1, 3e-4]
    for start in range(0, 1800, step):
        model.partial_fit(records[start : start + step], y[start : start + step])
        if start == 400:
            model = pickle.loads(pickle.dumps(model))
    assert model.feature_names_in_.tolist() == ["day", "a", "b"]
    assert model.score(records[1800:], y[1800:]) > 0.9


def test_a_streams_penalty_does_not_depend_on_its_first_call(rng):
    X = rng.normal(size=(6000, 3))
    scores = []
    for first in 1, 300:
        model = MLPRegressor(alpha=1, random_state=0).partial_fit(X[:first], X[:first, 0])
        for rows in np.split(np.arange(6000), 20):
            model.partial_fit(X[rows], X[rows, 0])
        scores.append(model.score(X, X[:, 0]))
    assert scores[0] == pytest.approx(scores[1], abs=0.03)


def test_predict_holds_no_table_of_probabilities(rng):
    X = rng.normal(size=(100_000, 2))
    model = MLPClassifier((4,), max_iter=1).fit(X[:1000], np.arange(1000) % 200)
    tracemalloc.start()
    try:
        model.predict(X)
        assert tracemalloc.get_traced_memory()[1] < 100_000 * 200 * 8 / 4
    finally:
        tracemalloc.stop()
