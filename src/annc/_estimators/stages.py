"""Stages of prediction. Each wraps the function from rows of values to the members' outputs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import override

import numpy as np

from .._graph.evaluation import Evaluator
from .._graph.values import (
    DOUBLE,
    Function,
    Value,
    apply,
    clip,
    concatenate,
    placeholder,
    reduce,
    where,
)
from .._kernels.table import Bounds
from .._tabular.encoder import Encoder
from .._tabular.values import Cells
from .._utils.arrays import Array
from .._utils.checks import require_consistent
from .dataset import Augment

type Predict = Callable[[Array], list[Array]]  # gives (rows, outputs) for each member

MIN_POSITIVE_FRACTION = 0.05  # of a positive prediction at the edge, at which its fall ends


class Stage:
    def apply(self, predict: Predict, cells: Array) -> list[Array]:
        raise NotImplementedError

    def to_graph(self, predict: Function, values: Value) -> Value:
        """As `apply`. The result has the outputs of each member, one after another."""
        raise NotImplementedError

    def extend(self, encoder: Encoder, cells: Cells) -> Stage:
        """For a model that goes on to train on these rows."""
        return self

    def get_augmentation(self, encoder: Encoder) -> Augment | None:
        """For a stage that needs the networks to train on altered rows."""
        return None

    def is_valid(self, encoder: Encoder, output_count: int) -> bool:
        return True


@dataclass(frozen=True)
class InverseAsinh(Stage):
    """scale * sinh(output / scale), which undoes the compression of a robust loss's targets."""

    scale: float

    @override
    def apply(self, predict: Predict, cells: Array) -> list[Array]:
        return list(self.invert(np.array(predict(cells), float)))

    def invert(self, outputs: Array) -> Array:
        expanded: Array = self.scale * np.sinh((outputs / self.scale).clip(-80, 80))
        return expanded

    @override
    def to_graph(self, predict: Function, values: Value) -> Value:
        growth = apply("Exp", clip(predict(values) / self.scale, -80, 80)).named("growth")
        expanded: Value = (growth - apply("Div", 1, growth)) * (self.scale / 2)
        return expanded


@dataclass(frozen=True, eq=False)
class RangeStage(Stage):
    """Changes only the rows beyond a range. Its formula is `to_graph`, which `apply` evaluates."""

    columns: Array  # of the parsed values
    minimums: Array
    maximums: Array
    is_positive: bool

    def __post_init__(self) -> None:
        vars(self)["_bounds"] = Bounds(self.columns, self.minimums, self.maximums)
        require_consistent((self.minimums <= self.maximums).all(), "training range")

    @cached_property
    def _evaluator(self) -> Evaluator:
        # Its input has only the columns up to the last that this stage reads.
        values = placeholder(DOUBLE, int(self.columns.max()) + 1)
        return Evaluator(values, self.to_graph(Function("", "", values, values[0]), values))

    @override
    def apply(self, predict: Predict, cells: Array) -> list[Array]:
        if not (rows := vars(self)["_bounds"].find_rows_outside(cells)):
            return predict(cells)
        outputs = np.array(predict(cells), float)  # (members, rows, outputs)
        read, others = np.hsplit(cells[rows].astype(float), [self.columns.max() + 1])
        result = self._evaluator.run(
            read, lambda x: np.hstack(predict(np.hstack([x, others])), dtype=float)
        )
        outputs[:, rows] = result.reshape(len(rows), len(outputs), -1).swapaxes(0, 1)
        return list(outputs)

    @override
    def is_valid(self, encoder: Encoder, output_count: int) -> bool:
        return bool(self.columns.max(initial=-1) < encoder.parsed_width)

    def substitute(self, values: Value, point: Value, name: str) -> Value:
        """`values` with `point` in this stage's columns."""
        indices = np.arange(values.size)
        indices[self.columns] = values.size + np.arange(len(self.columns))
        return concatenate([values, point])[indices].named(name)


@dataclass(frozen=True, eq=False)
class Extrapolation(RangeStage):
    """Continues a regression linearly beyond the range of its numbers, up to `max_distance`.

    The slope is the minmod of those over the last quarter and over the whole range: the smaller, or
    zero if their signs differ. So a line goes on, and a wave or a plateau does not.
    """

    max_distance: float  # in ranges
    is_time: Array  # for each column: whether a `Forecast` takes over above its range

    @override
    def __post_init__(self) -> None:
        super().__post_init__()
        require_consistent(len(self.is_time) == len(self.columns), "training range")
        maximums = np.where(self.is_time, np.inf, self.maximums)
        vars(self)["_bounds"] = Bounds(self.columns, self.minimums, maximums)

    @classmethod
    def from_encoder(
        cls, encoder: Encoder, is_positive: bool, max_distance: float
    ) -> Extrapolation:
        columns = [column for column in encoder.ranges if column < encoder.parsed_width]
        minimums, maximums = np.reshape([encoder.ranges[c] for c in columns], (-1, 2)).T
        return cls(
            np.array(columns, np.int64),
            minimums,
            maximums,
            is_positive,
            max_distance,
            np.isin(columns, encoder.time_columns),
        )

    @override
    def extend(self, encoder: Encoder, cells: Cells) -> Extrapolation:
        ranges = [ends for column, ends in encoder.ranges.items() if column < encoder.parsed_width]
        if ranges == [*zip(self.minimums.tolist(), self.maximums.tolist(), strict=True)]:
            return self
        return self.from_encoder(encoder, self.is_positive, self.max_distance)

    @override
    def is_valid(self, encoder: Encoder, output_count: int) -> bool:
        return super().is_valid(encoder, output_count) and bool(
            (self.minimums < self.maximums).all()
        )

    @override
    def to_graph(self, predict: Function, values: Value) -> Value:
        if not len(self.columns):
            return predict(values)
        x = values[self.columns]
        low, high = x.constant(self.minimums, "minimums"), x.constant(self.maximums, "maximums")
        edge = where(x < low, low, where(x > high, high, x)).named("edge", "Within the range.")
        excess = clip(
            where((x < low) | (x > high), (x - edge) / (high - low), 0),
            -self.max_distance,
            self.max_distance * ~self.is_time,
        )
        distance = reduce("Max", abs(excess)).named("distance", "Beyond the range, in ranges.")
        step = (excess / where(distance > 0, distance, 1) * (high - low)).named("step")
        outputs = predict(values).named("outputs")  # the transforms clip to the edge
        near, far = (
            (outputs - predict(self.substitute(values, edge - step * size, "inner"), distance > 0))
            / size
            for size in (0.25, 1)
        )
        near, far = near.named("near_slope"), far.named("far_slope")
        slope = apply("Max", apply("Min", near, far), 0) + apply("Min", apply("Max", near, far), 0)
        result: Value = outputs + distance.astype(outputs.dtype) * slope
        return apply("Max", result, outputs * MIN_POSITIVE_FRACTION) if self.is_positive else result
