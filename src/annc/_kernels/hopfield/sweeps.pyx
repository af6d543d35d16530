"""Sweeps over the cells: in turn, all at once, or only to see whether any would change.

Signs are screened a group at a time, so that the many that plainly stay cost no branch. The
results are those of visiting the cells one by one, whatever the size of a group.
"""

from libc.math cimport ceil, fabs
from libc.stdint cimport int8_t, int32_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef struct Group:
    Py_ssize_t[GROUP] neurons
    unsigned lanes  # a bit for each that is in use
    ints support  # each cell's sign times its coarse sum
    ints safe

cdef struct Changes:
    # What a synchronous step would do.
    void* following
    uint32_t* cells

cdef enum:
    WEIGHTS_WORTH_PREFETCHING = 1 << 20
    VISITS_AHEAD = 16


cdef inline void screen_cells(
    const Weights* weights, const Probe* probe, const int8_t* state, const uint32_t* order,
    Py_ssize_t first, const Py_ssize_t count, Group* group
) noexcept nogil:
    cdef int32_t[GROUP] signs, safe, sums
    cdef Py_ssize_t k
    group.lanes = (1 << count) - 1
    for k in range(INT_LANES):
        group.neurons[k] = 0 if k >= count else order[first + k] if order else first + k
    if probe.sums:
        for k in range(INT_LANES):
            sums[k] = probe.sums[group.neurons[k]]
        group.support = ints_from(sums)
    else:
        group.support = coarse_sums(weights, probe, group.neurons)
    for k in range(INT_LANES):
        signs[k] = state[group.neurons[k]]
    group.support = group.support * ints_from(signs)
    if weights.neuron_step:
        for k in range(INT_LANES):
            safe[k] = weights.safe[group.neurons[k]]
        group.safe = ints_from(safe)
    else:
        group.safe = splat_int(weights.safe[0])


cdef inline void screen(
    const Weights* weights, const Probe* probe, const int8_t* state, const uint32_t* order,
    Py_ssize_t first, Group* group
) noexcept nogil:
    """The group from this position of the order on. Without an order it is that of the cells."""
    if weights.neurons - first >= INT_LANES:
        screen_cells(weights, probe, state, order, first, INT_LANES, group)
    else:
        screen_cells(weights, probe, state, order, first, weights.neurons - first, group)


cdef inline unsigned undecided(const Group* group, int32_t drift) noexcept nogil:
    """The lanes that may change, if the sums have moved by up to `drift` since the screening."""
    return lanes_below(group.support - splat_int(drift), group.safe) & group.lanes


cdef inline unsigned sure_to_flip(const Group* group, int32_t drift) noexcept nogil:
    return lanes_below(group.support + splat_int(drift), splat_int(0) - group.safe)


cdef inline void prefetch_group(
    const Weights* weights, const int8_t* state, const uint32_t* order
) noexcept nogil:
    """The processor cannot guess where a random order leads, but can follow a long row."""
    cdef Py_ssize_t k
    cdef const char* row
    for k in range(INT_LANES):
        row = <char*>(weights.coarse + order[k] * weights.width)
        prefetch(row)
        prefetch(row + CACHE_LINE)
        prefetch(state + order[k])


cdef inline int8_t settle(
    const Weights* weights, const Probe* probe, Py_ssize_t i, int8_t now, bint sure
) noexcept nogil:
    """The next value of a cell that screening left undecided, or found sure to flip."""
    if probe.clamped and probe.clamped[i]:
        return now
    return -now if sure else next_sign(weights, probe, i, now, 0)


cdef inline Py_ssize_t sweep_signs(
    const Weights* shared, Probe* probe, int8_t* state, const uint32_t* order
) noexcept nogil:
    cdef Weights weights = shared[0]  # or each store to an int8 might have changed its fields
    cdef Py_ssize_t i, position, first, changed = 0
    cdef bint far = weights.neurons * weights.width > WEIGHTS_WORTH_PREFETCHING
    cdef Group group
    cdef unsigned lanes, lane_bit
    cdef int32_t drift
    cdef int8_t value
    for position in range(ceiling_ratio(weights.neurons, INT_LANES)):
        first, drift = position * INT_LANES, 0
        if far and first + VISITS_AHEAD + INT_LANES <= weights.neurons:
            prefetch_group(&weights, state, order + first + VISITS_AHEAD)
        screen(&weights, probe, state, order, first, &group)
        lanes = undecided(&group, 0)
        while lanes:
            i, lane_bit = order[first + lowest_bit(lanes)], lanes & -lanes
            lanes ^= lane_bit
            value = settle(shared, probe, i, state[i], sure_to_flip(&group, drift) & lane_bit)
            if value != state[i]:
                set_cell(&weights, probe, state, i, value)
                drift += weights.drift
                lanes = undecided(&group, drift) & -(lane_bit << 1)
                changed += 1
    return changed


