"""Training on two threads. Peers fix their threads at import, so this has a run to itself."""

from dataclasses import replace
from functools import partial

import numpy as np

from .agreement import agreeing
from .contenders import with_annc
from .machine import swap_rate
from .tables import ours
from .tables_large import mixed_table
from .timing import lead_over_peers, seconds
from .training import nanoseconds_a_row
from .workloads import TRAINING, WIDE

TITLE = "Training on two threads: nanoseconds a row, float32"


def run(options):
    yield TITLE, [_row(workload, options) for workload in TRAINING[3:]]
    yield "A default fit on a large table: seconds", [_large_table(options.quick)]


def _large_table(quick):
    X, y = mixed_table(300 if quick else 1_000_000, np.random.default_rng(0))
    one, two = (seconds(partial(ours(False, n_jobs=each).fit, X, y)) for each in (1, 2))
    return {"one thread": one, "two": two, "two over one": one / two}


def _row(workload, options):
    peers = {name: each for name, each in options.contenders.items() if name != "Python"}
    contenders = agreeing(peers if workload in WIDE else {"annc": with_annc}, "training", workload)
    entries = {name: (each, replace(workload, threads=2)) for name, each in contenders.items()}
    entries["annc, one"] = with_annc, workload
    entries["annc, automatic"] = with_annc, replace(workload, threads=None)
    before = swap_rate()  # a virtual machine's two cores may move apart at any time
    times = nanoseconds_a_row(entries, options.quick)
    return {
        "network": workload.name,
        "batch": workload.batch_size,
        **times,
        "two over one": times["annc, one"] / times["annc"],
        **lead_over_peers({name: times[name] for name in contenders}),
        "swap before, GB/s": before,
        "swap after": swap_rate(),
    }
