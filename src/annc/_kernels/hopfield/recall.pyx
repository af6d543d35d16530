"""Takes a batch of probes to their ends, sweep by sweep.

The order of a sweep depends only on the key and the sweep's number. So a probe's result does not
depend on its place in the batch, or on the thread that takes it.
"""

from libc.math cimport NAN, fabs
from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

MODES = ("async", "sync", "textbook")
STATUSES = ("stable", "cycle", "limit")

cdef enum:
    ASYNC
    SYNC
    TEXTBOOK

cdef enum:
    STABLE
    CYCLE
    LIMIT
    RUNNING

cdef enum:
    MAX_PROBES_OPEN = 8
    MAX_ORDERS_KEPT = 16
    MAX_VISITS_KEPT = 1 << 20
    WORK_PER_ROUND = 1 << 25

cdef struct Summary:
    # A row of a float64 array.
    double status
    double sweeps
    double nearest
    double overlap

cdef struct Shard:
    # One thread's probes. It can stop after any sweep, so that Ctrl-C is heard within a probe.
    Span rows  # those left
    bint started  # on the first of them
    Py_ssize_t sweeps  # that changed its state
    Probe* probe  # its place among those that are open
    Probe[MAX_PROBES_OPEN] probes
    Py_ssize_t waiting  # how many are open and not started
    Changes changes
    void* earlier  # the state before the last synchronous step
    uint32_t* orders
    Py_ssize_t[MAX_ORDERS_KEPT] sweep_of_order  # counted from 1

cdef struct Recall:
    const Weights* weights
    const uint8_t* stable_patterns
    int mode
    bint levels
    Py_ssize_t max_sweeps
    uint64_t key
    Py_ssize_t orders_kept
    Py_ssize_t probes_open  # at once, by a shard
    const void* probes
    const uint8_t* clamped  # (probes, neurons), or NULL
    void* states
    Summary* summaries
    void* history  # every state of every probe, or NULL
    const int64_t* history_starts
    Shard* shards[MAX_THREADS]


cdef Shard* lay_out_shard(const Recall* recall, char* base, Py_ssize_t* used) noexcept nogil:
    cdef Shard counted
    cdef Shard* shard = <Shard*>reserve(base, used, sizeof(Shard))
    cdef const Weights* weights = recall.weights
    cdef Py_ssize_t i, count = weights.neurons, cell_size = sizeof(double) if recall.levels else 1
    cdef Shard* filled = shard if shard else &counted
    for i in range(recall.probes_open):
        lay_out_probe(weights, filled.probes + i, recall.levels, base, used)
        if not (weights.factored or recall.levels):
            filled.probes[i].sums = <int32_t*>reserve(base, used, weights.width * sizeof(int32_t))
    filled.changes.following = reserve(base, used, count * cell_size)
    filled.earlier = reserve(base, used, count * cell_size)
    filled.changes.cells = <uint32_t*>reserve(base, used, count * sizeof(uint32_t))
    filled.orders = <uint32_t*>reserve(base, used, recall.orders_kept * count * sizeof(uint32_t))
    return shard


cdef const uint32_t* visiting_order(const Recall* recall, Shard* shard) noexcept nogil:
    """The next sweep's. The first few are kept for the probes that follow."""
    cdef Py_ssize_t i, j, count = recall.weights.neurons
    cdef Py_ssize_t slot = min(shard.sweeps, recall.orders_kept - 1)
    cdef uint32_t* order = shard.orders + slot * count
    cdef uint64_t key = derive_key(recall.key, shard.sweeps)
    if shard.sweep_of_order[slot] != shard.sweeps + 1:
        shard.sweep_of_order[slot] = shard.sweeps + 1
        for i in range(count):  # Fisher and Yates, inside out
            j = (derive_key(key, i) >> 32) * <uint64_t>(i + 1) >> 32
            order[i] = order[j]
            order[j] = <uint32_t>i
    return order


