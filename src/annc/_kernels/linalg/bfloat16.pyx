"""Products of bfloat16 operands, with float32 sums.

A lane holds a pair of numbers that lie LANES apart along the depth, so making pairs moves nothing
between lanes. Operands are rounded as they are needed, and the weights keep no second copy.
"""

HAS_BFLOAT16 = bool(HAS_PAIRS)


cdef inline Py_ssize_t paired_depth(Py_ssize_t depth) noexcept nogil:
    return depth // (2 * LANES) * LANES + min(depth % (2 * LANES), <Py_ssize_t>LANES)


cdef inline Py_ssize_t paired_size(Py_ssize_t rows, Py_ssize_t strips) noexcept nogil:
    """The vectors that either of the two ways to pair a matrix takes."""
    return (rows + 2 * LANES) * (strips // 2 + 2)


cdef Matrix pair_rows(
    Matrix matrix, Py_ssize_t depth, Py_ssize_t strips, Py_ssize_t step, vec* room
) noexcept nogil:
    """For a matrix whose rows are the depth."""
    cdef Py_ssize_t line, row, strip
    cdef Matrix paired = Matrix(room, step, 1)
    for line in range(paired_depth(depth)):
        row = line + line // LANES * LANES
        for strip in range(strips):
            at(paired, line, strip)[0] = pair_of(
                at(matrix, row, strip)[0],
                at(matrix, row + LANES, strip)[0] if row + LANES < depth else splat(0),
            )
    return paired


cdef Matrix pair_strips(
    Matrix matrix, Py_ssize_t rows, Py_ssize_t strips, vec* room
) noexcept nogil:
    """For a matrix whose columns are the depth."""
    cdef Py_ssize_t row, strip
    cdef Matrix paired = Matrix(room, ceiling_ratio(strips, 2) | 1, 1)
    for row in range(rows):
        for strip in range(0, strips, 2):
            at(paired, row, strip >> 1)[0] = pair_of(
                at(matrix, row, strip)[0],
                at(matrix, row, strip + 1)[0] if strip + 1 < strips else splat(0),
            )
    return paired


cdef void gemm_pairs(const Gemm* gemm, Py_ssize_t rows, Py_ssize_t strips) noexcept nogil:
    """Both operands are paired, and the depth counts pairs."""
    if HAS_PAIRS:
        sweep_strips(PAIRS, gemm, rows, strips)


cdef void gemm_pairing(Gemm gemm, Py_ssize_t rows, Py_ssize_t strips, vec* panel) noexcept nogil:
    """Only the left operand is paired. The right goes through `panel`, a tile's width at a time."""
    cdef Gemm part = gemm
    cdef Py_ssize_t band, strip, count
    part.depth = paired_depth(gemm.depth)
    for band in range(ceiling_ratio(strips, TILE_STRIPS)):
        strip = band * TILE_STRIPS
        count = min(<Py_ssize_t>TILE_STRIPS, strips - strip)
        part.right = pair_rows(corner(gemm.right, 0, strip), gemm.depth, count, TILE_STRIPS, panel)
        part.out = corner(gemm.out, 0, strip)
        if gemm.start.data:
            part.start = corner(gemm.start, 0, strip)
        gemm_pairs(&part, rows, count)
