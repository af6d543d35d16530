"""Derivatives of the outputs, from a backward pass for each (row, output) pair."""

from libc.string cimport memcpy, memset


cdef void seed_output(const Net* net, Block* row, Py_ssize_t output, Block* pair) noexcept nogil:
    """Readies `pair` for a backward pass that differentiates one output of a row."""
    cdef const Layer* layer = net.first
    while layer < net.last:
        memcpy(
            deltas_at(pair, &layer.outputs).data, deltas_at(row, &layer.outputs).data,
            layer.outputs.strips * sizeof(vec),
        )
        layer += 1
    cdef vec* deltas = deltas_at(pair, &layer.outputs).data
    memset(deltas, 0, layer.outputs.strips * sizeof(vec))
    if layer.activation.kind == SOFTMAX:
        (<real*>deltas)[output] = 1
        through_softmax(values_at(row, &layer.outputs).data, deltas, layer.outputs.strips)
    else:
        (<real*>deltas)[output] = (<real*>deltas_at(row, &layer.outputs).data)[output]


cdef void differentiate_pairs(
    const Net* net, Block* block, Py_ssize_t first_pair, Block* pairs, vec* panel, bint to_inputs
) noexcept nogil:
    """Fills `pairs` with the deltas of (row, output) pairs, numbered through the block."""
    cdef Py_ssize_t i, outputs = net.last.outputs.width
    cdef Block row, seeded
    for i in range(pairs.rows):
        row = part_of(block[0], Span((first_pair + i) // outputs, 1))
        seeded = part_of(pairs[0], Span(i, 1))
        seed_output(net, &row, (first_pair + i) % outputs, &seeded)
    backward(net, pairs, panel, net.first + (not to_inputs))


cdef void write_jacobian(
    Prediction* job, Block* block, Py_ssize_t first, vec* spare
) noexcept nogil:
    cdef const Net* net = job.net
    cdef Py_ssize_t inputs = net.first.inputs.width, outputs = net.last.outputs.width
    cdef Py_ssize_t i, j, pair, done = 0
    cdef const double* factors = job.inputs.rescaling.factors
    cdef Units units = job.units
    cdef void* out = job.jacobian
    cdef const real* slopes
    cdef double slope, spread
    cdef Block pairs = Block(NULL, spare + net.panel_size, job.pair_capacity, 0, 0, NULL, True)
    while done < block.rows * outputs:
        pairs.rows = min(pairs.capacity, block.rows * outputs - done)
        differentiate_pairs(net, block, done, &pairs, spare, True)
        for i in range(pairs.rows):
            pair = first * outputs + done + i
            slopes = <real*>at(deltas_at(&pairs, &net.first.inputs), i, 0)
            spread = units.scales[pair % outputs] if units.scales else 1
            for j in range(inputs):
                slope = slopes[j] * factors[j] if factors else slopes[j]
                put_result(out, pair * inputs + j, slope * spread, units)
        done += pairs.rows
