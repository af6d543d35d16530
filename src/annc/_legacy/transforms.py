"""Legacy transforms. `_kernels/tabular/legacy.pyx` has their formulas.

They standardise a value to z = (value - center) / scale, which grows only logarithmically past 3,
and is zero for a missing value or one of the special `values`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._graph.values import Value, apply, clip, where
from .._kernels.table import STANDARD_RANGES
from .._tabular.transforms.base import Transform
from .._tabular.transforms.dense import Rank
from .._utils.arrays import Array

MASKED = -1.7e308  # a special value that tells a network to do without its column


def get_mask(x: Value) -> float:
    """MASKED, or the nearest that the dtype has."""
    return max(MASKED, float(np.finfo(x.dtype).min))


def is_among(x: Value, values: Sequence[Sequence[float]]) -> Value:
    """Whether entry i is one of `values[i]`."""
    result: Value = x < -np.inf
    for index in range(max(map(len, values))):
        column = np.array([row[index] if index < len(row) else np.nan for row in values])
        result |= apply("Equal", x, np.where(column == MASKED, get_mask(x), column))
    return result


def _standardize(x: Value, steps: Sequence[Scale | Position]) -> tuple[Value, Value]:
    """z, and whether the value is missing or special."""
    is_absent = apply("IsNaN", x) | is_among(x, [step.values for step in steps])
    distance = x - x.constant([step.center for step in steps], "center")
    distance /= x.constant([step.scale for step in steps], "scale")
    distance, (edge, limit) = where(is_absent, 0, distance), STANDARD_RANGES
    far = edge + apply("Log", clip(abs(distance), edge, limit) - (edge - 1))
    z = where(abs(distance) > edge, where(distance < 0, -far, far), distance)
    return z.named("z", "Standardised. Far values grow only as the logarithm."), is_absent


@dataclass(frozen=True)
class Scale(Transform):
    """`gain` times z."""

    kind = "scale"
    center: float
    scale: float
    gain: float
    values: Sequence[float] = ()

    @staticmethod
    def to_graph(x: Value, steps: Sequence[Scale]) -> Value:
        scaled: Value = _standardize(x, steps)[0] * x.constant([s.gain for s in steps], "gain")
        return scaled


@dataclass(frozen=True, eq=False)
class Position(Transform):
    """The rank of z among the knots, and -1 for a missing or special value."""

    kind = "position"
    center: float
    scale: float
    knots: Array
    values: Sequence[float] = ()

    @staticmethod
    def to_graph(x: Value, steps: Sequence[Position]) -> Value:
        z, is_absent = _standardize(x, steps)
        return where(is_absent, -1, Rank.to_graph(z, [Rank(0, step.knots) for step in steps]))

    @property
    def bin_edges(self) -> Array:
        return self.center + self.scale * self.knots


@dataclass(frozen=True)
class ValueIndicator(Transform):
    """1 for a special value."""

    kind = "value_indicator"
    values: Sequence[float]

    @staticmethod
    def to_graph(x: Value, steps: Sequence[ValueIndicator]) -> Value:
        return is_among(x, [step.values for step in steps]).astype(x.dtype)
