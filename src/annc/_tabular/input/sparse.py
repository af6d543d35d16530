"""Sparse matrices, read a few rows at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._utils.arrays import Array, as_numbers


@dataclass(frozen=True)
class SparseRows:
    """Compressed rows, as in scipy's CSR."""

    values: Array
    columns: Array
    starts: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: Any) -> SparseRows:
        """From one of these, from scipy's, or from an array."""
        if isinstance(matrix, SparseRows):
            return matrix
        if isinstance(matrix, np.ndarray):
            rows, columns = matrix.nonzero()
            starts = rows.searchsorted(np.arange(len(matrix) + 1))
            return cls(matrix[rows, columns], columns, starts, (len(matrix), matrix.shape[1]))
        matrix = matrix.tocsr()
        if not (matrix.has_canonical_format and matrix.data.all()):
            matrix = matrix.copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        return cls(as_numbers(matrix.data, "X"), matrix.indices, matrix.indptr, matrix.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def take(self, rows: Array) -> SparseRows:
        places, columns, values = self.entries(rows)
        starts = places.searchsorted(np.arange(len(rows) + 1))
        return SparseRows(values, columns, starts, (len(rows), self.shape[1]))

    def entries(self, rows: Array | slice) -> tuple[Array, Array, Array]:
        """For each entry of these rows: its row's place among them, its column and its value."""
        firsts = self.starts[:-1][rows]
        counts = self.starts[1:][rows] - firsts
        places = np.repeat(np.arange(len(firsts)), counts)
        stored = np.arange(len(places)) + (firsts - (counts.cumsum() - counts))[places]
        return places, self.columns[stored], self.values[stored].astype(np.float64)

    def __getitem__(self, rows: Array | slice) -> Array:
        """These rows as a dense matrix."""
        row_indices, columns, values = self.entries(rows)
        matrix = np.zeros((len(self.starts[1:][rows]), self.shape[1]))
        matrix[row_indices, columns] = values
        return matrix

    def select_columns(self, columns: Array) -> SparseRows:
        """`columns` is sorted."""
        indices, is_selected = look_up(columns, self.columns)
        starts = np.r_[0, is_selected.cumsum()][self.starts]
        shape = len(self), len(columns)
        return SparseRows(self.values[is_selected], indices[is_selected], starts, shape)


def look_up(known: Array, columns: Array) -> tuple[Array, Array]:
    """Each column's place among the sorted known ones, and whether it is one of them."""
    places = known.searchsorted(columns)
    return places, np.r_[known, -1][places] == columns
