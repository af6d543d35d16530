"""The stages of a fit, each by itself: ramps, folds, calibration, forecasts and level counts."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from generated_tables import generate_table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import annc
from annc import MLPClassifier, MLPRegressor
from annc._estimators.calibration import LabelSmoothing, correct_mean
from annc._estimators.folds import Folds, HeldOut, predict_out_of_fold
from annc._estimators.ridge import compute_linear_weight
from annc._estimators.stages import Extrapolation
from annc._tabular.extension import LevelCounter
from annc._tabular.transforms.ramps import Profile, select_ramps, widen_ramps
from annc._utils.linalg import fit_bayesian_ridge
from annc._utils.time_series import forecast_series

QUICK = {"max_iter": 2, "random_state": 0}
TIMES, HORIZONS = np.linspace(-1, 0, 96), np.linspace(0.01, 0.3, 10)
NUMBERS = st.lists(st.floats(-1e12, 1e12).map(lambda x: round(x, 6)), min_size=2, unique=True)


def encode(model, X, y, groups=None):
    _, sample = model._read_sample(model._model(), None, X, y, None, groups)
    return model._model().encode(sample), sample.groups


def split(model, X, y, groups=None):
    return [set(fold.tolist()) for fold in model._fitted.folds.split(*encode(model, X, y, groups))]


@given(NUMBERS, NUMBERS)
def test_ramps_cover_every_value_with_a_bounded_input(first, later):
    ramps = []
    for values in np.array(first), np.array(first + later):
        ramps = ramps and widen_ramps(ramps, values.min(), values.max())
        ramps += select_ramps(0, Profile.from_sample(values), ramps, True)
        assert all(any(r.low <= value <= r.high for r in ramps) for value in values)
        assert max(abs(ramp.apply(values)).max() for ramp in ramps) < 8.1


@pytest.mark.parametrize("fraction", [0.02, 0.3, 0.8])
def test_a_repeated_code_gets_a_ramp_of_its_own(rng, fraction):
    values = np.where(rng.random(2000) < fraction, -9999, rng.normal(size=2000))
    profile = Profile.from_sample(values)
    bulk, tail = select_ramps(0, profile, [], False)
    assert (profile.special_values, tail.low, tail.high) == ((-9999,), -9999, bulk.low)
    assert 0.5 < bulk.scale < 5


def test_folds_have_their_size_and_overlap_only_their_neighbours():
    X, y = generate_table(0, 1000)
    folds = split(MLPRegressor(**QUICK).fit(X, y), X, y)
    assert [len(fold) for fold in folds] == [100] * 6
    assert [len(folds[0] & fold) for fold in folds[1:]] == [20, 0, 0, 0, 0]


@pytest.mark.parametrize("has_groups", [False, True])
def test_a_row_keeps_its_fold_through_warm_starts(rng, has_groups):
    X, y = generate_table(1, 900)
    X.loc[600:, "level"], X.loc[600:, "normal"] = "new", X["normal"] * 50
    groups = pd.Series(np.arange(900) // 3 if has_groups else [None] * 900)
    get_groups = lambda rows: groups.to_numpy()[rows] if has_groups else None  # noqa: E731
    first, order = np.arange(600), rng.permutation(900)
    model = MLPRegressor(warm_start=True, **QUICK).fit(X[:600], y[:600], groups=get_groups(first))
    expected = split(model, X[:600], y[:600], get_groups(first))
    model = pickle.loads(pickle.dumps(model)).fit(X.iloc[order], y[order], groups=get_groups(order))
    actual = split(model, X, y, get_groups(np.arange(900)))
    assert [fold & set(first) for fold in actual] == expected
    assert all(len(fold) % 3 == 0 for fold in actual) or not has_groups


def test_rows_with_equal_inputs_are_spread_over_the_folds(rng):
    X, y = rng.integers(3, size=(900, 1)), rng.normal(size=900)
    for fold in split(MLPRegressor(**QUICK).fit(X, y), X, y):
        assert np.bincount(X[[*fold], 0]) == pytest.approx([30] * 3, abs=6)


def test_training_without_the_folds_discards_them():
    X, y = generate_table(2, 100)
    model = MLPRegressor(warm_start=True, **QUICK).fit(X, y)
    assert isinstance(model._fitted.folds, Folds)
    assert model.partial_fit(X, y).fit(X, y)._fitted.folds is None


def test_a_row_is_predicted_only_by_the_members_that_hold_it_out():
    X, y = generate_table(3, 50)
    model = MLPRegressor(n_networks=2, **QUICK).fit(X, y)
    (data, _), members = encode(model, X, y), model._model().members
    actual = predict_out_of_fold(members, HeldOut(data, [np.array([7, 3]), np.array([3, 9])]))
    first, second = (member.predict(data.encode(np.array([7, 3, 9])))[:, 0] for member in members)
    assert actual.rows.tolist() == [7, 3, 9]
    assert actual.means[:, 0] == pytest.approx([first[0], (first[1] + second[1]) / 2, second[2]])
    assert actual.deviations[:, 0] == pytest.approx([0, abs(first - second)[1] / 2**0.5, 0])


def test_temperature_scaling_undoes_overconfidence(rng):
    logits = rng.normal(size=(20_000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    probabilities = np.exp(1.32 * logits) / np.exp(1.32 * logits).sum(axis=1, keepdims=True)
    _, factor = LabelSmoothing(np.full(3, 1 / 3)).find_best_factor(probabilities, labels, None)
    assert factor == pytest.approx(1 / 1.32, rel=0.01)


def test_the_mean_is_corrected_through_the_target_range():
    X, y = generate_table(4)
    model = MLPRegressor(target_range=(0, 1), **QUICK).fit(X, y)
    data, _ = encode(model, X, y + 0.5)
    correct_mean(model._model(), model._model().targets, data)
    assert model.predict(X).mean() == pytest.approx((y + 0.5).clip(0, 1).mean(), abs=1e-5)


@pytest.mark.parametrize("shape", [(200, 3), (30, 60)])
def test_ridge_without_a_fold_is_ridge_on_the_other_rows(rng, shape):
    X = rng.normal(size=shape) + 3
    y, weights = X[:, :1] + rng.normal(0, 1e-4, (len(X), 1)), rng.uniform(1, 2, len(X))
    fold = np.arange(len(X)) < 9
    _, before = fit_bayesian_ridge(X, y, weights, [fold])
    if shape[0] > shape[1]:
        expected = Ridge(1e-9).fit(X[~fold], y[~fold], weights[~fold])
        assert before[0].ravel() == pytest.approx(expected.coef_.ravel(), abs=1e-6)
    errors = abs(X @ before[0] + before[1] - y)
    assert errors[fold].mean() > errors[~fold].mean() / 2


def test_the_linear_weight_follows_the_errors(rng):
    network, linear = rng.normal(size=(2, 5000, 1))
    weights = np.ones_like(network)
    assert compute_linear_weight(network, 2 * linear, 0, weights) == pytest.approx(0.2, abs=0.03)
    assert compute_linear_weight(linear[:5], 1.2 * linear[:5], 0, weights[:5]) > 0.9


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: 2 * x, [-2, 12, 16]),
        (np.sqrt, [-0.5, 2.536, 3.072]),
        (lambda x: abs(x - 2), [2] * 3),
    ],
    ids=["line", "concave", "symmetric"],
)
def test_extrapolation_takes_the_smaller_slope(function, expected):
    stage = Extrapolation(np.array([1]), np.zeros(1), np.full(1, 4.0), False, 1, np.zeros(1, bool))
    cells = np.array([[7.0, -1, 7], [7, 6, 7], [7, 1e9, 7]])
    (actual,) = stage.apply(lambda rows: [function(rows[:, 1:2].clip(0, 4))], cells)
    assert actual[:, 0] == pytest.approx(expected, abs=1e-3)


def forecast(values, frequency=0):
    noise = np.full((len(TIMES), 1), 1e-4)
    means, variances, seasons = forecast_series(
        TIMES, values[:, None], noise, HORIZONS, HORIZONS, frequency
    )
    return (means + seasons)[:, 0], variances[:, 0]


def test_a_drift_and_a_season_are_continued(rng):
    def compute_series(times):
        return 3 * times + np.sin(2 * np.pi * 2.5 * times)

    means, variances = forecast(compute_series(TIMES) + rng.normal(0, 0.05, 96), 2.5)
    assert means == pytest.approx(compute_series(HORIZONS), abs=0.15)
    assert variances.max() < 0.1


def test_noise_reverts_to_its_mean_and_a_random_walk_does_not(rng):
    noise = rng.normal(size=(20, 96))
    assert np.mean([abs(forecast(series)[0][-1] - series.mean()) for series in noise]) < 0.25
    walks = noise.cumsum(axis=1)
    means, variances = np.array([forecast(walk) for walk in walks]).swapaxes(0, 1)
    assert abs(means[:, 0] - walks[:, -1]).mean() < 0.8
    assert variances[:, -1].mean() / (96 * HORIZONS[-1]) == pytest.approx(1, abs=0.5)


@pytest.mark.parametrize("kind", ["gamma", "classes", "labels", "targets"])
def test_a_trend_is_forecast_in_link_space(rng, kind):
    days = rng.integers(2000, size=8000)
    X, trend = (
        pd.DataFrame({"day": pd.Timestamp("2015") + pd.to_timedelta(days, "D")}),
        days / 500 - 3,
    )
    y, expected = {
        "gamma": (rng.gamma(9, np.exp(trend) / 9), np.exp(trend)),
        "classes": (rng.logistic(size=8000) < trend, 1 / (1 + np.exp(-trend))),
        "labels": (rng.logistic(size=(8000, 2)) < np.c_[-trend, trend], 1 / (1 + np.exp(-trend))),
        "targets": (np.c_[-trend, trend] + rng.normal(size=(8000, 2)), trend),
    }[kind]
    is_past, is_future = days < 1500, days > 1900
    model = (
        MLPClassifier()
        if y.dtype == bool
        else MLPRegressor(loss=kind.replace("targets", "squared_error"))
    )
    model.set_params(effort="fast", random_state=0).fit(X[is_past], y[is_past])
    actual = getattr(model, "predict_proba", model.predict)(X[is_future])
    assert actual.reshape(len(actual), -1)[:, -1].mean() == pytest.approx(
        expected[is_future].mean(), rel=0.2
    )


def test_a_date_that_stands_for_never_neither_ends_a_forecast_nor_gets_one(rng):
    days, is_open = rng.integers(1000, size=2000), rng.random(2000) < 0.2
    dates = np.where(
        is_open, np.datetime64("9999-12-31"), np.datetime64("2020-01-01") + days.astype("m8[D]")
    )
    model = MLPRegressor(random_state=0).fit({"end": dates}, np.where(is_open, -5, days / 100))
    future = np.datetime64("2020-01-01") + np.timedelta64(1200, "D")
    assert model.predict({"end": [future, dates.max()]}) == pytest.approx([12, -5], abs=0.5)
    assert (
        model.partial_fit({"end": [future, dates.max()]}, [12, -5]).predict({"end": [dates.max()]})
        < -4
    )


def test_a_forecast_moves_on_with_a_stream():
    days = pd.date_range("2020", periods=1300)
    model = MLPRegressor(effort="fast", random_state=0).fit({"day": days[:1000]}, range(1000))
    for _ in range(30):
        model.partial_fit({"day": days[:1200]}, range(1200))
    assert model.predict({"day": days[[1199, 1299]]}) == pytest.approx([1199, 1299], abs=50)


def test_a_row_that_is_presented_again_counts_once():
    counter = LevelCounter()
    for checksums in [1, 2], [1, 2], [1, 3]:
        counter.update(counter.count(["id", "level"], checksums, 0))
    assert [count for count, _ in counter.candidates.values()] == [1, 2]


def test_levels_are_learned_by_a_stream_that_is_saved_after_each_call(rng):
    """Each call has each store once, so no single call can tell the stores from identifiers."""
    stores, effects = [f"S{index}" for index in range(300)], rng.normal(size=300)
    model = MLPRegressor(effort="fast", random_state=0)
    for _ in range(40):
        X = {"store": stores, "x": rng.normal(size=300)}
        annc.save(model.partial_fit(X, effects + X["x"]), file := io.BytesIO())
        model = annc.load(io.BytesIO(file.getvalue()))
    assert len(model.columns_["store"].levels) == 300
    assert model.score(X, effects + X["x"]) > 0.8
