"""The estimators beside gradient boosting on raw tables: loss, error and time to fit.

The folder has a `tables.py` with `TABLES`, `load` and `splits`, and a `medium_tables.py` like it.
"""

import sys
import time
import warnings
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import annc


def sklearn_mlp(classify):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    words = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = ColumnTransformer(
        [("numbers", numbers, make_column_selector(dtype_include="number"))], remainder=words
    )
    if classify:
        return make_pipeline(encoder, MLPClassifier(random_state=0))
    scaled = TransformedTargetRegressor(MLPRegressor(random_state=0), transformer=StandardScaler())
    return make_pipeline(encoder, scaled)


def catboost(classify):
    kind = getattr(
        import_module("catboost"), "CatBoostClassifier" if classify else "CatBoostRegressor"
    )
    return kind(random_seed=0, thread_count=1, verbose=False, allow_writing_files=False)


def lightgbm(classify):
    kind = getattr(import_module("lightgbm"), "LGBMClassifier" if classify else "LGBMRegressor")
    return kind(random_state=0, n_jobs=1, verbose=-1)


def ours(classify, **settings):
    kind = annc.MLPClassifier if classify else annc.MLPRegressor
    return kind(**{"random_state": 0, "n_jobs": 1, "verbose": False} | settings)


def contenders(only):
    """Those that are installed."""
    found = {"scikit-learn": sklearn_mlp}
    found |= {"CatBoost": catboost} if find_spec("catboost") else {}
    found |= {"LightGBM": lightgbm} if find_spec("lightgbm") else {}
    found |= {effort: partial(ours, effort=effort) for effort in ("fast", "normal", "high")}
    return {name: make for name, make in found.items() if name in (only or found)}


def as_wanted_by(name, X):
    """The boosting libraries get text as categories, and CatBoost no missing level."""
    if name not in ("CatBoost", "LightGBM"):
        return X, {}
    X = X.set_axis([f"x{place}" for place in range(X.shape[1])], axis=1)
    words = list(X.select_dtypes(exclude=["number", "bool"]))
    if name == "LightGBM":
        return X.astype(dict.fromkeys(words, "category")), {}
    filled = {word: X[word].astype(object).fillna("missing").astype(str) for word in words}
    return X.assign(**filled), {"cat_features": words}


def measure(name, make, X, y, classify, splits):
    """The mean loss, error and seconds to fit, over the table's splits.

    They are the log loss and the error rate, or both the RMSE over the target's deviation.
    """
    (X, arguments), figures = as_wanted_by(name, X), []
    for X_train, X_test, y_train, y_test in splits(X, y):
        model, start = make(classify), time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=(ConvergenceWarning, UserWarning)):
            model.fit(X_train, y_train, **arguments)
        seconds, predicted = time.perf_counter() - start, np.ravel(model.predict(X_test))
        if classify:
            loss = log_loss(y_test, model.predict_proba(X_test), labels=model.classes_)
            figures.append((loss, np.mean(np.asarray(y_test) != predicted), seconds))
        else:
            loss = root_mean_squared_error(y_test, predicted) / np.std(np.asarray(y_test))
            figures.append((loss, loss, seconds))
    return np.mean(figures, axis=0).tolist()


def score(losses):
    return np.exp(np.log(np.add(losses, 0.01)).mean())


def compare(title, tables, splits, only):
    """`tables` yields (name, X, y, classify)."""
    makers = contenders(only)
    found = {
        table: {name: measure(name, make, *data, splits) for name, make in makers.items()}
        for table, *data in tables
    }
    kinds = ("loss", "score", score, 4), ("error", "score", score, 4), ("seconds", "total", sum, 2)
    for place, (what, label, summarize, digits) in enumerate(kinds):
        rows = {table: {name: own[name][place] for name in own} for table, own in found.items()}
        rows[label] = {name: summarize([row[name] for row in rows.values()]) for name in makers}
        yield (
            f"{title}: {what}",
            [
                {"table": table} | {name: f"{value:.{digits}f}" for name, value in row.items()}
                for table, row in rows.items()
            ],
        )


def load_tables(options):
    """Them, and the function that splits one."""
    sys.path.insert(0, str(options.tables))
    suites = [import_module(name) for name in ("tables", "medium_tables")]
    tables = ((name.split(".")[0], *each.load(name)) for each in suites for name in each.TABLES)
    if options.quick:
        tables = (table for table in tables if len(table[1]) < 1000)
    return tables, suites[0].splits


def run(options):
    yield from compare("Tables", *load_tables(options), options.models)
