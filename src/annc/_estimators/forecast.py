"""Predictions for dates after the training range.

The transforms clip a date to its range, so the networks give the last date's prediction in the new
date's calendar. This stage adds an offset in link space, which is a continuous function of the date
and zero on every training date. Its variance widens the intervals.
"""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Any, override

import numpy as np

from .._graph.values import INDEX, Function, Value, apply, as_constant, take, where
from .._kernels.table import Bounds
from .._tabular.encoder import Encoder
from .._tabular.transforms.dense import Rank
from .._tabular.transforms.derived import YEAR
from .._tabular.values import Cells
from .._utils.arrays import Array, row_chunks
from .._utils.checks import require_consistent
from .stages import Predict, Stage


@dataclass(frozen=True, eq=False)
class Forecast(Stage):
    """Its tables are linear between their rows, and have a column for each output."""

    column: int
    activation: str  # of the output layer
    dates: Array  # the first is the last training date
    offsets: Array  # at `dates`
    variances: Array
    gates: Array  # at `dates`, as one column: the weight of `seasons`
    seasons: Array  # at evenly spaced phases of the year, from 0 to 1

    def __post_init__(self) -> None:
        shape = len(self.dates), self.seasons.shape[1]
        is_valid = (
            self.offsets.shape == self.variances.shape == shape
            and self.gates.shape == (shape[0], 1)
            and min(shape[0], len(self.seasons)) > 1
            and (self.variances >= 0).all()
        )
        require_consistent(is_valid and (np.diff(self.dates) > 0).all(), "forecast")
        vars(self)["_bounds"] = Bounds([self.column], [-np.inf], self.dates[:1])

    def _locate(self, dates: Array) -> Array:
        return np.fmax(np.interp(dates, self.dates, np.arange(len(self.dates))), 0)

    @override
    def apply(self, predict: Predict, cells: Array) -> list[Array]:
        outputs = predict(cells)
        if not vars(self)["_bounds"].find_rows_outside(cells):
            return outputs
        dates = np.fmax(cells[:, self.column], self.dates[0])
        return list(
            self._shift(np.array(outputs), dates, self._locate(dates), _interpolate, np.exp)
        )

    @override
    def to_graph(self, predict: Function, values: Value) -> Value:
        outputs, date = predict(values).named("outputs"), values[self.column]
        date = where(date > self.dates[0], date, self.dates[0]).named("date")

        def interpolate(table: Array, position: Value) -> Any:
            width, flat = table.shape[1], as_constant(table.ravel(), outputs.dtype)
            below = apply("Min", apply("Floor", position), len(table) - 2).named("below")
            index = below.astype(INDEX) * width + np.arange(outputs.size) % width
            low, high = take(flat, index), take(flat, index + width)
            return low + (position - below).astype(outputs.dtype) * (high - low)

        position = Rank.to_graph(date, [Rank(0, self.dates)]).named("position")
        result: Value = self._shift(outputs, date, position, interpolate, partial(apply, "Exp"))
        return result

    def _shift(
        self, outputs: Any, dates: Any, positions: Any, interpolate: Callable[..., Any], exp: Any
    ) -> Any:
        """For arrays and for graphs. A softmax's outputs are normalised later."""
        seasons = interpolate(self.seasons, dates / YEAR % 1 * (len(self.seasons) - 1))
        offsets = (
            interpolate(self.offsets, positions) + interpolate(self.gates, positions) * seasons
        )
        if self.activation == "linear":
            return outputs + offsets
        factors = exp(offsets)
        if self.activation == "sigmoid":
            return outputs * factors / (1 + outputs * (factors - 1))
        return outputs * factors

    def widen(self, bounds: Array, centers: Array, cells: Array, coverage: float) -> Array:
        """Adds the forecast's uncertainty to each half of an interval, in quadrature."""
        variances = _interpolate(self.variances, self._locate(cells[:, self.column]))
        widths = NormalDist().inv_cdf(0.5 + coverage / 2) * np.sqrt(variances) * [[[-1]], [[1]]]
        widths = centers * np.expm1(widths.clip(max=20)) if self.activation == "exp" else widths
        halves = bounds - centers  # one on the far side of the center keeps its distance
        inward = np.where(halves * widths < 0, halves, 0)
        widened = centers + inward + np.sign(widths) * np.hypot(halves - inward, widths)
        return np.where(variances > 0, widened, bounds)

    @override
    def extend(self, encoder: Encoder, cells: Cells) -> Forecast:
        """The forecast starts from the new last date, other than a known outlier."""
        dates = np.concatenate([cells[rows][:, self.column] for rows in row_chunks(*cells.shape)])
        limit = np.inf if self.gates[-1] else self.dates[-2:].mean()
        shift = dates[dates < limit].max(initial=self.dates[0]) - self.dates[0]
        return replace(self, dates=self.dates + shift) if shift else self

    @override
    def is_valid(self, encoder: Encoder, output_count: int) -> bool:
        return self.column in encoder.time_columns and self.seasons.shape[1] == output_count


def _interpolate(table: Array, positions: Array) -> Array:
    below = positions.astype(np.intp).clip(0, len(table) - 2)
    values: Array = table[below] + (positions - below)[:, None] * (table[below + 1] - table[below])
    return values
