"""How an estimator's time grows when a job is ten times as large. Linear growth is 10."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from .tables import ours
from .timing import seconds


def fit_dates(column_count, generator):
    days = generator.integers(2000, size=(2000, column_count))
    X = pd.DataFrame(np.datetime64("2020-01-01", "s") + days.astype("m8[D]"))
    return partial(ours(False).fit, X, days[:, 0] / 500 + generator.normal(size=len(X)))


def fit_sparse(size, generator):
    X = sparse.random_array((size, 10 * size), density=5 / size, format="csr", rng=generator)
    return partial(ours(False).fit, X, X @ generator.normal(size=X.shape[1]))


def learn_new_levels(call_count, generator):
    """Each call brings ten new levels, in a hundred rows."""
    shops = np.arange(100 * call_count) // 10
    X = pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "x": generator.random(len(shops))})
    batches = [X[start : start + 100] for start in range(0, len(X), 100)]
    model = ours(False)
    return lambda: [model.partial_fit(batch, batch["x"]) for batch in batches]


JOBS = {
    "date columns": (fit_dates, 4),
    "sparse rows and columns": (fit_sparse, 5000),
    "calls with new levels": (learn_new_levels, 150),
}


def run(options):
    rows = []
    for name, (prepare, size) in JOBS.items():
        size = max(size // 40, 1) if options.quick else size
        small, large = (seconds(prepare(n, np.random.default_rng(0))) for n in (size, 10 * size))
        rows.append({"job": name, "size": size, "seconds": small, "growth": large / small})
    yield "Ten times the job", rows
