"""Keeps other threads from changing or copying a model while one is changing it.

Python code can be interrupted between taking a lock and noting that it has, and this cannot.
"""

cimport cython
from cpython.pythread cimport (
    NOWAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_get_thread_ident,
    PyThread_release_lock,
)


cdef extern from "pythread.h" nogil:
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int intr_flag)

cdef enum:
    MICROSECONDS_TO_WAIT = 250_000


cdef class ChangeLock:
    """`with lock.held():` waits for a step or a copy, but not for a fit. It may be nested."""

    def __cinit__(self):
        self.mutex = PyThread_allocate_lock()
        if not self.mutex:
            raise MemoryError

    def __dealloc__(self):
        if self.mutex:
            PyThread_free_lock(self.mutex)

    def held(self):
        cdef Guard guard = Guard.__new__(Guard)
        guard.lock = self
        return guard

    cdef bint try_acquire(self) noexcept:
        if not PyThread_acquire_lock(self.mutex, NOWAIT_LOCK):
            return False
        self.owner = PyThread_get_thread_ident()
        return True

    cdef void release(self) noexcept:
        self.owner = 0
        PyThread_release_lock(self.mutex)


@cython.final
@cython.internal
@cython.no_gc
cdef class Guard:
    cdef ChangeLock lock
    cdef bint has_lock

    def __enter__(self):
        cdef unsigned long thread = PyThread_get_thread_ident()
        if self.lock.owner == thread:
            return
        if not self.lock.try_acquire():
            with nogil:
                if not PyThread_acquire_lock_timed(self.lock.mutex, MICROSECONDS_TO_WAIT, 0):
                    raise RuntimeError("another thread is training or changing this network")
        self.lock.owner, self.has_lock = thread, True

    def __exit__(self, *exception):
        if self.has_lock:
            self.has_lock = False
            self.lock.release()

    def __dealloc__(self):
        # An interrupt just after `__enter__` makes Python skip `__exit__`.
        if self.has_lock:
            self.lock.release()
