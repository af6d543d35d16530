"""The rows that an estimator trains on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._nn.encoded import Encoded
from .._tabular.encoder import Encoder
from .._tabular.input.sparse import SparseRows
from .._tabular.values import Values
from .._training.embedded import Part
from .._utils.arrays import Array

type Augment = Callable[[Encoded, Sequence[int]], None]  # alters rows in place; takes a seed

_MAX_GROWTH = 8  # encoded cells for each value


@dataclass(frozen=True)
class EncodedRows:
    encoder: Encoder
    values: Values
    targets: Array  # class indices, or (rows, outputs) in the networks' units
    weights: Array | None
    augment: Augment | None = None

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def _encoded(self) -> Encoded | None:
        """All the rows, unless they would take much more memory than the values do."""
        cells = self.values.cells
        size = len(cells.values) if isinstance(cells, SparseRows) else len(self) * cells.shape[1]
        if (
            self.encoder.transforms is None
            or len(self) * (self.encoder.width - 1) > _MAX_GROWTH * size
        ):
            return None
        return self.encoder.transform_all(self.values)

    def encode(self, rows: Array) -> Encoded:
        if self._encoded is None:
            return self.encoder.transform(self.values, rows)
        return self._encoded.take(rows)

    def take(self, rows: Array, seed: Sequence[int]) -> Part:
        encoded = self.encode(rows)
        if self.augment:
            self.augment(encoded, seed)
        return encoded, *self.get_weighted_targets(rows)

    def get_weighted_targets(self, rows: Array) -> tuple[Array, Array | None]:
        """If some targets are missing, each has a weight, which is zero for those."""
        targets, weights = self.targets[rows], None if self.weights is None else self.weights[rows]
        if targets.dtype.kind == "f" and (is_missing := np.isnan(targets)).any():
            weights = ~is_missing * (1.0 if weights is None else weights[:, None])
        return targets, weights

    def get_cell_weights(self, rows: Array) -> Array:
        """A weight of at most 1 for each target of these rows."""
        weights = 1.0 if self.weights is None else self.weights[rows, None] / self.weights.max()
        cell_weights: Array = ~np.isnan(self.targets[rows].reshape(len(rows), -1)) * weights
        return cell_weights
