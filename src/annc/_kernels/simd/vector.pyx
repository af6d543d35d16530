"""The vector type, and the arithmetic that is built from its primitives."""

cimport numpy as cnp
from libc.stdint cimport int16_t, uint64_t

import numpy as np

cnp.import_array()


cdef extern from "simd/vector.h" nogil:
    # Cython needs only to know that these take arithmetic; the header has the true types.
    ctypedef double real
    ctypedef double vec
    ctypedef int mask

    enum:
        SINGLE  # whether real is float32
        FUSED  # whether multiply_add rounds only once
        HAS_PAIRS  # whether there is multiply_add_pairs
        MANTISSA_BITS
        LANES
        PIECE_LANES
        TILE_STRIPS
    const real REAL_MAX
    const real REAL_MIN

    vec splat(real x)
    vec load_unaligned(const void* place)
    vec load_only(mask m, const void* place)
    vec load_pieces(const char* place, Py_ssize_t step)
    void store_pieces(char* place, Py_ssize_t step, vec x)
    void store_unaligned(void* place, vec x)
    void store_first(void* place, vec x, int count)
    real lane(vec x, int i)
    vec lane_numbers()
    mask below(vec a, vec b)
    vec only(mask m, vec x)
    vec choose(mask m, vec a, vec b)
    vec either_bits(vec a, vec b)
    bint all_zero(vec x)
    vec magnitude(vec x)
    vec into_exponent(vec x)
    vec load_shorts(const int16_t* place)
    void store_shorts(int16_t* place, vec x)
    vec pair_of(vec a, vec b)
    vec multiply_add_pairs(vec a, vec b, vec c)
    vec at_least(vec x, vec bound)
    vec at_most(vec x, vec bound)
    vec square_root(vec x)
    vec multiply_add(vec a, vec b, vec c)
    vec evens(vec a, vec b, int run)
    vec odds(vec a, vec b, int run)
    vec lanes_from(vec x, int first, int stride)
    void forget(const void* address)
    void prefetch_far(const void* address)
    void prefetch(const void* address)
    uint64_t flush_subnormals()
    void restore_mode(uint64_t mode)

cdef enum:
    MAX_LANES = 16

cdef object DTYPE = np.dtype(np.float32 if SINGLE else np.float64)


cdef inline Py_ssize_t ceiling_ratio(Py_ssize_t count, Py_ssize_t group) noexcept nogil:
    return (count + group - 1) // group


cdef inline mask last_lanes_used(Py_ssize_t width) noexcept nogil:
    """The lanes of a row's last vector that are not padding."""
    return below(lane_numbers(), splat(<real>(<Py_ssize_t>(<size_t>(width - 1) % LANES) + 1)))


cdef inline mask lanes_used(Py_ssize_t width, Py_ssize_t strip) noexcept nogil:
    """The lanes of one of a row's vectors that are not padding."""
    return below(lane_numbers(), splat(<real>(width - strip * LANES)))


cdef inline vec clip(vec x, real bound) noexcept nogil:
    return at_most(at_least(x, splat(-bound)), splat(bound))


cdef inline vec sign_of(vec x) noexcept nogil:
    return only(below(splat(0), x), splat(1)) - only(below(x, splat(0)), splat(1))


cdef inline vec sum_of_first(vec x, Py_ssize_t count) noexcept nogil:
    """The sum of the first lanes, in each of them. The other lanes must be zero."""
    cdef int stage
    for stage in range(3, -1, -1):
        if 1 << stage < min(count, <Py_ssize_t>LANES):
            x = evens(x, x, 1 << stage) + odds(x, x, 1 << stage)
    return x


cdef inline vec sum_of_lanes(vec x) noexcept nogil:
    """The sum, in every lane."""
    return sum_of_first(x, LANES)


cdef inline vec largest_lane(vec x) noexcept nogil:
    """The maximum, in every lane."""
    cdef int stage
    for stage in range(4):
        if 1 << stage < LANES:
            x = at_least(evens(x, x, 1 << stage), odds(x, x, 1 << stage))
    return x
