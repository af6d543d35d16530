"""Coerces the caller's arrays, and words the errors about them."""

import reprlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]

_READ_IN_PLACE = frozenset("fd?bBhHiIlLqQ")
_CELLS_PER_CHUNK = 1 << 20


def row_chunks(rows: int, width: int = 1) -> Iterator[slice]:
    """Runs of rows that are cheap to copy. Ctrl-C is answered between them."""
    step = max(1, _CELLS_PER_CHUNK // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def as_numbers(values: ArrayLike, name: str) -> Array:
    """An array that the kernels can read. Nearly every numeric array is one without a copy."""
    if type(values) is np.ndarray and values.dtype.char in _READ_IN_PLACE:
        return values
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular, with rows of one length: {error}") from None
    if isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False)):
        array = np.where(values.mask, np.nan, array)  # type: ignore[attr-defined]
    if array.dtype.char in _READ_IN_PLACE:
        return array
    if array.dtype.kind == "O":
        return _objects_as_numbers(array, name)
    if array.dtype.kind != "f":
        what = "text" if array.dtype.kind in "UST" else array.dtype.name
        raise TypeError(f"{name} must hold real numbers, got {what}")
    with np.errstate(over="ignore"):
        return array.astype(np.float32 if array.itemsize < 4 else np.float64)


def _objects_as_numbers(array: Array, name: str) -> Array:
    numbers = np.empty(array.shape)
    for index, value in np.ndenumerate(array):
        try:
            if isinstance(value, str | bytes):
                raise TypeError("text is not converted")
            numbers[index] = np.nan if value is None and index else float(value)
        except OverflowError:
            numbers[index] = np.inf
        except (TypeError, ValueError) as error:
            raise TypeError(
                f"{name} must hold real numbers, got {type(value).__name__} "
                f"{reprlib.repr(value)}{_place(index)}: {error}"
            ) from None
    return numbers


def as_rows(X: ArrayLike, inputs: int, name: str = "X") -> Array:
    """A matrix of rows, or one row."""
    array = as_numbers(X, name)
    shape = array.shape
    if 0 < len(shape) <= 2 and shape[-1] == inputs and shape[0]:
        return array
    if array.size == 0:
        raise ValueError(f"{name} is empty: it has shape {shape}")
    hint = "; for a column of values use reshape(-1, 1)" if inputs == array.ndim == 1 else ""
    raise ValueError(
        f"{name} must have shape (rows, {inputs}), or ({inputs},) for one row, got {shape}{hint}"
    )


def as_finite(
    values: ArrayLike, name: str, shape: tuple[int, ...], dtype: np.dtype[Any], copy: bool = True
) -> Array:
    """In `dtype`."""
    array = as_numbers(values, name)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {array.shape}")
    with np.errstate(over="ignore", invalid="ignore"):
        converted = array.astype(dtype, copy=copy)
    if not np.isfinite(converted).all():
        check_values(np.atleast_1d(array), name, dtype)
    return converted


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def _place(index: tuple[int, ...]) -> str:
    if len(index) == 2:
        return f" at row {index[0]}, column {index[1]}"
    return f" at index {', '.join(map(str, index))}" if index else ""


def find_first(array: Array, is_bad: Callable[[Array], Array]) -> tuple[int, ...] | None:
    """The first index at which `is_bad` holds. It sees the rows in chunks, as float64."""
    for rows in row_chunks(len(array), array.size // max(len(array), 1)):
        with np.errstate(all="ignore"):
            bad = is_bad(array[rows].astype(np.float64))
        if bad.any():
            first, *rest = np.unravel_index(bad.argmax(), bad.shape)
            return (rows.start + int(first), *map(int, rest))
    return None


def require(array: Array, name: str, expected: str, is_good: Callable[[Array], Array]) -> None:
    """Raises for the first value that is not good."""
    index = find_first(array, lambda chunk: ~is_good(chunk))
    if index is not None:
        raise ValueError(f"{name} must hold {expected}, got {array[index]}{_place(index)}")


def check_values(
    array: Array,
    name: str,
    dtype: np.dtype[Any],
    offset: Array | float = 0.0,
    scale: Array | float = 1.0,
) -> None:
    """Raises for the first value that is not finite in `dtype` once it is rescaled."""
    index = find_first(array, lambda chunk: ~np.isfinite(((chunk - offset) / scale).astype(dtype)))
    if index is None:
        return
    value, place = array[index], _place(index)
    if np.isnan(value):
        raise ValueError(f"{name} has NaN{place}; drop or fill in missing values")
    if np.isinf(value):
        raise ValueError(f"{name} has infinity{place}; values must be finite")
    remedy = "; use dtype='float64' or smaller units" if dtype == np.float32 else ""
    raise ValueError(f"{name} has {value}{place}, which overflows the network's {dtype}{remedy}")


def check_out(out: object, result: Array, name: str = "out") -> Array:
    """Checks that `out` can take the result."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"{name} must be a numpy array, got {type(out).__name__}")
    if out.shape != result.shape or out.dtype != result.dtype:
        raise ValueError(
            f"{name} must have shape {result.shape} and dtype {result.dtype}, "
            f"got {out.shape} and {out.dtype}"
        )
    if not out.flags.writeable:
        raise ValueError(f"{name} must be writeable, got a read-only array")
    return out
