"""Training on a batch, a block at a time, and how threads share each block."""

from libc.stdint cimport int64_t
from libc.string cimport memset


cdef struct Visit:
    # What one thread does to each layer's gradient.
    int thread
    int part  # of the strips
    int parts
    Span halves  # those that it sums
    bint updates


cdef inline Span own_strips(Py_ssize_t strips, int part, int parts) noexcept nogil:
    return partition(strips, vectors_for(1), part, parts)  # no two threads write one cache line


cdef inline Matrix own_inputs(const Loop* loop, int part) noexcept nogil:
    cdef const RowLayout* level = &loop.net.first.inputs
    if part == 0 or not loop.by_strips:
        return values_at(&loop.block, level)
    return Matrix(loop.copies + (part - 1) * loop.block.capacity * level.step, level.step, 1)


cdef inline Block own_block(const Loop* loop, int part) noexcept nogil:
    cdef Block block = loop.block
    if block.pairs:
        block.pairs += part * loop.pairs_per_part
    return block


cdef void input_stage_part(void* context, int part, int parts) noexcept nogil:
    cdef Loop* loop = <Loop*>context
    cdef Block block = own_block(loop, part)
    first_layer_strips(
        loop.net, &loop.dataset.inputs, rows_of(loop, &block), &block,
        own_inputs(loop, part), own_strips(loop.net.first.strips, part, parts),
    )


cdef inline Span rows_of_part(const Loop* loop, int part, int parts) noexcept nogil:
    return partition(loop.block.rows, 2, part, parts)


cdef void forward_backward(void* context, int part, int parts) noexcept nogil:
    """Threads share a block by its rows."""
    cdef Loop* loop = <Loop*>context
    cdef Block block = part_of(own_block(loop, part), rows_of_part(loop, part, parts))
    cdef Selection rows = rows_of(loop, &block)
    cdef bint raw = takes_net_inputs(&loop.criterion, loop.net)
    cdef Py_ssize_t i
    if loop.by_halves and loop.opens_batch:  # the other thread has changed half of the weights
        for i in range(loop.net.size // vectors_for(1)):
            prefetch_far(loop.net.parameters + i * vectors_for(1))
    if block.rows:
        gather_targets(&loop.dataset, loop.net, rows, &block, &loop.criterion)
        if not loop.by_strips:
            first_layer(loop.net, &loop.dataset.inputs, rows, &block)
        finish_forward(loop.net, &block, active_dropout(loop), raw)
        compute_loss(loop.net, &block, &loop.criterion)
        if loop.mode != EVALUATE:
            backward(loop.net, &block, loop.spare + part * loop.spare_per_part, loop.lowest)
    if loop.by_halves:
        visit_layers(loop, Visit(part, 0, 1, Span(part, 1), False))


cdef void visit_strips(
    Loop* loop, Visit visit, GradientFactors factors, UpdateRule rule
) noexcept nogil:
    cdef Span own = own_strips(factors.strips, visit.part, visit.parts)
    cdef Span strips = Span(own.first, chunk_strips(factors.lines)), span, rows
    cdef vec* spare = loop.spare + visit.thread * loop.spare_per_part
    cdef vec* gradient = spare
    cdef Py_ssize_t half, i, step = strips.count * factors.lines
    cdef bint is_kept = not (visit.updates and visit.halves.count and loop.opens_batch)
    while strips.first < own.first + own.count:
        strips.count = min(strips.count, own.first + own.count - strips.first)
        span = Span(factors.offset + strips.first * factors.lines, strips.count * factors.lines)
        if is_kept:
            gradient, step = loop.gradient + span.first, loop.net.size
        for half in range(visit.halves.first, visit.halves.first + visit.halves.count):
            rows = rows_of_part(loop, <int>half, loop.halves)
            if rows.count:
                sum_gradient(factors, rows, strips, gradient + half * step, not loop.opens_batch)
            elif loop.opens_batch:
                memset(gradient + half * step, 0, span.count * sizeof(vec))
        if visit.updates:
            for i in range(span.count if loop.halves == 2 else 0):
                spare[i] = gradient[i] + gradient[step + i]
            update_span(&rule, span, spare if loop.halves == 2 else gradient)
        strips.first += strips.count


cdef void visit_layers(Loop* loop, Visit visit) noexcept nogil:
    cdef const Layer* layer = loop.net.last
    cdef Block block = own_block(loop, visit.thread)
    cdef Matrix inputs
    while layer >= loop.net.first:
        inputs = values_at(&block, &layer.inputs)
        if layer == loop.net.first:
            inputs = own_inputs(loop, visit.thread)
        if not loop.frozen[layer - loop.net.first]:
            visit_strips(loop, visit, weight_factors(loop.net, layer, inputs, &block), loop.rule)
            visit_strips(loop, visit, bias_factors(layer, &block), for_biases(loop.rule))
        elif visit.part == 0 and visit.updates and loop.rule.average_step:
            update_average(
                &loop.rule, Span(layer.weights, layer.biases + layer.outputs.strips - layer.weights)
            )
        layer -= 1


cdef void update_layers(void* context, int part, int parts) noexcept nogil:
    """Threads share the gradient by its strips. They sum it too, unless they have by halves."""
    cdef Loop* loop = <Loop*>context
    cdef Span halves = Span(0, 0 if loop.by_halves else loop.halves)
    visit_layers(loop, Visit(part, part, parts, halves, loop.closes_batch and loop.mode == TRAIN))


cdef void update_embedding(Loop* loop) noexcept nogil:
    cdef const RowLayout* level = &loop.net.first.inputs
    cdef const Block* block = &loop.block
    cdef Embedding* embedding = &loop.embedding
    cdef EmbeddingState* state = loop.embedding_state
    cdef Matrix deltas = deltas_at(block, level)
    cdef int64_t iteration = loop.counters.iterations + (not loop.closes_batch)
    add_gate_gradient(embedding, state, values_at(block, level), deltas, block.rows, iteration)
    set_steps(embedding, state, loop.rate)
    step_tables(embedding, state, &loop.dataset.inputs, rows_of(loop, block), deltas)
    if not loop.closes_batch:
        return
    step_gates(embedding, state, loop.rate, iteration)
    if loop.rule.average_step and state.average:
        decay_and_average(
            embedding, state, loop.rate * loop.optimizer.ema_stride, loop.rule.average_step
        )


cdef inline void trim_to_batch(Loop* loop) noexcept nogil:
    cdef Py_ssize_t done = loop.position % loop.batch_size
    cdef Py_ssize_t size = min(loop.batch_size, loop.dataset.rows - (loop.position - done))
    loop.block.rows = min(loop.block.rows, size - done)
    loop.opens_batch, loop.closes_batch = done == 0, done + loop.block.rows == size
    loop.criterion.batch_factor = <real>(1 if loop.criterion.loss == GIVEN else 1.0 / size)


cdef void train_block(Loop* loop, ThreadPool* pool) noexcept nogil:
    """Adds a block to the gradient, and updates at the batch's end."""
    trim_to_batch(loop)
    loop.by_halves = loop.halves == pool.size == 2
    loop.by_strips = not loop.by_halves and is_faster_by_strips(loop, pool.size)
    choose_rows(loop)
    if loop.by_strips:
        parallel_for(pool, input_stage_part, loop)
    parallel_for(pool, forward_backward, loop)
    if loop.closes_batch and loop.mode == TRAIN:
        begin_iteration(loop)
    if loop.closes_batch if loop.by_halves else loop.mode != EVALUATE:
        parallel_for(pool, update_layers, loop)
    if loop.mode == TRAIN and loop.embedding_state:
        update_embedding(loop)
