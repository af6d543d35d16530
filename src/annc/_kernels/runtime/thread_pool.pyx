"""A fork-join thread pool that lives for one call."""

from cpython.pythread cimport PyThread_start_new_thread


cdef extern from "runtime/threads.h" nogil:
    int load_shared(int* place)
    void store_shared(int* place, int value)
    bint replace_shared(int* place, int expected, int value)
    void spin_once()
    void yield_processor()

ctypedef void (*Job)(void* context, int part, int parts) noexcept nogil

cdef enum:
    IDLE
    OFFERED
    TAKEN
    STOPPING
    STOPPED

cdef enum:
    MAX_THREADS = 64
    SPINS_BEFORE_YIELDING = 2000

cdef struct Worker:
    int state
    bint started
    int part
    int parts
    Job job
    void* context
    char[CACHE_LINE] padding

cdef struct ThreadPool:
    int size
    Worker[MAX_THREADS] workers  # the caller does part 0 and leaves its entry unused

cdef struct Span:
    Py_ssize_t first
    Py_ssize_t count


cdef inline Span partition(Py_ssize_t count, Py_ssize_t grain, int part, int parts) noexcept nogil:
    """One of `parts` even shares of range(count), cut at multiples of `grain`."""
    if parts == 1:
        return Span(0, count)
    cdef Py_ssize_t grains = ceiling_ratio(count, grain)
    cdef Py_ssize_t first = min(count, grains * part // parts * grain)
    return Span(first, min(count, grains * (part + 1) // parts * grain) - first)


cdef inline void spin_or_yield(int* spins) noexcept nogil:
    if spins[0] < SPINS_BEFORE_YIELDING:
        spins[0] += 1
        spin_once()
    else:
        yield_processor()


cdef void wait_until(Worker* worker, int state) noexcept nogil:
    cdef int spins = 0
    while load_shared(&worker.state) != state:
        spin_or_yield(&spins)


cdef void worker_main(void* argument) noexcept nogil:
    cdef Worker* worker = <Worker*>argument
    cdef int spins = 0, state = IDLE
    flush_subnormals()
    while state != STOPPING:
        state = load_shared(&worker.state)
        if state == OFFERED and replace_shared(&worker.state, OFFERED, TAKEN):
            worker.job(worker.context, worker.part, worker.parts)
            store_shared(&worker.state, IDLE)
            spins = 0
        else:
            spin_or_yield(&spins)
    store_shared(&worker.state, STOPPED)


cdef inline int pool_size(int threads) noexcept nogil:
    return max(1, min(threads, <int>MAX_THREADS))


cdef void start_pool(ThreadPool* pool, int size) noexcept:
    cdef int part
    cdef Worker* worker
    pool.size = size
    for part in range(1, size):
        worker = &pool.workers[part]
        worker.state, worker.part, worker.parts = IDLE, part, size
        worker.started = <long>PyThread_start_new_thread(worker_main, worker) != -1


cdef void stop_pool(ThreadPool* pool) noexcept nogil:
    cdef int part
    for part in range(1, pool.size):
        if pool.workers[part].started:
            store_shared(&pool.workers[part].state, STOPPING)
            wait_until(&pool.workers[part], STOPPED)


cdef void parallel_for(ThreadPool* pool, Job job, void* context) noexcept nogil:
    """Runs every part of the job, and returns when all are done."""
    cdef int part
    for part in range(1, pool.size):
        pool.workers[part].job, pool.workers[part].context = job, context
        store_shared(&pool.workers[part].state, OFFERED)
    job(context, 0, pool.size)
    # On a busy machine a helper may not be running: do its part rather than wait for it.
    for part in range(1, pool.size):
        if replace_shared(&pool.workers[part].state, OFFERED, IDLE):
            job(context, part, pool.size)
    for part in range(1, pool.size):
        wait_until(&pool.workers[part], IDLE)
