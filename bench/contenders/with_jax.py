"""JAX, with each epoch one jitted scan over the batches."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from ..workloads import ADAM_RATE, BETA1, BETA2, EPSILON, MOMENTUM, SGD_RATE

PACKAGE, COMPILES = "jax", True

jax.config.update("jax_cpu_enable_async_dispatch", False)


def _scores(workload, layers, X):
    for weights, biases in layers[:-1]:
        X = (jax.nn.relu if workload.adam else jax.nn.sigmoid)(X @ weights + biases)
    weights, biases = layers[-1]
    return X @ weights + biases


def _loss(layers, workload, X, y):
    scores = _scores(workload, layers, X)
    if workload.classify:
        return -jnp.sum(jax.nn.one_hot(y, scores.shape[1]) * jax.nn.log_softmax(scores)) / len(X)
    return jnp.sum((scores - y) ** 2) / (2 * len(X))


def _update(workload, state, X, y):
    layers, velocity, square, iterations = state
    gradient = jax.grad(_loss)(layers, workload, X, y)
    each = jax.tree.map
    if not workload.adam:
        velocity = each(lambda v, g: MOMENTUM * v - SGD_RATE * g, velocity, gradient)
        return each(jnp.add, layers, velocity), velocity, square, iterations
    iterations += 1
    velocity = each(lambda v, g: BETA1 * v + (1 - BETA1) * g, velocity, gradient)
    square = each(lambda s, g: BETA2 * s + (1 - BETA2) * g * g, square, gradient)
    root = jnp.sqrt(1 - BETA2**iterations)
    rate = ADAM_RATE * root / (1 - BETA1**iterations)
    layers = each(
        lambda w, v, s: w - rate * v / (jnp.sqrt(s) + EPSILON * root), layers, velocity, square
    )
    return layers, velocity, square, iterations


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def _epoch(workload, state, X, y, order):
    """Rows past the last whole batch are left out."""
    size = workload.batch_size
    count = len(X) // size

    def batches(array):
        return array[: count * size].reshape(count, size, *array.shape[1:])

    if workload.shuffle:
        return jax.lax.scan(
            lambda state, rows: (_update(workload, state, X[rows], y[rows]), None),
            state,
            batches(order),
        )[0]
    return jax.lax.scan(
        lambda state, batch: (_update(workload, state, *batch), None),
        state,
        (batches(X), batches(y)),
    )[0]


class Model:
    def __init__(self, workload, layers, X, y):
        self.workload, self.data = workload, (jnp.asarray(X), jnp.asarray(y))
        velocity, square = (jax.tree.map(jnp.zeros_like, layers) for _ in range(2))
        self.state = jax.tree.map(jnp.array, layers), velocity, square, jnp.float32(0)
        self.generator = np.random.default_rng(0)
        finish = jax.nn.softmax if workload.classify else jnp.asarray
        self._predict = jax.jit(lambda layers, X: finish(_scores(workload, layers, X)))

    def train(self, epochs):
        for _ in range(epochs):
            order = self.generator.permutation(self.workload.rows) if self.workload.shuffle else 0
            self.state = _epoch(self.workload, self.state, *self.data, order)
        jax.block_until_ready(self.state)

    def native(self, X):
        return jnp.asarray(X)

    def predict(self, rows):
        return self._predict(self.state[0], rows).block_until_ready()
