"""The storage rules."""

import numpy as np

from .. import _kernels
from .._utils.arrays import Array
from .._utils.linalg import add_symmetric, product
from .margin import fit_margins
from .weights import (
    MAX_SQUARE_NEURONS,
    MAX_WEIGHT,
    HebbianFactors,
    ProjectionFactors,
    SquareWeights,
    Weights,
    check_square,
    correlations,
    principal_axes,
    projector,
    without_diagonal,
)

RULES = ("auto", "hebb", "storkey", "projection", "margin")


def learn(
    rule: str, signs: Array, thresholds: Array | None, earlier: Weights | None = None
) -> Weights:
    """The weights for these patterns. `earlier` holds the first of them, by the same rule."""
    neurons = signs.shape[1]
    if rule == "hebb":
        return _hebb(signs, thresholds)
    if rule == "projection":
        return _projection(signs, thresholds)
    check_square(neurons, f"the {rule} rule")
    if rule == "margin":
        values = fit_margins(signs, thresholds)
    elif earlier is None:
        values = _storkey(np.zeros((neurons, neurons)), signs)
    else:
        values = _storkey(earlier.matrix(), signs[len(earlier.signs) :])
    return SquareWeights(rule, signs, thresholds, values)


def _factors_are_better(count: int, neurons: int) -> bool:
    return 2 * count <= neurons or neurons > MAX_SQUARE_NEURONS


def _hebb(signs: Array, thresholds: Array | None) -> Weights:
    if _factors_are_better(*signs.shape):
        return HebbianFactors("hebb", signs, thresholds)
    return SquareWeights("hebb", signs, thresholds, without_diagonal(correlations(signs)), "int64")


def _projection(signs: Array, thresholds: Array | None) -> Weights:
    check_square(min(signs.shape), "the projection rule")
    if _factors_are_better(*signs.shape):
        return ProjectionFactors(signs, thresholds)
    basis, tolerance = principal_axes(correlations(signs), signs.shape[1])
    values = projector(basis, tolerance)
    return SquareWeights("projection", signs, thresholds, values, tolerance=tolerance)


def _storkey(values: Array, signs: Array) -> Array:
    """Adds the patterns to the weights, a block at a time."""
    # A longer block would lose digits: its terms grow by 1 + 2 / N a pattern, and then cancel.
    block = min(max(1, len(values) // 4), 128)
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(signs), block):
            _add_storkey_block(values, signs[start : start + block].astype(np.float64))
    if not np.vdot(values, values) <= MAX_WEIGHT**2:
        raise ValueError(
            "the storkey rule's weights grow without bound on these patterns, which are too many "
            "or too alike for it; use rule='auto'"
        )
    return values


def _add_storkey_block(values: Array, patterns: Array) -> None:
    """Each step is W = g W + x u' + u x' less its diagonal, with u = (x / 2 - W x) / N.

    With g = 1 + 2 / N, within the block W is held as g^k (W + X'U + U'X - diag(d)). So the square
    matrix takes part in two products a block, not in several passes a pattern.
    """
    terms = product(patterns, values)  # each row is W x until it becomes u
    _kernels.load_memory().storkey_terms(patterns, terms)
    growth = (1 + 2 / len(values)) ** len(patterns)
    without_diagonal(add_symmetric(values, patterns, terms, growth))
