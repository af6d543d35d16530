"""Losses, the backward pass and the update, with a network in each lane."""


cdef struct MemberData:
    MemberArray inputs
    MemberArray targets
    MemberArray weights

cdef struct LaneLoop:
    # What a `Loop` needs besides, to take a group of networks through a block.
    LaneBlock block
    Matrix targets
    Matrix weights  # no data when unweighted
    vec* error_units  # for each output
    vec* gradient
    vec* rates  # one vector
    double[MAX_LANES] loss  # summed over the rows
    double[MAX_LANES] squared_error

cdef struct Totals:
    vec loss
    vec squares


cdef inline Py_ssize_t lane_loop_size(const Members* members) noexcept nogil:
    cdef Py_ssize_t outputs = members.net.last.outputs.width
    cdef Py_ssize_t own = (2 * LANE_BLOCK_ROWS + 1) * outputs + 1 + members.group_size
    return lane_block_size(members.net) + own


cdef void take_lane_loop(
    LaneLoop* lanes, const Members* members, const Loop* loop, vec* cursor
) noexcept nogil:
    cdef Py_ssize_t outputs = members.net.last.outputs.width
    lanes.block = take_lane_block(members.net, &cursor, loop.dataset.rows)
    lanes.targets = Matrix(take(&cursor, LANE_BLOCK_ROWS * outputs), outputs, 1)
    lanes.weights = Matrix(take(&cursor, LANE_BLOCK_ROWS * outputs), outputs, 1)
    lanes.error_units, lanes.rates = take(&cursor, outputs), take(&cursor, 1)
    lanes.gradient = cursor
    if not loop.dataset.weighted:
        lanes.weights = no_matrix()


cdef inline int role_of(const Loop* loop) noexcept nogil:
    """Of its targets."""
    if loop.dataset.labelled:
        return AS_GIVEN
    return AS_GRADIENTS if loop.criterion.loss == GIVEN else AS_TARGETS


cdef void read_lanes(
    Loop* loop, LaneLoop* lanes, const Members* members, Span group, const MemberData* data
) noexcept nogil:
    """The block's inputs, and a target and any weight for each output."""
    cdef Selection rows = rows_of(loop, &loop.block)
    cdef vec* room = lanes.block.gathered
    cdef Py_ssize_t row, unit, width = loop.net.last.outputs.width
    cdef vec* targets
    cdef vec* weights
    cdef vec label
    gather_lanes(members, group, &data.inputs, AS_INPUTS, rows, room, lanes.block.inputs)
    gather_lanes(members, group, &data.targets, role_of(loop), rows, room, lanes.targets)
    for row in range(rows.count if loop.dataset.labelled else 0):
        targets = at(lanes.targets, row, 0)
        label = targets[0]
        for unit in range(width):
            targets[unit] = only(below(magnitude(label - splat(unit)), splat(0.5)), splat(1))
    if not lanes.weights.data:
        return
    gather_lanes(members, group, &data.weights, AS_GIVEN, rows, room, lanes.weights)
    for row in range(rows.count):
        targets, weights = at(lanes.targets, row, 0), at(lanes.weights, row, 0)
        for unit in range(width):
            weights[unit] = weights[unit if loop.criterion.weighs_targets else 0]
            targets[unit] = only(below(splat(0), weights[unit]), targets[unit])


cdef inline vec weighed_unit(const vec* weights, Py_ssize_t unit, vec value) noexcept nogil:
    """As `weighed`."""
    return only(below(splat(0), weights[unit]), weights[unit] * value) if weights else value


