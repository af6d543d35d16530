"""scikit-learn's MLP, in float32 and with its input checks off."""

import warnings

import numpy as np
import sklearn
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from ..workloads import ADAM_RATE, MOMENTUM, SGD_RATE

PACKAGE, COMPILES = "scikit-learn", False

sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
warnings.filterwarnings("ignore", category=ConvergenceWarning)
warnings.filterwarnings("ignore", message="Got `batch_size`")


class Model:
    def __init__(self, workload, layers, X, y):
        self.data = X, y.ravel() if workload.sizes[-1] == 1 else y
        self.mlp = (MLPClassifier if workload.classify else MLPRegressor)(
            hidden_layer_sizes=workload.sizes[1:-1],
            activation="relu" if workload.adam else "logistic",
            solver="adam" if workload.adam else "sgd",
            learning_rate_init=ADAM_RATE if workload.adam else SGD_RATE,
            momentum=MOMENTUM,
            nesterovs_momentum=False,
            alpha=0,
            batch_size=workload.batch_size,
            shuffle=workload.shuffle,
            n_iter_no_change=np.inf,
            random_state=0,
        )
        # One row sets the estimator up. Then it takes the common start, and a fresh optimiser.
        classes = {"classes": np.arange(workload.sizes[-1])} if workload.classify else {}
        self.mlp.partial_fit(*(part[:1] for part in self.data), **classes)
        self.mlp.coefs_ = [weights.copy() for weights, _ in layers]
        self.mlp.intercepts_ = [biases.copy() for _, biases in layers]
        del self.mlp._optimizer
        self.predict = self.mlp.predict_proba if workload.classify else self.mlp.predict

    def train(self, epochs):
        for _ in range(epochs):
            self.mlp.partial_fit(*self.data)

    def native(self, X):
        return X
