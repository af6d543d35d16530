"""The public order of the parameters: for each layer, its weights row by row, then its biases."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Array, as_finite, as_numbers
from .._utils.checks import check_integer, must_be

MAX_PARAMETERS = 1 << 27
MAX_NEURONS = 1 << 24  # in a layer; float32 holds class indices exactly up to here


def _as_list(name: str, values: object, expected: str) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(must_be(name, expected, values))
    return list(values)


def check_sizes(sizes: Iterable[int]) -> tuple[int, ...]:
    expected = "the number of inputs followed by the size of each layer, such as [4, 16, 1]"
    widths = tuple(
        check_integer(f"sizes[{index}]", size)
        for index, size in enumerate(_as_list("sizes", sizes, expected))
    )
    if len(widths) < 2:
        raise ValueError(must_be("sizes", expected, sizes))
    if count_parameters(widths) > MAX_PARAMETERS or max(widths) > MAX_NEURONS:
        limit = f"at most {MAX_NEURONS:,} each, and give at most {MAX_PARAMETERS:,} parameters"
        raise ValueError(must_be("sizes", limit, widths))
    return widths


def count_parameters(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


def split_layers(parameters: Array, sizes: Sequence[int]) -> list[tuple[Array, Array]]:
    """Views of each layer's weights and biases, with any leading axes."""
    layers = []
    for inputs, outputs in pairwise(sizes):
        count = (inputs + 1) * outputs
        layer = parameters[..., :count].reshape(*parameters.shape[:-1], -1, outputs)
        parameters = parameters[..., count:]
        layers.append((layer[..., :-1, :], layer[..., -1, :]))
    return layers


def join_layers(
    weights: Iterable[ArrayLike],
    biases: Iterable[ArrayLike] | None,
    thresholds: Iterable[ArrayLike] | None,
    dtype: np.dtype[Any],
) -> tuple[tuple[int, ...], Array]:
    """Checks a user's layers, and returns their sizes and flat parameters."""
    if biases is not None and thresholds is not None:
        raise ValueError("give biases or thresholds, not both: a threshold is a negated bias")
    expected = "a list with an (inputs, outputs) matrix for each layer"
    matrices = [as_numbers(each, "weights") for each in _as_list("weights", weights, expected)]
    if not matrices or any(matrix.ndim != 2 or matrix.size == 0 for matrix in matrices):
        raise ValueError(f"weights must be {expected}, got shapes {[m.shape for m in matrices]}")
    sizes = check_sizes([len(matrices[0]), *(matrix.shape[1] for matrix in matrices)])

    name, given = ("biases", biases) if thresholds is None else ("thresholds", thresholds)
    expected = f"a list with a vector for each of the {len(matrices)} layers"
    vectors = [np.zeros(size) for size in sizes[1:]]
    if given is not None:
        vectors = [np.atleast_1d(as_numbers(v, name)) for v in _as_list(name, given, expected)]
    if len(vectors) != len(matrices):
        raise ValueError(f"{name} must be {expected}, got {len(vectors)}")

    parts = []
    for index, shape in enumerate(pairwise(sizes)):
        vector = as_finite(vectors[index], f"{name}[{index}]", shape[1:], dtype)
        parts.append(as_finite(matrices[index], f"weights[{index}]", shape, dtype).ravel())
        parts.append(vector if thresholds is None else 0 - vector)
    return sizes, np.concatenate(parts)
