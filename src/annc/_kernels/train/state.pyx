"""Loop: the settings, scratch memory and position of one pass over the dataset."""

from libc.stdint cimport int64_t, uint64_t


cdef enum:
    # The modes of a pass.
    CHECK
    EVALUATE
    DIFFERENTIATE
    TRAIN

cdef enum:
    ONLINE_BLOCK_ROWS = 48
    MIN_BFLOAT16_ROWS = 32  # with fewer, rounding the weights costs more than it gains
    MIN_WORK_IN_HALVES = 1 << 20  # of a block's forward pass
    CHUNK_VECTORS = 256  # the gradient is summed and applied in pieces that stay in the cache

cdef struct Counters:
    int64_t iterations
    int64_t epochs
    int64_t rows_presented

cdef struct Loop:
    # What to do.
    int mode
    const Net* net
    Dataset dataset
    Py_ssize_t batch_size
    bint shuffled
    uint64_t key
    const Optimizer* optimizer
    const double* rates  # the epoch is cut into `rate_count` equal runs of batches
    Py_ssize_t rate_count
    double rate_factor  # multiplies them
    bint in_bfloat16
    double loss_limit  # a mean loss above this is divergence
    Counters* counters
    Dropout dropout
    LossInputs criterion
    UpdateRule rule
    const char* frozen  # a flag for each layer
    const Layer* lowest  # that the deltas must pass back through
    EmbeddingState* embedding_state  # NULL unless an embedding learns
    Net embedded_net  # what `net` points to, where the rows pass through an embedding
    Embedding embedding

    # Scratch memory.
    Block block
    vec* copies  # of the block's inputs, one for each helper thread
    Py_ssize_t* order
    vec* gradient  # one for each half; NULL when no batch outlasts a block or is shared by halves
    int halves  # 1, or 2; see sums_in_halves
    vec* spare
    Py_ssize_t spare_per_part
    Py_ssize_t pairs_per_part  # at `block.pairs`

    # Where the pass stands.
    Shuffle shuffle
    int64_t first_iteration
    double rate
    bint is_scheduled  # see follow_schedule
    Py_ssize_t position  # of the block's first row
    bint by_strips  # see is_faster_by_strips
    bint by_halves
    bint opens_batch
    bint closes_batch

    # What it found.
    double loss  # summed over the rows
    double squared_error
    double sse_factor  # brings that to the user's units
    Magnitudes largest


cdef inline bint is_online(const Loop* loop) noexcept nogil:
    return (
        loop.mode == TRAIN and loop.batch_size == 1 and has_row_update(loop.optimizer)
        and not loop.embedding_state
    )


cdef inline bint sums_in_halves(const Loop* loop, Py_ssize_t capacity) noexcept nogil:
    """Whether the gradient is the sum of two, over the first and the second half of each block.

    Then two threads can each keep their rows to themselves, and exchange only gradients and
    weights. It pays where those are fewer than a batch's values and deltas. One thread, or three,
    sums in the same order.
    """
    cdef const Net* net = loop.net
    return (
        loop.mode == TRAIN and not (loop.embedding_state or loop.pairs_per_part)
        and capacity * net.row_work >= MIN_WORK_IN_HALVES
        and net.size < loop.batch_size * net.row_size
        and net.size * sizeof(vec) <= CACHED_WEIGHT_BYTES // 4
    )


cdef inline bint is_faster_by_strips(const Loop* loop, int threads) noexcept nogil:
    """Whether threads should share the first layer by its strips, rather than by the rows.

    Then its weights stay in the cache of the thread that updates them, and so do the inputs, of
    which each thread gathers its own copy. Only the net inputs and the deltas move.
    """
    cdef const Layer* layer = loop.net.first
    return (
        threads > 1 and loop.mode != EVALUATE and not layer.narrow
        and layer.strips >= 2 * threads * vectors_for(1)
    )


cdef inline Py_ssize_t chunk_strips(Py_ssize_t lines) noexcept nogil:
    return TILE_STRIPS * ceiling_ratio(CHUNK_VECTORS, TILE_STRIPS * lines)


