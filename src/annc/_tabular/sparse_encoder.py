"""The encoder of a sparse matrix that is too wide to make dense."""

from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import Any, override

import numpy as np

from .._nn.encoded import Entries
from .._utils.arrays import Array, row_chunks
from .._utils.checks import require_consistent
from .config import CONFIG
from .encoder import Encoder
from .input.sparse import SparseRows, look_up
from .input.table import Table
from .parsing.base import Parser
from .parsing.numbers import NumberParser
from .values import Cells, Values

_MAX_DENSE_WIDTH = 1024
_MAX_BAG_COLUMNS = 1 << 20
_MAX_BUCKETS = 1 << 15  # each call of partial_fit copies the table
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def is_wide_and_sparse(cells: Cells) -> bool:
    row_count, width = cells.shape
    if width <= _MAX_DENSE_WIDTH:
        return False
    if isinstance(cells, SparseRows):
        entry_count = len(cells.values)
    else:
        entry_count = sum(
            int(np.count_nonzero(cells[rows])) for rows in row_chunks(row_count, width)
        )
    return bool(entry_count < CONFIG.sparse_density * row_count * width)


@dataclass(kw_only=True)
class SparseEncoder(Encoder):
    """`dense_columns` are encoded like any table's, and the others enter an embedding bag.

    Each of `bag_columns` has a row of its table. The rest share `bucket_count` rows by a hash.
    """

    dense_columns: Array
    bag_columns: Array
    scales: Array  # for each of `bag_columns`, and last for the rest
    bucket_count: int

    @classmethod
    def from_table(cls, table: Table, matrix: SparseRows, has_buckets: bool) -> SparseEncoder:
        columns, counts = np.unique(matrix.columns, return_counts=True)
        order = np.argsort(-counts, kind="stable")[: _MAX_DENSE_WIDTH // 4]
        is_dense = counts[order] > max(
            2 * CONFIG.sparse_density * len(matrix), CONFIG.min_level_rows
        )
        encoder = cls(
            names=table.names,
            column_count=table.width,
            optional=sorted(table.absent),
            dense_columns=np.sort(columns[order[is_dense]]),
            bag_columns=columns[:0],
            scales=np.ones(1),
            bucket_count=min(_MAX_BUCKETS, 4 * table.width) if has_buckets else 0,
        ).with_columns_of(matrix)
        typical_scale = np.median(encoder.scales[:-1]) if len(encoder.bag_columns) else 1
        return replace(encoder, scales=np.r_[encoder.scales[:-1], typical_scale])

    @override
    def with_columns_of(self, matrix: SparseRows | None) -> SparseEncoder:
        """Adds the commonest new columns that have two entries to the bag.

        A column's scale is the geometric mean of its magnitudes, so its unit does not matter.
        """
        assert matrix is not None
        is_present = ~np.isnan(matrix.values)
        columns, indices, counts = np.unique(matrix.columns[is_present], False, True, True)
        logs = np.log(abs(matrix.values[is_present]), dtype=np.float64)
        scales = (
            np.exp(np.bincount(indices, logs) / counts).clip(1e-300, 1e300) * CONFIG.entry_scale
        )
        is_new = (counts > 1) & ~np.isin(columns, np.r_[self.dense_columns, self.bag_columns])
        capacity = (self.bucket_count or _MAX_BAG_COLUMNS) - len(self.bag_columns)
        new = np.flatnonzero(is_new)[np.argsort(-counts[is_new], kind="stable")[: max(capacity, 0)]]
        if not len(new):
            return self
        order = np.argsort(merged := np.r_[self.bag_columns, columns[new]])
        scales = np.r_[np.r_[self.scales[:-1], scales[new]][order], self.scales[-1]]
        return replace(self, bag_columns=merged[order], scales=scales)

    @override
    def _count_parsed_columns(self) -> int:
        return len(self.dense_columns)

    @override
    def _check(self) -> None:
        super()._check()
        require_consistent(
            len(self.dense_columns) < self.column_count and not self.derived, "sparse columns"
        )
        for columns in self.dense_columns, self.bag_columns:
            is_sorted = (np.diff(columns, prepend=-1, append=self.column_count) > 0).all()
            require_consistent(is_sorted and self.parsers is None, "sparse columns")
        is_scaled = len(self.scales) == len(self.bag_columns) + 1 and (self.scales > 0).all()
        require_consistent(is_scaled and self.transforms is not None, "scales")

    @property
    def bag_size(self) -> int:
        return len(self.bag_columns) + self.bucket_count

    @override
    def get_parsers(self) -> list[Parser]:
        return [NumberParser(source) for source in self.dense_columns.tolist()]

    @override
    def is_used(self, source: int) -> bool:
        return super().is_used(source) or bool(self.locate(np.array([source]))[2][0])

    @cached_property
    def _matrix_reader(self) -> Encoder:
        return Encoder(names=self.names, column_count=self.column_count)

    @override
    def parse(self, table: Table) -> Values:
        matrix = SparseRows.of(self._matrix_reader.parse(table).cells)
        values = Values(matrix.select_columns(self.dense_columns), matrix)
        self.check_finite(values, table.row_indices)
        return values

    @override
    def parse_record(self, record: Mapping[str, Any]) -> None:
        return None

    def locate(self, columns: Array) -> tuple[Array, Array, Array]:
        """Each column's row in the bag, the divisor of its values, and whether it has a row."""
        rows, is_listed = look_up(self.bag_columns, columns)
        scales = self.scales[np.where(is_listed, rows, -1)]
        if not self.bucket_count:
            return rows, scales, is_listed
        hashes = (columns.astype(np.uint64) * _GOLDEN_RATIO >> np.uint64(32)).astype(np.int64)
        rows = np.where(is_listed, rows, len(self.bag_columns) + (hashes >> 1) % self.bucket_count)
        scales[~is_listed & (hashes & 1 == 1)] *= -1  # so that collisions cancel on average
        return rows, scales, ~look_up(self.dense_columns, columns)[1]

    @override
    def encode_entries(self, values: Values, rows: Array | slice) -> Entries:
        assert values.sparse is not None
        row_indices, columns, entries = values.sparse.entries(rows)
        indices, scales, is_used = self.locate(columns)
        with np.errstate(over="ignore"):
            entries = np.arcsinh(np.nan_to_num(entries[is_used] / scales[is_used]))
        starts = row_indices[is_used].searchsorted(
            np.arange(len(values.sparse.starts[1:][rows]) + 1)
        )
        spans = np.column_stack([starts[:-1], starts[1:]]).astype(np.int64)
        return Entries(spans, indices[is_used].astype(np.int32), entries.astype(np.float32))