cdef inline void unit_losses(
    const int loss, const Loop* loop, const LaneLoop* lanes, Py_ssize_t row, vec* outputs,
    vec* deltas, Totals* totals
) noexcept nogil:
    """As row_loss. It adds to the totals."""
    cdef const Layer* layer = loop.net.last
    cdef const vec* targets = at(lanes.targets, row, 0)
    cdef const vec* weights = at(lanes.weights, row, 0) if lanes.weights.data else NULL
    cdef Py_ssize_t unit, width = layer.outputs.width
    cdef bint softmax = layer.activation.kind == SOFTMAX
    cdef bint has_slopes = not (softmax or takes_net_inputs(&loop.criterion, loop.net))
    cdef vec value, slope, quantile, log_sum = splat(0), mass = splat(0), mean = splat(0)
    if softmax and loss == CROSS_ENTROPY:
        log_sum = log_of_sum(softmax_units(outputs, width, deltas))
        for unit in range(width):
            mass += weighed_unit(weights, unit, targets[unit])
    for unit in range(width):
        if softmax and loss == CROSS_ENTROPY:
            value = targets[unit] * (log_sum - deltas[unit])
            slope = weighed_unit(weights, unit, outputs[unit] - targets[unit])
            if loop.criterion.weighs_targets:
                slope = outputs[unit] * mass - weighed_unit(weights, unit, targets[unit])
        else:
            quantile = splat((<const real*>loop.criterion.quantiles)[unit])
            value = elementwise_loss(loss, targets[unit], &quantile, outputs + unit, &slope)
            slope = weighed_unit(weights, unit, slope * deltas[unit] if has_slopes else slope)
        deltas[unit] = slope * splat(loop.criterion.batch_factor)
        mean = multiply_add(outputs[unit], deltas[unit], mean)
        totals.loss += weighed_unit(weights, unit, value)
        value = (outputs[unit] - targets[unit]) * lanes.error_units[unit]
        totals.squares += weighed_unit(weights, unit, value * value)
    for unit in range(width if softmax and loss != CROSS_ENTROPY else 0):
        deltas[unit] = outputs[unit] * (deltas[unit] - mean)


cdef inline Py_ssize_t forward_to_deltas(
    Loop* loop, LaneLoop* lanes, const LaneBlock* block, Py_ssize_t first, Totals* totals
) noexcept nogil:
    """For the block's rows from `first` on. Returns the place of the outputs in a row."""
    cdef bint raw = takes_net_inputs(&loop.criterion, loop.net)
    cdef Py_ssize_t row, place = forward_members(
        loop.net, loop.rule.parameters, block, active_dropout(loop), raw
    )
    cdef vec* outputs
    cdef vec* deltas
    for row in range(block.rows):
        outputs, deltas = at(block.values, row, place), at(block.deltas, row, place)
        if loop.criterion.loss == SQUARED_ERROR:
            unit_losses(SQUARED_ERROR, loop, lanes, first + row, outputs, deltas, totals)
        else:
            unit_losses(loop.criterion.loss, loop, lanes, first + row, outputs, deltas, totals)
    return place


cdef void backward_members(
    Loop* loop, LaneLoop* lanes, const LaneBlock* block, Py_ssize_t place, Py_ssize_t offset
) noexcept nogil:
    """Passes the deltas back, adds to the gradient, and updates at the batch's end.

    `offset` counts all the parameters.
    """
    cdef const Layer* layer = loop.net.last
    cdef Matrix inputs, deltas, earlier, gradient
    cdef Py_ssize_t width, lines
    cdef UpdateRule for_bias = for_biases(loop.rule)
    cdef bint updates = loop.closes_batch and loop.mode == TRAIN
    cdef Gemm gemm
    while layer >= loop.net.first:
        width, lines = layer.outputs.width, layer.inputs.width
        deltas = corner(block.deltas, 0, place)
        offset, place = offset - (lines + 1) * width, place - (lines + 1)
        inputs = corner(block.values, 0, place) if layer > loop.net.first else block.inputs
        if layer >= loop.lowest:
            earlier = corner(block.deltas, 0, place)
            gemm = Gemm(
                vectors(deltas), Matrix(loop.rule.parameters + offset, 1, width), width,
                no_matrix(), earlier, earlier, NULL, NULL,
            )
            gemm_lanes(&gemm, block.rows, lines)
        if not loop.frozen[layer - loop.net.first]:
            gradient = Matrix(lanes.gradient + offset, width, 1)
            gemm = Gemm(
                vectors(transposed(inputs)), deltas, block.rows, no_matrix(), no_matrix(), gradient,
                NULL, NULL,
            )
            if not loop.opens_batch:
                gemm.start = gradient
            gemm_lanes(&gemm, lines + 1, width)
            if updates:
                update_span(&loop.rule, Span(offset, lines * width), gradient.data)
                update_span(&for_bias, Span(offset + lines * width, width), at(gradient, lines, 0))
        elif updates and loop.rule.average_step:
            update_average(&loop.rule, Span(offset, (lines + 1) * width))
        layer -= 1


