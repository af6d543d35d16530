"""Bar charts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._utils.arrays import Array
from .axes import LITERAL, axes_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_bars(labels: Sequence[str], lengths: Array, title: str, ax: Axes | None) -> Axes:
    """The first is at the top."""
    ax = axes_for(ax)
    ax.barh(range(len(labels)), lengths)
    ax.set_yticks(range(len(labels)), labels, **LITERAL)
    ax.set(xlabel=title, ylim=(len(labels) - 0.5, -0.5))
    return ax
