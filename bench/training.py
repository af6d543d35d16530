"""Training speed on synthetic data."""

from dataclasses import replace
from functools import partial
from statistics import geometric_mean

from .agreement import agreeing
from .machine import fma_loop
from .timing import best_seconds, lead_over_peers, seconds
from .workloads import TRAINING

TITLE = "Training: nanoseconds a row, float32"
_EPOCHS = 4  # in a call, so that starting a fit weighs as little as in real use


def _trial(contender, workload, X, y, patience):
    """A training call and the rows it presents. A slow contender gets a part of the data."""
    rows = min(workload.batch_size, 256)
    while True:
        part = replace(workload, rows=rows, batch_size=min(workload.batch_size, rows))
        model = contender.Model(part, part.starting_layers(), X[:rows], y[:rows])
        if contender.COMPILES:
            model.train(1)
        epoch = seconds(partial(model.train, 1))
        if rows == workload.rows or epoch > patience:
            epochs = _EPOCHS if epoch < 1 else 1
            return partial(model.train, epochs), rows * epochs
        rows = workload.rows if epoch * workload.rows / rows < 1 else min(4 * rows, workload.rows)


def nanoseconds_a_row(entries, quick, **yardsticks):
    """`entries` maps names to (contender, workload). A yardstick is a call and its count."""
    trials = {name: _trial(*entry, *entry[1].data(), 0.1) for name, entry in entries.items()}
    trials |= yardsticks
    best = best_seconds({name: train for name, (train, _) in trials.items()}, quick)
    return {name: 1e9 * best[name] / rows for name, (_, rows) in trials.items()}


def run(options):
    workloads = [replace(each, rows=64) for each in TRAINING[1:5:3]] if options.quick else TRAINING
    rows = [_row(workload, options) for workload in workloads]
    ratios = [name for name in ("lead", "over Python") if all(name in row for row in rows)]
    means = {name: geometric_mean(row[name] for row in rows) for name in ratios}
    yield TITLE, [*rows, {"network": "geometric mean", **means}]


def _row(workload, options):
    contenders = agreeing(options.contenders, "training", workload)
    entries = {name: (each, workload) for name, each in contenders.items()}
    times = nanoseconds_a_row(entries, options.quick, flop=fma_loop())
    peak = 1 / times.pop("flop")  # it takes turns too, since the processor's clock wanders
    row = {
        "network": workload.name,
        "batch": workload.batch_size,
        "optimiser": "Adam" if workload.adam else "SGD",
        **times,
        **lead_over_peers(times),
    }
    if {"annc", "Python"} <= times.keys():
        row["over Python"] = times["Python"] / times["annc"]
    if "annc" in times:
        row["% of peak"] = 100 * workload.training_flops / times["annc"] / peak
    return row
