"""The pseudo-inverse of patterns of signs, for the projection rule of a Hopfield memory."""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.stdint cimport int8_t
from libc.string cimport memcpy

import numpy as np


cdef enum:
    CELLS_PER_BLOCK = 96

cdef struct PseudoInverse:
    Cholesky gram
    const int8_t* signs  # (patterns, cells)
    Py_ssize_t cells
    Matrix inverse  # of the Gram matrix
    Matrix columns  # a block of the signs, transposed
    Matrix products
    double* rows  # (cells, patterns)
    double* diagonal


cdef double largest_row_sum(Matrix matrix, Py_ssize_t size) noexcept nogil:
    """A bound on the eigenvalues."""
    cdef Py_ssize_t row, strip
    cdef double largest = 0
    cdef vec total
    for row in range(size):
        total = splat(0)
        for strip in range(ceiling_ratio(size, LANES)):
            total += magnitude(at(matrix, row, strip)[0])
        largest = max(largest, lane(sum_of_lanes(total), 0))
    return largest


cdef int invert_patterns(void* context, Runner* run) except -1 nogil:
    cdef PseudoInverse* work = <PseudoInverse*>context
    cdef Py_ssize_t first = 0, count, i, pattern, size = work.gram.size, strips = work.gram.strips
    cdef Matrix factor = corner(work.gram.rows, 0, strips)
    cdef Gemm gemm = Gemm(
        transposed_scalars(factor), factor, size, no_matrix(), no_matrix(), work.inverse, NULL, NULL
    )
    factorize(&work.gram, run)
    while first < size:
        count = min(size - first, <Py_ssize_t>CHOLESKY_ROWS)
        gemm_rows(&gemm, count, strips)
        gemm.left.data, gemm.out = gemm.left.data + count, corner(gemm.out, count, 0)
        poll(run, count * size * size, 0)
        first += count
    gemm.left, gemm.right, gemm.out, first = scalars(work.columns), work.inverse, work.products, 0
    while first < work.cells:
        count = min(work.cells - first, <Py_ssize_t>CELLS_PER_BLOCK)
        for pattern in range(size):
            for i in range(count):
                row_of(work.columns, i)[pattern] = work.signs[pattern * work.cells + first + i]
        gemm_rows(&gemm, count, strips)
        for i in range(count):
            memcpy(work.rows + (first + i) * size, at(work.products, i, 0), size * sizeof(double))
            work.diagonal[first + i] = dot_strips(
                at(work.products, i, 0), at(work.columns, i, 0), strips
            )
        poll(run, count * size * size, 0)
        first += count
    return 0


def pseudo_inverse(const int8_t[:, ::1] signs not None, const double[:, ::1] gram not None):
    """With X the signs and G = XX' their Gram matrix, returns five things.

    They are a matrix Y for which YX has orthonormal or zero rows, X'Y'Y, the diagonal of X'Y'YX,
    and bounds on the largest eigenvalue of G and of its inverse. A pattern that depends on
    earlier ones has a row of zeros in Y.
    """
    cdef PseudoInverse work
    _keep = open_cholesky(&work.gram, gram, True)
    cdef Py_ssize_t row, size = work.gram.size, step = work.gram.strips | 1
    if not (0 < size == signs.shape[0] and signs.shape[1]):
        raise ValueError("the Gram matrix does not fit the signs")
    cdef Buffer memory = allocate_zeros((size + 2 * CELLS_PER_BLOCK) * step)
    cdef vec* cursor = memory.data
    work.inverse = Matrix(take(&cursor, size * step), step, 1)
    work.columns = Matrix(take(&cursor, CELLS_PER_BLOCK * step), step, 1)
    work.products = Matrix(cursor, step, 1)
    for row in range(size):
        memcpy(at(work.inverse, row, 0), &gram[row, 0], size * sizeof(double))
    cdef double largest = largest_row_sum(work.inverse, size)
    work.gram.tolerance = 4 * size * DBL_EPSILON * largest
    work.signs, work.cells = &signs[0, 0], signs.shape[1]
    cdef cnp.ndarray rows = np.empty((work.cells, size)), diagonal = np.empty(work.cells)
    work.rows, work.diagonal = <double*>cnp.PyArray_DATA(rows), <double*>cnp.PyArray_DATA(diagonal)
    run_task(invert_patterns, &work, <double>size * size * (size + work.cells), 1, None)
    factor = copied(corner(work.gram.rows, 0, work.gram.strips), size, size)
    return factor, rows, diagonal, largest, largest_row_sum(work.inverse, size)
