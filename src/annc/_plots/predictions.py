"""Predictions against their targets."""

from typing import TYPE_CHECKING

import numpy as np

from .._utils.arrays import Array
from .axes import add_legend, axes_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = "annc predictions"
_MAX_VECTOR_POINTS = 5000


def draw_predictions(y: Array, predicted: Array, ax: Axes | None, label: str | None) -> Axes:
    ax = axes_for(ax)
    if not any(each.get_gid() == _POINTS for each in ax.lines):
        ax.axline((y[0], y[0]), slope=1, color="0.5", linewidth=1)
    error, variance = np.mean((predicted - y) ** 2), y.var()
    name = f"RMSE {np.sqrt(error):.3g}" + (f", R² {1 - error / variance:.3f}" if variance else "")
    name = name if label is None else f"{label}: {name}"
    is_dense = len(y) > _MAX_VECTOR_POINTS
    alpha = float(np.clip(20 / np.sqrt(len(y)), 0.1, 0.8))
    ax.plot(y, predicted, ".", alpha=alpha, label=name, gid=_POINTS, rasterized=is_dense)
    ax.set(xlabel="target", ylabel="prediction")
    add_legend(ax, [each for each in ax.lines if each.get_gid() == _POINTS])
    return ax
