"""Inputs with their targets and weights, shaped for the kernels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Array, as_numbers, as_rows, require
from .encoded import Entries

_MAX_GIVEN_WEIGHT = 1e30


class Dataset(NamedTuple):
    """Matrices with a row for each example. Class indices and rows' weights are one column."""

    inputs: Array
    targets: Array
    weights: Array | None = None
    mean_weight: float = 1.0  # that the weights have been divided by
    # Where the inputs are encoded rows: the embedding's native trainer, and any sparse entries.
    embedding: tuple[Any, Entries | None] | None = None

    def rows(self, rows: slice) -> Dataset:
        weights = None if self.weights is None else self.weights[rows]
        return self._replace(inputs=self.inputs[rows], targets=self.targets[rows], weights=weights)

    def counted_targets(self, filler: float) -> Array:
        """With `filler` in place of those that have no weight."""
        if self.weights is None:
            return self.targets
        counts = self.weights > 0
        if self.targets.shape[1] == 1:
            counts = counts.any(axis=1, keepdims=True)
        return np.where(counts, self.targets, filler)


def as_dataset(
    X: ArrayLike,
    y: ArrayLike,
    inputs: int,
    outputs: int,
    takes_labels: bool,
    names: tuple[str, str],
) -> Dataset:
    """Checks the shapes; the kernels check the values as they read them."""
    rows = as_rows(X, inputs, names[0])
    given = targets = as_numbers(y, names[1])
    if rows.ndim == 1:
        rows = rows[None]
    count = len(rows)
    if targets.ndim < 2:
        targets = targets.reshape((1, -1) if count == 1 else (-1, 1))
    if targets.shape == (count, outputs) or (takes_labels and targets.shape == (count, 1)):
        return Dataset(rows, targets)
    expected = f"({count}, {outputs})"
    if takes_labels or outputs == 1:
        expected += f" or ({count},)"
    elif given.shape == (count,) and names[1].endswith("y"):
        expected += " (class indices need output='softmax')"
    raise ValueError(
        f"{names[1]} must have shape {expected}, for {count} rows and {outputs} outputs, "
        f"got {given.shape}"
    )


def with_weights(
    dataset: Dataset, sample_weight: ArrayLike | None, outputs: int, as_given: bool = False
) -> Dataset:
    """A weight for each row or for each target, relative to their mean unless `as_given`."""
    if sample_weight is None:
        return dataset
    given, rows = as_numbers(sample_weight, "sample_weight"), len(dataset.inputs)
    weights = given.reshape((1, -1) if rows == 1 else (-1, 1)) if given.ndim < 2 else given
    if weights.shape != (rows, outputs) and (weights.shape != (rows, 1) or given.ndim > 1):
        expected = f"({rows},) or ({rows}, {outputs})"
        raise ValueError(f"sample_weight must have shape {expected}, got {given.shape}")
    highest = _MAX_GIVEN_WEIGHT if as_given else np.inf
    if not (weights.min() >= 0 and float(weights.max()) < highest):
        expected = f"weights from 0 to {highest:g}" if as_given else "finite weights >= 0"
        require(np.atleast_1d(given), "sample_weight", expected, lambda w: (w >= 0) & (w < highest))
    if as_given:
        return dataset._replace(weights=weights)
    with np.errstate(over="ignore"):
        mean = float(weights.mean(dtype=np.float64))
    if not 1e-300 < mean < 1e300:
        raise ValueError(f"sample_weight must have a positive, finite sum, got a mean of {mean}")
    return dataset._replace(weights=np.divide(weights, mean, dtype=np.float64), mean_weight=mean)
