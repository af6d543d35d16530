"""Cholesky's factorisation A = U'U on the tile kernel, and what it solves.

Columns B that stand beside A go through the same steps, which leaves them as the solution of
U'Y = B. The rows are negated until their turn comes, since the tile kernel only adds.
"""

from libc.math cimport sqrt


cdef enum:
    CHOLESKY_ROWS = 24  # whole tiles and whole strips

cdef struct Cholesky:
    Matrix rows  # -(A | B), and then (U | Y)
    Py_ssize_t size
    Py_ssize_t strips  # of A
    bint inverts  # whether B is the identity, rather than one column
    double tolerance  # a row is dropped if it would give A an eigenvalue below this


cdef inline real* row_of(Matrix matrix, Py_ssize_t row) noexcept nogil:
    return <real*>at(matrix, row, 0)


cdef inline double dot_strips(const vec* a, const vec* b, Py_ssize_t strips) noexcept nogil:
    cdef vec total = splat(0)
    cdef Py_ssize_t strip
    for strip in range(strips):
        total = multiply_add(a[strip], b[strip], total)
    return lane(sum_of_lanes(total), 0)


cdef inline void eliminate(Matrix rows, Span targets, Span sources, Span strips) noexcept nogil:
    cdef Matrix out = corner(rows, targets.first, strips.first)
    cdef Gemm gemm = Gemm(
        transposed_scalars(corner(rows, sources.first, 0)),
        corner(rows, sources.first, strips.first), sources.count, out, no_matrix(), out, NULL, NULL,
    )
    gemm.left.data += targets.first
    if sources.count:
        gemm_rows(&gemm, targets.count, strips.count)


cdef int factorize(void* context, Runner* run) except -1 nogil:
    """Returns how many rows depend on earlier ones. Those become zero."""
    cdef Cholesky* work = <Cholesky*>context
    cdef Py_ssize_t first = 0, count, row, strip, beside
    cdef int dropped = 0
    cdef double pivot, least, factor
    cdef Span strips
    cdef vec* line
    while first < work.size:
        count = min(work.size - first, <Py_ssize_t>CHOLESKY_ROWS)
        beside = ceiling_ratio(first + count, LANES) if work.inverts else 1
        strips = Span(first // LANES, work.strips + beside - first // LANES)
        eliminate(work.rows, Span(first, count), Span(0, first), strips)
        for row in range(first, first + count):
            eliminate(work.rows, Span(row, 1), Span(first, row - first), strips)
            line = at(work.rows, row, 0)
            pivot, least = -(<real*>line)[row], 0
            if work.tolerance:
                least = work.tolerance * dot_strips(line + work.strips, line + work.strips, beside)
            factor = -1 / sqrt(pivot) if pivot > least else 0
            dropped += factor == 0
            for strip in range(strips.first, strips.first + strips.count):
                line[strip] = choose(
                    lanes_used(row, strip), splat(0), line[strip] * splat(<real>factor)
                )
        poll(run, count * first * strips.count * LANES, 0)
        first += count
    return dropped


cdef Buffer open_cholesky(Cholesky* work, const double[:, :] matrix, bint inverts):
    """Reads the upper triangle."""
    cdef Py_ssize_t row, column, size = matrix.shape[0], strips = ceiling_ratio(size, LANES)
    if size != matrix.shape[1]:
        raise ValueError("the matrix is not square")
    cdef Py_ssize_t step = strips + (strips if inverts else 1) | 1
    cdef Buffer memory = allocate_zeros((size + 1) * step)  # with a spare row
    cdef real* line
    work[0] = Cholesky(Matrix(memory.data, step, 1), size, strips, inverts, 0)
    for row in range(size):
        line = row_of(work.rows, row)
        for column in range(row, size):
            line[column] = <real>-matrix[row, column]
        if inverts:
            line[strips * LANES + row] = -1
    return memory


cdef inline int run_cholesky(Cholesky* work) except -1:
    return run_task(factorize, work, <double>work.size * work.size * work.size / 6, 1, None)


def solve_positive_definite(matrix, const double[:] shifts, const double[:] right):
    """Solves (matrix + diag(shifts)) x = right. None if rounding leaves that matrix indefinite."""
    cdef Cholesky work
    _keep = open_cholesky(&work, matrix, False)
    cdef Py_ssize_t row, strip, column = work.strips * LANES
    if not work.size == shifts.shape[0] == right.shape[0]:
        raise ValueError("the vectors do not fit the matrix")
    for row in range(work.size):
        row_of(work.rows, row)[row] -= <real>shifts[row]
        row_of(work.rows, row)[column] = <real>-right[row]
    if run_cholesky(&work):
        return None
    cdef vec* solution = at(work.rows, work.size, 0)
    cdef real* line
    for row in range(work.size - 1, -1, -1):
        line, strip = row_of(work.rows, row), row // LANES
        (<real*>solution)[row] = (
            line[column] - dot_strips(<vec*>line + strip, solution + strip, work.strips - strip)
        ) / line[row]
    return copied(Matrix(solution, 0, 1), 1, work.size)[0]


def inverse_trace(matrix, double shift):
    """The trace of the inverse of matrix + shift I, or None as above."""
    cdef Cholesky work
    _keep = open_cholesky(&work, matrix, True)
    cdef Py_ssize_t row
    cdef double total = 0
    cdef vec* line
    for row in range(work.size):
        row_of(work.rows, row)[row] -= <real>shift
    if run_cholesky(&work):
        return None
    for row in range(work.size):
        line = at(work.rows, row, work.strips)
        total += dot_strips(line, line, work.strips)
    return total
