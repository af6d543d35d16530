"""Translates between the caller's patterns and rows of signs, and words the errors about them."""

import math
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from .. import _kernels
from .._utils.arrays import Array, as_numbers, check_values, require
from .._utils.checks import check_choice, check_flag

ENCODINGS = ("bipolar", "binary", "bool")
MAX_NEURONS = 1 << 24
MAX_CELLS = (1 << 31) - 1


class Encoding(NamedTuple):
    """How the caller writes a pattern."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def read(self, batch: Array, name: str) -> Array:
        """Rows of +1 and -1, as int8."""
        signs, minus_one, zero, other = _kernels.load_memory().read_signs(
            batch, batch.size // len(batch)
        )
        if other or (zero if self.name == "bipolar" else minus_one):
            _refuse(batch, name, self.name)
        return signs

    def read_levels(self, batch: Array, name: str) -> Array:
        """Rows of float64 in [-1, 1], from values anywhere between the encoding's two."""
        low = -1 if self.name == "bipolar" else 0
        check_values(batch, name, np.dtype(np.float64))
        require(batch, name, f"values from {low} to 1", lambda x: (low <= x) & (x <= 1))
        levels = batch.astype(np.float64, order="C").reshape(len(batch), -1)
        return levels if low else 2 * levels - 1

    def write(self, rows: Array) -> Array:
        """A new array. Rows of int8 get the caller's dtype, and others float64."""
        if len(self.shape) > 1:
            rows = rows.reshape(rows.shape[:-1] + self.shape)
        if rows.itemsize > 1:
            return rows.astype(np.float64) if self.name == "bipolar" else (rows + 1.0) / 2
        return (rows if self.name == "bipolar" else rows > 0).astype(self.dtype)


def as_batch(values: ArrayLike, shape: tuple[int, ...], name: str) -> tuple[Array, bool]:
    """The values with a batch axis, and whether they came without one."""
    array = as_numbers(values, name)
    given = array.shape
    if given == shape:
        return array[np.newaxis], True
    if given[1:] != shape:
        raise ValueError(
            f"{name} must have shape {shape} for one, or "
            f"(count, {', '.join(map(str, shape))}) for several, got {given}"
        )
    if not 0 < array.size <= MAX_CELLS:
        check_size(given, name)
    return array, False


def encoding_without_patterns(neurons: int) -> Encoding:
    return Encoding("bipolar", np.dtype(np.int64), (neurons,))


def check_size(shape: tuple[int, ...], name: str) -> int:
    """Returns the number of neurons."""
    neurons = math.prod(shape[1:])
    if not (neurons and shape[0]):
        raise ValueError(f"{name} is empty: it has shape {shape}")
    if neurons > MAX_NEURONS or shape[0] * neurons > MAX_CELLS:
        raise ValueError(
            f"{name} is too large: it has shape {shape}, and the limits are {MAX_NEURONS:,} "
            f"cells in each and {MAX_CELLS:,} in all"
        )
    return neurons


def as_patterns(patterns: ArrayLike) -> Array:
    array = as_numbers(patterns, "patterns")
    if array.ndim < 2:
        raise ValueError(
            f"patterns must have shape (count, cells, ...), got {array.shape}; "
            "to store one pattern, put it in a list"
        )
    return array


def read_patterns(patterns: ArrayLike, encoding: str | None) -> tuple[Encoding, Array]:
    """The encoding of a new memory, and its patterns as rows of signs."""
    array = as_patterns(patterns)
    shape, dtype = array.shape, array.dtype
    engine = _kernels.load_memory()
    signs, minus_one, zero, other = engine.read_signs(array, check_size(shape, "patterns"))
    if encoding is None:
        name = "bool" if dtype.kind == "b" else "binary" if zero else "bipolar"
    else:
        name = check_choice("encoding", encoding, ENCODINGS, "None")
    if other or (zero if name == "bipolar" else minus_one):
        _refuse(array, "patterns", encoding)
    if isinstance(patterns, np.ndarray) and patterns.dtype.kind == "f":
        dtype = patterns.dtype  # which may be one that the kernels do not read
    return Encoding(name, fitting_dtype(name, dtype), shape[1:]), signs


def fitting_dtype(encoding: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype itself if it can hold the encoding."""
    if encoding == "bool":
        return np.dtype(np.bool_)
    if dtype.kind not in ("if" if encoding == "bipolar" else "ifu"):
        return np.dtype(np.int64)
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def check_clamp(clamp: object, known: object) -> None:
    if check_flag("clamp", clamp) and known is None:
        raise ValueError("clamp=True needs `known`, to tell which cells to hold")


def read_known(known: ArrayLike, probes: Array) -> Array:
    """A mask of the batch's shape, from one for each probe or one for all."""
    mask = as_numbers(known, "known")
    if mask.shape not in (probes.shape, probes.shape[1:]):
        raise ValueError(
            f"known must have the shape of one probe, {probes.shape[1:]}, or of all of them, "
            f"got {mask.shape}"
        )
    if mask.dtype.kind != "b":
        require(mask, "known", "True and False, or 1 and 0", lambda x: (x == 0) | (x == 1))
    given: Array = np.not_equal(np.broadcast_to(mask, probes.shape), 0, order="C")
    return given


def _refuse(array: Array, name: str, encoding: str | None) -> NoReturn:
    """Raises for the first value outside the encoding, or outside both if none is fixed."""
    advice = "; mark the cells that are given with `known`" if name == "probes" else ""
    try:
        require(array, name, "no NaN", lambda x: ~np.isnan(x))
        advice = f"; threshold grey values first, as in `{name} > 127` or `{name} > 0.5`"
        if encoding == "bipolar":
            advice = f"; threshold grey values first, as in `np.where({name} > 0.5, 1, -1)`"
        advice += ", or use DenseMemory"
        require(array, name, "-1 and 1, 0 and 1, or bools", lambda x: np.isin(x, (-1, 0, 1)))
        if encoding == "bipolar":
            advice = "; convert 0 and 1 with `2 * x - 1`"
            if name == "probes":
                advice += ", or mark the given cells of an incomplete probe with `known`"
            require(array, name, "-1 and 1, the memory's encoding", lambda x: x != 0)
        elif encoding is not None:
            advice = "; convert -1 and 1 with `x > 0`"
            require(array, name, "0 and 1 or bools, the memory's encoding", lambda x: x != -1)
    except ValueError as error:
        raise ValueError(f"{error}{advice}") from None
    raise ValueError(f"{name} mixes encodings: it holds both -1 and 0; use -1 and 1, or 0 and 1")
