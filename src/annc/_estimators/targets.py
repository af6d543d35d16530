"""What the networks' outputs stand for: one label, several labels, or real values."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from .._sklearn.labels import as_labels, as_target_matrix, check_classes, class_indices
from .._utils.arrays import Array
from .._utils.checks import require_consistent
from .regression import Regression


class Labels:
    def encode(self, values: Array) -> Array:
        """What the networks learn, from what `read` returned."""
        return values

    def admits(self, values: Array) -> bool:
        """Whether `read` could have returned this."""
        return values.ndim == 2 and is_multilabel(values)

    def summarize(self, targets: Array, max_width: int) -> Array:
        return np.nan_to_num(targets[:, :max_width].astype(np.float64))


@dataclass(frozen=True)
class Multiclass(Labels):
    """One label a row, learned as its index."""

    classes: Array
    activation: ClassVar[str] = "softmax"

    def __post_init__(self) -> None:
        check_classes(self.classes)

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def read(self, y: Any, rows: int) -> Array:
        return class_indices(as_labels(y, rows), self.classes)

    def admits(self, values: Array) -> bool:
        is_whole = values.ndim == 1 and values.dtype.kind == "i"
        return is_whole and bool(((values >= 0) & (values < self.outputs)).all())

    def summarize(self, targets: Array, max_width: int) -> Array:
        commonest = np.argsort(-np.bincount(targets), kind="stable")
        summarized_classes = commonest[: 1 if self.outputs == 2 else max_width]
        indicators: Array = targets[:, None] == summarized_classes
        return indicators.astype(np.float64)

    def labels(self, probabilities: Array) -> Array:
        likeliest: Array = probabilities.argmax(1)
        return self.classes.take(likeliest)


@dataclass(frozen=True)
class Multilabel(Labels):
    """Several yes-or-no labels a row, each with a sigmoid output."""

    outputs: int
    no_and_yes: Array  # in the dtype of y
    activation: ClassVar[str] = "sigmoid"

    def __post_init__(self) -> None:
        require_consistent(np.array_equal(self.no_and_yes, [0, 1]), "classes")
        check_classes(self.no_and_yes)

    @property
    def classes(self) -> Array:
        return np.arange(self.outputs)

    def read(self, y: Any, rows: int) -> Array:
        labels = as_target_matrix(y, rows, self.outputs)
        if not is_multilabel(labels):
            raise ValueError("y must hold only 0 and 1, as it did in the first fit")
        return labels.astype(np.float32 if labels.dtype.kind in "fO" else np.uint8)

    def labels(self, probabilities: Array) -> Array:
        return self.no_and_yes.take(probabilities > 0.5)


def is_multilabel(labels: Array) -> bool:
    """NaN or None is a missing cell."""
    if labels.dtype.kind not in "biufO":
        return False
    cells = labels.ravel().tolist() if labels.dtype == object else np.unique(labels).tolist()
    return all(
        cell is None or (isinstance(cell, Real | np.bool_) and (cell in (0, 1) or cell != cell))
        for cell in set(cells)
    )


@dataclass(frozen=True)
class Multioutput(Labels):
    """Several labels a row, of any kind. Each class of each column has a sigmoid output."""

    classes: list[Array]
    activation: ClassVar[str] = "sigmoid"

    def __post_init__(self) -> None:
        for classes in self.classes:
            check_classes(classes)

    @property
    def outputs(self) -> int:
        return sum(map(len, self.classes))

    def read(self, y: Any, rows: int) -> Array:
        columns = zip(as_target_matrix(y, rows, len(self.classes)).T, self.classes, strict=True)
        return np.hstack(
            [
                np.equal.outer(class_indices(each, known), range(len(known)))
                for each, known in columns
            ]
        ).astype(np.uint8)

    def split(self, outputs: Array) -> list[Array]:
        """The probabilities of each column's classes."""
        ends = np.cumsum([len(classes) for classes in self.classes])
        parts = np.hsplit(outputs.clip(1e-30), ends[:-1])
        return [part / part.sum(axis=1, keepdims=True) for part in parts]

    def labels(self, probabilities: Array) -> Array:
        parts = zip(self.classes, self.split(probabilities), strict=True)
        return np.column_stack([classes.take(part.argmax(1)) for classes, part in parts])


type Targets = Multiclass | Multilabel | Multioutput | Regression


def summarize_targets(targets: Targets, values: Array) -> Array:
    """A few columns of floats, of about unit variance, that stand for what `read` returned."""
    return targets.summarize(targets.encode(values), 8)
