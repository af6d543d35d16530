"""The schema of a Hopfield memory."""

import math
from typing import Any

import numpy as np

from ..._memory.encoding import (
    ENCODINGS,
    Encoding,
    check_size,
    encoding_without_patterns,
    fitting_dtype,
)
from ..._memory.given import as_bounded, sums_are_exact
from ..._memory.hopfield import Hopfield
from ..._memory.rules import RULES, learn
from ..._memory.weights import ROUNDING_ERRORS, SquareWeights, Weights, check_square
from ..._utils.arrays import Array
from ..._utils.checks import check_choice, check_integer, must_be
from .codecs import ANY, Codec, checked, instance, list_of, optional, record

_WRITTEN = record(
    dict,
    rule=ANY,
    automatic=instance(bool),
    encoding=checked(check_choice, ENCODINGS),
    dtype=ANY,
    shape=list_of(checked(check_integer)),
    patterns=instance(np.ndarray),
    thresholds=optional(instance(np.ndarray)),
    weights=optional(record(dict, precision=ANY, triangle=instance(np.ndarray))),
)
_DTYPES = (*(np.dtype(code).name for code in "?bBhHiIqQefd"), "longdouble")
_MAX_AXES = 62  # numpy's limit, less the axes of a batch and of a trace
# Hebbian and projection weights follow from the patterns, and are not saved.
_SAVED_RULES = ("storkey", "margin", "given")
_AUTOMATIC_RULES = ("hebb", "projection", "margin")


def _write(state: dict[str, Any]) -> dict[str, Any]:
    weights, encoding, automatic = state["weights"], state["encoding"], state["automatic"]
    saved = None
    if weights.rule in _SAVED_RULES and isinstance(weights, SquareWeights):
        triangle = weights.values[_above_diagonal(len(weights.values))]
        saved = {"precision": weights.precision, "triangle": triangle}
    return {
        "rule": weights.rule,
        "automatic": automatic,
        "encoding": encoding.name,
        # numpy's own name for a long double is not the same on every platform.
        "dtype": "longdouble" if encoding.dtype.char == "g" else encoding.dtype.name,
        "shape": list(encoding.shape),
        "patterns": np.packbits(weights.signs > 0, axis=1),
        "thresholds": None if weights.thresholds is None else weights.thresholds.copy(),
        "weights": saved,
    }


def _read(state: object, name: str) -> dict[str, Any]:
    tree = _WRITTEN.read(state, name)
    automatic = tree["automatic"]
    rules = _AUTOMATIC_RULES if automatic else (*RULES[1:], "given")
    rule = check_choice("rule", tree["rule"], rules)
    encoding = _restore_encoding(tree)
    neurons = math.prod(encoding.shape)
    if rule == "given" and encoding != encoding_without_patterns(neurons):
        raise ValueError("states must be flat, bipolar and int64 where the weights were given")
    signs = _restore_signs(tree["patterns"], neurons, given=rule == "given")
    thresholds = tree["thresholds"]
    if thresholds is not None:
        if automatic:
            raise ValueError("thresholds must be None where the rule is chosen automatically")
        thresholds = _restore_numbers("thresholds", thresholds, neurons)
    if rule in _SAVED_RULES:
        weights = _restore_square(rule, signs, thresholds, tree["weights"])
    elif tree["weights"] is None:
        weights = learn(rule, signs, thresholds)
    else:
        raise ValueError(f"weights must be None for the {rule} rule")
    if automatic and weights.stability()[1]:
        raise ValueError("patterns must be fixed points where the rule is chosen automatically")
    return {"weights": weights, "encoding": encoding, "automatic": automatic}


def _restore_encoding(tree: dict[str, Any]) -> Encoding:
    name, shape = tree["encoding"], tuple(tree["shape"])
    dtype = np.dtype(check_choice("dtype", tree["dtype"], _DTYPES))
    if fitting_dtype(name, dtype) != dtype:
        raise ValueError(f"dtype {dtype} cannot hold the {name} encoding")
    if not 0 < len(shape) <= _MAX_AXES:
        raise ValueError(must_be("shape", f"a list of 1 to {_MAX_AXES} sizes", shape))
    check_size((1, *shape), "a pattern")
    return Encoding(name, dtype, shape)


def _restore_signs(bits: Array, neurons: int, *, given: bool) -> Array:
    if bits.dtype != np.uint8 or bits.shape[1:] != ((neurons + 7) // 8,):
        raise ValueError(
            f"patterns must be rows of {neurons} bits packed in uint8, "
            f"got shape {bits.shape} and dtype {bits.dtype}"
        )
    if not given:
        check_size((len(bits), neurons), "patterns")
    elif len(bits):
        raise ValueError("patterns must be empty where the weights were given")
    if np.any(bits[:, -1] % (1 << -neurons % 8)):
        raise ValueError(f"patterns must have no bits set past the {neurons} cells of the shape")
    signs = np.ascontiguousarray(np.unpackbits(bits, axis=1, count=neurons)).view(np.int8)
    signs *= 2
    signs -= 1
    return signs


def _restore_square(rule: str, signs: Array, thresholds: Array | None, tree: Any) -> Weights:
    neurons = signs.shape[1]
    check_square(neurons, "the state")
    allowed = ROUNDING_ERRORS if rule == "given" else ["float64"]
    precision = check_choice("precision", tree["precision"], allowed)
    triangle = _restore_numbers("triangle", tree["triangle"], neurons * (neurons - 1) // 2)
    if precision == "int64" and not sums_are_exact(triangle, neurons):
        raise ValueError("triangle must hold integers with exact sums, as its precision is int64")
    values, above = np.zeros((neurons, neurons)), _above_diagonal(neurons)
    values[above] = values.T[above] = triangle
    return SquareWeights(rule, signs, thresholds, values, precision)


def _restore_numbers(name: str, saved: Array, size: int) -> Array:
    if saved.dtype.name != "float64" or saved.shape != (size,):
        raise ValueError(
            f"{name} must be {size} numbers in float64, "
            f"got shape {saved.shape} and dtype {saved.dtype}"
        )
    return as_bounded(saved, name, (size,)) if size else np.empty(0)


def _above_diagonal(neurons: int) -> Array:
    return ~np.tri(neurons, dtype=bool)


SCHEMAS = {"Hopfield": (Hopfield, Codec(_write, _read))}
