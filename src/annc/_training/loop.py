"""The training loop of `Trainer` and of the estimators: epochs, validation and stopping."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._utils.arrays import Array
from .progress import Progress
from .result import History, StopReason, TrainingResult
from .stopping import EarlyStopping


class Method(Protocol):
    """A way to run epochs. However a call ends, it leaves a usable network."""

    @property
    def max_epochs(self) -> int:
        """How many it can run in one call."""

    def run(self, loss: Array, sse: Array, rates: Array) -> int:
        """Runs and records up to `len(loss)` epochs. Returns how many; 0 if it has converged."""


@dataclass
class Fit:
    method: Method
    epochs: int
    history: History
    progress: Progress
    iterations_per_epoch: int
    epochs_per_check: int  # the most between two validations or callbacks
    validate: Callable[[], float] | None = None
    stopping: EarlyStopping | None = None  # it follows the validation loss, or else the loss
    # Remembers the present state as the best, and returns the function that goes back to it.
    checkpoint: Callable[[], Callable[[], None]] | None = None
    target_sse: float | None = None
    callback: Callable[[TrainingResult], object] | None = None
    _restore_best: Callable[[], None] | None = None

    def run(self) -> TrainingResult:
        stop_reason: StopReason | None = None
        try:
            while stop_reason is None:
                stop_reason = self._stop_reason() if self._advance() else "converged"
        finally:
            if self._restore_best:
                self._restore_best()
            self.progress.close(has_failed=stop_reason is None)
        return self.history.result(stop_reason)

    def _advance(self) -> bool:
        """Runs the epochs up to the next check. Returns whether there were any."""
        history = self.history
        count = min(self.epochs - history.epochs, self.epochs_per_check, self.method.max_epochs)
        loss, sse, validation_loss, rates = history.next_columns(count)
        if not (done := self.method.run(loss, sse, rates)):
            return False
        figures = {"loss": (score := loss[done - 1])}
        if self.validate:
            score = math.inf if math.isnan(score := self.validate()) else score
            figures["validation"] = validation_loss[:done] = score
        history.accept(done, done * self.iterations_per_epoch)
        if self.stopping and self.stopping.update(score, history.epochs) and self.checkpoint:
            self._restore_best = self.checkpoint()
        self.progress.show(history.epochs, **figures)
        return True

    def _stop_reason(self) -> StopReason | None:
        history = self.history
        # Only True stops, so that a callback which returns what `write` did does not.
        answer = self.callback(history.result(None)) if self.callback is not None else None
        if self.target_sse is not None and history.latest_sse <= self.target_sse:
            return "target"
        if answer is True or answer is np.True_:
            return "callback"
        if self.stopping and self.stopping.should_stop(history.epochs):
            return "patience"
        return "epochs" if history.epochs == self.epochs else None
