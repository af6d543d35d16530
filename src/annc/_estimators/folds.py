"""The one set of folds, from which every out-of-fold prediction comes.

A row has a position on a circle, which is a pseudo-random function of its group, or else of its
inputs. Each network holds out an arc. So a row keeps its fold whatever the order of the table, and
whatever rows a warm start adds.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._nn.embedding import EmbeddedNetwork
from .._tabular.config import CONFIG
from .._tabular.transforms.dense import Code, Rank
from .._utils.arrays import Array, row_chunks
from .dataset import EncodedRows

_MAX_FOLD_ROWS, _MAX_FOLD_OUTPUTS = 10_000, 1 << 19  # more would tell nothing new
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Folds:
    projection: Array  # a weight for each encoded column, and one for groups and sparse columns
    limits: Array  # for each encoded column: a code from here on was unknown in the first fit
    arcs: Array  # (networks, 2): the start and the length

    @classmethod
    def create(
        cls,
        data: EncodedRows,
        groups: Array | None,
        fraction: float,
        shape: tuple[int, int],
        generator: np.random.Generator,
    ) -> Folds:
        """`shape` is (networks, outputs). Adjacent arcs overlap, to show how networks differ."""
        encoder, (network_count, output_count) = data.encoder, shape
        # Neighbouring rows of one input lie in different folds, and rounding moves hardly any row.
        turns = max(len(data) / 30, 4) / encoder.width**0.5
        projection = (
            generator.uniform(1, 2, encoder.width + 1) * np.r_[[turns] * encoder.width, 1e3]
        )
        limits = np.full(encoder.width, np.finfo(np.float32).max, float)
        for index, step in enumerate(encoder.transforms or ()):
            if isinstance(step, Code):
                limits[index] = encoder.count_levels(index)
            elif isinstance(step, Rank):  # it would magnify rounding errors
                projection[index] = 0
        points = np.unique(cls(projection, limits, np.empty(0)).compute_positions(data, groups))
        if len(points) < 2:
            raise ValueError("groups must have at least 2 groups, to hold one out")
        max_rows = min(_MAX_FOLD_ROWS, max(1000, _MAX_FOLD_OUTPUTS // output_count))
        size = min(
            max(round(min(fraction, max_rows / len(data)) * len(points)), 1), len(points) - 1
        )
        cuts = (points + np.r_[points[-1] - 1, points[:-1]]) / 2
        indices = np.arange(network_count) * (size - int(CONFIG.fold_overlap * size))
        starts, ends = cuts[indices % len(points)], cuts[(indices + size) % len(points)]
        return cls(projection, limits, np.column_stack([starts, (ends - starts) % 1]))

    def compute_positions(self, data: EncodedRows, groups: Array | None) -> Array:
        """Rows with the same inputs, which are not duplicates, are spread evenly."""
        if groups is not None:
            return np.asarray(groups * self.projection[-1] % 1)
        keys, rows = np.empty(len(data)), np.arange(len(data))
        for chunk in row_chunks(len(data), data.encoder.width):
            matrix = data.encode(rows[chunk]).matrix[:, : len(self.limits)]
            matrix = np.where(matrix < self.limits, matrix, -1)
            keys[chunk] = (matrix * self.projection[:-1]).sum(axis=1)
        if sparse := data.values.sparse:
            entry_rows, columns, _ = sparse.entries(slice(None))
            keys += np.bincount(entry_rows, columns**1.5 * self.projection[-1] % 1, len(data))
        order = np.lexsort([data.targets.reshape(len(data), -1)[:, 0], keys])
        keys[order] += (rows - keys[order].searchsorted(keys[order])) * _GOLDEN_RATIO
        keys %= 1
        return keys

    def split(self, data: EncodedRows, groups: Array | None) -> list[Array]:
        """The held-out rows of each network, by position. A class's only row is never held out."""
        positions = self.compute_positions(data, groups)
        rows = np.argsort(positions, kind="stable")
        if data.targets.ndim == 1:
            rows = rows[np.bincount(data.targets)[data.targets[rows]] > 1]
        folds = [rows[(positions[rows] - start) % 1 < length] for start, length in self.arcs]
        return [fold if len(fold) < len(data) else fold[:0] for fold in folds]


class HeldOut(NamedTuple):
    """For each network, the rows of `data` that it does not train on."""

    data: EncodedRows
    folds: list[Array]


class OutOfFold(NamedTuple):
    """For each held-out row, the outputs of the members that hold it out."""

    rows: Array  # in the order of the folds, so a group's rows are adjacent
    counts: Array  # of those members, as a column
    means: Array
    deviations: Array  # among them, or zero for one member

    def average_shared(self, values: Array) -> Array:
        """Over the rows that several members hold out, or zero if there are none."""
        is_shared = self.counts[: len(values), 0] > 1
        mean: Array = values[is_shared].sum(axis=0) / max(is_shared.sum(), 1)
        return mean

    def compute_excess_fractions(self, member_count: int) -> Array:
        """The fraction of one member's variance that a row's mean has, beyond the mean of all."""
        fractions: Array = 1 / self.counts - 1 / member_count
        return fractions


def predict_out_of_fold(members: list[EmbeddedNetwork], held_out: HeldOut) -> OutOfFold:
    data, folds = held_out
    pooled = np.concatenate(folds)
    rows = pooled[np.sort(np.unique(pooled, return_index=True)[1])]
    sums, squares = np.zeros((2, *data.targets.shape))
    for member, fold in zip(members, folds, strict=True):
        for chunk in row_chunks(len(fold), data.encoder.width):
            outputs = member.predict(data.encode(fold[chunk])).astype(float)
            sums[fold[chunk]] += outputs
            squares[fold[chunk]] += np.square(outputs)
    counts = np.bincount(pooled)[rows, None]
    variances = (squares[rows] - np.square(sums[rows]) / counts) / np.maximum(counts - 1, 1)
    return OutOfFold(rows, counts, sums[rows] / counts, np.sqrt(variances.clip(0)))
