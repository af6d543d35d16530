"""The matrix product (GEMM) that every pass is made of, from one register-tile microkernel.

A strip is a band of columns one vector wide. Each result is summed in the same order in every
tile shape, so its bits do not depend on where it falls.
"""

cdef struct Matrix:
    vec* data
    Py_ssize_t row_step  # in vectors
    Py_ssize_t strip_step

cdef struct Scalars:
    # A matrix that is read one number at a time, so either side may be the contiguous one.
    const real* data
    Py_ssize_t row_step  # in reals
    Py_ssize_t column_step

cdef struct Prefetch:
    # Memory that is needed next, and that can be on its way while the multipliers are busy.
    const char* next
    const char* end

cdef struct Gemm:
    # out = (start + left @ right) * scale. start, scale and floor are optional. A floor makes it
    # a ReLU: out = max(out, floor), or with a scale its derivative: scale > floor is the factor.
    Scalars left
    Matrix right
    Py_ssize_t depth
    Matrix start
    Matrix scale
    Matrix out
    const real* floor
    Prefetch* upcoming  # or NULL

cdef enum:
    TILE_ROWS = 6
    TILE_SUMS = TILE_ROWS * TILE_STRIPS
    LONE_ROW_STRIPS = 8  # enough independent sums to hide the latency of a multiply-add
    SUM_RUNS = 4

cdef enum:
    # What the left operand holds.
    NUMBERS
    PAIRS  # of bfloat16, along the depth; the right operand has them too
    VECTORS  # each lane is a product of its own

cdef real ZERO = 0, ONE = 1


cdef inline Matrix no_matrix() noexcept nogil:
    return Matrix(NULL, 0, 0)


cdef inline vec* at(Matrix matrix, Py_ssize_t row, Py_ssize_t strip) noexcept nogil:
    return matrix.data + row * matrix.row_step + strip * matrix.strip_step


cdef inline Matrix corner(Matrix matrix, Py_ssize_t row, Py_ssize_t strip) noexcept nogil:
    """The part of the matrix from this row and strip on."""
    return Matrix(at(matrix, row, strip), matrix.row_step, matrix.strip_step)


cdef inline Scalars scalars(Matrix matrix) noexcept nogil:
    """For a matrix whose rows are contiguous."""
    return Scalars(<real*>matrix.data, matrix.row_step * LANES, 1)


cdef inline Scalars transposed_scalars(Matrix matrix) noexcept nogil:
    return Scalars(<real*>matrix.data, 1, matrix.row_step * LANES)


cdef inline void prefetch_some(Prefetch* upcoming, Py_ssize_t cache_lines) noexcept nogil:
    cdef const char* place = upcoming.next
    upcoming.next += min(cache_lines * CACHE_LINE, upcoming.end - place)
    while place < upcoming.next:
        prefetch_far(place)
        place += CACHE_LINE


cdef inline void tile(
    const int kind, const Gemm* gemm, Py_ssize_t row, Py_ssize_t strip, const int rows,
    const int strips
) noexcept nogil:
    """The tile from this row and strip on, held in registers."""
    cdef vec[TILE_SUMS] sums
    cdef vec factor, other
    cdef const real* place
    cdef int r, s
    if rows > 1:
        if gemm.upcoming:
            prefetch_some(gemm.upcoming, gemm.depth)
        forget(gemm)  # or the strides of start, scale and out take the inner loop's registers
    cdef Scalars left = gemm.left
    cdef Matrix right = corner(gemm.right, 0, strip), edge = corner(gemm.start, row, strip)
    cdef const vec* end = at(right, gemm.depth, 0)
    left.data += row * left.row_step

    if edge.data:
        for r in range(rows):
            for s in range(strips):
                sums[r * strips + s] = at(edge, 0, s)[0]
            edge.data += edge.row_step
    else:
        for r in range(rows * strips):
            sums[r] = splat(0)
    while True:
        for r in range(rows):
            place = left.data + r * left.row_step
            factor = (<const vec*>place)[0] if kind == VECTORS else splat(place[0])
            for s in range(strips):
                other = at(right, 0, s)[0]
                if kind == PAIRS:
                    sums[r * strips + s] = multiply_add_pairs(factor, other, sums[r * strips + s])
                else:
                    sums[r * strips + s] = multiply_add(factor, other, sums[r * strips + s])
        left.data += left.column_step
        right.data += right.row_step
        if right.data == end:
            break
    edge = corner(gemm.scale, row, strip)
    if edge.data and gemm.floor and kind != VECTORS:
        for r in range(rows):
            for s in range(strips):
                other = at(edge, 0, s)[0]
                sums[r * strips + s] = only(
                    below(splat(gemm.floor[0]), other), sums[r * strips + s]
                )
            edge.data += edge.row_step
    elif edge.data:
        for r in range(rows):
            for s in range(strips):
                sums[r * strips + s] *= at(edge, 0, s)[0]
            edge.data += edge.row_step
    elif gemm.floor:
        for r in range(rows):
            for s in range(strips):
                sums[r * strips + s] = at_least(sums[r * strips + s], splat(gemm.floor[0]))
    edge = corner(gemm.out, row, strip)
    for r in range(rows):
        for s in range(strips):
            at(edge, 0, s)[0] = sums[r * strips + s]
        edge.data += edge.row_step


