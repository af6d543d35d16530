"""What the searches share. A table has a pattern in each lane, and is read a band at a time."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np


cdef struct Search

ctypedef void (*BandSearch)(const Search* search, Span probes, Py_ssize_t band) noexcept nogil

cdef struct Search:
    BandSearch search_band
    void* context
    Py_ssize_t probes
    Py_ssize_t bands
    Py_ssize_t work  # for a probe and a band
    int64_t* nearest
    double* distances  # squared
    Span round  # the bands between two pauses


cdef void search_part(void* context, int part, int parts) noexcept nogil:
    cdef Search* search = <Search*>context
    cdef Py_ssize_t band
    for band in range(search.round.first, search.round.first + search.round.count):
        search.search_band(search, partition(search.probes, 6, part, parts), band)


cdef int search_bands(void* context, Runner* run) except -1 nogil:
    cdef Search* search = <Search*>context
    cdef Py_ssize_t work = search.probes * search.work
    search.round = Span(0, ceiling_ratio(WORK_PER_ROUND, work))
    while search.round.first < search.bands:
        search.round.count = min(search.round.count, search.bands - search.round.first)
        parallel_for(&run.pool, search_part, search)
        poll(run, search.round.count * work, 0)
        search.round.first += search.round.count
    return 0


cdef tuple run_search(Search* search, int threads):
    """Each probe's nearest pattern, the first of equals, and its squared distance."""
    cdef cnp.ndarray nearest = np.zeros(search.probes, np.int64)
    cdef cnp.ndarray distances = np.full(search.probes, INFINITY)
    search.nearest = <int64_t*>cnp.PyArray_DATA(nearest)
    search.distances = <double*>cnp.PyArray_DATA(distances)
    if search.probes:
        run_task(
            search_bands, search, <double>search.probes * search.bands * search.work, threads, None
        )
    return nearest, distances
