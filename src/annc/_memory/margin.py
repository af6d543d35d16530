"""The margin rule: symmetric weights that give every stored cell a field of the right sign.

It minimises the squared hinge, the sum of max(0, 1 - x_i h_i)^2 over all cells, by conjugate
gradients from zero weights. That start keeps the weights small, and so the basins wide.
"""

import numpy as np

from .._utils.arrays import Array
from .._utils.linalg import add_symmetric, product
from .weights import without_diagonal

_MAX_STEPS = 5000
_ALLOWED_SHORTFALL = 0.1
_STEPS_BETWEEN_REVIEWS = 25
_MIN_PROGRESS = 1e-3  # between reviews, as a share of the loss
_NEWTON_STEPS = 3


def fit_margins(signs: Array, thresholds: Array | None) -> Array:
    """Where no weights can hold every pattern, returns those at which the loss stopped falling."""
    patterns = signs.astype(np.float32)
    # Fields must outweigh the thresholds, so the margin is measured in the largest of those.
    unit = 1.0 if thresholds is None else max(1.0, float(np.abs(thresholds).max()))
    shortfalls = np.ones_like(patterns)
    if thresholds is not None:
        shortfalls += patterns * (thresholds / unit).astype(np.float32)
    values = np.zeros((signs.shape[1],) * 2, np.float32)
    direction, last_descent = np.zeros_like(values), np.zeros_like(values)
    last_steepness = reviewed_loss = np.inf

    for step in range(_MAX_STEPS):
        hinges = np.maximum(shortfalls, 0)
        if hinges.max() <= _ALLOWED_SHORTFALL:
            break
        if step % _STEPS_BETWEEN_REVIEWS == 0:
            loss = _dot(hinges, hinges)
            if loss > (1 - _MIN_PROGRESS) * reviewed_loss:
                break
            reviewed_loss = loss
        hinges *= patterns
        descent = without_diagonal(
            add_symmetric(np.zeros(values.shape, np.float32), hinges, patterns)
        )
        steepness = _dot(descent, descent)
        if steepness < 1e-12:
            break
        # Polak and Ribiere's direction.
        direction *= max(0.0, (steepness - _dot(descent, last_descent)) / last_steepness)
        direction += descent
        last_descent, last_steepness = descent, steepness
        gains = product(patterns, direction)
        gains *= patterns
        length = _best_length(shortfalls, gains)
        values += length * direction
        shortfalls -= length * gains
    return values.astype(np.float64) * unit


def _best_length(shortfalls: Array, gains: Array) -> float:
    """Along a line the loss is piecewise quadratic, which suits Newton's method."""
    length = 0.0
    for _ in range(_NEWTON_STEPS):
        left = shortfalls - length * gains
        active_gains = gains * (left > 0)
        curvature = _dot(active_gains, active_gains)
        if curvature == 0:
            break
        length += _dot(active_gains, left) / curvature
    return length


def _dot(a: Array, b: Array) -> float:
    return float(np.vdot(a, b))
