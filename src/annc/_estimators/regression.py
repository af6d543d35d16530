"""Real targets: their units, their bounds, and what the outputs predict of them."""

import math
from copy import replace
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._nn.losses import QuantileLoss, loss_definition
from .._sklearn.labels import as_target_matrix
from .._tabular.config import CONFIG
from .._tabular.transforms.ramps import MAX_VALUE, compute_center_and_spread
from .._utils.arrays import Array, as_numbers, check_values
from .._utils.checks import check_choice, must_be, require_consistent
from .stages import InverseAsinh

# Huber's loss turns linear at one scaled unit. Much further out, outliers still pull the fit.
_MAX_SCALED_TARGET = 1e6
_MIN_SCALED_TARGET = 1e-30  # of a positive one under a log link
_CONSTANT_SCALE = 1e-9  # relative to a constant target, which is then predicted exactly


@dataclass(frozen=True)
class Regression:
    """The networks learn `(y - offsets) / scales`. Each array has an entry for each output."""

    offsets: Array
    scales: Array
    log_link: bool = False  # the output activation is exp
    bounds: Array | None = None  # (2, outputs): the lowest and the highest prediction
    quantiles: tuple[float, ...] | None = None  # a list of them gives each target that many outputs
    # For a loss that estimates a quantile, which no increasing transform changes. Scaled targets
    # are compressed to `asinh_scale * asinh(z / asinh_scale)`, so that any size is within reach.
    asinh_scale: float | None = None

    def __post_init__(self) -> None:
        vars(self).update(offsets=self.offsets.astype(float), scales=self.scales.astype(float))
        is_sound = self.offsets.shape == self.scales.shape and (self.scales > 0).all()
        require_consistent(is_sound and not (self.log_link and self.offsets.any()), "scales")
        require_consistent(self.quantiles != () and self.outputs % self.repeats == 0, "quantiles")
        if (bounds := self.bounds) is not None:
            require_consistent(
                bounds.shape == (2, self.outputs) and (bounds[0] <= bounds[1]).all(), "bounds"
            )

    @classmethod
    def unscaled(cls, targets: int, loss: str | QuantileLoss = "squared_error") -> Self:
        listed = loss.quantile if isinstance(loss, QuantileLoss) else None
        quantiles = listed if isinstance(listed, tuple) else None
        outputs = targets * len(quantiles or "1")
        log_link = loss_definition(loss).activations == ("exp",)
        asinh_scale = CONFIG.robust_scale if _is_robust(loss) else None
        return cls(np.zeros(outputs), np.ones(outputs), log_link, None, quantiles, asinh_scale)

    @property
    def activation(self) -> str:
        return "exp" if self.log_link else "linear"

    @property
    def outputs(self) -> int:
        return len(self.offsets)

    @property
    def repeats(self) -> int:
        """The outputs of each target."""
        return len(self.quantiles) if self.quantiles else 1

    def read(self, y: Any, rows: int) -> Array:
        """(rows, outputs). With several targets, NaN is a missing cell."""
        values = as_numbers(as_target_matrix(y, rows, self.outputs // self.repeats), "y")
        if not np.isfinite(values).all():
            present = np.where(np.isnan(values), 0, values) if values.shape[1] > 1 else values
            check_values(present, "y", np.dtype(np.float64))
        return values.astype(np.float64).repeat(self.repeats, axis=1)

    def admits(self, given: Array) -> bool:
        return given.ndim == 2 and not np.isinf(given).any()

    def summarize(self, targets: Array, max_width: int) -> Array:
        columns = targets[:, :: self.repeats][:, :max_width].astype(np.float64)
        return np.nan_to_num(columns, nan=self.log_link).clip(-5, 5)

    def check_informative(self, values: Array) -> None:
        is_informative = values > 0 if self.log_link else ~np.isnan(values)
        for output in np.flatnonzero(~is_informative.any(axis=0)):
            expected = "positive value" if self.log_link else "value"
            raise ValueError(f"y has no {expected} in column {output // self.repeats}")

    def fit_units(
        self, values: Array, weights: Array | None, loss: str | QuantileLoss
    ) -> Regression:
        units = []
        for column in values.T:
            is_present = ~np.isnan(column)
            present_weights = None if weights is None else weights[is_present] / weights.max()
            units.append(
                _fit_units(column[is_present], present_weights, loss)
                if is_present.any()
                else (0, 1)
            )
        offsets, scales = np.transpose(units)
        return replace(self, offsets=offsets, scales=scales)

    def shaped(self, outputs: Array) -> Array:
        """As `predict` returns them. Sorting uncrosses quantiles, and lowers their loss."""
        if self.quantiles:
            ranks = np.argsort(np.argsort(self.quantiles))
            outputs = np.sort(outputs.reshape(len(outputs), -1, self.repeats))[..., ranks]
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def fit_bounds(self, target_range: Any, values: Array, is_first: bool = True) -> Regression:
        """Settles `target_range`. Later rows can only take an automatic bound away."""
        if isinstance(target_range, str):
            check_choice("target_range", target_range, ("auto",), "a pair (low, high) or None")
            earlier = np.zeros(self.outputs, bool) if self.bounds is None else self.bounds[0] == 0
            stays = np.array(list(map(_piles_up_at_zero, values.T))) if is_first else earlier
            lows = np.where(stays & ~(values < 0).any(axis=0), 0, -np.inf)
            bounds = np.array([lows, np.full(self.outputs, np.inf)]) if (lows == 0).any() else None
        else:
            bounds = None
            if target_range is not None:
                bounds = _as_bounds(target_range, self.outputs // self.repeats).repeat(
                    self.repeats, 1
                )
        return self if np.array_equal(bounds, self.bounds) else replace(self, bounds=bounds)  # type: ignore[arg-type]

    @property
    def target_range(self) -> tuple[Any, Any] | None:
        """Each end is one number, or one for each target if those differ."""
        if self.bounds is None:
            return None
        low, high = (
            float(each[0]) if (each == each[0]).all() else each[:: self.repeats].copy()
            for each in self.bounds
        )
        return low, high

    def get_bounds(self) -> Array:
        if self.bounds is None:
            return np.full((2, self.outputs), [[-np.inf], [np.inf]])
        return np.ascontiguousarray(self.bounds, float)

    def get_scaled_bounds(self) -> Array:
        """(2, outputs), as `encode` gives them. With a log link, no target is below zero."""
        return self.encode(self.get_bounds().clip(0 if self.log_link else None))

    def compress(self, scaled: Array) -> Array:
        scale = self.asinh_scale
        return scale * np.arcsinh(scaled.clip(-1e30, 1e30) / scale) if scale else scaled

    def expand(self, outputs: Array) -> Array:
        return InverseAsinh(self.asinh_scale).invert(outputs) if self.asinh_scale else outputs

    def encode(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = self.compress((values - self.offsets) / self.scales)
        if self.log_link:
            scaled = np.where(values > 0, scaled.clip(_MIN_SCALED_TARGET), scaled)
        return np.clip(scaled, -_MAX_SCALED_TARGET, _MAX_SCALED_TARGET).astype(np.float32)


def _is_robust(loss: str | QuantileLoss) -> bool:
    return isinstance(loss, QuantileLoss) or loss_definition(loss).is_robust


def _fit_units(
    values: Array, weights: Array | None, loss: str | QuantileLoss
) -> tuple[float, float]:
    """The offset and the scale of one target."""
    size = abs(values).max()  # dividing by it keeps the squares within float64
    size = 1 if size < 1e-290 else size
    relative = values / size
    if loss_definition(loss).activations == ("exp",):
        return 0, np.average(relative, weights=weights) * size or 1
    if not np.ptp(relative):
        return values[0], _CONSTANT_SCALE * size
    if _is_robust(loss):
        center, spread = compute_center_and_spread(np.sort(values).clip(-MAX_VALUE, MAX_VALUE))
        return center, (spread or size) / CONFIG.robust_scale
    return relative.mean() * size, relative.std() * size


def _piles_up_at_zero(values: Array) -> bool:
    """Whether a target that is never negative seems held there, as prices and counts are."""
    ordered = np.sort(values[~np.isnan(values)])
    if not (count := len(ordered)):
        return False
    if np.count_nonzero(ordered == 0) >= max(2, count / 200):
        return True
    # The mirror image of its upper tail lies well below zero, even if the median is too low.
    median = ordered[min(count - 1, count // 2 + math.isqrt(count))]
    return bool(ordered[count - 1 - count // 200] / CONFIG.tail_over_median > median)


def _as_bounds(target_range: Any, outputs: int) -> Array:
    expected = "'auto', None or a pair (low, high) with low <= high"
    try:
        low, high = target_range
        ends = -np.inf if low is None else low, np.inf if high is None else high
        bounds = np.array([np.broadcast_to(as_numbers(end, ""), outputs) for end in ends], float)
    except TypeError, ValueError:
        raise ValueError(must_be("target_range", expected, target_range)) from None
    if not ((bounds[0] <= bounds[1]) & (bounds[0] < np.inf) & (bounds[1] > -np.inf)).all():
        raise ValueError(must_be("target_range", expected, target_range))
    return bounds
