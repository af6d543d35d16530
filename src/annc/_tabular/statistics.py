"""The one significance test: whether a target varies between the bins of a column."""

import numpy as np

from .._utils.arrays import Array
from .config import CONFIG


def compute_additive_residuals(targets: Array, columns: list[Array]) -> Array:
    """(targets, rows): the residuals after backfitting a shrunk mean for each column's bins."""
    residuals: Array = np.ascontiguousarray((targets - targets.mean(axis=0)).T)
    counts = [np.bincount(bins) + CONFIG.min_level_rows for bins in columns]
    for residual in [*residuals, *residuals]:
        for bins, count in zip(columns, counts, strict=True):
            residual -= (np.bincount(bins, residual) / count)[bins]
    return residuals


def compute_linear_residuals(targets: Array, features: list[Array]) -> Array:
    """The residuals of least squares. All arrays have the shape (any, rows)."""
    basis = np.concatenate(features, dtype=np.float64)
    basis -= basis.mean(axis=1, keepdims=True)
    gram = basis @ basis.T + 1e-3 * np.eye(len(basis))
    residuals: Array = targets - np.linalg.solve(gram, basis @ targets.T).T @ basis
    return residuals


def compute_signal_fraction(bins: Array, residuals: Array, min_z: float | None = None) -> float:
    """The fraction of the variance of the bins' sums that is not noise, or zero below `min_z`.

    The statistic sums the products of residuals over all pairs of rows in one bin, over the bin's
    size. Its variance comes from the same pairs, so heavy tails and uneven noise do not inflate it.
    """
    counts = np.bincount(bins).clip(1)
    products, variance, noise = np.zeros((3, len(counts)))
    for residual in residuals:
        square = np.square(residual)
        sums, squares, fourths = (np.bincount(bins, p) for p in (residual, square, square * square))
        products += np.square(sums) - squares
        variance += 2 * (np.square(squares) - fourths)
        noise += squares
    deviation = max((variance / counts**2).sum(), 0) ** 0.5
    negligible = 1e-5 * len(bins)  # for targets of about unit variance
    signal = (products / counts).sum()
    if deviation > 0 and signal > max((min_z or CONFIG.strong_z) * deviation, negligible):
        return float(signal / (signal + (noise / counts).sum()))
    return 0.0
