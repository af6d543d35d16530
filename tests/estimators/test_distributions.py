"""Counts, costs, quantiles, prediction intervals and missing targets."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn import metrics, neural_network
from sklearn.ensemble import HistGradientBoostingRegressor

import annc
from annc import MLPRegressor
from annc._estimators import intervals

QUICK = {"max_iter": 5, "n_networks": 2, "random_state": 0}
COVERAGES = 0.5, 0.8, 0.9, 0.95


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_means_beat_boosting_and_add_up(loss, rng):
    X, exposure = rng.normal(size=(8000, 4)), rng.uniform(0.1, 2, 8000)
    means = np.exp(np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 3)
    y = rng.poisson(means * exposure) / exposure
    y = y if loss == "poisson" else 1e4 * rng.gamma(exposure, means / exposure)
    old, new = slice(4000), slice(4000, None)
    ours, theirs = (
        kind(loss=loss, random_state=0).fit(X[old], y[old], exposure[old])
        for kind in (MLPRegressor, HistGradientBoostingRegressor)
    )
    deviance = getattr(metrics, f"mean_{loss}_deviance")
    found = [
        deviance(y[new], m.predict(X[new]), sample_weight=exposure[new]) for m in (ours, theirs)
    ]
    assert found[0] < found[1]
    assert exposure[old] @ ours.predict(X[old]) == pytest.approx(exposure[old] @ y[old], rel=1e-3)


def test_a_falling_trend_stays_positive(rng):
    x = rng.uniform(0, 10, (1000, 1))
    model = MLPRegressor(loss="poisson", random_state=0).fit(x, rng.poisson(105 - 10 * x[:, 0]))
    assert 0 < model.predict([[30]])[0] < 8
    assert model.predict([[-2]]) == pytest.approx(125, abs=12)
    assert model.predict_interval([[30]], 0.99)[0] >= 0


def test_several_quantiles_come_from_one_fit_and_never_cross(rng):
    X, quantiles = rng.uniform(0, 1, (4000, 2)), [0.9, 0.1, 0.5, 0.51]
    y = 5 * X[:, 1] + rng.exponential(0.2 + 2 * X[:, 0])
    model = MLPRegressor(loss="quantile", quantile=quantiles, random_state=0).fit(X, y)
    exact = 5 * X[:, 1:] + stats.expon.ppf(quantiles) * (0.2 + 2 * X[:, :1])
    assert abs(model.predict(X) - exact).mean() < 0.04 * exact.mean()
    wild = model.predict(rng.normal(0, 5, (2000, 2)))
    assert (np.diff(wild[:, [1, 2, 3, 0]]) >= 0).all()
    assert model.score(X, y) == pytest.approx(metrics.r2_score(y, model.predict(X)[:, 2]))
    assert model.predict(X[:1]) == pytest.approx(model.predict(X)[:1])


@pytest.mark.parametrize(
    ("targets", "quantile", "shape"),
    [
        ((), 0.9, ()),
        ((), [0.9], (1,)),
        ((), (0.2, 0.7), (2,)),
        ((3,), 0.9, (3,)),
        ((3,), [0.2, 0.7], (3, 2)),
    ],
)
def test_the_shapes_of_quantiles(targets, quantile, shape, rng):
    X, y = rng.normal(size=(200, 2)), rng.normal(size=(200, *targets))
    model = MLPRegressor(loss="quantile", quantile=quantile, target_range=(-1, 0.5), **QUICK).fit(
        X, y
    )
    model = pickle.loads(pickle.dumps(model))
    found = [*model.predict(X, return_std=True), *model.predict_interval(X)]
    assert [each.shape for each in found] == [(200, *shape)] * 4
    assert model.partial_fit(X, y).predict(X).shape == (200, *shape)
    assert model.target_range_ == (-1, 0.5)


@pytest.mark.parametrize(
    "case", ["held out", "validation set", "one network", "little noise", "gamma"]
)
def test_intervals_cover_as_asked_and_follow_the_noise(case, rng):
    X = rng.uniform(-1, 1, (14_000, 3))
    noise = (0.001 if case == "little noise" else 0.3) * np.exp(1.5 * X[:, 0])
    y = 9 + np.sin(3 * X[:, 1]) * X[:, 2] + noise * (rng.exponential(size=len(X)) - 1)
    settings = {"one network": {"n_networks": 1}, "gamma": {"loss": "gamma"}}.get(case, {})
    given = {"validation": (X[6000:8000], y[6000:8000])} if case == "validation set" else {}
    model = MLPRegressor(random_state=0, **settings).fit(X[:6000], y[:6000], **given)
    X, y, noise = X[8000:], y[8000:], noise[8000:]
    for coverage in COVERAGES:
        lower, upper = model.predict_interval(X, coverage=coverage)
        assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(coverage, abs=0.045)
    assert case == "little noise" or stats.spearmanr(upper - lower, noise).statistic > 0.9


def test_coverage_holds_where_most_targets_are_zero(rng):
    X = rng.normal(size=(10_000, 2))
    y = (X[:, 0] - 0.4 + rng.normal(0, 0.3, len(X))).clip(0)
    model = MLPRegressor(effort="fast", random_state=0)

    def covered(coverage):
        lower, upper = model.predict_interval(X[6000:], coverage)
        return np.mean((lower <= y[6000:]) & (y[6000:] <= upper))

    model.fit(X[:5000], y[:5000], validation=(X[5000:6000], y[5000:6000]))
    assert [covered(0.5), covered(0.7), covered(0.9)] == pytest.approx([0.5, 0.7, 0.9], abs=0.04)
    model.fit(X[:6000], y[:6000])
    assert 0.88 < covered(0.9) < 0.96


def test_widths_are_not_fitted_on_the_rows_that_calibrate_them(rng, monkeypatch):
    trained, scored, fit_sizes = [], [], intervals.fit_error_sizes

    def spy(fields, inputs, *others):
        trained.append({*inputs.matrix[:, 0]})
        model, limits = fit_sizes(fields, inputs, *others)
        return SimpleNamespace(predict=lambda rows: record(model, rows)), limits

    def record(model, rows):
        scored.append({*rows.matrix[:, 0]})
        return model.predict(rows)

    monkeypatch.setattr(intervals, "fit_error_sizes", spy)
    monkeypatch.setattr(intervals.Intervals, "is_valid", lambda *_: True)
    model = MLPRegressor(**QUICK).fit(rng.normal(size=(500, 2)), rng.normal(size=500))
    assert (trained, trained[0] & trained[1]) == (scored[::-1], set())
    assert model._model().intervals.counts == [len(trained[0] | trained[1])] == [90]


def test_a_score_is_passed_with_the_chance_that_its_rank_gives():
    scores = intervals.compute_quantiles(np.array([3.0, 1, 9, 2, 4, 8, 7, 5, 6]), np.ones(9))
    actual = [intervals.compute_upper_score(scores, 9, tail) for tail in (0.5, 0.2, 0.1, 0.01)]
    assert actual[:3] == pytest.approx([5, 8, 9])
    assert actual[3] > 10


def test_intervals_obey_the_target_range_and_take_any_table(rng):
    X = sparse.random_array((600, 2000), density=0.01, rng=rng, format="csr")
    y = rng.exponential(size=600) ** 2
    lower, upper = MLPRegressor(**QUICK).fit(X, y).predict_interval(X, 0.999)
    assert 0 <= lower.min() < 5 < upper.min()
    records = [{"shop": f"s{i % 7}"} for i in range(600)]
    model = MLPRegressor(target_range=(0.2, 3), **QUICK).fit(records, y)
    assert np.ravel(model.predict_interval({"shop": "new"}, 0.95)).tolist() == [0.2, 3]


def test_a_model_without_held_out_rows_says_to_fit_again(rng):
    X = rng.normal(size=(100, 2))
    for model in (
        MLPRegressor(early_stopping=False, **QUICK).fit(X, X[:, 0]),
        MLPRegressor(**QUICK).fit(X, X[:, 0]).partial_fit(X, X[:, 0]),
    ):
        with pytest.raises(ValueError, match="fit again"):
            model.predict_interval(X)
    model.set_params(warm_start=True).fit(X, X[:, 0])
    assert np.diff(model.predict_interval(X), axis=0).min() > 0
    for coverage in 0, 1, 90, "0.9", np.nan:
        with pytest.raises((ValueError, TypeError), match="coverage must be"):
            model.predict_interval(X, coverage)


@pytest.mark.parametrize("loss", ["squared_error", "huber", "poisson", "quantile"])
def test_a_missing_target_is_left_out_and_the_rows_others_count(loss, rng):
    X = rng.normal(size=(1500, 2))
    y = np.exp(X / 3) * [1, 1000]
    given = y.copy()
    given[::2, 0] = given[1::2, 1] = given[:20] = np.nan  # no row is complete
    model = MLPRegressor(loss=loss, effort="fast", random_state=0).fit(X, given)
    assert min(model.score(X, y), model.score(X, given)) > 0.98
    assert np.isfinite(model.predict_interval(X)).all()


def test_a_stream_may_have_missing_targets(rng):
    X, model = rng.normal(size=(1500, 2)), MLPRegressor(n_networks=1, random_state=0)
    for start in range(0, 1500, 5):
        rows = X[start : start + 5]
        model.partial_fit(rows, np.where(np.arange(2) == start % 2, rows, np.nan))
        model = pickle.loads(pickle.dumps(model)) if start == 20 else model
    assert model.score(X, X) > 0.95


def test_a_missing_tag_is_left_out(rng):
    X = rng.normal(size=(600, 2))
    given = np.where(rng.random(X.shape) < 0.6, np.nan, X > 0)
    model = annc.MLPClassifier(effort="fast", random_state=0).fit(X, given)
    assert np.mean(model.predict(X) == (X > 0)) > 0.95


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_imported_poisson_model_goes_on_with_that_loss(rng):
    X = rng.normal(size=(600, 2))
    y = rng.poisson(np.exp(X[:, 0]))
    theirs = neural_network.MLPRegressor(loss="poisson", max_iter=3, random_state=0).fit(X, y)
    model = annc.from_sklearn(theirs)
    assert model.loss == "poisson"
    assert model.predict(X) == pytest.approx(theirs.predict(X))
    model.partial_fit(X, y).set_params(warm_start=True, max_iter=60, early_stopping=True).fit(X, y)
    assert metrics.mean_poisson_deviance(
        y, model.predict(X)
    ) < 1.05 * metrics.mean_poisson_deviance(y, np.exp(X[:, 0]))
    assert np.diff(model.predict_interval(X), axis=0).min() > 0


_BAD_FITS = {
    "non-negative values for loss='poisson', got -1": ({"loss": "poisson"}, [1, -1, 2]),
    "y has no positive value": ({"loss": "poisson"}, [0, 0, 0]),
    "positive values for loss='gamma', got 0": ({"loss": "gamma"}, [1, 0, 2]),
    "quantile must be": ({"loss": "quantile", "quantile": [0.5, 1]}, [1, 0, 2]),
    "y has NaN at row 1": ({}, [1, np.nan, 2]),
    "y has no value in column 1": ({}, [[1, np.nan]] * 3),
    "y has infinity": ({}, [[np.inf, np.nan]] * 3),
    "needs other outputs": ({"loss": "gamma", "warm_start": True}, [1, 1, 2]),
}


@pytest.mark.parametrize("message", _BAD_FITS)
def test_bad_targets_are_named_and_change_nothing(message):
    (settings, y), X = _BAD_FITS[message], [[0], [1], [2]]
    model = MLPRegressor(**QUICK).fit(X, [1, 2, 3]).set_params(**settings)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    assert pickle.dumps(model) == before
