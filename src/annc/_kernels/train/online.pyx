"""Learning from one row at a time.

Each stage waits for the one before, so what counts is latency. A strip goes from its weights to
its activation without leaving its register, and no gradient is ever stored.

`thin` says that every level is one strip, which compiles the loops over strips away.
"""


cdef inline Row level_in(const bint thin, vec* data, const RowLayout* level) noexcept nogil:
    """For the values or deltas of a block that holds one row."""
    return row_in(data + level.start, 1 if thin else level.strips)


cdef inline vec apply_matrix(
    const Layer* layer, vec* parameters, bint along_lines, Row x, Py_ssize_t strip, vec start
) noexcept nogil:
    """Adds one strip of x times the stored matrix, or times its transpose."""
    cdef Matrix weights = weights_of(layer, parameters)
    cdef Matrix lines = corner(weights, strip * LANES, 0)
    cdef Py_ssize_t count = layer.lines - strip * LANES
    cdef vec lone = x.last
    if along_lines:
        if layer.lines == 1:
            return multiply_add(splat(lane(lone, 0)), at(weights, 0, strip)[0], start)
        return weighted_sum(
            start, Scalars(<real*>x.data, 0, 1), corner(weights, 0, strip), layer.lines
        )
    if x.strips > 1:
        return start + dot_lines(lines, count, x.data, x.strips)
    if layer.narrow and layer.lines == 1:
        return sum_of_first(multiply_add(weights.data[0], lone, start), layer.inputs.width)
    return start + dot_lines(lines, count, &lone, 1)


cdef inline Row forward_row(
    const bint thin, const Net* net, Row inputs, Block* block, const Dropout* dropout, bint raw
) noexcept nogil:
    """The forward pass, summed in another order than a block's. Returns the outputs."""
    cdef const Layer* layer = net.first
    cdef Row outputs, slopes
    cdef vec x, slope
    cdef Py_ssize_t strip
    cdef int kind
    cdef bint tiled
    while layer <= net.last:
        outputs = level_in(thin, block.values, &layer.outputs)
        slopes = level_in(thin, block.deltas, &layer.outputs)
        kind = LINEAR if raw and layer == net.last else layer.activation.kind
        tiled = outputs.strips >= SUM_RUNS
        if tiled:
            linear(net, layer, Scalars(<real*>inputs.data, 0, 1), block)
        for strip in range(outputs.strips):
            x = outputs.data[strip] if tiled else apply_matrix(
                layer, net.parameters, not layer.narrow, inputs, strip,
                net.parameters[layer.biases + strip],
            )
            x = value_at(kind, layer.activation, x, &slope)
            put_strip(&outputs, strip, only(lanes_used(layer.outputs.width, strip), x))
            put_strip(&slopes, strip, only(lanes_used(layer.outputs.width, strip), slope))
        inputs = outputs
        if kind == SOFTMAX:
            softmax_row(outputs.data, layer.outputs.width, outputs.data)
            inputs = row_in(outputs.data, outputs.strips)
        if dropout and layer < net.last:
            apply_dropout(dropout, net, layer, block[0])
            inputs = row_in(outputs.data, outputs.strips)
        layer += 1
    return inputs


cdef inline void train_row(const bint thin, Loop* loop, Py_ssize_t row) noexcept nogil:
    """Takes its inputs from the loop's block. The other levels reuse one row's memory."""
    cdef const Net* net = loop.net
    cdef const Layer* layer = net.last
    cdef const LossInputs* criterion = &loop.criterion
    cdef Block block = Block(loop.spare, loop.spare + net.row_size, 1, 0, 1, NULL, True)
    cdef vec* gathered = at(values_at(&loop.block, &net.first.inputs), row, 0)
    cdef Row inputs = level_in(thin, gathered, &net.first.inputs)
    begin_iteration(loop)
    cdef Row outputs = forward_row(
        thin, net, inputs, &block, active_dropout(loop), takes_net_inputs(criterion, net)
    )
    loop.dropout.first_position += 1
    cdef vec* slopes = block.deltas + layer.outputs.start
    cdef Row earlier, deltas = row_loss(criterion.loss, layer, outputs, slopes, criterion, row)
    cdef vec passed
    cdef Py_ssize_t strip
    # Each layer is updated as soon as its deltas have been passed back.
    while layer >= loop.lowest - 1:
        earlier = level_in(thin, block.deltas, &layer.inputs)
        for strip in range(earlier.strips if layer >= loop.lowest else 0):
            passed = apply_matrix(layer, net.parameters, layer.narrow, deltas, strip, splat(0))
            put_strip(&earlier, strip, earlier.data[strip] * passed)
        inputs = level_in(thin, block.values if layer > net.first else gathered, &layer.inputs)
        if not loop.frozen[layer - net.first]:
            update_layer(&loop.rule, layer, inputs, deltas)
        deltas = earlier
        layer -= 1
    if loop.rule.average_step:
        update_average(&loop.rule, Span(0, net.size))


cdef void train_online(Loop* loop) noexcept nogil:
    """Reads the block's rows together, then updates from each in turn."""
    cdef Py_ssize_t row
    choose_rows(loop)
    read_rows(loop, &loop.block)
    loop.criterion.batch_factor = 1
    if loop.net.max_strips == 1:
        for row in range(loop.block.rows):
            train_row(True, loop, row)
    else:
        for row in range(loop.block.rows):
            train_row(False, loop, row)
