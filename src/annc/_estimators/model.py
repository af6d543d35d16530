"""A fitted model: the encoder, the members, the stages around them, and their outputs' meaning."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._kernels.table import InfiniteCell, average_outputs
from .._nn.embedding import EmbeddedNetwork, count_inputs
from .._nn.encoded import Encoded
from .._tabular.embedding.fields import are_fields_valid, do_tables_match_levels
from .._tabular.encoder import Encoder
from .._tabular.input.readers import as_record
from .._tabular.values import Values
from .._utils.arrays import Array, row_chunks
from .._utils.checks import require_consistent
from .dataset import EncodedRows
from .forecast import Forecast
from .importances import compute_default_importances
from .intervals import Intervals
from .regression import Regression
from .sample import Sample
from .stages import InverseAsinh, Predict, Stage
from .targets import Multiclass, Targets


@dataclass
class TabularModel:
    encoder: Encoder
    targets: Targets
    members: list[EmbeddedNetwork]  # of one shape
    stages: Sequence[Stage] = ()  # innermost first
    linear: EmbeddedNetwork | None = None  # a ridge regression
    linear_weight: float = 0.0
    importances: Array | None = None  # as measured on the rows that it last learned from
    intervals: Intervals | None = None

    def __post_init__(self) -> None:
        self._check()
        encoder, targets, count = self.encoder, self.targets, len(self.members)
        units = targets if isinstance(targets, Regression) else Regression.unscaled(targets.outputs)
        self.all_members, self.weights = self.members, np.ones(count)
        if self.linear:
            self.all_members = [*self.members, self.linear]
            self.weights = np.r_[
                self.weights * (1 - self.linear_weight), count * self.linear_weight
            ]
        self.all_stages = list(self.stages)
        if units.asinh_scale:
            self.all_stages.insert(0, InverseAsinh(units.asinh_scale))
        self._units, self._limits = units, units.get_bounds()
        self._averaging = self.weights, units.offsets, units.scales, self._limits
        self._sums_to_one = isinstance(targets, Multiclass)
        self._calls = [
            (m.embedding.native.predict, m.network._native) for m in self.all_members if m.embedding
        ]
        self._row_shape = (1, encoder.column_count) if encoder.is_passthrough else None
        self._predict_cells = self._wrap(self._compute_outputs)

    def _check(self) -> None:
        encoder, targets = self.encoder, self.targets
        shapes = {(m.network.sizes, m.network.activations, m.network.dtype) for m in self.members}
        require_consistent(len(shapes) == 1, "networks")
        for member in filter(None, [self.members[0], self.linear]):
            network, embedding = member.network, member.embedding
            input_count = count_inputs(embedding.fields) if embedding else encoder.width
            expected = input_count, targets.outputs, targets.activation
            actual = network.sizes[0], network.sizes[-1], network.activations[-1]
            require_consistent(actual == expected, "networks")
            is_valid = embedding and are_fields_valid(embedding.fields, encoder)
            require_consistent(is_valid or not embedding, "embeddings")
            require_consistent(bool(embedding) == (encoder.transforms is not None), "embeddings")
            require_consistent(embedding is None or network.dtype == np.float32, "networks")
        require_consistent(all(m.network.scaling is None for m in self.members), "networks")
        if embedding := self.members[0].embedding:
            require_consistent(do_tables_match_levels(embedding.fields, encoder), "embeddings")
        if self.intervals:
            is_valid = self.intervals.is_valid(encoder.width if embedding else 0, targets.outputs)
            require_consistent(isinstance(targets, Regression) and is_valid, "intervals")
        if (values := self.importances) is not None:
            require_consistent(
                len(values) == encoder.column_count and values.min() >= 0, "importances"
            )
        require_consistent(all(s.is_valid(encoder, targets.outputs) for s in self.stages), "stages")

    def encode(self, sample: Sample, values: Values | None = None) -> EncodedRows:
        """`values` are the sample's, if they are already parsed."""
        if values is None:
            values = self.encoder.parse(sample.table)
            self.encoder.check_finite(values, sample.table.row_indices)
        augment = next(filter(None, (s.get_augmentation(self.encoder) for s in self.stages)), None)
        targets = self.targets.encode(sample.targets)
        return EncodedRows(self.encoder, values, targets, sample.weights, augment)

    @cached_property
    def feature_importances(self) -> Array:
        if self.importances is not None:
            return self.importances
        return compute_default_importances(self.encoder, self.members, self.compute_mean)

    def compute_mean(self, encoded: Encoded) -> Array:
        """Of the members' outputs, before any stage."""
        outputs = [member.predict(encoded) for member in self.all_members]
        mean: Array = np.average(outputs, axis=0, weights=self.weights)
        return mean

    def predict_mean(self, cells: Array) -> Array:
        """Of the members' outputs, after the stages."""
        chunks = self._get_chunks(Values(cells))
        return np.concatenate(
            [np.average(self._predict_cells(cells[c]), 0, self.weights) for c in chunks]
        )

    def without_calibration(self) -> TabularModel:
        """With copies of the networks, and none of what was fitted to their outputs."""
        stages = [stage for stage in self.stages if not isinstance(stage, Forecast)]
        return TabularModel(self.encoder, self.targets, [m.copy() for m in self.members], stages)

    def predict_row(self, X: Any) -> Array | None:
        """A fast path for one row of numbers, or one record. None where it does not apply."""
        if type(X) is np.ndarray:
            if X.shape != self._row_shape or X.dtype.kind not in "fiub" or self.encoder.names:
                return None
        elif (X := as_record(X)) is None or (X := self.encoder.parse_record(X)) is None:
            return None
        try:
            return average_outputs(self._predict_cells(X), *self._averaging, self._sums_to_one)
        except InfiniteCell, ValueError:  # `predict` words the error
            return None

    def predict(
        self, values: Values, threads: int | None, finish: Callable[[Array], Array] | None
    ) -> Array:
        """What `finish` makes of the mean outputs of each chunk of rows, in the user's units.

        Without it, the means of shape (rows, outputs), and beside them the standard deviations.
        """
        result = np.empty(0)
        for rows in self._get_chunks(values):
            outputs = self._predict_rows(values, rows, threads)
            chunk = average_outputs(outputs, *self._averaging, self._sums_to_one)
            if finish:
                chunk = finish(chunk)
            else:
                deviations = np.std(outputs[: len(self.members)], 0, np.float64)
                chunk = np.c_[chunk, deviations * self._units.scales]
            if rows.start == 0:
                result = np.empty((len(values.cells), *chunk.shape[1:]), chunk.dtype)
            result[rows] = chunk
        return result

    def predict_interval(self, values: Values, threads: int | None, coverage: float) -> Array:
        """(2, rows, outputs), in the user's units."""
        assert self.intervals is not None
        units, ends = self._units, np.empty((2, len(values.cells), self.targets.outputs))
        for rows in self._get_chunks(values):
            centers = np.average(self._predict_rows(values, rows, threads), 0, self.weights)
            encoded = self.encoder.transform(values, rows) if self.members[0].embedding else None
            bounds = self.intervals.compute_bounds(encoded, units.compress(centers), coverage)
            ends[:, rows] = units.expand(bounds)
            for stage in self.stages:
                if isinstance(stage, Forecast):
                    ends[:, rows] = stage.widen(
                        ends[:, rows], centers, values.cells[rows], coverage
                    )
        ends = units.offsets + units.scales * ends
        bounded: Array = ends.clip(0 if units.log_link else None).clip(*self._limits)
        return bounded

    def _get_chunks(self, values: Values) -> Any:
        width = self.encoder.width + self.targets.outputs * len(self.members)
        return row_chunks(len(values.cells), max(width, values.cells.shape[1]))

    def _predict_rows(self, values: Values, rows: slice, threads: int | None) -> list[Array]:
        entries = self.encoder.encode_entries(values, rows)
        try:
            return self._wrap(partial(self._compute_outputs, threads=threads, entries=entries))(
                values.cells[rows]
            )
        except InfiniteCell:
            self.encoder.check_finite(values)
            raise

    def _wrap(self, predict: Predict) -> Predict:
        for stage in self.all_stages:
            predict = partial(stage.apply, predict)
        return predict

    def _compute_outputs(
        self, cells: Array, threads: int | None = 1, entries: Any = None
    ) -> list[Array]:
        matrix = self.encoder.transform_cells(cells)
        if threads == 1 and self._calls:  # for one row, Python's frames would add a third
            return [predict(network, matrix, entries, 1) for predict, network in self._calls]
        return [member.predict(Encoded(matrix, entries), threads) for member in self.all_members]
