"""The losses. `_kernels/nn/losses.pyx` has each one's value and gradient for training."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from .._utils.checks import check_choice, check_number, must_be
from .activations import Activation, definition_of

_SMALLEST = 1.2e-38  # about the least normal float32


@dataclass(frozen=True)
class QuantileLoss:
    """The pinball loss, which an output minimises by being that quantile of its target.

    Parameters
    ----------
    quantile : float or sequence of float, default 0.5
        Between 0 and 1: one for all the outputs, or one for each.

    Examples
    --------
    >>> trainer = annc.Trainer(annc.Network([1, 1], init=0), loss=annc.QuantileLoss(0.75))
    >>> trainer.step([0], [2])
    1.5
    """

    quantile: float | Sequence[float] = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "quantile", check_quantile(self.quantile))


def check_quantile(given: object) -> float | tuple[float, ...]:
    if not (isinstance(given, list | tuple) or np.ndim(given) == 1):  # type: ignore[arg-type]
        return check_number("quantile", given, "(0, 1)")
    quantiles = tuple(check_number("quantile", each, "(0, 1)") for each in given)  # type: ignore[attr-defined]
    if not quantiles:
        raise ValueError(must_be("quantile", "a number in (0, 1), or a list of some", given))
    return quantiles


class Loss(NamedTuple):
    """All that Python knows of a loss."""

    # From outputs and targets of shape (rows, outputs), and the output activation's name. It is
    # least, and zero, at the targets. The kernels leave out any term in the targets alone.
    pointwise: Callable[[Array, Array, object], Array]
    activations: tuple[str, ...] | None = None  # the outputs that it suits; None is any
    target_range: tuple[float, float] = (-math.inf, math.inf)
    is_robust: bool = False  # against outlying targets


def _poisson(outputs: Array, targets: Array, activation: object) -> Array:
    logs = np.log(np.where(targets > 0, targets, 1) / outputs.clip(_SMALLEST))
    half_deviances: Array = targets * logs - targets + outputs
    return half_deviances


def _gamma(outputs: Array, targets: Array, activation: object) -> Array:
    ratios = targets / outputs.clip(_SMALLEST)
    half_deviances: Array = ratios - np.log(ratios) - 1
    return half_deviances


def _pinball(quantiles: Array, outputs: Array, targets: Array, activation: object) -> Array:
    errors: Array = targets - outputs
    losses: Array = np.maximum(quantiles * errors, (quantiles - 1) * errors)
    return losses


def _huber(outputs: Array, targets: Array, activation: object) -> Array:
    errors: Array = abs(outputs - targets)
    return np.where(errors < 1, errors**2 / 2, errors - 0.5)


def _cross_entropy(outputs: Array, targets: Array, activation: object) -> Array:
    """float32 cannot tell a probability from 1 within 1e-7, so none counts as closer."""
    losses: Array = -(targets * np.log(outputs.clip(1e-7)))
    if activation == "sigmoid":
        losses -= (1 - targets) * np.log((1 - outputs).clip(1e-7))
    return losses


LOSSES = {
    "squared_error": Loss(lambda outputs, targets, _: (outputs - targets) ** 2 / 2),
    "absolute_error": Loss(lambda outputs, targets, _: abs(outputs - targets), is_robust=True),
    "huber": Loss(_huber, is_robust=True),
    "cross_entropy": Loss(_cross_entropy, ("softmax", "sigmoid")),
    "poisson": Loss(_poisson, ("exp",), (0, math.inf)),
    "gamma": Loss(_gamma, ("exp",), (_SMALLEST, math.inf)),
}


def loss_definition(loss: str | QuantileLoss) -> Loss:
    if isinstance(loss, QuantileLoss):
        return Loss(partial(_pinball, np.array(loss.quantile)))
    return LOSSES[loss]


def choose_loss(loss: str | QuantileLoss, output: Activation, outputs: int) -> str | QuantileLoss:
    if isinstance(loss, QuantileLoss):
        if np.size(loss.quantile) not in (1, outputs):
            expected = f"one number, or one for each of the {outputs} outputs"
            raise ValueError(must_be("quantile", expected, loss.quantile))
        return loss
    if check_choice("loss", loss, ("auto", *LOSSES), "an annc.QuantileLoss") == "auto":
        return "cross_entropy" if output == "softmax" else "squared_error"
    if (suitable := LOSSES[loss].activations) and output not in suitable:
        article = "an" if suitable == ("exp",) else "a"
        raise ValueError(
            f"loss={loss!r} needs {article} {' or '.join(suitable)} output, got {output!r}"
        )
    return loss


def target_range(loss: str | QuantileLoss, output: Activation) -> tuple[float, float]:
    """The closed range that both the loss and the output activation allow."""
    ranges = loss_definition(loss).target_range, definition_of(output).output_range
    lows, highs = zip(*ranges, strict=True)
    return max(lows), min(highs)


def kernel_criterion(
    loss: str | QuantileLoss, output: Activation, outputs: int
) -> tuple[str, tuple[float, float], Array]:
    name, quantile = ("quantile", loss.quantile) if isinstance(loss, QuantileLoss) else (loss, 0)
    return name, target_range(loss, output), np.full(outputs, quantile, np.float64)
