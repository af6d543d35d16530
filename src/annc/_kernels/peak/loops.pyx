"""Peak benchmarks: loops that only multiply and add, or only move data."""


cdef enum:
    INDEPENDENT_SUMS = 12


def spin_multiply_adds(Py_ssize_t rounds, double factor):
    """Returns the count of operations, and a result that keeps them from being dropped."""
    cdef vec[INDEPENDENT_SUMS] sums
    cdef vec x = splat(<real>factor), total = splat(0)
    cdef int i
    for i in range(INDEPENDENT_SUMS):
        sums[i] = splat(i)
    for _ in range(rounds):
        for i in range(INDEPENDENT_SUMS):
            sums[i] = multiply_add(sums[i], x, x)
    for i in range(INDEPENDENT_SUMS):
        total += sums[i]
    return 2 * LANES * INDEPENDENT_SUMS * rounds, lane(sum_of_lanes(total), 0)


cdef struct Exchange:
    vec* data
    Py_ssize_t vectors
    Py_ssize_t turns


cdef void write_own_share(void* context, int part, int parts) noexcept nogil:
    cdef Exchange* job = <Exchange*>context
    cdef Span own = partition(job.vectors, 1, part, parts)
    cdef vec* data = job.data + own.first
    cdef Py_ssize_t i
    for i in range(own.count):
        data[i] = lane_numbers()


cdef void read_next_share(void* context, int part, int parts) noexcept nogil:
    cdef Exchange* job = <Exchange*>context
    cdef Span other = partition(job.vectors, 1, (part + 1) % parts, parts)
    if not all_finite(job.data + other.first, other.count):
        job.turns = 0  # never, but it keeps the reads from being dropped


cdef int run_exchange(void* context, Runner* run) except -1 nogil:
    cdef Exchange* job = <Exchange*>context
    cdef Py_ssize_t _turn
    for _turn in range(job.turns):
        parallel_for(&run.pool, write_own_share, job)
        parallel_for(&run.pool, read_next_share, job)
    return 0


def swap_between_threads(size_t size_in_bytes, Py_ssize_t turns):
    """On each turn, two threads each write this much, and then read what the other wrote."""
    cdef Py_ssize_t vectors = 2 * vectors_for(size_in_bytes)
    cdef Buffer memory = allocate(vectors)
    cdef Exchange job = Exchange(memory.data, vectors, turns)
    run_task(run_exchange, &job, WORK_WORTH_RELEASING_GIL, 2, None)
