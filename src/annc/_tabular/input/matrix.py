"""Numeric tables for estimators. Some phrases here are ones scikit-learn checks for."""

from typing import Any

import numpy as np

from ..._utils.arrays import Array, as_numbers


def column_names(X: Any) -> Array | None:
    """Those of a data frame, if all are text."""
    names = list(getattr(X, "column_names", getattr(X, "columns", ())))
    return np.array(names, object) if names and all(isinstance(n, str) for n in names) else None


def as_matrix(X: Any) -> Array:
    if hasattr(X, "nnz"):
        raise TypeError("X must be dense, got a sparse matrix; use X.toarray()")
    if getattr(getattr(X, "dtype", None), "kind", None) == "c":
        raise ValueError("Complex data not supported: X must hold real numbers")
    matrix = as_numbers(X, "X")
    check_table_shape(matrix.shape)
    return matrix


def check_table_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must have shape (rows, inputs), got {shape}. Reshape your data: "
            "reshape(1, -1) makes it one row, and reshape(-1, 1) one column"
        )
    if 0 in shape:
        what = "feature(s)" if shape[0] else "row(s)"
        raise ValueError(f"X has 0 {what} (shape={shape}) while a minimum of 1 is required.")
