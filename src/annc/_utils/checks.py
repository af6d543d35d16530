"""Checks of scalar arguments, with errors that name the argument, the expectation and the value."""

import math
import reprlib
from collections.abc import Collection
from numbers import Integral, Real
from typing import Literal

import numpy as np

type Seed = int | np.random.Generator | None


def must_be(name: str, expected: str, value: object) -> str:
    return f"{name} must be {expected}, got {reprlib.repr(value)}"


def check_integer(name: str, value: object, *, minimum: int = 1) -> int:
    if type(value) is int and value >= minimum:  # the test for Integral is slow
        return value
    expected = f"an integer of at least {minimum}"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(must_be(name, expected, value))
    if int(value) < minimum:
        raise ValueError(must_be(name, expected, value))
    return int(value)


type Range = Literal[
    "finite",
    "positive",
    "non-negative",
    "[0, 1]",
    "[0, 1)",
    "(0, 1]",
    "(0, 1)",
    "[1, inf)",
    "(1, inf)",
    "(0, 1e30)",
]


def check_number(name: str, value: object, allowed: Range) -> float:
    expected = f"a number in {allowed}" if "," in allowed else f"a {allowed} number"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(must_be(name, expected, value))
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    inside = {
        "finite": True,
        "positive": number > 0,
        "non-negative": number >= 0,
        "[0, 1]": lambda x: 0 <= x <= 1,
        "[0, 1)": 0 <= number < 1,
        "(0, 1]": 0 < number <= 1,
        "(0, 1)": 0 < number < 1,
        "[1, inf)": number >= 1,
        "(1, inf)": number > 1,
        "(0, 1e30)": 0 < number < 1e30,
    }
    if not (math.isfinite(number) and inside[allowed]):
        raise ValueError(must_be(name, expected, value))
    return number


def check_fields(config: object, **ranges: Range) -> None:
    """Checks the numeric fields of a frozen dataclass, and makes them plain floats."""
    for name, allowed in ranges.items():
        object.__setattr__(config, name, check_number(name, getattr(config, name), allowed))


def check_flag(name: str, value: object) -> bool:
    if type(value) is bool:
        return value
    if not isinstance(value, np.bool_):
        raise TypeError(must_be(name, "True or False", value))
    return bool(value)


def check_choice(name: str, value: object, choices: Collection[str], or_else: str = "") -> str:
    """`or_else` describes what the caller accepts besides the choices."""
    if isinstance(value, str) and value in choices:
        return str(value)
    expected = ", ".join(map(repr, choices)) + (f" or {or_else}" if or_else else "")
    error = ValueError if isinstance(value, str) else TypeError
    raise error(must_be(name, f"one of {expected}", value))


def make_generator(seed: Seed, name: str = "seed") -> np.random.Generator:
    if not (seed is None or isinstance(seed, np.random.Generator)):
        if not isinstance(seed, Integral):
            raise TypeError(must_be(name, "an integer, a numpy Generator or None", seed))
        check_integer(name, seed, minimum=0)
    return np.random.default_rng(seed)


def check_pair(name: str, value: object) -> None:
    if not (value is None or (isinstance(value, tuple | list) and len(value) == 2)):
        raise TypeError(must_be(name, "a pair (X, y)", value))


def require_consistent(holds: object, what: str) -> None:
    """For the parts of a restored state that must fit each other."""
    if not holds:
        raise ValueError(f"the model's state is inconsistent in its {what}")
