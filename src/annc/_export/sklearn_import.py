"""from_sklearn."""

import copy
from typing import Any

import numpy as np

from .._estimators.classifier import MLPClassifier
from .._estimators.model import TabularModel
from .._estimators.parameters import SKLEARN_ACTIVATIONS
from .._estimators.regression import Regression
from .._estimators.regressor import MLPRegressor
from .._estimators.result import FitResult
from .._estimators.targets import Multiclass, Multilabel, Targets
from .._nn.embedding import EmbeddedNetwork
from .._nn.network import Network
from .._tabular.encoder import Encoder
from .._utils.checks import must_be


def from_sklearn(fitted_mlp: Any) -> MLPClassifier | MLPRegressor:
    """Convert a fitted MLP of scikit-learn's.

    Parameters
    ----------
    fitted_mlp : sklearn.neural_network.MLPClassifier or MLPRegressor
        Of a pipeline, pass the last step.

    Returns
    -------
    MLPClassifier or MLPRegressor
        It has that one network, in its dtype, and takes the same inputs: numbers with none missing,
        scaled as before.

    Raises
    ------
    TypeError
        If it is another kind of model, or is not fitted.

    Examples
    --------
    >>> from sklearn.neural_network import MLPClassifier
    >>> theirs = MLPClassifier(8, solver="lbfgs", random_state=0).fit([[0], [1]], ["no", "yes"])
    >>> print(annc.from_sklearn(theirs).predict([[1]]))
    ['yes']
    """
    lineage = {c.__name__ for c in type(fitted_mlp).__mro__ if c.__module__.startswith("sklearn.")}
    if not lineage & {"MLPClassifier", "MLPRegressor"}:
        expected = "scikit-learn's MLPClassifier or MLPRegressor (of a pipeline, its last step)"
        raise TypeError(must_be("fitted_mlp", expected, fitted_mlp))
    if not hasattr(fitted_mlp, "coefs_"):
        raise ValueError("fitted_mlp is not fitted yet: call its fit first")

    weights, biases = list(fitted_mlp.coefs_), list(fitted_mlp.intercepts_)
    estimator = MLPClassifier() if "MLPClassifier" in lineage else MLPRegressor()
    targets = _targets_of(fitted_mlp, isinstance(estimator, MLPClassifier))
    if targets.outputs > len(biases[-1]):  # a logistic output is a softmax against a score of zero
        weights[-1], biases[-1] = np.pad(weights[-1], ((0, 0), (1, 0))), np.pad(biases[-1], (1, 0))
    network = Network.from_weights(
        weights,
        biases=biases,
        hidden=SKLEARN_ACTIVATIONS.get(fitted_mlp.activation, fitted_mlp.activation),
        output=targets.activation,
        dtype=weights[0].dtype,
    )
    names = list(map(str, getattr(fitted_mlp, "feature_names_in_", ()))) or None
    encoder = Encoder(names=names, column_count=network.sizes[0], transforms=None)
    model = TabularModel(encoder, targets, [EmbeddedNetwork(None, network)])

    theirs = copy.deepcopy(fitted_mlp.get_params())
    estimator.set_params(
        **{name: theirs[name] for name in estimator.get_params() if name in theirs}
    )
    estimator.set_params(hidden_layer_sizes=network.sizes[1:-1], n_networks=1)
    estimator.set_params(weight_decay=0.0)
    if isinstance(estimator, MLPRegressor):
        estimator.target_range = None
    if estimator.solver == "lbfgs":
        estimator.solver = "adam"
    if not np.isfinite(theirs["n_iter_no_change"]):
        estimator.n_iter_no_change = estimator.max_iter
    losses = list(map(float, getattr(fitted_mlp, "loss_curve_", ())))
    return estimator._publish(FitResult(model, epochs=int(fitted_mlp.n_iter_), losses=losses))


def _targets_of(mlp: Any, is_classifier: bool) -> Targets:
    outputs = len(mlp.intercepts_[-1])
    if not is_classifier:
        return Regression.unscaled(
            outputs, "poisson" if mlp.out_activation_ == "exp" else "squared_error"
        )
    if mlp.out_activation_ == "logistic" and outputs > 1:
        return Multilabel(outputs, np.array([0, 1]))
    return Multiclass(np.array(mlp.classes_))
