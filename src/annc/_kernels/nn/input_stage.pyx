"""The input stage, which is the only way from the caller's rows into a network.

Prediction and training reach the first layer through these functions alone. So another kind of
input, such as a lookup of weight rows, is added here, and `backward` can give it its deltas.
"""


cdef inline void load_inputs(
    const Net* net, const ArrayView* array, Selection rows, Matrix out
) noexcept nogil:
    """Writes what the first layer sees of these rows: (rows, inputs)."""
    if net.embedding:
        embed(net.embedding, array, rows, out)
    else:
        gather(array, rows, out)


cdef inline const char* inputs_in_place(
    const Net* net, const ArrayView* array, Py_ssize_t first
) noexcept nogil:
    """Where the rows from `first` on lie, if `load_inputs` would only copy them. Else NULL."""
    if net.embedding or not is_verbatim(array):
        return NULL
    return array.data + first * array.row_stride


cdef inline void first_layer(
    const Net* net, const ArrayView* array, Selection rows, Block* block
) noexcept nogil:
    """Fills the block's inputs, which the gradient needs, and the first layer's net inputs."""
    load_inputs(net, array, rows, values_at(block, &net.first.inputs))
    linear_layer(net, net.first, block)


cdef inline void first_layer_strips(
    const Net* net, const ArrayView* array, Selection rows, Block* block, Matrix inputs, Span strips
) noexcept nogil:
    """As `first_layer`, for one thread's strips of a wide layer and its own copy of the inputs."""
    load_inputs(net, array, rows, inputs)
    linear_strips(net, net.first, scalars(inputs), block, strips, NULL)


cdef inline void first_layer_in_place(
    const Net* net, const ArrayView* array, Py_ssize_t first, Block* block, Prefetch* upcoming
) noexcept nogil:
    """As `first_layer`, for prediction. It does not copy rows that need no conversion."""
    cdef const Layer* layer = net.first
    cdef const char* start = inputs_in_place(net, array, first)
    cdef Py_ssize_t size = sizeof(real)
    cdef Matrix loaded = values_at(block, &layer.inputs)
    cdef Scalars inputs = Scalars(<real*>start, array.row_stride // size, 1)
    if layer.narrow or not start or (<size_t>start | array.row_stride) % size:
        load_inputs(net, array, Selection(NULL, first, block.rows), loaded)
        inputs = scalars(loaded)
    if layer.narrow:
        linear_layer(net, layer, block)
    else:
        linear_strips(net, layer, inputs, block, Span(0, layer.strips), upcoming)
