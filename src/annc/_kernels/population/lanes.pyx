"""The forward pass with a network in each lane.

Each unit is then a whole vector. A row of a block has each layer's units and then a constant 1,
so a layer's biases are one more line of its weights.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t


cdef enum:
    LANE_BLOCK_ROWS = 16

cdef enum:
    # Which of a member's rescalings applies to an array.
    AS_GIVEN
    AS_INPUTS
    AS_TARGETS
    AS_GRADIENTS

cdef struct LaneBlock:
    Matrix inputs
    Matrix values  # of all the layers
    Matrix deltas  # like the values; no data when only predicting
    vec* gathered  # room for the members' rows, on their way into or out of the lanes
    Py_ssize_t rows


cdef void gemm_lanes(const Gemm* gemm, Py_ssize_t rows, Py_ssize_t units) noexcept nogil:
    if rows == 1:
        gemm_row(VECTORS, gemm, units)
    else:
        sweep_strips(VECTORS, gemm, rows, units)


cdef inline Scalars vectors(Matrix matrix) noexcept nogil:
    """As a product's left operand."""
    return Scalars(<real*>matrix.data, matrix.row_step * LANES, matrix.strip_step * LANES)


cdef inline Matrix transposed(Matrix matrix) noexcept nogil:
    return Matrix(matrix.data, matrix.strip_step, matrix.row_step)


cdef inline Py_ssize_t units_in_row(const Net* net) noexcept nogil:
    cdef const Layer* layer = net.first
    cdef Py_ssize_t units = 0
    while layer <= net.last:
        units += layer.outputs.width + 1
        layer += 1
    return units


cdef inline Py_ssize_t gathered_size(const Net* net) noexcept nogil:
    """The rows as they come, and transposed."""
    cdef Py_ssize_t strips = max(net.first.inputs.strips, net.last.outputs.strips)
    return 2 * LANES * LANE_BLOCK_ROWS * strips + PIECE_LANES


cdef inline Py_ssize_t lane_block_size(const Net* net) noexcept nogil:
    cdef Py_ssize_t row = net.first.inputs.width + 2 + 2 * (units_in_row(net) + 1)
    return LANE_BLOCK_ROWS * row + gathered_size(net)


cdef LaneBlock take_lane_block(const Net* net, vec** cursor, Py_ssize_t rows) noexcept nogil:
    """For that many rows at most. Odd steps keep them from competing for cache sets."""
    cdef Py_ssize_t row, width = net.first.inputs.width, step = units_in_row(net) | 1
    cdef LaneBlock block
    cdef const Layer* layer
    cdef vec* place
    block.inputs = Matrix(take(cursor, LANE_BLOCK_ROWS * (width + 1 | 1)), width + 1 | 1, 1)
    block.values = Matrix(take(cursor, LANE_BLOCK_ROWS * step), step, 1)
    block.deltas = Matrix(take(cursor, LANE_BLOCK_ROWS * step), step, 1)
    block.gathered, block.rows = take(cursor, gathered_size(net)), 0
    for row in range(min(rows, <Py_ssize_t>LANE_BLOCK_ROWS)):
        at(block.inputs, row, width)[0] = splat(1)
        layer, place = net.first, at(block.values, row, 0)
        while layer <= net.last:
            place[layer.outputs.width] = splat(1)
            place, layer = place + layer.outputs.width + 1, layer + 1
    return block


cdef inline ArrayView rescaled_view(
    const Members* members, const MemberArray* array, Py_ssize_t member, int role
) noexcept nogil:
    cdef const MemberScaling* own = scaling_of(members, member)
    cdef ArrayView view = array.first
    view.data += member * array.stride
    if role == AS_INPUTS:
        view.rescaling = own.inputs
    elif role == AS_TARGETS:
        view.rescaling = own.targets
    elif role == AS_GRADIENTS:
        view.rescaling = own.gradients
    return view


