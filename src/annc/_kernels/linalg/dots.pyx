"""Products with a transposed matrix, whose sums run across the lanes.

Each result is summed in the same order in every tile shape.
"""

cdef struct Dots:
    # One strip of out = start + x @ matrix', from at most LANES lines.
    Matrix x
    Matrix matrix
    Py_ssize_t lines
    Py_ssize_t strips
    const vec* start
    Matrix out


cdef inline void fold(vec* sums, const int pairs, const int run) noexcept nogil:
    """Halves the lanes that each sum is spread over, to `run`, and packs two vectors into one."""
    cdef int i
    for i in range(max(pairs, 1) if run else 0):
        sums[i] = evens(sums[i], sums[i + pairs], run) + odds(sums[i], sums[i + pairs], run)


cdef inline vec dot_tile(
    Matrix matrix, Matrix x, Py_ssize_t strips, const int lines, const int rows
) noexcept nogil:
    """Lane `r lines + i` is line i of the matrix times row r of x. Both counts are powers of 2."""
    cdef vec[MAX_LANES] sums
    cdef Py_ssize_t strip
    cdef int i, count = lines * rows
    for i in range(count):
        sums[i] = at(matrix, i % lines, 0)[0] * at(x, i // lines, 0)[0]
    for strip in range(1, strips):
        for i in range(count):
            sums[i] = multiply_add(
                at(matrix, i % lines, strip)[0], at(x, i // lines, strip)[0], sums[i]
            )
    # Written out, since in a loop GCC keeps the sums in memory.
    fold(sums, count // 2, LANES // 2)
    fold(sums, count // 4, LANES // 4)
    fold(sums, count // 8, LANES // 8)
    fold(sums, count // 16, LANES // 16)
    return lanes_from(sums[0], 0, LANES // count) if 1 < count < LANES else sums[0]


cdef inline vec dot_lines(
    Matrix matrix, Py_ssize_t lines, vec* x, Py_ssize_t strips
) noexcept nogil:
    """The first LANES lines times x. Lanes past `lines` are undefined."""
    cdef Matrix row = Matrix(x, 0, 1)
    if lines == 1:
        return dot_tile(matrix, row, strips, 1, 1)
    if lines == 2:
        return dot_tile(matrix, row, strips, 2, 1)
    if lines <= 4 < LANES:
        return dot_tile(matrix, row, strips, 4, 1)
    if lines <= 8 < LANES:
        return dot_tile(matrix, row, strips, 8, 1)
    return dot_tile(matrix, row, strips, LANES, 1)


cdef inline Py_ssize_t dot_whole_tiles(
    const Dots* dots, Py_ssize_t rows, mask used, const int lines
) noexcept nogil:
    """Several rows share the lanes of a tile. Returns how many rows that covered."""
    cdef int r, height = LANES // lines
    cdef Py_ssize_t row = 0
    cdef Matrix matrix = dots.matrix, x = dots.x, out = dots.out
    cdef vec sums, start = dots.start[0]
    while row + height <= rows:
        sums = dot_tile(matrix, corner(x, row, 0), dots.strips, lines, height)
        for r in range(height):
            at(out, row + r, 0)[0] = only(used, start + lanes_from(sums, r * lines, 1))
        row += height
    return row


cdef void dot_rows(const Dots* dots, Py_ssize_t rows) noexcept nogil:
    cdef Py_ssize_t row, done = 0, lines = dots.lines
    cdef mask used = last_lanes_used(lines)
    if lines == 1:
        done = dot_whole_tiles(dots, rows, used, 1)
    elif lines == 2 < LANES:
        done = dot_whole_tiles(dots, rows, used, 2)
    elif lines <= 4 < LANES:
        done = dot_whole_tiles(dots, rows, used, 4)
    elif lines <= 8 < LANES:
        done = dot_whole_tiles(dots, rows, used, 8)
    for row in range(done, rows):
        at(dots.out, row, 0)[0] = only(
            used, dots.start[0] + dot_lines(dots.matrix, lines, at(dots.x, row, 0), dots.strips)
        )
