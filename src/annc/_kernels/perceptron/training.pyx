"""The perceptron rule.

Reading the rows takes longer than the arithmetic, so the first epoch keeps a sketch of each, in
16-bit integers. The row itself is read only for a correction or a close call.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT16_MAX, int16_t, uint64_t
from libc.string cimport memcpy

import numpy as np


cdef enum:
    PERCEPTRON_BLOCK_ROWS = 64
    # Gallant's pocket scores the weights after each epoch, and on this many rows within it.
    ROWS_SCORED_WITHIN_AN_EPOCH = 1 << 16
    MAX_SKETCH_BYTES = 1 << 28
    EPOCHS_WORTH_SKETCHING = 3

cdef struct Sketches:
    int16_t* data
    double* units  # what 1 stands for in each; negative until the row is sketched
    Py_ssize_t rows  # later ones have no sketch
    double weight_size  # the largest sum of magnitudes that a neuron's weights have had

cdef struct Pocket:
    vec* best  # NULL without a pocket
    Py_ssize_t mistakes
    Py_ssize_t chances  # left in this epoch

cdef struct PerceptronFit:
    Neurons neurons
    ArrayView source
    Sketches sketches
    Pocket pocket
    vec* row  # the one last read
    Py_ssize_t row_number
    const Py_ssize_t* targets
    bint shuffled
    uint64_t key
    double step
    bint learn_threshold
    Py_ssize_t epochs
    Py_ssize_t epochs_left
    bint converged
    bint failed
    # Where each iteration is recorded; NULL without a trace.
    Py_ssize_t* traced_choices  # pairs of row and predicted class
    vec* traced_neurons


cdef inline double sketched_input(
    const PerceptronFit* fit, Py_ssize_t i, Py_ssize_t row, double* error
) noexcept nogil:
    cdef Py_ssize_t s = 0, strips = fit.neurons.strips
    cdef const vec* w = neuron_at(&fit.neurons, i)
    cdef const int16_t* x = fit.sketches.data + row * strips * LANES
    cdef vec first = splat(0), second = first, third = first, fourth = first
    if strips & 2:
        s, first, second = 2, load_shorts(x) * w[0], load_shorts(x + LANES) * w[1]
    while s < strips:
        first = multiply_add(load_shorts(x + s * LANES), w[s], first)
        second = multiply_add(load_shorts(x + (s + 1) * LANES), w[s + 1], second)
        third = multiply_add(load_shorts(x + (s + 2) * LANES), w[s + 2], third)
        fourth = multiply_add(load_shorts(x + (s + 3) * LANES), w[s + 3], fourth)
        prefetch(x + s * LANES + 1024)
        s += 4
    cdef double threshold = lane(w[strips], 0), rate = fit.neurons.rate
    cdef double unit = fit.sketches.units[row]
    # Each number is off by under one unit. The rest covers rounding and the allowance for ties.
    error[0] = unit * (1.01 * fit.sketches.weight_size + 1e-8 * rate * strips) + 1e-12 * (
        fabs(threshold) + rate
    )
    return unit * lane(sum_of_lanes((first + second) + (third + fourth)), 0) - threshold


cdef inline Py_ssize_t classify_sketch(const PerceptronFit* fit, Py_ssize_t row) noexcept nogil:
    """The class index, or -1 if the sketch leaves it in doubt."""
    cdef Py_ssize_t i, winner = 0
    cdef double error, score = sketched_input(fit, 0, row, &error)
    if fit.neurons.count == 1:
        return score > 0 if fabs(score) > error else -1
    cdef double best = score, second = -INFINITY, errors = error
    for i in range(1, fit.neurons.count):
        score = sketched_input(fit, i, row, &error)
        errors += error
        second = max(second, min(score, best))
        winner, best = i if score > best else winner, max(score, best)
    return winner if best - second > errors else -1


cdef void sketch_row(
    Sketches* sketches, Py_ssize_t row, const vec* x, Py_ssize_t strips
) noexcept nogil:
    cdef Py_ssize_t s
    cdef vec largest = splat(1e-290)
    for s in range(strips):
        largest = at_least(magnitude(x[s]), largest)
    largest = largest_lane(largest)
    cdef vec scale = splat(INT16_MAX) / largest
    for s in range(strips):
        store_shorts(sketches.data + (row * strips + s) * LANES, x[s] * scale)
    sketches.units[row] = lane(largest, 0) / INT16_MAX


cdef inline void read_row(PerceptronFit* fit, Py_ssize_t row) noexcept nogil:
    gather(&fit.source, Selection(NULL, row, 1), Matrix(fit.row, 0, 1))
    fit.row_number = row
    if row < fit.sketches.rows and fit.sketches.units[row] < 0:
        sketch_row(&fit.sketches, row, fit.row, fit.neurons.strips)


cdef inline Py_ssize_t predict_class(PerceptronFit* fit, Py_ssize_t row) noexcept nogil:
    """As classify."""
    cdef Py_ssize_t predicted
    if row < fit.sketches.rows and fit.sketches.units[row] >= 0:
        predicted = classify_sketch(fit, row)
        if predicted >= 0:
            return predicted
    read_row(fit, row)
    return classify(&fit.neurons, fit.row)


cdef inline void correct(PerceptronFit* fit, Py_ssize_t i, double step) noexcept nogil:
    cdef Py_ssize_t s, strips = fit.neurons.strips
    cdef vec* w = neuron_at(&fit.neurons, i)
    cdef const vec* x = fit.row
    cdef vec size = splat(0)
    for s in range(strips):
        w[s] += splat(<real>step) * x[s]
        size += magnitude(w[s])
    fit.sketches.weight_size = max(fit.sketches.weight_size, lane(sum_of_lanes(size), 0))
    if fit.learn_threshold:
        w[strips] -= splat(<real>step)


cdef int offer_to_pocket(PerceptronFit* fit, Runner* run) except -1 nogil:
    cdef Py_ssize_t row, mistakes = 0
    for row in range(fit.source.rows):
        mistakes += predict_class(fit, row) != fit.targets[row]
        if mistakes >= fit.pocket.mistakes:
            return 0
        poll(run, work_to_classify(&fit.neurons), 0)
    fit.pocket.mistakes = mistakes
    memcpy(fit.pocket.best, fit.neurons.data, neurons_size(&fit.neurons) * sizeof(vec))
    return 0


cdef inline int learn_perceptron_row(
    PerceptronFit* fit, Py_ssize_t position, Py_ssize_t row, Runner* run
) except -1 nogil:
    cdef Py_ssize_t size, target = fit.targets[row], predicted = predict_class(fit, row)
    if predicted < 0:
        fit.failed = True
    elif predicted != target:
        fit.converged = False
        if fit.pocket.chances > 0:
            fit.pocket.chances -= 1
            offer_to_pocket(fit, run)
        if fit.row_number != row:
            read_row(fit, row)
        if fit.neurons.count == 1:
            correct(fit, 0, (target - predicted) * fit.step)
        else:
            correct(fit, target, fit.step)
            correct(fit, predicted, -fit.step)
    if fit.traced_neurons:
        size = neurons_size(&fit.neurons)
        fit.traced_choices[2 * position], fit.traced_choices[2 * position + 1] = row, predicted
        memcpy(fit.traced_neurons + position * size, fit.neurons.data, size * sizeof(vec))
    return 0


cdef int run_perceptron_epochs(void* context, Runner* run) except -1 nogil:
    cdef PerceptronFit* fit = <PerceptronFit*>context
    cdef Py_ssize_t i, first, count, row, rows = fit.source.rows
    cdef Py_ssize_t work = work_to_classify(&fit.neurons)
    cdef Py_ssize_t capacity = min(<Py_ssize_t>PERCEPTRON_BLOCK_ROWS, 1 + MAX_BLOCK_WORK // work)
    cdef Py_ssize_t[PERCEPTRON_BLOCK_ROWS] order
    cdef Shuffle shuffle
    while fit.epochs_left and not fit.converged:
        fit.converged, first = True, 0
        fit.pocket.chances = ROWS_SCORED_WITHIN_AN_EPOCH // rows if fit.pocket.best else 0
        shuffle = make_shuffle(rows, derive_key(fit.key, fit.epochs))
        while first < rows:
            count = min(capacity, rows - first)
            if fit.shuffled:
                shuffled_rows(shuffle, Span(first, count), order)
            for i in range(count):
                row = order[i] if fit.shuffled else first + i
                learn_perceptron_row(fit, first + i, row, run)
            if fit.failed:
                return 0
            first += count
            poll(run, count * work, 0)
        if fit.pocket.best:
            offer_to_pocket(fit, run)
        fit.epochs += 1
        fit.epochs_left -= 1
    return 0


@cython.final
cdef class PerceptronTraining:
    cdef PerceptronFit fit
    cdef list owned

    def __cinit__(
        self, cnp.ndarray X not None, targets, neurons, *, double rate, double error_size,
        bint learn_threshold, bint pocket, bint shuffle, uint64_t key, Py_ssize_t epochs,
    ):
        cdef PerceptronFit* fit = &self.fit
        cdef const Py_ssize_t[::1] indices = np.ascontiguousarray(targets, np.intp)
        self.owned = [X, indices, open_neurons(&fit.neurons, neurons, rate)]
        open_view(&fit.source, X, neurons.shape[1] - 1, no_rescaling())
        if len(indices) != fit.source.rows or not (
            0 <= np.min(indices) and np.max(indices) < max(2, fit.neurons.count)
        ):
            raise ValueError("the targets do not fit the rows and neurons")
        cdef Py_ssize_t size = neurons_size(&fit.neurons)
        cdef Buffer spare = allocate_zeros(size + fit.neurons.strips)
        self.owned.append(spare)
        fit.pocket.best = spare.data if pocket else NULL
        fit.pocket.mistakes = len(indices) + 1
        with np.errstate(over="ignore"):
            fit.sketches.weight_size = np.abs(neurons).sum(axis=1).max()
        fit.row, fit.row_number, fit.shuffled = spare.data + size, -1, shuffle
        fit.targets, fit.step = &indices[0], rate * error_size
        fit.learn_threshold, fit.key, fit.epochs = learn_threshold, key, epochs

    @property
    def converged(self):
        return self.fit.converged

    @property
    def epochs(self):
        return self.fit.epochs

    def run(self, Py_ssize_t epochs):
        """Stops early after an epoch with no error."""
        cdef PerceptronFit* fit = &self.fit
        fit.epochs_left = epochs
        if epochs >= EPOCHS_WORTH_SKETCHING:
            self.make_room_for_sketches()
        cdef double work = <double>fit.source.rows * LANES * neurons_size(&fit.neurons)
        run_task(run_perceptron_epochs, fit, epochs * work, 1, None)
        if fit.failed or not all_finite(fit.neurons.data, neurons_size(&fit.neurons)):
            raise UnusableValue

    cdef make_room_for_sketches(self):
        cdef Sketches* sketches = &self.fit.sketches
        cdef Py_ssize_t row_bytes = self.fit.neurons.strips * LANES * sizeof(int16_t)
        cdef Py_ssize_t rows = min(self.fit.source.rows, MAX_SKETCH_BYTES // row_bytes)
        # numpy asks for huge pages, which make this much fresh memory far cheaper to touch.
        cdef cnp.ndarray room = np.empty(rows * row_bytes + CACHE_LINE, np.uint8)
        cdef cnp.ndarray units = np.full(rows, -1.0)
        self.owned += room, units
        sketches.data, sketches.rows = <int16_t*>aligned(cnp.PyArray_DATA(room)), rows
        sketches.units = <double*>cnp.PyArray_DATA(units)

    def run_traced_epoch(self):
        """For each iteration: the row, the class predicted for it, and the neurons afterwards."""
        cdef PerceptronFit* fit = &self.fit
        cdef Py_ssize_t rows = fit.source.rows
        cdef cnp.ndarray choices = np.empty((rows, 2), np.intp)
        cdef Buffer states = allocate(rows * neurons_size(&fit.neurons))
        fit.traced_choices = <Py_ssize_t*>cnp.PyArray_DATA(choices)
        fit.traced_neurons = states.data
        try:
            self.run(1)
        finally:
            fit.traced_neurons = NULL
        neurons = plain_neurons(&fit.neurons, states.data, rows, fit.source.columns)
        return choices[:, 0], choices[:, 1], neurons

    def result(self):
        """The pocket's neurons if there is one, else the latest."""
        cdef PerceptronFit* fit = &self.fit
        cdef const vec* data = fit.pocket.best if fit.pocket.best else fit.neurons.data
        return plain_neurons(&fit.neurons, data, 1, fit.source.columns)[0]
