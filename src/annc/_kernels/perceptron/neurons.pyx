"""A perceptron's net inputs."""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, isfinite
from libc.string cimport memcpy

import numpy as np


cdef enum:
    SCORING_BLOCK_VECTORS = 256

cdef struct Neurons:
    # Each has `strips` vectors of weights, an even number, then its threshold in a vector.
    vec* data
    Py_ssize_t count
    Py_ssize_t strips
    double rate

cdef struct Scoring:
    Neurons neurons
    ArrayView source
    Matrix block
    Py_ssize_t capacity
    double* scores


cdef inline Py_ssize_t neurons_size(const Neurons* neurons) noexcept nogil:
    return neurons.count * (neurons.strips + 1)


cdef inline vec* neuron_at(const Neurons* neurons, Py_ssize_t i) noexcept nogil:
    return neurons.data + i * (neurons.strips + 1)


cdef inline double net_input(const Neurons* neurons, Py_ssize_t i, const vec* x) noexcept nogil:
    """Includes an allowance for rounding, so that an exact tie reaches the threshold.

    The weights carry the residue of past corrections, so the allowance has the rate in it.
    """
    cdef const vec* w = neuron_at(neurons, i)
    cdef vec rate = splat(<real>neurons.rate), total = splat(0), size = splat(0)
    cdef vec other_total = total, other_size = size
    cdef Py_ssize_t s
    for s in range(0, neurons.strips, 2):
        total = multiply_add(x[s], w[s], total)
        size = multiply_add(magnitude(x[s]), magnitude(w[s]) + rate, size)
        other_total = multiply_add(x[s + 1], w[s + 1], other_total)
        other_size = multiply_add(magnitude(x[s + 1]), magnitude(w[s + 1]) + rate, other_size)
    cdef double threshold = lane(w[neurons.strips], 0), allowance = 16 * DBL_EPSILON
    total = multiply_add(splat(<real>allowance), size + other_size, total + other_total)
    return lane(sum_of_lanes(total), 0) - (threshold - allowance * (fabs(threshold) + neurons.rate))


cdef inline Py_ssize_t classify(const Neurons* neurons, const vec* x) noexcept nogil:
    """The class index, or -1 if a net input is not finite."""
    cdef Py_ssize_t i, winner = 0
    cdef double score, best = 0
    for i in range(neurons.count):
        score = net_input(neurons, i, x)
        if not isfinite(score):
            return -1
        if i == 0 or score > best:
            winner, best = i, score
    return winner if neurons.count > 1 else best >= 0


cdef inline Py_ssize_t work_to_classify(const Neurons* neurons) noexcept nogil:
    return 4 * LANES * neurons_size(neurons) + WORK_PER_ROW


cdef Buffer open_neurons(Neurons* neurons, plain, double rate):
    """`plain` has a row for each neuron: its weights, then its threshold."""
    count, inputs = plain.shape[0], plain.shape[1] - 1
    neurons.count, neurons.strips, neurons.rate = count, 2 * ceiling_ratio(inputs, 2 * LANES), rate
    cdef cnp.ndarray padded = np.zeros((count, (neurons.strips + 1) * LANES), DTYPE)
    padded[:, :inputs], padded[:, neurons.strips * LANES] = plain[:, :inputs], plain[:, inputs]
    cdef Buffer memory = allocate(neurons_size(neurons))
    neurons.data = <vec*>memcpy(memory.data, cnp.PyArray_DATA(padded), padded.nbytes)
    return memory


cdef plain_neurons(const Neurons* neurons, const vec* data, Py_ssize_t sets, Py_ssize_t inputs):
    padded = np.frombuffer((<char*>data)[:sets * neurons_size(neurons) * sizeof(vec)], DTYPE)
    return padded.reshape(sets, neurons.count, -1)[..., [*range(inputs), neurons.strips * LANES]]


cdef int run_scoring(void* context, Runner* run) except -1 nogil:
    cdef Scoring* scoring = <Scoring*>context
    cdef const Neurons* neurons = &scoring.neurons
    cdef Selection rows = Selection(NULL, 0, 0)
    cdef Py_ssize_t row, i
    cdef double* score = scoring.scores
    while rows.first < scoring.source.rows:
        rows.count = min(scoring.capacity, scoring.source.rows - rows.first)
        gather(&scoring.source, rows, scoring.block)
        for row in range(rows.count):
            for i in range(neurons.count):
                score[0] = net_input(neurons, i, at(scoring.block, row, 0))
                if not isfinite(score[0]):
                    return False
                score += 1
        rows.first += rows.count
        poll(run, rows.count * work_to_classify(neurons), 0)
    return True


def perceptron_net_inputs(cnp.ndarray X not None, neurons, double rate):
    cdef Scoring scoring
    _keep = open_neurons(&scoring.neurons, neurons, rate)
    open_view(&scoring.source, X, neurons.shape[1] - 1, no_rescaling())
    scoring.capacity = ceiling_ratio(SCORING_BLOCK_VECTORS, scoring.neurons.strips)
    cdef Buffer block = allocate_zeros(scoring.capacity * scoring.neurons.strips)
    scoring.block = Matrix(block.data, scoring.neurons.strips, 1)
    cdef cnp.ndarray scores = np.empty((scoring.source.rows, scoring.neurons.count))
    scoring.scores = <double*>cnp.PyArray_DATA(scores)
    if not run_task(run_scoring, &scoring, <double>len(scores) * neurons.size, 1, None):
        raise UnusableValue
    return scores
