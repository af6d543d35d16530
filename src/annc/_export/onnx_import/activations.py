"""Recognises an activation however it is spelled out, by its values.

Exporters write the same function in many ways, so patterns of nodes would always miss some. The
elementwise nodes are evaluated instead, over the whole range of numbers and around each constant
that they have, and compared with each of annc's activations.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..._nn.activations import ACTIVATIONS, Activation, ScaledTanh, definition_of
from ..._utils.arrays import Array
from .operators import ELEMENTWISE
from .stack import Stack

MAX_STEPS = 24  # that one activation may be spelled out in
_SIZES = np.r_[np.linspace(0, 8, 65), 8.5:40:1.3, np.geomspace(1e-6, 1e30, 73)]
_TOLERANCE = {"rtol": 3e-7, "atol": 1e-7}  # for constants that were rounded to float32
_OVERFLOW = 80.0  # beyond this, a spelled-out form may fail where the function does not


@dataclass(frozen=True, eq=False)
class Signal:
    """A tensor that depends on the model's input.

    `stack` says what it is, if that is known. `function` of `operands` does too, if it is the same
    function of an earlier signal in each column.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    stack: Stack | None
    node: Any = None  # without a stack: the first node that no activation accounts for
    function: Callable[..., Array] | None = None
    operands: tuple[Any, ...] = field(default=())  # signals, single numbers and None

    @cached_property
    def steps(self) -> list[Signal]:
        """The signals that it is a function of, each after its operands, and last itself."""
        earlier = [
            step for each in self.operands if isinstance(each, Signal) for step in each.steps
        ]
        return [*dict.fromkeys(earlier), self]


def _formula(activation: Activation, x: Array) -> Array:
    def op(name: str, *operands: Any) -> Any:
        return ELEMENTWISE[name](*operands)

    values: Array = definition_of(activation).formula(op, x)
    return values


def _values(steps: list[Signal], x: Array) -> Array | None:
    """Of the last step, when the first is x. None if it depends on something else too."""
    known = {steps[0]: x}
    for step in steps[1:]:
        if step.function and all(
            each in known for each in step.operands if isinstance(each, Signal)
        ):
            given = [known[each] if isinstance(each, Signal) else each for each in step.operands]
            known[step] = step.function(*given)
    return known.get(steps[-1])


def _shortest(number: float, dtype: np.dtype[Any]) -> float:
    """As its author wrote it, without the rounding errors of the dtype and of the probe."""
    return float(f"{number:.14g}" if dtype == np.float64 else str(np.float32(number)))


def _candidates(steps: list[Signal]) -> list[Activation]:
    found: list[Activation] = [
        name for name in ACTIVATIONS if name not in ("linear", "softmax", "scaled_tanh")
    ]
    values = _values(steps, np.array([1e30, 1e-9]))
    assert values is not None
    height, slope = values.astype(float) * (1, 1e9)
    if 0 < height < 1e9 and height != 1 and 0 < slope / height < 1e3:
        dtype = steps[-1].dtype
        found.append(ScaledTanh(_shortest(height, dtype), _shortest(2 * slope / height, dtype)))
    return found


def recognize(signal: Signal) -> Stack | None:
    """Tries each earlier signal that is known as the activation's argument, the earliest first."""
    steps = signal.steps
    constants = [float(c) for step in steps for c in step.operands if isinstance(c, np.generic)]
    sizes = np.r_[_SIZES, np.outer(np.nan_to_num(constants), [0.99, 1, 1.01]).ravel()]
    x = np.r_[sizes, -sizes]
    for first, argument in enumerate(steps[:-1]):
        if argument.stack is None or (values := _values(steps[first:], x)) is None:
            continue
        if values.dtype.kind != "f":
            return None
        counts = np.isfinite(values) | (abs(x) < _OVERFLOW)
        for activation in _candidates(steps[first:]):
            if np.allclose(values[counts], _formula(activation, x[counts]), **_TOLERANCE):  # type: ignore[arg-type]
                return argument.stack.activated(activation)
    return None
