"""On the regression tables: other losses beside scikit-learn's boosting, and prediction intervals
beside conformalised quantile regression (Romano and others, arXiv 1905.03222) with LightGBM.
"""

import math
import warnings

import numpy as np
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split

from .tables import as_wanted_by, lightgbm, load_tables, ours

COVERAGES = 0.5, 0.8, 0.9, 0.95
# name: (settings, what the least target must be above, the held-out loss)
LOSSES = {
    "poisson": ({"loss": "poisson"}, -1e-300, metrics.mean_poisson_deviance),
    "gamma": ({"loss": "gamma"}, 0, metrics.mean_gamma_deviance),
    "quantile 0.9": (
        {"loss": "quantile", "quantile": 0.9},
        -math.inf,
        lambda y, predicted: metrics.mean_pinball_loss(y, predicted, alpha=0.9),
    ),
}


def loss_ratios(X, y, splits):
    """annc's held-out loss over boosting's. That takes at most 255 levels, so others are codes."""
    coded = as_wanted_by("LightGBM", X)[0]
    many = [name for name in coded.select_dtypes("category") if coded[name].nunique() > 250]
    coded, row = coded.assign(**{name: coded[name].cat.codes for name in many}), {}
    for name, (settings, least, loss) in LOSSES.items():
        if y.min() > least:
            boosting = HistGradientBoostingRegressor(random_state=0, **settings)
            own, theirs = (
                sum(
                    loss(y_test, model.fit(a, b).predict(X_test))
                    for a, X_test, b, y_test in splits(given, y)
                )
                for model, given in ((ours(False, **settings), X), (boosting, coded))
            )
            row[name] = own / theirs
    return row


def interval_score(y, lower, upper, coverage):
    """Winkler's: the width, and a penalty for each miss."""
    misses = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return np.mean(upper - lower + 2 / (1 - coverage) * misses)


def conformalised_quantiles(X, y, X_test, coverage):
    X, X_held, y, y_held = train_test_split(X, y, test_size=0.2, random_state=0)
    low, high = (
        lightgbm(False).set_params(objective="quantile", alpha=alpha).fit(X, y)
        for alpha in ((1 - coverage) / 2, (1 + coverage) / 2)
    )
    scores = np.maximum(low.predict(X_held) - y_held, y_held - high.predict(X_held))
    margin = np.quantile(scores, min(1, coverage * (1 + 1 / len(scores))), method="higher")
    return low.predict(X_test) - margin, high.predict(X_test) + margin


def intervals(X, y, splits):
    covered, scores = [], []
    coded = splits(as_wanted_by("LightGBM", X)[0], y)
    for (a, X_test, b, y_test), (c, c_test, _, _) in zip(splits(X, y), coded, strict=True):
        model = ours(False).fit(a, b)
        for coverage in COVERAGES:
            lower, upper = own = model.predict_interval(X_test, coverage)
            covered.append(np.mean((lower <= y_test) & (y_test <= upper)))
            theirs = conformalised_quantiles(c, b, c_test, coverage)
            scores.append([interval_score(y_test, *each, coverage) for each in (own, theirs)])
    row = dict(zip(map(str, COVERAGES), np.reshape(covered, (-1, 4)).mean(axis=0), strict=True))
    return row | {"score over CQR's": np.divide(*np.sum(scores, axis=0))}


def run(options):
    tables, splits = load_tables(options)
    tables = [(name, X, y.to_numpy(float)) for name, X, y, classify in tables if not classify]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        yield (
            "Held-out loss over boosting's",
            [{"table": name} | loss_ratios(X, y, splits) for name, X, y in tables],
        )
        yield (
            "Intervals: coverage and score",
            [{"table": name} | intervals(X, y, splits) for name, X, y in tables],
        )
