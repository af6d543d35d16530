"""The mean of an ensemble's outputs."""

cimport numpy as cnp

import numpy as np


def average_outputs(
    list outputs not None, cnp.ndarray weights not None, cnp.ndarray offsets not None,
    cnp.ndarray scales not None, cnp.ndarray limits not None, bint sums_to_one,
):
    """`offsets + scales * average(outputs, weights)`, clipped to `limits`.

    For one row it takes a fraction of numpy's time.
    """
    cdef cnp.ndarray first = outputs[0]
    cdef const double* weight = doubles(weights, len(outputs))
    cdef Py_ssize_t _, i, width = cnp.PyArray_SIZE(offsets)
    cdef const double* offset = doubles(offsets, width)
    cdef const double* scale = doubles(scales, width)
    cdef const double* limit = doubles(limits, 2 * width)  # the minimums, then the maximums
    if first is None or width == 0:
        raise ValueError("there are no outputs")
    cdef cnp.npy_intp[2] shape = [cnp.PyArray_SIZE(first) // width, width]
    cdef cnp.ndarray mean = cnp.PyArray_ZEROS(2, shape, cnp.NPY_DOUBLE, False)
    cdef double* totals = <double*>cnp.PyArray_DATA(mean)
    cdef double count = 0
    for i in range(len(outputs)):
        add_to(totals, outputs[i], weight[i], shape[0] * width)
        count += weight[i]
    for _ in range(shape[0]):
        if sums_to_one:  # to float64's precision, which scikit-learn's metrics check
            count = 0
            for i in range(width):
                count += totals[i]
        for i in range(width):
            totals[i] = offset[i] + scale[i] * (totals[i] / count)
            totals[i] = min(max(totals[i], limit[i]), limit[width + i])
        totals += width
    return mean


cdef int add_to(double* totals, cnp.ndarray values, double weight, Py_ssize_t count) except -1:
    cdef Py_ssize_t i
    if values is not None and cnp.PyArray_TYPE(values) == cnp.NPY_FLOAT:
        if cnp.PyArray_ISCARRAY_RO(values) and cnp.PyArray_SIZE(values) == count:
            for i in range(count):
                totals[i] += weight * (<float*>cnp.PyArray_DATA(values))[i]
            return 0
    cdef cnp.ndarray widened = np.ascontiguousarray(values, np.float64)
    cdef const double* wide = doubles(widened, count)
    for i in range(count):
        totals[i] += weight * wide[i]
    return 0
