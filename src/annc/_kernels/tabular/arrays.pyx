"""Checked access to numpy arrays."""

cimport numpy as cnp
from libc.string cimport memcpy

import numpy as np

cnp.import_array()


cdef inline cnp.ndarray as_floats(cnp.ndarray cells):
    """As `cell_at` takes them."""
    if cnp.PyArray_TYPE(cells) in (cnp.NPY_DOUBLE, cnp.NPY_FLOAT):
        if cnp.PyArray_ISNOTSWAPPED(cells):
            return cells
    return cells.astype(np.float64)


cdef inline double cell_at(cnp.ndarray cells, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    """Copied out, since the array need not be aligned."""
    cdef double wide
    cdef float narrow
    if cnp.PyArray_TYPE(cells) == cnp.NPY_DOUBLE:
        memcpy(&wide, cnp.PyArray_GETPTR2(cells, row, column), sizeof(double))
        return wide
    memcpy(&narrow, cnp.PyArray_GETPTR2(cells, row, column), sizeof(float))
    return narrow


cdef const double* doubles(cnp.ndarray vector, Py_ssize_t length) except NULL:
    if not (
        cnp.PyArray_TYPE(vector) == cnp.NPY_DOUBLE
        and cnp.PyArray_ISCARRAY_RO(vector)
        and cnp.PyArray_SIZE(vector) == length
    ):
        raise ValueError("the arrays do not fit each other")
    return <double*>cnp.PyArray_DATA(vector)
