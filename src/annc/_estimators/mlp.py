"""What `MLPClassifier` and `MLPRegressor` share: the parameters, and the ways to fit."""

from __future__ import annotations  # inspect.signature must not need an optional library

import time
from collections.abc import Callable, Mapping, Sequence
from copy import replace
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, override

import numpy as np

from .._kernels.lock import ChangeLock
from .._nn.losses import QuantileLoss
from .._sklearn.base import check_width, generator_from
from .._sklearn.routing import RoutedEstimator
from .._tabular.input.readers import Expected, read_table
from .._tabular.input.table import Table
from .._training.progress import seconds_before_bar
from .._utils.arrays import Array
from .._utils.checks import check_flag, check_integer, must_be, require_consistent
from .._utils.errors import warn
from .batch import fit_batch
from .dataset import EncodedRows
from .display import draw_importances, draw_learning_curve, fitted_view
from .incremental import fit_incrementally, get_expected_keys
from .model import TabularModel
from .parameters import Parameters, get_thread_count
from .result import FitResult
from .sample import Sample, check_alignment, get_target_names, order_targets, read_sample
from .targets import Targets

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class MLP(RoutedEstimator):
    hidden_layer_sizes: Sequence[int] | int | str = "auto"
    activation: str = "silu"
    _: KW_ONLY
    effort: str = "normal"
    embedding_size: int | str = "auto"
    column_types: Mapping[Any, str] | None = None
    n_networks: int | str = "auto"
    solver: str = "adam"
    alpha: float = 0.0
    weight_decay: float | str = "auto"
    dropout: float = 0.0
    batch_size: int | str = "auto"
    learning_rate_init: float | str = "auto"
    momentum: float = 0.9
    max_iter: int | str = "auto"
    tol: float = 0.0
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.1
    n_iter_no_change: int | str = "auto"
    shuffle: bool = True
    warm_start: bool = False
    verbose: bool | int | str = "auto"
    random_state: Any = None
    n_jobs: int | None = None

    if TYPE_CHECKING:  # it is no parameter, so dataclass must not see it
        _fitted: FitResult = field(init=False)

    _TARGETS: ClassVar[tuple[type[Any], ...]]
    _LEARNED = (
        "_fitted", "_lock", "n_features_in_", "feature_names_in_", "n_outputs_", "classes_",
        "n_iter_", "networks_", "loss_", "loss_curve_", "validation_loss_curve_", "columns_",
        "target_range_", "linear_weight_", "_metadata_request",
    )  # fmt: skip

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        validation: Sequence[Any] | None = None,
        groups: Any = None,
    ) -> Self:
        """Settle how each column is read, and train the networks.

        A call that fails leaves the estimator as it was.

        Parameters
        ----------
        X : table
            An array, a list of rows, a pandas, polars or pyarrow frame, a scipy sparse matrix, a
            dict of columns or a list of records. See :doc:`/tables`.
        y : array of shape (rows,) or (rows, targets)
            The labels or values. With several targets, a cell may be missing.
        sample_weight : array of shape (rows,), optional
            How much each row counts. A row of zero weight is the same as an absent row.
        validation : tuple of (X, y) or (X, y, weights), optional
            Rows to choose the best epochs and to calibrate by, in place of held-out ones.
        groups : array of shape (rows,), optional
            Labels of rows that belong together. A group stays in one fold.

        Returns
        -------
        object
            This estimator.

        Raises
        ------
        ValueError
            If a parameter is out of range, or a column is ambiguous. The message names the entry of
            `column_types` that settles it. Also if the pandas index of `y` is a permutation of that
            of `X`.

        Warns
        -----
        UserWarning
            If a column mixes numbers with words, has leading zeros, or is free text.

        Examples
        --------
        >>> table = {"size": range(100), "tree": ["ash", "elm"] * 50}
        >>> annc.MLPRegressor(effort="fast").fit(table, range(100)).columns_["tree"].type
        'category'
        """
        parameters = Parameters.validate(vars(self), self._get_loss())
        generator, verbose = generator_from(self.random_state), self.verbose
        if not isinstance(verbose, bool | str):
            verbose = check_integer("verbose", verbose, minimum=0) > 0
        progress_time = time.monotonic() + seconds_before_bar(verbose, "verbose")
        if not (
            validation is None
            or (isinstance(validation, tuple | list) and len(validation) in (2, 3))
        ):
            raise TypeError(must_be("validation", "a pair (X, y), or (X, y, weights)", validation))
        previous = vars(self).get("_fitted") if check_flag("warm_start", self.warm_start) else None
        names = previous.target_names if previous else get_target_names(y)

        def encode_validation(model: TabularModel) -> EncodedRows:
            try:
                return model.encode(self._read_sample(model, names, *validation or ())[1])
            except ValueError as error:
                raise ValueError(f"in the validation set, {error}") from None

        result = fit_batch(
            parameters,
            *self._read_sample(previous and previous.model, names, X, y, sample_weight, groups),
            None if validation is None else encode_validation,
            previous,
            generator,
            progress_time,
        )
        return self._publish(replace(result, target_names=names))

    @property
    def feature_importances_(self) -> Array:
        """Each column's permutation importance, as a share of the total."""
        return self._model().feature_importances.copy()

    def plot_learning_curve(self, ax: Axes | None = None, *, label: str | None = None) -> Axes:
        """Draw the training and validation loss of each epoch.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        label : str, optional
            Tells models apart that share one `ax`.

        Returns
        -------
        matplotlib.axes.Axes
            Where it drew.

        Raises
        ------
        ValueError
            If the model has not been trained in annc.

        Examples
        --------
        >>> model = annc.MLPRegressor(effort="fast").fit({"x": range(100)}, range(100))
        >>> ax = model.plot_learning_curve()
        """
        self._require_fitted()
        return draw_learning_curve(self._fitted, ax, label)

    def plot_importances(self, ax: Axes | None = None, *, max_columns: int = 20) -> Axes:
        """Draw a bar for each of the most important columns.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        max_columns : int, default 20
            The most bars.

        Returns
        -------
        matplotlib.axes.Axes
            Where it drew.

        Examples
        --------
        >>> model = annc.MLPRegressor(effort="fast").fit({"x": range(100)}, range(100))
        >>> ax = model.plot_importances()
        """
        return draw_importances(self._model(), check_integer("max_columns", max_columns), ax)

    @override
    def _fitted_view(self, facts: dict[str, object]) -> str:
        return fitted_view(repr(self), facts, self._fitted)

    def _read_sample(
        self,
        model: TabularModel | None,
        target_names: list[str] | None,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        classes: Any = None,
        expected: Expected | None = None,
    ) -> tuple[Targets, Sample]:
        """For a new model, or more rows for `model`. Records may have other `expected` keys."""
        check_alignment(X, y=y, sample_weight=sample_weight, groups=groups)
        table = read_table(X, expected or (model.encoder.expected if model else None))
        if model:
            if not (expected and table.names):
                check_width(self, table.width, model.encoder.column_count)
            self._warn_if_unnamed(model, table)

        def get_targets(y: Array) -> Targets:
            return model.targets if model else self._find_targets(y, table.rows, classes)

        y = order_targets(y, target_names)
        return read_sample(table, y, sample_weight, groups, get_targets, self._weigh_targets)

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        parameters = Parameters.validate(vars(self), self._get_loss())
        generator = generator_from(self.random_state)
        if sample_weight is not None and np.size(sample_weight) and not np.any(sample_weight):
            return self
        with self._get_lock().held():
            previous: FitResult | None = vars(self).get("_fitted")
            names = previous.target_names if previous else get_target_names(y)
            model, expected = (
                (previous.model, get_expected_keys(X, previous)) if previous else (None, None)
            )
            read = partial(self._read_sample, classes=classes, expected=expected)
            fit_incrementally(
                parameters,
                *read(model, names, X, y, sample_weight),
                previous,
                generator,
                lambda result: self._publish(replace(result, target_names=names)),
                lambda: vars(self).get("_fitted") is not previous,
            )
        return self

    def _read_true_targets(self, X: Any, y: Any, sample_weight: Any) -> Array:
        """For `score`."""
        self._require_fitted()
        check_alignment(X, y=y, sample_weight=sample_weight)
        return order_targets(y, self._fitted.target_names)

    def _predict(
        self, model: TabularModel, X: Any, finish: Callable[[Array], Array] | None
    ) -> Array:
        """See `TabularModel.predict`."""
        if finish and (outputs := model.predict_row(X)) is not None:
            return finish(outputs)
        table = self._read_for(model, X)
        result = model.predict(model.encoder.parse(table), get_thread_count(self.n_jobs), finish)
        self._warn_if_unnamed(model, table)
        return result

    def _warn_if_unnamed(self, model: TabularModel, table: Table) -> None:
        if model.encoder.names and table.names is None:  # scikit-learn's words
            warn(
                f"X does not have valid feature names, but {type(self).__name__} was fitted with "
                "feature names, so its columns are taken by position"
            )

    def _model(self) -> TabularModel:
        try:
            return self._fitted.model
        except AttributeError:
            raise self._not_fitted() from None

    def _read_for(self, model: TabularModel, X: Any) -> Table:
        table = read_table(X, model.encoder.expected)
        check_width(self, table.width, model.encoder.column_count)
        return table

    def _get_lock(self) -> ChangeLock:
        lock: ChangeLock = vars(self).setdefault("_lock", ChangeLock())
        return lock

    def _publish(self, fitted: FitResult) -> Self:
        attributes = fitted.get_attributes()
        with self._get_lock().held():
            vars(self).update(attributes, _fitted=fitted)
            for name in set(self._LEARNED) - {"_lock", "_metadata_request", *attributes}:
                vars(self).pop(name, None)
        return self

    @override
    def _learned_state(self) -> dict[str, Any]:
        with self._get_lock().held():
            return self._fitted.get_state()

    @override
    def _restore(self, state: dict[str, Any]) -> None:
        require_consistent(isinstance(state["targets"], self._TARGETS), "targets")
        self._publish(FitResult.from_state(state))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.sparse = inputs.allow_nan = inputs.string = tags.target_tags.multi_output = True
        return tags

    def _find_targets(self, y: Array, row_count: int, classes: Any) -> Targets:
        """What `y` holds."""
        raise NotImplementedError

    def _get_loss(self) -> str | QuantileLoss:
        raise NotImplementedError

    def _weigh_targets(
        self, weights: Array | None, targets: Targets, values: Array
    ) -> Array | None:
        """Checks the targets' values, and applies any weights that depend on them."""
        raise NotImplementedError
