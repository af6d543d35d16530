"""The forward pass of a small network, with a row in each lane.

A panel is a transposed block: it has a line for each unit, and each strip is a group of LANES rows.
No lane is padding, and nothing is summed across lanes. Each sum is taken in the order that
`forward` takes it, so the two give the same bits.
"""

from libc.math cimport INFINITY


cdef enum:
    HAS_ROW_PER_LANE = LANES // 8  # shorter vectors waste too few lanes to gain
    PANEL_GROUPS = TILE_STRIPS + 3  # the two tiles that keep the multipliers busiest
    PANEL_ROWS = PANEL_GROUPS * LANES
    MAX_ROW_PER_LANE_WIDTH = 128  # past this a panel leaves the cache, and padding hardly counts


cdef inline bint prefers_row_per_lane(const Net* net) noexcept nogil:
    cdef const RowLayout* outputs = &net.last.outputs
    # Many outputs that fill their lanes gain nothing, and would have to be transposed back.
    return HAS_ROW_PER_LANE and net.max_strips * LANES <= MAX_ROW_PER_LANE_WIDTH and (
        outputs.strips <= 2 or outputs.width % LANES or net.last.activation.kind == SOFTMAX
    )


cdef inline Matrix panel_at(vec* data) noexcept nogil:
    return Matrix(data, PANEL_GROUPS, 1)


cdef inline Py_ssize_t lane_panel_size(const Net* net) noexcept nogil:
    return net.max_strips * LANES * PANEL_GROUPS


cdef inline vec pack_panel(
    Matrix panel, const char* rows, Py_ssize_t stride, Py_ssize_t groups, Py_ssize_t width
) noexcept nogil:
    """Transposes rows of at least a piece each. Returns what nonfinite_in would."""
    cdef vec[MAX_LANES] lines
    cdef vec nonfinite = splat(0)
    cdef Py_ssize_t group, piece, first
    cdef int i
    for group in range(groups):
        for piece in range(ceiling_ratio(width, PIECE_LANES)):
            first = min(piece * PIECE_LANES, width - PIECE_LANES)  # the last overlaps
            for i in range(PIECE_LANES):
                lines[i] = load_pieces(
                    rows + i * stride + first * sizeof(real), PIECE_LANES * stride
                )
            transpose_runs(lines, PIECE_LANES)
            for i in range(PIECE_LANES):
                at(panel, first + i, group)[0] = lines[i]
                nonfinite = either_bits(nonfinite, lines[i] - lines[i])
        rows += LANES * stride
    return nonfinite


cdef inline void unpack_panel(
    Matrix panel, real* rows, Py_ssize_t step, Py_ssize_t groups, Py_ssize_t width
) noexcept nogil:
    """The reverse, into rows that are `step` reals apart."""
    cdef vec[MAX_LANES] lines
    cdef Py_ssize_t group, piece, first
    cdef int i
    for group in range(groups):
        for piece in range(ceiling_ratio(width, PIECE_LANES)):
            first = min(piece * PIECE_LANES, width - PIECE_LANES)
            for i in range(PIECE_LANES):
                lines[i] = at(panel, first + i, group)[0]
            transpose_runs(lines, PIECE_LANES)
            for i in range(PIECE_LANES):
                store_pieces(
                    <char*>(rows + i * step + first), PIECE_LANES * step * sizeof(real), lines[i]
                )
        rows += LANES * step


cdef inline void clear_padding(Matrix panel, const RowLayout* level) noexcept nogil:
    cdef Py_ssize_t line, group
    for line in range(level.width, level.strips * LANES):
        for group in range(PANEL_GROUPS):
            at(panel, line, group)[0] = splat(0)


cdef inline void dot_quarter(
    Matrix weights, Matrix x, Py_ssize_t strips, const int lines, int first, vec* totals
) noexcept nogil:
    """Sums what dot_tile has in every fourth lane, from the first on."""
    cdef vec[MAX_LANES] sums
    cdef vec weight
    cdef Py_ssize_t strip
    cdef int i, line, count = LANES // 4
    for i in range(count):
        for line in range(lines):
            weight = splat((<real*>at(weights, line, 0))[first + 4 * i])
            sums[4 * i + line] = weight * at(x, first + 4 * i, 0)[0]
    for strip in range(1, strips):
        x = corner(x, LANES, 0)
        for i in range(count):
            for line in range(lines):
                weight = splat((<real*>at(weights, line, strip))[first + 4 * i])
                sums[4 * i + line] = multiply_add(
                    weight, at(x, first + 4 * i, 0)[0], sums[4 * i + line]
                )
    for line in range(lines):
        if count == 4:
            sums[line] += sums[8 + line]
            sums[4 + line] += sums[12 + line]
        totals[line] = sums[line] + sums[4 + line]


