"""Column statistics in one pass, with no copy of the data."""

cimport numpy as cnp
from libc.math cimport INFINITY

import numpy as np


cdef enum:
    SUMMARY_BLOCK_VECTORS = 512

cdef struct ColumnStatistics:
    ArrayView table
    ArrayView weights
    Py_ssize_t capacity
    Matrix values
    Matrix row_weights  # no data when unweighted
    Matrix statistics  # rows: least, greatest, sum, sum of squares


cdef inline void add_row(Matrix statistics, const vec* values, vec weight) noexcept nogil:
    cdef Py_ssize_t strip
    cdef vec value
    for strip in range(statistics.row_step):
        value = values[strip]
        at(statistics, 0, strip)[0] = at_most(at(statistics, 0, strip)[0], value)
        at(statistics, 1, strip)[0] = at_least(at(statistics, 1, strip)[0], value)
        at(statistics, 2, strip)[0] += weight * value
        at(statistics, 3, strip)[0] += weight * value * value


cdef int accumulate_columns(void* context, Runner* run) except -1 nogil:
    cdef ColumnStatistics* job = <ColumnStatistics*>context
    cdef Selection rows = Selection(NULL, 0, 0)
    cdef Py_ssize_t row
    cdef real weight = 1
    while rows.first < job.table.rows:
        rows.count = min(job.capacity, job.table.rows - rows.first)
        gather(&job.table, rows, job.values)
        if job.row_weights.data:
            gather(&job.weights, rows, job.row_weights)
        for row in range(rows.count):
            if job.row_weights.data:
                weight = lane(at(job.row_weights, row, 0)[0], 0)
            if weight:
                add_row(job.statistics, at(job.values, row, 0), splat(weight))
        rows.first += rows.count
        poll(run, rows.count * (LANES * job.table.columns + WORK_PER_ROW), rows.first)
    return 0


def summarize_columns(
    cnp.ndarray table not None, const double[::1] offsets, const double[::1] factors,
    cnp.ndarray weights,
):
    """The least, greatest, weighted sum and weighted sum of squares of (table - offsets) * factors.

    `weights` is a column, or None. Rows of weight zero are left out.
    """
    cdef ColumnStatistics job
    cdef Py_ssize_t columns = min(len(offsets), len(factors))
    cdef Py_ssize_t strip, strips = ceiling_ratio(columns, LANES)
    open_view(&job.table, table, columns, Rescaling(&offsets[0], &factors[0]))
    job.capacity = ceiling_ratio(SUMMARY_BLOCK_VECTORS, strips)
    cdef Buffer memory = allocate_zeros(4 * strips + job.capacity * (strips + 1))
    cdef vec* cursor = memory.data
    job.statistics = Matrix(take(&cursor, 4 * strips), strips, 1)
    job.values = Matrix(take(&cursor, job.capacity * strips), strips, 1)
    job.row_weights = no_matrix()
    if weights is not None:
        open_view(&job.weights, weights, 1, no_rescaling())
        job.table.rows = min(job.table.rows, job.weights.rows)
        job.row_weights = Matrix(cursor, 1, 1)
    for strip in range(strips):
        at(job.statistics, 0, strip)[0] = splat(INFINITY)
        at(job.statistics, 1, strip)[0] = splat(-INFINITY)
    run_task(accumulate_columns, &job, LANES * job.table.rows * columns, 1, None)
    statistics = np.frombuffer((<char*>memory.data)[:4 * strips * sizeof(vec)], DTYPE)
    return statistics.reshape(4, -1)[:, :columns]
