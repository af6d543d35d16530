"""Checks weights and thresholds that the caller supplies."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Array, as_finite, as_numbers, require
from .weights import MAX_WEIGHT, ROUNDING_ERRORS, SquareWeights, check_square, without_diagonal

_FLOAT64 = np.dtype(np.float64)


def as_bounded(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Array:
    """A contiguous copy in float64."""
    array = np.ascontiguousarray(as_finite(values, name, shape, _FLOAT64))
    expected = f"numbers no larger than {MAX_WEIGHT:g}"
    require(array, name, expected, lambda x: np.abs(x) <= MAX_WEIGHT)
    return array


def read_thresholds(thresholds: ArrayLike | None, shape: tuple[int, ...]) -> Array | None:
    """One for each neuron, from one number, a flat array or an array shaped like a pattern."""
    if thresholds is None:
        return None
    array = as_numbers(thresholds, "thresholds")
    if array.shape == ():
        array = np.broadcast_to(array, shape)
    elif array.shape == (math.prod(shape),):
        array = array.reshape(shape)
    return as_bounded(array, "thresholds", shape).ravel()


def sums_are_exact(values: Array, neurons: int) -> bool:
    """Whether these are integers, in any dtype, of which float64 can add up a row."""
    largest = max(values.max(initial=0), -values.min(initial=0))
    return bool(largest * neurons < 2**53) and np.array_equal(values, np.rint(values))


def read_weights(W: ArrayLike, thresholds: ArrayLike | None) -> SquareWeights:
    array = as_numbers(W, "W")
    if array.ndim != 2 or array.shape[0] != array.shape[1] or array.size == 0:
        raise ValueError(f"W must be a square matrix, got shape {array.shape}")
    neurons = len(array)
    check_square(neurons, "W")
    values = as_bounded(array, "W", array.shape)
    largest = max(values.max(), -values.min())
    precision = "float32" if array.dtype.name == "float32" else "float64"
    if sums_are_exact(values, neurons):
        precision = "int64"

    # A matrix that was computed may be symmetric only to within rounding.
    residue = 8 * ROUNDING_ERRORS[precision] * largest
    i = int(np.abs(values.diagonal()).argmax())
    if abs(values[i, i]) > residue:
        raise ValueError(
            f"W must have a zero diagonal, got W[{i}, {i}] = {array[i, i]}; "
            "clear it with np.fill_diagonal(W, 0)"
        )
    gaps = values - values.T
    i, j = sorted(divmod(int(gaps.argmax()), neurons))
    if abs(gaps[i, j]) > residue:
        raise ValueError(
            f"W must be symmetric, got W[{i}, {j}] = {array[i, j]} and W[{j}, {i}] = "
            f"{array[j, i]}; its symmetric part is (W + W.T) / 2"
        )
    values = without_diagonal(np.add(values, values.T, out=gaps))
    values /= 2
    signs = np.empty((0, neurons), np.int8)
    return SquareWeights("given", signs, read_thresholds(thresholds, (neurons,)), values, precision)
