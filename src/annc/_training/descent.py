"""Epochs of the optimisers that the kernels apply: kept as they come, or undone by a schedule."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._nn.dataset import Dataset
from .._utils.arrays import Array
from .._utils.errors import DivergenceError
from .divergence import DivergenceMonitor
from .schedules import AdaptiveSchedule, LearningRate

if TYPE_CHECKING:
    from .._kernels.engine import NativeTrainer

_MAX_EPOCHS_PER_CALL = 1024
_WORK_PER_CALL = 1 << 28


def divergence_error(when: str, rate: float, restored: str) -> DivergenceError:
    return DivergenceError(
        f"training diverged {when} at a learning rate of {rate:.3g}. {restored}. Lower the "
        f"learning rate (try trainer.learning_rate = {rate / 10:.3g}), and keep the data near "
        "unit scale or let scale='auto' do so."
    )


@dataclass
class NativeEpochs:
    native: NativeTrainer
    dataset: Dataset
    rate: LearningRate
    batch_size: int
    shuffle: bool
    threads: int
    target_sse: float | None = None
    show_rows_done: Callable[[int], None] | None = None

    def run(self, loss: Array, sse: Array, rates: Array, loss_limit: float) -> int:
        """Returns how many epochs it ran, or 0 if the loss passed the limit."""
        batches = -(-len(self.dataset.inputs) // self.batch_size)
        table = self.rate.table(self.native.epochs, len(rates), batches)
        rates[:] = table.mean(axis=1) if table.shape[1] > 1 else table[:, 0]
        return self.native.train(
            self.dataset,
            table,
            loss,
            sse,
            batch_size=self.batch_size,
            shuffle=self.shuffle,
            target_sse=-math.inf if self.target_sse is None else self.target_sse,
            loss_limit=loss_limit,
            threads=self.threads,
            on_pause=self.show_rows_done if len(rates) == 1 else None,
        )


class Descent:
    """Keeps every epoch, and raises on divergence."""

    def __init__(self, epochs: NativeEpochs, row_work: int, largest_value: float) -> None:
        self._epochs = epochs
        self._monitor = DivergenceMonitor(epochs.native, epochs.dataset, largest_value)
        self._done = 0
        affordable = _WORK_PER_CALL // (len(epochs.dataset.inputs) * row_work)
        self.max_epochs = max(1, min(affordable, _MAX_EPOCHS_PER_CALL))

    def run(self, loss: Array, sse: Array, rates: Array) -> int:
        if len(loss) > 1:
            start = self._epochs.native.snapshot()
            if done := self._attempt(loss, sse, rates):
                return done
            # Going over the same ground an epoch at a time finds the last good one.
            self._epochs.native.restore(start)
            self.max_epochs = 1
        if not self._attempt(loss[:1], sse[:1], rates[:1]):
            self._monitor.restore()
            restored = "The weights and optimiser state are back at their last good values"
            raise divergence_error(f"in epoch {self._done + 1}", rates[0], restored)
        return 1

    def _attempt(self, loss: Array, sse: Array, rates: Array) -> int:
        try:
            done = self._epochs.run(loss, sse, rates, self._monitor.loss_limit)
            done = done if done and self._monitor.is_healthy() else 0
        except BaseException:
            # Ctrl-C may land in the middle of a blow-up.
            if not self._monitor.is_healthy():
                self._monitor.restore()
            raise
        self._done += done
        return done


class AdaptiveDescent:
    """Undoes an epoch that raises the error too far, so it cannot diverge."""

    max_epochs = 1

    def __init__(self, epochs: NativeEpochs, rule: AdaptiveSchedule) -> None:
        self._epochs, self._rule = epochs, rule
        self._accepted = epochs.native.evaluate(epochs.dataset, epochs.threads)
        require_finite_loss(self._accepted[0])
        # Other data or weights start a new trend. Another instruction set's rounding does not.
        last = epochs.rate.recent_errors[-1:]
        if not (last and math.isclose(last[0], self._accepted[0], rel_tol=1e-5)):
            epochs.rate.recent_errors = [self._accepted[0]]

    def run(self, loss: Array, sse: Array, rates: Array) -> int:
        epochs, native, rule = self._epochs, self._epochs.native, self._rule
        before, measured = native.snapshot(), (math.inf, math.inf)
        try:
            if epochs.run(loss, sse, rates, math.inf) and native.is_finite():
                measured = native.evaluate(epochs.dataset, epochs.threads)
        except BaseException:
            native.restore(before)
            raise
        if measured[0] - self._accepted[0] <= (rule.max_error_ratio - 1) * abs(self._accepted[0]):
            errors = epochs.rate.recent_errors
            errors[:] = *errors[-rule.window :], measured[0]
            epochs.rate.multiply(rule._factor(errors))
            self._accepted = measured
        else:
            native.reject_epoch(before)
            epochs.rate.multiply(rule.decrease)
        loss[0], sse[0] = self._accepted
        return 1


def require_finite_loss(loss: float) -> None:
    if not math.isfinite(loss):
        raise ValueError("the loss overflows the network's dtype: data or weights are too large")
