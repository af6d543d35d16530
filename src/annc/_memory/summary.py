"""Reads the four numbers that sum up a probe's recall: status, sweeps, nearest and overlap."""

import numpy as np

from .. import _kernels
from .._utils.arrays import Array


def statuses(summaries: Array) -> Array:
    return np.take(_kernels.load_memory().STATUSES, summaries[..., 0].astype(np.intp))


def sweeps(summaries: Array) -> Array:
    return summaries[..., 1].astype(np.int64)


def nearest(summaries: Array) -> Array:
    return summaries[..., 2].astype(np.int64)


def overlaps(summaries: Array) -> Array:
    return summaries[..., 3].copy()


def matches(summaries: Array, tolerance: float) -> Array:
    return np.where(overlaps(summaries) >= 1 - tolerance, nearest(summaries), -1)
