"""Lists and `math` only, written for speed: every sum of products runs inside `sumprod`."""

from math import sqrt, sumprod, tanh

from ..workloads import ADAM_RATE, BETA1, BETA2, EPSILON, MOMENTUM, SGD_RATE

PACKAGE, COMPILES = None, False


class Model:
    """A layer is a list of neurons, and a neuron a list of its weights followed by its bias."""

    def __init__(self, workload, layers, X, y):
        self.workload, self.X, self.y = workload, X.tolist(), y.tolist()
        self.layers = [
            [[*w, b] for w, b in zip(weights.T.tolist(), biases.tolist(), strict=True)]
            for weights, biases in layers
        ]
        self.velocity, self.square = (
            [[[0.0] * len(neuron) for neuron in layer] for layer in self.layers] for _ in range(2)
        )
        self.iterations = 0

    def _forward(self, row):
        """Each layer's inputs, with a 1 for the bias, and then the outputs."""
        levels = []
        for layer in self.layers:
            if levels and self.workload.adam:
                row = [x if x > 0 else 0.0 for x in row]
            elif levels:
                row = [0.5 + 0.5 * tanh(0.5 * x) for x in row]  # the sigmoid, safe from overflow
            inputs = [*row, 1.0]
            levels.append(inputs)
            row = [sumprod(neuron, inputs) for neuron in layer]
        return [*levels, row]

    def _pass_back(self, layer, inputs, deltas):
        outgoing = list(zip(*layer, strict=True))[:-1]
        if self.workload.adam:
            return [
                [sumprod(w, d) if x else 0.0 for w, x in zip(outgoing, row, strict=False)]
                for row, d in zip(inputs, deltas, strict=True)
            ]
        return [
            [sumprod(w, d) * x * (1 - x) for w, x in zip(outgoing, row, strict=False)]
            for row, d in zip(inputs, deltas, strict=True)
        ]

    @staticmethod
    def _gradient(inputs, deltas):
        if len(inputs) == 1:
            return [[delta * x for x in inputs[0]] for delta in deltas[0]]
        columns = list(zip(*inputs, strict=True))
        return [[sumprod(d, x) for x in columns] for d in zip(*deltas, strict=True)]

    def _update(self, index, gradient):
        root = sqrt(1 - BETA2**self.iterations)
        rate, epsilon = ADAM_RATE * root / (1 - BETA1**self.iterations), EPSILON * root
        fresh_mean, fresh_square = 1 - BETA1, 1 - BETA2
        arrays = self.layers[index], self.velocity[index], self.square[index], gradient
        for weights, velocity, square, slopes in zip(*arrays, strict=True):
            if self.workload.adam:
                for i, g in enumerate(slopes):
                    v = velocity[i] = BETA1 * velocity[i] + fresh_mean * g
                    s = square[i] = BETA2 * square[i] + fresh_square * g * g
                    weights[i] -= rate * v / (sqrt(s) + epsilon)
            else:
                for i, g in enumerate(slopes):
                    v = velocity[i] = MOMENTUM * velocity[i] - SGD_RATE * g
                    weights[i] += v

    def train(self, epochs):
        size = self.workload.batch_size
        for start in list(range(0, len(self.X), size)) * epochs:
            targets = self.y[start : start + size]
            *levels, outputs = zip(*map(self._forward, self.X[start : start + size]), strict=True)
            deltas = [
                [(y - t) / len(targets) for y, t in zip(*pair, strict=True)]
                for pair in zip(outputs, targets, strict=True)
            ]
            self.iterations += 1
            for index in reversed(range(len(levels))):
                gradient = self._gradient(levels[index], deltas)
                if index:
                    deltas = self._pass_back(self.layers[index], levels[index], deltas)
                self._update(index, gradient)

    def native(self, X):
        return X.tolist()

    def predict(self, rows):
        return [self._forward(row)[-1] for row in rows]
