"""Averages the checkpoints of a fit, each weighted by how well it did on the validation rows.

Choosing the best one would let chance, or rounding, decide between epochs that are equally good.
"""

import math

import numpy as np

from .._nn.embedding import EmbeddedNetwork
from .._utils.arrays import Array

_NEGLIGIBLE = 0.01  # of the weight so far
_TINY = 1e-30


class CheckpointAverage:
    """A loss that is higher by the share `noise` has 1 / e times the weight."""

    def __init__(self, noise: float) -> None:
        self._noise = noise
        self._log_total = -math.inf
        self._means: list[list[Array]] = []  # for each model, of its network and its embedding
        self._latest: list[EmbeddedNetwork] = []

    def add(self, models: list[EmbeddedNetwork], loss: float) -> None:
        """`loss` is not negative. It takes the models over."""
        log_weight = -math.log(min(loss + _TINY, 1e300)) / self._noise
        self._log_total = float(np.logaddexp(self._log_total, log_weight))
        if (share := math.exp(log_weight - self._log_total)) < _NEGLIGIBLE:
            return
        self._latest = models
        if share > 1 - _NEGLIGIBLE:
            self._means = [each.get_parameters() for each in models]
            return
        for means, model in zip(self._means, models, strict=True):
            for mean, values in zip(means, model.get_parameters(), strict=True):
                values -= mean
                values *= share
                mean += values

    def get_models(self) -> list[EmbeddedNetwork]:
        for model, means in zip(self._latest, self._means, strict=True):
            model.set_parameters(means)
        return self._latest
