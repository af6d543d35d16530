"""How the learning rate moves during training."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from .._utils.arrays import Array
from .._utils.checks import check_fields, check_integer


@dataclass(frozen=True)
class CosineRate:
    """A schedule that lowers the rate along half a cosine wave, and then holds it.

    Parameters
    ----------
    epochs : int
        How long the fall takes.
    final_ratio : float, default 0.01
        The last rate, over the optimiser's.

    Examples
    --------
    >>> trainer = annc.Trainer(annc.Network([1, 1]), annc.SGD(0.1), schedule=annc.CosineRate(2))
    >>> trainer.fit([[1]], [1], epochs=3).learning_rate
    array([0.1   , 0.0505, 0.001 ])
    """

    epochs: int
    final_ratio: float = 0.01

    def __post_init__(self) -> None:
        object.__setattr__(self, "epochs", check_integer("epochs", self.epochs))
        check_fields(self, final_ratio="(0, 1]")

    def _ratio(self, epochs_done: int) -> float:
        """The share of the optimiser's rate that the next epoch uses."""
        height = (1 + math.cos(math.pi * min(epochs_done / self.epochs, 1))) / 2
        return self.final_ratio + (1 - self.final_ratio) * height


@dataclass(frozen=True)
class TriangularRate:
    """A schedule that raises the rate in a straight line, and lowers it in another.

    It moves within an epoch, in up to 64 steps.

    Parameters
    ----------
    epochs : int
        The length of the whole cycle. After it the rate holds.
    warmup : float, default 0.1
        The share of the cycle after which the rate peaks, at the optimiser's rate.
    final_ratio : float, default 0.001
        The first and the last rate, over the optimiser's.

    Examples
    --------
    >>> schedule = annc.TriangularRate(4, warmup=0.5)
    >>> trainer = annc.Trainer(annc.Network([1, 1]), annc.SGD(0.1), schedule=schedule)
    >>> trainer.fit([[1]], [1], epochs=4).learning_rate.round(3)
    array([0.025, 0.075, 0.075, 0.025])
    """

    epochs: int
    warmup: float = 0.1
    final_ratio: float = 0.001

    def __post_init__(self) -> None:
        object.__setattr__(self, "epochs", check_integer("epochs", self.epochs))
        check_fields(self, warmup="(0, 1)", final_ratio="(0, 1]")

    def _ratio(self, epochs_done: Any) -> Any:
        """The share of the optimiser's rate at this point, or at each of an array of them."""
        ratios = self.final_ratio, 1, self.final_ratio
        return np.interp(epochs_done / self.epochs, (0, self.warmup, 1), ratios)


@dataclass(frozen=True)
class AdaptiveRate:
    """The ratio rule, which judges each epoch by the training error of its new weights.

    Parameters
    ----------
    increase : float, default 1.05
        Multiplies the rate if the error fell.
    decrease : float, default 0.7
        Multiplies it when an epoch is undone, which also clears the momentum.
    max_error_ratio : float, default 1.04
        An epoch is undone if its error is over this many times the last accepted one.

    Examples
    --------
    >>> net = annc.Network([1, 1], init=0)
    >>> trainer = annc.Trainer(net, annc.SGD(0.1), schedule=annc.AdaptiveRate())
    >>> trainer.fit([[1]], [1], epochs=3).learning_rate
    array([0.1    , 0.105  , 0.11025])
    """

    increase: float = 1.05
    decrease: float = 0.7
    max_error_ratio: float = 1.04
    window: ClassVar[int] = 1

    def __post_init__(self) -> None:
        check_fields(self, increase="[1, inf)", decrease="(0, 1)", max_error_ratio="[1, inf)")

    def _factor(self, errors: list[float]) -> float:
        """What to multiply the rate by, given the errors accepted since it was last lowered."""
        return self.increase if errors[-1] < errors[-2] else 1.0


@dataclass(frozen=True)
class TrendRate:
    """Jacobs' heuristics, which watch how the training error has changed lately.

    Parameters
    ----------
    increase : float, default 1.05
        Multiplies the rate if the error fell in each epoch of the window.
    decrease : float, default 0.7
        Multiplies it if the error rose in each, or rose and fell in turn. The window then starts
        again.
    window : int, default 4
        How many epochs are watched.
    max_error_ratio : float, default 1.5
        Undoes an epoch that blows up, as in `AdaptiveRate`.

    Examples
    --------
    >>> net = annc.Network([1, 1], init=0)
    >>> trainer = annc.Trainer(net, annc.SGD(0.1), schedule=annc.TrendRate(window=2))
    >>> trainer.fit([[1]], [1], epochs=3).learning_rate
    array([0.1  , 0.1  , 0.105])
    """

    increase: float = 1.05
    decrease: float = 0.7
    window: int = 4
    max_error_ratio: float = 1.5

    def __post_init__(self) -> None:
        check_fields(self, increase="[1, inf)", decrease="(0, 1)", max_error_ratio="[1, inf)")
        object.__setattr__(self, "window", check_integer("window", self.window, minimum=2))

    def _factor(self, errors: list[float]) -> float:
        """What to multiply the rate by, given the errors accepted since it was last lowered."""
        changes = [(new > old) - (new < old) for old, new in pairwise(errors[-self.window - 1 :])]
        if len(changes) < self.window:
            return 1.0
        if set(changes) == {-1}:
            return self.increase
        alternates = all(first * second < 0 for first, second in pairwise(changes))
        return self.decrease if alternates or set(changes) == {1} else 1.0


AdaptiveSchedule = AdaptiveRate | TrendRate
TimedSchedule = CosineRate | TriangularRate
Schedule = TimedSchedule | AdaptiveSchedule
_RATES_PER_EPOCH = 64


@dataclass
class LearningRate:
    """The rate as it was last set, from which the schedule carries on."""

    schedule: Schedule | None
    value: float
    set_after_epochs: int = 0
    recent_errors: list[float] = field(default_factory=list)

    @classmethod
    def starting(cls, schedule: Schedule | None, peak: float) -> Self:
        ratio = float(schedule._ratio(0)) if isinstance(schedule, TimedSchedule) else 1
        return cls(schedule, peak * ratio)

    def table(self, first: int, epochs: int, batches: int) -> Array:
        """(epochs, runs): the rate of each equal run of an epoch's batches."""
        if isinstance(self.schedule, TriangularRate):
            runs = min(batches, _RATES_PER_EPOCH)
            middles = first + (np.arange(epochs * runs) + 0.5) / runs
            return np.reshape(self.after(middles), (epochs, runs))
        if not isinstance(self.schedule, CosineRate):
            return np.full((epochs, 1), self.value)
        return np.array([self.after(done) for done in range(first, first + epochs)])[:, None]

    def after(self, epochs_done: Any) -> Any:
        if not isinstance(self.schedule, TimedSchedule):
            return self.value
        ratio = self.schedule._ratio
        return self.value * (ratio(epochs_done) / ratio(self.set_after_epochs))

    def multiply(self, factor: float) -> None:
        # From zero or infinity the rate could not come back.
        self.value = min(max(self.value * factor, 1e-30), 1e30)
        if factor < 1:
            del self.recent_errors[:-1]
