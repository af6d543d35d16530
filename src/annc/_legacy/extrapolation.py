"""Legacy predictions beyond the training range.

A prediction starts from the edge, and goes on with a stored fraction of the slope over the range's
last quarter. For a date or a counter, the edge is blended with a prediction that has it masked.
"""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from typing import override

import numpy as np

from .._estimators.dataset import Augment
from .._estimators.stages import MIN_POSITIVE_FRACTION, RangeStage
from .._graph.values import Function, Value, apply, clip, reduce, where
from .._nn.encoded import Encoded
from .._tabular.encoder import Encoder
from .._tabular.values import Cells
from .._utils.arrays import Array, row_chunks
from .._utils.checks import require_consistent
from .transforms import MASKED, Scale, get_mask, is_among

_MASKED_FRACTION = 0.25  # of the training rows
_MAX_QUARTERS = 4
_PER_COLUMN = "columns", "minimums", "maximums", "trends", "levels", "special"


def _get_masked_columns(encoder: Encoder) -> list[int]:
    return [
        t.column for t in encoder.transforms or () if isinstance(t, Scale) and MASKED in t.values
    ]


@dataclass(frozen=True, eq=False)
class MaskedExtrapolation(RangeStage):
    trends: Array  # (columns, 2): the fraction of the slope that goes on, below and above
    levels: Array  # the edge's weight, beside a prediction with the column masked
    special: Array  # (columns, any): values that count as inside
    fade: float  # the quarters of a range over which the edge's weight falls to its level

    def __post_init__(self) -> None:
        require_consistent(
            len({len(vars(self)[name]) for name in _PER_COLUMN}) == 1, "training range"
        )
        fractions = np.c_[self.trends, self.levels]
        is_valid = fractions.shape[1] == 3 and ((fractions >= 0) & (fractions <= 1)).all()
        require_consistent(is_valid, "training range")
        super().__post_init__()

    @override
    def is_valid(self, encoder: Encoder, output_count: int) -> bool:
        is_masked = np.isin(self.columns[self.levels < 1], _get_masked_columns(encoder)).all()
        return super().is_valid(encoder, output_count) and bool(is_masked)

    @override
    def extend(self, encoder: Encoder, cells: Cells) -> MaskedExtrapolation:
        minimums, maximums = self.minimums, self.maximums
        for rows in row_chunks(*cells.shape):
            values = cells[rows][:, self.columns]
            values = np.where((values[..., None] == self.special).any(axis=-1), np.nan, values)
            minimums = np.fmin(minimums, np.fmin.reduce(values))
            maximums = np.fmax(maximums, np.fmax.reduce(values))
        return replace(self, minimums=minimums, maximums=maximums)

    @override
    def get_augmentation(self, encoder: Encoder) -> Augment | None:
        """Continued training masks some rows, so that the networks can still do without."""
        if not (columns := _get_masked_columns(encoder)):
            return None
        sources = np.array([step.column for step in encoder.transforms or ()])
        (masks,) = encoder.transform_cells(np.full((1, encoder.value_width), MASKED))

        def augment(encoded: Encoded, seed: Sequence[int]) -> None:
            draws = np.random.default_rng(seed).random((1 + len(columns), len(encoded)))
            # Most of those rows lose all such columns, and the others lose some.
            are_masked = (draws[0] < _MASKED_FRACTION) & (
                (draws[0] < 0.7 * _MASKED_FRACTION) | (draws[1:] < 0.5)
            )
            for index, column in enumerate(columns):
                rows, is_read = np.flatnonzero(are_masked[index]), sources == column
                encoded.matrix[rows[:, None], is_read] = masks[is_read]

        return augment

    @override
    def to_graph(self, predict: Function, values: Value) -> Value:
        if not (varies := self.minimums < self.maximums).any():
            return predict(values)
        if not varies.all():
            selected = {name: vars(self)[name][varies] for name in _PER_COLUMN}
            return replace(self, **selected).to_graph(predict, values)
        x, quarter = values[self.columns], self.maximums / 4 - self.minimums / 4
        low, high = x.constant(self.minimums, "minimums"), x.constant(self.maximums, "maximums")
        is_outside = ((x < low) | (x > high)) & ~is_among(x, self.special.tolist())
        edge = where(is_outside, where(x < low, low, high), x).named("edge", "Within the range.")
        excess = clip(where(is_outside, (x - edge) / quarter, 0), -_MAX_QUARTERS, _MAX_QUARTERS)
        excess = excess.named("excess", "In quarters of the range.")

        def predict_at(point: Value, name: str, is_needed: Value | None = None) -> Value:
            return predict(self.substitute(values, point, name), is_needed).named("outputs")

        total = positive = predict_at(edge, "at_edge")
        dtype, is_blended, quarters = total.dtype, (self.levels < 1).any(), None
        if is_blended:
            weight = where(abs(excess) > 0, self.levels, 1)
            if self.fade > 0:
                weight = apply("Max", weight, 1 - abs(excess) / self.fade)
            level = reduce("Min", weight).named("level", "The rest goes to a masked row.")
            point = where(abs(excess) * (self.levels < 1) > 0, get_mask(x), edge)
            masked = predict_at(point, "masked", level < 1)
            total = total + (1 - level).astype(dtype) * (masked - total)
        if self.trends.any():
            damped = (excess * where(excess < 0, *self.trends.T)).named("damped")
            quarters = reduce("Max", abs(damped)).named("quarters")
            point = edge - damped / where(quarters > 0, quarters, 1) * quarter
            total += quarters.astype(dtype) * (positive - predict_at(point, "inner", quarters > 0))
        if not self.is_positive:
            return total
        if is_blended:  # the floor is a fraction of the outputs that have a positive weight
            has_edge = (level if quarters is None else level + quarters) > 0
            positive = where(has_edge, positive, 0) + where(level < 1, masked, 0)
        return apply("Max", total, positive * MIN_POSITIVE_FRACTION)
