"""Runs a long loop without the GIL, pausing for Ctrl-C, and restores the floating-point mode."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cpython.time cimport perf_counter
from libc.stdint cimport uint64_t


cdef enum:
    # Work counts multiply-adds.
    WORK_WORTH_RELEASING_GIL = 1 << 19
    WORK_BETWEEN_CLOCK_READS = 1 << 18
    MAX_BLOCK_WORK = LANES << 26  # keeps Ctrl-C prompt
    WORK_PER_ROW = 256  # what a row costs apart from its products
    MILLISECONDS_BETWEEN_PAUSES = 25

cdef struct Interval:
    # A time for which the thread pool keeps its size, while the tuner measures its speed.
    PyObject* tuner  # NULL where the size is fixed
    double start
    double end
    double work

cdef struct Runner:
    ThreadPool pool
    Interval interval
    uint64_t callers_mode
    Py_ssize_t work
    double last_pause
    PyObject* on_pause

ctypedef int (*Task)(void* context, Runner* run) except -1 nogil


cdef inline int run_task(Task task, void* context, double work, int threads, on_pause) except -1:
    """Returns what the task does. `on_pause` is None, or is told the rows done now and then."""
    return run_tuned_task(task, context, work, threads, on_pause, None)


cdef int run_tuned_task(
    Task task, void* context, double work, int threads, on_pause, tuner
) except -1:
    """A Tuner may pick fewer threads, and change their number whenever the task calls `poll`."""
    cdef Runner run
    cdef int outcome
    run.work, run.last_pause, run.on_pause = 0, 0, <PyObject*>on_pause
    run.interval = Interval(NULL, 0, 0, 0)
    if tuner is not None:
        run.interval.tuner = <PyObject*>tuner
    start_pool(&run.pool, pool_size(threads) if tuner is None else begin_interval(&run.interval))
    run.callers_mode = flush_subnormals()  # momentum on dead units decays into them
    try:
        if work < WORK_WORTH_RELEASING_GIL:
            outcome = task(context, &run)
        else:
            with nogil:
                outcome = task(context, &run)
                # Read before taking the GIL, which may be slow to come.
                run.interval.end = perf_counter() if run.interval.tuner else 0
    finally:
        restore_mode(run.callers_mode)
        stop_pool(&run.pool)
    if tuner is not None and work >= WORK_WORTH_RELEASING_GIL:
        tuner.record(run.interval.work + run.work, run.interval.end - run.interval.start)
    return outcome


cdef int begin_interval(Interval* interval) except -1:
    """Asks the tuner how long the interval lasts, and returns its number of threads."""
    tuner = <object>interval.tuner
    interval.start, interval.work = perf_counter(), 0
    interval.end = interval.start + <double>tuner.seconds_left
    return pool_size(tuner.threads)


cdef int next_interval(Runner* run, double now) except -1 with gil:
    (<object>run.interval.tuner).record(run.interval.work, now - run.interval.start)
    cdef int size = begin_interval(&run.interval)
    if size != run.pool.size:
        stop_pool(&run.pool)
        start_pool(&run.pool, size)
    return 0


cdef int poll(Runner* run, Py_ssize_t work, Py_ssize_t rows_done) except -1 nogil:
    """A task reports its work here, and pauses for Python when that is due."""
    run.work += work
    if run.work < WORK_BETWEEN_CLOCK_READS:
        return 0
    cdef double now = perf_counter()
    cdef bint interval_is_over = run.interval.tuner != NULL and now >= run.interval.end
    run.interval.work += run.work
    run.work = 0
    if run.last_pause == 0:
        run.last_pause = now
    if interval_is_over or 1000 * (now - run.last_pause) >= MILLISECONDS_BETWEEN_PAUSES:
        restore_mode(run.callers_mode)
        check_signals(run.on_pause, rows_done)
        if interval_is_over:
            next_interval(run, now)
        flush_subnormals()
        run.last_pause = perf_counter()
    return 0


cdef int check_signals(PyObject* on_pause, Py_ssize_t rows_done) except -1 with gil:
    PyErr_CheckSignals()
    if <object>on_pause is not None:
        (<object>on_pause)(rows_done)
    return 0
