"""The comparison of `tables`, on data that comes with scikit-learn or that it generates."""

import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

from .tables import compare

_SEED = {"random_state": 0}
# name: (what makes it, its arguments, whether it is a classification)
_TABLES = {
    "iris": (datasets.load_iris, {"return_X_y": True}, True),
    "wine": (datasets.load_wine, {"return_X_y": True}, True),
    "diabetes": (datasets.load_diabetes, {"return_X_y": True}, False),
    "digits": (datasets.load_digits, {"return_X_y": True}, True),
    "moons": (datasets.make_moons, {"n_samples": 1000, "noise": 0.25, **_SEED}, True),
    "hastie": (datasets.make_hastie_10_2, {"n_samples": 6000, **_SEED}, True),
    "clusters": (
        datasets.make_classification,
        {"n_samples": 5000, "n_features": 30, "n_informative": 10, "n_classes": 4, **_SEED},
        True,
    ),
    "friedman1": (datasets.make_friedman1, {"n_samples": 2000, "noise": 1, **_SEED}, False),
    "friedman2": (datasets.make_friedman2, {"n_samples": 500, "noise": 50, **_SEED}, False),
    "friedman3": (datasets.make_friedman3, {"n_samples": 8000, "noise": 0.05, **_SEED}, False),
    "linear": (
        datasets.make_regression,
        {"n_samples": 1000, "n_features": 50, "noise": 20, **_SEED},
        False,
    ),
}


def tables(names):
    for name in names:
        make, arguments, classify = _TABLES[name]
        X, y = make(**arguments)
        yield name, pd.DataFrame(X).add_prefix("x"), y, classify


def _splits(X, y):
    return (train_test_split(X, y, random_state=seed) for seed in range(3))


def run(options):
    names = list(_TABLES)[: 1 if options.quick else None]
    yield from compare("Bundled tables", tables(names), _splits, options.models)
