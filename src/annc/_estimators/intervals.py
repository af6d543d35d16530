"""Prediction intervals by cross-conformal prediction, with locally weighted scores.

See Lei and others, arXiv 1604.04173. A small network predicts the size of a row's out-of-fold
error. Rows that it has not seen give the distribution of the errors over those sizes.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._nn.embedding import EmbeddedNetwork, count_inputs
from .._nn.encoded import Encoded
from .._utils.arrays import Array
from .dataset import EncodedRows
from .error_sizes import append_predictions, fit_error_sizes
from .folds import OutOfFold

_MAX_ROWS, _MAX_CELLS = 40_000, 1 << 24
_STORED_SCORE_COUNT = 1000
_MISS_RATES = np.linspace(0, 1, 101)  # 1 - coverage


@dataclass(frozen=True, eq=False)
class Intervals:
    """All in the networks' units."""

    sizes: EmbeddedNetwork  # from the encoded row and its predictions
    limits: Array  # (2, outputs): the least and the greatest size in training
    scores: list[Array]  # for each output: evenly spaced quantiles of the errors over their sizes
    counts: list[int]  # the rows behind each
    tails: Array  # (outputs, miss rates): the fraction of the scores to cut off at each end
    power: float = 0.0  # of the prediction, which is a factor of the size

    def is_valid(self, width: int, output_count: int) -> bool:
        assert self.sizes.embedding is not None
        network, fields = self.sizes.network, self.sizes.embedding.fields
        return (
            (network.sizes[0], network.sizes[-1], network.dtype)
            == (count_inputs(fields), output_count, np.dtype("f4"))
            and all(f.kind in ("direct", "lookup") for f in fields)
            and all(
                f.column + (f.width if f.kind == "direct" else 1) <= width + output_count
                for f in fields
            )
            and self.limits.shape == (2, output_count)
            and bool((self.limits >= 0).all())
            and len(self.scores) == len(self.counts) == output_count
            and all(len(scores) > 0 and (np.diff(scores) >= 0).all() for scores in self.scores)
            and min(self.counts) > 0
            and self.tails.shape == (output_count, len(_MISS_RATES))
            and bool(((self.tails >= 0) & (self.tails <= 0.5)).all())
        )

    def compute_bounds(self, encoded: Encoded | None, predictions: Array, coverage: float) -> Array:
        """(2, rows, outputs)."""
        sizes = self.sizes.predict(append_predictions(encoded, predictions)).clip(*self.limits)
        ends = []
        for scores, count, tails in zip(self.scores, self.counts, self.tails, strict=True):
            tail = max(np.interp(1 - coverage, _MISS_RATES, tails), (1 - coverage) / 2)
            ends.append(
                [
                    -compute_upper_score(-scores[::-1], count, tail),
                    compute_upper_score(scores, count, tail),
                ]
            )
        bounds: Array = (
            predictions + np.transpose(ends)[:, None] * sizes * abs(predictions) ** self.power
        )
        return bounds


def compute_upper_score(scores: Array, count: int, tail: float) -> float:
    """The score that a new one exceeds with that probability. The kth of n is at k / (n + 1)."""
    levels = np.linspace(1, count, len(scores)) / (count + 1)
    score = float(np.interp(1 - tail, levels, scores))
    excess, top = -math.log(tail * (count + 1)), scores[-2 - len(scores) // 10 :]
    if excess > 0 and len(top) > 1:  # too few rows, so the top tenth goes on as an exponential
        score += excess * (top[1:].mean() - top[0])
    return score


def compute_quantiles(scores: Array, weights: Array) -> Array:
    """Evenly spaced from the least to the greatest. With equal weights and few scores, those."""
    order = np.argsort(scores)
    middles = np.cumsum(weights[order]) - weights[order] / 2
    levels = np.linspace(middles[0], middles[-1], min(len(scores), _STORED_SCORE_COUNT))
    quantiles: Array = np.maximum.accumulate(np.interp(levels, middles, scores[order]))
    return quantiles


def _compute_tails(scores: Array, weights: Array, targets: Array, low: float, high: float) -> Array:
    """Half of each miss rate, unless targets lie at a bound.

    An interval is clipped to the bounds, so it cannot miss those on the outer side, and more of the
    scores must be cut off.
    """
    if not ((targets <= low) | (targets >= high)).any():
        return _MISS_RATES / 2
    order = np.argsort(scores)
    levels = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    below = np.where(targets[order] >= high, 0.5, levels)
    above = np.where(targets[order] <= low, 0.5, 1 - levels)
    max_tails = compute_quantiles(np.minimum(below, above).clip(max=0.5), weights[order])
    return np.interp(_MISS_RATES, np.linspace(0, 1, len(max_tails)), max_tails)


def fit_intervals(
    members: list[EmbeddedNetwork],
    data: EncodedRows,
    outputs: OutOfFold,
    bounds: Array,
    power: float,
    epoch_count: int,
    generator: np.random.Generator,
) -> Intervals | None:
    """`outputs` are for rows of `data`. `bounds` are the targets'.

    A size network learns from each half of the rows, and scores the other. One of them is kept.
    """
    count = max(256, min(_MAX_ROWS, _MAX_CELLS // (data.encoder.width + len(bounds[0]))))
    rows, _, predictions, deviations = (array[:count] for array in outputs)
    targets, weights = data.targets[rows], data.get_cell_weights(rows)
    halves = np.array_split(np.arange(len(rows)), 2)
    if not all(weights[half].any() for half in halves) or not weights.any(axis=0).all():
        return None
    fields = members[0].embedding.fields if members[0].embedding else ()
    inputs = append_predictions(data.encode(rows) if fields else None, predictions)
    residuals, sizes = (
        np.nan_to_num(targets - predictions),
        np.maximum(abs(predictions) ** power, 1e-30),
    )
    errors = residuals / sizes / (np.average(abs(residuals) / sizes, 0, weights) + 1e-30)
    for trained, scored in halves, halves[::-1]:
        model, limits = fit_error_sizes(
            fields, inputs.take(trained), errors[trained], weights[trained], epoch_count, generator
        )
        # At one geometric mean, the chance difference between the halves' errors cancels.
        predicted = model.predict(inputs.take(scored)).clip(*limits)
        typical_size = np.exp(np.log(predicted).mean(axis=0))
        sizes[scored] *= predicted / typical_size
    sizes *= typical_size
    scores = residuals / sizes
    # The mean of all the members errs less than a row's few. That correction would move a target
    # at a bound to the other side of its interval's end, so such outputs go without.
    ratios = outputs.average_shared(deviations / sizes) / (abs(scores).mean(axis=0) + 1e-30)
    ratios = ratios.clip(max=1) * ~((targets <= bounds[0]) | (targets >= bounds[1])).any(axis=0)
    scores *= np.sqrt(
        1 - np.square(ratios) * outputs.compute_excess_fractions(len(members))[:count]
    )
    quantiles, tails = [], []
    for output, is_present in enumerate(weights.T > 0):
        columns = [array[is_present, output] for array in (scores, weights, targets)]
        quantiles.append(compute_quantiles(*columns[:2]))
        tails.append(_compute_tails(*columns, *bounds[:, output]))
    # Uneven weights leave fewer rows' worth.
    counts = np.round(weights.sum(axis=0) ** 2 / np.square(weights).sum(axis=0)).astype(int)
    return Intervals(model, limits, quantiles, counts.tolist(), np.array(tails), power)
