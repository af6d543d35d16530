"""Finds the offset and scale of each column. They follow any change of its unit or origin."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from .. import _kernels
from .._utils.arrays import Array, check_values
from .dataset import Dataset
from .scaling import MIN_SCALE, Scaling

# A centred column with such a scale learns about as well as it would standardised, so it is left
# alone. Then the losses of ordinary data are in its own units.
_STANDARD_INPUTS, _STANDARD_TARGETS = (1 / 2, 1.5), (1 / 3, 2.0)
_FLOAT32_OUTPUTS = 10.0  # targets within this factor of unit scale need no more than float32
_POLARIZED = 0.7
_SUSPECT_DEVIATIONS = 4.0  # beyond these, a column's extreme may be an outlier
_TAIL, _FENCE = 0.05, 3.0  # an outlier is this many widths outside the rows between the tails
_SAMPLE_CELLS, _SAMPLE_ROWS = 1 << 18, (256, 2048)


class _Columns(NamedTuple):
    """Statistics of each column."""

    least: Array
    greatest: Array
    radius: Array
    mean: Array
    deviation: Array  # zero where the column is constant
    # These two are of the values mapped to [-1, 1], which cannot overflow.
    unit_mean: Array  # its magnitude
    unit_variance: Array

    @classmethod
    def of(cls, least: Array, greatest: Array, unit_mean: Array, unit_square: Array) -> _Columns:
        middle, radius = _middle_and_radius(least, greatest)
        mean, variance = middle + radius * unit_mean, np.maximum(unit_square - unit_mean**2, 0)
        deviation = radius * np.sqrt(variance)
        # Variation in the last bits of a double is rounding, and must not be magnified.
        varies = deviation > np.maximum(1e-15 * abs(mean), MIN_SCALE)
        return cls(
            least, greatest, radius, mean, deviation * varies, abs(unit_mean), variance * varies
        )


def _middle_and_radius(least: Array, greatest: Array) -> tuple[Array, Array]:
    return least / 2 + greatest / 2, np.maximum(greatest / 2 - least / 2, 1e-300)


def _describe(table: Array, name: str, dataset: Dataset, dtype: np.dtype[Any]) -> _Columns:
    summarize = _kernels.load_float64().summarize_columns
    ones = np.ones(table.shape[1])
    least, greatest, sums, _ = summarize(table, 0 * ones, ones, dataset.weights)
    if not (np.isfinite(sums).all() and max(greatest.max(), -least.min()) <= np.finfo(dtype).max):
        check_values(
            table if dataset.weights is None else np.where(dataset.weights, table, 0), name, dtype
        )
    middle, radius = _middle_and_radius(least, greatest)
    moments = summarize(table, middle, 1 / radius, dataset.weights)[2:] / len(table)
    return _Columns.of(least, greatest, *moments)


def _sample_rows(dataset: Dataset, columns: int) -> Array:
    """Random ones, since evenly spaced ones could miss a part of each cycle."""
    counted = None if dataset.weights is None else np.flatnonzero(dataset.weights)
    total = len(dataset.inputs if counted is None else counted)
    count = int(np.clip(_SAMPLE_CELLS // columns, *_SAMPLE_ROWS))
    rows = np.arange(total) if total <= count else np.random.default_rng(0).choice(total, count)
    return rows if counted is None else counted[rows]


def _fences(sample: Array) -> tuple[Array, Array]:
    """Cells at the median are not counted, so that a column's being mostly blank is no matter."""
    median = np.sort(sample, axis=0)[len(sample) // 2]
    others = np.sort(np.where(sample == median, np.nan, sample), axis=0)  # NaN comes last
    count = (sample != median).sum(axis=0)
    tail = (_TAIL * count).astype(np.intp)
    low, high = np.take_along_axis(others, np.array([tail, count - 1 - tail]), axis=0)
    low, high = np.fmin(low, median), np.fmax(high, median)
    reach = np.where(count >= 1 / _TAIL, _FENCE * (high - low), np.inf)
    return low - reach, high + reach


def _without_outliers(columns: _Columns, table: Array, dataset: Dataset) -> _Columns:
    """Columns that have outliers are described again, from the other values of a sample."""
    farthest = 1 + columns.unit_mean
    is_suspect = farthest**2 > _SUSPECT_DEVIATIONS**2 * columns.unit_variance
    if not len(suspects := np.flatnonzero(is_suspect & (columns.deviation > 0))):
        return columns
    rows = _sample_rows(dataset, len(suspects))
    sample = table[np.ix_(rows, suspects)].astype(np.float64)
    low, high = _fences(sample)
    chosen = (columns.least[suspects] < low) | (columns.greatest[suspects] > high)
    if not chosen.any():
        return columns
    weights = 1.0 if dataset.weights is None else dataset.weights[rows]
    weights = (((sample >= low) & (sample <= high)) * weights)[:, chosen]
    sample = np.where(weights > 0, sample[:, chosen], np.nan)
    least, greatest = np.fmin.reduce(sample), np.fmax.reduce(sample)
    middle, radius = _middle_and_radius(least, greatest)
    unit = np.nan_to_num((sample - middle) / radius)
    moments = ((weights * unit**power).sum(axis=0) / weights.sum(axis=0) for power in (1, 2))
    revised = np.array(columns)
    revised[:, suspects[chosen]] = _Columns.of(least, greatest, *moments)
    return _Columns(*revised)


def _describe_targets(dataset: Dataset, dtype: np.dtype[Any]) -> tuple[_Columns, _Columns]:
    """With and without their outliers. Each column goes by its own weights."""
    weights = dataset.weights
    if weights is None or weights.shape[1] == 1:
        columns = _describe(dataset.targets, "y", dataset, dtype)
        return columns, _without_outliers(columns, dataset.targets, dataset)
    targets, found = dataset.counted_targets(0), []
    check_values(targets, "y", dtype)
    for column, own in zip(targets.T[..., None], weights.T[..., None], strict=True):
        alone = Dataset(column, column, own / own.mean() if own.any() else None)
        found.append(_describe_targets(alone, dtype))
    whole, typical = np.concatenate(found, axis=-1)
    return _Columns(*whole), _Columns(*typical)


def _offsets_and_scales(columns: _Columns, standard: tuple[float, float]) -> tuple[Array, Array]:
    offset, deviation, varies = columns.mean, columns.deviation, columns.deviation > 0
    # Where nearly all values lie at one end, the deviation would make the others enormous. Their
    # typical distance from that end is the variance over the mean's.
    distance = columns.unit_variance / np.maximum(1 - columns.unit_mean, 1e-15)
    scale = np.maximum(deviation, columns.radius * np.minimum(distance, 2))
    is_standard = (scale >= standard[0]) & (scale <= standard[1]) & (abs(offset) <= scale / 2)
    # The variance over its Bhatia-Davis bound is 1/3 for uniform values, and 1 for two values.
    polarization = columns.unit_variance / np.maximum(1 - columns.unit_mean**2, 1e-15)
    # Flags, and pixels that are mostly blank or full, span one unit. Flags become 0 and 1.
    scale = np.where(polarization > _POLARIZED, 2 * columns.radius, scale)
    offset = np.where(polarization > 1 - 1e-6, columns.least, offset)
    is_standard = np.where(varies, is_standard, abs(offset) <= 1)
    scale = np.where(varies, scale, abs(offset)).clip(MIN_SCALE, np.finfo(np.float64).max)
    return np.where(is_standard, 0.0, offset), np.where(is_standard, 1.0, scale)


def _needs_float64(targets: _Columns) -> bool:
    size, deviation = abs(targets.mean), targets.deviation
    is_narrow = (2 * targets.radius < 1 / _FLOAT32_OUTPUTS) | (deviation < size / _FLOAT32_OUTPUTS)
    is_large = np.hypot(size, deviation) > _FLOAT32_OUTPUTS
    return bool((is_large | ((deviation > 0) & is_narrow)).any())


def fit_scaling(
    scaling: Scaling, dataset: Dataset, parts: Collection[str], dtype: np.dtype[Any], is_exp: bool
) -> Scaling:
    """`scaling`, with its "inputs", its "outputs" or both found from the dataset."""
    input_map = scaling.input_offset, scaling.input_scale
    output_map, is_wide = (scaling.output_offset, scaling.output_scale), scaling.float64_outputs
    with np.errstate(all="ignore"):
        if "inputs" in parts:
            by_row = dataset
            if dataset.weights is not None:
                by_row = dataset._replace(weights=dataset.weights.mean(axis=1, keepdims=True))
            inputs = _describe(dataset.inputs, "X", by_row, dtype)
            typical = _without_outliers(inputs, dataset.inputs, by_row)
            input_map = _, scale = _offsets_and_scales(typical, _STANDARD_INPUTS)
            if (is_constant := inputs.deviation == 0).any() and not is_constant.all():
                # A constant column may vary later, and most likely does so as the others do.
                scale[is_constant] = scale[is_constant].clip(np.median(scale[~is_constant]))
        if "outputs" in parts:
            targets, typical = _describe_targets(dataset, dtype)
            offset, scale = _offsets_and_scales(typical, _STANDARD_TARGETS)
            if is_exp:  # the starting network then predicts about the mean
                low, high = _STANDARD_TARGETS
                is_standard = (targets.mean < MIN_SCALE) | (
                    targets.mean.clip(low, high) == targets.mean
                )
                offset, scale = 0 * offset, np.where(is_standard, 1.0, targets.mean)
            output_map = offset, scale
            is_wide = bool(offset.any() or (scale != 1).any()) and _needs_float64(targets)
    return Scaling(*input_map, *output_map, is_wide)
