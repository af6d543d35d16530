"""Applies a list of transforms to rows of values."""

cimport cython
cimport numpy as cnp
from libc.math cimport M_PI, NAN, floor, isinf, isnan, sin

import numpy as np


cdef enum:
    RAMP
    RANK
    CODE
    MISSING_INDICATOR
    LOCAL_TIME
    PERIODIC
    SINE
    DAY_OF_MONTH
    LOOKUP
    # See `legacy.pyx`.
    SCALE
    POSITION
    VALUE_INDICATOR

TRANSFORMS = {
    "ramp": RAMP, "rank": RANK, "code": CODE, "missing_indicator": MISSING_INDICATOR,
    "local_time": LOCAL_TIME, "periodic": PERIODIC, "sine": SINE, "day_of_month": DAY_OF_MONTH,
    "lookup": LOOKUP, "scale": SCALE, "position": POSITION, "value_indicator": VALUE_INDICATOR,
}

cdef enum:
    MIN_CELLS_TO_RELEASE_GIL = 4096
    BAND_ROWS = 32

cdef struct Instruction:
    int kind
    Py_ssize_t column
    double center
    double scale
    double gain
    double low
    double high
    double period
    const double* knots  # increasing
    Py_ssize_t bin_count  # between the knots
    const double* values
    Py_ssize_t value_count


class InfiniteCell(Exception):
    pass


cdef inline const double* find_bin(const Instruction* step, double value) noexcept nogil:
    """The last knot but one that is at most `value`, or the first. The search has no branches."""
    cdef const double* low = step.knots
    cdef Py_ssize_t half, count = step.bin_count
    while count > 1:
        half = count >> 1
        low += half if low[half] <= value else 0
        count -= half
    return low


cdef inline double compute_rank(const Instruction* step, double value) noexcept nogil:
    """A bin's index plus the fraction of the bin that lies below `value`."""
    value = min(max(value, step.knots[0]), step.knots[step.bin_count])
    cdef const double* low = find_bin(step, value)
    return (low - step.knots) + (value - low[0]) / (low[1] - low[0])


cdef inline double count_days_before(double year) noexcept nogil:
    return 365 * year + floor(year / 4) - floor(year / 100) + floor(year / 400)


cdef inline double compute_day_of_month(double seconds) noexcept nogil:
    """As `_graph/calendar.py`, whose years start in March."""
    cdef double days = floor(seconds / 86400) + 719468
    cdef double year = floor((days + 2) / 365.2425)
    days -= count_days_before(year - 1 if days < count_days_before(year) else year)
    return days - floor((153 * floor((5 * days + 2) / 153) + 2) / 5)


cdef inline double execute(const Instruction* step, double value) noexcept nogil:
    if step.kind == RAMP:
        if isnan(value):
            return 0
        return (min(max(value, step.low), step.high) - step.center) / step.scale
    if step.kind == RANK:
        return -1 if isnan(value) else compute_rank(step, value)
    if step.kind == CODE:
        return value
    if step.kind == MISSING_INDICATOR:
        return isnan(value) != 0
    if step.kind == LOCAL_TIME:
        return value + step.values[find_bin(step, value) - step.knots]
    if step.kind == PERIODIC:
        return value - floor(value / step.period) * step.period
    if step.kind == SINE:
        value = (value - step.center) / step.period
        return sin((value - floor(value)) * (2 * M_PI))
    if step.kind == DAY_OF_MONTH:
        return compute_day_of_month(value)
    if step.kind == LOOKUP:
        if 0 <= value < step.value_count:
            return step.values[<Py_ssize_t>value]
        return step.values[step.value_count - 1]
    return execute_legacy(step, value)


