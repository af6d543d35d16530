"""Turns a state into JSON values and a list of arrays, and back.

What JSON lacks becomes an object whose "$" names its type and whose "value" holds it.
"""

import datetime
import decimal
import math
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .._utils.persistent import kind_of
from .schema import KINDS, build, write_state

_WRITTEN_AS_TEXT: dict[str, tuple[type[Any], Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
ARRAY_KINDS = "biufSUMm"


def _tagged(tag: str, value: Any) -> dict[str, Any]:
    return {"$": tag, "value": value}


def encode(value: Any, arrays: list[Array]) -> Any:
    """Appends the arrays that it meets, and refers to them by their positions."""

    def each(items: Any) -> list[Any]:
        return [encode(item, arrays) for item in items]

    if kind := kind_of(value):
        return _tagged(kind, encode(write_state(value), arrays))
    if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
        return _tagged("objects", [value.shape, each(value.flat)])
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in ARRAY_KINDS:
        if not isinstance(value, str):
            arrays.append(np.asarray(value))
            return _tagged("array" if isinstance(value, np.ndarray) else "scalar", len(arrays) - 1)
        value = str(value)
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple):
        return _tagged("tuple", each(value))
    if isinstance(value, dict):
        if all(type(key) is str and key != "$" for key in value):
            return dict(zip(value, each(value.values()), strict=True))
        return _tagged("dict", each(map(list, value.items())))
    if isinstance(value, np.random.Generator):
        return _tagged("Generator", encode(value.bit_generator.state, arrays))
    if isinstance(value, np.random.RandomState):
        return _tagged("RandomState", encode(value.get_state(legacy=False), arrays))
    for tag, (cls, write, _) in _WRITTEN_AS_TEXT.items():
        if isinstance(value, cls):
            return _tagged(tag, write(value))
    raise TypeError(
        f"a model file cannot hold the {type(value).__name__} {reprlib.repr(value)}; "
        "use numbers, text or dates"
    )


def decode(node: Any, arrays: dict[int, Array], version: int) -> Any:
    """Takes each array out of `arrays`, so that a small file cannot ask for many copies of one."""

    def inner(part: Any) -> Any:
        return decode(part, arrays, version)

    if isinstance(node, list):
        return list(map(inner, node))
    if not isinstance(node, dict):
        return node
    if "$" not in node:
        return {key: inner(value) for key, value in node.items()}
    tag, value = node["$"], inner(node["value"])
    if tag in KINDS:
        return build(tag, version, value)
    if tag in _WRITTEN_AS_TEXT:
        return _WRITTEN_AS_TEXT[tag][2](value)
    readers: dict[str, Callable[[], Any]] = {
        "array": lambda: arrays.pop(value),
        "scalar": lambda: arrays.pop(value).reshape(())[()],
        "objects": lambda: np.fromiter(value[1], object).reshape(value[0]),
        "tuple": lambda: tuple(value),
        "dict": lambda: dict(value),
        "Generator": lambda: np.random.Generator(_bit_generator(value)),
        "RandomState": lambda: _random_state(value),
    }
    return readers[tag]()


def _bit_generator(state: dict[str, Any]) -> Any:
    name = state["bit_generator"]
    # numpy reads its buffer at these positions unchecked.
    positions = state["state"].get("pos", 0), state.get("buffer_pos", 0)
    if name not in _BIT_GENERATORS or not (0 <= positions[0] <= 624 and 0 <= positions[1] <= 4):
        raise ValueError("a random generator's state is not valid")
    generator = getattr(np.random, name)(0)
    generator.state = state
    return generator


def _random_state(state: dict[str, Any]) -> Any:
    generator = np.random.RandomState(_bit_generator(state))
    generator.set_state(state)
    return generator