cdef bint is_two_cycle(
    const cell* earlier, const cell* state, const cell* following, Py_ssize_t count
) noexcept nogil:
    """Whether the following state is the earlier one."""
    cdef Py_ssize_t i
    cdef double gap = 0, step = 0
    if cell is int8_t:
        return memcmp(earlier, following, count) == 0
    else:
        for i in range(count):
            gap = max(gap, fabs(following[i] - earlier[i]))
            step = max(step, fabs(following[i] - state[i]))
        # Relative to the step, or an oscillation that is dying away would pass for a cycle.
        return gap <= LEVEL_TOLERANCE * step


cdef inline bint open_near_pattern(
    const Weights* weights, Shard* shard, Probe* probe, int8_t* state, Py_ssize_t limit
) noexcept nogil:
    if weights.pattern_sums:
        measure_overlaps(weights, probe, state)
    return sums_from_pattern(weights, probe, state, shard.changes.cells, limit)


cdef void follow_changes(
    const Weights* weights, Shard* shard, int8_t* state, Py_ssize_t changed
) noexcept nogil:
    """Brings a square matrix's sums up to date after a synchronous step."""
    cdef Probe* probe = shard.probe
    cdef bint was_filling_blanks = probe.filling_blanks
    cdef Difference change = Difference(
        <int8_t*>shard.earlier, probe.sums, 1, shard.changes.cells, changed
    )
    open_probe(weights, probe, state)
    probe.filling_blanks = was_filling_blanks
    if not open_near_pattern(weights, shard, probe, state, changed):
        add_rows(weights, &change, state, probe.sums)


cdef int sweep_sync(const Weights* weights, Shard* shard, cell* state) noexcept nogil:
    cdef cell* following = <cell*>shard.changes.following
    cdef const uint32_t* cells = shard.changes.cells
    cdef Py_ssize_t i, count = weights.neurons
    cdef Py_ssize_t changed = propose_changes(weights, shard.probe, state, &shard.changes)
    if not changed:
        return STABLE
    cdef bint cycles = shard.sweeps and is_two_cycle(<cell*>shard.earlier, state, following, count)
    memcpy(shard.earlier, state, count * sizeof(cell))
    if cell is int8_t:
        if shard.probe.sums:
            memcpy(state, following, count)
            follow_changes(weights, shard, state, changed)
            changed = 0
    for i in range(changed):
        set_cell(weights, shard.probe, state, cells[i], following[cells[i]])
    return CYCLE if cycles else RUNNING


cdef inline void record(
    const Recall* recall, const Shard* shard, const cell* state
) noexcept nogil:
    cdef Py_ssize_t place, count = recall.weights.neurons
    if recall.history:
        place = recall.history_starts[shard.rows.first] + shard.sweeps
        if place < recall.history_starts[shard.rows.first + 1]:
            memcpy(<cell*>recall.history + place * count, state, count * sizeof(cell))


cdef inline bint at_stable_pattern(const Recall* recall, const Probe* probe) noexcept nogil:
    """Storing the pattern showed that it is stable, which saves the sweep that would."""
    cdef const Weights* weights = recall.weights
    cdef Py_ssize_t i
    if (weights.factored or weights.pattern_sums) and not recall.levels:
        for i in range(weights.patterns):
            if current_overlap(probe, i) == weights.neurons:
                return recall.stable_patterns[i]
    return False


cdef int stop_at_limit(const Recall* recall, Shard* shard, cell* state) noexcept nogil:
    cdef Py_ssize_t i
    if shard.probe.blanks:
        for i in range(recall.weights.neurons):
            if state[i] == 0:
                set_cell(recall.weights, shard.probe, state, i, <cell>1)
        record(recall, shard, state)
    if propose_changes(recall.weights, shard.probe, state, &shard.changes):
        return LIMIT
    return STABLE


