"""What a dense memory holds, and the distances from states to it."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .. import _kernels
from .._utils.arrays import Array, row_chunks
from .._utils.threads import choose_threads

_SAMPLE_ROWS = 255  # whose median is the centre
_MIN_PATTERNS_AS_BITS = 9  # a table of fewer would be nearly all padding
_BLOCK_ROWS = 1024  # of states and of patterns, in a block of their distances


class Patterns:
    """It never changes. Its tables are built when a recall first needs them."""

    def __init__(
        self, rows: Array, shape: tuple[int, ...], values: Array | None, beta: float
    ) -> None:
        self.rows, self.shape, self.values, self.beta = rows, shape, values, beta
        self.match_tolerance = 0.0 if beta == math.inf else 1e-12
        self._tables: dict[tuple[object, str], Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_tables": {}}

    @cached_property
    def ends(self) -> tuple[Any, Any]:
        return self.rows.min(), self.rows.max()

    @cached_property
    def range(self) -> float:
        return max(float(self.ends[1]) - float(self.ends[0]) or 1.0, 1e-150)

    @cached_property
    def _center(self) -> Array:
        """Distances from it keep their digits under any offset. An outlier cannot move it."""
        sample = self.rows[:: -(-len(self.rows) // _SAMPLE_ROWS)]
        middle: Array = np.sort(sample, axis=0)[len(sample) // 2].astype(np.float64)
        return middle

    @cached_property
    def _exact(self) -> Array:
        return self.rows.astype(np.promote_types(self.rows.dtype, np.float32), copy=False)

    @cached_property
    def _bits(self) -> Array | None:
        if len(self.rows) < _MIN_PATTERNS_AS_BITS:
            return None
        parts = []
        for chunk in row_chunks(*self.rows.shape):
            if (part := self._as_bits(self.rows[chunk], None)) is None:
                return None
            parts.append(part)
        return np.concatenate(parts)

    def _as_bits(self, states: Array, known: Array | None) -> Array | None:
        """None unless each known cell has the lowest or the highest stored value."""
        is_high = states == self.ends[1]
        is_either = states == self.ends[0]
        is_either |= is_high
        if known is not None:
            is_either |= ~known
        return np.packbits(is_high, axis=1) if is_either.all() else None

    def _table(self, kind: str) -> Any:
        engine = _kernels.load_memory()
        if (engine, kind) not in self._tables:
            self._tables[engine, kind] = (
                engine.NearestBits(self._bits)
                if kind == "bits" and self._bits is not None
                else engine.NearestValues(self._exact, self._center, kind == "masked")
            )
        return self._tables[engine, kind]

    def nearest(
        self, states: Array, known: Array | None = None, threads: int | None = None
    ) -> tuple[Array, Array]:
        """Each state's nearest pattern and its squared distance, over the known cells.

        `known` has one row for all, or one for each. Other cells must still be finite.
        """
        nearest, distances = np.empty(len(states), np.int64), np.empty(len(states))
        for rows in row_chunks(*states.shape):
            part, mask = states[rows], _masks_of(known, rows)
            work = len(part) * self.rows.size
            if self._bits is not None and (bits := self._as_bits(part, mask)) is not None:
                counted = np.packbits(
                    np.ones((1, part.shape[1]), bool) if mask is None else mask, 1
                )
                job = bits, counted, choose_threads(threads, work // 16)
                nearest[rows], flips = self._table("bits").search(*job)
                distances[rows] = flips * self.range**2
            else:
                table = self._table("values" if mask is None else "masked")
                exact, used = np.ascontiguousarray(part, np.float64), choose_threads(threads, work)
                nearest[rows], distances[rows] = table.search(exact, mask, used)
        return nearest, distances

    def _half_distances(self, states: Array, known: Array | None) -> Iterator[tuple[Array, Array]]:
        """Yields a block of patterns, and half their squared distances from the states."""
        centered = states - self._center
        if known is not None:
            centered *= known
        own = np.einsum("ij,ij->i", centered, centered)[:, None] / 2
        for chunk in row_chunks(len(self.rows), max(self.rows.shape[1], _BLOCK_ROWS)):
            block = self.rows[chunk].astype(np.float64)
            moved = block - self._center
            halves = own - centered @ moved.T
            moved *= moved / 2
            halves += moved.sum(axis=1) if known is None else known @ moved.T
            yield block, halves

    def blend(self, states: Array, known: Array | None = None) -> tuple[Array, Array]:
        """The softmax-weighted mean of the patterns for each state, and the state's energy.

        The softmax is summed a block at a time (Milakov and Gimelshein, arXiv 1805.02867).
        """
        blends, energy = np.zeros(states.shape), np.empty(len(states))
        for rows in row_chunks(len(states), max(states.shape[1], _BLOCK_ROWS)):
            mask = _masks_of(known, rows)
            least, total = np.full((2, rows.stop - rows.start, 1), [[[np.inf]], [[0]]])
            for block, halves in self._half_distances(states[rows], mask):
                earlier, least = least, np.minimum(least, halves.min(axis=1, keepdims=True))
                with np.errstate(over="ignore", under="ignore"):
                    kept = np.exp(self.beta * (least - earlier))
                    # Smaller weights change nothing, and subnormal numbers are slow.
                    exponents = self.beta * (least - halves)
                    weights = np.exp(exponents, out=np.zeros_like(halves), where=exponents > -50)
                    total = total * kept + weights.sum(axis=1, keepdims=True)
                    blends[rows] = blends[rows] * kept + weights @ block
            blends[rows] /= total
            with np.errstate(over="ignore"):
                energy[rows] = (least - np.log(total) / self.beta)[:, 0]
        return blends, energy

    def energy(self, states: Array) -> Array:
        return self.nearest(states)[1] / 2 if self.beta == math.inf else self.blend(states)[1]

    def write(self, states: Array) -> Array:
        return states.reshape(states.shape[:-1] + self.shape).copy()

    def shades(self, states: Array) -> Array:
        shades = 2 * (np.asarray(states, np.float64) - float(self.ends[0])) / self.range - 1
        return np.where(np.ma.getmaskarray(states), 0, np.clip(shades, -1, 1))


def _masks_of(known: Array | None, rows: slice) -> Array | None:
    return known if known is None or len(known) == 1 else known[rows]
