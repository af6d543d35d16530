"""Runs a prediction, block by block."""

from libc.stdint cimport uint64_t


cdef enum:
    MAX_PREFETCHED_ROW = 1024  # bytes
    WORK_PER_ROUND = 1 << 26
    STACK_SCRATCH_BYTES = 1 << 14  # for one row, allocating would take as long as predicting


cdef Py_ssize_t plan_scratch(Prediction* job) noexcept nogil:
    """Sets the block sizes, and returns the vectors of scratch memory that each thread needs."""
    cdef const Net* net = job.net
    cdef Py_ssize_t rows = max(job.inputs.rows, 1), outputs = net.last.outputs.width
    job.row_per_lane = (
        rows >= 2 * LANES and not (job.jacobian or job.hidden_outputs)
        and prefers_row_per_lane(net)
    )
    if job.row_per_lane:
        job.capacity = min(rows, <Py_ssize_t>PANEL_ROWS)
        job.scratch_per_part = job.capacity * net.row_size + 2 * lane_panel_size(net)
    elif job.jacobian:
        job.capacity = min(rows, ceiling_ratio(net.block_rows, outputs))
        job.pair_capacity = min(job.capacity * outputs, net.block_rows)
        job.scratch_per_part = (
            (2 * job.capacity + job.pair_capacity) * net.row_size + net.panel_size
        )
    else:
        job.capacity = min(rows, net.block_rows)
        job.scratch_per_part = job.capacity * net.row_size
    return job.scratch_per_part


cdef inline Prefetch rows_after(const ArrayView* source, Span rows) noexcept nogil:
    """The next block of rows. The processor fetches long rows by itself, but not short ones."""
    cdef Py_ssize_t first = rows.first + rows.count, count = min(rows.count, source.rows - first)
    cdef Py_ssize_t stride = source.row_stride
    if not 0 < stride <= min(2 * source.columns * source.item_size, MAX_PREFETCHED_ROW):
        count = 0
    return Prefetch(source.data + first * stride, source.data + (first + count) * stride)


cdef inline bint predict_block(
    Prediction* job, Block* block, Py_ssize_t first, vec* spare
) noexcept nogil:
    """Returns whether the inputs and outputs are finite."""
    cdef const Net* net = job.net
    cdef const RowLayout* last = &net.last.outputs
    cdef Prefetch upcoming = rows_after(&job.inputs, Span(first, block.rows))
    first_layer_in_place(net, &job.inputs, first, block, &upcoming)
    # An input that is not finite spoils every net input, so one strip of them shows it.
    cdef vec nonfinite = nonfinite_in(values_at(block, &net.first.outputs), block.rows, 1)
    finish_forward(net, block, NULL, False)
    cdef Matrix outputs = values_at(block, last)
    if not all_zero(either_bits(nonfinite, nonfinite_in(outputs, block.rows, last.strips))):
        return False
    write_outputs(job, block, first)
    if job.hidden_outputs:
        write_hidden_outputs(job, block, first)
    if job.jacobian:
        write_jacobian(job, block, first, spare)
    return True


cdef bint predict_lanes(Prediction* job, Block* block, Py_ssize_t first, vec* spare) noexcept nogil:
    """As predict_block, for whole groups of rows."""
    cdef const Net* net = job.net
    cdef const ArrayView* source = &job.inputs
    cdef const char* rows = inputs_in_place(net, source, first)
    cdef Matrix gathered = values_at(block, &net.first.inputs)
    cdef Py_ssize_t stride = source.row_stride, groups = block.rows // LANES
    cdef Py_ssize_t width = max(net.first.inputs.width, <Py_ssize_t>PIECE_LANES)
    if not rows or net.first.inputs.width < width:
        load_inputs(net, source, Selection(NULL, first, block.rows), gathered)
        rows, stride = <char*>gathered.data, gathered.row_step * sizeof(vec)
    cdef vec nonfinite = pack_panel(panel_at(spare), rows, stride, groups, width)
    cdef Prefetch upcoming = rows_after(source, Span(first, block.rows))
    cdef Matrix outputs = forward_lanes(net, groups, spare, &upcoming)
    if not all_zero(either_bits(nonfinite, nonfinite_in(outputs, net.last.outputs.width, groups))):
        return False
    write_panel(job, outputs, Span(first, block.rows))
    return True


cdef void predict_part(void* context, int part, int parts) noexcept nogil:
    cdef Prediction* job = <Prediction*>context
    cdef Span rows = partition(job.round.count, 1, part, parts)
    cdef Py_ssize_t first = job.round.first + rows.first, end = first + rows.count
    cdef vec* spare = job.scratch + part * job.scratch_per_part
    cdef Py_ssize_t block_size = job.capacity * job.net.row_size
    cdef Block block = Block(take(&spare, block_size), NULL, job.capacity, 0, 0, NULL, True)
    cdef bint usable
    if job.jacobian:
        block.deltas = take(&spare, block_size)
    while first < end:
        block.rows = min(block.capacity, end - first)
        if HAS_ROW_PER_LANE and job.row_per_lane and block.rows >= LANES:
            block.rows -= block.rows % LANES
            usable = predict_lanes(job, &block, first, spare)
        else:
            usable = predict_block(job, &block, first, spare)
        if not usable:
            job.failed = True
            return
        first += block.rows


cdef inline Py_ssize_t work_per_row(const Prediction* job) noexcept nogil:
    return job.net.row_work * (1 + job.net.last.outputs.width if job.jacobian else 1)


cdef int predict_all(void* context, Runner* run) except -1 nogil:
    cdef Prediction* job = <Prediction*>context
    cdef Py_ssize_t work = work_per_row(job)
    cdef Py_ssize_t rows = run.pool.size * max(job.capacity, WORK_PER_ROUND // work)
    job.round = Span(0, 0)
    while job.round.first < job.inputs.rows and not job.failed:
        job.round.count = min(rows, job.inputs.rows - job.round.first)
        parallel_for(&run.pool, predict_part, job)
        job.round.first += job.round.count
        poll(run, job.round.count * work, job.round.first)
    return 0


cdef int run_prediction(Prediction* job, int threads) except -1:
    """Sets `job.failed` if an input or an output is not finite."""
    cdef char[STACK_SCRATCH_BYTES + CACHE_LINE] stack
    cdef Buffer heap
    cdef Py_ssize_t vectors = plan_scratch(job) * pool_size(threads)
    if vectors * sizeof(vec) <= STACK_SCRATCH_BYTES:
        job.scratch = aligned(stack)
    else:
        heap = allocate(vectors)
        job.scratch = heap.data
    cdef double work = <double>job.inputs.rows * work_per_row(job)
    if work >= WORK_WORTH_RELEASING_GIL or threads > 1:
        return run_task(predict_all, job, work, threads, None)
    # A job this small needs no pause for Ctrl-C, and run_task would add a tenth to its time.
    cdef uint64_t callers_mode = flush_subnormals()
    job.round = Span(0, job.inputs.rows)
    predict_part(job, 0, 1)
    restore_mode(callers_mode)
    return 0
