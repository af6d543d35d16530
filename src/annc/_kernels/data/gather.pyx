"""Reads rows of the caller's arrays where they lie: any real dtype, strides and byte order."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport (
    int8_t,
    int16_t,
    int32_t,
    int64_t,
    uint8_t,
    uint16_t,
    uint32_t,
    uint64_t,
)
from libc.string cimport memcpy

ctypedef fused number:
    float
    double
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef struct Rescaling:
    # The network sees (value - offset) * factor. Both are NULL where nothing is rescaled.
    const double* offsets
    const double* factors

cdef struct ArrayView:
    const char* data
    Py_ssize_t rows
    Py_ssize_t columns
    Py_ssize_t row_stride  # in bytes
    Py_ssize_t column_stride
    char kind  # as in numpy: "f", "i", "u" or "b"
    Py_ssize_t item_size
    bint swapped
    Rescaling rescaling

cdef struct Selection:
    # The rows order[:count], or `count` rows from `first` on where order is NULL.
    const Py_ssize_t* order
    Py_ssize_t first
    Py_ssize_t count

cdef enum:
    PREFETCH_LINES = 64


class UnusableValue(Exception):
    """The data holds a value that cannot be used. The caller finds it and words the error."""


cdef inline Rescaling no_rescaling() noexcept nogil:
    return Rescaling(NULL, NULL)


cdef inline bint is_readable(cnp.ndarray array, Py_ssize_t columns) noexcept:
    """Whether it is a matrix of real numbers, a vector that is one row, or a row's one value."""
    cdef int last = cnp.PyArray_NDIM(array) - 1, number = cnp.PyArray_TYPE(array)
    return (
        last <= 1
        and columns == (cnp.PyArray_DIM(array, last) if last >= 0 else 1)
        and cnp.NPY_BOOL <= number <= cnp.NPY_DOUBLE
    )


cdef inline Py_ssize_t count_plain_rows(values, Py_ssize_t columns) noexcept:
    """The rows of a readable ndarray, or zero for anything that Python must convert first."""
    if type(values) is not cnp.ndarray or not is_readable(<cnp.ndarray>values, columns):
        return 0
    cdef cnp.ndarray array = <cnp.ndarray>values
    return cnp.PyArray_DIM(array, 0) if cnp.PyArray_NDIM(array) == 2 else 1


cdef int open_view(
    ArrayView* source, cnp.ndarray array, Py_ssize_t columns, Rescaling rescaling
) except -1:
    if not is_readable(array, columns):
        raise TypeError(f"the kernels cannot read this array as {columns} columns")
    cdef int last = cnp.PyArray_NDIM(array) - 1
    source.kind, source.item_size = array.descr.kind, cnp.PyArray_ITEMSIZE(array)
    source.data = cnp.PyArray_BYTES(array)
    source.rows, source.columns = cnp.PyArray_DIM(array, 0) if last == 1 else 1, columns
    source.row_stride = cnp.PyArray_STRIDE(array, 0) if last == 1 else 0
    source.column_stride = cnp.PyArray_STRIDE(array, last) if last >= 0 else 0
    source.swapped = cnp.PyArray_ISBYTESWAPPED(array)
    source.rescaling = rescaling
    return 0


cdef inline double read_number(
    const char* place, const bint swapped, const number* like
) noexcept nogil:
    cdef number value
    cdef size_t i
    if swapped:
        for i in range(sizeof(number)):
            (<char*>&value)[i] = place[sizeof(number) - 1 - i]
    else:
        memcpy(&value, place, sizeof(number))  # a mapped file need not be aligned
    return <double>value


cdef inline double rescale(double value, Rescaling rescaling, Py_ssize_t column) noexcept nogil:
    if not rescaling.factors:
        return value
    return (value - rescaling.offsets[column]) * rescaling.factors[column]


