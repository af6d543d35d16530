"""Losses, and the output deltas (the loss's derivatives by the net inputs) that they give."""

from libc.math cimport NAN, log


cdef enum:
    SQUARED_ERROR
    ABSOLUTE_ERROR
    HUBER
    CROSS_ENTROPY
    POISSON
    GAMMA
    QUANTILE
    GIVEN  # the "targets" are the derivatives of the caller's own loss by the outputs

LOSSES = {
    "squared_error": SQUARED_ERROR, "absolute_error": ABSOLUTE_ERROR, "huber": HUBER,
    "cross_entropy": CROSS_ENTROPY, "poisson": POISSON, "gamma": GAMMA, "quantile": QUANTILE,
}

cdef struct LossInputs:
    # The matrices have a row for each row of the block's scratch memory.
    int loss
    real lowest_target
    real highest_target
    Matrix targets
    Matrix weights  # of each target; no data when unweighted
    bint weighs_targets  # whether those may differ within a row
    Matrix totals  # gets two vectors a row, whose lanes add up to its loss and its squared error
    const vec* error_units  # the relative size of each output in the user's units
    const vec* quantiles  # of each output
    real batch_factor  # one over the rows in the batch


cdef inline bint takes_net_inputs(const LossInputs* criterion, const Net* net) noexcept nogil:
    """Whether the loss needs neither the last layer's outputs nor its slopes."""
    return criterion.loss in (CROSS_ENTROPY, POISSON, GAMMA) or net.last.activation.kind == LINEAR


cdef inline vec elementwise_loss(
    const int loss, vec target, const vec* quantile, vec* output, vec* slope
) noexcept nogil:
    """Returns the loss, and sets its derivative by `output`.

    Cross-entropy, Poisson and gamma take a net input, so they stay exact where the output
    underflows, and they replace it with the output.
    """
    cdef vec x = output[0], error = x - target, value, one = splat(1)
    if loss == SQUARED_ERROR or loss == HUBER:
        slope[0] = clip(error, 1) if loss == HUBER else error
        return slope[0] * multiply_add(splat(-0.5), slope[0], error)
    if loss == ABSOLUTE_ERROR:
        slope[0] = sign_of(error)
        return magnitude(error)
    if loss == QUANTILE:
        value = only(below(splat(0), error), one) - quantile[0]
        slope[0] = value * magnitude(sign_of(error))
        return value * error
    if loss == CROSS_ENTROPY:
        value = softplus_of(x, output) - x * target
        slope[0] = output[0] - target
        return value
    if loss == POISSON:
        output[0] = unbounded_exp(x)
        slope[0] = output[0] - target
        return output[0] - target * x
    if loss == GAMMA:
        value = unbounded_exp(-x)
        output[0], slope[0] = one / value, one - target * value
        return multiply_add(target, value, x)
    slope[0] = target
    return splat(0 if loss == GIVEN else NAN)


cdef inline void through_softmax(const vec* outputs, vec* deltas, Py_ssize_t strips) noexcept nogil:
    """Turns derivatives by a softmax's outputs into derivatives by its net inputs."""
    cdef Py_ssize_t strip
    cdef vec mean = splat(0)
    for strip in range(strips):
        mean = multiply_add(outputs[strip], deltas[strip], mean)
    mean = sum_of_lanes(mean)
    for strip in range(strips):
        deltas[strip] = outputs[strip] * (deltas[strip] - mean)


cdef inline vec weighed(
    const LossInputs* criterion, Py_ssize_t row, Py_ssize_t strip, vec value
) noexcept nogil:
    """A weight of zero hides even a value that is not finite."""
    if not criterion.weights.data:
        return value
    cdef vec weight = at(criterion.weights, row, strip)[0]
    return only(below(splat(0), weight), weight * value)


cdef inline vec weighed_square(
    const LossInputs* criterion, Py_ssize_t row, Py_ssize_t strip, vec error
) noexcept nogil:
    error *= criterion.error_units[strip]
    return weighed(criterion, row, strip, error * error)


