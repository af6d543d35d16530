"""Levenberg-Marquardt steps, and MacKay's Bayesian regularisation of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .. import _kernels
from .._nn.dataset import Dataset
from .._nn.network import Network
from .._nn.parameters import count_parameters, split_layers
from .._utils.arrays import Array
from .._utils.threads import choose_threads
from .descent import require_finite_loss
from .optimizers import MIN_MU, LevenbergMarquardt
from .schedules import LearningRate
from .settings import Settings
from .tuner import tuners

if TYPE_CHECKING:
    from .._kernels.engine import NativeTrainer

_MAX_PARAMETERS = 4096
# Early errors overstate the noise, and a penalty that followed them at once would flatten the net.
_MAX_PENALTY_GROWTH = 1.5


def check_marquardt(network: Network, loss: object) -> None:
    if loss != "squared_error":
        raise ValueError(f"LevenbergMarquardt needs loss='squared_error', got {loss!r}")
    if (count := count_parameters(network.sizes)) > _MAX_PARAMETERS:
        raise ValueError(
            f"the network is too large for LevenbergMarquardt: it has {count:,} parameters, and "
            f"the limit is {_MAX_PARAMETERS:,}; use a smaller one, or Rprop or Adam"
        )


@dataclass
class Evidence:
    """The Bayesian estimate of the penalty, which multiplies the sum of squared parameters."""

    penalty: float = 1e-4

    def revise(self, curvature: Array, parameters: Array, sse: float, measurements: int) -> None:
        # A penalty below the curvature's rounding error would leave the matrix singular.
        shift = max(self.penalty, 1e-15 * float(curvature.trace()))
        while (variance := _kernels.load_float64().inverse_trace(curvature, shift)) is None:
            shift *= 10
        effective_parameters = max(len(curvature) - shift * variance, 0.0)
        noise = sse / max(measurements - effective_parameters, 1)
        estimate = noise * effective_parameters / max(parameters @ parameters, 1e-30)
        self.penalty = float(np.clip(estimate, 1e-30, _MAX_PENALTY_GROWTH * self.penalty))


class Marquardt:
    """Each epoch is one accepted step. `rate` holds 1 / mu."""

    max_epochs = 1

    def __init__(
        self,
        settings: LevenbergMarquardt,
        network: Network,
        native: NativeTrainer,
        dataset: Dataset,
        rate: LearningRate,
        evidence: Evidence,
        trainer: Settings,
    ) -> None:
        self._settings, self._rate, self._evidence = settings, rate, evidence
        self._network, self._native, self._examples = network, native, dataset
        self._rows = rows = len(dataset.inputs)
        weights = 1 if dataset.weights is None else dataset.weights
        self._measurements = int(
            np.count_nonzero(np.broadcast_to(weights, (rows, network.sizes[-1])))
        )
        count = count_parameters(network.sizes)
        is_weight = np.ones(count)
        for _, biases in split_layers(is_weight, network.sizes):
            biases[:] = 0
        layers = [part.size + bias.size for part, bias in split_layers(is_weight, network.sizes)]
        is_free = np.repeat([i not in trainer.frozen for i in range(len(layers))], layers)
        self._free = np.flatnonzero(is_free) if trainer.frozen else slice(count)
        self._l2 = rows * settings.l2 * is_weight[self._free]
        block_rows, work = network._native.block_rows, count * count // 2
        self._threads = choose_threads(
            trainer.threads, self._measurements * work, block_rows * work
        )
        # Forming J'J squares the condition number, which float32 cannot bear.
        self._precise = network.copy(dtype="float64")
        criterion = "squared_error", (-np.inf, np.inf), np.zeros(network.sizes[-1])
        self._precise_trainer = _kernels.load_float64().NativeTrainer(
            self._precise._native, settings._kernel_settings(), criterion, frozen=(), dropout=0,
            ema_decay=0, in_bfloat16=False, key=0, tuners=tuners(),
        )  # fmt: skip
        self.loss, _ = native.evaluate(dataset, 1)
        require_finite_loss(self.loss)

    def run(self, loss: Array, sse: Array, rates: Array) -> int:
        rates[0] = rate = self.step()
        if not rate:
            return 0
        self._native.count(0, 1)
        loss[0], sse[0] = self.loss, self._sse
        return 1

    def step(self) -> float:
        """Returns the 1 / mu at which the error fell; or 0, with the weights as they were."""
        model, settings, engine = self._network._native, self._settings, _kernels.load_float64()
        whole, free = model.get_parameters(), self._free
        self._precise._native.set_parameters(whole)
        start, moved = whole[free].astype(np.float64), whole.copy()
        sums = engine.normal_equations(self._precise_trainer, self._examples, self._threads)
        require_finite_loss(sums.trace())
        curvature, downhill, penalties = sums[free][:, free], sums[free, -1], self._l2
        if settings.bayesian:
            penalties = penalties + self._evidence.penalty
        is_penalized, accepted = settings.bayesian or settings.l2, False

        def cost(loss: float, parameters: Array) -> float:
            penalty = float(penalties * parameters @ parameters) if is_penalized else 0
            return 2 * self._rows * loss + penalty

        try:
            with np.errstate(all="ignore"):
                to_beat = cost(self.loss, start)
                if is_penalized:
                    downhill = downhill - penalties * start
                for rate in self._rates_to_try():
                    step = engine.solve_positive_definite(curvature, penalties + 1 / rate, downhill)
                    if step is None:
                        continue
                    moved[free] = start + step
                    model.set_parameters(moved)
                    loss, sse = self._native.evaluate(self._examples, 1)
                    if accepted := cost(loss, moved[free]) < to_beat:
                        break
        finally:
            if not accepted:
                model.set_parameters(whole)
        if not accepted:
            return 0.0
        self.loss, self._sse = loss, sse
        self._native.count(1, 0)
        self._rate.value = min(rate / settings.decrease, 1 / MIN_MU)
        if settings.bayesian:
            parameters = moved[free].astype(np.float64)
            self._evidence.revise(curvature, parameters, 2 * self._rows * loss, self._measurements)
        return rate

    def _rates_to_try(self) -> Iterator[float]:
        """From the present mu up; then from the first, since other data may have left mu high."""
        present, first = self._rate.value, self._settings.learning_rate
        for rate, lowest in ((present, 0.999 / self._settings.max_mu), (first, 1.001 * present)):
            while rate > lowest:
                yield rate
                rate /= self._settings.increase
