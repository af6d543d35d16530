"""A naive float64 network, written from the formulas and sharing nothing with annc."""

import numpy as np
from scipy.special import ndtr

SMOOTH = ["linear", "sigmoid", "tanh", "scaled_tanh", "silu", "gelu", "softplus", "sine"]
DIFFERENTIABLE = [*SMOOTH, "satlin", "relu", "leaky_relu", "elu"]
ELEMENTWISE_LOSSES = ["squared_error", "absolute_error", "huber"]


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


VALUE = {
    "linear": lambda x: x,
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "scaled_tanh": lambda x: 1.716 * np.tanh(0.667 * x / 2),
    "satlin": lambda x: np.clip(x, -1, 1),
    "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x * sigmoid(x),
    "gelu": lambda x: x * ndtr(x),
    "leaky_relu": lambda x: np.where(x > 0, x, x / 100),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x.clip(max=0))),
    "softplus": lambda x: np.logaddexp(0, x),
    "sine": np.sin,
    "exp": np.exp,
    "step": lambda x: np.where(x >= 0, 1.0, 0.0),
    "sign": lambda x: np.where(x >= 0, 1.0, -1.0),
    "softmax": softmax,
}
SLOPE = {
    "linear": np.ones_like,
    "sigmoid": lambda x: sigmoid(x) * sigmoid(-x),
    "tanh": lambda x: np.cosh(x) ** -2,
    "scaled_tanh": lambda x: 1.716 * 0.667 / 2 * np.cosh(0.667 * x / 2) ** -2,
    "satlin": lambda x: 1.0 * (abs(x) < 1),
    "relu": lambda x: 1.0 * (x > 0),
    "silu": lambda x: sigmoid(x) * (1 + x * sigmoid(-x)),
    "gelu": lambda x: ndtr(x) + x * np.exp(-x * x / 2) / np.sqrt(2 * np.pi),
    "leaky_relu": lambda x: np.where(x > 0, 1, 0.01),
    "elu": lambda x: np.exp(x.clip(max=0)),
    "softplus": sigmoid,
    "sine": np.cos,
    "exp": np.exp,
}
LOSS = {
    "squared_error": lambda e: e**2 / 2,
    "absolute_error": np.abs,
    "huber": lambda e: np.where(abs(e) <= 1, e**2 / 2, abs(e) - 0.5),
}
LOSS_SLOPE = {
    "squared_error": lambda e: e,
    "absolute_error": np.sign,
    "huber": lambda e: np.clip(e, -1, 1),
}


class Reference:
    def __init__(self, net, hidden="tanh", output="linear", loss="squared_error"):
        self.sizes, self.loss_name = net.sizes, loss
        self.names = [hidden] * (len(net.sizes) - 2) + [output]
        self.parameters = net.parameters.astype(float)
        self.is_weight = np.concatenate(
            [np.r_[np.ones(w.size), np.zeros(b.size)] for w, b in self.layers()]
        )
        self.velocity = self.square = self.iterations = 0

    def layers(self):
        at = 0
        for inputs, outputs in zip(self.sizes, self.sizes[1:], strict=False):
            weights = self.parameters[at : at + inputs * outputs].reshape(inputs, outputs)
            at += weights.size + outputs
            yield weights, self.parameters[at - outputs : at]

    def forward(self, X):
        levels, net_inputs = [np.asarray(X, float)], []
        for name, (weights, biases) in zip(self.names, self.layers(), strict=True):
            net_inputs.append(levels[-1] @ weights + biases)
            levels.append(VALUE[name](net_inputs[-1]))
        return levels, net_inputs

    def predict(self, X):
        return self.forward(X)[0][-1]

    def row_losses(self, X, y):
        outputs = self.predict(X)
        if self.loss_name != "cross_entropy":
            return LOSS[self.loss_name](outputs - y).sum(axis=1)
        if self.names[-1] == "softmax":
            return -(y * np.log(outputs)).sum(axis=1)
        return -(y * np.log(outputs) + (1 - y) * np.log1p(-outputs)).sum(axis=1)

    def gradient(self, X, y, weights=1.0):
        levels, net_inputs = self.forward(X)
        outputs = levels[-1]
        deltas = outputs - y
        if self.loss_name != "cross_entropy":
            deltas = LOSS_SLOPE[self.loss_name](deltas)
            if self.names[-1] == "softmax":
                deltas = outputs * (deltas - (outputs * deltas).sum(axis=1, keepdims=True))
            else:
                deltas = deltas * SLOPE[self.names[-1]](net_inputs[-1])
        deltas = deltas * np.reshape(weights, (-1, 1)) / len(X)
        parts = []
        for index, (matrix, _) in reversed(list(enumerate(self.layers()))):
            parts = [(levels[index].T @ deltas).ravel(), deltas.sum(axis=0), *parts]
            if index:
                deltas = deltas @ matrix.T * SLOPE[self.names[index - 1]](net_inputs[index - 1])
        return np.concatenate(parts)

    def step(self, optimizer, X, y, weights=1.0):
        rate = optimizer.learning_rate
        gradient = self.gradient(X, y, weights) + optimizer.l2 * self.is_weight * self.parameters
        self.iterations += 1
        if hasattr(optimizer, "beta1"):
            beta1, beta2 = optimizer.beta1, optimizer.beta2
            self.velocity = beta1 * self.velocity + (1 - beta1) * gradient
            self.square = beta2 * self.square + (1 - beta2) * gradient**2
            mean = self.velocity / (1 - beta1**self.iterations)
            root = np.sqrt(self.square / (1 - beta2**self.iterations))
            decay = optimizer.weight_decay * self.is_weight * self.parameters
            change = -rate * (mean / (root + optimizer.epsilon) + decay)
        else:
            change = self.velocity = optimizer.momentum * self.velocity - rate * gradient
            if optimizer.nesterov:
                change = optimizer.momentum * self.velocity - rate * gradient
        self.parameters = self.parameters + change


def central_differences(function, point, step=1e-6):
    """The derivatives by each entry of the point, along the last axis."""
    shifts = step * np.eye(len(point))
    return np.stack([function(point + s) - function(point - s) for s in shifts], -1) / (2 * step)


def assert_close(actual, expected, dtype, slack=1):
    """Within rounding error of the dtype, relative to the largest expected value."""
    tolerance = slack * (2e-5 if dtype == "float32" else 1e-12)
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, 0, tolerance * max(np.abs(expected).max(), 0.01))
