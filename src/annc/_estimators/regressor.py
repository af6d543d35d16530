"""MLPRegressor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, cast, overload

import numpy as np

from .._nn.losses import LOSSES, QuantileLoss
from .._sklearn.labels import as_target_matrix
from .._tabular.config import CONFIG
from .._utils.arrays import Array, require
from .._utils.checks import check_choice, check_flag, check_number
from .docstrings import with_shared_sections
from .mlp import MLP
from .parameters import get_thread_count
from .regression import Regression
from .sample import as_row_weights
from .targets import Targets


@with_shared_sections
@dataclass(eq=False, repr=False, kw_only=True)
class MLPRegressor(MLP):
    """A small ensemble of networks that learns one or more real targets from a raw table.

    The table may hold numbers, text, categories, booleans, dates and missing cells, and needs no
    scaling or encoding. The targets may be in any units. See :doc:`/estimators` and
    :doc:`/uncertainty`.

    Parameters
    ----------
    %(parameters)s
    loss : str, default "squared_error"
        Or "huber" or "absolute_error", which resist outlying targets; "poisson" for counts and
        rates; "gamma" for positive amounts; or "quantile".
    quantile : float or list of float, default 0.5
        For that loss. A list gives a column of predictions for each.
    target_range : tuple of (low, high), "auto" or None, default "auto"
        Bounds on the predictions. "auto" keeps them from being negative if the target piles up
        against zero, as prices and counts do: it is never negative, and either is often zero or has
        a tail over 2.3 times its median. A later negative target lifts that bound.

    Attributes
    ----------
    target_range_ : tuple or None
        The bounds in use.
    linear_weight_ : float
        The weight of a ridge regression beside the networks, as chosen on held-out rows. It is zero
        unless the loss is "squared_error" and `hidden_layer_sizes` is "auto".
    %(attributes)s

    Examples
    --------
    >>> flats = {"area": [40, 60, 80] * 20, "district": ["north", "centre"] * 30}
    >>> model = annc.MLPRegressor(random_state=0).fit(flats, [600, 900, 1200] * 20)
    >>> model.predict({"area": 60, "district": "North"}).round(-2)
    array([900.])
    """

    loss: str = "squared_error"
    quantile: float | Sequence[float] = 0.5
    target_range: tuple[Any, Any] | str | None = "auto"

    _KIND = "MLPRegressor"
    _TARGETS = (Regression,)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows, at a constant rate.

        It learns new levels and columns, and follows a change of scale.

        Parameters
        ----------
        X : table
            As for `fit`, or one record as a dict.
        y : array
            Their targets.
        sample_weight : array of shape (rows,), optional
            How much each row counts.

        Returns
        -------
        MLPRegressor
            This estimator.

        Raises
        ------
        ValueError
            If a cell or a target cannot be read. Nothing is changed.

        Examples
        --------
        >>> annc.MLPRegressor().partial_fit({"x": 1.5}, [3]).n_iter_
        1
        """
        return self._partial_fit(X, y, sample_weight)

    @overload
    def predict(self, X: Any, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Predict the targets.

        Parameters
        ----------
        X : table
            With the columns of training, or one record as a dict.
        return_std : bool, default False
            Whether to return the standard deviation among the networks too. It shows where the
            training rows left them unsure, and leaves out the noise in the target;
            `predict_interval` has both.

        Returns
        -------
        predictions : ndarray of shape (rows,) or (rows, targets)
            One record gives an array of one. A list of quantiles adds a last axis.
        std : ndarray
            Of the same shape, if it was asked for.

        Raises
        ------
        ValueError
            If a column is absent, or a cell cannot be read.

        Examples
        --------
        >>> model = annc.MLPRegressor(random_state=0).fit({"x": [1, 2] * 20}, [10, 20] * 20)
        >>> model.predict({"x": [2, 1]}).round()
        array([20., 10.])
        """
        model = self._model()
        targets: Regression = model.targets  # type: ignore[assignment]
        if not check_flag("return_std", return_std):
            return self._predict(model, X, targets.shaped)
        mean, spread = np.hsplit(self._predict(model, X, None), 2)
        return (mean := targets.shaped(mean)), spread.reshape(mean.shape)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """Predict bounds that hold a new row's target with a given probability.

        They are conformal intervals, whose width follows the noise from row to row and grows with a
        date's distance from the training range. The probability is an average over rows.

        Parameters
        ----------
        X : table
            As for `predict`.
        coverage : float, default 0.9
            Between 0 and 1. The rest is shared equally between the two sides.

        Returns
        -------
        lower : ndarray
            Shaped as ``predict(X)``.
        upper : ndarray
            Of the same shape.

        Raises
        ------
        ValueError
            If the model's last training was not a `fit` with held-out or validation rows.

        Examples
        --------
        >>> x, noise = np.random.default_rng(0).uniform(-10, 10, (2, 2000))
        >>> model = annc.MLPRegressor(random_state=0).fit({"x": x}, 50 + x + noise)
        >>> np.round(model.predict_interval({"x": 0}, coverage=0.95), -1).ravel()
        array([40., 60.])
        """
        model, coverage = self._model(), check_number("coverage", coverage, "(0, 1)")
        if model.intervals is None:
            raise ValueError(
                "predict_interval needs held-out rows, and this model's last training had none or "
                "too few: call fit again, with early stopping on at least "
                f"{CONFIG.min_validated_rows} rows or with validation=(X, y)"
            )
        table = self._read_for(model, X)
        ends = model.predict_interval(
            model.encoder.parse(table), get_thread_count(self.n_jobs), coverage
        )
        self._warn_if_unnamed(model, table)
        lower, upper = map(cast("Regression", model.targets).shaped, ends)
        return lower, upper

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute R², averaged over the targets.

        Of several quantiles, it rates the most central. Missing targets are left out.

        Parameters
        ----------
        X : table
            As for `predict`.
        y : array
            The true targets.
        sample_weight : array of shape (rows,), optional
            How much each row counts.

        Returns
        -------
        float
            1 for perfect predictions, and 0 for the targets' mean.

        Examples
        --------
        >>> model = annc.MLPRegressor(random_state=0).fit({"x": [1, 2] * 20}, [10, 20] * 20)
        >>> round(model.score({"x": [1, 2]}, [10, 20]), 1)
        1.0
        """
        model = self._model()
        targets = cast("Regression", model.targets)
        predicted = self._predict(model, X, targets.shaped)
        truth = targets.read(self._read_true_targets(X, y, sample_weight), len(predicted))
        central = slice(
            abs(np.subtract(targets.quantiles or 0, 0.5)).argmin(), None, targets.repeats
        )
        predicted, truth = predicted.reshape(truth.shape)[:, central], truth[:, central]
        given = as_row_weights(sample_weight, len(truth))
        weights = ~np.isnan(truth) * (1.0 if given is None else given[:, None] / given.max())
        is_known = weights.any(axis=0)
        weights, truth = weights[:, is_known], np.nan_to_num(truth[:, is_known])
        size = np.maximum(abs(truth).max(axis=0), 1e-300)  # keeps the squares within float64
        deviations = truth / size - np.average(truth / size, 0, weights)
        with np.errstate(all="ignore"):
            missed = np.average(np.square((truth - predicted[:, is_known]) / size), 0, weights)
            total = np.average(np.square(deviations), 0, weights)
            return float(np.where(total > 0, 1 - missed / total, missed == 0).mean())

    def _find_targets(self, y: Array, row_count: int, classes: Any) -> Targets:
        return Regression.unscaled(as_target_matrix(y, row_count).shape[1], self._get_loss())

    def _get_loss(self) -> str | QuantileLoss:
        suitable = [key for key, each in LOSSES.items() if each.activations in (None, ("exp",))]
        name = check_choice("loss", self.loss, [*suitable, "quantile"])
        quantile_loss = QuantileLoss(self.quantile)
        return quantile_loss if name == "quantile" else name

    def _weigh_targets(
        self, weights: Array | None, targets: Targets, values: Array
    ) -> Array | None:
        assert isinstance(targets, Regression)
        required = Regression.unscaled(1, loss := self._get_loss())
        is_compressed = targets.asinh_scale and not required.asinh_scale
        if is_compressed or (required.log_link, required.quantiles) != (
            targets.log_link,
            targets.quantiles,
        ):
            raise ValueError(
                "this loss or list of quantiles needs other outputs, which cannot change while "
                "training continues; to start anew, call fit with warm_start=False"
            )
        if loss == "poisson":
            require(values, "y", "non-negative values for loss='poisson'", lambda y: ~(y < 0))
        elif loss == "gamma":
            require(values, "y", "positive values for loss='gamma'", lambda y: ~(y <= 0))
        return weights

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
