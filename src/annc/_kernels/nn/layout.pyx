"""Where the parameters and a block's intermediate values lie in memory.

One flat layout serves parameters, gradients and optimiser state. Each layer has a matrix, stored
strip after strip, and then its biases. The matrix of a wide layer has a line for each input, with
the outputs in the lanes. A narrow layer has so few outputs that those lanes would be mostly
padding, so its matrix is the transpose. Padding lanes are zero, here and in every block.
"""

from cpython.exc cimport PyErr_CheckSignals


cdef struct RowLayout:
    # One level of a block: the network's inputs, or one layer's outputs.
    Py_ssize_t width
    Py_ssize_t strips
    Py_ssize_t step  # vectors from one row of a block to the next
    Py_ssize_t start  # the steps of all earlier levels

cdef struct Layer:
    RowLayout inputs
    RowLayout outputs
    Activation activation
    bint narrow
    Py_ssize_t lines  # the stored matrix is lines by strips
    Py_ssize_t strips
    Py_ssize_t weights  # offsets in the flat layout, in vectors
    Py_ssize_t biases

cdef struct Net:
    Layer* first
    Layer* last
    vec* parameters
    Embedding* embedding  # NULL where rows are the inputs themselves
    Py_ssize_t size  # vectors in the flat layout
    Py_ssize_t row_size  # vectors that a row takes over all levels
    Py_ssize_t max_strips  # of any level
    Py_ssize_t panel_size  # vectors that the backward pass needs for transposed weights
    Py_ssize_t row_work  # roughly, the multiply-adds of a row's forward pass
    Py_ssize_t block_rows  # rows that pass through the layers together

cdef struct Block:
    # A range of rows in scratch memory that holds `capacity` of them, level after level.
    vec* values
    vec* deltas  # NULL when only predicting
    Py_ssize_t capacity
    Py_ssize_t first
    Py_ssize_t rows
    vec* pairs  # one thread's room for bfloat16 operands; NULL for products in full precision
    bint needs_slopes  # of every layer; see fused_floor

cdef struct Row:
    # One row at one level. Its last strip is also held in a register, since the way through
    # memory takes as long as three multiply-adds.
    vec* data
    Py_ssize_t strips
    vec last

cdef enum:
    # Tiles that span LANES lines may read this far past the last layer.
    SPARE_VECTORS = LANES
    MAX_BLOCK_ROWS = 128
    CACHED_WEIGHT_BYTES = 1 << 20  # more must be fetched for each block
    MAX_BLOCK_BYTES = 1 << 24


