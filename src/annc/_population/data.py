"""A population's data. Each array has a first axis of 1, if the members share it, or the count."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._nn.dataset import Dataset, as_dataset, with_weights
from .._nn.network import Network
from .._utils.arrays import Array, as_numbers, as_rows


def in_member(values: Sequence[Any] | Array, member: int) -> Any:
    return values[member if len(values) > 1 else 0]


def members_in(data: Dataset) -> int:
    return max(len(each) for each in data[:3] if each is not None)


def member_data(data: Dataset, member: int) -> Dataset:
    weights = None if data.weights is None else in_member(data.weights, member)
    return Dataset(in_member(data.inputs, member), in_member(data.targets, member), weights)


def as_member_rows(X: Array, count: int, inputs: int, name: str) -> Array:
    if X.ndim < 3:
        return as_rows(X, inputs, name).reshape(1, -1, inputs)
    if X.ndim > 3 or len(X) not in (1, count) or X.shape[2] != inputs or not X.size:
        raise ValueError(
            f"{name} must have shape (rows, {inputs}) or ({count}, rows, {inputs}), got {X.shape}"
        )
    return X


def _by_member(
    values: ArrayLike, name: str, count: int, rows: int, outputs: int, may_be_flat: bool
) -> Array:
    """With a first axis of members. `may_be_flat` admits (count, rows)."""
    array = as_numbers(values, name)
    is_flat = may_be_flat and array.shape == (count, rows)
    if is_flat and (rows, outputs) == array.shape and count > 1:
        raise ValueError(
            f"{name} is ambiguous: {array.shape} may be (rows, outputs) or (count, rows). "
            f"Pass {name}[None] for the first, or {name}[..., None] for the second"
        )
    if is_flat:
        return array[..., None]
    if array.ndim == 3 and len(array) not in (1, count):
        raise ValueError(
            f"the first of {name}'s three axes must have {count} members, got {array.shape}"
        )
    return array if array.ndim == 3 else array[None]


def as_member_dataset(
    X: ArrayLike, y: ArrayLike, count: int, like: Network, names: tuple[str, str] = ("X", "y")
) -> Dataset:
    """Checks the shapes."""
    width, outputs = like.sizes[0], like.sizes[-1]
    takes_labels = like.activations[-1] == "softmax" and names[1] != "gradient"
    inputs = as_member_rows(given := as_numbers(X, names[0]), count, width, names[0])
    rows, targets = inputs.shape[1], as_numbers(y, names[1])
    if given.ndim == 1 and targets.shape == (count, outputs):  # as `predict` gives for one row
        targets = targets[:, None]
    targets = _by_member(targets, names[1], count, rows, outputs, takes_labels or outputs == 1)
    shape = as_dataset(inputs[0], targets[0], width, outputs, takes_labels, names).targets.shape
    return Dataset(inputs, targets.reshape(-1, *shape))


def with_member_weights(
    data: Dataset, sample_weight: ArrayLike | None, count: int, outputs: int, as_given: bool = False
) -> Dataset:
    """As `with_weights`, with a mean for each member."""
    if sample_weight is None:
        return data
    rows = data.inputs.shape[1]
    given = _by_member(sample_weight, "sample_weight", count, rows, outputs, True)
    given = given[..., 0] if given.shape[1:] == (rows, 1) else given
    first, found = member_data(data, 0), []
    for member, own in enumerate(given):
        try:
            found.append(with_weights(first, own, outputs, as_given))
        except ValueError as error:
            raise ValueError(f"for member {member}, " * (len(given) > 1) + str(error)) from None
    means: Any = np.array([each.mean_weight for each in found])
    return data._replace(weights=np.array([each.weights for each in found]), mean_weight=means)
