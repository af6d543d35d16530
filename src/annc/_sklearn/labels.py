"""Class labels of any kind, and their indices. scikit-learn checks for some phrases here."""

import sys
import warnings
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .._utils.checks import require_consistent
from .base import like_sklearns

_LABEL_KINDS = "biufcOSUTmM"


def require_y(y: Any) -> None:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")


def as_label_array(y: Any) -> Array:
    """A masked cell or pandas' NA becomes NaN."""
    require_y(y)
    if hasattr(y, "tocsr"):
        return np.asarray(y.toarray())
    labels = np.asarray(list(y) if isinstance(y, set | frozenset) else y)
    if np.any(mask := y.mask if isinstance(y, np.ndarray) and hasattr(y, "mask") else False):
        return np.where(mask, np.nan, labels if labels.dtype.kind == "f" else labels.astype(object))
    if labels.dtype == object and (pandas := sys.modules.get("pandas")):
        is_missing = np.array([cell is pandas.NA for cell in labels.flat], bool)
        labels = np.where(is_missing.reshape(labels.shape), np.nan, labels)
    if isinstance(y, list | tuple) and labels.dtype.kind == "U":
        objects = np.array(y, object)  # numpy has turned any number or NaN among them into text
        return labels if all(isinstance(each, str) for each in objects.flat) else objects
    return labels


def as_labels(y: Any, rows: int) -> Array:
    labels = as_label_array(y)
    if labels.shape == (rows, 1):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected; it is read as y.ravel()",
            like_sklearns("DataConversionWarning", UserWarning),
            stacklevel=4,
        )
        labels = labels[:, 0]
    if labels.shape != (rows,):
        raise ValueError(f"y must have one label for each row, shape ({rows},), got {labels.shape}")
    return labels


def find_classes(labels: Array, name: str = "y") -> Array:
    """The distinct labels, sorted."""
    missing = np.zeros(1, bool)
    if labels.dtype.kind == "O":
        missing = np.array([each is None or (each == each) is False for each in labels.tolist()])
    elif labels.dtype.kind in "fmM":
        missing = ~np.isfinite(labels)
    if missing.any():
        row = missing.argmax()
        raise ValueError(f"{name} has {labels[row]} at row {row}; labels cannot be NaN or infinity")
    try:
        classes = np.unique(labels)
    except TypeError as error:
        raise TypeError(
            f"{name} must hold labels of one kind, with none missing: {error}"
        ) from None
    if classes.dtype.kind in "fc" and len(classes) > 2 and np.any(classes.real % 1):
        raise ValueError(f"Unknown label type: {name} holds continuous values, not class labels")
    if len(classes) < 2:
        raise ValueError(f"{name} must have at least 2 classes, got {len(classes)} class")
    return classes


def check_classes(classes: Array) -> Array:
    """Those of a restored state."""
    is_vector = classes.ndim == 1 and classes.dtype.kind in _LABEL_KINDS
    require_consistent(is_vector and np.array_equal(find_classes(classes), classes), "classes")
    return classes


def class_indices(labels: Array, classes: Array) -> Array:
    try:
        indices = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    except TypeError:
        indices = np.zeros(len(labels), np.intp)
    unknown = classes[indices] != labels
    if unknown.any():
        row = unknown.argmax()
        raise ValueError(f"y has {labels[row]} at row {row}, which is not among {classes}")
    return indices


def as_target_matrix(y: Any, rows: int, columns: int | None = None) -> Array:
    require_y(y)
    given: Array = y.toarray() if hasattr(y, "tocsr") else np.asanyarray(y)
    matrix = given.reshape((1, -1) if rows == 1 else (-1, 1)) if given.ndim < 2 else given
    if matrix.shape != (rows, columns or matrix.shape[1] or 1):
        expected = f"({rows}, {columns})" if columns else f"({rows},) or ({rows}, outputs)"
        raise ValueError(f"y must have shape {expected}, got {given.shape}")
    return matrix
