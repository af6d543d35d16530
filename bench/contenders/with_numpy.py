"""Vectorised numpy, updating in place."""

import numpy as np

from ..workloads import ADAM_RATE, BETA1, BETA2, EPSILON, MOMENTUM, SGD_RATE

PACKAGE, COMPILES = "numpy", False


class Model:
    def __init__(self, workload, layers, X, y):
        self.workload, self.X, self.y = workload, X, y
        if workload.classify:
            self.y = np.eye(workload.sizes[-1], dtype=X.dtype)[y]
        # One flat array for everything, so that an update is a few calls however deep the net is.
        self.parameters = np.concatenate([part.ravel() for layer in layers for part in layer])
        self.gradient, self.velocity, self.square, self.spare = np.zeros(
            (4, len(self.parameters)), self.parameters.dtype
        )
        self.layers = self._views(self.parameters, layers)
        self.gradients = self._views(self.gradient, layers)
        self.iterations = 0
        self.generator = np.random.default_rng(0)

    @staticmethod
    def _views(flat, layers):
        views = []
        for weights, biases in layers:
            layer, flat = np.split(flat, [weights.size + biases.size])
            views.append((layer[: weights.size].reshape(weights.shape), layer[weights.size :]))
        return views

    def _forward(self, X):
        levels = [X]
        for weights, biases in self.layers:
            values = levels[-1] @ weights
            values += biases
            if len(levels) < len(self.layers):
                if self.workload.adam:
                    np.maximum(values, 0, out=values)
                else:
                    values = 1 / (1 + np.exp(-values))
            elif self.workload.classify:
                values = np.exp(values - values.max(axis=1, keepdims=True))
                values /= values.sum(axis=1, keepdims=True)
            levels.append(values)
        return levels

    def _backward(self, levels, y):
        deltas = (levels.pop() - y) / len(y)
        for index in reversed(range(len(self.layers))):
            inputs, (weight_gradient, bias_gradient) = levels[index], self.gradients[index]
            np.dot(inputs.T, deltas, out=weight_gradient)
            deltas.sum(axis=0, out=bias_gradient)
            if index:
                deltas = deltas @ self.layers[index][0].T
                deltas *= inputs > 0 if self.workload.adam else inputs * (1 - inputs)

    def _update(self):
        gradient, velocity, square, spare = self.gradient, self.velocity, self.square, self.spare
        if not self.workload.adam:
            velocity *= MOMENTUM
            velocity -= np.multiply(gradient, SGD_RATE, out=spare)
            self.parameters += velocity
            return
        self.iterations += 1
        velocity *= BETA1
        velocity += np.multiply(gradient, 1 - BETA1, out=spare)
        square *= BETA2
        gradient *= gradient
        square += np.multiply(gradient, 1 - BETA2, out=spare)
        root = (1 - BETA2**self.iterations) ** 0.5
        np.sqrt(square, out=spare)
        spare += EPSILON * root
        np.divide(velocity, spare, out=spare)
        spare *= ADAM_RATE * root / (1 - BETA1**self.iterations)
        self.parameters -= spare

    def train(self, epochs):
        size = self.workload.batch_size
        for _ in range(epochs):
            order = self.generator.permutation(len(self.X)) if self.workload.shuffle else None
            for start in range(0, len(self.X), size):
                rows = slice(start, start + size) if order is None else order[start : start + size]
                self._backward(self._forward(self.X[rows]), self.y[rows])
                self._update()

    def native(self, X):
        return X

    def predict(self, rows):
        return self._forward(rows)[-1]
