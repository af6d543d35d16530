"""Transforms from a column of values to an encoded column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._graph.values import Value, apply, as_constant, clip, search, take, where
from ..._utils.arrays import Array
from .base import Transform


@dataclass(frozen=True)
class Ramp(Transform):
    """(clip(value, low, high) - center) / scale, and zero for a missing value."""

    kind = "ramp"
    low: float
    high: float
    center: float
    scale: float

    @staticmethod
    def to_graph(x: Value, steps: Sequence[Ramp]) -> Value:
        low, high, center, scale = (
            x.constant([vars(step)[name] for step in steps], name)
            for name in ("low", "high", "center", "scale")
        )
        clipped = apply("Min", apply("Max", where(apply("IsNaN", x), center, x), low), high)
        scaled: Value = (clipped - center) / scale
        return scaled


@dataclass(frozen=True, eq=False)
class Rank(Transform):
    """The value's interpolated index among the knots, and -1 for a missing value."""

    kind = "rank"
    knots: Array

    @staticmethod
    def to_graph(x: Value, steps: Sequence[Rank]) -> Value:
        is_missing = apply("IsNaN", x)
        x = where(is_missing, 0, x).named("value")
        index = search(x, [step.knots[:-1] for step in steps])
        knots, firsts, _ = index.data
        widths = as_constant(np.concatenate([np.diff(step.knots) for step in steps]), x.dtype)
        fraction = clip((x - take(knots, index)) / take(widths, index, "widths"), 0, 1)
        return where(is_missing, -1, (index - firsts).astype(x.dtype) + fraction)

    @property
    def bin_edges(self) -> Array:
        return self.knots


@dataclass(frozen=True)
class Code(Transform):
    """A category's code, which is -1 for an unknown level."""

    kind = "code"

    @staticmethod
    def to_graph(x: Value, steps: Sequence[Code]) -> Value:
        return x


@dataclass(frozen=True)
class MissingIndicator(Transform):
    """1 where the value is missing."""

    kind = "missing_indicator"

    @staticmethod
    def to_graph(x: Value, steps: Sequence[MissingIndicator]) -> Value:
        return apply("IsNaN", x).astype(x.dtype)
