"""The nearest binary pattern, by the Hamming distance.

A pattern has a byte for each four cells. The probe's four cells and their mask choose a table of
the 16 distances, in which a whole vector of patterns is looked up at once.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport UINT32_MAX, uint8_t, uint32_t


cdef enum:
    BIT_STRIPS = 4
    BIT_BAND = BIT_STRIPS * WORD_LANES * 4  # patterns
    MAX_BYTE_TERMS = 63  # distances of up to 4, whose sum still fits a byte

cdef struct BitSearch:
    const word_lanes* table  # (bands, depth, BIT_STRIPS)
    const uint8_t* distances  # (mask, probe, pattern), each of four cells
    Py_ssize_t patterns
    Py_ssize_t depth
    const uint8_t* probes  # (probes, depth): 16 times the mask, plus the cells


cdef inline void count_differences(
    const BitSearch* bits, const word_lanes* band, const uint8_t* probe, word_lanes* totals
) noexcept nogil:
    """Byte k of each word is summed in strip k BIT_STRIPS + s of the totals."""
    cdef word_lanes[BIT_STRIPS] sums
    cdef Py_ssize_t i, end, first = 0
    cdef int s, k
    while first < bits.depth:
        end = min(first + MAX_BYTE_TERMS, bits.depth)
        for s in range(BIT_STRIPS):
            sums[s] = splat_word(0)
        for i in range(first, end):
            for s in range(BIT_STRIPS):
                sums[s] += look_up(bits.distances + 16 * probe[i], band[i * BIT_STRIPS + s])
        for k in range(4):
            for s in range(BIT_STRIPS):
                totals[k * BIT_STRIPS + s] = (sums[s] >> 8 * k & splat_word(255)) + (
                    totals[k * BIT_STRIPS + s] if first else splat_word(0)
                )
        first = end


cdef void search_bits(const Search* search, Span probes, Py_ssize_t band) noexcept nogil:
    cdef BitSearch bits = (<BitSearch*>search.context)[0]
    cdef Py_ssize_t row, i
    cdef word_lanes[4 * BIT_STRIPS] totals
    cdef uint32_t* counts = <uint32_t*>totals
    cdef uint32_t fewest
    for row in range(probes.first, probes.first + probes.count):
        count_differences(
            &bits, bits.table + band * bits.depth * BIT_STRIPS, bits.probes + row * bits.depth,
            totals,
        )
        fewest = UINT32_MAX
        for i in range(BIT_BAND):
            fewest = min(fewest, counts[i])
        if fewest < search.distances[row]:
            for i in range(min(bits.patterns - band * BIT_BAND, <Py_ssize_t>BIT_BAND)):
                if counts[i] == fewest:
                    search.nearest[row], search.distances[row] = band * BIT_BAND + i, fewest
                    break


@cython.final
cdef class NearestBits:
    """Patterns, probes and masks are rows of bits, packed in uint8."""

    cdef BitSearch bits
    cdef Buffer memory
    cdef uint8_t[16 * 16 * 16] distances

    def __cinit__(self, cnp.ndarray patterns not None):
        cdef Py_ssize_t count, size, pattern, i
        count, size = (<object>patterns).shape
        if not (count and size):
            raise ValueError(f"the kernels cannot hold {count} patterns of {size} bytes")
        cdef uint8_t* given = <uint8_t*>matrix_data(patterns, count, size, cnp.NPY_UINT8)
        cdef Py_ssize_t padded = ceiling_ratio(count, BIT_BAND) * BIT_BAND
        cdef uint8_t* place
        cdef uint8_t byte
        self.memory = allocate(vectors_for(padded * 2 * size))
        self.bits = BitSearch(
            <word_lanes*>self.memory.data, &self.distances[0], count, 2 * size, NULL
        )
        for i in range(16 * 16 * 16):
            self.distances[i] = <uint8_t>count_bits((i ^ i >> 4) & i >> 8)
        for pattern in range(padded):  # the last fills the spare lanes
            i = pattern % BIT_BAND
            place = <uint8_t*>self.memory.data + (pattern - i) * 2 * size
            place += i % (BIT_BAND // 4) * 4 + i // (BIT_BAND // 4)
            for i in range(size):
                byte = given[min(pattern, count - 1) * size + i]
                place[2 * i * BIT_BAND], place[(2 * i + 1) * BIT_BAND] = byte & 15, byte >> 4
            PyErr_CheckSignals()

    def search(self, cnp.ndarray probes not None, cnp.ndarray known not None, int threads):
        """`known` has one row for all the probes, or one for each."""
        cdef Search search
        cdef BitSearch bits = self.bits
        cdef Py_ssize_t _, i, rows = len(probes), size = bits.depth // 2
        cdef Py_ssize_t masks = 1 if len(known) == 1 else rows
        cdef const uint8_t* x = <uint8_t*>matrix_data(probes, rows, size, cnp.NPY_UINT8)
        cdef const uint8_t* given = <uint8_t*>matrix_data(known, masks, size, cnp.NPY_UINT8)
        cdef Buffer memory = allocate(vectors_for(rows * bits.depth))
        cdef uint8_t* out = <uint8_t*>memory.data
        bits.probes = out
        for _ in range(rows):
            for i in range(size):
                out[2 * i] = <uint8_t>(given[i] << 4 | x[i] & 15)
                out[2 * i + 1] = given[i] & 240 | x[i] >> 4
            x, given, out = x + size, given + size * (masks > 1), out + 2 * size
        search.search_band, search.context, search.probes = search_bits, &bits, rows
        search.bands, search.work = ceiling_ratio(bits.patterns, BIT_BAND), BIT_BAND * size
        return run_search(&search, threads)
