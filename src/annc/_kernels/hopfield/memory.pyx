"""NativeMemory: the immutable object through which Python uses the weights."""

cimport cython
cimport numpy as cnp
from libc.math cimport sqrt
from libc.stdint cimport INT16_MAX, INT32_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset


cdef struct StateQuery:
    # A test of stability, or the overlaps, for each of some states.
    const Weights* weights
    Probe probe
    const void* states
    Py_ssize_t rows
    bint levels
    double margin
    void* results


cdef int check_stability(void* context, Runner* run) except -1 nogil:
    """Returns how many states fail. With a margin it stops at the first."""
    cdef StateQuery* query = <StateQuery*>context
    cdef const Weights* weights = query.weights
    cdef uint8_t* results = <uint8_t*>query.results
    cdef Py_ssize_t row
    cdef int failures = 0
    for row in range(query.rows):
        if query.states == weights.signs and weights.pattern_sums and row < weights.patterns:
            query.probe.sums = weights.pattern_sums + row * weights.width
        results[row] = is_stable(
            weights, &query.probe, <int8_t*>query.states + row * weights.neurons, query.margin
        )
        failures += not results[row]
        if failures and query.margin:
            break
        poll(run, weights.neurons * weights.width, 0)
    return failures


cdef int compute_overlaps(void* context, Runner* run) except -1 nogil:
    cdef StateQuery* query = <StateQuery*>context
    cdef const Weights* weights = query.weights
    cdef Py_ssize_t row, count = weights.neurons, patterns = weights.patterns
    for row in range(query.rows):
        query.probe.overlaps = <double*>query.results + row * patterns
        if query.levels:
            measure_overlaps(weights, &query.probe, <double*>query.states + row * count)
        else:
            measure_overlaps(weights, &query.probe, <int8_t*>query.states + row * count)
        poll(run, count * patterns, 0)
    return 0


cdef int fill_pattern_sums(void* context, Runner* run) except -1 nogil:
    cdef StateQuery* query = <StateQuery*>context
    cdef const Weights* weights = query.weights
    cdef Probe* probe = &query.probe
    cdef Py_ssize_t row
    for row in range(query.rows):
        open_probe(weights, probe, <int8_t*>query.states + row * weights.neurons)
        probe.sums = weights.pattern_sums + row * weights.width
        memset(probe.sums, 0, weights.width * sizeof(int32_t))
        fill_sums(weights, &probe, 1)
        poll(run, weights.neurons * weights.width, 0)
    return 0


cdef void lay_out_weights(Weights* weights, char* base, Py_ssize_t* used) noexcept:
    cdef Py_ssize_t count = weights.neurons, table = count * weights.width * sizeof(int16_t)
    cdef Py_ssize_t words = weights.patterns * weights.words
    weights.bits = <uint64_t*>reserve(base, used, words * sizeof(uint64_t))
    weights.neuron_table = <Neuron*>reserve(
        base, used, (count if weights.neuron_step else 1) * sizeof(Neuron)
    )
    if weights.factored:
        weights.columns = <int16_t*>reserve(base, used, table)
    elif 0 < weights.patterns <= count:
        weights.pattern_sums = <int32_t*>reserve(
            base, used, weights.patterns * weights.width * sizeof(int32_t)
        )
    weights.coarse = <int16_t*>reserve(base, used, table) if weights.rows else weights.columns
    weights.safe = <int32_t*>reserve(base, used, count * sizeof(int32_t))


cdef inline int cell_type(cnp.ndarray states) noexcept:
    return cnp.NPY_DOUBLE if cnp.PyArray_TYPE(states) == cnp.NPY_DOUBLE else cnp.NPY_INT8


