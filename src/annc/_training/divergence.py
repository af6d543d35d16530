"""Tells when training has blown up, and keeps the last good state to go back to."""

from typing import TYPE_CHECKING

from .._nn.dataset import Dataset

if TYPE_CHECKING:
    from .._kernels.engine import NativeTrainer

_PROBE_ROWS = 32
# Both are multiples of the starting loss's size, or of 1 where that is larger.
_GOOD_LOSS = 10.0
_DIVERGED_LOSS = 1e12


class DivergenceMonitor:
    """Checks the weights by their loss on a few rows.

    Finite weights are not enough: a blow-up passes through many finite but useless states.
    """

    def __init__(self, native: NativeTrainer, dataset: Dataset, largest_value: float) -> None:
        stride = -(-len(dataset.inputs) // _PROBE_ROWS)
        self._native = native
        self._probe = dataset.rows(slice(None, None, stride))
        start = max(1.0, abs(native.evaluate(self._probe, 1)[0]))
        self._good_loss = _GOOD_LOSS * start
        self._last_good = native.snapshot()
        # The probe may miss an outlier, whose large loss is no fault of the training.
        self.loss_limit = min(_DIVERGED_LOSS * max(start, largest_value * largest_value), 1e308)

    def is_healthy(self) -> bool:
        """Whether training can go on from the present state, which is remembered if it is good."""
        loss, _ = self._native.evaluate(self._probe, 1)
        if not (abs(loss) <= self.loss_limit and self._native.is_finite()):
            return False
        if loss <= self._good_loss:
            self._last_good = self._native.snapshot(self._last_good)
        return True

    def restore(self) -> None:
        self._native.restore(self._last_good)
