"""The operations of a graph. Each value is a vector, which belongs to one row.

Elementwise operations have ONNX's names and meanings, and a vector of one entry broadcasts. NaN
must not reach Max, Min or a cast to an integer, on which runtimes differ.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._nn.activations import Definition
from .._utils.arrays import Array

BOOL, INDEX = np.dtype(np.bool_), np.dtype(np.int32)
FLOAT, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_PREDICATES = "And", "Equal", "Greater", "GreaterOrEqual", "IsNaN", "Less", "Not", "Or"


def _operator(op: str, is_reflected: bool = False) -> Callable[..., Any]:
    return lambda *operands: apply(op, *operands[:: -1 if is_reflected else 1])


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    op: str
    operands: tuple[Value, ...]
    dtype: np.dtype[Any]
    size: int
    data: Any = None  # what the operation needs besides its operands
    word: str = "table"  # what C calls a table among that

    __array_ufunc__ = None  # so that `array * value` reaches __rmul__
    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __neg__, __abs__ = _operator("Div"), _operator("Neg"), _operator("Abs")
    __lt__, __gt__, __ge__ = _operator("Less"), _operator("Greater"), _operator("GreaterOrEqual")
    __and__, __or__, __invert__ = _operator("And"), _operator("Or"), _operator("Not")

    def __floordiv__(self, other: Any) -> Value:
        return apply("Floor", self / other)

    def __mod__(self, other: Any) -> Value:
        remainder: Value = self - self // other * other
        return remainder

    def __getitem__(self, places: ArrayLike) -> Value:
        places = np.array(places, INDEX, ndmin=1)
        if np.array_equal(places, range(self.size)):
            return self
        return Value("Select", (self,), self.dtype, len(places), places, "places")

    def astype(self, dtype: DTypeLike) -> Value:
        return self if dtype == self.dtype else Value("Cast", (self,), np.dtype(dtype), self.size)

    def named(self, name: str, summary: str = "") -> Value:
        """C computes a named value once, into an array, under that comment."""
        if self.op in ("Input", "Alias"):
            return self
        return Value("Alias", (self,), self.dtype, self.size, summary, name)

    def constant(self, values: ArrayLike, word: str = "table") -> Value:
        """In this value's dtype."""
        data = as_constant(values, self.dtype)
        return Value("Constant", (), self.dtype, len(data), data, word)


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    summary: str
    argument: Value
    result: Value

    @classmethod
    def of(cls, name: str, summary: str, like: Value, body: Callable[[Value], Value]) -> Function:
        argument = placeholder(like.dtype, like.size)
        return cls(name, summary, argument, body(argument))

    def __call__(self, x: Value, needed: Value | None = None) -> Value:
        """Where `needed` is false, a writer may give zeros instead."""
        operands = (x,) if needed is None else (x, needed)
        return Value("Call", operands, self.result.dtype, self.result.size, self)


def in_order(result: Value, known: Container[Value] = ()) -> Iterator[Value]:
    """The values that it needs, each after its operands, and last itself."""
    seen, waiting = set[Value](), [(result, False)]
    while waiting:
        value, is_ready = waiting.pop()
        if is_ready:
            yield value
        elif value not in seen and value not in known:
            seen.add(value)
            waiting += [(value, True), *((each, False) for each in reversed(value.operands))]


def placeholder(dtype: np.dtype[Any], size: int) -> Value:
    return Value("Input", (), dtype, size)


def as_constant(values: ArrayLike, dtype: np.dtype[Any]) -> Array:
    with np.errstate(over="ignore"):
        converted = np.array(values, dtype, ndmin=1)
    if dtype.kind == "f" and (np.isinf(converted) > np.isinf(np.asarray(values))).any():
        raise ValueError(f"the model has numbers beyond the range of {dtype}")
    return converted


def apply(op: str, *operands: Any) -> Value:
    """An elementwise operation. Constants take the dtype of the values beside them."""
    given = [each for each in operands[op == "Where" :] if isinstance(each, Value)]
    like = given[0] if given else operands[0].operands[0]
    values = [each if isinstance(each, Value) else like.constant(each) for each in operands]
    neutral = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}.get(op)
    size, last = max(each.size for each in values), values[-1]
    if last.op == "Constant" and values[0].size == size and (last.data == neutral).all():
        return values[0]
    return Value(op, tuple(values), BOOL if op in _PREDICATES else like.dtype, size)


def where(condition: Value, chosen: Any, other: Any) -> Value:
    return apply("Where", condition, chosen, other)


def clip(x: Value, low: Any, high: Any) -> Value:
    """An infinite bound costs nothing."""
    x = apply("Max", x, low) if np.isfinite(low).any() else x
    return apply("Min", x, high) if np.isfinite(high).any() else x


def concatenate(parts: Sequence[Value]) -> Value:
    size = sum(each.size for each in parts)
    return parts[0] if len(parts) == 1 else Value("Concat", tuple(parts), parts[0].dtype, size)


def take(table: Array, places: Value, word: str = "table") -> Value:
    """Entries of a constant vector."""
    return Value("Take", (places,), table.dtype, places.size, table, word)


def search(x: Value, tables: Sequence[Array]) -> Value:
    """For entry i, the last place in the sorted `tables[i]` that is not above it, or the first.

    The places count through all the tables, as if those were joined.
    """
    counts = np.array([len(each) for each in tables], INDEX)
    data = as_constant(np.concatenate(tables), x.dtype), counts.cumsum(dtype=INDEX) - counts, counts
    return Value("Search", (x,), INDEX, x.size, data)


def reduce(op: str, x: Value, size: int = 1) -> Value:
    """Combines consecutive runs of `size` entries, by "Add", "Max" or "Min"."""
    return x if x.size == size else Value("Reduce", (x,), x.dtype, size, op)


def sort(x: Value, run: int) -> Value:
    """Sorts each run of that many entries."""
    return Value("Sort", (x,), x.dtype, x.size, run)


def argmax(x: Value) -> Value:
    """The first place of the largest entry."""
    return Value("ArgMax", (x,), INDEX, 1)


def linear(x: Value, weights: Array, biases: Array) -> Value:
    data = as_constant(weights, x.dtype), as_constant(biases, x.dtype)
    return Value("Gemm", (x,), x.dtype, len(biases), data)


def activate(x: Value, definition: Definition) -> Value:
    """Each writer spells it out by one of the definition's formulas."""
    if definition.kernel == "linear":
        return x
    return Value("Activation", (x,), x.dtype, x.size, definition)