@cython.final
cdef class NativeMemory:
    """Hebbian without `rows`; factored with `own_weights` too; else `rows` is the square matrix."""

    cdef Weights weights
    cdef Buffer tables
    cdef tuple borrowed
    cdef readonly Py_ssize_t sweep_work

    def __cinit__(
        self,
        cnp.ndarray signs not None,
        cnp.ndarray thresholds,
        cnp.ndarray rows=None,
        cnp.ndarray own_weights=None,
        double longest_overlaps=0,
        double absolute_tolerance=0,
        double relative_tolerance=0,
    ):
        cdef Weights* weights = &self.weights
        weights.patterns, weights.neurons = (<object>signs).shape
        cdef Py_ssize_t used = 0, count = weights.neurons, patterns = weights.patterns
        weights.factored = rows is None or own_weights is not None
        weights.sources = patterns if weights.factored else count
        cdef Py_ssize_t max_sources = INT16_MAX if rows is not None else MAX_SUM >> 8
        if not (0 < count <= INT32_MAX and 0 < weights.sources <= max_sources):
            raise ValueError(f"the kernels cannot hold {patterns} patterns of {count} neurons")
        weights.source_unit = 1
        if weights.factored:
            while count > weights.source_unit * min(INT16_MAX, MAX_SUM // patterns):
                weights.source_unit *= 2
        weights.words = ceiling_ratio(count, 64)
        weights.width = ceiling_ratio(weights.sources, SHORT_LANES) * SHORT_LANES
        weights.neuron_step = rows is not None or thresholds is not None
        weights.signs = <int8_t*>matrix_data(signs, patterns, count, cnp.NPY_INT8)
        weights.rows = <double*>matrix_data(rows, count, weights.sources, cnp.NPY_DOUBLE)
        self.borrowed, self.sweep_work = (signs, rows), count * weights.width

        lay_out_weights(weights, NULL, &used)
        self.tables, used = allocate(vectors_for(used)), 0
        lay_out_weights(weights, <char*>self.tables.data, &used)

        cdef WeightsInput given
        given.weights = weights
        given.own_weights = <double*>matrix_data(own_weights, 1, count, cnp.NPY_DOUBLE)
        given.thresholds = <double*>matrix_data(thresholds, 1, count, cnp.NPY_DOUBLE)
        given.rounding = Rounding(longest_overlaps, absolute_tolerance, relative_tolerance)
        if not weights.factored:
            given.rounding.longest_sources = sqrt(<double>count)
        run_task(prepare_weights, &given, self.sweep_work, 1, None)
        if weights.pattern_sums:
            self.query(fill_pattern_sums, signs, cnp.NPY_INT8, 0, signs)

    cdef int query(
        self, Task task, cnp.ndarray states, int number_type, double margin, cnp.ndarray results
    ) except -1:
        cdef StateQuery query
        cdef Py_ssize_t used = 0
        query.weights, query.rows, query.margin = &self.weights, len(states), margin
        query.states = matrix_data(states, query.rows, self.weights.neurons, number_type)
        query.levels, query.results = number_type == cnp.NPY_DOUBLE, cnp.PyArray_DATA(results)
        lay_out_probe(&self.weights, &query.probe, query.levels, NULL, &used)
        cdef Buffer scratch = allocate_zeros(vectors_for(used))
        used = 0
        lay_out_probe(&self.weights, &query.probe, query.levels, <char*>scratch.data, &used)
        return run_task(task, &query, query.rows * <double>self.sweep_work, 1, None)

    def stability(self, cnp.ndarray signs not None, double margin=0):
        """Which states are stable, and how many are not. A margin stops at the first of those."""
        cdef cnp.npy_intp rows = len(signs)
        results = cnp.PyArray_ZEROS(1, &rows, cnp.NPY_BOOL, 0)
        return results, self.query(check_stability, signs, cnp.NPY_INT8, margin, results)

    def overlaps(self, cnp.ndarray states not None):
        """The dot product of each state with each pattern."""
        results = new_matrix(len(states), self.weights.patterns, cnp.NPY_DOUBLE)
        self.query(compute_overlaps, states, cell_type(states), 0, results)
        return results

    def recall(
        self,
        cnp.ndarray probes not None,
        cnp.ndarray clamped,
        cnp.ndarray stable_patterns not None,
        str mode,
        Py_ssize_t max_sweeps,
        uint64_t key,
        int threads,
        cnp.ndarray history_starts=None,
    ):
        """The final states, a Summary of each, and the history that the starts lay out."""
        cdef Recall recall
        cdef Py_ssize_t used = 0, rows = len(probes), count = self.weights.neurons
        cdef int part, number_type = cell_type(probes)
        recall.weights, recall.levels = &self.weights, number_type == cnp.NPY_DOUBLE
        recall.mode, recall.max_sweeps, recall.key = MODES.index(mode), max_sweeps, key
        recall.orders_kept = max(1, min(MAX_VISITS_KEPT // count, <Py_ssize_t>MAX_ORDERS_KEPT))
        if rows == 1 or recall.mode == SYNC:
            recall.orders_kept = recall.mode != SYNC
        recall.probes_open = 1 if self.weights.factored else min(rows, <Py_ssize_t>MAX_PROBES_OPEN)
        recall.probes = matrix_data(probes, rows, count, number_type)
        recall.clamped = <uint8_t*>matrix_data(clamped, rows, count, cnp.NPY_BOOL)
        recall.stable_patterns = <uint8_t*>matrix_data(
            stable_patterns, 1, self.weights.patterns, cnp.NPY_BOOL
        )
        recall.history_starts = <int64_t*>matrix_data(history_starts, 1, rows + 1, cnp.NPY_INT64)

        states = new_matrix(rows, count, number_type)
        summaries = new_matrix(rows, sizeof(Summary) // sizeof(double), cnp.NPY_DOUBLE)
        recall.states = cnp.PyArray_DATA(states)
        recall.summaries = <Summary*>cnp.PyArray_DATA(summaries)
        history, recall.history = None, NULL
        if recall.history_starts:
            history = new_matrix(recall.history_starts[rows], count, number_type)
            recall.history = cnp.PyArray_DATA(history)

        threads = pool_size(min(threads, rows))
        lay_out_shard(&recall, NULL, &used)
        cdef Buffer scratch = allocate_zeros(threads * vectors_for(used))
        used = 0
        for part in range(threads):
            recall.shards[part] = lay_out_shard(&recall, <char*>scratch.data, &used)
            recall.shards[part].rows = partition(rows, 1, part, threads)
        # Signs settle in a few sweeps. Levels may creep for all that they are allowed.
        cdef double sweeps = max_sweeps if recall.levels else 4
        run_task(recall_all, &recall, sweeps * rows * self.sweep_work, threads, None)
        return states, summaries, history
