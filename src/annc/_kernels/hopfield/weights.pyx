"""The weights as recall reads them.

A neuron's field is its row times the sources, less its own share of that and its threshold.
With a square matrix the sources are the cells. In the factored form they are the state's
overlaps with the patterns: a Hebbian row is the neuron's sign in each pattern, and a projection
row is the same row of the patterns' pseudo-inverse.

Rows and sources are both rounded to 16 bits, which loses nothing for most Hebbian memories. Such a
coarse field comes with a bound on its error, and only a field within that bound of zero is
computed again in float64. So the rounding changes no result.
"""

from libc.math cimport fabs, rint, sqrt
from libc.stdint cimport INT16_MAX, int8_t, int16_t, int32_t, uint64_t
from libc.string cimport memcpy, memset

ctypedef fused weight:
    int8_t
    int16_t
    double

ctypedef fused source:
    int16_t
    double

cdef struct Neuron:
    double unit  # what 1 in its coarse sum stands for
    double own_weight  # the diagonal that the factored form has and the network has not
    double threshold
    double tolerance  # a field no further than this from zero is zero
    double error_bound  # the tolerance, plus the most that a coarse field can be wrong by

cdef struct Weights:
    Py_ssize_t neurons
    Py_ssize_t patterns
    Py_ssize_t words  # in a pattern's bits
    Py_ssize_t sources
    Py_ssize_t width  # the sources, padded to whole vectors
    bint factored
    double source_unit  # what 1 in a coarse source stands for: a power of two
    const int8_t* signs  # (patterns, neurons)
    uint64_t* bits  # (patterns, words)
    int16_t* columns  # (neurons, width): the signs transposed, in the factored form
    int16_t* coarse  # (neurons, width)
    const double* rows  # (neurons, sources), or NULL where they are the columns
    int32_t* pattern_sums  # (patterns, width): their coarse sums by a square matrix; or NULL
    Neuron* neuron_table
    Py_ssize_t neuron_step  # 0 where all neurons are alike
    int32_t* safe  # a cell whose sign times its coarse sum reaches this stays as it is
    int32_t drift  # the most by which one flip can move a coarse sum, in the factored form

cdef struct Rounding:
    double longest_sources  # a bound on their Euclidean length, before rounding
    double absolute  # the tolerance is this, plus `relative` times the sizes of a field's terms
    double relative

cdef enum:
    PARTIAL_SUMS = 8
    NEURONS_PER_BLOCK = 64
    MAX_SUM = (1 << 30) - 1  # so that the difference of two cannot overflow


