"""The sweeps of a dense memory. Each function returns the final states and their summaries."""

from collections.abc import Callable

import numpy as np

from .. import _kernels
from .._utils.arrays import Array
from .patterns import Patterns
from .weights import EPSILON

# Is told the number of a sweep, the probes that it changed, and their new states.
type Record = Callable[[int, Array, Array], None] | None

_STABLE, _LIMIT = map(_kernels.load_memory().STATUSES.index, ("stable", "limit"))
_TOLERANCE = 1e-9  # a state that moves by less than this share of the values' range is stable


def recall_nearest(
    patterns: Patterns,
    probes: Array,
    known: Array | None,
    clamp: bool,
    max_sweeps: int,
    threads: int | None,
    record: Record,
) -> tuple[Array, Array]:
    """At an infinite beta, one sweep reaches a fixed point."""
    nearest, distances = patterns.nearest(probes, known, threads)
    states, has_moved = patterns.rows[nearest], (distances > 0) | (known is not None)
    if clamp and known is not None:
        states = np.where(known, probes, states)
    else:
        distances[:] = 0
    if record:
        record(1, np.flatnonzero(has_moved), states[has_moved])
    return states, _summaries(
        patterns, np.full(len(states), _STABLE), has_moved, nearest, distances
    )


def recall_blends(
    patterns: Patterns,
    probes: Array,
    known: Array | None,
    clamp: bool,
    max_sweeps: int,
    threads: int | None,
    record: Record,
) -> tuple[Array, Array]:
    states, moving = probes.astype(np.float64), np.arange(len(probes))
    held = np.broadcast_to(known, probes.shape) if clamp and known is not None else None
    status, sweeps = np.full(len(probes), _STABLE), np.zeros(len(probes))
    rounding = 16 * EPSILON * max(abs(float(end)) for end in patterns.ends)
    for sweep in range(1, max_sweeps + 2):
        before, mask = states[moving], known if sweep == 1 else None
        after, _ = patterns.blend(before, mask)
        if held is not None:
            np.copyto(after, before, where=held[moving])
        has_moved = abs(after - before).max(axis=1) > _TOLERANCE * patterns.range + rounding
        has_moved |= mask is not None
        moving, after = moving[has_moved], after[has_moved]
        if sweep > max_sweeps or not len(moving):
            status[moving] = _LIMIT
            break
        states[moving], sweeps[moving] = after, sweep
        if record:
            record(sweep, moving, after)
    return states, _summaries(patterns, status, sweeps, *patterns.nearest(states, None, threads))


def _summaries(
    patterns: Patterns, status: Array, sweeps: Array, nearest: Array, distances: Array
) -> Array:
    with np.errstate(over="ignore"):
        overlaps = 1 - 2 * distances / patterns.range**2 / patterns.rows.shape[1]
    return np.column_stack([status, sweeps, nearest, overlaps])
