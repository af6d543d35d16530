"""Tests whether rows lie within the training range, at a fraction of numpy's cost for one row."""

cimport cython
cimport numpy as cnp

import numpy as np


@cython.final
cdef class Bounds:
    """Takes column indices, and the minimum and maximum of each."""

    cdef const Py_ssize_t[::1] columns
    cdef const double[::1] minimums, maximums
    cdef Py_ssize_t min_width

    def __cinit__(self, columns, minimums, maximums):
        self.columns = np.array(columns, np.intp)
        self.minimums, self.maximums = np.array(minimums, float), np.array(maximums, float)
        if not len(columns) == len(minimums) == len(maximums) or np.any(np.less(columns, 0)):
            raise ValueError("columns must be non-negative, with a minimum and a maximum for each")
        self.min_width = np.max(columns) + 1 if len(columns) else 0

    def find_rows_outside(self, cnp.ndarray cells not None):
        """The indices of the rows that have a cell beyond its bounds, as a list."""
        if cnp.PyArray_NDIM(cells) != 2 or cells.shape[1] < self.min_width:
            raise ValueError(f"cells must be a matrix with at least {self.min_width} columns")
        cells = as_floats(cells)
        cdef Py_ssize_t row, i
        cdef double value
        cdef list rows = []
        for row in range(cells.shape[0]):
            for i in range(self.columns.shape[0]):
                value = cell_at(cells, row, self.columns[i])
                if value < self.minimums[i] or value > self.maximums[i]:
                    rows.append(row)
                    break
        return rows
