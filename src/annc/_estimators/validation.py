"""Scores the networks on their held-out rows."""

from collections.abc import Callable, Iterable

import numpy as np

from .._nn.embedding import EmbeddedNetwork
from .._nn.losses import loss_definition
from .._utils.arrays import Array
from .calibration import LabelSmoothing
from .folds import HeldOut
from .hyperparameters import Hyperparameters


class Validation:
    """Scores the networks together, each on its own rows. That is far steadier than one by one."""

    def __init__(
        self, held_out: HeldOut, settings: Hyperparameters, smoothing: LabelSmoothing | None
    ) -> None:
        (data, folds), size = held_out, settings.max_rows
        self._data, self._settings, self._smoothing = data, settings, smoothing
        rows = np.concatenate(folds)
        self._targets, self.row_count = data.targets[rows], len(rows)
        self._weights = None if data.weights is None else data.weights[rows]
        self._chunks = [[fold[i : i + size] for i in range(0, len(fold), size)] for fold in folds]
        self._inputs = [[data.take(c[0], [0])[0]] if len(c) == 1 else None for c in self._chunks]

    def _predict(self, index: int, model: EmbeddedNetwork) -> list[Array]:
        inputs = self._inputs[index] or (self._data.take(c, [0])[0] for c in self._chunks[index])
        return [model.predict(encoded) for encoded in inputs]

    def score(
        self, models: list[EmbeddedNetwork], apply: Callable[..., Iterable[list[Array]]]
    ) -> tuple[float, float]:
        """The mean loss, and the factor that calibrates a classifier. `apply` is a `map`."""
        results = apply(self._predict, range(len(models)), models)
        outputs = np.concatenate([chunk for chunks in results for chunk in chunks])
        if self._smoothing:
            return self._smoothing.find_best_factor(outputs, self._targets, self._weights)
        targets, activation = self._targets.astype(np.float64), models[0].network.activations[-1]
        pointwise = loss_definition(self._settings.loss).pointwise
        losses = np.where(
            np.isnan(targets), 0, pointwise(outputs.astype(float), targets, activation)
        )
        return float(np.average(losses.sum(axis=1), weights=self._weights)), 1.0