cdef int take_step(const Recall* recall, Shard* shard, cell* state) noexcept nogil:
    """One sweep. Returns how the probe ended, or RUNNING."""
    cdef int status = RUNNING
    if at_stable_pattern(recall, shard.probe):
        return STABLE
    if shard.sweeps == recall.max_sweeps:
        return stop_at_limit(recall, shard, state)
    if recall.mode == SYNC or recall.mode == TEXTBOOK and shard.sweeps == 0:
        status = sweep_sync(recall.weights, shard, state)
    elif not sweep_async(recall.weights, shard.probe, state, visiting_order(recall, shard)):
        status = STABLE
    elif cell is int8_t:
        if recall.weights.pattern_sums:
            measure_overlaps(recall.weights, shard.probe, state)
    if status != STABLE:
        shard.sweeps += 1
        record(recall, shard, state)
    if status != RUNNING and shard.probe.blanks:
        shard.probe.filling_blanks = True  # nothing else will decide them
        return RUNNING
    return status


cdef void summarize(
    const Weights* weights, Probe* probe, const cell* state, Summary* summary
) noexcept nogil:
    """The nearest pattern has the overlap of largest size. A positive one wins a tie."""
    cdef Py_ssize_t i, nearest = 0
    cdef double overlap, best = 0
    if not weights.patterns:
        summary.nearest, summary.overlap = -1, NAN
        return
    if cell is double or not weights.factored:
        measure_overlaps(weights, probe, state)
    for i in range(weights.patterns):
        overlap = current_overlap(probe, i)
        if fabs(overlap) > fabs(best) or overlap == -best > 0:
            nearest, best = i, overlap
    summary.nearest, summary.overlap = nearest, best / weights.neurons


cdef inline void start_probe(const Recall* recall, Shard* shard, cell* state) noexcept nogil:
    """Moves on to the shard's first row, and opens the next few if that is not open yet."""
    cdef Py_ssize_t i, row = shard.rows.first, count = recall.weights.neurons, distant_count = 0
    cdef Probe* distant[MAX_PROBES_OPEN]
    if shard.waiting:
        shard.probe += 1
    else:
        shard.probe, shard.waiting = shard.probes, min(recall.probes_open, shard.rows.count)
        memcpy(state, <cell*>recall.probes + row * count, shard.waiting * count * sizeof(cell))
        for i in range(shard.waiting):
            open_probe(recall.weights, shard.probes + i, state + i * count)
            if shard.probe.sums and not open_near_pattern(
                recall.weights, shard, shard.probes + i, <int8_t*>state + i * count,
                count // NEAR_SHARE,
            ):
                distant[distant_count], distant_count = shard.probes + i, distant_count + 1
        fill_sums(recall.weights, distant, distant_count)
    shard.probe.clamped = recall.clamped + row * count if recall.clamped else NULL
    shard.started, shard.sweeps, shard.waiting = True, 0, shard.waiting - 1
    record(recall, shard, state)


cdef void recall_some(const Recall* recall, Shard* shard, cell* states) noexcept nogil:
    cdef const Weights* weights = recall.weights
    cdef Py_ssize_t row, count = weights.neurons, work = 0
    cdef cell* state
    cdef int status
    while shard.rows.count and work < WORK_PER_ROUND:
        row = shard.rows.first
        state = states + row * count
        if not shard.started:
            start_probe(recall, shard, state)
        status = take_step(recall, shard, state)
        work += count * (weights.width + weights.patterns // 8)
        if status != RUNNING:
            recall.summaries[row].status, recall.summaries[row].sweeps = status, shard.sweeps
            summarize(weights, shard.probe, state, recall.summaries + row)
            shard.rows, shard.started = Span(row + 1, shard.rows.count - 1), False


cdef void recall_part(void* context, int part, int parts) noexcept nogil:
    cdef Recall* recall = <Recall*>context
    if recall.levels:
        recall_some(recall, recall.shards[part], <double*>recall.states)
    else:
        recall_some(recall, recall.shards[part], <int8_t*>recall.states)


cdef int recall_all(void* context, Runner* run) except -1 nogil:
    cdef Recall* recall = <Recall*>context
    cdef int part
    for part in range(run.pool.size):
        while recall.shards[part].rows.count:
            parallel_for(&run.pool, recall_part, context)
            poll(run, WORK_PER_ROUND, 0)
    return 0
