"""The jobs that every contender is given."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

SGD_RATE, MOMENTUM = 1e-3, 0.9
ADAM_RATE, BETA1, BETA2, EPSILON = 1e-3, 0.9, 0.999, 1e-8


@dataclass(frozen=True)
class Workload:
    """Hidden layers are sigmoid under SGD with momentum, and ReLU under Adam."""

    sizes: tuple[int, ...]
    batch_size: int = 32
    adam: bool = True
    rows: int = 20_000
    classify: bool = False  # softmax and cross-entropy, in place of linear and squared error
    shuffle: bool = False
    threads: int | None = 1
    precision: str | None = None

    @property
    def name(self):
        return "-".join(map(str, self.sizes))

    @property
    def training_flops(self):
        """For a row: the forward pass, the gradient, and a backward pass that skips the inputs."""
        products = [inputs * outputs for inputs, outputs in pairwise(self.sizes)]
        return 2 * (3 * sum(products) - products[0])

    def starting_layers(self, seed=0):
        """(weights, biases) for each layer."""
        generator = np.random.default_rng(seed)
        layers = []
        for inputs, outputs in pairwise(self.sizes):
            bound = np.sqrt(6 / (inputs + outputs))
            layer = generator.uniform(-bound, bound, (inputs + 1, outputs)).astype(np.float32)
            layers.append((layer[:-1], layer[-1]))
        return layers

    def data(self):
        generator = np.random.default_rng(1)
        X = generator.standard_normal((self.rows, self.sizes[0]), np.float32)
        mixing = generator.standard_normal((self.sizes[0], self.sizes[-1]), np.float32)
        return X, np.tanh(X @ mixing / self.sizes[0] ** 0.5)


TRAINING = (
    Workload((2, 2, 1), 1, adam=False),
    Workload((21, 16, 3), 1, adam=False),
    Workload((120, 64, 10), 1, adam=False),
    Workload((21, 16, 3), 20_000, adam=False),
    Workload((8, 32, 32, 1), 32),
    Workload((20, 100, 1), 200),
    Workload((54, 128, 128, 7), 128, rows=20_480),
    Workload((784, 128, 10), 64, rows=20_480),
    Workload((784, 512, 512, 10), 256, rows=10_240),
)
WIDE = TRAINING[-3:]
PREDICTION = (
    Workload((21, 16, 3), 1, adam=False),
    Workload((8, 32, 32, 1)),
    Workload((54, 128, 128, 7)),
    Workload((784, 128, 10)),
)
