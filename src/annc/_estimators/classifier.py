"""MLPClassifier."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._sklearn.base import Classifier
from .._sklearn.labels import as_label_array, as_labels, as_target_matrix, find_classes
from .._utils.arrays import Array
from .._utils.checks import check_choice, check_number
from .docstrings import with_shared_sections
from .mlp import MLP
from .sample import as_row_weights
from .targets import Multiclass, Multilabel, Multioutput, Targets, is_multilabel


@with_shared_sections
@dataclass(eq=False, repr=False, kw_only=True)
class MLPClassifier(MLP, Classifier):
    """A small ensemble of networks that learns labels from a raw table.

    The table may hold numbers, text, categories, booleans, dates and missing cells, and needs no
    scaling or encoding. The targets are a label for each row, a matrix of 0 and 1 for multilabel,
    or several columns of labels. See :doc:`/estimators`.

    Parameters
    ----------
    %(parameters)s
    class_weight : dict or "balanced", optional
        A weight for each label.
    loss : {"log_loss"}, default "log_loss"
        Training uses labels smoothed by 1.5%, unless `early_stopping` is False.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`.
    %(attributes)s

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> annc.MLPClassifier(random_state=0).fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """

    class_weight: Mapping[Any, float] | str | None = None
    loss: str = "log_loss"

    _KIND = "MLPClassifier"
    _TARGETS = (Multiclass, Multilabel, Multioutput)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows, at a constant rate.

        It learns new levels and columns, and follows a change of scale.

        Parameters
        ----------
        X : table
            As for `fit`, or one record as a dict.
        y : array
            Their labels.
        classes : array, optional
            All the labels. The first call needs them, unless `y` has them all.
        sample_weight : array of shape (rows,), optional
            How much each row counts.

        Returns
        -------
        MLPClassifier
            This estimator.

        Raises
        ------
        ValueError
            If a label is not among the classes, or a cell cannot be read. Nothing is changed.

        Examples
        --------
        >>> annc.MLPClassifier().partial_fit({"x": 1.5}, ["a"], classes=["a", "b"]).n_iter_
        1
        """
        if isinstance(self.class_weight, str):
            raise ValueError(
                "partial_fit cannot know the classes' shares, so class_weight must be a dict or "
                f"None, got {self.class_weight!r}"
            )
        if classes is not None and self.__sklearn_is_fitted__():
            targets = self._model().targets
            if isinstance(targets, Multiclass):
                known = find_classes(as_label_array(classes), "classes")
                if not np.array_equal(known, targets.classes):
                    raise ValueError(f"classes must stay {targets.classes}, got {known}")
        return self._partial_fit(X, y, sample_weight, classes)

    def predict(self, X: Any) -> Array:
        """Predict the likeliest labels.

        Parameters
        ----------
        X : table
            With the columns of training, or one record as a dict.

        Returns
        -------
        ndarray of shape (rows,) or (rows, targets)
            One record gives an array of one.

        Raises
        ------
        ValueError
            If a column is absent, or a cell cannot be read.

        Examples
        --------
        >>> model = annc.MLPClassifier(random_state=0).fit({"x": [1, 9] * 20}, ["low", "high"] * 20)
        >>> print(model.predict({"x": 8}))
        ['high']
        """
        model = self._model()
        return self._predict(model, X, model.targets.labels)  # type: ignore[union-attr]

    def predict_proba(self, X: Any) -> Any:
        """Predict the probability of each class.

        Parameters
        ----------
        X : table
            As for `predict`.

        Returns
        -------
        ndarray of shape (rows, classes) or (rows, labels)
            For several columns of labels, a list with a matrix for each.

        Examples
        --------
        >>> model = annc.MLPClassifier(random_state=0).fit({"x": [1, 9] * 20}, ["low", "high"] * 20)
        >>> model.predict_proba({"x": 9}).round(1).tolist()
        [[1.0, 0.0]]
        """
        model = self._model()
        targets, probabilities = model.targets, self._predict(model, X, np.asarray)
        return targets.split(probabilities) if isinstance(targets, Multioutput) else probabilities

    def predict_log_proba(self, X: Any) -> Any:
        """Predict the logarithm of each class's probability.

        Parameters
        ----------
        X : table
            As for `predict`.

        Returns
        -------
        ndarray
            Shaped as from `predict_proba`.

        Examples
        --------
        >>> model = annc.MLPClassifier(effort="fast").fit({"x": [1, 9] * 20}, ["low", "high"] * 20)
        >>> model.predict_log_proba({"x": 9}).shape
        (1, 2)
        """
        found = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, found)) if isinstance(found, list) else np.log(found)

    def _find_targets(self, y: Array, row_count: int, classes: Any) -> Targets:
        if y.ndim < 2 or y.shape[1] == 1:
            if classes is not None:
                return Multiclass(find_classes(as_label_array(classes), "classes"))
            return Multiclass(find_classes(as_labels(y[:, 0] if y.ndim == 2 else y, row_count)))
        if is_multilabel(y := as_target_matrix(y, row_count)):
            return Multilabel(y.shape[1], np.array([0, 1], int if y.dtype == object else y.dtype))
        columns = y.T if classes is None else map(as_label_array, classes)
        return Multioutput([find_classes(column) for column in columns])

    def _get_loss(self) -> str:
        check_choice("loss", self.loss, ("log_loss", "cross_entropy"))
        return "cross_entropy"

    def _weigh_targets(
        self, weights: Array | None, targets: Targets, values: Array
    ) -> Array | None:
        if self.class_weight is None:
            return weights
        if not isinstance(targets, Multiclass):
            raise ValueError("class_weight needs one label for each row; use sample_weight")
        if isinstance(self.class_weight, Mapping):
            by_class = _listed_weights(self.class_weight, targets.classes)
        else:
            check_choice("class_weight", self.class_weight, ("balanced",), "a dict or None")
            totals = np.bincount(values, weights, targets.outputs)
            by_class = totals.mean() / np.where(totals > 0, totals, np.inf)
        weights = by_class[values] * (1 if weights is None else weights)
        return as_row_weights(weights, len(values), "class_weight")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _listed_weights(class_weight: Mapping[Any, float], classes: Array) -> Array:
    labels = classes.tolist()
    unknown = class_weight.keys() - set(labels)
    # A fold of a search may lack a class, but then the classes that it has are all listed.
    if unknown and set(labels) - class_weight.keys():
        raise ValueError(f"class_weight has {unknown.pop()!r}, which is not among {classes}")
    weights = (class_weight.get(label, 1) for label in labels)
    return np.array([check_number("each class_weight", each, "non-negative") for each in weights])