cdef inline void dot_lanes(
    Matrix weights, Matrix x, Py_ssize_t strips, const int lines, vec* totals
) noexcept nogil:
    """What dot_tile gives for up to four lines and each row of a group."""
    cdef vec[4][4] quarters
    cdef int line
    forget(x.data)  # or a caller's loop holds operands in the registers that the sums need
    dot_quarter(weights, x, strips, lines, 0, quarters[0])
    dot_quarter(weights, x, strips, lines, 2, quarters[2])
    dot_quarter(weights, x, strips, lines, 1, quarters[1])
    dot_quarter(weights, x, strips, lines, 3, quarters[3])
    for line in range(lines):
        totals[line] = (quarters[0][line] + quarters[2][line]) + (
            quarters[1][line] + quarters[3][line]
        )


cdef inline void linear_lines(
    const Net* net, const Layer* layer, Matrix inputs, Matrix out, Py_ssize_t groups,
    Prefetch* upcoming, Py_ssize_t first, const int lines
) noexcept nogil:
    cdef Matrix weights = corner(weights_of(layer, net.parameters), first, 0)
    cdef const real* biases = <real*>(net.parameters + layer.biases) + first
    cdef vec[4] totals
    cdef Py_ssize_t group
    cdef int line
    for group in range(groups):
        prefetch_some(upcoming, lines * layer.strips)
        dot_lanes(weights, corner(inputs, 0, group), layer.strips, lines, totals)
        for line in range(lines):
            at(out, first + line, group)[0] = splat(biases[line]) + totals[line]


cdef void narrow_linear_lanes(
    const Net* net, const Layer* layer, vec* inputs, vec* out, Py_ssize_t groups,
    Prefetch* upcoming
) noexcept nogil:
    cdef Py_ssize_t done = 0
    clear_padding(panel_at(inputs), &layer.inputs)
    while done + 4 <= layer.lines:
        linear_lines(net, layer, panel_at(inputs), panel_at(out), groups, upcoming, done, 4)
        done += 4
    if layer.lines - done == 3:
        linear_lines(net, layer, panel_at(inputs), panel_at(out), groups, upcoming, done, 3)
    elif layer.lines - done == 2:
        linear_lines(net, layer, panel_at(inputs), panel_at(out), groups, upcoming, done, 2)
    elif layer.lines - done == 1:
        linear_lines(net, layer, panel_at(inputs), panel_at(out), groups, upcoming, done, 1)


cdef inline void wide_linear_lanes(
    const Net* net, const Layer* layer, Matrix inputs, Matrix out, Py_ssize_t groups,
    Prefetch* upcoming
) noexcept nogil:
    """A ReLU is applied on the way out."""
    cdef Matrix weights = weights_of(layer, net.parameters)
    cdef const real* biases = <real*>(net.parameters + layer.biases)
    cdef const real* floor = &ZERO if layer.activation.kind == RELU else NULL
    cdef vec[MAX_LANES] starts
    cdef Py_ssize_t strip, unit, units
    cdef Gemm gemm
    for strip in range(layer.strips):
        units = min(<Py_ssize_t>LANES, layer.outputs.width - strip * LANES)
        for unit in range(LANES):
            starts[unit] = splat(biases[strip * LANES + unit])
        gemm = Gemm(
            transposed_scalars(corner(weights, 0, strip)), inputs, layer.lines,
            Matrix(&starts[0], 1, 0), no_matrix(), corner(out, strip * LANES, 0), floor, upcoming,
        )
        gemm_rows(&gemm, units, groups)


cdef inline void softmax_lanes(Matrix panel, const RowLayout* level) noexcept nogil:
    """For the panel's first group."""
    cdef Py_ssize_t unit
    cdef vec total, ones = splat(1), top = splat(-INFINITY)
    for unit in range(level.width):
        top = at_least(at(panel, unit, 0)[0], top)
    for unit in range(level.width):
        at(panel, unit, 0)[0] = exp_of(at(panel, unit, 0)[0] - top)
    dot_lanes(Matrix(&ones, 0, 0), panel, level.strips, 1, &total)
    for unit in range(level.width):
        at(panel, unit, 0)[0] /= total


cdef Matrix forward_lanes(
    const Net* net, Py_ssize_t groups, vec* two_panels, Prefetch* upcoming
) noexcept nogil:
    """Takes the inputs in the first panel, and returns the panel of outputs."""
    cdef const Layer* layer = net.first
    cdef Matrix inputs = panel_at(two_panels), out = panel_at(two_panels + lane_panel_size(net))
    cdef Py_ssize_t group
    while layer <= net.last:
        if layer.narrow:
            narrow_linear_lanes(net, layer, inputs.data, out.data, groups, upcoming)
        else:
            wide_linear_lanes(net, layer, inputs, out, groups, upcoming)
        if layer.activation.kind == SOFTMAX:
            clear_padding(out, &layer.outputs)
            for group in range(groups):
                softmax_lanes(corner(out, 0, group), &layer.outputs)
        elif layer.narrow or layer.activation.kind != RELU:
            activate_vectors(layer.activation, out, no_matrix(), layer.outputs.width, groups)
        inputs.data, out.data = out.data, inputs.data
        layer += 1
    return inputs
