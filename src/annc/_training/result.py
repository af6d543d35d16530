"""What a fit reports."""

from __future__ import annotations  # inspect.signature must not need an optional library

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from .._plots.curves import plot_curves
from .._utils.arrays import Array, read_only
from .._utils.notebook import view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type StopReason = Literal["epochs", "target", "patience", "callback", "converged"]


@dataclass(frozen=True, eq=False, repr=False)
class TrainingResult:
    """The record of one call to `Trainer.fit`.

    Attributes
    ----------
    epochs : int
        The passes over the data.
    iterations : int
        The updates of the weights.
    seconds : float
        Wall-clock time.
    best_epoch : int
        Counted from 1: the epoch with the lowest validation loss, or else training loss.
    stop_reason : str or None
        "epochs", "target", "patience", "callback" or "converged"; None inside a callback.
    loss : ndarray of shape (epochs,)
        The mean loss of the rows as they were presented, in scaled units and without the L2
        penalty. `AdaptiveRate`, `TrendRate` and `LevenbergMarquardt` measure it after the epoch
        instead.
    sse : ndarray of shape (epochs,)
        The sum of those rows' squared errors, in your units.
    validation_loss : ndarray of shape (epochs,)
        The validation set's mean loss after each epoch; empty without one.
    learning_rate : ndarray of shape (epochs,)
        The mean rate that each epoch used.

    Examples
    --------
    >>> trainer = annc.Trainer(annc.Network([1, 1], init=0), annc.SGD(0.25))
    >>> trainer.fit([[1]], [1], epochs=3).sse
    array([1.    , 0.25  , 0.0625])
    """

    epochs: int
    iterations: int
    seconds: float
    best_epoch: int
    stop_reason: StopReason | None
    loss: Array
    sse: Array
    validation_loss: Array
    learning_rate: Array

    def plot(self, ax: Axes | None = None, *, label: str | None = None) -> Axes:
        """Draw the losses on a log scale, and the learning rate on a second axis.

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
        >>> annc.Trainer(annc.Network([1, 1])).fit([[1]], [1], epochs=9).plot().get_xlabel()
        'epoch'
        """
        return plot_curves(self.loss, self.validation_loss, self.learning_rate, ax, label)

    def _repr_html_(self) -> str:
        curves = {"loss": self.loss, "validation loss": self.validation_loss}
        names = "stop_reason", "epochs", "best_epoch", "iterations", "seconds"
        facts = {name.replace("_", " "): getattr(self, name) for name in names}
        facts |= {f"last {name}": each[-1] for name, each in curves.items() if len(each)}
        return view("TrainingResult", facts, curves=curves)

    def __repr__(self) -> str:
        loss = "".join(f", loss={value:.4g}" for value in self.loss[-1:])
        validation = "".join(f", validation_loss={v:.4g}" for v in self.validation_loss[-1:])
        return (
            f"TrainingResult(epochs={self.epochs}{loss}{validation}, "
            f"seconds={self.seconds:.3g}, stop_reason={self.stop_reason!r})"
        )


class History:
    """The growing record. Results are views of it, so one for each epoch costs no copy."""

    def __init__(self, validated: bool) -> None:
        self.epochs = 0
        self.iterations = 0
        self.best_epoch = 1
        self._validated = validated
        self._started = time.perf_counter()
        self._table = np.empty((4, 0))  # loss, sse, validation loss, rate

    @property
    def latest_sse(self) -> float:
        return float(self._table[1, self.epochs - 1])

    def next_columns(self, epochs: int) -> Array:
        """Room for the next epochs, which `accept` then adds to the record."""
        end = self.epochs + epochs
        if end > self._table.shape[1]:
            self._table = np.concatenate([self._table[:, : self.epochs], np.empty((4, end))], 1)
        return self._table[:, self.epochs : end]

    def accept(self, epochs: int, iterations: int) -> None:
        scores = self._table[2 if self._validated else 0]
        newest = self.epochs + int(scores[self.epochs : self.epochs + epochs].argmin())
        if scores[newest] < scores[self.best_epoch - 1]:
            self.best_epoch = newest + 1
        self.epochs += epochs
        self.iterations += iterations

    def result(self, stop_reason: StopReason | None) -> TrainingResult:
        loss, sse, validation_loss, rate = read_only(self._table[:, : self.epochs])
        return TrainingResult(
            epochs=self.epochs,
            iterations=self.iterations,
            seconds=time.perf_counter() - self._started,
            best_epoch=min(self.best_epoch, self.epochs),
            stop_reason=stop_reason,
            loss=loss,
            sse=sse,
            validation_loss=validation_loss if self._validated else validation_loss[:0],
            learning_rate=rate,
        )
