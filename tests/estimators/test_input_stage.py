"""What embeddings and gates let an estimator learn; effort, importances and the progress bar."""

import io
import pickle
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import datasets, neural_network
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import annc
from annc import MLPClassifier, MLPRegressor
from annc._tabular.statistics import compute_additive_residuals, compute_signal_fraction
from annc._training import progress


def later_r2(X, y, **settings):
    n = len(y) * 3 // 4
    return MLPRegressor(random_state=0, **settings).fit(X[:n], y[:n]).score(X[n:], y[n:])


def test_a_slope_for_each_of_many_levels(rng):
    shop, x = rng.integers(0, 200, 5000), rng.normal(size=5000)
    X = pd.DataFrame({"shop": [f"s{each}" for each in shop], "x": x})
    assert later_r2(X, rng.normal(size=200)[shop] * x) > 0.9


@pytest.mark.parametrize("step", [5, 256])
def test_a_stream_learns_hundreds_of_levels_that_come_late(rng, step):
    store = np.r_[np.zeros(256, int), rng.integers(0, 150, 8000)]
    X, y = np.array([[f"s{k}"] for k in store]), rng.normal(size=150)[store]
    model = MLPRegressor(n_networks=1, random_state=0)
    for start in range(0, 7680, step):
        model.partial_fit(X[start : start + step], y[start : start + step])
        if start == 1280:
            model = pickle.loads(pickle.dumps(model))
    assert model.score(X[-500:], y[-500:]) > 0.9


def test_integer_codes(rng):
    codes, place = rng.choice(90_000, 300, replace=False), rng.integers(0, 300, 6000)
    assert later_r2(codes[place, None], rng.normal(size=300)[place]) > 0.9


def test_an_ordered_categorical_is_as_good_as_its_ranks(rng):
    codes, grades = rng.integers(0, 40, 160), [a + b for a in "qwertyui" for b in "asdfg"]
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, grades, ordered=True)})
    y = codes + rng.normal(0, 5, 160)
    assert later_r2(X, y) > later_r2(codes[:, None], y) - 0.05


def test_the_day_of_the_month(rng):
    days = pd.date_range("2018", periods=1200)
    assert (
        later_r2(pd.DataFrame({"t": days}), 10.0 * (days.day == 15) + rng.normal(size=1200)) > 0.7
    )


def test_three_columns_of_300_matter(rng):
    X = rng.normal(size=(400, 300))
    assert later_r2(X, X[:, :3] @ [2, -2, 1] + rng.normal(0, 0.5, 400)) > 0.85


def test_a_sine_of_thirty_periods_beside_noise(rng):
    X = rng.uniform(0, 60 * np.pi, (3000, 3))
    assert (
        later_r2(X, np.sin(X[:, 0])) > 0.95 > 0.5 > later_r2(X, np.sin(X[:, 0]), embedding_size=0)
    )


