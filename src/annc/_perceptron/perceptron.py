"""Rosenblatt's perceptron."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self, override

import numpy as np
from numpy.typing import ArrayLike

from .. import _kernels
from .._sklearn.base import Classifier, as_matrix_for, generator_from
from .._sklearn.labels import as_labels, check_classes, class_indices, find_classes
from .._tabular.input.matrix import as_matrix, column_names
from .._utils.arrays import Array, as_finite, check_values, read_only
from .._utils.checks import (
    check_choice,
    check_flag,
    check_integer,
    check_number,
    require_consistent,
)
from .._utils.notebook import view
from .._utils.text import Table, values
from .trace import PerceptronTrace

if TYPE_CHECKING:
    from .._kernels.engine64 import Engine64

_FLOAT64 = np.dtype(np.float64)
_MAX_TRACED_VALUES = 1 << 25


@contextmanager
def _kernels_reading(X: Array) -> Iterator[Engine64]:
    """Words the error if the kernels meet a value they cannot use."""
    engine = _kernels.load_float64()
    try:
        yield engine
        return
    except engine.UnusableValue:
        pass
    check_values(X, "X", _FLOAT64)
    raise ValueError("X is so large that the perceptron's net input overflows float64")


class Perceptron(Classifier):
    """A single layer of hard limiters, trained by the perceptron rule.

    Two classes take one neuron, which fires for the second in sorted order. More take a neuron
    each, and the largest net input wins. It has scikit-learn's interface.

    Parameters
    ----------
    learning_rate : float, default 0.1
        In (0, 1].
    activation : {"step", "sign"}, default "step"
        Outputs of 0 and 1, or of -1 and 1, whose errors are twice the size.
    learn_threshold : bool, default True
        Whether the threshold moves from where it starts.
    pocket : bool, default True
        Whether to end with the weights that got the fewest rows wrong, rather than the last. They
        are judged after each epoch, and on small tables before each correction.
    max_iter : int, default 1000
        The most epochs. Training also ends after an epoch with no error.
    shuffle : bool, default False
        Whether each epoch takes the rows in a new order.
    random_state : int, numpy.random.Generator or RandomState, optional
        For the shuffling, and for starting weights within ±0.5.

    Attributes
    ----------
    weights_ : ndarray
        Of shape (inputs,) for two classes, else (inputs, classes).
    threshold_ : float or ndarray
        A float for two classes, else one for each.
    classes_ : ndarray
        The labels, sorted.
    converged_ : bool
        Whether the last epoch had no error.
    n_iter_ : int
        The epochs run.
    trace_ : PerceptronTrace or None
        The record of each iteration, if `fit` was asked for one.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> annc.Perceptron(random_state=0).fit(X, [0, 0, 0, 1]).predict(X)
    array([0, 0, 0, 1])
    """

    weights_: Array
    threshold_: Any
    converged_: bool
    n_iter_: int
    trace_: PerceptronTrace | None
    classes_: Array
    _key: int
    _KIND = "Perceptron"
    _LEARNED = (
        "weights_", "threshold_", "converged_", "n_iter_", "trace_", "classes_",
        "n_features_in_", "feature_names_in_", "_rate", "_key",
    )  # fmt: skip

    def __init__(
        self,
        *,
        learning_rate: float = 0.1,
        activation: str = "step",
        learn_threshold: bool = True,
        pocket: bool = True,
        max_iter: int = 1000,
        shuffle: bool = False,
        random_state: Any = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.activation = activation
        self.learn_threshold = learn_threshold
        self.pocket = pocket
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        initial_weights: ArrayLike | None = None,
        initial_threshold: ArrayLike | None = None,
        trace: bool = False,
    ) -> Self:
        """Train until an epoch has no error, or for `max_iter` epochs.

        Parameters
        ----------
        X : array of shape (rows, inputs)
            Numbers, with none missing.
        y : array of shape (rows,)
            Labels of any kind.
        initial_weights : array, optional
            Shaped as `weights_`; random by default.
        initial_threshold : float or array, optional
            Shaped as `threshold_`; random by default.
        trace : bool, default False
            Whether to record each iteration in `trace_`, up to 2**25 weights in all.

        Returns
        -------
        Perceptron
            This perceptron.

        Raises
        ------
        ValueError
            If a value is not finite, or there is only one class.

        Examples
        --------
        >>> annc.Perceptron(random_state=0).fit([[0], [1]], ["no", "yes"]).converged_
        True
        """
        matrix = as_matrix(X)
        labels = as_labels(y, len(matrix))
        classes = find_classes(labels)
        neurons, key = self._start(matrix.shape[1], classes, initial_weights, initial_threshold)
        epochs = check_integer("max_iter", self.max_iter)
        pocket, trace = check_flag("pocket", self.pocket), check_flag("trace", trace)
        self._train(matrix, labels, classes, neurons, key, 0, epochs, pocket=pocket, trace=trace)
        self._remember_columns(X, matrix)
        return self

    def partial_fit(self, X: Any, y: Any, classes: ArrayLike | None = None) -> Self:
        """Train for one more epoch on these rows, with no pocket.

        Parameters
        ----------
        X : array of shape (rows, inputs)
            Numbers, with none missing.
        y : array of shape (rows,)
            Their labels.
        classes : array, optional
            All the labels. The first call needs them, unless `y` has them all.

        Returns
        -------
        Perceptron
            This perceptron.

        Raises
        ------
        ValueError
            If a label is not among the classes.

        Examples
        --------
        >>> annc.Perceptron().partial_fit([[1]], ["yes"], classes=["no", "yes"]).n_iter_
        1
        """
        fitted = self.__sklearn_is_fitted__()
        matrix = as_matrix_for(self, X) if fitted else as_matrix(X)
        labels = as_labels(y, len(matrix))
        known = None if classes is None else find_classes(np.asarray(classes), "classes")
        if fitted:
            if known is not None and not np.array_equal(known, self.classes_):
                raise ValueError(f"classes must stay {self.classes_}, got {known}")
            neurons = self._neurons()
            return self._train(matrix, labels, self.classes_, neurons, self._key, self.n_iter_, 1)
        known = find_classes(labels) if known is None else known
        self._train(matrix, labels, known, *self._start(matrix.shape[1], known), 0, 1)
        self._remember_columns(X, matrix)
        return self

    def decision_function(self, X: Any) -> Array:
        """Compute the net inputs, nudged up by their rounding error so that a tie is positive.

        Parameters
        ----------
        X : array of shape (rows, inputs)
            Numbers, with none missing.

        Returns
        -------
        ndarray
            Of shape (rows,) for two classes, else (rows, classes).

        Examples
        --------
        >>> start = {"initial_weights": [1], "initial_threshold": 1}
        >>> model = annc.Perceptron().fit([[0], [2]], [0, 1], **start)
        >>> model.decision_function([[4]]).round(6)
        array([3.])
        """
        return self._scores(X)[0]

    def predict(self, X: Any) -> Array:
        """Predict a label for each row.

        Parameters
        ----------
        X : array of shape (rows, inputs)
            Numbers, with none missing.

        Returns
        -------
        ndarray of shape (rows,)
            Each is one of `classes_`.

        Examples
        --------
        >>> print(annc.Perceptron(random_state=0).fit([[0], [1]], ["no", "yes"]).predict([[5]]))
        ['yes']
        """
        scores, classes = self._scores(X)
        return classes.take(scores >= 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def _scores(self, X: Any) -> tuple[Array, Array]:
        """And the classes, from the same fit even if another thread is making a new one."""
        self._require_fitted()
        matrix, own = as_matrix_for(self, X), vars(self).copy()
        with _kernels_reading(matrix) as engine:
            scores = engine.perceptron_net_inputs(matrix, _neurons_of(own), own["_rate"])
        return scores[:, 0] if scores.shape[1] == 1 else scores, own["classes_"]

    @property
    def coef_(self) -> Array:
        """The weights as scikit-learn lays them out: (neurons, inputs)."""
        return read_only(self._neurons()[:, :-1])

    @property
    def intercept_(self) -> Array:
        """The thresholds, negated."""
        return read_only(0 - self._neurons()[:, -1])

    def _neurons(self) -> Array:
        self._require_fitted()
        return _neurons_of(vars(self))

    def _start(
        self,
        inputs: int,
        classes: Array,
        weights: ArrayLike | None = None,
        threshold: ArrayLike | None = None,
    ) -> tuple[Array, int]:
        """The starting neurons, and a key for the shuffling."""
        generator = generator_from(self.random_state)
        shape = () if len(classes) == 2 else (len(classes),)
        neurons = generator.uniform(-0.5, 0.5, (*(shape or (1,)), inputs + 1))
        if weights is not None:
            neurons[:, :-1] = as_finite(weights, "initial_weights", (inputs, *shape), _FLOAT64).T
        if threshold is not None:
            shape = shape if np.ndim(threshold) else ()
            neurons[:, -1] = as_finite(threshold, "initial_threshold", shape, _FLOAT64)
        return neurons, int(generator.integers(1 << 63))

    def _remember_columns(self, X: Any, matrix: Array) -> None:
        self.n_features_in_ = matrix.shape[1]
        vars(self).pop("feature_names_in_", None)
        if (names := column_names(X)) is not None:
            self.feature_names_in_ = names

    def _train(
        self,
        X: Array,
        labels: Array,
        classes: Array,
        neurons: Array,
        key: int,
        epochs_before: int,
        epochs: int,
        *,
        pocket: bool = False,
        trace: bool = False,
    ) -> Self:
        rate = check_number("learning_rate", self.learning_rate, "(0, 1]")
        is_sign = check_choice("activation", self.activation, ("step", "sign")) == "sign"
        targets = class_indices(labels, classes)
        with _kernels_reading(X) as engine:
            training = engine.PerceptronTraining(
                X,
                targets,
                neurons,
                rate=rate,
                error_size=1 + is_sign,
                learn_threshold=check_flag("learn_threshold", self.learn_threshold),
                pocket=pocket,
                shuffle=check_flag("shuffle", self.shuffle),
                key=key,
                epochs=epochs_before,
            )
            records: list[tuple[Array, Array, Array]] = []
            while trace and len(records) < epochs and not training.converged:
                if (len(records) + 1) * len(X) * neurons.size > _MAX_TRACED_VALUES:
                    raise ValueError(
                        f"a trace may hold {_MAX_TRACED_VALUES:,} weights in all; "
                        "use fewer rows or a lower max_iter"
                    )
                records.append(training.run_traced_epoch())
            if not trace:
                training.run(min(epochs, 1 << 62))
            learned = training.result()

        weights, threshold = _split(learned)
        vars(self).update(
            weights_=weights,
            threshold_=threshold,
            converged_=training.converged,
            n_iter_=training.epochs,
            trace_=_assemble_trace(records, X, targets, neurons, is_sign) if trace else None,
            classes_=classes,
            _rate=rate,
            _key=key,
        )
        return self

    @override
    def _fitted_view(self, facts: dict[str, object]) -> str:
        weights, thresholds = self.coef_, 0 - self.intercept_
        table = Table(
            ("neuron", "weights", "threshold"),
            len(weights),
            lambda i: [i, values(weights[i]), thresholds[i]],
        )
        return view(repr(self), facts | {"converged": self.converged_}, table)

    @override
    def _learned_state(self) -> dict[str, Any]:
        own = vars(self).copy()
        names = own.get("feature_names_in_")
        return {
            "neurons": _neurons_of(own),
            "classes": own["classes_"],
            "names": None if names is None else list(names),
            "converged": own["converged_"],
            "epochs": own["n_iter_"],
            "rate": own["_rate"],
            "key": own["_key"],
            "trace": own["trace_"],
        }

    @override
    def _restore(self, state: dict[str, Any]) -> None:
        classes, neurons, names = check_classes(state["classes"]), state["neurons"], state["names"]
        count, inputs = 1 if len(classes) == 2 else len(classes), neurons.shape[1] - 1
        require_consistent(len(neurons) == count and inputs > 0, "neurons")
        require_consistent(names is None or len(names) == inputs, "column names")
        weights, threshold = _split(neurons.astype(np.float64))
        trace = state["trace"]
        require_consistent(trace is None or trace.initial_weights.shape == weights.shape, "trace")
        vars(self).update(
            weights_=weights,
            threshold_=threshold,
            converged_=state["converged"],
            n_iter_=state["epochs"],
            trace_=trace,
            classes_=classes,
            n_features_in_=inputs,
            _rate=state["rate"],
            _key=state["key"],
            **({} if names is None else {"feature_names_in_": np.array(names, object)}),
        )


def _neurons_of(attributes: dict[str, Any]) -> Array:
    """A row for each neuron: its weights, then its threshold."""
    weights, threshold = attributes["weights_"], attributes["threshold_"]
    return np.column_stack([np.atleast_2d(np.transpose(weights)), np.ravel(threshold)]).astype(
        float
    )


def _split(neurons: Array) -> tuple[Array, Any]:
    """Weights and thresholds in their public shapes, with any leading axes kept."""
    columns = np.swapaxes(neurons, -1, -2)
    weights, thresholds = columns[..., :-1, :], columns[..., -1, :]
    if neurons.shape[-2] > 1:
        return weights.copy(), thresholds.copy()
    return weights[..., 0].copy(), thresholds.item() if neurons.ndim == 2 else thresholds[:, 0]


def _assemble_trace(
    records: list[tuple[Array, Array, Array]], X: Array, targets: Array, start: Array, is_sign: bool
) -> PerceptronTrace:
    rows, predicted, neurons = map(np.concatenate, zip(*records, strict=True))

    def firing(indices: Array) -> Array:
        fires = indices == 1 if len(start) == 1 else indices[:, None] == np.arange(len(start))
        return np.where(fires, 1, -is_sign)

    desired, outputs = firing(targets[rows]), firing(predicted)
    epochs = 1 + np.arange(len(rows)) // len(X)
    arrays = (
        epochs,
        X[rows],
        desired,
        outputs,
        desired - outputs,
        *_split(neurons),
        _split(start)[0],
    )
    return PerceptronTrace(*arrays)
