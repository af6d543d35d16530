"""What scikit-learn expects of an estimator. It is imported only in calls that it makes itself."""

import inspect
import sys
from collections.abc import Container
from typing import Any, ClassVar, Self, override

import numpy as np

from .._tabular.input.matrix import as_matrix, column_names
from .._utils.arrays import Array
from .._utils.checks import make_generator, require_consistent
from .._utils.notebook import view
from .._utils.persistent import Persistent, kind_of
from .._utils.text import values


class NotFittedError(ValueError, AttributeError):
    """The estimator has not been fitted yet."""


def like_sklearns(name: str, ours: type[Any]) -> Any:
    """scikit-learn's exception or warning of this name if it is loaded, else ours."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, ours)


def generator_from(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(1 << 31, dtype=np.int64)
    return make_generator(random_state, "random_state")


class Estimator(Persistent):
    """The constructor of a subclass stores its arguments unchanged, and `fit` checks them."""

    n_features_in_: int
    _LEARNED: ClassVar[tuple[str, ...]]  # the attributes that `_restore` sets

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: each.default for name, each in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the constructor's parameters.

        Parameters
        ----------
        deep : bool, default True
            Has no effect, since no parameter is an estimator.

        Returns
        -------
        dict
            Each value by its name.

        Examples
        --------
        >>> annc.MLPRegressor(effort="fast").get_params()["effort"]
        'fast'
        """
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Set some of the constructor's parameters, for the next fit.

        Parameters
        ----------
        **params : dict
            Each value by its name.

        Returns
        -------
        object
            This estimator.

        Raises
        ------
        ValueError
            If a name is unknown.

        Examples
        --------
        >>> annc.MLPRegressor().set_params(effort="fast")
        MLPRegressor(effort='fast')
        """
        if unknown := params.keys() - self._defaults().keys():
            raise ValueError(
                f"{type(self).__name__} has no parameter {min(unknown)!r}; "
                f"it has {', '.join(self._defaults())}"
            )
        vars(self).update(params)
        return self

    def _repr_html_(self) -> str:
        if not self.__sklearn_is_fitted__():
            return view(repr(self), {"fitted": "no"})
        facts: dict[str, object] = {"epochs": vars(self)["n_iter_"]}
        if (classes := vars(self).get("classes_")) is not None:
            facts["classes"] = values(np.hstack(classes, dtype=object), str, ", ")
        return self._fitted_view(facts)

    def _fitted_view(self, facts: dict[str, object]) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise self._not_fitted()

    def _not_fitted(self) -> Exception:
        error: type[Exception] = like_sklearns("NotFittedError", NotFittedError)
        return error(f"this {type(self).__name__} is not fitted yet: call fit first")

    @override
    def _get_state(self) -> dict[str, Any]:
        given = {name: vars(self)[name] for name in self._defaults() if name in vars(self)}
        learned = self._learned_state() if self.__sklearn_is_fitted__() else None
        return {"parameters": given, "learned": learned}

    @override
    def _set_state(self, state: dict[str, Any]) -> None:
        are_known = state["parameters"].keys() == self._defaults().keys()
        require_consistent(are_known or not kind_of(self), "parameters")
        if state["learned"] is not None:
            self._restore(state["learned"])
        vars(self).update(state["parameters"])

    @override
    def _own_attributes(self) -> Container[str]:
        return {*self._defaults(), *self._LEARNED}

    def _read_true_targets(self, X: Any, y: Any, sample_weight: Any) -> Array:
        """For `score`."""
        return np.asarray(y.toarray() if hasattr(y, "tocsr") else y)

    def _learned_state(self) -> dict[str, Any]:
        raise NotImplementedError

    def _restore(self, state: dict[str, Any]) -> None:
        """Checks all of the state before it sets any attribute."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn to pass on `sample_weight` to each method that takes it.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
            For pipelines and searches.

        Examples
        --------
        >>> annc.Perceptron().get_metadata_routing().score.requests
        {'sample_weight': True}
        """
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "partial_fit", "score"):
            if "sample_weight" in inspect.signature(getattr(self, method)).parameters:
                getattr(request, method).add_request(param="sample_weight", alias=True)
        return request


def _is_text(labels: Array) -> bool:
    return isinstance(labels.flat[0], str)


class Classifier(Estimator):
    def predict(self, X: Any) -> Any:
        raise NotImplementedError

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the share of rows whose label is predicted exactly.

        Parameters
        ----------
        X : array or table
            As for `predict`.
        y : array
            The true labels.
        sample_weight : array of shape (rows,), optional
            How much each row counts.

        Returns
        -------
        float
            The accuracy.

        Examples
        --------
        >>> annc.Perceptron(random_state=0).fit([[0], [1]], [0, 1]).score([[0], [1]], [0, 0])
        0.5
        """
        predicted, labels = self.predict(X), self._read_true_targets(X, y, sample_weight)
        if labels.size != predicted.size:
            raise ValueError(f"y must have shape {predicted.shape}, got {labels.shape}")
        if (is_text := _is_text(labels)) != _is_text(predicted):
            kinds = ("text", "are not") if is_text else ("not text", "are")
            raise ValueError(
                f"y's labels are {kinds[0]}, such as {labels.item(0)!r}, but the classes {kinds[1]}"
            )
        labels, predicted = (array.reshape(len(predicted), -1) for array in (labels, predicted))
        is_correct, weights = labels == predicted, sample_weight
        if labels.shape[1] > 1:  # a missing cell is left out, and so is a row of them
            is_missing = (labels != labels) | np.equal(labels.astype(object), None)
            is_correct |= is_missing
            weights = ~is_missing.all(axis=1) * (1 if weights is None else np.asarray(weights))
        return float(np.average(is_correct.all(axis=1), weights=weights))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


def check_width(estimator: Estimator, width: int, expected: int) -> None:
    if width != expected:
        raise ValueError(
            f"X has {width} features, but {type(estimator).__name__} is expecting "
            f"{expected} features as input"
        )


def as_matrix_for(estimator: Estimator, X: Any) -> Array:
    """With the columns that the estimator was fitted on; a data frame's are matched by name."""
    expected, given = getattr(estimator, "feature_names_in_", None), column_names(X)
    if expected is not None and given is not None and not np.array_equal(expected, given):
        if missing := [name for name in expected if name not in given]:
            raise ValueError(f"X lacks the column {missing[0]!r}, which was there in training")
        X = np.column_stack([X[name] for name in expected])
    matrix = as_matrix(X)
    check_width(estimator, matrix.shape[1], estimator.n_features_in_)
    return matrix
