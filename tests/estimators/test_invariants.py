"""The invariants of docs/estimators.md, as seeded property tests over generated tables."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from generated_tables import generate_table
from scipy import sparse
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error

import annc
from annc import MLPClassifier, MLPRegressor

QUICK = {"max_iter": 4, "n_networks": 2, "random_state": 0}
FAST = {"effort": "fast", "random_state": 0}


@pytest.fixture(params=range(3))
def seed(request):
    return request.param


@pytest.fixture
def rng(seed):
    return np.random.default_rng([seed, 1])


def compute_coverage(model, X, y, coverage=0.9):
    lower, upper = model.predict_interval(X, coverage)
    return np.mean((lower <= y) & (y <= upper))


def get_decisions(model):
    """All that a fit decides before it trains, with its folds."""
    fitted = model._model()
    fields = [(f.kind, f.column, f.width, f.rows) for f in fitted.members[0].embedding.fields]
    arcs = model._fitted.folds.arcs.round(5).tolist()
    return dict(model.columns_), fields, fitted.encoder.ranges, fitted.encoder.time_columns, arcs


def learn_in_batches(model, X, y, batch_size):
    for start in range(0, len(y), batch_size):
        model.partial_fit(X[start : start + batch_size], y[start : start + batch_size])
    return model


@pytest.mark.filterwarnings("ignore:column 'mixed'")
def test_row_order_changes_no_decision(seed, rng):
    X, y = generate_table(seed)
    X["mixed"] = np.where(np.arange(len(X)) % 4, rng.random(len(X)).round(3).astype(str), "trace")
    X["counter"] = np.arange(len(X))
    expected = get_decisions(MLPRegressor(**QUICK).fit(X, y))
    for key in "normal", "day", "mixed", "level":
        order = np.argsort(X[key].to_numpy(), kind="stable")
        assert get_decisions(MLPRegressor(**QUICK).fit(X.iloc[order], y[order])) == expected


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier])
def test_a_row_of_zero_weight_is_an_absent_row(seed, rng, kind, method):
    X, y = generate_table(seed, 300)
    y = y if kind is MLPRegressor else np.digitize(y, [0, 1]) * 1.0
    weights, is_absent = rng.uniform(1, 2, 300), rng.random(300) < 0.2
    X = X.astype(object)
    spoiled, spoiled_y = X.copy(), np.where(is_absent, rng.choice([np.nan, 1e9], 300), y)
    spoiled.loc[is_absent] = [np.inf, 1e30, "word", None, "new", "n/a", "12/31/1999", "same"]
    expected = getattr(kind(**QUICK), method)(
        X[~is_absent], y[~is_absent], sample_weight=weights[~is_absent]
    )
    actual = getattr(kind(**QUICK), method)(spoiled, spoiled_y, sample_weight=weights * ~is_absent)
    assert pickle.dumps(actual) == pickle.dumps(expected)


def test_an_error_counts_the_rows_of_zero_weight():
    with pytest.raises(ValueError, match="infinity at row 2"):
        MLPRegressor().fit([[1], [2], [np.inf]], [1, 2, 3], [0, 1, 1])
    with pytest.raises(ValueError, match="NaN at row 2"):
        MLPRegressor().fit([[1], [2], [3]], [1, 2, np.nan], [0, 1, 1])


def test_a_distant_cluster_and_the_bulk_are_both_fitted(seed, rng):
    distance = rng.choice([-1, 1]) * 10.0 ** rng.integers(2, 9)
    is_distant, x = rng.random(1500) < rng.uniform(0.02, 0.3), rng.uniform(0, 1, 1500)
    X, y = (x + distance * is_distant)[:, None], np.where(is_distant, 3, np.sin(6 * x))
    errors = abs(MLPRegressor(**FAST).fit(X, y).predict(X) - y)
    assert max(errors[is_distant].mean(), errors[~is_distant].mean()) < 0.1


def test_outlying_cells_do_not_erase_their_column(seed, rng):
    X = rng.normal(size=(1000, 3))
    y, is_outlier = X.sum(axis=1), rng.random(X.shape) < 0.02
    X = np.where(is_outlier, X * 10 ** rng.uniform(2, 12, X.shape), X)
    is_clean = ~is_outlier.any(axis=1)
    assert MLPRegressor(**FAST).fit(X, y).score(X[is_clean], y[is_clean]) > 0.97


@pytest.mark.parametrize("width", [6, 1500])
def test_the_unit_of_a_column_does_not_matter(seed, rng, width):
    X = sparse.random_array((400, width), density=min(0.9, 12 / width), rng=rng, format="csr")
    y, units = X @ rng.normal(size=width), sparse.diags_array(2.0 ** rng.integers(-30, 30, width))
    expected = MLPRegressor(**QUICK).fit(X, y).predict(X)
    actual = MLPRegressor(**QUICK).fit(X @ units, y).predict(X @ units)
    assert actual == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error", "poisson", "absolute_error"])
def test_predictions_are_continuous_at_the_ends_of_the_range(seed, rng, loss):
    X, y = generate_table(seed)
    X["day"], X["counter"] = pd.to_datetime(X["day"], dayfirst=True), np.argsort(np.argsort(y))
    if loss == "log_loss":
        predict = MLPClassifier(**FAST).fit(X, np.digitize(y, [0, 1])).predict_proba
    else:
        predict = MLPRegressor(loss=loss, **FAST).fit(X, y - y.min()).predict
    for key in "normal", "skewed", "coded", "day", "counter":
        step = (X[key].max() - X[key].min()) * 1e-7
        for end, outside in (X[key].min(), -step), (X[key].max(), step):
            at_end, beyond = (predict(X[:20].assign(**{key: end + d})) for d in (0 * step, outside))
            assert beyond == pytest.approx(at_end, abs=1e-3)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
def test_the_weighted_mean_prediction_is_that_of_the_target(seed, rng, loss):
    X, y = generate_table(seed)
    y, weights = np.exp(y + rng.normal(0, 1.5, len(y))), rng.uniform(0.1, 3, len(y))
    y = y if loss == "gamma" else y * (rng.random(len(y)) < 0.3)
    model = MLPRegressor(loss=loss, warm_start=True, **QUICK)
    for rows in slice(400), slice(None):
        predictions = model.fit(X[rows], y[rows], weights[rows]).predict(X[rows])
        assert weights[rows] @ predictions == pytest.approx(weights[rows] @ y[rows], rel=1e-4)


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile"])
def test_a_robust_loss_follows_a_segment_with_large_targets(seed, rng, loss):
    is_large, x = rng.random(2000) < 0.1, rng.uniform(1, 2, 2000)
    expected = x * np.where(is_large, 10.0 ** (2 + seed), 1)
    X = {"segment": np.where(is_large, "large", "small"), "x": x}
    model = MLPRegressor(loss=loss, random_state=0).fit(X, expected * rng.lognormal(0, 0.05, 2000))
    errors = abs(model.predict(X) / expected - 1)
    assert max(np.median(errors[is_large]), np.median(errors[~is_large])) < 0.07


@pytest.mark.parametrize("relation", ["groups", "duplicates"])
def test_intervals_cover_new_rows_although_training_rows_repeat(seed, rng, relation):
    X = rng.normal(size=(3300, 6))
    y, rows = X[:, 0] * X[:, 1] + rng.normal(size=3300), rng.permutation(np.arange(300).repeat(6))
    jitter, groups = rng.normal(0, 0.02, (1800, 6)), rows
    if relation == "duplicates":
        jitter, groups = 0, None
    model = MLPRegressor(random_state=0).fit(X[rows] + jitter, y[rows], groups=groups)
    assert compute_coverage(model, X[300:], y[300:]) == pytest.approx(0.9, abs=0.08)


@pytest.mark.parametrize("origin", ["fit", "fit without folds", "partial_fit"])
def test_intervals_cover_after_a_warm_start(seed, rng, origin):
    X = rng.normal(size=(4000, 12))
    y = np.sin(2 * X[:, :6]).sum(axis=1) + rng.normal(0, 0.3, len(X))
    model = MLPRegressor(warm_start=True, early_stopping=origin == "fit", **FAST)
    getattr(model, origin.split()[0])(X[:1000], y[:1000])
    rows = rng.permutation(1200)
    model.set_params(early_stopping="auto").fit(X[rows], y[rows])
    assert 0.82 < compute_coverage(model, X[1200:], y[1200:]) < 0.98


def test_intervals_cover_each_scale_of_a_gamma_target(seed, rng):
    x = rng.uniform(0, 4, (9000, 1))
    y = 10 ** x[:, 0] * rng.gamma(20, 1 / 20, len(x))
    model = MLPRegressor(loss="gamma", random_state=0).fit(x[:5000], y[:5000])
    for decade in range(4):
        rows = 5000 + np.flatnonzero(x[5000:, 0] // 1 == decade)
        assert compute_coverage(model, x[rows], y[rows]) == pytest.approx(0.9, abs=0.055)


def test_intervals_cover_a_target_with_many_zeros(seed, rng):
    X = rng.normal(size=(9000, 3))
    y = (X[:, 0] + rng.logistic(size=9000) > seed) * rng.lognormal(X[:, 1] / 2, 0.7)
    model = MLPRegressor(random_state=0).fit(X[:4000], y[:4000])
    for coverage in 0.8, 0.9, 0.95:
        actual = compute_coverage(model, X[4000:], y[4000:], coverage)
        assert actual == pytest.approx(coverage, abs=0.35 * (1 - coverage) + 0.02)


def test_intervals_widen_with_the_horizon_and_cover_random_walks():
    X, coverages = pd.DataFrame({"day": pd.date_range("2019", periods=1500)}), []
    for seed in range(32):  # one walk is covered almost fully or hardly at all
        rng = np.random.default_rng(seed)
        y = rng.normal(0, 0.1, 1500).cumsum() + rng.normal(0, 0.3, 1500)
        model = MLPRegressor(**FAST).fit(X[:1200], y[:1200])
        widths = np.subtract(*model.predict_interval(X[1200:])[::-1]).reshape(3, -1).mean(axis=1)
        assert widths[0] < widths[1] < widths[2]
        coverages.append(compute_coverage(model, X[1200:], y[1200:]))
    assert 0.8 < np.mean(coverages) < 0.99


@pytest.mark.parametrize("row_count", [10, 14, 29, 30, 80])
def test_a_linear_problem_is_learned_about_as_by_ridge(row_count):
    errors = []
    for seed in range(6):
        rng = np.random.default_rng([seed, row_count])
        X = rng.normal(size=(row_count + 500, rng.integers(1, 7)))
        y = X @ rng.normal(size=X.shape[1]) + rng.normal(0, rng.choice([0.1, 1]), len(X))
        models = MLPRegressor(random_state=0), RidgeCV(np.logspace(-2, 3, 11))
        predictions = [m.fit(X[:row_count], y[:row_count]).predict(X[row_count:]) for m in models]
        errors.append([root_mean_squared_error(y[row_count:], p) for p in predictions])
    assert np.divide(*np.mean(errors, axis=0)) < 1.15


def test_a_classifier_of_few_rows_does_not_memorise_noise(seed, rng):
    X = rng.normal(size=(12 + 4 * seed, 5))
    model = MLPClassifier(random_state=0).fit(X, np.arange(len(X)) % 2)
    assert model.predict_proba(rng.normal(size=(500, 5))).max(axis=1).mean() < 0.8


def _add_levels(X, y, rng):
    return X.assign(shop=np.where(X["x"] > 0, "new", "old")), y + 3 * (X["x"] > 0) * X["z"]


def _vary_constant_column(X, y, rng):
    flag = rng.integers(2, size=len(X))
    return X.assign(flag=flag * 1.0), y + 4 * flag


def _fill_missing_column(X, y, rng):
    colour = rng.choice(["red", "blue"], len(X))
    return X.assign(colour=colour), y + 4 * (colour == "red")


def _repeat_identifiers(X, y, rng):
    index = rng.integers(8, size=len(X))
    return X.assign(code=[f"K{i}" for i in index]), y + index


CHANGES = {
    "new levels": _add_levels,
    "constant column": _vary_constant_column,
    "missing column": _fill_missing_column,
    "identifiers repeat": _repeat_identifiers,
    "cells go missing": lambda X, y, rng: (
        X.assign(z=X["z"].mask(m := rng.random(len(X)) < 0.4)),
        np.where(m, 6, y),
    ),
    "larger inputs": lambda X, y, rng: (X.assign(x=X["x"] * 1e4), y),
    "smaller inputs": lambda X, y, rng: (X.assign(x=X["x"] * 1e-4), y),
    "shifted inputs": lambda X, y, rng: (X.assign(x=X["x"] + 1e5), y),
    "larger targets": lambda X, y, rng: (X, y * 1e4),
    "smaller targets": lambda X, y, rng: (X, y * 1e-4),
    "shifted targets": lambda X, y, rng: (X, y + 1e5),
    "outlying target": lambda X, y, rng: (X, y),
}


def _generate_shops(rng, row_count):
    X = pd.DataFrame(rng.normal(size=(row_count, 2)), columns=["x", "z"])
    X = X.assign(
        shop="old",
        flag=0.0,
        colour=None,
        code=[f"C{i}" for i in rng.permutation(row_count) + row_count],
    )
    return X, (2 * np.sin(2 * X["x"]) + X["z"]).to_numpy()


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("policy", ["warm_start", "partial_fit", "fit, partial_fit"])
def test_continued_training_learns_what_it_is_shown(change, policy):
    rng = np.random.default_rng(len(change))
    (X, y), model = _generate_shops(rng, 600), MLPRegressor(warm_start=True, **FAST)
    model = learn_in_batches(model, X, y, 50) if policy == "partial_fit" else model.fit(X, y)
    if change == "outlying target":
        model.partial_fit(X[:1], [1e12])
    X, y = CHANGES[change](*_generate_shops(rng, 6500), rng)
    y, model = np.asarray(y), pickle.loads(pickle.dumps(model))
    if policy == "warm_start":
        model.fit(X[:1000], y[:1000])
    else:
        learn_in_batches(model, X[:6000], y[:6000], 100)
    assert model.score(X[6000:], y[6000:]) > 0.9


@pytest.mark.parametrize("batch_size", [1, 64, 400])
@pytest.mark.parametrize("loss", ["squared_error", "poisson", "huber"])
def test_a_stream_recovers_from_an_idle_start(loss, batch_size):
    x = np.r_[np.zeros(400), np.random.default_rng(0).uniform(0, 5000, 2400 + 12 * batch_size)]
    model = learn_in_batches(MLPRegressor(loss=loss, **FAST), x[:, None], 3 * x, batch_size)
    assert model.score(x[400:, None], 3 * x[400:]) > 0.9


@pytest.mark.filterwarnings("ignore:column 'email'")
@pytest.mark.parametrize("training", ["fit", "warm_start", "records", "batches", "epochs"])
@pytest.mark.parametrize("row_count", [12, 100, 400])
def test_a_model_holds_no_ignored_cell_and_no_identifier(training, row_count):
    X, y = generate_table(row_count, row_count)
    numbers = 739_000_000 + np.random.default_rng(0).permutation(row_count) * 7.0
    X = X.assign(secret=["SECRET a", "SECRET b"] * (row_count // 2), customer_id=numbers)
    X["email"], X["day"] = [f"u{i}@example.org" for i in range(row_count)], X["normal"]
    model = MLPRegressor(column_types={"secret": "ignore"}, warm_start=True, **QUICK)
    for _ in range(3 if training in ("warm_start", "epochs") else 1):
        if training in ("fit", "warm_start"):
            model.fit(X, y)
        else:
            learn_in_batches(model, X.to_dict("records"), y, 1 if training == "records" else 50)
    annc.save(model, file := io.BytesIO())
    exports = annc.to_c(model, "m").encode(), annc.to_onnx(model).SerializeToString()
    markers = (
        b"SECRET",
        b"ORD",
        b"ord1",
        b"ord4",
        b"@example",
        b"739000",
        *map(np.ndarray.tobytes, numbers[:, None]),
    )
    for content in file.getvalue(), pickle.dumps(model), *exports:
        assert [marker for marker in markers if marker in content] == []