cdef inline Row softmax_loss(
    const Layer* layer, vec* outputs, vec* deltas, const LossInputs* criterion, Py_ssize_t row
) noexcept nogil:
    """Cross-entropy, as `row_loss`. A target's own weight multiplies its term."""
    cdef Py_ssize_t strip, strips = layer.outputs.strips
    cdef const vec* targets = at(criterion.targets, row, 0)
    cdef vec target, error, total = splat(0), squares = splat(0), mass = splat(0)
    cdef vec log_sum = splat(<real>log(lane(softmax_row(outputs, layer.outputs.width, deltas), 0)))
    for strip in range(strips if criterion.weighs_targets else 0):
        mass += weighed(criterion, row, strip, targets[strip])
    for strip in range(strips):
        target = weighed(criterion, row, strip, targets[strip])
        error = outputs[strip] - targets[strip]
        total = multiply_add(target, log_sum - deltas[strip], total)
        squares += weighed_square(criterion, row, strip, error)
        if criterion.weighs_targets:
            error = outputs[strip] * sum_of_lanes(mass) - target
        else:
            error = weighed(criterion, row, strip, error)
        deltas[strip] = error * splat(criterion.batch_factor)
    at(criterion.totals, row, 0)[0], at(criterion.totals, row, 1)[0] = total, squares
    return row_in(deltas, strips)


cdef inline Row row_loss(
    const int loss, const Layer* layer, Row outputs, vec* slopes, const LossInputs* criterion,
    Py_ssize_t row
) noexcept nogil:
    """Records the row's loss, and returns the deltas that it puts in place of the slopes."""
    cdef bint softmax = layer.activation.kind == SOFTMAX
    if softmax and loss == CROSS_ENTROPY:
        return softmax_loss(layer, outputs.data, slopes, criterion, row)
    cdef bint activates = loss in (CROSS_ENTROPY, POISSON, GAMMA)
    cdef const vec* targets = at(criterion.targets, row, 0)
    cdef vec output, value, slope, total = splat(0), squares = splat(0)
    cdef Row deltas = row_in(slopes, outputs.strips)
    cdef Py_ssize_t strip
    cdef mask used
    for strip in range(outputs.strips):
        output = strip_of(outputs, strip)
        value = elementwise_loss(loss, targets[strip], criterion.quantiles + strip, &output, &slope)
        if activates:
            used = lanes_used(layer.outputs.width, strip)
            value, slope, output = only(used, value), only(used, slope), only(used, output)
            outputs.data[strip] = output
        elif not (softmax or layer.activation.kind == LINEAR):
            slope *= slopes[strip]
        slope = weighed(criterion, row, strip, slope)
        put_strip(&deltas, strip, slope * splat(criterion.batch_factor))
        total += weighed(criterion, row, strip, value)
        squares += weighed_square(criterion, row, strip, output - targets[strip])
    if softmax:
        through_softmax(outputs.data, deltas.data, deltas.strips)
        deltas = row_in(deltas.data, deltas.strips)
    at(criterion.totals, row, 0)[0], at(criterion.totals, row, 1)[0] = total, squares
    return deltas


cdef inline void block_loss(
    const int loss, const Layer* layer, Block* block, LossInputs criterion
) noexcept nogil:
    cdef Py_ssize_t row, strips = layer.outputs.strips
    cdef Matrix outputs = values_at(block, &layer.outputs)
    cdef Matrix slopes = deltas_at(block, &layer.outputs)
    for row in range(block.rows):
        row_loss(
            loss, layer, row_in(at(outputs, row, 0), strips), at(slopes, row, 0), &criterion,
            block.first + row,
        )


cdef inline void compute_loss(
    const Net* net, Block* block, const LossInputs* criterion
) noexcept nogil:
    """Records each row's loss, and leaves the output deltas."""
    if criterion.loss == SQUARED_ERROR:  # the commonest two get loops of their own
        block_loss(SQUARED_ERROR, net.last, block, criterion[0])
    elif criterion.loss == CROSS_ENTROPY:
        block_loss(CROSS_ENTROPY, net.last, block, criterion[0])
    else:
        block_loss(criterion.loss, net.last, block, criterion[0])