cdef inline void learn_row_as(
    const int kind, Loop* loop, const LaneBlock* block, Py_ssize_t place, Py_ssize_t offset
) noexcept nogil:
    """As backward_members for one row. It reads each weight once, and stores no gradient."""
    cdef const Layer* layer = loop.net.last
    cdef UpdateRule rule = loop.rule, for_bias = for_biases(rule)
    cdef Py_ssize_t line, unit, i, width, lines
    cdef vec x, passed, factor = rule.lane_rates[0]
    cdef const vec* inputs
    cdef vec* deltas
    cdef bint learns
    while layer >= loop.lowest - 1:
        width, lines, deltas = layer.outputs.width, layer.inputs.width, block.deltas.data + place
        offset, place = offset - (lines + 1) * width, place - (lines + 1)
        inputs = block.values.data + place if layer > loop.net.first else block.inputs.data
        i, learns = offset, not loop.frozen[layer - loop.net.first]
        for line in range(lines):
            x, passed = inputs[line], splat(0)
            for unit in range(width):
                passed = multiply_add(rule.parameters[i], deltas[unit], passed)
                if learns:
                    update(kind, &rule, i, x * deltas[unit], factor)
                i += 1
            if layer > loop.net.first:
                block.deltas.data[place + line] *= passed
        for unit in range(width if learns else 0):
            update(kind, &for_bias, i + unit, deltas[unit], factor)
        layer -= 1


cdef void learn_row(
    Loop* loop, const LaneBlock* block, Py_ssize_t place, Py_ssize_t size
) noexcept nogil:
    if loop.rule.kind == PLAIN:
        learn_row_as(PLAIN, loop, block, place, size)
    elif loop.rule.kind == MOMENTUM:
        learn_row_as(MOMENTUM, loop, block, place, size)
    elif loop.rule.kind == NESTEROV:
        learn_row_as(NESTEROV, loop, block, place, size)
    elif loop.rule.kind == ADAM:
        learn_row_as(ADAM, loop, block, place, size)
    if loop.rule.average_step:
        update_average(&loop.rule, Span(0, size))


cdef void pass_lane_block(
    Loop* loop, LaneLoop* lanes, const Members* members, Span group, const MemberData* data
) noexcept nogil:
    """As pass_block."""
    cdef Totals totals = Totals(splat(0), splat(0))
    cdef LaneBlock block = lanes.block
    cdef Py_ssize_t row, place
    cdef int i
    cdef bint online = is_online(loop)
    loop.block.rows = min(loop.block.rows, <Py_ssize_t>LANE_BLOCK_ROWS)
    if online:
        loop.criterion.batch_factor = 1
    else:
        trim_to_batch(loop)
    choose_rows(loop)
    read_lanes(loop, lanes, members, group, data)
    block.rows = 1 if online else loop.block.rows
    for row in range(loop.block.rows if online else 1):
        block.inputs = corner(lanes.block.inputs, row, 0)
        if loop.mode == TRAIN and (online or loop.closes_batch):
            begin_iteration(loop)
        place = forward_to_deltas(loop, lanes, &block, row, &totals)
        if online:
            learn_row(loop, &block, place, members.group_size)
            loop.dropout.first_position += 1
        elif loop.mode != EVALUATE:
            backward_members(loop, lanes, &block, place, members.group_size)
    for i in range(LANES):
        lanes.loss[i] += lane(totals.loss, i)
        lanes.squared_error[i] += lane(totals.squares, i)
