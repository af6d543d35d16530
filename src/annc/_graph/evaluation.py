"""Evaluates a graph with numpy, so that a formula which is written as a graph is written once."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .values import Value, in_order

_UFUNCS: dict[str, Callable[..., Any]] = {
    "Abs": np.abs, "Add": np.add, "And": np.logical_and, "Div": np.divide, "Equal": np.equal,
    "Greater": np.greater, "IsNaN": np.isnan, "Less": np.less, "Max": np.maximum,
    "Min": np.minimum, "Mul": np.multiply, "Not": np.logical_not, "Or": np.logical_or,
    "Sub": np.subtract, "Where": np.where,
}  # fmt: skip


class Evaluator:
    """Takes a graph's input and result. Each value becomes an array of shape (rows, size)."""

    def __init__(self, argument: Value, result: Value) -> None:
        self._argument, self._values = argument, list(in_order(result, {argument}))

    def run(self, x: Array, call: Callable[[Array], Array]) -> Array:
        """`call` stands for the graph's one function."""
        arrays = {self._argument: x}
        with np.errstate(all="ignore"):
            for value in self._values:
                arrays[value] = _evaluate(value, [arrays[v] for v in value.operands], call)
        return arrays[self._values[-1]]


def _evaluate(value: Value, operands: list[Array], call: Callable[[Array], Array]) -> Any:
    match value.op, operands:
        case "Constant", []:
            return value.data
        case "Alias", [x]:
            return x
        case "Cast", [x]:
            return x.astype(value.dtype)
        case "Select", [x]:
            return x[:, value.data]
        case "Concat", _:
            return np.concatenate(operands, axis=1)
        case "Reduce", [x]:
            runs = x.reshape(len(x), -1, value.size).swapaxes(0, 1)
            return functools.reduce(_UFUNCS[value.data], runs)  # in one order for any row count
        case "Call", [x]:
            return call(x)
        case "Call", [x, is_needed]:
            return np.where(is_needed, call(x), 0) if is_needed.any() else 0.0
    return _UFUNCS[value.op](*operands)
