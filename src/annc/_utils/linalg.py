"""Matrix products in pieces, since Ctrl-C cannot stop one call to BLAS."""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from .arrays import Array

_WORK_PER_PIECE = 1 << 30  # multiply-adds
_MIN_SIDE, _MAX_SIDE = 64, 1024


def _spans(length: int, depth: int) -> list[slice]:
    side = min(max(math.isqrt(_WORK_PER_PIECE // max(depth, 1)), _MIN_SIDE), _MAX_SIDE)
    return [slice(start, start + side) for start in range(0, length, side)]


def product(a: Array, b: Array) -> Array:
    result = np.empty((len(a), b.shape[1]), np.result_type(a, b))
    if a.size * b.shape[1] <= _WORK_PER_PIECE:
        return np.matmul(a, b, out=result)
    for rows in _spans(len(a), len(b)):
        for columns in _spans(b.shape[1], len(b)):
            np.matmul(a[rows], b[:, columns], out=result[rows, columns])
    return result


def add_symmetric(total: Array, a: Array, b: Array | None = None, factor: float = 1.0) -> Array:
    """Adds a'a, or a'b + b'a, to a symmetric matrix, and then multiplies it by the factor."""
    for rows, columns in combinations_with_replacement(_spans(len(total), len(a)), 2):
        tile = a[:, rows].T @ (a if b is None else b)[:, columns]
        own = total[rows, columns]
        if b is not None:
            tile = tile + (tile.T if rows == columns else b[:, rows].T @ a[:, columns])
        own += tile
        if factor != 1:
            own *= factor
        if rows != columns:
            total[columns, rows] = own.T
    return total


def fit_bayesian_ridge(
    X: Array, y: Array, weights: Array, folds: list[Array]
) -> Iterator[tuple[Array, Array]]:
    """Coefficients and intercepts: for all the rows, and then without each fold, which is a mask.

    The shrinkage is averaged over penalties, each weighted by its marginal likelihood.
    """
    weights = weights / weights.mean()
    x_mean, y_mean = np.average(X, 0, weights), np.average(y, 0, weights)
    X, y = (np.sqrt(weights)[:, None] * a for a in (X - x_mean, y - y_mean))
    is_wide = X.shape[1] > len(X)
    eigenvalues, basis = np.linalg.eigh(product(X, X.T) if is_wide else product(X.T, X))
    is_nonzero = eigenvalues > 1e-12 * max(eigenvalues[-1], 1e-30)
    eigenvalues, basis = eigenvalues[is_nonzero], basis[:, is_nonzero]
    basis = X.T @ basis / np.sqrt(eigenvalues) if is_wide else basis
    moments = basis.T @ (X.T @ y)

    penalties = np.logspace(-9, 6, 61)[:, None]
    inverses = 1 / (eigenvalues + penalties)
    residuals = np.maximum(np.square(y).sum(axis=0) - inverses @ np.square(moments), 1e-30)
    costs = (len(y) - 1) * np.log(residuals).sum(axis=1)
    costs += y.shape[1] * np.log1p(eigenvalues / penalties).sum(axis=1)
    costs += 2 * np.log1p(np.square(np.log(10 * penalties[:, 0]) / 4))  # a wide Cauchy prior
    diagonal = 1 / np.average(inverses, 0, np.exp((costs.min() - costs) / 2))

    # With the intercept as a last coefficient, a fold is a low-rank downdate.
    gram, moments = np.diag([*diagonal, len(y)]), np.vstack([moments, np.zeros(y.shape[1])])
    for fold in [np.zeros(len(y), bool), *folds]:
        rows = np.c_[X[fold] @ basis, np.sqrt(weights[fold])]
        regularized = gram - rows.T @ rows + 1e-9 * np.eye(len(gram))
        solution = np.linalg.solve(regularized, moments - rows.T @ y[fold])
        coefficients = basis @ solution[:-1]
        yield coefficients, y_mean + solution[-1] - x_mean @ coefficients
