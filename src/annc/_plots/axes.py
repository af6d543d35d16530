"""What all plots share: their axes, and text that stays as the user wrote it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._utils.checks import must_be

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_for(ax: Axes | None, projection: str | None = None) -> Axes:
    try:
        from matplotlib.axes import Axes
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error
    if ax is None:
        from matplotlib import pyplot

        return pyplot.figure(layout="constrained").add_subplot(projection=projection)
    if not isinstance(ax, Axes):
        raise TypeError(must_be("ax", "a matplotlib Axes or None", ax))
    if (ax.name == "3d") != (projection == "3d"):
        raise ValueError(f"ax must be made with projection={projection!r} for this plot")
    return ax


def add_legend(ax: Axes, artists: Sequence[Artist]) -> None:
    """matplotlib would hide a label that starts with _, and read one between $ signs as maths."""
    legend = ax.legend(artists, [" "] * len(artists), fontsize="small")
    for text, artist in zip(legend.get_texts(), artists, strict=True):
        text.set(text=artist.get_label(), **LITERAL)
