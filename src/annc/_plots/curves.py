"""Learning curves."""

from typing import TYPE_CHECKING

import numpy as np

from .._utils.arrays import Array
from .axes import add_legend, axes_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE = "annc curve"
_RATE = "learning rate (dotted)"


def plot_curves(
    loss: Array,
    validation_loss: Array,
    learning_rate: Array | None,
    ax: Axes | None,
    label: str | None,
) -> Axes:
    ax = axes_for(ax)
    epochs = np.arange(1, len(loss) + 1)
    marker = "o" if len(loss) == 1 else ""
    name = "training" if label is None else str(label)
    (line,) = ax.plot(epochs, loss, marker=marker, label=name, gid=_CURVE)
    color = line.get_color()
    if len(validation_loss):
        name = "validation" if label is None else f"{label}, validation"
        shade = None if label is None else color
        validated = epochs[: len(validation_loss)]  # a stream may have gone on without
        ax.plot(validated, validation_loss, f"--{marker}", color=shade, label=name, gid=_CURVE)
    ax.set(xlabel="epoch", ylabel="loss")
    if (loss > 0).any() and min(loss.min(), validation_loss.min(initial=0)) >= 0:
        ax.set_yscale("log")
    add_legend(ax, [each for each in ax.lines if each.get_gid() == _CURVE])
    if learning_rate is None:
        return ax

    siblings = ax.get_shared_x_axes().get_siblings(ax)
    twins = (a for a in siblings if a.get_ylabel() == _RATE and a.get_label() == str(id(ax)))
    rate_axis = next(twins, None) or ax.twinx()
    rate_axis.set(label=str(id(ax)), ylabel=_RATE, yscale="log")
    rate_axis.plot(epochs, learning_rate, f":{marker}", color=color, linewidth=1)
    return ax


def plot_spread(
    loss: Array, validation_loss: Array, learning_rate: Array, ax: Axes | None, label: str | None
) -> Axes:
    """For curves of shape (epochs, members)."""
    (low, middle, high), validation, rate = (
        np.quantile(each, (0.1, 0.5, 0.9), axis=1, method="nearest")
        for each in (loss, validation_loss, learning_rate)
    )
    ax = plot_curves(middle, validation[1], rate[1], ax, label)
    color = ax.lines[-1 - bool(len(validation_loss))].get_color()
    ax.fill_between(np.arange(1, len(loss) + 1), low, high, color=color, alpha=0.2, linewidth=0)
    return ax
