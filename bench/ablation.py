"""What each mechanism of the estimators is worth: the loss without it, over the loss with it.

The directory of `--tables` has a `development_tables.py` with `TABLES` and `load`, and a
`tables.py` with `splits`. A mechanism whose ratio is within two standard errors of 1 on every kind
of table, and that no invariant needs, should be deleted.
"""

import sys
from functools import partial
from importlib import import_module
from unittest.mock import patch

import numpy as np

from annc._tabular.config import CONFIG

from .tables import measure, ours

SEEDS = range(2)
# What is removed, and the constants that remove it.
ABLATIONS = {
    "linear member": {"linear_rows": 0},
    "ramps for outliers": {"outlier_fence": 1e300},
    "choice of bins": {"weak_z": 1e9, "strong_z": 1e9},
    "gates that start closed": {"rows_per_open_gate": 1e-9},
    "L1 penalty on gates": {"max_gate_shrinkage": 0},
    "small initial weights": {"first_gain": 1, "last_gain": 1},
    "label smoothing": {"label_smoothing": 0},
    "weight decay": {"weight_decay": 0},
}


def compute_log_losses(tables, splits, changes):
    """(seeds, tables)."""
    with patch.dict(vars(CONFIG), changes):
        losses = [
            [measure("annc", partial(ours, random_state=seed), *t, splits)[0] for t in tables]
            for seed in SEEDS
        ]
    return np.log(np.add(losses, 0.01))


def run(options):
    sys.path.insert(0, str(options.tables))
    module, splits = import_module("development_tables"), import_module("tables").splits
    tables = [module.load(name) for name in [*module.TABLES][: 2 if options.quick else None]]
    baseline, rows = compute_log_losses(tables, splits, {}), []
    for name, changes in ABLATIONS.items():
        differences = compute_log_losses(tables, splits, changes) - baseline
        error = np.sqrt(differences.var(axis=0, ddof=1).sum() / len(SEEDS)) / len(tables)
        ratios = np.exp(differences.mean(axis=0))
        figures = np.exp(differences.mean()), error, ratios.max()
        columns = "loss ratio", "standard error", "worst table"
        rows.append(
            {"without": name} | {k: f"{v:.4f}" for k, v in zip(columns, figures, strict=True)}
        )
    yield "Ablations", rows
