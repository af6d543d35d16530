"""A default estimator on a large mixed table and a large sparse matrix: time and memory."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from .tables import as_wanted_by, contenders, ours
from .timing import seconds


def mixed_table(rows, generator):
    """35 columns of numbers, and 15 of words with 3 to 1,000 levels."""
    numbers = generator.standard_normal((35, rows))
    columns = {f"number{place}": each for place, each in enumerate(numbers)}
    y = np.sin(2 * numbers[0]) + numbers[1] * numbers[2] + (numbers[3] > 0.5)
    for place, levels in enumerate(np.geomspace(3, 1000, 15, dtype=int)):
        codes = generator.integers(levels, size=rows)
        columns[f"word{place}"] = pd.array([f"level {i}" for i in range(levels)], "str")[codes]
        y += generator.normal(0, 0.2, levels)[codes]
    return pd.DataFrame(columns), y + generator.normal(0, 0.5, rows)


def sparse_matrix(rows, generator):
    X = sparse.random_array((rows, rows), density=50 / rows, format="csr", rng=generator)
    return X, X @ generator.standard_normal(rows)


def _peak_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _fits(name, X, y, megabytes):
    model = ours(False)
    row = {"table": name, "seconds": seconds(partial(model.fit, X, y))}
    row |= {"epochs": model.n_iter_, "table, MB": megabytes}
    return row | {"peak, MB": _peak_megabytes(partial(ours(False, max_iter=1).fit, X, y))}


def run(options):
    generator = np.random.default_rng(0)
    X, y = mixed_table(300 if options.quick else 1_000_000, generator)
    fits = [_fits("50 mixed columns", X, y, X.memory_usage(deep=True).sum() / 1e6)]
    matrix, targets = sparse_matrix(1100 if options.quick else 100_000, generator)
    megabytes = (matrix.data.nbytes + matrix.indices.nbytes) / 1e6
    fits.append(_fits("square, 50 entries a row", matrix, targets, megabytes))
    yield "Large tables: a default fit", fits

    X, y, times = X[:50_000], y[:50_000], {}
    for name, make in contenders(["LightGBM", "fast", "normal"]).items():
        given = as_wanted_by("LightGBM", X)[0]
        times[name] = 1e6 * seconds(partial(make(False).fit(given, y).predict, given)) / len(X)
    yield "Large tables: microseconds a row to predict a batch", [times]
