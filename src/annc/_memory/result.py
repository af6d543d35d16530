"""What a recall reports."""

from __future__ import annotations  # inspect.signature must not need an optional library

import operator
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex

import numpy as np

from .._plots.patterns import draw_patterns
from .._utils.arrays import Array, read_only
from .._utils.notebook import view
from .._utils.text import Table
from . import summary
from .trace import RecallTrace

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MAX_PROBES_DRAWN = 8


class Contents(Protocol):
    """What a memory held at the time of a recall. States are rows, in the memory's own form."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def rows(self) -> Array: ...
    @property
    def values(self) -> Array | None: ...
    @property
    def match_tolerance(self) -> float:
        """By how much an overlap may fall short of 1 in a match."""

    def write(self, states: Array) -> Array:
        """A new array, in the caller's form."""

    def energy(self, states: Array) -> Array: ...
    def shades(self, states: Array) -> Array:
        """From -1 for black to 1 for white."""


class RecallResult:
    """Where each probe ended, and how.

    For a batch each attribute has an entry for each probe, and ``result[i]`` is the result of
    one. For one probe there is no batch axis. Storing more patterns does not change a result.

    Examples
    --------
    >>> memory = annc.Hopfield([[1, 1, 1], [-1, -1, -1]])
    >>> result = memory.recall([[-1, 1, 1], [-1, -1, 1]])
    >>> result.match
    array([0, 1])
    >>> result[0]
    RecallResult(status='stable', match=0, nearest=0, overlap=1, sweeps=1)
    """

    def __init__(
        self,
        contents: Contents,
        probes: Array,
        states: Array,
        summaries: Array,
        traces: tuple[RecallTrace, ...] | None,
        single: bool,
    ) -> None:
        self._contents = contents
        self._probes = probes
        self._states = states
        self._summaries = summaries
        self._traces = traces
        self._single = single

    def _per_probe(self, values: Array) -> Any:
        return values.item() if self._single else read_only(values)

    @cached_property
    def states(self) -> Array:
        """In the patterns' shape, encoding and dtype; floats under "satlin" or a finite beta."""
        return self._contents.write(self._states[0] if self._single else self._states)

    @cached_property
    def status(self) -> Any:
        """One of "stable", "cycle" (of two states) and "limit" (``max_sweeps`` came first)."""
        return self._per_probe(summary.statuses(self._summaries))

    @cached_property
    def match(self) -> Any:
        """The index of the stored pattern that the state equals, else -1."""
        return self._per_probe(summary.matches(self._summaries, self._contents.match_tolerance))

    @cached_property
    def nearest(self) -> Any:
        """The index of the stored pattern most like the state; -1 if none is stored.

        In a `Hopfield` memory it may be most like the state's inverse.
        """
        return self._per_probe(summary.nearest(self._summaries))

    @cached_property
    def overlap(self) -> Any:
        """With the nearest pattern: 1 for the pattern, -1 for its inverse, NaN with none.

        It is 1 less twice the mean squared difference, in units of the stored values' range.
        """
        return self._per_probe(summary.overlaps(self._summaries))

    @cached_property
    def sweeps(self) -> Any:
        """How many sweeps changed the state: 0 for a probe that was stable already."""
        return self._per_probe(summary.sweeps(self._summaries))

    @cached_property
    def energy(self) -> Any:
        """That of the final state."""
        return self._per_probe(self._contents.energy(self._states))

    @cached_property
    def values(self) -> Any:
        """What a `DenseMemory` stores beside the nearest pattern, or None if it has no values."""
        stored = self._contents.values
        if stored is None:
            return None
        chosen = stored[summary.nearest(self._summaries)]
        return chosen[0] if self._single else chosen

    @property
    def trace(self) -> Any:
        """A `RecallTrace`, a tuple of them for a batch, or None if none was asked for."""
        return self._traces[0] if self._traces and self._single else self._traces

    def __bool__(self) -> bool:
        return True  # or it would be asked of __len__

    def __len__(self) -> int:
        if self._single:
            raise TypeError("the result of one probe has no batch axis")
        return len(self._states)

    def __getitem__(self, index: SupportsIndex) -> RecallResult:
        count, i = len(self), operator.index(index)
        if not -count <= i < count:
            raise IndexError(f"there is no probe {i} in a batch of {count}")
        row, traces = slice(i, i + 1 or None), self._traces and (self._traces[i],)
        arrays = self._probes[row], self._states[row], self._summaries[row]
        return RecallResult(self._contents, *arrays, traces, True)

    def _repr_html_(self) -> str:
        names = ["status", "match", "nearest", "overlap", "sweeps"]
        columns = [np.atleast_1d(getattr(self, name)) for name in names]
        if (stored := self._contents.values) is not None:
            names, columns = [*names, "value"], [*columns, stored[columns[2]]]
        table = Table(["probe", *names], len(self._states), lambda i: [i, *(c[i] for c in columns)])
        return view("RecallResult", table=table)

    def __repr__(self) -> str:
        if self._single:
            return (
                f"RecallResult(status={self.status!r}, match={self.match}, nearest={self.nearest}, "
                f"overlap={self.overlap:.4g}, sweeps={self.sweeps})"
            )
        endings = "".join(f"{name}={n}, " for name, n in Counter(self.status.tolist()).items())
        return f"RecallResult(probes={len(self)}, {endings}matched={np.sum(self.match >= 0)})"

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the probe, the result and the nearest pattern, for up to eight probes.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib.axes.Axes
            Where it drew.

        Examples
        --------
        >>> ax = annc.DenseMemory([np.eye(5), np.tri(5)]).recall(np.ones((5, 5))).plot()
        """
        shown, contents = slice(_MAX_PROBES_DRAWN), self._contents
        columns = {"probe": self._probes[shown], "result": self._states[shown]}
        nearest = np.atleast_1d(self.nearest)[shown]
        labels = np.atleast_1d(self.status)[shown].tolist()
        if len(contents.rows):
            columns["stored"] = contents.rows[nearest]
            labels = [
                f"{status}\npattern {index}\noverlap {overlap:.3g}"
                for status, index, overlap in zip(
                    labels, nearest, np.atleast_1d(self.overlap)[shown], strict=True
                )
            ]
        shades = {name: contents.shades(rows) for name, rows in columns.items()}
        return draw_patterns(shades, labels, contents.shape, ax)
