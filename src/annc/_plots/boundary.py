"""Decision boundaries."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils.arrays import Array
from .axes import LITERAL, add_legend, axes_for

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_GRID_POINTS = 400
_MARGIN = 0.15
_MARKERS = "os^Dv<>PX*"


def draw_boundary(
    points: Array,
    labels: Array,
    classes: Array,
    classify: Callable[[Array], Array],
    neurons: Array,
    names: Array | None,
    ax: Axes | None,
) -> Axes:
    """`classify` gives indices of classes, and `neurons` has rows of weights and then a bias."""
    low, high = points.min(axis=0).astype(float), points.max(axis=0).astype(float)
    margin = np.where(high > low, _MARGIN * (high - low), 1)
    box = np.column_stack([low - margin, high + margin])

    if len(box) == 3:
        ax = axes_for(ax, "3d")
        shown = _draw_planes(ax, neurons, box)
    else:
        ax = axes_for(ax)
        _draw_regions(ax, classify, len(classes), box)
        shown = _draw_lines(ax, neurons, box)
    in_space: dict[str, Any] = {"depthshade": False} if len(box) == 3 else {}
    dots = [
        ax.scatter(
            *points[labels == each].T,
            color=f"C{index}",
            marker=_MARKERS[index % len(_MARKERS)],
            edgecolors="white",
            linewidths=0.5,
            label=str(each),
            zorder=3,
            **in_space,
        )
        for index, each in enumerate(np.r_[classes, np.setdiff1d(labels, classes)])
    ]
    for index, (axis, limits) in enumerate(zip("xyz", box, strict=False)):
        ax.set(**{f"{axis}lim": limits})
        name = f"x{index + 1}" if names is None else names[index]
        getattr(ax, f"set_{axis}label")(name, **LITERAL)
    add_legend(ax, [*dots, *shown[:1]])
    return ax


def _draw_regions(ax: Axes, classify: Callable[[Array], Array], classes: int, box: Array) -> None:
    from matplotlib.colors import to_rgba_array

    across, up = np.meshgrid(*(np.linspace(low, high, _GRID_POINTS) for low, high in box))
    indices = classify(np.column_stack([across.ravel(), up.ravel()])).astype(int)
    colors = to_rgba_array([f"C{index}" for index in range(classes)], alpha=0.2)
    image = colors[indices.reshape(across.shape)]
    ax.imshow(image, extent=tuple(box.ravel()), origin="lower", aspect="auto")


def _crossings(neuron: Array, box: Array) -> Array:
    """The points on the edges of the box at which the net input is zero, in order around them."""
    corners = np.stack(np.meshgrid(*box), axis=-1).reshape(-1, len(box))
    net = corners @ neuron[:-1] + neuron[-1]
    is_edge = (corners[:, None] != corners).sum(axis=-1) == 1
    inside, outside = np.nonzero(is_edge & (net[:, None] >= 0) & (net < 0))
    share = net[inside] / (net[inside] - net[outside])
    points: Array = corners[inside] + share[:, None] * (corners[outside] - corners[inside])
    if len(points) > 3:
        # Seen along the axis that the plane faces most, its outline is still convex.
        facing = np.abs(neuron[:-1] * np.ptp(box, axis=1)).argmax()
        points = points[np.arctan2(*np.delete(points - points.mean(axis=0), facing, 1).T).argsort()]
    return points


def _draw_lines(ax: Axes, neurons: Array, box: Array) -> list[Artist]:
    style: dict[str, Any] = {"color": "0.25", "linewidth": 1, "label": "a neuron's threshold"}
    ends = (_crossings(neuron, box) for neuron in neurons)
    return [ax.plot(*each.T, "--", **style)[0] for each in ends if len(each)]


def _draw_planes(ax: Any, neurons: Array, box: Array) -> list[Artist]:
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection  # type: ignore[import-untyped]

    ax.set_box_aspect(None, zoom=0.85)  # leaves room for the labels
    outlines = [each for neuron in neurons if len(each := _crossings(neuron, box))]
    if outlines:
        ax.add_collection3d(Poly3DCollection(outlines, facecolor="0.5", edgecolor="k", alpha=0.3))
    return []
