"""Aligned memory, owned by a Python object so that every way out of a call frees it."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc


cdef enum:
    CACHE_LINE = 64


@cython.final
@cython.internal
cdef class Buffer:
    cdef void* allocation
    cdef vec* data

    def __dealloc__(self):
        PyMem_Free(self.allocation)


cdef inline vec* aligned(void* place) noexcept nogil:
    """The start of the next cache line."""
    return <vec*>((<size_t>place // CACHE_LINE + 1) * CACHE_LINE)


cdef Buffer owning(void* allocation, Py_ssize_t vectors):
    cdef Buffer memory = Buffer.__new__(Buffer)
    memory.allocation = allocation
    if not allocation:
        raise MemoryError(f"cannot allocate {vectors * sizeof(vec)} bytes")
    memory.data = aligned(memory.allocation)
    return memory


cdef Buffer allocate(Py_ssize_t vectors):
    return owning(PyMem_Malloc(vectors * sizeof(vec) + CACHE_LINE), vectors)


cdef Buffer allocate_zeros(Py_ssize_t vectors):
    """The system clears a large block as it is used, so Ctrl-C need not wait for that."""
    return owning(PyMem_Calloc(1, vectors * sizeof(vec) + CACHE_LINE), vectors)


cdef inline Py_ssize_t vectors_for(Py_ssize_t size_in_bytes) noexcept nogil:
    """Rounds up to whole cache lines."""
    return ceiling_ratio(size_in_bytes, CACHE_LINE) * (CACHE_LINE // sizeof(vec))


cdef inline vec* take(vec** cursor, Py_ssize_t vectors) noexcept nogil:
    """A bump allocator: returns the cursor, and moves it past this many vectors."""
    cursor[0] += vectors
    return cursor[0] - vectors
