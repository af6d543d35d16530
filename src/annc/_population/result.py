"""What a population's fit reports."""

from __future__ import annotations  # inspect.signature must not need an optional library

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._plots.curves import plot_spread
from .._utils.arrays import Array
from .._utils.notebook import view
from .._utils.text import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class PopulationResult:
    """The record of one call to `Trainer.fit` for a `Population`.

    After a member has stopped, its curves keep their last values. Those of one that diverged are
    infinite from then on.

    Attributes
    ----------
    epochs : int
        The passes over the data that the last member to stop made.
    iterations : int
        That member's updates.
    seconds : float
        Wall-clock time.
    member_epochs : ndarray of shape (count,)
        The passes that each member made.
    best_epoch : ndarray of shape (count,)
        Counted from 1: the epoch with the lowest validation loss, or else training loss.
    stop_reason : ndarray of shape (count,)
        "epochs", "target", "patience", "callback" or "diverged"; "" while it is running.
    loss, sse, validation_loss, learning_rate : ndarray of shape (epochs, count)
        As in `TrainingResult`.

    Examples
    --------
    >>> annc.Trainer(annc.Population(4, [1, 1])).fit([[1]], [1], epochs=9).loss.shape
    (9, 4)
    """

    epochs: int
    iterations: int
    seconds: float
    member_epochs: Array
    best_epoch: Array
    stop_reason: Array
    loss: Array
    sse: Array
    validation_loss: Array
    learning_rate: Array

    @property
    def diverged(self) -> Array:
        """A flag for each member."""
        flags: Array = self.stop_reason == "diverged"
        return flags

    def plot(self, ax: Axes | None = None, *, label: str | None = None) -> Axes:
        """Draw the members' median loss, in a band that holds four fifths of them.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        label : str, optional
            Tells fits apart that share one `ax`.

        Returns
        -------
        matplotlib.axes.Axes
            Where it drew.

        Examples
        --------
        >>> ax = annc.Trainer(annc.Population(4, [1, 1])).fit([[1]], [1], epochs=9).plot()
        """
        return plot_spread(self.loss, self.validation_loss, self.learning_rate, ax, label)

    def _repr_html_(self) -> str:
        def cells(i: int) -> list[object]:
            ends = self.stop_reason, self.member_epochs, self.best_epoch, self.loss[-1]
            return [i, *(each[i] for each in ends)]

        header = "member", "stop reason", "epochs", "best epoch", "last loss"
        table, curves = Table(header, self.loss.shape[1], cells), np.median(self.loss, axis=1)
        return view("PopulationResult", {"seconds": self.seconds}, table, {"median loss": curves})

    def __repr__(self) -> str:
        reasons, counts = np.unique(self.stop_reason, return_counts=True)
        stops = dict(zip(reasons.tolist(), counts.tolist(), strict=True))
        return (
            f"PopulationResult(epochs={self.epochs}, median loss={np.median(self.loss[-1]):.4g}, "
            f"seconds={self.seconds:.3g}, stop_reason={stops})"
        )
