"""The forward pass over a block of rows.

Net inputs are a layer's pre-activations, and slopes the activation's derivatives at them.
"""

from libc.stdint cimport uint32_t, uint64_t


cdef struct Dropout:
    double rate
    uint64_t key
    uint64_t first_position  # numbers the block's first row among all that were ever presented


cdef inline void linear_strips(
    const Net* net, const Layer* layer, Scalars inputs, Block* block, Span strips,
    Prefetch* upcoming
) noexcept nogil:
    """Some strips of inputs @ weights + biases, for a wide layer. The inputs may lie anywhere."""
    cdef Gemm gemm = Gemm(
        inputs, corner(weights_of(layer, net.parameters), 0, strips.first), layer.lines,
        Matrix(net.parameters + layer.biases + strips.first, 0, 1), no_matrix(),
        corner(values_at(block, &layer.outputs), 0, strips.first), fused_floor(net, layer, block),
        upcoming,
    )
    if not uses_pairs(layer, block):
        gemm_any(&gemm, block.rows, strips.count)
        return
    gemm.left = scalars(pair_strips(
        Matrix(<vec*>inputs.data, inputs.row_step // LANES, 1), block.rows, layer.inputs.strips,
        block.pairs + pair_panel_size(net, block),
    ))
    gemm_pairing(gemm, block.rows, strips.count, block.pairs)


cdef inline void linear(
    const Net* net, const Layer* layer, Scalars inputs, Block* block
) noexcept nogil:
    linear_strips(net, layer, inputs, block, Span(0, layer.strips), NULL)


cdef void linear_layer(const Net* net, const Layer* layer, Block* block) noexcept nogil:
    cdef Matrix weights = weights_of(layer, net.parameters)
    cdef Matrix inputs = values_at(block, &layer.inputs), out = values_at(block, &layer.outputs)
    cdef Dots dots
    cdef Py_ssize_t strip, line
    if not layer.narrow:
        linear(net, layer, scalars(inputs), block)
        return
    for strip in range(layer.outputs.strips):
        line = strip * LANES
        dots = Dots(
            inputs, corner(weights, line, 0), min(<Py_ssize_t>LANES, layer.lines - line),
            layer.strips, net.parameters + layer.biases + strip, corner(out, 0, strip),
        )
        dot_rows(&dots, block.rows)


cdef inline uint32_t dropout_key(
    const Dropout* dropout, Py_ssize_t layer, Py_ssize_t row
) noexcept nogil:
    return <uint32_t>derive_key(derive_key(dropout.key, layer), dropout.first_position + row)


cdef inline real dropout_factor(double rate, uint32_t key, Py_ssize_t unit) noexcept nogil:
    """Inverted dropout: it zeroes some outputs and their slopes, and scales up the rest."""
    cdef bint is_kept = random_bits(key, <uint32_t>unit) >= <uint32_t>(rate * 4294967296.0)
    return <real>(1 / (1 - rate)) * <real>is_kept


cdef void apply_dropout(
    const Dropout* dropout, const Net* net, const Layer* layer, Block block
) noexcept nogil:
    cdef Py_ssize_t row, unit
    cdef const RowLayout* level = &layer.outputs
    cdef double rate = dropout.rate
    cdef uint32_t key
    cdef real factor
    cdef real* values
    cdef real* slopes
    for row in range(block.rows):
        key = dropout_key(dropout, layer - net.first, block.first + row)
        values = <real*>at(values_at(&block, level), row, 0)
        slopes = <real*>at(deltas_at(&block, level), row, 0)
        for unit in range(level.strips * LANES):
            factor = dropout_factor(rate, key, unit)
            values[unit] *= factor
            slopes[unit] *= factor


cdef inline void activate_layer(const Layer* layer, Block* block) noexcept nogil:
    cdef const RowLayout* level = &layer.outputs
    activate(
        layer.activation, values_at(block, level), deltas_at(block, level), block.rows, level.width
    )


cdef void finish_forward(
    const Net* net, Block* block, const Dropout* dropout, bint raw
) noexcept nogil:
    """Goes on from the first layer's net inputs. With `raw`, the last is left at its own.

    If the block has deltas they are set to the slopes, which the backward pass multiplies into.
    """
    cdef const Layer* layer = net.first
    while layer < net.last or not raw:
        if not fused_floor(net, layer, block):
            activate_layer(layer, block)
        if layer == net.last:
            return
        if dropout:
            apply_dropout(dropout, net, layer, block[0])
        layer += 1
        linear_layer(net, layer, block)
