"""One state of the network, with the sources that its fields are computed from.

Under the sign a cell is an int8: +1, -1, or 0 while it is blank. Under the saturated linear
activation it is a double, called a level, and nothing is rounded.
"""

from libc.math cimport fabs
from libc.stdint cimport int8_t, int16_t, int32_t, uint8_t, uint64_t

ctypedef fused cell:
    int8_t
    double

cdef struct Probe:
    double* overlaps  # with each pattern
    int16_t* coarse  # the sources, rounded towards zero
    bint lossless  # whether those are the exact overlaps, so that the others are not kept current
    int32_t* sums  # every neuron's coarse sum, or NULL where each is computed when it is needed
    uint64_t* bits  # scratch for two rows of bits
    const uint8_t* clamped  # or NULL
    Py_ssize_t blanks
    bint filling_blanks  # whether a blank cell with no field becomes +1

cdef enum:
    GROUP = 8  # the most neurons whose sums are taken together; INT_LANES are

cdef double LEVEL_TOLERANCE = 1e-9  # a level that would move by no more stays where it is


cdef inline void* reserve(char* base, Py_ssize_t* used, Py_ssize_t size) noexcept nogil:
    """Hands out whole cache lines. With no base it only counts them."""
    cdef Py_ssize_t start = used[0]
    used[0] += vectors_for(size) * sizeof(vec)
    return base + start if base else NULL


cdef void lay_out_probe(
    const Weights* weights, Probe* probe, bint levels, char* base, Py_ssize_t* used
) noexcept nogil:
    """The memory must be zeroed, for the padding."""
    probe.overlaps = <double*>reserve(
        base, used, max(weights.patterns, weights.width) * sizeof(double)
    )
    probe.coarse = <int16_t*>reserve(base, used, weights.width * sizeof(int16_t))
    probe.bits = <uint64_t*>reserve(base, used, 2 * weights.words * sizeof(uint64_t))
    probe.lossless = weights.factored and weights.source_unit == 1 and not levels
    probe.sums, probe.clamped = NULL, NULL


cdef inline double current_overlap(const Probe* probe, Py_ssize_t pattern) noexcept nogil:
    return probe.coarse[pattern] if probe.lossless else probe.overlaps[pattern]


cdef void measure_overlaps(const Weights* weights, Probe* probe, const cell* state) noexcept nogil:
    """Also counts the blanks."""
    cdef Py_ssize_t i, filled = 0, count = weights.neurons, words = weights.words
    cdef uint64_t* negative = probe.bits
    cdef uint64_t* counted = probe.bits + words
    if cell is double:
        for i in range(weights.patterns):
            probe.overlaps[i] = exact_dot(<int8_t*>weights.signs + i * count, <double*>state, count)
    else:
        pack_bits(state, count, 0, counted)
        pack_bits(state, count, 1, negative)
        for i in range(words):
            filled += count_bits(counted[i])
        probe.blanks = count - filled
        for i in range(weights.patterns):
            probe.overlaps[i] = filled - 2 * disagreements(
                weights.bits + i * words, negative, counted, words
            )


cdef inline void round_overlaps(const Weights* weights, Probe* probe) noexcept nogil:
    cdef Py_ssize_t i
    cdef double scale = 1 / weights.source_unit
    for i in range(weights.width):
        probe.coarse[i] = <int16_t>(probe.overlaps[i] * scale)


cdef inline ints coarse_sums(
    const Weights* weights, const Probe* probe, const Py_ssize_t* group
) noexcept nogil:
    """Those of INT_LANES neurons, from their rows."""
    cdef ints[GROUP] sums
    cdef const shorts* sources = <shorts*>probe.coarse
    cdef const shorts* table = <shorts*>weights.coarse
    cdef Py_ssize_t i, k, strips = <size_t>weights.width // SHORT_LANES
    for k in range(INT_LANES):
        sums[k] = pair_products(table[group[k] * strips], sources[0])
    for i in range(1, strips):
        for k in range(INT_LANES):
            sums[k] = sums[k] + pair_products(table[group[k] * strips + i], sources[i])
    return lane_totals(sums)


