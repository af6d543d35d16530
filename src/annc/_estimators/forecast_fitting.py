"""Fits a `Forecast`.

What the networks learned about a date, averaged over rows, plus their mean residual at that date,
is a series. A time-series model continues it, and the stage adds what the networks then lack.
"""

from dataclasses import dataclass

import numpy as np

from .._tabular.config import CONFIG
from .._tabular.transforms.derived import YEAR, Sine
from .._tabular.transforms.ramps import Profile
from .._tabular.values import find_extremes
from .._utils.arrays import Array
from .._utils.time_series import forecast_series
from .dataset import EncodedRows
from .forecast import Forecast
from .model import TabularModel
from .regression import Regression

_BIN_COUNT, _PHASE_COUNT, _PROBE_COUNT = 96, 48, 32  # resolutions, and rows of each curve
_HORIZONS = np.r_[np.geomspace(1 / 256, 2, 28), 100]  # in spans; a trend ends at the last but one


def _apply_link(activation: str, outputs: Array) -> tuple[Array, Array]:
    """The outputs in link space, and their derivatives by that."""
    if activation == "linear":
        return outputs, np.ones_like(outputs)
    outputs = outputs.clip(1e-30)
    complements = (1 - outputs).clip(1e-7) if activation == "sigmoid" else 1
    return np.log(outputs / complements), outputs * complements


def fit_forecasts(
    model: TabularModel, data: EncodedRows, generator: np.random.Generator
) -> list[Forecast]:
    """One for each column of dates, and for each counter."""
    if not (columns := model.encoder.time_columns):
        return []
    rows = generator.permutation(len(data))[: CONFIG.max_sample_rows // 2]
    cells, targets = data.values.cells[rows].astype(float), data.targets[rows]
    outputs, weights = model.predict_mean(cells), data.get_cell_weights(rows)
    if isinstance(units := model.targets, Regression) and units.asinh_scale:
        # The residuals of a robust loss have outliers, and need not average zero.
        residuals = np.nan_to_num(units.expand(targets) - outputs)
        residuals = residuals.clip(*np.quantile(residuals, [0.1, 0.9], axis=0))
        residuals -= residuals.mean(axis=0)
    elif targets.ndim == 1:
        residuals = (targets[:, None] == np.arange(units.outputs)) - outputs
    else:
        residuals = np.nan_to_num(targets - outputs)
    slopes = _apply_link(units.activation, outputs)[1]
    history = _History(model, cells, weights * residuals, weights * slopes)
    maximums = find_extremes(data.values.cells)[1]
    return [*filter(None, (history.fit_forecast(column, maximums[column]) for column in columns))]


@dataclass(frozen=True)
class _History:
    """A sample of the training rows, in a random order."""

    model: TabularModel
    cells: Array
    residuals: Array  # times the rows' weights
    slopes: Array  # likewise: of the outputs, by their values in link space

    def compute_curves(self, column: int, dates: Array, seasons: Array | None) -> Array:
        """(dates, some rows, outputs) in link space. `seasons` sets the time of year."""
        encoder = self.model.encoder
        count = max(_PROBE_COUNT // len(encoder.time_columns), 4)  # keeps the total time linear
        points = np.repeat(self.cells[None, :count], len(dates), axis=0)
        points[..., column], sources = dates[:, None], encoder.value_sources
        for index, step in enumerate(encoder.producers):
            if seasons is not None and isinstance(step, Sine) and sources[index] == sources[column]:
                points[..., index] = step.apply(seasons)[:, None]
        outputs = self.model.predict_mean(points.reshape(-1, points.shape[-1]))
        return _apply_link(self.model.targets.activation, outputs)[0].reshape(*points.shape[:2], -1)

    def bin_residuals(self, dates: Array, start: float, end: float) -> tuple[Array, Array, Array]:
        """For each bin that has rows: its mean date, its residual in link space, and the noise."""
        rows = np.flatnonzero((start <= dates) & (dates <= end))
        bins = ((end - dates[rows]) / (end - start) * _BIN_COUNT).clip(max=_BIN_COUNT - 1)
        _, bins, counts = np.unique(bins.astype(int), return_inverse=True, return_counts=True)
        sums, information = np.zeros((2, len(counts), self.residuals.shape[1]))
        np.add.at(sums, bins, self.residuals[rows])
        np.add.at(information, bins, self.slopes[rows])
        information += 1e-3 * information.sum(axis=0) / _BIN_COUNT + 1e-30
        dispersions = np.square(self.residuals).sum(axis=0) / (self.slopes.sum(axis=0) + 1e-30)
        return (
            np.bincount(bins, dates[rows]) / counts,
            sums / information,
            dispersions / information,
        )

    def fit_forecast(self, column: int, last_date: float) -> Forecast | None:
        dates = np.r_[self.cells[:, column], last_date]
        if not len(distinct := np.unique(dates[~np.isnan(dates)])):
            return None
        _, start, end = Profile.from_sample(distinct)
        if np.mean((distinct < start) | (distinct > end)) > 2 * CONFIG.max_value_weight:
            start, end = distinct[0], distinct[-1]  # too many to be outliers such as 9999-12-31
        if (span := end - start) < 1:
            return None
        times, residuals, noise = self.bin_residuals(dates[:-1], start, end)
        if len(times) < 2:
            return None

        # Over a few years, the networks cannot tell a season from drift, so the series includes it.
        is_date = column not in self.model.encoder.counters
        has_season = is_date and span < CONFIG.season_years * YEAR
        phases = np.linspace(0, YEAR, _PHASE_COUNT + 1 if has_season else 2)
        series = self.compute_curves(column, times, times if has_season else None).mean(axis=1)
        at_end = self.compute_curves(column, 0 * phases + end, phases if has_season else None)
        means, variances, seasons = forecast_series(
            (times - end) / span,
            series + residuals,
            noise,
            _HORIZONS.clip(max=_HORIZONS[-2]),
            (phases - end) / span,
            span / YEAR if has_season else 0,
        )
        level, activation = at_end.mean(axis=(0, 1)), self.model.targets.activation
        offsets = means - level if activation == "linear" else (means - level).clip(-20, 20)
        seasons += level - at_end.mean(axis=1)
        # Each row may also drift on its own, as a random walk with the steps it had in training.
        steps = np.diff(self.compute_curves(column, np.linspace(start, end, 9), None), axis=0)
        variances += CONFIG.walk_variance * len(steps) * steps.var(axis=(0, 1)) * _HORIZONS[:, None]

        knots, outliers = end + span * _HORIZONS, distinct[distinct > end][:1]
        count = np.count_nonzero(knots < outliers.min(initial=np.inf))
        offsets, variances, gates = (  # all are zero on training dates
            np.pad(table[:count], [(1, len(outliers)), (0, 0)])
            for table in (offsets, np.maximum.accumulate(variances), np.ones((count, 1)))
        )
        knots = np.r_[end, knots[:count], outliers]
        return Forecast(column, activation, knots, offsets, variances, gates, seasons)
