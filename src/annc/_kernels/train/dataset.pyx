"""A dataset: reading blocks of its rows, and checking their values."""

cimport numpy as cnp
from libc.math cimport INFINITY, fabs


cdef struct Dataset:
    Py_ssize_t rows
    ArrayView inputs
    ArrayView targets
    ArrayView weights
    bint labelled  # the targets are class indices
    bint weighted

cdef struct Magnitudes:
    # The largest, after scaling. Infinite where a value is unusable.
    double inputs
    double targets

cdef double PROBABILITY_SUM_TOLERANCE = 1e-3


cdef int open_dataset(
    Dataset* dataset, const Net* net, NativeScaling scaling, cnp.ndarray inputs,
    cnp.ndarray targets, cnp.ndarray weights, bint are_gradients
) except -1:
    """The weights may be None. The arrays and the scaling must outlive `dataset`.

    An embedding has opened the inputs already.
    """
    cdef Py_ssize_t outputs = net.last.outputs.width
    if not net.embedding:
        open_view(&dataset.inputs, inputs, net.first.inputs.width, scaling.inputs)
    dataset.rows = dataset.inputs.rows
    dataset.labelled = net.last.activation.kind == SOFTMAX and not are_gradients and (
        cnp.PyArray_SIZE(targets) == dataset.rows
    )
    if dataset.labelled:
        open_view(&dataset.targets, targets, 1, no_rescaling())
    else:
        open_view(
            &dataset.targets, targets, outputs,
            scaling.gradients if are_gradients else scaling.targets,
        )
    dataset.weighted = weights is not None
    if dataset.weighted:
        open_view(
            &dataset.weights, weights, outputs if is_readable(weights, outputs) else 1,
            no_rescaling(),
        )
    if dataset.targets.rows != dataset.rows or (
        dataset.weighted and dataset.weights.rows != dataset.rows
    ):
        raise ValueError("the inputs, targets and weights differ in their rows")
    return 0


cdef void expand_labels(Matrix targets, Py_ssize_t rows, const RowLayout* level) noexcept nogil:
    """Turns the class index in each row's first lane into a one-hot row, or zeros if it is none."""
    cdef Py_ssize_t row, strip
    cdef vec distance
    cdef mask used = last_lanes_used(level.width)
    for row in range(rows):
        distance = lane_numbers() - splat(lane(at(targets, row, 0)[0], 0))
        for strip in range(level.strips):
            at(targets, row, strip)[0] = only(below(magnitude(distance), splat(REAL_MIN)), splat(1))
            distance += splat(LANES)
        at(targets, row, level.strips - 1)[0] = only(used, at(targets, row, level.strips - 1)[0])


cdef void gather_weights(
    const Dataset* dataset, const RowLayout* level, Selection rows, Matrix weights, Matrix targets
) noexcept nogil:
    """One for each target. A target whose weight is zero may be anything, so it is cleared."""
    cdef Py_ssize_t row, strip
    cdef vec weight, shared
    gather(&dataset.weights, rows, weights)
    for row in range(rows.count):
        shared = splat(lane(at(weights, row, 0)[0], 0))
        for strip in range(level.strips):
            if dataset.weights.columns == 1:
                at(weights, row, strip)[0] = only(lanes_used(level.width, strip), shared)
            weight = at(weights, row, strip)[0]
            if not dataset.labelled:
                at(targets, row, strip)[0] = only(
                    below(splat(0), weight), at(targets, row, strip)[0]
                )


cdef inline void gather_targets(
    const Dataset* dataset, const Net* net, Selection rows, Block* block,
    const LossInputs* criterion
) noexcept nogil:
    cdef Matrix targets = corner(criterion.targets, block.first, 0)
    gather(&dataset.targets, rows, targets)
    if dataset.labelled:
        expand_labels(targets, rows.count, &net.last.outputs)
    if dataset.weighted:
        gather_weights(
            dataset, &net.last.outputs, rows, corner(criterion.weights, block.first, 0), targets
        )


cdef bint targets_are_in_range(
    const LossInputs* criterion, const Layer* layer, Py_ssize_t count, bint labelled
) noexcept nogil:
    """Of those that have weight. A softmax's must also sum to one, unless some were cleared."""
    cdef vec lowest = splat(criterion.lowest_target), highest = splat(criterion.highest_target)
    cdef Py_ssize_t row, strip, width = layer.outputs.width
    cdef vec value, total, counted, excess = splat(0), one = splat(1)
    cdef mask used
    for row in range(count):
        total = counted = splat(0)
        for strip in range(layer.outputs.strips):
            value, used = at(criterion.targets, row, strip)[0], lanes_used(width, strip)
            if criterion.weights.data:
                used = below(splat(0), at(criterion.weights, row, strip)[0])
            excess = at_least(excess, only(used, at_least(lowest - value, value - highest)))
            total, counted = total + value, counted + only(used, one)
        if (
            layer.activation.kind == SOFTMAX
            and fabs(lane(sum_of_lanes(total), 0) - 1) > PROBABILITY_SUM_TOLERANCE
            and lane(sum_of_lanes(counted), 0) >= (1 if labelled else width)
        ):
            return False
    return lane(largest_lane(excess), 0) <= 0


cdef void check_block(
    const Net* net, const Block* block, const LossInputs* criterion, bint labelled,
    Magnitudes* largest
) noexcept nogil:
    """Raises `largest` to what a block of gathered rows holds."""
    cdef const RowLayout* inputs = &net.first.inputs
    cdef Py_ssize_t strips = net.last.outputs.strips
    largest.inputs = max(
        largest.inputs, largest_magnitude(values_at(block, inputs), block.rows, inputs.strips)
    )
    largest.targets = max(largest.targets, largest_magnitude(criterion.targets, block.rows, strips))
    if criterion.loss == GIVEN:
        return
    if not targets_are_in_range(criterion, net.last, block.rows, labelled):
        largest.targets = INFINITY
