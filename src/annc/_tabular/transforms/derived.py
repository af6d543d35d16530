"""Transforms that add a column of values: the calendar features of dates, and ranks of levels."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._graph.calendar import day_of_month
from ..._graph.values import INDEX, Value, apply, as_constant, search, take
from ..._utils.arrays import Array
from ..statistics import compute_additive_residuals, compute_signal_fraction
from .base import Transform

DAY = 86_400.0
WEEK, YEAR = 7 * DAY, 365.2425 * DAY


@dataclass(frozen=True, eq=False)
class LocalTime(Transform):
    """UTC plus a time zone's offset, which is `values[i]` from `knots[i]` to `knots[i + 1]`."""

    kind = "local_time"
    knots: Array
    values: Array

    @classmethod
    def from_zone(cls, column: int, name: str) -> LocalTime:
        """With the zone's transitions from 1900 to 2100."""
        from zoneinfo import ZoneInfo  # slow to import, and seldom needed

        zone = ZoneInfo(name)
        epoch = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)

        def get_offset(seconds: float) -> float:
            offset = (epoch + datetime.timedelta(0, seconds)).astimezone(zone).utcoffset()
            return offset.total_seconds() if offset else 0

        weeks = (np.arange(-70 * YEAR // WEEK, 130 * YEAR // WEEK) * WEEK).tolist()
        knots, offsets = weeks[:1], [get_offset(weeks[0])]
        for end in weeks:
            if (offset := get_offset(end)) != offsets[-1]:
                start = end - WEEK
                while end - start > 1:
                    middle = (start + end) // 2
                    start, end = (start, middle) if get_offset(middle) == offset else (middle, end)
                knots.append(end)
                offsets.append(offset)
        return cls(column, np.array([*knots, weeks[-1] + WEEK]), np.array(offsets, float))

    @staticmethod
    def to_graph(x: Value, steps: Sequence[LocalTime]) -> Value:
        offsets = np.concatenate([step.values[: len(step.knots) - 1] for step in steps])
        local: Value = x + take(offsets, search(x, [s.knots[:-1] for s in steps]), "offsets")
        return local


@dataclass(frozen=True)
class Periodic(Transform):
    """The value modulo `period`."""

    kind = "periodic"
    period: float

    @staticmethod
    def to_graph(x: Value, steps: Sequence[Periodic]) -> Value:
        return x % [step.period for step in steps]


@dataclass(frozen=True)
class Sine(Transform):
    """sin(2 pi (value - center) / period). Unlike a phase, it has no jump at New Year."""

    kind = "sine"
    period: float
    center: float

    @staticmethod
    def to_graph(x: Value, steps: Sequence[Sine]) -> Value:
        turns = (x - [step.center for step in steps]) / [step.period for step in steps]
        return apply("Sin", (turns - apply("Floor", turns)) * math.tau)


@dataclass(frozen=True)
class DayOfMonth(Transform):
    """From 0."""

    kind = "day_of_month"

    @staticmethod
    def to_graph(x: Value, steps: Sequence[DayOfMonth]) -> Value:
        return day_of_month(x)


@dataclass(frozen=True, eq=False)
class Lookup(Transform):
    """A value for each level of a category. The last is for unknown levels."""

    kind = "lookup"
    values: Array

    @staticmethod
    def to_graph(x: Value, steps: Sequence[Lookup]) -> Value:
        tables = [np.roll(step.values, 1) for step in steps]  # a code of -1 comes first
        offsets = np.cumsum([1, *map(len, tables[:-1])])
        return take(as_constant(np.concatenate(tables), x.dtype), x.astype(INDEX) + offsets)


def create_calendar(column: int, seconds: Array, targets: Array) -> list[Transform]:
    """The features of a column of local times, whose training values are `seconds`."""
    steps: list[Transform] = [Periodic(column, DAY), Periodic(column, WEEK)]
    steps += [Sine(column, YEAR, 0.0), Sine(column, YEAR, -YEAR / 4)]
    is_present = np.isfinite(seconds)
    if _has_monthly_pattern(seconds[is_present], targets[is_present]):
        steps.append(DayOfMonth(column))
    return steps


def _has_monthly_pattern(seconds: Array, targets: Array) -> bool:
    """Without one, the day of the month would only let a network memorise each date's noise."""
    days, indices, counts = np.unique(seconds // DAY, return_inverse=True, return_counts=True)
    if len(days) < 2:
        return False
    means = np.column_stack([np.bincount(indices, target) / counts for target in targets.T])
    # Changes from day to day are free of drift, which would pass for a pattern.
    residuals = compute_additive_residuals(np.diff(means, axis=0), [(days[1:] % 7).astype(np.intp)])
    bins = DayOfMonth(0).apply(days[1:].clip(-1e9, 1e9) * DAY).astype(np.intp)
    return compute_signal_fraction(bins, residuals) > 0
