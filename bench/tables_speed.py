"""What a default estimator costs around its networks: one-row prediction, and table encoding."""

import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

import annc
from annc._tabular.input.readers import read_table

from .tables import sklearn_mlp
from .timing import best_seconds, lead_over_peers

_TRAINING_ROWS = 2000
_COLUMNS = (4, 0), (8, 0), (20, 0), (54, 0), (200, 0), (4, 3), (6, 8), (20, 20)  # numbers, words


def run(options):
    yield "Estimators: microseconds to predict one row", _one_row(options.quick)
    yield "Estimators: nanoseconds a cell to read and encode a table", _encoding(options.quick)
    yield "Estimators: nanoseconds a cell to parse text", _parsing(options.quick)


def _mixed_table(rows, numbers, words, generator):
    table = pd.DataFrame(generator.standard_normal((rows, numbers))).add_prefix("number")
    for column in range(words):
        table[f"word{column}"] = generator.choice(["red", "green", "blue", "black", "white"], rows)
    return table


def _one_row(quick):
    generator = np.random.default_rng(0)
    for (numbers, words), classify in product(_COLUMNS[:1] if quick else _COLUMNS, (True, False)):
        table = _mixed_table(_TRAINING_ROWS // (10 if quick else 1), numbers, words, generator)
        y = table["number0"].to_numpy() // 0.5 % 2
        ours = (annc.MLPClassifier if classify else annc.MLPRegressor)(random_state=0)
        if words:
            X, theirs = table, sklearn_mlp(classify)
            rows = {"record": table.iloc[0].to_dict(), "pandas frame": table[:1]}
        else:
            X, theirs = table.to_numpy().copy(), (MLPClassifier if classify else MLPRegressor)()
            rows = {"array": X[:1]}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            theirs.fit(X[:200], y[:200])  # its size does not depend on the rows
        calls = {form: partial(ours.predict, row) for form, row in rows.items()}
        ours.fit(X, y)
        best = best_seconds(calls | {"theirs": partial(theirs.predict, X[:1])}, quick)
        for form in rows:
            job = {
                "estimator": type(ours).__name__,
                "numbers": numbers,
                "words": words,
                "row": form,
            }
            times = {"scikit-learn": 1e6 * best["theirs"], "annc": 1e6 * best[form]}
            yield job | times | lead_over_peers(times)


def _tables(rows, generator):
    numbers = generator.standard_normal((rows, 10))
    codes = generator.integers(rows // 10, size=(rows, 10))
    dates = pd.DataFrame(
        np.datetime64("2020-01-01", "s") + generator.integers(10**8, size=(rows, 10))
    )
    mixed = _mixed_table(rows, 5, 5, generator)
    return {
        "float64 array": numbers,
        "Fortran float32 array": np.asfortranarray(numbers, np.float32),
        "uint8 array": codes.astype(np.uint8),
        "frame with gaps": pd.DataFrame(np.where(numbers > 1, np.nan, numbers)),
        "nullable integers": pd.DataFrame(codes).astype("Int64").mask(numbers > 1),
        "words": _mixed_table(rows, 0, 10, generator),
        "categoricals": _mixed_table(rows, 0, 10, generator).astype("category"),
        "ids": "id" + pd.DataFrame(codes).astype(str),
        "numbers as text": pd.DataFrame(numbers).round(4).astype(str),
        "dates": dates,
        "dates as text": dates.astype(str),
        "records": mixed.to_dict("records"),
    }


def _encoding(quick):
    """The network is the smallest there is, so nearly all of the time is the table's."""
    generator, found = np.random.default_rng(0), {}
    for rows in (100,) if quick else (5000, 50_000):
        y = generator.standard_normal(rows)
        for name, X in _tables(rows, generator).items():
            model = annc.MLPRegressor((), n_networks=1, max_iter=1, early_stopping=False)
            calls = {"fit": partial(model.fit, X, y), "predict": partial(model.predict, X)}
            for job, time in best_seconds(calls, quick=True).items():
                found.setdefault(name, {})[f"{job}, {rows:,} rows"] = 1e9 * time / (10 * rows)
    return ({"table": name} | times for name, times in found.items())


def _parsing(quick):
    generator, rows = np.random.default_rng(0), 300 if quick else 1_000_000
    times = np.datetime64("2020-01-01", "s") + generator.integers(10**8, size=rows)
    jobs = {
        "ISO dates": (times, pd.to_datetime),
        "numbers": (generator.normal(0, 100, rows).round(4), pd.to_numeric),
    }
    for name, (values, theirs) in jobs.items():
        X = pd.DataFrame({"text": values.astype(str)})
        model = annc.MLPRegressor((), max_iter=1).fit(X[:300], generator.standard_normal(300))
        calls = {"pandas": partial(theirs, X["text"]), "annc": partial(_parse, model, X)}
        times = {who: 1e9 * time / rows for who, time in best_seconds(calls, quick).items()}
        yield {"text": name} | times | lead_over_peers(times)


def _parse(model, X):
    return model._model().encoder.parse(read_table(X))
