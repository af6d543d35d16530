"""The arguments of a prediction, and the writing of its outputs in the user's units."""

from libc.string cimport memcpy


cdef struct Units:
    # A value in the user's units is scales * value + offsets. NULL where nothing is rescaled.
    const double* offsets
    const double* scales
    bint wide  # results are doubles, not reals

cdef struct Prediction:
    const Net* net
    ArrayView inputs
    Units units
    # Results are contiguous: doubles or reals, as the units say. NULL when not wanted.
    void* outputs
    void* jacobian
    real** hidden_outputs
    Span round  # the rows being shared out
    vec* scratch
    Py_ssize_t scratch_per_part
    Py_ssize_t capacity  # rows in a block
    Py_ssize_t pair_capacity  # (row, output) pairs in a block of the backward pass
    bint row_per_lane
    bint failed


cdef void copy_rows(Matrix rows, Py_ssize_t count, Py_ssize_t width, real* out) noexcept nogil:
    cdef Py_ssize_t row, strip, strips = ceiling_ratio(width, LANES)
    if width == 1:
        for row in range(count):
            out[row] = lane(at(rows, row, 0)[0], 0)
        return
    # A row's padding may spill over the rows that are still to come.
    cdef Py_ssize_t spilling = max(0, count - (1 if width >= LANES else LANES // 2))
    for row in range(spilling):
        for strip in range(strips):
            store_unaligned(out + row * width + strip * LANES, at(rows, row, strip)[0])
    for row in range(spilling, count):
        memcpy(out + row * width, at(rows, row, 0), width * sizeof(real))


cdef inline void put_result(void* out, Py_ssize_t place, double value, Units units) noexcept nogil:
    if units.wide:
        (<double*>out)[place] = value
    else:
        (<real*>out)[place] = <real>value


cdef inline double in_units(real value, Units units, Py_ssize_t output) noexcept nogil:
    return value * units.scales[output] + units.offsets[output]


cdef void write_outputs(Prediction* job, Block* block, Py_ssize_t first) noexcept nogil:
    cdef const RowLayout* level = &job.net.last.outputs
    cdef Matrix outputs = values_at(block, level)
    cdef Units units = job.units
    cdef Py_ssize_t row, i, width = level.width
    cdef double value
    if not units.scales:
        copy_rows(outputs, block.rows, width, <real*>job.outputs + first * width)
        return
    for row in range(block.rows):
        for i in range(width):
            value = in_units((<real*>at(outputs, row, 0))[i], units, i)
            put_result(job.outputs, (first + row) * width + i, value, units)


cdef void write_panel(Prediction* job, Matrix panel, Span rows) noexcept nogil:
    cdef Units units = job.units
    cdef Py_ssize_t row, i, place, width = job.net.last.outputs.width
    cdef void* out = job.outputs
    cdef const real* line
    if width >= PIECE_LANES and not units.scales:
        unpack_panel(panel, <real*>out + rows.first * width, width, rows.count // LANES, width)
        return
    for i in range(width):
        line, place = <real*>at(panel, i, 0), rows.first * width + i
        if units.scales:
            for row in range(rows.count):
                put_result(out, place + row * width, in_units(line[row], units, i), units)
        elif width == 1:
            memcpy(<real*>out + place, line, rows.count * sizeof(real))
        else:
            for row in range(rows.count):
                (<real*>out)[place + row * width] = line[row]


cdef void write_hidden_outputs(Prediction* job, Block* block, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t i
    cdef const RowLayout* level
    for i in range(job.net.last - job.net.first):
        level = &job.net.first[i].outputs
        copy_rows(
            values_at(block, level), block.rows, level.width,
            job.hidden_outputs[i] + first * level.width,
        )
