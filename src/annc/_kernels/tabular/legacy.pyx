"""Legacy: transforms that only models of format versions 1 and 2 have."""

from libc.math cimport copysign, fabs, isnan, log1p


cdef double LINEAR_RANGE = 3, MAX_DISTANCE = 1e12  # in scales from the center
STANDARD_RANGES = LINEAR_RANGE, MAX_DISTANCE


cdef inline double standardize(double value, double center, double scale) noexcept nogil:
    """Linear within LINEAR_RANGE and logarithmic beyond. Zero for NaN."""
    cdef double distance = (value - center) / scale
    if fabs(distance) <= LINEAR_RANGE:
        return distance
    if isnan(distance):
        return 0
    cdef double excess = min(fabs(distance), MAX_DISTANCE) - LINEAR_RANGE
    return copysign(LINEAR_RANGE + log1p(excess), distance)


cdef inline double execute_legacy(const Instruction* step, double value) noexcept nogil:
    """`step.values` has the special values, which are no measurements."""
    cdef Py_ssize_t i
    cdef bint is_special = False
    for i in range(step.value_count):
        is_special |= value == step.values[i]
    if step.kind == VALUE_INDICATOR:
        return is_special
    if step.kind == SCALE:
        return 0 if is_special else step.gain * standardize(value, step.center, step.scale)
    if is_special or isnan(value):
        return -1
    return compute_rank(step, standardize(value, step.center, step.scale))
