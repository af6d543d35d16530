"""Forecasts a short series by Bayesian averaging over structural Gaussian processes.

A series is the sum of a level, a linear trend, a season, an Ornstein-Uhlenbeck process (a random
walk if its time scale is long), a smooth Matern process, and noise. Time is measured in spans of
the series, which runs from -1 to 0.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array

_HARMONICS = np.arange(1, 9)
_SPECTRUM = _HARMONICS**-3.0 / (_HARMONICS**-3.0).sum()
_WALK_TIMES, _SMOOTH_TIMES = np.geomspace(0.005, 5, 10), np.geomspace(0.5, 4, 4)
_TEMPERATURE = 2  # of the likelihood, since no real series is exactly one of these processes
_PRIOR_SIZE, _POSTERIOR_SIZE = 256, 32


class SeriesForecast(NamedTuple):
    """Each array has a column for each series."""

    means: Array  # at the horizons, without the season
    variances: Array  # at the horizons
    seasons: Array  # at the times that were asked for


def _sample_prior() -> tuple[Array, Array]:
    """Each process's variance for each kernel, and its noise, relative to the series' variance."""
    u = np.arange(1, _PRIOR_SIZE + 1) * np.sqrt([[2], [3], [5], [7], [11], [13], [17]]) % 1
    season, trend = 10 ** (3 * u[0] - 2.3), (u[1] < 0.75) * 12.0
    walk, smooth = 10 ** (4 * u[2] - 2.3), (u[3] < 0.5) * 10 ** (5 * u[3] - 2)
    walks, smooths = (
        variance[:, None] * np.eye(len(times))[(choice * len(times)).astype(int)]
        for variance, choice, times in ((walk, u[4], _WALK_TIMES), (smooth, u[5], _SMOOTH_TIMES))
    )
    level = np.full(_PRIOR_SIZE, 10.0)
    return np.column_stack([season, level, trend, walks, smooths]), 10 ** (3 * u[6] - 3)


def _compute_kernels(a: Array, b: Array, frequency: float) -> Array:
    """(kernels, len(a), len(b)). The first is the season's."""
    distances = abs(a[:, None] - b)
    season = np.cos(2 * np.pi * frequency * distances[..., None] * _HARMONICS) @ _SPECTRUM
    smooth = distances / _SMOOTH_TIMES[:, None, None]
    return np.concatenate(
        [
            [season if frequency else 0 * season, np.ones_like(season), np.outer(a + 0.5, b + 0.5)],
            np.exp(-distances / _WALK_TIMES[:, None, None]),
            (1 + smooth) * np.exp(-smooth),
        ]
    )


def _compute_costs(covariances: Array, values: Array) -> Array:
    """(processes, series): -2 log likelihood at the best amplitude, less that of the likeliest."""
    count, width = values.shape
    bordered = np.zeros((len(covariances), count + width, count + width))
    bordered[:, :count, :count], bordered[:, count:, :count] = covariances, values.T
    bordered[:, count:, count:] = 1e12 * np.eye(width)
    factors = np.linalg.cholesky(bordered)  # its last rows are the whitened values
    log_determinants = 2 * np.log(np.diagonal(factors, 0, 1, 2)[:, :count]).sum(axis=1)
    squares = np.square(factors[:, count:, :count]).sum(axis=2)
    costs = log_determinants[:, None] + count * np.log(squares + 1e-30)
    relative: Array = costs - costs.min(axis=0)
    return relative


def forecast_series(
    times: Array,
    values: Array,
    noise: Array,
    horizons: Array,
    season_times: Array,
    frequency: float,
) -> SeriesForecast:
    """`values` and `noise`, their known error variances, have the shape (times, series).

    `frequency` is the season's, or zero for none.
    """
    offsets, scales, count = values.mean(axis=0), values.std(axis=0) + 1e-12, len(times)
    values, (processes, nuggets) = (values - offsets) / scales, _sample_prior()
    covariances = np.tensordot(processes, _compute_kernels(times, times, frequency), 1)
    covariances[:, range(count), range(count)] += np.median(noise / scales**2, 1) + nuggets[:, None]
    likeliest = np.argsort(_compute_costs(covariances, values[:, :8]).min(axis=1))[:_POSTERIOR_SIZE]
    processes, nuggets, covariances = (a[likeliest] for a in (processes, nuggets, covariances))

    inverses = np.linalg.inv(covariances)
    coefficients = inverses @ values
    amplitudes = (values * coefficients).sum(axis=1, keepdims=True) / count + 1e-30
    costs = np.linalg.slogdet(covariances)[1][:, None, None] + count * np.log(amplitudes)
    weights = np.exp((costs.min(axis=0) - costs) / (2 * _TEMPERATURE))
    weights /= weights.sum(axis=0)

    kernels = _compute_kernels(horizons, times, frequency)
    cross = np.tensordot(processes, kernels, 1)
    prior = processes @ np.diagonal(_compute_kernels(horizons, horizons, frequency), 0, 1, 2)
    variances = (prior + nuggets[:, None] - (cross @ inverses * cross).sum(axis=2))[..., None]
    totals = cross @ coefficients
    variances = amplitudes * variances + (totals - (weights * totals).sum(axis=0)) ** 2
    seasonal = (weights * processes[:, :1, None] * coefficients).sum(axis=0)
    return SeriesForecast(
        offsets + scales * ((weights * totals).sum(axis=0) - kernels[0] @ seasonal),
        scales**2 * (weights * variances).sum(axis=0).clip(0),
        scales * (_compute_kernels(season_times, times, frequency)[0] @ seasonal),
    )
