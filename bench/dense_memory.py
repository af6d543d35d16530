"""The dense memory beside batched numpy in float32, with the same rule."""

from functools import partial

import numpy as np

import annc

from .timing import best_seconds


def with_numpy(patterns, half_squares, probes, known):
    """One product and an argmax, which is the least that numpy can do."""
    if known is not None:
        probes, half_squares = probes * known, patterns**2 @ known / 2
    scores = probes @ patterns.T
    scores -= half_squares
    return patterns[scores.argmax(axis=1)]


def _row(name, patterns, probes, known, quick):
    memory, flat = annc.DenseMemory(patterns), patterns.astype(np.float32)
    mask = None if known is None else known.astype(np.float32)
    calls = {
        "numpy": partial(with_numpy, flat, (flat**2).sum(1) / 2, probes.astype(np.float32), mask),
        "annc": lambda: memory.recall(probes, known=known, threads=1).states,
    }
    assert (calls["numpy"]() == calls["annc"]()).all(axis=1).mean() > 0.97
    times = {key: 1e6 * time / len(probes) for key, time in best_seconds(calls, quick).items()}
    recalled = (calls["annc"]() == patterns[: len(probes)]).all(axis=1).mean()
    return {
        "patterns": f"{len(patterns):,} of {patterns.shape[1]:,}, {name}",
        "probes": "10% replaced" if known is None else "top 60%",
        **times,
        "lead": times["numpy"] / times["annc"],
        "recalled, %": 100 * recalled,
    }


def _rows(options):
    rng = np.random.default_rng(0)
    shapes = [(200, 64)] if options.quick else [(1000, 256), (100_000, 64), (2000, 4096)]
    sets = {("random", shape): rng.integers(256, size=shape, dtype=np.uint8) for shape in shapes}
    if options.mnist:
        from .mnist import load

        sets["MNIST", None] = load(options.mnist, "t10k")[0]
    for (source, _), grey in sets.items():
        for kind, patterns in ("grey", grey), ("binary", grey > 127):
            clean = patterns[:1000]
            noise = rng.integers(256, size=clean.shape, dtype=np.uint8)
            noise = noise if kind == "grey" else noise > 127
            noisy = np.where(rng.random(clean.shape) < 0.1, noise, clean)
            yield _row(f"{source}, {kind}", patterns, noisy, None, options.quick)
            if source == "MNIST":
                top = np.arange(clean.shape[1]) < 0.6 * clean.shape[1]
                yield _row(f"{source}, {kind}", patterns, clean * top, top, options.quick)


def run(options):
    yield "Dense memory: microseconds a probe", _rows(options)