@pytest.mark.parametrize("noise", ["normal", "heavy", "uneven"])
def test_screening_finds_a_fine_effect_and_is_not_fooled_by_noise(rng, noise):
    bins = rng.integers(200, size=3000)
    draw = {
        "normal": lambda: rng.normal(size=3000),
        "heavy": lambda: rng.standard_t(2, 3000),
        "uneven": lambda: rng.normal(size=3000) * (1 + 9 * (bins % 50 == 0)),
    }[noise]

    def share(y):
        return compute_signal_fraction(
            bins, compute_additive_residuals(y[:, None], [bins // 10]), 4
        )

    assert sum(share(draw()) > 0 for _ in range(50)) <= 1
    assert share(draw() + 2 * rng.normal(size=200)[bins]) > 0.5


def documents(rng, rows, words):
    """Zipf's law, with a tenth of the words leaning towards a class."""
    labels, lean = rng.integers(2, size=rows), rng.normal(size=words) * (rng.random(words) < 0.1)
    chances = np.exp(np.outer([-1, 1], lean)) / np.arange(10, words + 10)
    drawn = [rng.choice(words, (rows, 30), p=each / each.sum()) for each in chances]
    columns = np.where(labels[:, None], drawn[1], drawn[0]).ravel()
    counts = sparse.csr_array(
        (np.ones(rows * 30), (np.arange(rows).repeat(30), columns)), (rows, words)
    )
    return TfidfTransformer().fit_transform(counts), labels


def test_text_is_classified_as_well_as_by_logistic_regression(rng):
    X, X_test, y, y_test = train_test_split(*documents(rng, 6000, 30_000), random_state=0)
    model, theirs = MLPClassifier(random_state=0).fit(X, y), LogisticRegression().fit(X, y)
    assert model.score(X_test, y_test) > theirs.score(X_test, y_test) - 0.01
    strongest = np.argsort(-abs(theirs.coef_[0]))[:10]
    assert np.isin(strongest, np.argsort(-model.feature_importances_)[:50]).sum() >= 8


def test_memory_follows_the_entries(rng):
    X, y = documents(rng, 5000, 2_000_000)
    tracemalloc.start()
    try:
        MLPClassifier(max_iter=2, random_state=0).fit(X, y).predict(X)
        assert tracemalloc.get_traced_memory()[1] < 400 * X.nnz
    finally:
        tracemalloc.stop()


def test_a_small_separable_table_does_not_hang_on_rounding(rng):
    X, X_test, y, y_test = train_test_split(*datasets.load_wine(return_X_y=True), random_state=0)
    losses = [
        log_loss(
            y_test,
            MLPClassifier(random_state=0).fit((X * nudge).astype("f4"), y).predict_proba(X_test),
        )
        for nudge in 1 + rng.normal(0, 1e-7, (4, X.shape[1]))
    ]
    assert max(losses) < min(0.1, min(losses) + 0.005)


def test_effort_sets_what_the_user_has_not(rng):
    X = rng.integers(20, size=(300, 3))
    fast, normal, high = (
        MLPRegressor(effort=effort, max_iter=2).fit(X, X[:, 0]).networks_
        for effort in ("fast", "normal", "high")
    )
    assert len(fast) < len(normal) < len(high)
    assert fast[0].parameters.size < normal[0].parameters.size
    given = {"effort": "high", "n_networks": 2, "embedding_size": 3, "max_iter": 3}
    model = MLPRegressor((7,), **given).fit(X, X[:, 0])
    assert [each.sizes for each in model.networks_] == [(3 * (1 + 3), 7, 1)] * 2
    assert [each.embedding_size for each in model.columns_.values()] == [3] * 3
    assert [each.bins for each in model.columns_.values()] == [4] * 3
    assert model.n_iter_ <= 3


@pytest.mark.parametrize("classify", [False, True])
def test_importances_rank_as_permutation_importance_does(rng, classify):
    X = pd.DataFrame(rng.normal(size=(3000, 4)), columns=["a", "b", "c", "noise"])
    X["shop"], X["id"] = rng.choice(list("pqrst"), 3000), [f"r{i}" for i in range(3000)]
    X["day"] = np.datetime64("2024-01-01") + rng.integers(300, size=3000).astype("m8[D]")
    y = 3 * X.a + X.b * (1 + X.c) + 4 * (X.shop == "p") + 0.7 * (X.day.dt.day_of_week > 4)
    model = (MLPClassifier if classify else MLPRegressor)(random_state=0)
    y = y > 0 if classify else y
    ours = model.fit(X[:2000], y[:2000]).feature_importances_
    theirs = permutation_importance(model, X[2000:], y[2000:], random_state=0).importances_mean
    assert stats.spearmanr(ours, theirs).statistic > 0.95
    assert (ours.sum(), ours[5]) == (pytest.approx(1), 0)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).feature_importances_, ours)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("origin", ["wide", "stream", "imported"])
def test_every_fitted_model_has_importances(rng, origin):
    X = rng.normal(size=(2000, 150 if origin == "wide" else 6))
    y, model = 3 * X[:, 4] + 2 * X[:, 1] + X[:, 2], MLPRegressor(max_iter=30, random_state=0)
    assert not hasattr(model, "feature_importances_")
    if origin == "imported":
        model = annc.from_sklearn(neural_network.MLPRegressor(random_state=0).fit(X, y))
    else:
        model = model.fit(X, y) if origin == "wide" else model.partial_fit(X, y).partial_fit(X, y)
    assert model.feature_importances_[[4, 1, 2]] == pytest.approx([9 / 14, 4 / 14, 1 / 14], abs=0.1)


@pytest.mark.parametrize(
    ("verbose", "is_terminal", "seconds", "bars"),
    [("auto", True, 0, 1), ("auto", True, 99, 0), ("auto", False, 0, 0), (False, True, 0, 0)],
)
def test_a_long_fit_shows_one_bar_on_a_terminal(
    rng, monkeypatch, verbose, is_terminal, seconds, bars
):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda _: is_terminal})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_AUTOMATIC_BAR", seconds)
    MLPRegressor(max_iter=3, verbose=verbose).fit(rng.normal(size=(99, 2)), rng.normal(size=99))
    assert stream.getvalue().count("\n") == bars