cdef inline Py_ssize_t sweep_sums(
    const Weights* shared, Probe* probe, int8_t* state, const uint32_t* order
) noexcept nogil:
    """As sweep_signs, where every sum is at hand, so that screening would gain nothing."""
    cdef Weights weights = shared[0]
    cdef const int32_t* sums = probe.sums
    cdef Py_ssize_t i, position, changed = 0
    cdef int32_t support
    cdef int8_t value
    for position in range(weights.neurons):
        i = order[position]
        support = sums[i] * state[i]
        if support < weights.safe[i]:
            value = settle(shared, probe, i, state[i], support < -weights.safe[i])
            if value != state[i]:
                set_cell(&weights, probe, state, i, value)
                changed += 1
    return changed


cdef inline Py_ssize_t propose_signs(
    const Weights* shared, const Probe* probe, const int8_t* state, Changes changes
) noexcept nogil:
    """No field moves, so a word's worth of cells is screened before any is looked at."""
    cdef Weights weights = shared[0]
    cdef Py_ssize_t i, word, first, place, changed = 0
    cdef Group group
    cdef uint64_t open_cells, sure
    cdef int8_t value
    for word in range(weights.words):
        first, place, open_cells, sure = 64 * word, 0, 0, 0
        while place < min(weights.neurons - first, 64):
            screen(&weights, probe, state, NULL, first + place, &group)
            open_cells |= <uint64_t>undecided(&group, 0) << place
            sure |= <uint64_t>sure_to_flip(&group, 0) << place
            place += INT_LANES
        while open_cells:
            place = lowest_bit(open_cells)
            i, open_cells = first + place, open_cells & open_cells - 1
            value = settle(shared, probe, i, state[i], sure >> place & 1)
            if value != state[i]:
                (<int8_t*>changes.following)[i], changes.cells[changed] = value, <uint32_t>i
                changed += 1
    return changed


cdef Py_ssize_t sweep_levels(
    const Weights* weights, Probe* probe, double* state, const uint32_t* order, Changes* changes
) noexcept nogil:
    cdef Py_ssize_t i, position, changed = 0
    cdef double value
    for position in range(weights.neurons):
        i = order[position] if order else position
        value = next_level(weights, probe, state, i)
        if value == state[i] or probe.clamped and probe.clamped[i]:
            continue
        if order:
            set_cell(weights, probe, state, i, value)
        else:
            (<double*>changes.following)[i], changes.cells[changed] = value, <uint32_t>i
        changed += 1
    return changed


cdef Py_ssize_t sweep_async(
    const Weights* weights, Probe* probe, cell* state, const uint32_t* order
) noexcept nogil:
    """Updates each cell in turn, and returns how many changed."""
    if cell is double:
        return sweep_levels(weights, probe, state, order, NULL)
    else:
        if probe.sums:
            return sweep_sums(weights, probe, state, order)
        # The test lets the compiler drop the screening without an order.
        return sweep_signs(weights, probe, state, order) if order else 0


cdef Py_ssize_t propose_changes(
    const Weights* weights, Probe* probe, cell* state, Changes* changes
) noexcept nogil:
    """Finds the state after a synchronous step, and returns in how many cells it differs."""
    memcpy(changes.following, state, weights.neurons * sizeof(cell))
    if cell is double:
        return sweep_levels(weights, probe, state, NULL, changes)
    else:
        return propose_signs(weights, probe, state, changes[0])


cdef inline bint exceeds_crosstalk(
    const Weights* weights, const Probe* probe, double margin
) noexcept nogil:
    """Whether the state is a Hebbian pattern that all the others together could not disturb."""
    cdef Py_ssize_t i
    cdef double own = 0, total = 0
    if weights.neuron_step:
        return False
    for i in range(weights.patterns):
        own, total = max(own, fabs(probe.overlaps[i])), total + fabs(probe.overlaps[i])
    return own == weights.neurons and own - (total - own) - weights.patterns >= margin


cdef bint is_stable(
    const Weights* weights, Probe* probe, const int8_t* state, double margin
) noexcept nogil:
    """Whether no cell would change, even if every field were weaker by the margin.

    Only Hebbian weights, whose neurons share one unit, can be given a margin.
    """
    cdef Py_ssize_t i, position
    cdef Group group
    cdef unsigned lanes
    cdef int32_t weakening = <int32_t>min(ceil(margin / weights.neuron_table.unit), <double>MAX_SUM)
    open_probe(weights, probe, <int8_t*>state)
    if exceeds_crosstalk(weights, probe, margin):
        return True
    for position in range(ceiling_ratio(weights.neurons, INT_LANES)):
        screen(weights, probe, state, NULL, position * INT_LANES, &group)
        lanes = undecided(&group, weakening)
        while lanes:
            i = position * INT_LANES + lowest_bit(lanes)
            if next_sign(weights, probe, i, state[i], margin) != state[i]:
                return False
            lanes &= lanes - 1
    return True
