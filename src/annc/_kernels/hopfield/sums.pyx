"""Every neuron's coarse sum under a square matrix.

The sums are linear in the state and exact. So those of a state near a stored pattern are the
pattern's, plus a row of the matrix for each cell that differs.
"""

from libc.math cimport fabs
from libc.stdint cimport int8_t, int16_t, int32_t, uint32_t, uint64_t


cdef struct Difference:
    # How a state differs from `sign` times another, whose sums are known.
    const int8_t* known
    const int32_t* sums
    int sign
    uint32_t* cells
    Py_ssize_t count

cdef enum:
    ROWS_PER_PASS = 16  # few enough for the processor to follow each through memory
    NEAR_SHARE = 3  # past a third of the cells, the whole product is faster


cdef inline void add_rows(
    const Weights* weights, const Difference* change, const int8_t* state, int32_t* sums
) noexcept nogil:
    cdef Py_ssize_t i, k, count, first = 0, strips = <size_t>weights.width // WORD_LANES
    cdef word_lanes[ROWS_PER_PASS] steps
    cdef const int16_t* rows[ROWS_PER_PASS]
    cdef word_lanes total
    cdef word_lanes* out = <word_lanes*>sums
    for i in range(strips):
        out[i] = (<word_lanes*>change.sums)[i] * splat_word(change.sign)
    while first < change.count:
        count = min(change.count - first, <Py_ssize_t>ROWS_PER_PASS)
        for k in range(count):
            i = change.cells[first + k]
            steps[k] = splat_word(state[i] - change.sign * change.known[i] & 0xFFFF)
            rows[k] = weights.coarse + i * weights.width
        for i in range(strips):
            total = out[i]
            for k in range(count):
                total += word_products(widened(rows[k] + i * WORD_LANES), steps[k])
            out[i] = total
        first += count


cdef bint sums_from_pattern(
    const Weights* weights, Probe* probe, const int8_t* state, uint32_t* cells, Py_ssize_t limit
) noexcept nogil:
    """Returns False, and does nothing, unless a pattern differs in fewer cells than the limit."""
    cdef Py_ssize_t i, word, nearest = 0, count = weights.neurons
    cdef uint64_t differing
    if not weights.pattern_sums:
        return False
    for i in range(weights.patterns):
        if fabs(probe.overlaps[i]) > fabs(probe.overlaps[nearest]):
            nearest = i
    if count + probe.blanks - fabs(probe.overlaps[nearest]) >= 2 * limit:
        return False
    cdef Difference change = Difference(
        weights.signs + nearest * count, weights.pattern_sums + nearest * weights.width,
        -1 if probe.overlaps[nearest] < 0 else 1, cells, 0,
    )
    for word in range(weights.words):  # measure_overlaps has left the state's bits
        differing = probe.bits[word] ^ weights.bits[nearest * weights.words + word]
        differing = differing if change.sign > 0 else ~differing
        differing |= ~probe.bits[weights.words + word]
        differing &= ~<uint64_t>0 >> max(0, 64 * (word + 1) - count)
        while differing:
            cells[change.count] = <uint32_t>(64 * word + lowest_bit(differing))
            change.count, differing = change.count + 1, differing & differing - 1
    add_rows(weights, &change, state, probe.sums)
    return True


cdef void fill_sums(const Weights* weights, Probe** probes, Py_ssize_t count) noexcept nogil:
    """Several probes take their turns at a group's rows while those are in the cache."""
    cdef Py_ssize_t[GROUP] group
    cdef Py_ssize_t i, k
    for i in range(ceiling_ratio(weights.neurons, INT_LANES) if count else 0):
        for k in range(INT_LANES):
            group[k] = min(i * INT_LANES + k, weights.neurons - 1)
        for k in range(count):
            (<ints*>probes[k].sums)[i] = coarse_sums(weights, probes[k], group)
