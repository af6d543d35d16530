"""Plots that take a model or its predictions."""

from __future__ import annotations  # inspect.signature must not need an optional library

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._nn.network import Network
from ._perceptron.perceptron import Perceptron
from ._plots.boundary import draw_boundary
from ._plots.predictions import draw_predictions
from ._tabular.input.matrix import column_names
from ._utils.arrays import Array, as_numbers, check_values
from ._utils.checks import must_be

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_boundary(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Draw labelled points, and the regions into which a classifier divides two inputs.

    Dashed lines show where each neuron of the first layer has a net input of zero. A perceptron
    with three inputs is drawn as a plane in three dimensions.

    Parameters
    ----------
    model : Network or fitted classifier
        A network with one output separates two classes halfway between their values. With several,
        the largest output wins.
    X : array of shape (rows, 2)
        The points.
    y : array of shape (rows,) or (rows, outputs)
        Their labels or targets.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
        Where it drew.

    Raises
    ------
    ValueError
        If the points have another number of columns.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
    >>> ax = annc.plot_boundary(annc.Perceptron(random_state=0).fit(X, y), X, y)
    """
    if not hasattr(model, "predict"):
        raise TypeError(must_be("model", "a Network or a fitted classifier", model))
    points, labels = as_numbers(X, "X"), np.asarray(y)
    widths = (2, 3) if isinstance(model, Perceptron) else (2,)
    if points.ndim != 2 or points.shape[1] not in widths or not len(points):
        raise ValueError(f"X must have 2 columns, or 3 for a Perceptron, got shape {points.shape}")
    check_values(points, "X", np.dtype(np.float64))
    if labels.ndim == 2:
        labels = labels[:, 0] if labels.shape[1] == 1 else labels.argmax(axis=1)
    if labels.shape != points.shape[:1]:
        raise ValueError(f"y must have a label for each of {len(points)} rows, got {np.shape(y)}")
    model.predict(points[:1])  # refuses an unfitted model, or one with other inputs
    classes = _classes(model, labels)

    def classify(grid: Array) -> Array:
        predicted: Array = model.predict(grid)
        if not isinstance(model, Network):
            return np.searchsorted(classes, predicted)
        return (
            predicted.argmax(axis=1) if model.sizes[-1] > 1 else predicted >= float(classes.mean())
        )

    names = column_names(X)
    return draw_boundary(points, labels, classes, classify, _first_layer(model), names, ax)


def plot_predictions(
    y: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None, label: str | None = None
) -> Axes:
    """Draw predictions against their targets, beside the line on which they would be equal.

    The legend gives the root mean squared error and R².

    Parameters
    ----------
    y : array of shape (rows,) or (rows, 1)
        The targets.
    predicted : array of shape (rows,) or (rows, 1)
        The predictions.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.
    label : str, optional
        Tells sets apart that share one `ax`.

    Returns
    -------
    matplotlib.axes.Axes
        Where it drew.

    Raises
    ------
    ValueError
        If the two differ in length, have several columns, or are not finite.

    Examples
    --------
    >>> ax = annc.plot_predictions([1, 2, 3], [1, 2, 3], label="test")
    >>> ax.get_legend().get_texts()[0].get_text()
    'test: RMSE 0, R² 1.000'
    """
    targets, predictions = _as_column(y, "y"), _as_column(predicted, "predicted")
    if len(targets) != len(predictions):
        raise ValueError(f"y has {len(targets)} values, but predicted has {len(predictions)}")
    return draw_predictions(targets, predictions, ax, label)


def _as_column(values: ArrayLike, name: str) -> Array:
    array = as_numbers(values, name)
    if not array.ndim or not len(array) or array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must have one number for each row, got shape {array.shape}")
    check_values(array, name, np.dtype(np.float64))
    return array.astype(np.float64).ravel()


def _classes(model: Any, labels: Array) -> Array:
    if not isinstance(model, Network):
        if not hasattr(model, "classes_"):
            raise TypeError(must_be("model", "a Network or a fitted classifier", model))
        return np.asarray(model.classes_)
    classes = np.unique(as_numbers(labels, "y"))
    if model.sizes[-1] > 1:
        return np.arange(model.sizes[-1])
    if len(classes) != 2:
        raise ValueError(f"y must have 2 values for a network's one output, got {len(classes)}")
    return classes


def _first_layer(model: Any) -> Array:
    """A row for each neuron: its weights on the user's inputs, then its bias."""
    if isinstance(model, Perceptron):
        return np.column_stack([model.coef_, model.intercept_])
    if not isinstance(model, Network):
        return np.empty((0, 3))
    return np.column_stack([model.weights[0].T, model.biases[0]])
