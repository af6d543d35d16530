"""Chooses the ramps that scale a column of numbers.

Invariant: the ramps of a column cover every training value, and each is scaled by the values that
it covers. So outliers get a ramp of their own, and do not flatten the bulk of the column.
"""

from collections.abc import Sequence
from copy import replace
from typing import NamedTuple, Self

import numpy as np

from ..._utils.arrays import Array
from ..config import CONFIG
from .dense import Ramp, Rank

MAX_VALUE = 1e300  # differences of values stay finite


class Profile(NamedTuple):
    """The distribution of a column of numbers."""

    values: Array  # a sorted sample with both extremes, without NaN
    low: float  # the range of the bulk
    high: float

    @classmethod
    def from_sample(cls, sample: Array) -> Self:
        """The bulk lies within `CONFIG.outlier_fence` median absolute deviations of the median.

        A value's weight is capped, so that a frequent code such as -9999 is not taken for the bulk.
        """
        values = np.sort(sample[~np.isnan(sample)]).clip(-MAX_VALUE, MAX_VALUE)
        if not len(values) or values[0] == values[-1]:
            return cls(values, *np.resize(values, 2).tolist())
        starts = np.flatnonzero(np.r_[True, values[1:] > values[:-1]])
        weights = np.diff(starts, append=len(values)).clip(
            max=CONFIG.max_value_weight * len(values)
        )
        distinct = values[starts]
        distances = abs(distinct - _compute_median(distinct, weights))
        deviation = _compute_median(distances[distances > 0], weights[distances > 0])
        bulk = distinct[distances <= CONFIG.outlier_fence * deviation]
        return cls(values, float(bulk[0]), float(bulk[-1]))

    def is_counter(self, row_count: int) -> bool:
        """Whether it numbers the rows, in any order, so that later rows will exceed its range."""
        values = self.values[1:-1]  # a sample may repeat the extremes
        return (
            len(values) > CONFIG.min_level_rows
            and bool(np.diff(values).all() and not (values % 1).any())
            and self.high - self.low < 2 * row_count
        )

    @property
    def special_values(self) -> tuple[float, ...]:
        """The extreme of a tail that consists mostly of that one, repeated value."""
        tails = self.values[self.values < self.low][::-1], self.values[self.values > self.high]
        return tuple(float(t[-1]) for t in tails if len(t) > 2 and t[(len(t) - 1) // 2] == t[-1])


def _compute_median(values: Array, weights: Array) -> float:
    order = np.argsort(values, kind="stable")
    totals = weights[order].cumsum()
    return float(values[order[totals.searchsorted(totals[-1] * 0.499_999)]])  # ties go one way


def compute_center_and_spread(values: Array) -> tuple[float, float]:
    """The median of sorted values, and the interquartile range or else the median distance."""
    count = len(values)
    center = float(values[count // 2])
    spread = float(values[count - 1 - count // 4]) - float(values[count // 4])
    if spread == 0 and len(distances := np.sort(abs(values[values != center] - center))):
        spread = float(distances[len(distances) // 2])
    return center, spread


def _fit_ramp(column: int, values: Array, low: float, high: float, min_scale: float = 0) -> Ramp:
    clipped = values.clip(low, high)
    center, spread = compute_center_and_spread(clipped)
    radius = max(high - center, center - low)
    rms = radius * float(np.square((clipped - center) / radius).mean()) ** 0.5
    return Ramp(column, low, high, center, max(spread, rms, radius / CONFIG.max_input, min_scale))


def select_ramps(
    column: int, profile: Profile, ramps: Sequence[Ramp], may_refine: bool
) -> list[Ramp]:
    """The ramps that the profile needs besides the column's present `ramps`.

    With `may_refine`, a bulk that is too narrow for those gets a finer ramp.
    """
    values, low, high = profile
    tails = _fit_tails(column, values, ramps)
    if low < high:
        bulk = _fit_ramp(column, values, low, high)
        scales = [r.scale for r in [*ramps, *tails] if r.low <= bulk.center <= r.high]
        is_coarse = min(scales, default=np.inf) > CONFIG.rescale_factor * bulk.scale
        if not ramps or (may_refine and is_coarse):
            return [bulk, *_fit_tails(column, values, [*ramps, bulk])]
    return tails


def _fit_tails(column: int, values: Array, ramps: Sequence[Ramp]) -> list[Ramp]:
    """A ramp for each side on which the sorted `values` exceed the range of `ramps`."""
    if not (ramps and len(values)):
        return []
    low, high = min(r.low for r in ramps), max(r.high for r in ramps)
    tails = (float(values[0]), low), (high, float(values[-1]))
    min_scale = (high - low) / CONFIG.max_input  # so that a growing range adds few ramps
    return [_fit_ramp(column, values, *t, min_scale) for t in tails if t[0] < t[1]]


def widen_ramps(ramps: Sequence[Ramp], minimum: float, maximum: float) -> list[Ramp]:
    """Moves the outermost bounds towards new extremes, which changes no input within them."""
    low, high = min(ramp.low for ramp in ramps), max(ramp.high for ramp in ramps)
    widened = []
    for ramp in ramps:
        radius = CONFIG.max_widened_input * ramp.scale
        if ramp.low == low and (bound := max(minimum, ramp.center - radius)) < low:
            ramp = replace(ramp, low=bound)
        if ramp.high == high and (bound := min(maximum, ramp.center + radius)) > high:
            ramp = replace(ramp, high=bound)
        widened.append(ramp)
    return widened


def select_rank(column: int, profile: Profile, bin_count: int) -> Rank | None:
    """With a knot at each value if they are few, and else at quantiles. None for two values."""
    values = profile.values
    if np.count_nonzero(values[1:] > values[:-1]) > bin_count:
        values = values[np.linspace(0, len(values) - 1, bin_count + 1, dtype=int)]
    min_width = 1e-7 * (profile.high - profile.low)  # closer values differ by rounding
    knots = values[np.diff(values, prepend=-np.inf) > min_width]
    return Rank(column, knots) if len(knots) > 2 else None
