"""Reads a column of objects, with fast paths for plain numbers and ISO 8601 dates."""

cimport numpy as cnp
from cpython cimport datetime as dt
from cpython.conversion cimport PyOS_string_to_double
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_1BYTE_KIND, PyUnicode_DATA, PyUnicode_KIND
from libc.math cimport NAN, fma, isfinite, isnan
from libc.stdint cimport int64_t

import datetime

import numpy as np

dt.import_datetime()

cdef enum:
    NUMBERS = 1
    NAIVE_DATES = 2
    ZONED_DATES = 4
    LOCAL = 8  # a date is read on its own clock, whatever its offset
    CELLS_BETWEEN_PAUSES = 1 << 14

PLAIN_NUMBERS, NAIVE_ISO_DATES, ZONED_ISO_DATES = NUMBERS, NAIVE_DATES, ZONED_DATES
LOCAL_CLOCK = LOCAL

cdef object from_iso = datetime.datetime.fromisoformat
cdef object UTC = datetime.UTC


cdef inline double quotient(int64_t whole, double power) noexcept:
    """Corrects for the digits that a double drops, and for the division's rounding."""
    cdef double high = <double>whole, first = high / power
    if whole < 1LL << 53:
        return first
    return first + (fma(-first, power, high) + <double>(whole - <int64_t>high)) / power


cdef inline double plain_number(const char* text, Py_ssize_t length) except? -1:
    """As `float`, but NaN for all but digits with a sign, a point and an exponent."""
    cdef Py_ssize_t i = text[0] == b"-", digits = 0
    cdef int64_t whole = 0
    cdef double value, power = 0
    cdef char* end
    while i < length and whole < 100_000_000_000_000_000LL and power < 1e22:  # both stay exact
        if b"0" <= text[i] <= b"9":
            whole, power, digits = 10 * whole + (text[i] - c"0"), 10 * power, digits + 1
        elif text[i] == b"." and not power:
            power = 1
        else:
            break
        i += 1
    if not digits:
        return NAN
    if i == length:
        value = quotient(whole, max(power, 1))
        return -value if text[0] == b"-" else value
    value = PyOS_string_to_double(text, &end, NULL)
    return value if end == text + length and isfinite(value) else NAN


cdef inline int64_t days_since_1970(int year, int month, int day) noexcept:
    """Years are counted from March, which puts the leap day last."""
    year, month = year - (month < 3), (month + 9) % 12
    cdef int64_t days = 365 * year + year // 4 - year // 100 + year // 400
    return days + (153 * month + 2) // 5 + day - 719469


cpdef double epoch_seconds(dt.datetime moment) except? -1:
    """Since 1970: in UTC if it has a zone, and else on the clock that it shows."""
    if moment is None:
        raise TypeError("a datetime is needed")
    cdef int64_t seconds = 86400 * days_since_1970(moment.year, moment.month, moment.day) + (
        3600 * moment.hour + 60 * moment.minute + moment.second
    )
    if dt.datetime_tzinfo(moment) is not None and dt.datetime_tzinfo(moment) is not UTC:
        offset = moment.utcoffset()
        if offset is not None:
            seconds -= 86400 * dt.timedelta_days(offset) + dt.timedelta_seconds(offset)
    return <double>(1000000 * seconds + moment.microsecond) / 1e6


cdef inline double iso_seconds(str text, int forms) except? -1:
    try:
        found = from_iso(text)
    except ValueError:
        return NAN
    if forms & LOCAL and dt.datetime_tzinfo(found) is not None:
        return epoch_seconds(<dt.datetime>found.replace(tzinfo=None))
    if forms & (NAIVE_DATES if dt.datetime_tzinfo(found) is None else ZONED_DATES):
        return epoch_seconds(<dt.datetime>found)
    return NAN


cdef inline double read_quickly(value, int forms) except? -1:
    """NaN where the cell has none of these forms."""
    if type(value) is float or type(value) is int and -1 << 53 < value < 1 << 53:
        return <double>value if forms & NUMBERS else NAN
    if type(value) is not str or PyUnicode_KIND(value) != PyUnicode_1BYTE_KIND:
        return NAN
    cdef const char* text = <const char*>PyUnicode_DATA(value)
    cdef Py_ssize_t length = len(<str>value)
    if forms & NUMBERS:
        return plain_number(text, length)
    if length >= 10 and text[4] == b"-" and text[7] == b"-":
        return iso_seconds(<str>value, forms)
    return NAN


def map_cells(list cells not None, parse, int forms):
    """A float for each cell: by the fast paths in `forms`, else by `parse`, once for each text."""
    cdef cnp.ndarray results = np.empty(len(cells))
    cdef double* out = <double*>cnp.PyArray_DATA(results)
    cdef dict known = {}
    cdef Py_ssize_t i
    for i, value in enumerate(cells):
        if i == results.shape[0]:  # another thread is adding to the list
            break
        if i % CELLS_BETWEEN_PAUSES == 0:
            PyErr_CheckSignals()
        out[i] = read_quickly(value, forms) if forms else NAN
        if not isnan(out[i]):
            continue
        if type(value) is float and isnan(<double>value):
            value = None
        if value is None or type(value) in (str, int, bool, float, datetime.date):
            found = known.get(value)
            if found is None:
                found = known[value] = parse(value)
            out[i] = found
        else:  # equal objects of other types may differ, as times in two zones do
            out[i] = parse(value)
    return results


def parse_record(record, list plan not None, convert):
    """One row of values. `plan` has for each: a key, the forms, known texts and a `parse`."""
    cdef cnp.npy_intp[2] shape = [1, len(plan)]
    cdef cnp.ndarray row = cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, False)
    cdef double* out = <double*>cnp.PyArray_DATA(row)
    cdef Py_ssize_t i
    cdef int forms
    cdef dict known
    for i in range(shape[1]):
        key, forms, known, parse = <tuple?>plan[i]
        value = record[key]
        if type(value) is str and (found := known.get(value)) is not None:
            out[i] = found
            continue
        out[i] = read_quickly(value, forms) if forms else NAN
        if isnan(out[i]):
            out[i] = parse(value if type(value) is str else convert(value))
    return row
