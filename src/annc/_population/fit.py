"""One fit of a population: its epochs, and each member's stopping."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._training.progress import Progress
from .._utils.arrays import Array, read_only
from .result import PopulationResult

if TYPE_CHECKING:
    from .._kernels.engine import NativePopulationTrainer

# The kernels set the first three.
RUNNING, ON_TARGET, DIVERGED, OUT_OF_PATIENCE = range(4)
_REASONS = np.array(["", "target", "diverged", "patience"], "U8")
_FIRST_ROOM = 1024  # epochs in the record, which doubles as it fills


@dataclass
class PopulationFit:
    native: NativePopulationTrainer
    # Runs an epoch for each row of its losses, SSE and ratios of the rate, which it fills in.
    advance: Callable[[Array, Array, Array, Array, Array], None]
    rates: Array
    epochs: int
    epochs_per_call: int
    iterations_per_epoch: int
    progress: Progress
    validate: Callable[[], Array] | None
    patience: int | None
    callback: Callable[[PopulationResult], object] | None

    def __post_init__(self) -> None:
        count = len(self.rates)
        self.started, self.done = time.perf_counter(), 0
        self.status, self.member_epochs = np.zeros(count, np.int8), np.zeros(count, np.int64)
        self.best_epoch, self.lowest = np.ones(count, np.int64), np.full(count, np.inf)
        room = min(self.epochs, _FIRST_ROOM)
        self.curves, self.ratios = np.empty((2 + bool(self.validate), room, count)), np.empty(room)
        self.fallback = self.native.snapshot()  # each member's best epoch, or else its start

    def run(self) -> PopulationResult:
        reason = None
        try:
            while reason is None:
                self._advance()
                answer = self.callback(self._result("")) if self.callback else None
                if answer is True or answer is np.True_:
                    reason = "callback"
                elif self.done == self.epochs or self.status.all():
                    reason = "epochs"
        finally:
            is_restored = (self.status == DIVERGED) | bool(self.patience and self.done)
            self.native.exchange(self.fallback, is_restored, True)
            self.progress.close(has_failed=reason is None)
        return self._result(reason)

    def _advance(self) -> None:
        first, was_running = self.done, self.status == RUNNING
        if first == len(self.ratios):
            room, earlier = min(2 * first, self.epochs), self.curves
            self.curves = np.empty((len(earlier), room, len(self.rates)))
            self.curves[:, :first], self.ratios = earlier, np.resize(self.ratios, room)
        new = slice(first, min(first + self.epochs_per_call, len(self.ratios)))
        loss, sse = self.curves[:2, new]
        self.advance(loss, sse, self.ratios[new], self.status, self.member_epochs)
        self.done = int(self.member_epochs.max())
        if self.validate:
            self.curves[2, first] = np.nan_to_num(self.validate(), nan=math.inf, posinf=math.inf)
        curves = self.curves[:, first : self.done]
        if len(stopped := np.flatnonzero(self.status)):
            ends, diverged = self.member_epochs[stopped] - 1, self.status[stopped] == DIVERGED
            last = np.where(diverged, np.inf, self.curves[:, ends, stopped])
            is_over = np.arange(first, self.done)[:, None] >= ends
            curves[..., stopped] = np.where(is_over, last[:, None], curves[..., stopped])

        scores = curves[-1 if self.validate else 0]
        is_better = was_running & ((lowest := scores.min(axis=0)) < self.lowest)
        np.copyto(self.lowest, lowest, where=is_better)
        np.copyto(self.best_epoch, first + 1 + scores.argmin(axis=0), where=is_better)
        if self.patience:
            self.native.exchange(self.fallback, is_better, False)
            is_late = self.done - self.best_epoch >= self.patience
            self.status[is_late & (self.status == RUNNING)] = OUT_OF_PATIENCE
        self.progress.show(self.done, loss=float(curves[0, -1].min()))

    def _result(self, reason: str) -> PopulationResult:
        loss, sse, *validation = read_only(self.curves[:, : self.done])
        ratios: Any = self.ratios[: self.done, None]
        # Each is constant along one axis, as a rule, and then takes no memory.
        rates = self.rates[:1] if (self.rates == self.rates[0]).all() else self.rates
        ratios = ratios[:1] if (ratios == ratios[0]).all() else ratios
        return PopulationResult(
            epochs=self.done,
            iterations=self.done * self.iterations_per_epoch,
            seconds=time.perf_counter() - self.started,
            member_epochs=read_only(self.member_epochs.copy()),
            best_epoch=read_only(self.best_epoch.copy()),
            stop_reason=read_only(np.where(self.status, _REASONS[self.status], reason)),
            loss=loss,
            sse=sse,
            validation_loss=validation[0] if validation else loss[:0],
            learning_rate=np.broadcast_to(ratios * rates, loss.shape),
        )