@cython.final
cdef class Program:
    """Takes a dict for each transform: its kind, and the fields of `Instruction` that it reads.

    With `appends`, each result is a further column of values, which later transforms can read.
    """

    cdef list arrays  # that the instructions point into
    cdef Instruction* steps
    cdef Py_ssize_t step_count, column_count
    cdef bint appends

    def __cinit__(self, list instructions not None, Py_ssize_t column_count, bint appends=False):
        cdef cnp.ndarray knots = np.empty(len(instructions) * sizeof(Instruction), np.uint8)
        cdef cnp.ndarray values
        cdef Instruction step
        self.arrays, self.steps = [knots], <Instruction*>cnp.PyArray_DATA(knots)
        self.step_count, self.column_count, self.appends = len(instructions), column_count, appends
        for i, fields in enumerate(instructions):
            knots = np.array(fields.get("knots", ()), np.float64).ravel()
            values = np.array(fields.get("values", ()), np.float64).ravel()
            self.arrays += knots, values
            self.steps[i] = step = Instruction(
                TRANSFORMS[fields["kind"]], fields["column"], fields.get("center", 0),
                fields.get("scale", 1), fields.get("gain", 1), fields.get("low", 0),
                fields.get("high", 0), fields.get("period", 1), <double*>cnp.PyArray_DATA(knots),
                knots.size - 1, <double*>cnp.PyArray_DATA(values), values.size,
            )
            is_valid = 0 <= step.column < column_count + (i if appends else 0)
            if step.kind in (RANK, POSITION, LOCAL_TIME):
                is_valid &= step.bin_count > 0 and (knots[1:] > knots[:step.bin_count]).all()
            if step.kind in (LOOKUP, LOCAL_TIME):
                is_valid &= step.value_count >= max(1, step.bin_count)
            if not is_valid:
                raise ValueError(f"transform {i} is inconsistent with {column_count} columns")

    def run(self, cnp.ndarray cells not None):
        """With `appends`, float64 with the columns of `cells` and one for each transform.

        Otherwise float32 with a column for each transform, or one of zeros if there is none.
        """
        if cnp.PyArray_NDIM(cells) != 2 or cells.shape[1] != self.column_count:
            raise ValueError(f"cells must be a matrix with {self.column_count} columns")
        if self.step_count == 0 and not self.appends:
            return np.zeros((cells.shape[0], 1), np.float32)
        cells = as_floats(cells)
        cdef cnp.npy_intp[2] shape = [cells.shape[0], self.step_count]
        if self.appends:
            shape[1] += self.column_count
            return self.append_columns(cells, cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, False))
        cdef cnp.ndarray encoded = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT, False)
        cdef bint is_finite
        if shape[0] * shape[1] < MIN_CELLS_TO_RELEASE_GIL:
            is_finite = self.write_rows(cells, encoded)
        else:
            with nogil:
                is_finite = self.write_rows(cells, encoded)
        if not is_finite:
            raise InfiniteCell
        return encoded

    cdef cnp.ndarray append_columns(self, cnp.ndarray cells, cnp.ndarray result):
        cdef double* out = <double*>cnp.PyArray_DATA(result)
        cdef Py_ssize_t row, i
        cdef double value
        for row in range(result.shape[0]):
            for i in range(self.column_count):
                out[i] = cell_at(cells, row, i)
            for i in range(self.step_count):
                value = execute(self.steps + i, out[self.steps[i].column])
                out[self.column_count + i] = NAN if isinf(value) else value
            out += result.shape[1]
        return result

    cdef bint write_rows(self, cnp.ndarray cells, cnp.ndarray encoded) noexcept nogil:
        """Returns False at an infinite cell. Rows of a band share a transform's knots in cache."""
        cdef Py_ssize_t first = 0, row, i, row_count = cnp.PyArray_DIM(encoded, 0)
        cdef float* out = <float*>cnp.PyArray_DATA(encoded)
        cdef double value
        while first < row_count:
            for i in range(self.step_count):
                for row in range(first, min(first + BAND_ROWS, row_count)):
                    value = cell_at(cells, row, self.steps[i].column)
                    if isinf(value):
                        return False
                    out[row * self.step_count + i] = <float>execute(self.steps + i, value)
            first += BAND_ROWS
        return True
