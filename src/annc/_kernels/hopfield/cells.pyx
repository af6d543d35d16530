"""Cells in their three forms: the caller's numbers, signs of one byte each, and bits."""

cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np


cdef extern from "hopfield/integers.h" nogil:
    ctypedef int shorts
    ctypedef int ints
    ctypedef unsigned word_lanes

    enum:
        INT_LANES
        SHORT_LANES
        WORD_LANES

    int count_bits(uint64_t word)
    int lowest_bit(uint64_t word)
    shorts splat_short(int16_t x)
    ints splat_int(int32_t x)
    ints ints_from(const int32_t* values)
    ints pair_products(shorts a, shorts b)
    ints lane_totals(const ints* x)
    unsigned lanes_below(ints a, ints b)
    word_lanes splat_word(uint32_t x)
    word_lanes word_products(word_lanes a, word_lanes b)
    word_lanes widened(const int16_t* x)
    word_lanes look_up(const uint8_t* table, word_lanes places)

ctypedef fused number:
    float
    double
    int8_t
    int16_t
    int32_t
    int64_t

cdef enum:
    SAW_MINUS_ONE = 1
    SAW_ZERO = 2
    SAW_OTHER = 4

cdef enum:
    CELLS_PER_COPY = 1 << 20


cdef int convert_cells(const number* values, Py_ssize_t count, int8_t* signs) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint8_t one, minus_one, zero, any_minus_one = 0, any_zero = 0, all_binary = 1
    for i in range(count):
        one, minus_one, zero = values[i] == 1, values[i] == -1, values[i] == 0
        any_minus_one |= minus_one
        any_zero |= zero
        all_binary &= one | minus_one | zero
        signs[i] = 1 - 2 * (minus_one | zero)
    return any_minus_one * SAW_MINUS_ONE | any_zero * SAW_ZERO | (1 - all_binary) * SAW_OTHER


cdef int convert_any(
    const void* values, char kind, Py_ssize_t size, Py_ssize_t count, int8_t* signs
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint8_t any_false = 0
    cdef int seen
    if kind == b"b":
        for i in range(count):  # Pillow's True is 255
            any_false |= (<uint8_t*>values)[i] == 0
            signs[i] = -1 if (<uint8_t*>values)[i] == 0 else 1
        return any_false * SAW_ZERO
    if kind == b"f":
        if size == 4:
            return convert_cells(<float*>values, count, signs)
        return convert_cells(<double*>values, count, signs)
    if size == 1:
        seen = convert_cells(<int8_t*>values, count, signs)
    elif size == 2:
        seen = convert_cells(<int16_t*>values, count, signs)
    elif size == 4:
        seen = convert_cells(<int32_t*>values, count, signs)
    else:
        seen = convert_cells(<int64_t*>values, count, signs)
    # The largest unsigned value was read as -1.
    return SAW_OTHER if kind == b"u" and seen & SAW_MINUS_ONE else seen


cdef int convert_array(cnp.ndarray values, int8_t* signs) except -1:
    cdef cnp.dtype dtype = values.descr
    cdef char kind = dtype.kind
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(values), count = cnp.PyArray_SIZE(values)
    cdef Py_ssize_t first = 0, per_row, rows
    cdef const void* data = cnp.PyArray_DATA(values)
    cdef int seen = 0
    if not (kind in b"iub" or kind == b"f" and size in (4, 8)):
        raise TypeError(f"the kernels cannot read {dtype}")
    if not cnp.PyArray_ISCARRAY_RO(values):
        per_row = count // len(values)
        rows = max(1, CELLS_PER_COPY // per_row)
        while first < len(values):
            part = np.array(values[first:first + rows], dtype.newbyteorder("="), order="C")
            seen |= convert_array(part, signs + first * per_row)
            first += rows
        return seen
    if count < WORK_WORTH_RELEASING_GIL:
        return convert_any(data, kind, size, count, signs)
    with nogil:
        return convert_any(data, kind, size, count, signs)


cdef cnp.ndarray new_matrix(Py_ssize_t rows, Py_ssize_t columns, int number_type):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_EMPTY(2, shape, number_type, 0)


cdef void* matrix_data(
    cnp.ndarray array, Py_ssize_t rows, Py_ssize_t columns, int number_type
) except? NULL:
    """The contents of an array that is what the kernels take it for. None gives NULL."""
    if array is None:
        return NULL
    if not (
        cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), number_type)
        and cnp.PyArray_SIZE(array) == rows * columns
    ):
        raise TypeError(f"the kernels cannot read this array as {rows} by {columns}")
    return cnp.PyArray_DATA(array)


def read_signs(cnp.ndarray values not None, Py_ssize_t neurons):
    """Rows of +1 and -1, and whether the values held -1, 0, and anything else but 1."""
    cdef Py_ssize_t count = cnp.PyArray_SIZE(values)
    if neurons < 1 or count == 0 or count % neurons:
        raise ValueError(f"{count} values are not rows of {neurons}")
    cdef cnp.ndarray signs = new_matrix(count // neurons, neurons, cnp.NPY_INT8)
    cdef int seen = convert_array(values, <int8_t*>cnp.PyArray_DATA(signs))
    return signs, seen & SAW_MINUS_ONE != 0, seen & SAW_ZERO != 0, seen & SAW_OTHER != 0


cdef inline uint8_t lowest_bits(uint64_t eight_bytes) noexcept nogil:
    """Gathers the lowest bit of each byte."""
    return <uint8_t>((eight_bytes & 0x0101010101010101ULL) * 0x0102040810204080ULL >> 56)


cdef inline void pack_bits(
    const int8_t* signs, Py_ssize_t count, const int bit, uint64_t* words
) noexcept nogil:
    """Packs one bit of each sign. Bit 0 is set unless it is blank, and bit 1 if it is -1."""
    cdef Py_ssize_t i, whole = count // 8
    cdef uint64_t eight = 0
    words[(count - 1) // 64] = 0
    for i in range(whole):
        memcpy(&eight, signs + 8 * i, 8)
        (<uint8_t*>words)[i] = lowest_bits(eight >> bit)
    for i in range(8 * whole, count):
        (<uint8_t*>words)[whole] |= (signs[i] >> bit & 1) << i % 8


cdef inline Py_ssize_t disagreements(
    const uint64_t* a, const uint64_t* b, const uint64_t* counted, Py_ssize_t words
) noexcept nogil:
    cdef Py_ssize_t i, total = 0
    for i in range(words):
        total += count_bits((a[i] ^ b[i]) & counted[i])
    return total
