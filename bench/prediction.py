"""Prediction speed, for one row and for many."""

from functools import partial

import numpy as np

import annc

from .agreement import agreeing
from .timing import best_seconds, lead_over_peers
from .workloads import PREDICTION

TITLE = "Prediction: nanoseconds a row, float32"
_ROWS_FOR_PURE_PYTHON = 20
_OTHER_NETWORKS = (
    ((4, 8, 1), "tanh", "linear"),
    ((20, 100, 1), "relu", "linear"),
    ((12, 24, 24, 24, 5), "silu", "linear"),
    ((150, 40, 40), "tanh", "linear"),
    ((100, 256, 256, 20), "relu", "softmax"),
    ((2000, 64, 1), "relu", "linear"),
    ((300, 2048, 2048, 10), "relu", "linear"),
)
_RANDOM_NETWORKS = 40


def run(options):
    yield TITLE, _rows(options.contenders, options.quick)
    if peer := options.contenders.get("ONNX Runtime"):
        networks = _OTHER_NETWORKS[: 1 if options.quick else None]
        yield f"{TITLE}, other networks", (_beside(peer, *each, options) for each in networks)
        networks = _random_networks(1 if options.quick else _RANDOM_NETWORKS)
        leads = [_beside(peer, *each, options)["lead"] for each in networks]
        names = "lowest", "lower quartile", "median", "upper quartile", "highest"
        summary = dict(zip(names, np.percentile(leads, [0, 25, 50, 75, 100]), strict=True))
        yield f"Lead over ONNX Runtime on {len(leads)} random small networks", [summary]


def _random_networks(count):
    """Up to 128 inputs, three hidden layers of 128, and 16 outputs. Sizes are log-uniform."""
    generator = np.random.default_rng(0)
    for _ in range(count):
        inputs, width, outputs = map(round, 2 ** generator.uniform([1, 2, 0], [7, 7, 4]))
        hidden = str(generator.choice(["relu", "tanh", "sigmoid", "silu"]))
        output = "softmax" if outputs > 1 and generator.random() < 0.5 else "linear"
        yield (inputs, *[width] * generator.integers(1, 4), outputs), hidden, output


def _beside(peer, sizes, hidden, output, options):
    network = annc.Network(sizes, hidden=hidden, output=output, seed=0)
    rows = 20_000 if max(sizes) < 1000 else 2000
    X = np.random.default_rng(0).standard_normal((rows, sizes[0]), np.float32)
    session = peer.Session(network)
    calls = {
        "ONNX Runtime": partial(session.predict, session.native(X)),
        "annc": partial(network.predict, X, threads=1),
    }
    np.testing.assert_allclose(*(call() for call in calls.values()), atol=1e-4)
    times = {name: 1e9 * best / rows for name, best in best_seconds(calls, options.quick).items()}
    flops = 2 * sum(weights.size for weights in network.weights)
    return {
        "network": "-".join(map(str, sizes)),
        "hidden": hidden,
        "output": output,
        **times,
        **lead_over_peers(times),
        "% of peak": 100 * flops / times["annc"] / options.peak_gflops,
    }


def _rows(contenders, quick):
    for workload in PREDICTION[:2] if quick else PREDICTION:
        X, y = workload.data()
        models = {
            name: contender.Model(workload, workload.starting_layers(), X[:32], y[:32])
            for name, contender in agreeing(contenders, "prediction", workload).items()
        }
        for rows in (1, workload.rows):
            counts = dict.fromkeys(models, rows) | {"Python": min(rows, _ROWS_FOR_PURE_PYTHON)}
            calls = {
                name: partial(model.predict, model.native(X[: counts[name]]))
                for name, model in models.items()
            }
            best = best_seconds(calls, quick)
            times = {name: 1e9 * best[name] / counts[name] for name in models}
            yield {"network": workload.name, "rows": rows, **times, **lead_over_peers(times)}
