"""What schemas are made of. A codec writes a value in plain form, and checks it on reading."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..._utils.checks import (
    Range,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    must_be,
    require_consistent,
)


class Codec(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any, str], Any]  # takes the value's name, for errors


class Field(NamedTuple):
    """For a field that the code names otherwise, or that older files lack."""

    codec: Codec
    attribute: str | None = None
    absent: Any = ...  # the written value that keeps the behaviour of a file without the field


def checked(check: Callable[..., Any], *arguments: Any, **options: Any) -> Codec:
    """A value that is written as it is. `check` takes its name, then the value."""
    return Codec(lambda value: value, lambda value, name: check(name, value, *arguments, **options))


def _check_type(name: str, value: object, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be of type {kind.__name__}, got {type(value).__name__}")
    return value


def _check_count(name: str, value: object, maximum: int) -> int:
    if (count := check_integer(name, value, minimum=0)) > maximum:
        raise ValueError(must_be(name, f"at most {maximum}", value))
    return count


def _check_array(
    name: str, value: Array, kinds: str, ndim: int | None, finite: bool = True
) -> Array:
    if _check_type(name, value, np.ndarray).dtype.kind not in kinds:
        raise TypeError(f"{name} must be an array of kind {kinds!r}, got {value.dtype}")
    require_consistent(ndim in (None, value.ndim), name)
    require_consistent(not (finite and value.dtype.kind == "f") or np.isfinite(value).all(), name)
    return value


def instance(kind: type) -> Codec:
    return checked(_check_type, kind)


def number(allowed: Range) -> Codec:
    return checked(check_number, allowed)


def count(maximum: int = 1 << 62) -> Codec:
    return checked(_check_count, maximum)


def array(kinds: str, ndim: int | None = 1, *, finite: bool = True) -> Codec:
    """`kinds` lists dtype kinds."""
    return checked(_check_array, kinds, ndim, finite)


def optional(codec: Codec) -> Codec:
    return Codec(
        lambda value: None if value is None else codec.write(value),
        lambda value, name: None if value is None else codec.read(value, name),
    )


def text_or(codec: Codec) -> Codec:
    """A name, or an object."""
    return Codec(
        lambda value: value if isinstance(value, str) else codec.write(value),
        lambda value, name: value if isinstance(value, str) else codec.read(value, name),
    )


def list_of(codec: Codec) -> Codec:
    return Codec(
        lambda values: list(map(codec.write, values)),
        lambda values, name: [codec.read(each, name) for each in _check_type(name, values, list)],
    )


def tuple_of(codec: Codec) -> Codec:
    listed = list_of(codec)
    return Codec(listed.write, lambda values, name: tuple(listed.read(values, name)))


def dict_of(keys: Codec, values: Codec) -> Codec:
    def read(written: Any, name: str) -> dict[Any, Any]:
        pairs = _check_type(name, written, dict).items()
        return {keys.read(key, name): values.read(value, name) for key, value in pairs}

    return Codec(lambda given: {keys.write(k): values.write(v) for k, v in given.items()}, read)


def record(build: Callable[..., Any], /, **fields: Codec | Field) -> Codec:
    """An object with these fields, or a dict if `build` is `dict`."""
    table = {key: each if isinstance(each, Field) else Field(each) for key, each in fields.items()}
    get: Any = dict.__getitem__ if build is dict else getattr

    def write(value: Any) -> dict[str, Any]:
        return {key: f.codec.write(get(value, f.attribute or key)) for key, f in table.items()}

    def read(written: Any, name: str) -> Any:
        given = absent | _check_type(name, written, dict)
        require_consistent(given.keys() == table.keys(), f"{name}'s fields")
        return build(**{f.attribute or k: f.codec.read(given[k], k) for k, f in table.items()})

    absent = {key: each.absent for key, each in table.items() if each.absent is not ...}
    return Codec(write, read)


def union(**kinds: tuple[type, dict[str, Codec | Field]]) -> Codec:
    """One of several classes, written as its fields and a "kind". A subclass follows its base."""
    codecs = {kind: record(cls, **fields) for kind, (cls, fields) in kinds.items()}

    def write(value: Any) -> dict[str, Any]:
        *_, kind = (kind for kind, (cls, _) in kinds.items() if isinstance(value, cls))
        return {"kind": kind, **codecs[kind].write(value)}

    def read(written: Any, name: str) -> Any:
        given = dict(_check_type(name, written, dict))
        return codecs[check_choice(name, given.pop("kind", None), codecs)].read(given, name)

    return Codec(write, read)


def parameters(**absent: Any) -> Codec:
    """An estimator's parameters, each with the value that a file without it gets.

    `fit` checks them, as in scikit-learn. A subclass may add its own.
    """
    return Codec(dict, lambda written, name: absent | _check_type(name, written, dict))


ANY = checked(lambda name, value: value)  # the constructor checks it
FLAG, TEXT, COUNT, NUMBER = checked(check_flag), instance(str), count(), number("finite")
KEY = count((1 << 63) - 1)
CURVE = Codec(
    lambda values: np.array(values, np.float64),
    lambda values, name: _check_array(name, values, "f", 1).tolist(),
)