cdef double exact_dot(const weight* row, const source* sources, Py_ssize_t count) noexcept nogil:
    """Sums in the same order on every instruction set."""
    cdef double[PARTIAL_SUMS] sums
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(PARTIAL_SUMS):
        sums[i] = 0
    while count >= PARTIAL_SUMS:
        for i in range(PARTIAL_SUMS):
            sums[i] += <double>row[i] * sources[i]
        row, sources, count = row + PARTIAL_SUMS, sources + PARTIAL_SUMS, count - PARTIAL_SUMS
    for i in range(count):
        total += <double>row[i] * sources[i]
    for i in range(PARTIAL_SUMS // 2):
        total += sums[i] + sums[i + PARTIAL_SUMS // 2]
    return total


cdef inline double exact_sum(
    const Weights* weights, Py_ssize_t neuron, const source* sources
) noexcept nogil:
    if weights.rows:
        return exact_dot(<double*>weights.rows + neuron * weights.sources, sources, weights.sources)
    return exact_dot(weights.columns + neuron * weights.width, sources, weights.width)


cdef void transpose_signs(const Weights* weights, Span block) noexcept nogil:
    cdef Py_ssize_t i, pattern, width = weights.width
    cdef int16_t* columns = weights.columns + block.first * width
    cdef const int8_t* signs
    memset(columns, 0, block.count * width * sizeof(int16_t))
    for pattern in range(weights.patterns):
        signs = weights.signs + pattern * weights.neurons + block.first
        for i in range(block.count):
            columns[i * width + pattern] = signs[i]


cdef inline vec sizes_from(const double* row, Py_ssize_t count, Py_ssize_t first) noexcept nogil:
    if count - first >= LANES:
        return magnitude(load_unaligned(row + first))
    return magnitude(load_only(last_lanes_used(count), row + first))


cdef inline double largest_size(const double* row, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t strip
    cdef vec largest = splat(0)
    for strip in range(ceiling_ratio(count, LANES)):
        largest = at_least(sizes_from(row, count, strip * LANES), largest)
    return lane(largest_lane(largest), 0)


cdef inline double power_of_two_above(double x) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &x, sizeof(double))
    bits = (bits >> MANTISSA_BITS) + 1 << MANTISSA_BITS
    memcpy(&x, &bits, sizeof(double))
    return x


cdef double finest_unit(const Weights* weights, Py_ssize_t i, Rounding rounding) noexcept nogil:
    """The least power of two at which neither a rounded weight nor a coarse sum can overflow."""
    cdef Py_ssize_t count = weights.sources
    cdef double* row = <double*>weights.rows + i * count
    cdef double largest = max(largest_size(row, count), 1e-140)  # for squares that underflow
    # Rounding at most doubles a weight, and never enlarges a source.
    cdef double largest_sum = 2 * sqrt(exact_dot(row, row, count)) * rounding.longest_sources
    return power_of_two_above(max(largest / INT16_MAX, largest_sum / weights.source_unit / MAX_SUM))


cdef bint round_row(const double* row, Py_ssize_t count, double unit, int16_t* out) noexcept nogil:
    """Returns whether anything was lost."""
    cdef Py_ssize_t i
    cdef double scale = 1 / unit
    cdef int inexact = 0
    for i in range(count):
        out[i] = <int16_t>rint(row[i] * scale)
        inexact |= out[i] * unit != row[i]
    return inexact


cdef inline Py_ssize_t total_size(const int16_t* row, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef int32_t total = 0
    for i in range(count):
        total += abs(<int>row[i])
    return total


cdef inline double exact_size(const double* row, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t strip
    cdef vec total = splat(0)
    for strip in range(ceiling_ratio(count, LANES)):
        total += sizes_from(row, count, strip * LANES)
    return lane(sum_of_lanes(total), 0)


cdef void describe_neuron(
    Weights* weights, Py_ssize_t i, double shared_unit, Rounding rounding
) noexcept nogil:
    """Fills in what follows from the neuron's row. A shared unit of 0 lets it have its own."""
    cdef Neuron* neuron = weights.neuron_table + i
    cdef int16_t* coarse = weights.coarse + i * weights.width
    cdef Py_ssize_t count = weights.sources
    cdef double unit = 1, error = 0
    if weights.rows:
        unit = shared_unit if shared_unit else finest_unit(weights, i, rounding)
        memset(coarse, 0, weights.width * sizeof(int16_t))
        if round_row(weights.rows + i * count, count, unit, coarse):
            # The Cauchy-Schwarz bound.
            error = sqrt(<double>count) * unit / 2 * rounding.longest_sources
    cdef Py_ssize_t size = total_size(coarse, weights.width)
    neuron.unit = unit * weights.source_unit
    if weights.source_unit > 1:
        error += size * neuron.unit
    neuron.tolerance = rounding.absolute
    if rounding.relative:  # from the row itself, as a shared unit may dwarf it
        neuron.tolerance += rounding.relative * (
            exact_size(weights.rows + i * count, count) + fabs(neuron.threshold)
        )
    neuron.error_bound = neuron.tolerance + error
    if weights.factored:  # a flip moves each overlap by 2
        weights.drift = max(weights.drift, <int32_t>(2 * size))


cdef inline int32_t safe_sum(const Neuron* neuron) noexcept nogil:
    cdef double bound = neuron.own_weight + fabs(neuron.threshold) + neuron.error_bound
    return <int32_t>min(bound / neuron.unit, <double>MAX_SUM) + 1


cdef struct WeightsInput:
    Weights* weights
    const double* own_weights  # NULL for Hebb's, which are the number of patterns
    const double* thresholds  # or NULL
    Rounding rounding


cdef int prepare_weights(void* context, Runner* run) except -1 nogil:
    """Fills in the tables, which the caller has allocated."""
    cdef WeightsInput* given = <WeightsInput*>context
    cdef Weights* weights = given.weights
    cdef Py_ssize_t i, count = weights.neurons
    cdef Span block
    cdef Neuron* neuron
    cdef double shared_unit = 0
    for i in range(weights.patterns):
        pack_bits(weights.signs + i * count, count, 1, weights.bits + i * weights.words)
        poll(run, count, 0)
    if weights.factored:
        for i in range(ceiling_ratio(count, NEURONS_PER_BLOCK)):
            block.first = i * NEURONS_PER_BLOCK
            block.count = min(count - block.first, <Py_ssize_t>NEURONS_PER_BLOCK)
            transpose_signs(weights, block)
            poll(run, block.count * weights.width, 0)
    else:
        # A row also serves as a column, so all must be rounded alike.
        for i in range(count):
            shared_unit = max(shared_unit, finest_unit(weights, i, given.rounding))
            poll(run, count, 0)
    for i in range(count if weights.neuron_step else 1):
        neuron = weights.neuron_table + i
        neuron.threshold = given.thresholds[i] if given.thresholds else 0
        neuron.own_weight = weights.patterns if weights.factored else 0
        if given.own_weights:
            neuron.own_weight = given.own_weights[i]
        describe_neuron(weights, i, shared_unit, given.rounding)
        weights.safe[i] = safe_sum(neuron)
        poll(run, weights.width, 0)
    if not weights.neuron_step:
        for i in range(count):
            weights.safe[i] = weights.safe[0]
    return 0
