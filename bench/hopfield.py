"""Hopfield memories: storage, recall, a million neurons, and real digits."""

import tracemalloc
import warnings
from functools import partial
from itertools import product
from statistics import geometric_mean

import numpy as np

import annc

from . import hopfield_peers as peers
from .timing import best_seconds, seconds

# (neurons, patterns, probes in a batch)
SIZES = ((100, 7, 1000), (300, 16, 1000), (1024, 51, 500), (2000, 100, 200), (4096, 201, 200))
FLIPPED = 0.15
_STORERS = {
    "hebb": peers.store_hebb,
    "projection": peers.store_projection,
    "storkey": peers.store_storkey,
}
_MAX_NEURONS_FOR_SLOW_WORK = 1024


def run(options):
    quick = options.quick
    sizes = [(100, 7, 20)] if quick else SIZES
    few = sizes[:3:2]
    available = peers.installed()
    fast = {name: peer for name, peer in available.items() if peer[1] is None}
    if quick:
        available = fast = {name: available[name] for name in ("numpy", "Python")}
    recall = "Hopfield recall, {}: microseconds a probe"
    yield "Hopfield storage: milliseconds", _storage(sizes, quick)
    yield recall.format("Hebb"), _with_means(_recall("hebb", sizes, available, quick))
    yield recall.format("projection"), _with_means(_recall("projection", sizes, fast, quick))
    others = (row for rule in ("storkey", "margin") for row in _recall(rule, few, fast, quick))
    yield recall.format("other rules"), others
    singles = [(neurons, count, 1) for neurons, count, _ in sizes[::2]]
    yield recall.format("Hebb, one probe a call"), _recall("hebb", singles, fast, quick)
    yield "Hopfield: 50 patterns, and a probe with 20% flipped", [_large(4096 if quick else 2**20)]
    if options.mnist:
        yield "Hopfield: MNIST test digits, 10% flipped", _digits(options.mnist)


def _random_patterns(count, neurons, dtype=np.float32):
    bits = np.random.default_rng(0).integers(0, 2, (count, neurons), np.int8)
    return (2 * bits - 1).astype(dtype)


def _flip(states, share):
    """Exactly this share of each row."""
    signs = np.ones_like(states)
    signs[:, : round(share * states.shape[1])] = -1
    return states * np.random.default_rng(1).permuted(signs, axis=1)


def _with_means(rows):
    rows = list(rows)
    leads = [name for name in rows[0] if name.endswith("lead")]
    means = {name: geometric_mean(row[name] for row in rows) for name in leads}
    return [*rows, {"rule": "geometric mean", **means}]


def _storage(sizes, quick):
    for rule in ("hebb", "projection", "storkey", "margin"):
        slow = rule in ("storkey", "margin")
        rows = [_store(rule, *size[:2], quick) for size in (sizes[:3:2] if slow else sizes)]
        yield from rows if slow else _with_means(rows)


def _store(rule, neurons, count, quick):
    patterns = _random_patterns(count, neurons)
    calls = {"annc": partial(annc.Hopfield, patterns, rule=rule)}
    with warnings.catch_warnings(action="ignore"):  # Hebb may leave a pattern unstable
        if rule in _STORERS:
            calls["numpy"] = partial(_STORERS[rule], patterns)
            np.testing.assert_allclose(calls["annc"]().weights, calls["numpy"](), atol=1e-4)
        times = {name: 1e3 * time for name, time in best_seconds(calls, quick).items()}
    lead = {"lead": times["numpy"] / times["annc"]} if "numpy" in times else {}
    return {"rule": rule, "neurons": neurons, "patterns": count, **times, **lead}


def _recall(rule, sizes, available, quick):
    for neurons, count, batch in sizes:
        patterns = _random_patterns(count, neurons)
        with warnings.catch_warnings(action="ignore"):
            memory = annc.Hopfield(patterns, rule=rule)
        weights = memory.weights.astype(np.float32)
        targets = patterns[np.arange(batch) % count]
        probes = _flip(targets, FLIPPED)
        calls = {f"annc {mode}": partial(_annc, memory, probes, mode) for mode in ("async", "sync")}
        for name, (mode, most, set_up) in available.items():
            if name != "Python" or neurons <= _MAX_NEURONS_FOR_SLOW_WORK:
                calls[f"{name} {mode}"] = set_up(weights, probes[:most])
        ends = {name: np.asarray(call()) for name, call in calls.items()}
        for name, states in ends.items():
            assert np.mean(states == targets[: len(states)]) > 0.98, f"{name} does not recall"
        times = {
            name: 1e6 * time / len(ends[name]) for name, time in best_seconds(calls, quick).items()
        }
        leads = {
            f"{mode} lead": times[f"{name} {mode}"] / times[f"annc {mode}"]
            for name, mode in (("Numba", "async"), ("numpy", "sync"))
            if name in available
        }
        yield {"rule": rule, "neurons": neurons, "patterns": count, **times, **leads}


def _annc(memory, probes, mode):
    return memory.recall(probes, mode=mode, seed=0, threads=1).states


def _large(neurons):
    patterns = _random_patterns(50, neurons, np.int8)
    probe = _flip(patterns[:1], 0.2)[0]
    memories = []
    tracemalloc.start()
    storing = seconds(lambda: memories.append(annc.Hopfield(patterns)))
    recalling = seconds(lambda: np.testing.assert_equal(memories[0].recall(probe).match, 0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "neurons": neurons,
        "rule chosen": memories[0].rule,
        "store, s": storing,
        "recall, s": recalling,
        "peak beyond the input, MB": peak / 1e6,
    }


def _digits(folder):
    from .mnist import load

    pixels, _ = load(folder, "t10k")
    for rule, count in product(("auto", "projection", "margin"), (100, 150, 200, 300)):
        digits = np.where(pixels[:count] > 127, 1, -1)
        memory = annc.Hopfield(digits, rule=rule)
        targets = np.arange(3000) % count
        recall = partial(memory.recall, _flip(digits[targets], 0.1), seed=0, threads=1)
        result = recall()
        yield {
            "digits": count,
            "rule": rule if rule == memory.rule else f"{rule}: {memory.rule}",
            "store, ms": 1e3 * seconds(partial(annc.Hopfield, digits, rule=rule)),
            "microseconds a probe": 1e6 * seconds(recall) / len(targets),
            "recalled exactly, %": 100 * np.mean(result.match == targets),
            "nearest is right, %": 100 * np.mean(result.nearest == targets),
        }
