"""A memory's weights, as a square matrix or as factors. None of these objects ever changes."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _kernels
from .._utils.arrays import Array, row_chunks
from .._utils.linalg import add_symmetric, product

if TYPE_CHECKING:
    from .._kernels.memory import MemoryEngine, NativeMemory

MAX_SQUARE_NEURONS = 1 << 14
MAX_WEIGHT = 1e100  # so that no sum of squares overflows
EPSILON = float(np.finfo(np.float64).eps)


def check_square(neurons: int, what: str) -> None:
    if neurons > MAX_SQUARE_NEURONS:
        raise ValueError(
            f"{what} needs a {neurons:,} by {neurons:,} matrix, which is too large to hold "
            f"({8 * neurons**2 / 2**30:,.1f} GiB); the limit is {MAX_SQUARE_NEURONS:,} a side"
        )


def correlations(signs: Array) -> Array:
    """The sum of the patterns' outer products, exactly, as float64."""
    total = np.zeros((signs.shape[1],) * 2)
    for rows in row_chunks(len(signs), min(signs.shape[1], 256)):
        part = signs[rows].astype(np.float32)  # exact, as a chunk has under 2^24 rows
        add_symmetric(total, part)
    return total


def without_diagonal(matrix: Array) -> Array:
    np.fill_diagonal(matrix, 0)
    return matrix


class Weights(ABC):
    """The stored patterns as rows of signs, the thresholds, and what a rule made of them."""

    def __init__(self, rule: str, signs: Array, thresholds: Array | None) -> None:
        self.rule = rule
        self.signs = signs
        self.thresholds = thresholds
        self._natives: dict[object, NativeMemory] = {}
        self._stability: tuple[Array, int] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_natives": {}}

    def native(self) -> NativeMemory:
        """The kernel's tables, for the instruction set in use."""
        engine = _kernels.load_memory()
        if engine not in self._natives:
            self._natives[engine] = self._make_native(engine)
        return self._natives[engine]

    def stability(self) -> tuple[Array, int]:
        """Which patterns are fixed points, and how many are not."""
        if self._stability is None:
            self._stability = self.native().stability(self.signs)
        return self._stability

    def holds_patterns_by(self, margin: int) -> bool:
        """Whether every stored cell's field has the right sign and at least this size."""
        stable, failures = self.native().stability(self.signs, margin)
        if not failures:
            self._stability = stable, 0
        return not failures

    def energy(self, states: Array) -> Array:
        """For rows of int8 or float64."""
        energy = np.zeros(len(states))
        for rows in row_chunks(len(states), max(self.signs.shape)):
            energy[rows] -= self._quadratic_form(states[rows]) / 2
            if self.thresholds is not None:
                energy[rows] += states[rows] @ self.thresholds
        return energy

    @abstractmethod
    def matrix(self) -> Array:
        """A new square matrix: int64 for integer weights, else float64."""

    @abstractmethod
    def _make_native(self, engine: MemoryEngine) -> NativeMemory: ...

    @abstractmethod
    def _quadratic_form(self, states: Array) -> Array:
        """y W y for each row y."""


class SquareWeights(Weights):
    """`precision` is the dtype that the values came in, and sets what counts as a zero field."""

    def __init__(
        self,
        rule: str,
        signs: Array,
        thresholds: Array | None,
        values: Array,
        precision: str = "float64",
        tolerance: float = 0.0,
    ) -> None:
        super().__init__(rule, signs, thresholds)
        self.values = values
        self.precision = precision
        self._tolerance = tolerance

    def matrix(self) -> Array:
        return self.values.astype(np.int64 if self.precision == "int64" else np.float64)

    def _make_native(self, engine: MemoryEngine) -> NativeMemory:
        return engine.NativeMemory(
            self.signs,
            self.thresholds,
            self.values,
            absolute_tolerance=self._tolerance,
            relative_tolerance=ROUNDING_ERRORS[self.precision],
        )

    def _quadratic_form(self, states: Array) -> Array:
        return _row_dots(product(states, self.values), states)


# Sums are taken in float64, so float32 weights bring only the error that they came with.
ROUNDING_ERRORS = {"int64": 0.0, "float32": 2.0**-23, "float64": 64 * EPSILON}


class HebbianFactors(Weights):
    """W = X'X - M I, for the M patterns in the rows of X."""

    def matrix(self) -> Array:
        return without_diagonal(correlations(self.signs)).astype(np.int64)

    def _make_native(self, engine: MemoryEngine) -> NativeMemory:
        return engine.NativeMemory(self.signs, self.thresholds)

    def _quadratic_form(self, states: Array) -> Array:
        overlaps = self.native().overlaps(states)
        diagonal_part: Array = len(self.signs) * _row_dots(states, states)
        return _row_dots(overlaps, overlaps) - diagonal_part


class ProjectionFactors(Weights):
    """W = QQ' less its diagonal, where Q = X'T is an orthonormal basis of the patterns' span."""

    def __init__(self, signs: Array, thresholds: Array | None) -> None:
        super().__init__("projection", signs, thresholds)
        neurons = signs.shape[1]
        gram = _kernels.load_memory().NativeMemory(signs, None).overlaps(signs)
        factor, self._pseudo_inverse, self.diagonal, largest, largest_of_inverse = (
            _kernels.load_float64().pseudo_inverse(signs, gram)
        )
        self._to_basis, self._longest_overlaps = factor.T, math.sqrt(largest * neurons)
        self._tolerance = _field_error(largest * largest_of_inverse, neurons)

    def matrix(self) -> Array:
        return projector(product(self.signs.T, self._to_basis), self._tolerance)

    def _make_native(self, engine: MemoryEngine) -> NativeMemory:
        return engine.NativeMemory(
            self.signs,
            self.thresholds,
            self._pseudo_inverse,
            self.diagonal,
            self._longest_overlaps,
            self._tolerance,
        )

    def _quadratic_form(self, states: Array) -> Array:
        coordinates = self.native().overlaps(states) @ self._to_basis
        return _row_dots(coordinates, coordinates) - _row_dots(states * self.diagonal, states)


def principal_axes(gram: Array, neurons: int) -> tuple[Array, float]:
    """The eigenvectors whose values are not zero, and the rounding error of a field."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > 4 * len(gram) * EPSILON * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    return vectors, _field_error(float(values[-1] / values[0]), neurons)


def _field_error(condition_number: float, neurons: int) -> float:
    return min(16 * EPSILON * condition_number * math.sqrt(neurons), 1e-4)


def projector(basis: Array, tolerance: float) -> Array:
    """With no diagonal, and no residue of rounding where a weight is zero."""
    matrix = without_diagonal(add_symmetric(np.zeros((len(basis),) * 2), basis.T))
    for rows in row_chunks(*matrix.shape):
        matrix[rows][np.abs(matrix[rows]) <= tolerance / len(matrix)] = 0
    return matrix


def _row_dots(a: Array, b: Array) -> Array:
    dots: Array = np.einsum("ij,ij->i", a, b, dtype=np.float64)
    return dots
