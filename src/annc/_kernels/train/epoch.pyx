"""Passes over the dataset, without the GIL and without allocating."""

from libc.math cimport fabs, isfinite


cdef struct Epochs:
    # A run of epochs, with an entry for each in the arrays.
    Loop loop
    Py_ssize_t epochs
    const double* rates  # (epochs, loop.rate_count)
    double* losses
    double* sse
    double target_sse


cdef inline void add_row_losses(Loop* loop) noexcept nogil:
    cdef Py_ssize_t row
    cdef vec loss = splat(0), squares = splat(0)
    for row in range(loop.block.rows):
        loss += at(loop.criterion.totals, row, 0)[0]
        squares += at(loop.criterion.totals, row, 1)[0]
    loop.loss += lane(sum_of_lanes(loss), 0)
    loop.squared_error += lane(sum_of_lanes(squares), 0)


cdef inline void begin_pass(Loop* loop) noexcept nogil:
    loop.position, loop.first_iteration = 0, loop.counters.iterations
    loop.loss = loop.squared_error = loop.largest.inputs = loop.largest.targets = 0
    if loop.mode == TRAIN:
        loop.rate, loop.rule.average_step = loop.rates[0], 0
        loop.is_scheduled = loop.rate_count > 1 or loop.rule.average != NULL
    if loop.shuffled:
        loop.shuffle = make_shuffle(loop.dataset.rows, derive_key(loop.key, loop.counters.epochs))


cdef inline void begin_block(Loop* loop) noexcept nogil:
    loop.block.rows = min(loop.block.capacity, loop.dataset.rows - loop.position)
    loop.dropout.first_position = loop.counters.rows_presented


cdef void pass_block(Loop* loop, ThreadPool* pool) noexcept nogil:
    if is_online(loop):
        train_online(loop)
    else:
        train_block(loop, pool)
    add_row_losses(loop)


cdef inline void end_block(Loop* loop) noexcept nogil:
    loop.position += loop.block.rows
    if loop.mode == TRAIN:
        loop.counters.rows_presented += loop.block.rows


cdef int run_pass(void* context, Runner* run) except -1 nogil:
    """Returns whether it reached the end, rather than divergence or an unusable value."""
    cdef Loop* loop = <Loop*>context
    cdef const Net* net = loop.net
    cdef Py_ssize_t rows = loop.dataset.rows
    begin_pass(loop)
    while loop.position < rows:
        begin_block(loop)
        if loop.mode == CHECK:
            read_rows(loop, &loop.block)
            check_block(net, &loop.block, &loop.criterion, loop.dataset.labelled, &loop.largest)
            if not (isfinite(loop.largest.inputs) and isfinite(loop.largest.targets)):
                return False
        else:
            pass_block(loop, &run.pool)
        end_block(loop)
        if loop.mode == TRAIN and not fabs(loop.loss) / rows <= loop.loss_limit:
            return False
        poll(run, loop.block.rows * net.row_work, loop.position)
    return True


cdef int run_epochs(void* context, Runner* run) except -1 nogil:
    """Returns how many epochs it ran, or 0 on divergence."""
    cdef Epochs* job = <Epochs*>context
    cdef Loop* loop = &job.loop
    cdef int epoch
    for epoch in range(job.epochs):
        loop.rates = job.rates + epoch * loop.rate_count
        if not run_pass(loop, run):
            return 0
        loop.counters.epochs += 1
        job.losses[epoch] = loop.loss / loop.dataset.rows
        job.sse[epoch] = loop.squared_error * loop.sse_factor
        if job.sse[epoch] <= job.target_sse:
            return epoch + 1
    return job.epochs
