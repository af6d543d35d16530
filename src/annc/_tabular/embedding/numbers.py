"""Piecewise-linear embeddings of numbers (Gorishniy and others, arXiv 2203.05556).

Many bins let a network turn sharply, but on a smooth function they only let it fit the noise.
"""

from copy import replace
from typing import NamedTuple

import numpy as np

from ..._nn.embedding import Field
from ..._utils.arrays import Array
from ..config import CONFIG
from ..encoder import Encoder
from ..parsing.dates import DateParser
from ..statistics import (
    compute_additive_residuals,
    compute_linear_residuals,
    compute_signal_fraction,
)
from ..transforms.base import compile_transforms
from ..transforms.dense import Code
from ..transforms.derived import Lookup, Sine
from ..transforms.ramps import Profile, select_rank
from .fields import FieldChoice, create_lookup


def create_random_walk(generator: np.random.Generator, row_count: int, width: int) -> Array:
    """Random features of a number, which vary at every scale down to a bin."""
    walk: Array = generator.normal(0, (row_count or 1) ** -0.5, (row_count, width)).cumsum(axis=0)
    centered: Array = walk - walk.sum(axis=0) / (row_count or 1)
    return centered


class _Ranks(NamedTuple):
    """A sample of an encoded column, which runs from 0 to `max_bins`."""

    column: int
    values: Array
    max_bins: int

    def get_indices(self, bin_count: int) -> Array:
        """The nearest row of a table with up to `bin_count` bins."""
        stride = np.float32(min(1, bin_count / self.max_bins))
        return np.where(self.values < 0, 0, 1.5 + self.values * stride).astype(np.intp)

    def create_field(self, bin_count: int, width: int, rate: float) -> Field:
        bin_count = min(bin_count, self.max_bins)
        indices, width = self.get_indices(bin_count), min(width, bin_count)
        field = create_lookup(self.column, width, indices, bin_count + 2, rate)
        return replace(field, stride=bin_count / self.max_bins)


def select_number_fields(
    encoder: Encoder, profiles: dict[int, Profile], sample: Array, targets: Array, size: int
) -> tuple[Encoder, list[FieldChoice]]:
    """A column gets more bins only where they explain what fewer have left in the targets.

    `sample` has the shape (columns of values, rows).
    """
    smooth_bins, curved_bins, fine_bins = CONFIG.bin_counts
    limits = {DateParser: curved_bins, Sine: CONFIG.season_bins, Lookup: 0}
    steps = []
    for index in encoder.ramps if size else ():
        limit = limits.get(type(encoder.producers[index]), fine_bins)
        limit = min(limit, sample.shape[1] // CONFIG.rows_per_bin)
        if step := select_rank(index, profiles[index], limit):
            steps.append(step)
    if not steps:
        return encoder, []
    transforms = list(encoder.transforms or ())
    size = min(size, size * CONFIG.embedded_column_count // len(steps))
    ranks = compile_transforms(steps, len(sample)).run(sample.T).T
    columns = [_Ranks(0, r, len(step.knots) - 1) for r, step in zip(ranks, steps, strict=True)]
    levels = [(sample[t.column] + 1).astype(np.intp) for t in transforms if isinstance(t, Code)]
    curved = [column.get_indices(curved_bins) for column in columns]
    after_curves = after_cubics = compute_additive_residuals(targets, levels + curved)
    if size > 1:
        ramps = [ramp for step in steps for ramp in encoder.ramps[step.column]]
        scaled = compile_transforms(ramps, len(sample)).run(sample.T).T
        unit = np.array([2 * column.values / column.max_bins - 1 for column in columns])
        features = [scaled, unit, unit**2, unit**2 * unit]
        after_cubics = compute_linear_residuals(
            compute_additive_residuals(targets, levels), features
        )
    choices: list[FieldChoice] = []
    for step, column, indices in zip(steps, columns, curved, strict=True):
        column, first = column._replace(column=len(transforms)), len(choices)
        if size > 1:
            count, rate = curved_bins, CONFIG.number_rate
            if not compute_signal_fraction(indices, after_cubics, CONFIG.weak_z):
                count, rate = smooth_bins, CONFIG.smooth_rate
            choices.append(FieldChoice(column.create_field(count, size, rate), create_random_walk))
        if column.max_bins > curved_bins and (
            fraction := compute_signal_fraction(column.get_indices(fine_bins), after_curves)
        ):
            choices.append(
                FieldChoice(column.create_field(fine_bins, 1, fraction * CONFIG.fine_rate))
            )
        if len(choices) > first:
            transforms.append(step)
    return replace(encoder, transforms=transforms), choices
