"""Reads the data arguments of a fit into one sample, which has no row of zero weight."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._sklearn.labels import as_label_array
from .._tabular.extension import compute_digest
from .._tabular.input.matrix import column_names
from .._tabular.input.table import Objects, Table
from .._tabular.parsing.categories import factorize, spelling_of
from .._utils.arrays import Array, as_numbers, require
from .targets import Targets


class Sample(NamedTuple):
    table: Table
    targets: Array  # as `Targets.read` gives them
    weights: Array | None
    groups: Array | None = None  # a hash of each row's label, in [0, 1)

    def take(self, rows: Array) -> Sample:
        arrays = (None if array is None else array[rows] for array in self[1:])
        return Sample(self.table.take(rows), *arrays)  # type: ignore[arg-type]


def check_alignment(X: Any, **arguments: Any) -> None:
    """Rows are paired by position, which is a mistake if pandas' labels pair them otherwise."""
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(X, pandas.DataFrame)):
        return
    for name, value in arguments.items():
        if (
            isinstance(value, pandas.Series | pandas.DataFrame)
            and len(value) == len(X)
            and not value.index.equals(X.index)
            and value.index.isin(X.index).all()
            and X.index.isin(value.index).all()
        ):
            raise ValueError(
                f"the index of {name} is a permutation of the index of X. Pass {name}.loc[X.index] "
                f"to pair the rows by label, or {name}.to_numpy() to pair them by position"
            )


def get_target_names(y: Any) -> list[str] | None:
    names = column_names(y)
    return names.tolist() if names is not None and len({*names}) == len(names) > 1 else None


def order_targets(y: Any, names: list[str] | None) -> Array:
    """`y` as an array. If it has named columns, they come in the order of `names`."""
    array, actual = as_label_array(y), get_target_names(y)
    if not (names and actual) or names == actual:
        return array
    if absent := [name for name in names if name not in actual]:
        raise ValueError(f"y lacks the column {absent[0]!r}; in training it had {names}")
    return array[:, [actual.index(name) for name in names]]


def as_row_weights(values: Any, row_count: int, name: str = "sample_weight") -> Array | None:
    if values is None:
        return None
    weights = as_numbers(values, name).astype(np.float64)
    if weights.shape != (row_count,):
        raise ValueError(f"{name} must have shape ({row_count},), got {weights.shape}")
    require(weights, name, "weights from 0 to 1e200", lambda w: (w >= 0) & (w <= 1e200))
    weights[weights < 1e-200] = 0
    if not weights.any():
        raise ValueError(f"{name} gives every row a weight of zero")
    return weights


def _hash_groups(groups: Any, row_count: int) -> Array | None:
    if groups is None:
        return None
    labels = np.asarray(groups)
    if labels.shape != (row_count,):
        raise ValueError(f"groups must have shape ({row_count},), got {labels.shape}")
    cells, codes = factorize(Objects(labels.tolist()), "groups")
    hashes: Array = np.array([compute_digest(spelling_of(cell)) / 2**56 for cell in cells])[codes]
    return hashes


def read_sample(
    table: Table,
    y: Array,
    sample_weight: Any,
    groups: Any,
    get_targets: Callable[[Array], Targets],
    weigh_targets: Callable[[Array | None, Targets, Array], Array | None],
) -> tuple[Targets, Sample]:
    """`get_targets` says what `y` holds, and `weigh_targets` applies weights that depend on it."""
    weights = as_row_weights(sample_weight, table.rows)
    if weights is not None and not weights.all() and y.shape[:1] == weights.shape:
        # The target of an absent row is not read, and the others keep their row indices.
        y = y[np.where(weights > 0, np.arange(len(y)), weights.argmax())]
    targets = get_targets(y)
    values = targets.read(y, table.rows)
    if values.dtype.kind == "f" and (is_missing := np.isnan(values).all(axis=1)).any():
        weights = ~is_missing * (1.0 if weights is None else weights)
        if not weights.any():
            raise ValueError("y has only missing cells")
    weights = weigh_targets(weights, targets, values)
    sample = Sample(table, values, weights, _hash_groups(groups, table.rows))
    if weights is not None and not weights.all():
        sample = sample.take(weights.nonzero()[0])
    if sample.weights is not None and (sample.weights == 1).all():
        sample = sample._replace(weights=None)
    return targets, sample