cdef inline void convert_row(
    const char* row, Py_ssize_t columns, Py_ssize_t stride, Rescaling rescaling,
    const bint swapped, real* out, const number* like
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(columns):
        out[i] = <real>rescale(read_number(row + i * stride, swapped, like), rescaling, i)


cdef inline Py_ssize_t row_number(Selection rows, Py_ssize_t i) noexcept nogil:
    return rows.order[i] if rows.order else rows.first + i


cdef inline const char* row_at(
    const ArrayView* source, Selection rows, Py_ssize_t i
) noexcept nogil:
    return source.data + row_number(rows, i) * source.row_stride


cdef inline void prefetch_ahead(
    const ArrayView* source, Selection rows, Py_ssize_t i
) noexcept nogil:
    """The processor cannot guess which of the shuffled rows come next."""
    cdef Py_ssize_t line, size = source.columns * source.item_size
    if rows.order and size > CACHE_LINE and i + 2 < rows.count:
        for line in range(min(size // CACHE_LINE + 1, <Py_ssize_t>PREFETCH_LINES)):
            prefetch(row_at(source, rows, i + 2) + line * CACHE_LINE)


cdef inline bint is_verbatim(const ArrayView* source) noexcept nogil:
    """Whether each row is already a run of the values that the network should see."""
    return (
        source.kind == b"f" and source.item_size == sizeof(real)
        and (source.column_stride == sizeof(real) or source.columns == 1)
        and not (source.swapped or source.rescaling.factors)
    )


cdef inline void gather_verbatim(ArrayView source, Selection rows, Matrix out) noexcept nogil:
    cdef Py_ssize_t i, strip, last = (source.columns - 1) // LANES
    cdef mask used = last_lanes_used(source.columns)
    cdef const char* row
    if last == 0:
        for i in range(rows.count):
            at(out, i, 0)[0] = load_only(used, row_at(&source, rows, i))
        return
    for i in range(rows.count):
        prefetch_ahead(&source, rows, i)
        row = row_at(&source, rows, i)
        for strip in range(last):
            at(out, i, strip)[0] = load_unaligned(row + strip * sizeof(vec))
        at(out, i, last)[0] = load_only(used, row + last * sizeof(vec))


cdef void gather_as(
    const ArrayView* described, Selection rows, Matrix out, const number* like
) noexcept nogil:
    cdef ArrayView source = described[0]
    cdef Rescaling rescaling = source.rescaling
    cdef Py_ssize_t i, j, columns = source.columns, stride = source.column_stride
    cdef bint packed = stride == sizeof(number) and not source.swapped
    cdef double value
    cdef real* converted
    for i in range(rows.count):
        at(out, i, (columns - 1) // LANES)[0] = splat(0)

    # A loop along a short row would be all overhead, and in Fortran order all cache misses.
    cdef bint by_columns = columns < max(<int>LANES, 8) or stride > source.row_stride
    if by_columns and rows.count > 1 and not source.swapped:
        for j in range(columns):
            for i in range(rows.count):
                value = read_number(row_at(&source, rows, i) + j * stride, False, like)
                (<real*>at(out, i, 0))[j] = <real>rescale(value, rescaling, j)
        return

    cdef const char* row
    for i in range(rows.count):
        row, converted = row_at(&source, rows, i), <real*>at(out, i, 0)
        if packed:
            prefetch_ahead(&source, rows, i)
            convert_row(row, columns, sizeof(number), rescaling, False, converted, like)
        else:
            convert_row(row, columns, stride, rescaling, source.swapped, converted, like)


cdef void convert(const ArrayView* source, Selection rows, Matrix out) noexcept nogil:
    cdef Py_ssize_t size = source.item_size
    if source.kind == b"f":
        if size == 4:
            gather_as(source, rows, out, <float*>NULL)
        else:
            gather_as(source, rows, out, <double*>NULL)
    elif source.kind == b"i":
        if size == 1:
            gather_as(source, rows, out, <int8_t*>NULL)
        elif size == 2:
            gather_as(source, rows, out, <int16_t*>NULL)
        elif size == 4:
            gather_as(source, rows, out, <int32_t*>NULL)
        else:
            gather_as(source, rows, out, <int64_t*>NULL)
    elif size == 1:
        gather_as(source, rows, out, <uint8_t*>NULL)
    elif size == 2:
        gather_as(source, rows, out, <uint16_t*>NULL)
    elif size == 4:
        gather_as(source, rows, out, <uint32_t*>NULL)
    else:
        gather_as(source, rows, out, <uint64_t*>NULL)


cdef inline void gather(const ArrayView* source, Selection rows, Matrix out) noexcept nogil:
    """Converts and rescales the selected rows into `out`, whose rows must be contiguous."""
    if is_verbatim(source):
        gather_verbatim(source[0], rows, out)
    else:
        convert(source, rows, out)


cdef inline vec nonfinite_in(Matrix matrix, Py_ssize_t rows, Py_ssize_t strips) noexcept nogil:
    """NaN in each lane that holds a value that is not finite, else zero."""
    cdef Py_ssize_t row, strip
    cdef vec first, second, nonfinite = splat(0)
    cdef const vec* values
    if matrix.row_step == strips:
        rows, strips = 1, rows * strips
    for row in range(rows):
        values = at(matrix, row, 0)
        for strip in range((strips + 1) // 2):  # two halves at once, to halve the chain
            first, second = values[strip], values[strips // 2 + strip]
            nonfinite = either_bits(nonfinite, either_bits(first - first, second - second))
    return nonfinite


cdef inline bint all_finite(vec* values, Py_ssize_t count) noexcept nogil:
    return all_zero(nonfinite_in(Matrix(values, 0, 1), 1, count))


cdef inline real largest_magnitude(
    Matrix matrix, Py_ssize_t rows, Py_ssize_t strips
) noexcept nogil:
    """Infinity if any value is not finite."""
    cdef Py_ssize_t row, strip
    cdef vec largest = splat(0)
    if not all_zero(nonfinite_in(matrix, rows, strips)):
        return INFINITY
    for row in range(rows):
        for strip in range(strips):
            largest = at_least(largest, magnitude(at(matrix, row, strip)[0]))
    return lane(largest_lane(largest), 0)
