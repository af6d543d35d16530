"""annc alone, with one thing changed at a time, to show any cliff."""

import io
from dataclasses import replace
from functools import partial

import numpy as np

import annc

from .timing import best_seconds
from .workloads import TRAINING, Workload

_BASE = Workload((64, 128, 128, 10), 64, rows=4096)
# One that fits the level 1 cache in both dtypes, one that does so in neither, and Adam.
_ONLINE = (
    Workload((30, 64, 1), 1, adam=False),
    Workload((200, 100, 10), 1, adam=False, rows=4096),
    replace(_BASE, batch_size=1),
)


def _fit(
    workload=_BASE,
    hidden="relu",
    output="linear",
    dtype="float32",
    convert=None,
    aged=0,
    validated=False,
    **settings,
):
    """The workload, and a call that trains it for two epochs."""
    X, y = workload.data()
    X, y = convert(X) if convert else X.astype(dtype), y.astype(dtype)
    y = y.argmax(axis=1) if output == "softmax" else (y + 1) / 2
    hidden = hidden if workload.adam else "sigmoid"
    network = annc.Network(workload.sizes, hidden=hidden, output=output, dtype=dtype, seed=0)
    settings.setdefault("optimizer", annc.Adam() if workload.adam else annc.SGD(1e-3, 0.9))
    settings.setdefault("batch_size", workload.batch_size)
    trainer = annc.Trainer(network, seed=0, threads=1, **settings)
    if aged:  # most units die, and their momentum decays towards zero
        network.parameters = network.parameters - 0.1
        trainer.fit(X, y, epochs=aged, progress=False)
    validation = (X[::10], y[::10]) if validated else None
    return workload, partial(trainer.fit, X, y, epochs=2, validation=validation, progress=False)


def _variations():
    yield "nothing", {}
    for width in (31, 32, 33, 127, 129, 255, 256, 257, 1000, 1024):
        yield f"width {width}", {"workload": replace(_BASE, sizes=(64, width, width, 10))}
    for size in (1, 2, 3, 4, 8, 16, 32, 129, 256, "full"):
        yield f"batch {size}", {"batch_size": size}
    for name in ("sigmoid", "tanh", "satlin", "silu"):
        yield name, {"hidden": name}
    yield "softmax, cross-entropy", {"output": "softmax"}
    yield "sigmoid, cross-entropy", {"output": "sigmoid", "loss": "cross_entropy"}
    for name in ("absolute_error", "huber"):
        yield name, {"loss": name}
    yield "SGD", {"optimizer": annc.SGD(0.01)}
    yield "Nesterov", {"optimizer": annc.SGD(0.01, 0.9, nesterov=True)}
    yield "Rprop", {"optimizer": annc.Rprop(), "batch_size": "full"}
    yield "dropout", {"dropout": 0.2}
    yield "validation on a tenth", {"validated": True}
    yield "uint8", {"convert": lambda X: (30 * X + 128).clip(0, 255).astype(np.uint8)}
    yield "Fortran order", {"convert": np.asfortranarray}
    yield "dead units", {"aged": 30}
    yield "40,960 rows", {"workload": replace(_BASE, rows=40_960)}


def _training(options):
    for change, settings in list(_variations())[: 2 if options.quick else None]:
        workload, fit = _fit(**settings)
        time = 1e9 * best_seconds({"": fit}, options.quick)[""] / (2 * workload.rows)
        share = 100 * workload.training_flops / time / options.peak_gflops
        yield {"change": change, "nanoseconds a row": time, "% of peak": share}


def _precision(options):
    for workload in [*TRAINING, *_ONLINE][: 1 if options.quick else None]:
        fits = {dtype: _fit(workload, dtype=dtype)[1] for dtype in ("float32", "float64")}
        best = best_seconds(fits, options.quick)
        ratio = best["float64"] / best["float32"]
        yield {"network": workload.name, "batch": workload.batch_size, "ratio": ratio}


def _calls(options):
    X, y = _BASE.data()
    network, small = annc.Network(_BASE.sizes, seed=0), X[:20, :4]
    annc.save(network, file := io.BytesIO())
    calls = {
        "a new 4-8-1 network, fitted to 20 rows for 10 epochs": lambda: annc.Trainer(
            annc.Network([4, 8, 1], seed=0), seed=0
        ).fit(small, y[:20, 0], epochs=10, progress=False),
        "predict, 1,000 rows": partial(network.predict, X[:1000], threads=1),
        "jacobian, 1,000 rows": partial(network.jacobian, X[:1000]),
        "save": lambda: annc.save(network, io.BytesIO()),
        "load": partial(annc.load, file),
    }
    for name, time in best_seconds(calls, options.quick).items():
        yield {"call": name, "microseconds": 1e6 * time}


def run(options):
    yield f"Changes to {_BASE.name}, ReLU, Adam, shuffled batches of 64", _training(options)
    yield "Training time in float64 over float32", _precision(options)
    yield f"Other calls, on {_BASE.name}", _calls(options)