cdef Buffer allocate_scratch(Loop* loop, int threads):
    cdef const Net* net = loop.net
    cdef const Layer* layer = net.first
    cdef Py_ssize_t strips = net.last.outputs.strips, gradient_size = 0
    cdef Py_ssize_t capacity = ONLINE_BLOCK_ROWS if is_online(loop) else loop.batch_size
    capacity = min(capacity, loop.dataset.rows)
    cdef bint in_pairs = (
        loop.in_bfloat16 and loop.mode == TRAIN and loop.batch_size >= MIN_BFLOAT16_ROWS
    )
    cdef Py_ssize_t most = net.block_rows
    if in_pairs and net.size * sizeof(vec) > CACHED_WEIGHT_BYTES:  # each block rounds them anew
        most = rows_that_fit(net, 4 * MAX_BLOCK_ROWS)
    capacity = ceiling_ratio(capacity, ceiling_ratio(capacity, most))  # even blocks
    loop.spare_per_part = max(net.panel_size, 2 * chunk_strips(1), 2 * net.row_size)
    while layer <= net.last:
        loop.spare_per_part = max(loop.spare_per_part, 2 * chunk_strips(layer.lines) * layer.lines)
        layer += 1
    cdef int copiers = threads  # the pool may have any size up to that
    while copiers > 1 and not is_faster_by_strips(loop, copiers):
        copiers -= 1
    cdef Py_ssize_t copies_size = (copiers - 1) * capacity * net.first.inputs.step
    loop.block.capacity, loop.block.first, loop.pairs_per_part = capacity, 0, 0
    loop.block.needs_slopes = loop.dropout.rate != 0
    if in_pairs:
        loop.pairs_per_part = (
            pair_panel_size(net, &loop.block) + paired_size(capacity, net.max_strips)
        )
    loop.halves = 1 + sums_in_halves(loop, capacity)
    if loop.mode == DIFFERENTIATE or loop.mode == TRAIN and (
        loop.batch_size > capacity or min(loop.halves, threads) == 2
    ):
        gradient_size = loop.halves * net.size

    cdef Buffer memory = allocate(
        capacity * (2 * net.row_size + 2 * strips + 2)
        + threads * (loop.spare_per_part + loop.pairs_per_part)
        + copies_size + gradient_size + vectors_for(capacity * sizeof(Py_ssize_t))
    )
    cdef vec* cursor = memory.data
    loop.block.pairs = take(&cursor, threads * loop.pairs_per_part) if loop.pairs_per_part else NULL
    loop.block.values = take(&cursor, capacity * net.row_size)
    loop.block.deltas = take(&cursor, capacity * net.row_size)
    loop.spare = take(&cursor, threads * loop.spare_per_part)
    loop.copies, loop.by_strips, loop.by_halves = take(&cursor, copies_size), False, False
    loop.criterion.totals = Matrix(take(&cursor, 2 * capacity), 2, 1)
    loop.criterion.targets = Matrix(take(&cursor, capacity * strips), strips, 1)
    loop.criterion.weights = Matrix(take(&cursor, capacity * strips), strips, 1)
    loop.criterion.weighs_targets = loop.dataset.weighted and loop.dataset.weights.columns > 1
    if not loop.dataset.weighted:
        loop.criterion.weights = no_matrix()
    loop.gradient = take(&cursor, gradient_size) if gradient_size else NULL
    loop.order = <Py_ssize_t*>cursor
    return memory


cdef inline void choose_rows(Loop* loop) noexcept nogil:
    if loop.shuffled:
        shuffled_rows(loop.shuffle, Span(loop.position, loop.block.rows), loop.order)


cdef inline Selection rows_of(const Loop* loop, const Block* block) noexcept nogil:
    cdef const Py_ssize_t* order = loop.order + block.first if loop.shuffled else NULL
    return Selection(order, loop.position + block.first, block.rows)


cdef void read_rows(Loop* loop, Block* block) noexcept nogil:
    cdef Selection rows = rows_of(loop, block)
    load_inputs(loop.net, &loop.dataset.inputs, rows, values_at(block, &loop.net.first.inputs))
    gather_targets(&loop.dataset, loop.net, rows, block, &loop.criterion)


cdef inline const Dropout* active_dropout(const Loop* loop) noexcept nogil:
    return &loop.dropout if loop.mode == TRAIN and loop.dropout.rate else NULL


cdef void follow_schedule(Loop* loop) noexcept nogil:
    """Sets what changes within an epoch: the rate, and the step of the average."""
    cdef int64_t iteration = loop.counters.iterations
    cdef Py_ssize_t batches = ceiling_ratio(loop.dataset.rows, loop.batch_size)
    loop.rate = loop.rates[(iteration - 1 - loop.first_iteration) * loop.rate_count // batches]
    if loop.rule.average:
        loop.rule.average_step = average_step(loop.optimizer, iteration)


cdef inline void begin_iteration(Loop* loop) noexcept nogil:
    loop.counters.iterations += 1
    if loop.is_scheduled:
        follow_schedule(loop)
    prepare_rule(&loop.rule, loop.optimizer, loop.rate * loop.rate_factor, loop.counters.iterations)
