"""The time of single calls on one row, as a control loop or a service sees it."""

import time
from functools import partial

import numpy as np

from .agreement import agreeing
from .contenders import with_annc
from .workloads import Workload

_WORKLOAD = Workload((8, 32, 32, 1), rows=32)
TITLE = f"One row through {_WORKLOAD.name}: nanoseconds a call, float32"


def _timings(call, count):
    clock, times = time.perf_counter_ns, []
    for _ in range(count):
        start = clock()
        call()
        times.append(clock() - start)
    return times


def run(options):
    X, y = _WORKLOAD.data()
    arguments = _WORKLOAD, _WORKLOAD.starting_layers(), X, y
    trainer = with_annc.Model(*arguments).trainer
    network, x, target = trainer.network, X[0], y[0]
    calls = {
        "Network.predict": partial(network.predict, x),
        "Network.predict_with_jacobian": partial(network.predict_with_jacobian, x),
        "Trainer.step": partial(trainer.step, x, target),
    }
    if peer := agreeing(options.contenders, "prediction", _WORKLOAD).get("ONNX Runtime"):
        model = peer.Model(*arguments)
        calls["ONNX Runtime, run"] = partial(model.session.run, ["y"], {"X": X[:1]})
        calls["ONNX Runtime, bound"] = partial(model.predict, model.native(X[:1]))
    calls["the clock"] = int
    times = {name: [] for name in calls}
    for _ in range(1 if options.quick else 20):
        for name, call in calls.items():
            times[name] += _timings(call, 5000)
    clock = np.median(times.pop("the clock"))
    figures = {name: np.percentile(each, [50, 99]) - clock for name, each in times.items()}
    unit = figures["Network.predict"][0]
    yield (
        TITLE,
        [
            {"call": name, "median": median, "99th percentile": tail, "over predict": median / unit}
            for name, (median, tail) in figures.items()
        ],
    )
