"""The embedding's backward pass and update, from the deltas of the network's inputs.

The gates are trained by Adam. A table takes a plain gradient step after each block, on only the
rows that the block used, so the cost follows the entries. The step is divided by the root mean
square of its field's gradients. Adam's scale for each entry would move a level that is seen once as
far as a common one.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

import numpy as np


cdef double SQUARES_DECAY = 0.98
cdef real MIN_GATE = 1e-3  # a gate's gradient is found by dividing by it

cdef struct EmbeddingState:
    Optimizer gate_optimizer
    double gate_rate  # over the network's rate; zero where the embedding is frozen
    double gate_shrinkage  # a decoupled L1 penalty, which closes a gate that has no steady use
    real max_gate
    const real* row_rates  # over the network's rate, for each row of each table
    const real* decays  # for each field
    Py_ssize_t size  # vectors of parameters
    vec* average  # of the parameters, or NULL
    # These have a lane for each input.
    vec* velocity
    vec* second
    vec* squares  # the running mean square of the gradients by the ungated inputs
    vec* gate_gradient  # summed over the batch so far
    real* steps  # what this block's deltas are multiplied by


cdef void add_gate_gradient(
    const Embedding* embedding, EmbeddingState* state, Matrix inputs, Matrix deltas,
    Py_ssize_t rows, int64_t iteration
) noexcept nogil:
    """Also follows the mean squares. An input is its gate times what the field gave."""
    cdef Py_ssize_t row, strip
    cdef vec delta, gate, total, squares
    cdef real decay = <real>min(SQUARES_DECAY, 1 - 1.0 / iteration)
    for strip in range(ceiling_ratio(embedding.width, LANES)):
        total = squares = splat(0)
        for row in range(rows):
            delta = at(deltas, row, strip)[0]
            total = multiply_add(delta, at(inputs, row, strip)[0], total)
            squares = multiply_add(delta, delta, squares)
        gate = embedding.parameters[strip]
        state.gate_gradient[strip] += total / at_least(gate, splat(MIN_GATE))
        squares *= gate * gate * splat(<real>((1 - decay) / rows))
        state.squares[strip] = multiply_add(splat(decay), state.squares[strip], squares)


cdef void set_steps(const Embedding* embedding, EmbeddingState* state, double rate) noexcept nogil:
    cdef const Field* field = embedding.first
    cdef Py_ssize_t i
    cdef double total
    while field < embedding.end:
        total = 0
        for i in range(field.output, field.output + field.width if field.rows else 0):
            total += (<real*>state.squares)[i]
        total = -rate / sqrt(total / field.width + 1e-30)
        for i in range(field.output, field.output + field.width if field.rows else 0):
            state.steps[i] = <real>(total * (<real*>embedding.parameters)[i])
        field += 1


cdef inline void step_row(
    const Embedding* embedding, const EmbeddingState* state, const Field* field, Py_ssize_t row,
    real weight, const real* deltas
) noexcept nogil:
    """`weight` is the table row's share in the field's inputs."""
    cdef real* values = table_row(embedding, field, row)
    cdef vec step, factor = splat(weight * state.row_rates[field.first_row + row])
    cdef Py_ssize_t strip, first
    for strip in range(ceiling_ratio(field.width, LANES)):
        first = strip * LANES
        step = load_only(lanes_used(field.width, strip), deltas + field.output + first)
        step *= load_unaligned(state.steps + field.output + first)
        store_unaligned(values + first, multiply_add(factor, step, load_unaligned(values + first)))


cdef void step_tables(
    const Embedding* embedding, const EmbeddingState* state, const ArrayView* encoded,
    Selection rows, Matrix deltas
) noexcept nogil:
    cdef Py_ssize_t i, entry
    cdef const Field* field
    cdef const float* cells
    cdef const real* own
    cdef Blend blend
    cdef Span span
    for i in range(rows.count):
        cells, own = <float*>row_at(encoded, rows, i), <real*>at(deltas, i, 0)
        field = embedding.first
        while field < embedding.end:
            if field.kind == LOOKUP:
                blend = locate(field, cells[field.column])
                step_row(embedding, state, field, blend.row, 1 - blend.share, own)
                if blend.share:
                    step_row(embedding, state, field, blend.row + 1, blend.share, own)
            elif field.kind == BAG:
                span = entries_of(embedding, row_number(rows, i))
                for entry in range(span.first, span.first + span.count):
                    step_row(
                        embedding, state, field, embedding.entries.indices[entry],
                        embedding.entries.values[entry], own,
                    )
            field += 1


cdef void step_gates(
    const Embedding* embedding, EmbeddingState* state, double rate, int64_t iteration
) noexcept nogil:
    cdef Py_ssize_t strip, strips = ceiling_ratio(embedding.width, LANES)
    cdef vec gates, shrinkage = splat(<real>(rate * state.gate_rate * state.gate_shrinkage))
    cdef UpdateRule rule
    prepare_rule(&rule, &state.gate_optimizer, rate * state.gate_rate, iteration)
    rule.parameters, rule.average_step, rule.lane_rates = embedding.parameters, 0, NULL
    rule.velocity, rule.second = state.velocity, state.second
    update_span(&rule, Span(0, strips), state.gate_gradient)
    for strip in range(strips):
        gates = at_most(rule.parameters[strip] - shrinkage, splat(state.max_gate))
        rule.parameters[strip] = at_least(gates, splat(MIN_GATE))
        state.gate_gradient[strip] = splat(0)


cdef void decay_and_average(
    const Embedding* embedding, EmbeddingState* state, double summed_rate, real average_step
) noexcept nogil:
    """These pass over whole tables, so they run only in the iterations that move the average."""
    cdef const Field* field = embedding.first
    cdef real* values
    cdef real factor
    cdef Py_ssize_t i
    cdef UpdateRule rule
    while field < embedding.end:
        values = table_row(embedding, field, 0)
        factor = <real>(1 / (1 + summed_rate * state.decays[field - embedding.first]))
        for i in range(field.rows * field.width):
            values[i] *= factor
        field += 1
    rule.parameters, rule.average = embedding.parameters, state.average
    rule.average_step = average_step
    update_average(&rule, Span(0, state.size))


@cython.final
cdef class NativeEmbeddingTrainer:
    """The state with which a NativeTrainer's passes also train an embedding."""

    cdef NativeEmbedding embedding
    cdef EmbeddingState state
    cdef Buffer memory
    cdef tuple arrays  # that the state points into

    def __cinit__(
        self, NativeEmbedding embedding not None, row_rates, decays, *, double gate_rate,
        double gate_shrinkage, double max_gate, bint is_averaged,
    ):
        cdef Py_ssize_t strips = embedding.gate_strips
        self.embedding = embedding
        self.arrays = (
            as_reals(row_rates, embedding.table_rows), as_reals(decays, embedding.field_count)
        )
        self.memory = allocate_zeros(5 * strips + 1 + is_averaged * embedding.size)
        cdef vec* data = self.memory.data
        adam = {"kind": "adam", "momentum": 0.9, "beta2": 0.95, "epsilon": 1e-12}
        cdef EmbeddingState* state = &self.state
        state.gate_optimizer, state.gate_rate = read_optimizer(adam, 0), gate_rate
        state.gate_shrinkage, state.max_gate = gate_shrinkage, <real>max_gate
        state.row_rates = <real*>cnp.PyArray_DATA(self.arrays[0])
        state.decays, state.size = <real*>cnp.PyArray_DATA(self.arrays[1]), embedding.size
        state.velocity, state.second, state.squares = data, data + strips, data + 2 * strips
        state.gate_gradient, state.steps = data + 3 * strips, <real*>(data + 4 * strips)
        if is_averaged:
            state.average = data + 5 * strips + 1
            memcpy(state.average, embedding.parameters.data, embedding.size * sizeof(vec))

    def get_state(self):
        """(3 width,): the gates' two moments, and the mean squares."""
        cdef Matrix state = Matrix(self.state.velocity, self.embedding.gate_strips, 1)
        return copied(state, 3, self.embedding.embedding.width).ravel()

    def set_state(self, state):
        cdef Py_ssize_t i, width = self.embedding.embedding.width
        cdef Py_ssize_t strips = self.embedding.gate_strips
        cdef cnp.ndarray plain = as_reals(state, 3 * width)
        if not np.all(plain[width:] >= 0):
            raise ValueError("an embedding's mean squares cannot be negative")
        memset(self.memory.data, 0, 5 * strips * sizeof(vec))
        for i in range(3):
            memcpy(
                self.memory.data + i * strips, <real*>cnp.PyArray_DATA(plain) + i * width,
                width * sizeof(real),
            )

    def averaged(self):
        """A copy of the embedding, with the moving average of its parameters if there is one."""
        if self.state.average == NULL:
            return self.embedding.copy()
        return self.embedding.holding(self.state.average)