cdef inline int32_t coarse_sum(
    const Weights* weights, const Probe* probe, Py_ssize_t i
) noexcept nogil:
    cdef const int16_t* row = weights.coarse + i * weights.width
    cdef Py_ssize_t j
    cdef int32_t total = 0
    if probe.sums:
        return probe.sums[i]
    for j in range(weights.width & -SHORT_LANES):  # which tells the compiler that there is no tail
        total += row[j] * probe.coarse[j]
    return total


cdef void open_probe(const Weights* weights, Probe* probe, const cell* state) noexcept nogil:
    """Derives the sources from a new state."""
    cdef Py_ssize_t i, blanks = 0
    cdef int16_t* coarse = probe.coarse
    probe.filling_blanks, probe.blanks = False, 0
    if weights.factored:
        measure_overlaps(weights, probe, state)
        round_overlaps(weights, probe)
    elif cell is int8_t:
        for i in range(weights.neurons):
            coarse[i] = state[i]
            blanks += state[i] == 0
        probe.blanks = blanks


cdef inline void set_cell(
    const Weights* weights, Probe* probe, cell* state, Py_ssize_t i, cell value
) noexcept nogil:
    cdef Py_ssize_t j, width = weights.width & -SHORT_LANES
    cdef cell change = value - state[i]
    cdef const int16_t* row
    cdef shorts* coarse = <shorts*>probe.coarse
    cdef double* overlaps = probe.overlaps
    cdef word_lanes* sums = <word_lanes*>probe.sums
    if cell is int8_t:
        probe.blanks -= state[i] == 0
    state[i] = value
    if probe.lossless:
        row = weights.columns + i * width
        for j in range(<Py_ssize_t>(<size_t>width // SHORT_LANES)):
            coarse[j] = coarse[j] + splat_short(<int16_t>change) * (<shorts*>row)[j]
    elif weights.factored:
        row = weights.columns + i * width
        for j in range(width):
            overlaps[j] += change * row[j]
        if cell is int8_t:
            round_overlaps(weights, probe)
    elif cell is int8_t:
        probe.coarse[i], row = value, weights.coarse + i * width
        for j in range(<Py_ssize_t>(<size_t>width // WORD_LANES)):
            sums[j] += word_products(widened(row + j * WORD_LANES), splat_word(change & 0xFFFF))


cdef int8_t next_sign(
    const Weights* weights, const Probe* probe, Py_ssize_t i, int8_t now, double margin
) noexcept nogil:
    """The cell's next value, if its field were weaker by the margin."""
    cdef const Neuron* neuron = weights.neuron_table + i * weights.neuron_step
    cdef double against = (neuron.own_weight + margin) * now
    cdef double field = coarse_sum(weights, probe, i) * neuron.unit - against - neuron.threshold
    if fabs(field) <= neuron.error_bound and neuron.error_bound > neuron.tolerance:
        if weights.source_unit == 1:
            field = exact_sum(weights, i, probe.coarse) - against - neuron.threshold
        else:
            field = exact_sum(weights, i, probe.overlaps) - against - neuron.threshold
    if fabs(field) > neuron.tolerance:
        return 1 if field > 0 else -1
    return 1 if now == 0 and probe.filling_blanks else now


cdef inline double next_level(
    const Weights* weights, const Probe* probe, double* state, Py_ssize_t i
) noexcept nogil:
    cdef const Neuron* neuron = weights.neuron_table + i * weights.neuron_step
    cdef double* sources = probe.overlaps if weights.factored else state
    cdef double field = exact_sum(weights, i, sources) - neuron.own_weight * state[i]
    cdef double level = max(-1.0, min(field - neuron.threshold, 1.0))
    return level if fabs(level - state[i]) > LEVEL_TOLERANCE else state[i]
