"""The backward pass, and the two factors of each layer's gradient.

A layer's deltas, of shape (rows, outputs), are the loss's derivatives by its net inputs.
"""

cdef struct GradientFactors:
    # A gradient is left @ right, summed over the block's rows, and lies at `offset` in the layout.
    Scalars left
    Matrix right
    Py_ssize_t lines
    Py_ssize_t strips
    Py_ssize_t offset
    vec* panel  # for the right operand's pairs, where the left is paired; else NULL


cdef inline void backward_layer(
    const Net* net, const Layer* layer, Block* block, vec* panel
) noexcept nogil:
    """Sets the deltas of the layer's inputs from those of its outputs."""
    cdef Matrix weights = weights_of(layer, net.parameters)
    cdef Matrix deltas = deltas_at(block, &layer.outputs), out = deltas_at(block, &layer.inputs)
    cdef Gemm gemm = Gemm(
        scalars(deltas), weights, layer.outputs.width, no_matrix(), no_matrix(), out, NULL, NULL
    )
    if layer > net.first:
        gemm.floor = fused_floor(net, layer - 1, block)
        gemm.scale = values_at(block, &layer.inputs) if gemm.floor else out
    cdef Matrix slopes = gemm.scale
    cdef Py_ssize_t band, strip, strips, i, j
    if layer.narrow:
        gemm_rows(&gemm, block.rows, layer.strips)
        return
    # Transposing a few strips at a time keeps them in the cache, and needs no second copy.
    gemm.right = Matrix(panel, TILE_STRIPS, 1)
    cdef bint in_pairs = uses_pairs(layer, block)
    cdef Py_ssize_t squares = ceiling_ratio(layer.strips, 1 + in_pairs)
    cdef Matrix square
    if in_pairs:
        gemm.depth = paired_depth(gemm.depth)
        gemm.left = scalars(
            pair_strips(deltas, block.rows, layer.strips, block.pairs + pair_panel_size(net, block))
        )
    for band in range(ceiling_ratio(layer.inputs.strips, TILE_STRIPS)):
        strip = band * TILE_STRIPS
        strips = min(<Py_ssize_t>TILE_STRIPS, layer.inputs.strips - strip)
        for j in range(squares):
            for i in range(strips):
                square = corner(weights, (strip + i) * LANES, j << in_pairs)
                if in_pairs:
                    square = pair_strips(square, LANES, min(2, layer.strips - 2 * j), block.pairs)
                transpose_square(square.data, LANES, at(gemm.right, j * LANES, i), TILE_STRIPS)
        gemm.out = corner(out, 0, strip)
        if slopes.data:
            gemm.scale = corner(slopes, 0, strip)
        if in_pairs:
            gemm_pairs(&gemm, block.rows, strips)
        else:
            gemm_rows(&gemm, block.rows, strips)


cdef void backward(const Net* net, Block* block, vec* panel, const Layer* lowest) noexcept nogil:
    """Takes output deltas, and hidden slopes in place of deltas.

    It passes the deltas back through the layers down to `lowest`, to that one's inputs.
    """
    cdef const Layer* layer = net.last
    while layer >= lowest:
        backward_layer(net, layer, block, panel)
        layer -= 1


cdef inline GradientFactors weight_factors(
    const Net* net, const Layer* layer, Matrix inputs, const Block* block
) noexcept nogil:
    cdef Matrix deltas = deltas_at(block, &layer.outputs)
    cdef vec* panel = NULL
    if layer.narrow:
        inputs, deltas = deltas, inputs
    elif uses_pairs(layer, block):
        panel = block.pairs
        inputs = pair_rows(
            inputs, block.rows, layer.inputs.strips, layer.inputs.strips | 1,
            panel + pair_panel_size(net, block),
        )
    return GradientFactors(
        transposed_scalars(inputs), deltas, layer.lines, layer.strips, layer.weights, panel
    )


cdef inline GradientFactors bias_factors(const Layer* layer, const Block* block) noexcept nogil:
    """A bias is a weight on a constant input."""
    return GradientFactors(
        Scalars(&ONE, 0, 0), deltas_at(block, &layer.outputs), 1, layer.outputs.strips,
        layer.biases, NULL,
    )


cdef inline void sum_gradient(
    GradientFactors factors, Span rows, Span strips, vec* gradient, bint add
) noexcept nogil:
    """Writes the gradient of some strips over some rows, or adds to it."""
    cdef Matrix out = Matrix(gradient, 1, factors.lines)
    cdef Gemm gemm = Gemm(
        factors.left, corner(factors.right, rows.first, strips.first), rows.count, no_matrix(),
        no_matrix(), out, NULL, NULL,
    )
    gemm.left.data += rows.first * gemm.left.column_step
    cdef Py_ssize_t strip
    if factors.lines == 1:
        for strip in range(strips.count):
            gradient[strip] = weighted_sum(
                gradient[strip] if add else splat(0), gemm.left,
                corner(gemm.right, 0, strip), rows.count,
            )
        return
    if add:
        gemm.start = out
    if HAS_PAIRS and factors.panel:
        gemm_pairing(gemm, factors.lines, strips.count, factors.panel)
    else:
        gemm_rows(&gemm, factors.lines, strips.count)
