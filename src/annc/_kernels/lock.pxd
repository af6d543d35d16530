from cpython.pythread cimport PyThread_type_lock


cdef class ChangeLock:
    cdef PyThread_type_lock mutex
    cdef unsigned long owner  # 0 while it is free

    cdef bint try_acquire(self) noexcept
    cdef void release(self) noexcept