cdef RowLayout row_layout(Py_ssize_t width, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t strips = ceiling_ratio(width, LANES), step = strips
    # Rows a large power of two apart would compete for a few cache sets.
    if strips * sizeof(vec) % (4 * CACHE_LINE) == 0:
        step += vectors_for(1)
    return RowLayout(width, strips, step, start)


cdef void lay_out(Net* net, const Py_ssize_t* widths) noexcept nogil:
    """Fills in the shapes and offsets, given the net's first and last layer."""
    cdef Layer* layer = net.first
    cdef RowLayout inputs = row_layout(widths[0], 0), outputs
    cdef Py_ssize_t widest = 0
    net.size = 0
    while layer <= net.last:
        outputs = row_layout(widths[layer - net.first + 1], inputs.start + inputs.step)
        layer.inputs, layer.outputs = inputs, outputs
        layer.narrow = outputs.width == 1 or (
            outputs.width < 2 * LANES
            and inputs.width >= LANES
            and 8 * outputs.width * inputs.strips <= 7 * inputs.width * outputs.strips
        )
        layer.lines = outputs.width if layer.narrow else inputs.width
        layer.strips = inputs.strips if layer.narrow else outputs.strips
        layer.weights = net.size
        layer.biases = layer.weights + layer.lines * layer.strips
        net.size = layer.biases + outputs.strips
        widest = max(widest, outputs.strips)
        inputs = outputs
        layer += 1
    net.row_size = inputs.start + inputs.step
    net.max_strips = max(widest, net.first.inputs.strips)
    net.panel_size = widest * LANES * TILE_STRIPS
    net.row_work = net.size * LANES + WORK_PER_ROW
    net.block_rows = rows_that_fit(net, MAX_BLOCK_ROWS)


cdef inline Py_ssize_t rows_that_fit(const Net* net, Py_ssize_t wanted) noexcept nogil:
    return max(1, min(
        wanted,
        MAX_BLOCK_WORK // net.row_work,
        MAX_BLOCK_BYTES // (net.row_size * <Py_ssize_t>sizeof(vec)),
    ))


cdef inline bint uses_pairs(const Layer* layer, const Block* block) noexcept nogil:
    """Rounding the operands would cost a smaller layer more than it gains."""
    return HAS_PAIRS and block.pairs != NULL and (
        min(layer.inputs.width, layer.outputs.width) >= 2 * LANES
    )


cdef inline const real* fused_floor(
    const Net* net, const Layer* layer, const Block* block
) noexcept nogil:
    """Not NULL where the products apply the layer's ReLU, and its values stand for its slopes."""
    if block.needs_slopes or layer.activation.kind != RELU or layer.narrow or layer == net.last:
        return NULL
    return &ZERO


cdef inline Py_ssize_t pair_panel_size(const Net* net, const Block* block) noexcept nogil:
    """A block's room for pairs starts with this much for the right operand."""
    return TILE_STRIPS * paired_depth(max(net.max_strips * LANES, block.capacity))


cdef inline Matrix weights_of(const Layer* layer, vec* flat) noexcept nogil:
    return Matrix(flat + layer.weights, 1, layer.lines)


cdef inline Matrix rows_at(vec* data, const Block* block, const RowLayout* level) noexcept nogil:
    return Matrix(data + block.capacity * level.start + block.first * level.step, level.step, 1)


cdef inline Matrix values_at(const Block* block, const RowLayout* level) noexcept nogil:
    return rows_at(block.values, block, level)


cdef inline Matrix deltas_at(const Block* block, const RowLayout* level) noexcept nogil:
    if not block.deltas:
        return no_matrix()
    return rows_at(block.deltas, block, level)


cdef inline Row row_in(vec* data, Py_ssize_t strips) noexcept nogil:
    return Row(data, strips, data[strips - 1])


cdef inline vec strip_of(Row row, Py_ssize_t strip) noexcept nogil:
    return row.data[strip] if strip < row.strips - 1 else row.last


cdef inline void put_strip(Row* row, Py_ssize_t strip, vec value) noexcept nogil:
    """Strips must be put in order."""
    row.data[strip] = row.last = value


cdef inline Block part_of(Block block, Span rows) noexcept nogil:
    block.first += rows.first
    block.rows = rows.count
    return block


cdef inline void exchange(real* stored, real* plain, bint storing) noexcept nogil:
    if storing:
        stored[0] = plain[0]
    else:
        plain[0] = stored[0]


cdef int exchange_parameters(
    const Net* net, vec* flat, real* plain, bint storing, bint interruptible
) except -1:
    """Copies between the flat layout and the public order: per layer, weights then biases."""
    cdef Layer* layer = net.first
    cdef Py_ssize_t source, neuron, line, column
    while layer <= net.last:
        for source in range(layer.inputs.width):
            for neuron in range(layer.outputs.width):
                line, column = (neuron, source) if layer.narrow else (source, neuron)
                exchange(
                    <real*>at(weights_of(layer, flat), line, column // LANES) + column % LANES,
                    plain + neuron,
                    storing,
                )
            plain += layer.outputs.width
            if interruptible and source % 64 == 63:
                PyErr_CheckSignals()
        for neuron in range(layer.outputs.width):
            exchange(<real*>(flat + layer.biases) + neuron, plain + neuron, storing)
        plain += layer.outputs.width
        layer += 1
    return 0
