"""The record of one recall, sweep by sweep."""

from __future__ import annotations  # inspect.signature must not need an optional library

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._plots.patterns import draw_energy
from .._utils.arrays import Array, read_only
from .._utils.notebook import ShownAsTable
from .._utils.text import Table, plain, values
from . import summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .result import Contents

_MAX_BYTES = 1 << 30


@dataclass(frozen=True, eq=False, repr=False)
class RecallTrace(ShownAsTable):
    """The probe, and then the state after each sweep that changed it.

    It prints as a table.

    Attributes
    ----------
    states : ndarray
        In the patterns' shape and encoding. In a `Hopfield` memory they are floats under "satlin",
        or if a cell was unknown, which then lies half way between the two values.
    energy : ndarray
        That of each state.
    status : str
        How the recall ended.
    match : int
        The index of the stored pattern reached, else -1.

    Examples
    --------
    >>> annc.Hopfield([[1, 1, 1], [-1, -1, -1]]).recall([-1, 1, 1], trace=True).trace.energy
    array([ 2., -6.])
    """

    states: Array
    energy: Array
    status: str
    match: int

    def __len__(self) -> int:
        return len(self.states)

    def _table(self) -> Table:
        # As in the book, a stable state has a last row whose outputs are its inputs.
        rows = len(self) if self.status == "stable" else len(self) - 1
        header = ["iteration", "inputs", "outputs", "energy", "fundamental memory"]
        return Table(header, rows, lambda i: self._cells(i, i == rows - 1))

    def _cells(self, i: int, last: bool) -> list[object]:
        outputs = values(self.states[min(i + 1, len(self) - 1)])
        ending = self.status if self.status != "stable" else outputs if self.match >= 0 else "none"
        return [i, values(self.states[i]), outputs, plain(self.energy[i]), ending if last else ""]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the energy against the sweeps.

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
        >>> ax = annc.Hopfield([[1, 1, 1]]).recall([-1, 1, 1], trace=True).trace.plot()
        """
        return draw_energy(self.energy, ax)


def lay_out_history(summaries: Array, bytes_per_state: int) -> Array:
    """The row at which each probe's states start, and the row after the last."""
    offsets = np.concatenate([[0], np.cumsum(summary.sweeps(summaries) + 1)], dtype=np.int64)
    if int(offsets[-1]) * bytes_per_state > _MAX_BYTES:
        raise ValueError(
            f"the traces would hold {offsets[-1]:,} states, more than {_MAX_BYTES >> 30} GiB; "
            "trace fewer probes, or lower max_sweeps"
        )
    return offsets


def split_history(
    history: Array, offsets: Array, summaries: Array, contents: Contents
) -> tuple[RecallTrace, ...]:
    states, energy = read_only(contents.write(history)), read_only(contents.energy(history))
    matches = summary.matches(summaries, contents.match_tolerance)
    ends = summary.statuses(summaries).tolist(), matches.tolist()
    return tuple(
        RecallTrace(states[start:end], energy[start:end], status, match)
        for start, end, status, match in zip(offsets[:-1], offsets[1:], *ends, strict=True)
    )
