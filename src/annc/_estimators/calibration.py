"""Label smoothing and the temperature scaling that undoes it, and the correction of the mean."""

from dataclasses import dataclass

import numpy as np

from .._nn.network import Network
from .._nn.parameters import split_layers
from .._tabular.config import CONFIG
from .._utils.arrays import Array, row_chunks
from .dataset import EncodedRows
from .model import TabularModel
from .regression import Regression

_FACTORS = 1.15 ** np.array([0, 1, -1, 2, -2, 3, -3, 4, 5], np.float32)  # inverse temperatures


@dataclass(frozen=True)
class LabelSmoothing:
    """Trains on labels blended with the classes' priors, and calibrates afterwards.

    Blended labels stop a network from chasing certainty on rows that it already has right.
    """

    priors: Array

    @classmethod
    def from_data(cls, data: EncodedRows, class_count: int) -> LabelSmoothing:
        totals = np.bincount(data.targets, data.weights, class_count)
        return cls(np.maximum(totals / totals.sum(), 1e-9).astype(np.float32))

    def blend(self, labels: Array) -> Array:
        blended = np.tile(CONFIG.label_smoothing * self.priors, (len(labels), 1))
        blended[np.arange(len(labels)), labels] += 1 - CONFIG.label_smoothing
        return blended

    def find_best_factor(
        self, probabilities: Array, labels: Array, weights: Array | None
    ) -> tuple[float, float]:
        """The lowest log loss, and the factor on the logits, less the priors, that gives it."""
        prior = np.log(self.priors)[:, None]
        logits = np.log(np.ascontiguousarray(probabilities.T) + 1e-30) - prior
        logits -= logits.max(axis=0)
        totals = np.array([np.exp(factor * logits + prior).sum(axis=0) for factor in _FACTORS])
        correct = np.outer(_FACTORS, logits[labels, np.arange(len(labels))]) + prior[labels, 0]
        losses = np.average((np.log(totals) - correct).astype(np.float64), axis=1, weights=weights)
        # A few rows that are all correct would call for certainty, so a random label is added.
        random_losses = np.log(totals).mean(axis=1) - _FACTORS * (self.priors @ logits).mean()
        best = np.argmin(losses + CONFIG.random_rows * random_losses / len(labels))
        return max(float(losses[best]), 0), float(_FACTORS[best])


def transform_outputs(network: Network, gains: Array | float, shifts: Array) -> None:
    """Changes the output layer's net inputs z to `gains * z + shifts`, in place."""
    weights, biases = split_layers(parameters := network.parameters.copy(), network.sizes)[-1]
    weights *= gains
    biases[:] = gains * biases + shifts
    network.parameters = parameters


def correct_mean(model: TabularModel, targets: Regression, data: EncodedRows) -> Array:
    """Shifts the outputs in place, so that their weighted mean over `data` is the targets'.

    A GLM has that property, and early stopping loses it (Wuethrich, 2020). Both means are taken
    after clipping to the target range. Returns the shifts.
    """
    rows, bounds = np.arange(len(data)), targets.get_scaled_bounds()
    chunks = row_chunks(len(data), data.encoder.width + targets.outputs)
    outputs = np.concatenate([model.compute_mean(data.encode(rows[chunk])) for chunk in chunks])
    weights, shifts = data.get_cell_weights(rows), np.zeros(targets.outputs)
    expected = (weights * np.nan_to_num(data.targets).clip(*bounds)).sum(axis=0)
    for _ in range(8):  # Newton's method, which needs one step if nothing is clipped
        shifted = outputs * np.exp(shifts) if targets.log_link else outputs + shifts
        clipped = shifted.clip(*bounds)
        slopes = (weights * (shifted == clipped) * (shifted if targets.log_link else 1)).sum(axis=0)
        errors = expected - (weights * clipped).sum(axis=0)
        steps = np.divide(errors, slopes, out=np.zeros_like(errors), where=slopes > 0)
        shifts += np.log1p(steps.clip(-0.9)) if targets.log_link else steps
        if abs(steps).max() < 1e-9:
            break
    for member in model.all_members:
        transform_outputs(member.network, 1, shifts)
    return shifts