cdef void gather_lanes(
    const Members* members, Span group, const MemberArray* array, int role, Selection rows,
    vec* room, Matrix out
) noexcept nogil:
    """Writes (rows, columns) vectors. Lanes without a member get some member's values."""
    cdef ArrayView view = rescaled_view(members, array, group.first, role), across = view
    cdef Py_ssize_t row, column, member, columns = view.columns
    cdef Py_ssize_t strips = ceiling_ratio(columns, LANES), width = rows.count * columns
    cdef bint is_alike = members.share_scaling or role == AS_GIVEN
    if is_alike and not array.stride:
        gather(&view, rows, Matrix(room, strips, 1))
        for row in range(rows.count):
            for column in range(columns):
                at(out, row, column)[0] = splat((<real*>(room + row * strips))[column])
        return

    cdef vec* lines = room + LANES * LANE_BLOCK_ROWS * strips
    if (
        is_alike and is_verbatim(&view) and not rows.order and group.count == LANES
        and width >= PIECE_LANES
        and (rows.count == 1 or view.row_stride == columns * view.item_size)
    ):  # each member's rows are then one run, which is transposed where it lies
        pack_panel(Matrix(lines, 1, 0), row_at(&view, rows, 0), array.stride, 1, width)
    else:
        across.row_stride = array.stride
        if is_alike and rows.count == 1:  # the members are then like the rows of one array
            across.data = row_at(&view, rows, 0)
            gather(&across, Selection(NULL, 0, group.count), Matrix(room, strips, 1))
        for member in range(group.count if is_alike and rows.count == 1 else 0, LANES):
            view = rescaled_view(members, array, group.first + min(member, group.count - 1), role)
            gather(&view, rows, Matrix(room + member * strips, LANES * strips, 1))
        for row in range(rows.count):  # the padding lands where the next row will
            pack_panel(
                Matrix(lines + row * columns, 1, 0), <char*>(room + row * LANES * strips),
                strips * sizeof(vec), 1, max(columns, <Py_ssize_t>PIECE_LANES),
            )
    for row in range(rows.count):
        for column in range(columns):
            at(out, row, column)[0] = lines[row * columns + column]


cdef inline vec softmax_units(vec* values, Py_ssize_t width, vec* shifted) noexcept nogil:
    """As softmax_row."""
    cdef Py_ssize_t unit
    cdef vec top = splat(-INFINITY), total = splat(0)
    for unit in range(width):
        top = at_least(values[unit], top)
    for unit in range(width):
        shifted[unit] = values[unit] - top
        values[unit] = exp_of(shifted[unit])
        total += values[unit]
    for unit in range(width):
        values[unit] /= total
    return total


cdef void drop_units(
    const Dropout* dropout, Py_ssize_t layer, Matrix values, Matrix slopes, Py_ssize_t rows,
    Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t row, unit
    cdef uint32_t key
    cdef vec factor
    for row in range(rows):
        key = dropout_key(dropout, layer, row)
        for unit in range(width):
            factor = splat(dropout_factor(dropout.rate, key, unit))
            at(values, row, unit)[0] *= factor
            at(slopes, row, unit)[0] *= factor


cdef Py_ssize_t forward_members(
    const Net* net, vec* parameters, const LaneBlock* block, const Dropout* dropout, bint raw
) noexcept nogil:
    """As finish_forward, from the inputs on. Returns the place of the outputs in a row."""
    cdef const Layer* layer = net.first
    cdef Matrix slopes = no_matrix()
    cdef Py_ssize_t row, width, place = 0
    cdef Gemm gemm = Gemm(
        vectors(block.inputs), no_matrix(), 0, no_matrix(), no_matrix(), no_matrix(), NULL, NULL
    )
    while True:
        width, gemm.depth = layer.outputs.width, layer.inputs.width + 1
        gemm.right, gemm.out = Matrix(parameters, width, 1), corner(block.values, 0, place)
        gemm_lanes(&gemm, block.rows, width)
        if raw and layer == net.last:
            return place
        if block.deltas.data:
            slopes = corner(block.deltas, 0, place)
        activate_vectors(layer.activation, gemm.out, slopes, block.rows, width)
        if layer == net.last:
            for row in range(block.rows if layer.activation.kind == SOFTMAX else 0):
                softmax_units(at(gemm.out, row, 0), width, at(gemm.out, row, 0))
            return place
        if dropout:
            drop_units(dropout, layer - net.first, gemm.out, slopes, block.rows, width)
        gemm.left, parameters = vectors(gemm.out), parameters + gemm.depth * width
        place += width + 1
        layer += 1