cdef inline void sweep_rows(
    const int kind, const Gemm* gemm, Py_ssize_t rows, Py_ssize_t strip, const int strips
) noexcept nogil:
    cdef int height = 8 if strips == 1 else TILE_ROWS if TILE_ROWS * strips <= TILE_SUMS else 4
    cdef Py_ssize_t row = 0
    while rows - row >= height and (rows - row != 8 or height != 6):  # 4 + 4 beats 6 + 2
        tile(kind, gemm, row, strip, height, strips)
        row += height
    while rows - row >= 4:
        tile(kind, gemm, row, strip, 4, strips)
        row += 4
    if rows - row == 3:
        tile(kind, gemm, row, strip, 3, strips)
    elif rows - row == 2:
        tile(kind, gemm, row, strip, 2, strips)
    elif rows - row == 1:
        tile(kind, gemm, row, strip, 1, strips)


cdef inline void gemm_row(const int kind, const Gemm* gemm, Py_ssize_t strips) noexcept nogil:
    cdef Py_ssize_t strip = 0
    while strips - strip >= LONE_ROW_STRIPS:
        tile(kind, gemm, 0, strip, 1, LONE_ROW_STRIPS)
        strip += LONE_ROW_STRIPS
    if strips - strip >= 4:
        tile(kind, gemm, 0, strip, 1, 4)
        strip += 4
    if strips - strip == 3:
        tile(kind, gemm, 0, strip, 1, 3)
    elif strips - strip == 2:
        tile(kind, gemm, 0, strip, 1, 2)
    elif strips - strip == 1:
        tile(kind, gemm, 0, strip, 1, 1)


cdef inline void sweep_strips(
    const int kind, const Gemm* gemm, Py_ssize_t rows, Py_ssize_t strips
) noexcept nogil:
    cdef Py_ssize_t strip = 0
    # A lone last strip would leave the multipliers half idle, so three go together.
    while strips - strip >= TILE_STRIPS and strips - strip != 3:
        sweep_rows(kind, gemm, rows, strip, TILE_STRIPS)
        strip += TILE_STRIPS
    if strips - strip == 3:
        sweep_rows(kind, gemm, rows, strip, 3)
    elif strips - strip == 2 and TILE_STRIPS > 2:
        sweep_rows(kind, gemm, rows, strip, 2)
    elif strips - strip == 1:
        sweep_rows(kind, gemm, rows, strip, 1)


cdef void gemm_rows(const Gemm* gemm, Py_ssize_t rows, Py_ssize_t strips) noexcept nogil:
    if rows == 1:
        gemm_row(NUMBERS, gemm, strips)
    else:
        sweep_strips(NUMBERS, gemm, rows, strips)


cdef inline void gemm_any(
    const Gemm* gemm, Py_ssize_t rows, Py_ssize_t strips
) noexcept nogil:
    """Computes a product whose result has this many rows and strips."""
    if rows == 1:
        gemm_row(NUMBERS, gemm, strips)
    else:
        gemm_rows(gemm, rows, strips)


cdef inline vec weighted_sum(
    vec start, Scalars left, Matrix right, Py_ssize_t depth
) noexcept nogil:
    """Adds one row times one strip, in several runs that need not wait for each other."""
    cdef vec[SUM_RUNS] sums
    cdef int run
    for run in range(SUM_RUNS):
        sums[run] = splat(0) if run else start
    cdef bint is_long = depth >= SUM_RUNS
    while depth >= SUM_RUNS:
        for run in range(SUM_RUNS):
            sums[run] = multiply_add(
                splat(left.data[run * left.column_step]), at(right, run, 0)[0], sums[run]
            )
        left.data += SUM_RUNS * left.column_step
        right.data += SUM_RUNS * right.row_step
        depth -= SUM_RUNS
    for run in range(SUM_RUNS - 1):
        if run < depth:
            sums[0] = multiply_add(
                splat(left.data[run * left.column_step]), at(right, run, 0)[0], sums[0]
            )
    return (sums[0] + sums[1]) + (sums[2] + sums[3]) if is_long else sums[0]


cdef inline void transpose_runs(vec* rows, const int count) noexcept nogil:
    """Transposes each square of `count` lanes in this many vectors."""
    cdef int i, stage, run
    for stage in range(4):
        run = count >> stage + 1
        for i in range(count):
            if i & run:
                rows[i - run], rows[i] = (
                    evens(rows[i - run], rows[i], run), odds(rows[i - run], rows[i], run)
                )


cdef inline void transpose_square(
    const void* square, Py_ssize_t step, vec* out, Py_ssize_t out_step
) noexcept nogil:
    """Transposes LANES vectors. `square` may be unaligned, and its step counts reals."""
    cdef vec[MAX_LANES] rows
    cdef int i
    for i in range(LANES):
        rows[i] = load_unaligned(<const real*>square + i * step)
    transpose_runs(rows, LANES)
    for i in range(LANES):
        out[i * out_step] = rows[i]
