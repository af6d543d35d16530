"""Shuffling and dropout as functions of (seed, position), with no stream to share or save."""

from libc.math cimport ceil, sqrt
from libc.stdint cimport uint32_t, uint64_t


cdef enum:
    FEISTEL_ROUNDS = 4

cdef struct Shuffle:
    # A Feistel permutation of a grid just large enough for the rows. It takes no memory.
    Py_ssize_t rows
    uint32_t height
    uint32_t width
    uint32_t[FEISTEL_ROUNDS] keys


cdef inline uint64_t derive_key(uint64_t key, uint64_t position) noexcept nogil:
    """The output of SplitMix64 at a position."""
    key += (position + 1) * 0x9E3779B97F4A7C15ULL
    key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9ULL
    key = (key ^ key >> 27) * 0x94D049BB133111EBULL
    return key ^ key >> 31


cdef inline uint32_t random_bits(uint32_t key, uint32_t position) noexcept nogil:
    """A cheaper hash, in lanes that vectorise. Its high bits are the good ones."""
    key += position * 0x9E3779B9U
    key = (key ^ key >> 16) * 0x85EBCA6BU
    return (key ^ key >> 13) * 0xC2B2AE35U


cdef inline Shuffle make_shuffle(Py_ssize_t rows, uint64_t key) noexcept nogil:
    cdef Shuffle shuffle
    cdef int i
    shuffle.rows = rows
    shuffle.width = <uint32_t>ceil(sqrt(<double>rows))
    shuffle.height = <uint32_t>ceiling_ratio(rows, shuffle.width)
    for i in range(FEISTEL_ROUNDS):
        shuffle.keys[i] = <uint32_t>derive_key(key, i)
    return shuffle


cdef inline uint32_t rotate(uint32_t place, uint32_t bits, uint32_t size) noexcept nogil:
    place += <uint32_t>(<uint64_t>bits * size >> 32)
    return min(place, <uint32_t>(place - size))


cdef inline Py_ssize_t scramble(const Shuffle* shuffle, uint32_t y, uint32_t x) noexcept nogil:
    cdef int i
    for i in range(0, FEISTEL_ROUNDS, 2):
        y = rotate(y, random_bits(shuffle.keys[i], x), shuffle.height)
        x = rotate(x, random_bits(shuffle.keys[i + 1], y), shuffle.width)
    return <Py_ssize_t>y * shuffle.width + x


cdef inline void shuffled_rows(Shuffle shuffle, Span positions, Py_ssize_t* order) noexcept nogil:
    """Writes which row stands at each of the positions."""
    cdef Py_ssize_t i, run, done = 0, width = shuffle.width
    cdef uint32_t y = <uint32_t>(positions.first // width), x = <uint32_t>(positions.first % width)
    while done < positions.count:
        run = min(positions.count - done, width - x)
        for i in range(run):
            order[done + i] = scramble(&shuffle, y, x + <uint32_t>i)
        done, y, x = done + run, y + 1, 0
    # Following a cycle past the grid's spare cells keeps the map a permutation.
    for i in range(positions.count):
        while order[i] >= shuffle.rows:
            order[i] = scramble(
                &shuffle, <uint32_t>(order[i] // width), <uint32_t>(order[i] % width)
            )
