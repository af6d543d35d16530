"""ONNX's operators in numpy: the elementwise ones, and those that only move entries about.

Each takes the node's inputs in order, and its attributes by name.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ..._utils.arrays import Array

_erf = np.vectorize(math.erf, otypes=[float])


def _sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def _divide(a: Array, b: Array) -> Any:
    return a / b if np.result_type(a, b).kind == "f" else np.trunc(a / b).astype(np.int64)


def _gelu(x: Array, approximate: bytes = b"none") -> Any:
    if approximate == b"tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + _erf(x / math.sqrt(2)))


def _clip(x: Array, low: Any = None, high: Any = None, **older: float) -> Any:
    return np.clip(x, older.get("min", low), older.get("max", high))


def _binary(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *operands: reduce(function, operands)


def _unary(function: Callable[[Any], Any]) -> Callable[..., Any]:
    """numpy would take a second operand for the output."""
    return lambda x: function(x)


_UNARY: dict[str, Callable[[Any], Any]] = {
    "Abs": np.abs, "Erf": _erf, "Exp": np.exp, "IsNaN": np.isnan, "Log": np.log, "Neg": np.negative,
    "Not": np.logical_not, "Reciprocal": np.reciprocal, "Sigmoid": _sigmoid, "Sign": np.sign,
    "Sin": np.sin, "Sqrt": np.sqrt, "Tanh": np.tanh,
}  # fmt: skip
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "Add": np.add, "And": np.logical_and, "Div": _divide, "Equal": np.equal, "Greater": operator.gt,
    "GreaterOrEqual": operator.ge, "Less": operator.lt, "LessOrEqual": operator.le,
    "Max": np.maximum, "Min": np.minimum, "Mul": np.multiply, "Or": np.logical_or, "Pow": np.power,
    "Sub": np.subtract,
}  # fmt: skip
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{name: _unary(function) for name, function in _UNARY.items()},
    **{name: _binary(function) for name, function in _BINARY.items()},
    "Clip": _clip,
    "Elu": lambda x, alpha=1.0: np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0))),
    "Erfc": lambda x: 1 - _erf(x),  # not ONNX's, but tf2onnx writes it for Keras's GELU
    "Gelu": _gelu,
    "LeakyRelu": lambda x, alpha=0.01: np.where(x > 0, x, alpha * x),
    "Relu": lambda x: np.maximum(x, 0),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Swish": lambda x, alpha=1.0: x * _sigmoid(alpha * x),
    "Where": lambda condition, chosen, other: np.where(condition, chosen, other),
}


def _reshape(x: Array, shape: Array, allowzero: int = 0) -> Array:
    sizes = shape.tolist()
    return x.reshape([x.shape[i] if not (n or allowzero) else n for i, n in enumerate(sizes)])


def _squeeze(x: Array, axes: Any = None) -> Array:
    return x.squeeze(None if axes is None else tuple(axes))


def _slice(x: Array, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Array:
    index = [slice(None)] * x.ndim
    for i, axis in enumerate(range(len(starts)) if axes is None else axes):
        index[axis] = slice(starts[i], ends[i], None if steps is None else steps[i])
    return x[*index]


# These keep the entries in their order, so the same code gives the shape of a tensor of rows.
RESHAPES: dict[str, Callable[..., Array]] = {
    "Dropout": lambda x, *settings, **older: x,
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Identity": lambda x: x,
    "Reshape": _reshape,
    "Squeeze": _squeeze,
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(np.ravel(axes))),
}
# Exporters use these on weights and on shapes.
MOVES: dict[str, Callable[..., Array]] = RESHAPES | {
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Gather": lambda x, places, axis=0: x.take(places, axis),
    "Slice": _slice,
    "Transpose": lambda x, perm=None: x.transpose(perm),
}


def most_values(op: str, operands: list[Array]) -> int:
    """That the result may have."""
    if op in ELEMENTWISE:
        return math.prod(np.broadcast_shapes(*(each.shape for each in operands)))
    if op == "Gather":
        return math.prod(each.size for each in operands)
    return sum(each.size for each in operands) if op == "Concat" else 0
