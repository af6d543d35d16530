"""Parsed values, which are read a chunk of rows at a time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array, row_chunks
from .input.sparse import SparseRows


@dataclass(frozen=True)
class ColumnStack:
    """Columns that act as a matrix without being copied into one."""

    columns: list[Array]
    row_count: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.row_count, len(self.columns)

    def __len__(self) -> int:
        return self.row_count

    def __getitem__(self, rows: Array | slice) -> Array:
        count = len(range(self.row_count)[rows]) if isinstance(rows, slice) else len(rows)
        matrix = np.empty((count, len(self.columns)), order="F")
        for out, column in zip(matrix.T, self.columns, strict=True):
            out[:] = column[rows]
        return matrix


type Cells = Array | SparseRows | ColumnStack  # indexing its rows gives a dense matrix


class Values(NamedTuple):
    cells: Cells  # what the transforms read
    sparse: SparseRows | None = None  # the whole table, if an embedding bag reads it


def find_extremes(cells: Cells) -> Array:
    """(3, columns): the minimums, the maximums, and the number of missing cells."""
    chunks = (cells[rows] for rows in row_chunks(*cells.shape))
    minimums, maximums, missing = np.stack(
        [(np.fmin.reduce(c), np.fmax.reduce(c), np.isnan(c).sum(axis=0)) for c in chunks], axis=1
    ).astype(float)
    return np.array([np.fmin.reduce(minimums), np.fmax.reduce(maximums), missing.sum(axis=0)])


def find_infinity(cells: Cells) -> tuple[int, int] | None:
    """The row and column of the first."""
    if isinstance(cells, SparseRows):
        for entry in np.flatnonzero(np.isinf(cells.values))[:1]:
            return int(cells.starts.searchsorted(entry, "right")) - 1, int(cells.columns[entry])
        return None
    for rows in row_chunks(*cells.shape):
        if (is_infinite := np.isinf(cells[rows])).any():
            row, column = np.argwhere(is_infinite)[0].tolist()
            return rows.start + row, column
    return None
