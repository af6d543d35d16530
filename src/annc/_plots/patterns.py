"""Pictures of states, and of energy."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .._utils.arrays import Array
from .axes import axes_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_STRIP = 15  # a flat pattern with more cells is folded into a square
_BACKGROUND = (205, 220, 235)


def draw_energy(energy: Array, ax: Axes | None) -> Axes:
    ax = axes_for(ax)
    ax.plot(energy, marker="o")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="sweep", ylabel="energy")
    return ax


def draw_patterns(
    columns: dict[str, Array], labels: list[str], shape: tuple[int, ...], ax: Axes | None
) -> Axes:
    """A grid of pictures in one image, with a labelled row for each probe."""
    pictures = np.stack([_as_pictures(rows, shape) for rows in columns.values()], axis=2)
    gap = max(1, max(pictures.shape[1], pictures.shape[3]) // 12)
    rows, height, count, width, _ = pictures.shape
    grid = np.full((rows, height + gap, count, width + gap, 3), _BACKGROUND, np.uint8)
    grid[:, :height, :, :width] = pictures
    ax = axes_for(ax)
    ax.imshow(grid.reshape(rows * (height + gap), -1, 3)[:-gap, :-gap])
    ax.set_xticks(np.arange(count) * (width + gap) + (width - 1) / 2, list(columns))
    ax.set_yticks(np.arange(rows) * (height + gap) + (height - 1) / 2, labels, fontsize="small")
    ax.xaxis.tick_top()
    ax.tick_params(length=0)
    return ax


def _as_pictures(rows: Array, shape: tuple[int, ...]) -> Array:
    """(count, height, width, RGB), with +1 white, -1 black and an unknown cell grey."""
    shades: Array = ((rows + np.float32(1)) * 127.5).astype(np.uint8)
    if len(shape) == 3 and shape[2] == 3:
        return shades.reshape(-1, *shape)
    count, cells = rows.shape
    sides = [side for side in shape if side > 1]
    if len(sides) > 1:
        width = sides[-1]
    else:
        width = cells if cells <= _LONGEST_STRIP else math.ceil(math.sqrt(cells))
    pictures = np.full((count, math.ceil(cells / width) * width, 3), _BACKGROUND, np.uint8)
    pictures[:, :cells] = shades[..., np.newaxis]
    return pictures.reshape(count, -1, width, 3)
