"""The linear member of a regression. It keeps a fit on few rows or on a line as good as ridge."""

from copy import replace
from typing import NamedTuple

import numpy as np

from .._nn.embedding import EmbeddedNetwork, Embedding, Field
from .._nn.network import Network
from .._tabular.config import CONFIG
from .._tabular.transforms.dense import Code, MissingIndicator, Ramp
from .._utils.arrays import Array
from .._utils.linalg import fit_bayesian_ridge
from .dataset import EncodedRows
from .folds import HeldOut, OutOfFold, predict_out_of_fold
from .model import TabularModel

_MAX_FLOPS = 1 << 27  # of the Gram matrix; beyond it, the rows are a sample


class _Design(NamedTuple):
    """The encoded columns that are read as they are, and the levels of those that are codes."""

    direct: list[int]
    level_counts: dict[int, int]

    def build(self, matrix: Array) -> Array:
        one_hot = [matrix[:, [c]] == np.arange(n) for c, n in self.level_counts.items()]
        return np.hstack([matrix[:, self.direct], *one_hot], dtype=np.float64)

    def create_member(self, coefficients: Array, intercepts: Array) -> EmbeddedNetwork:
        """A category's table holds its coefficients, and zeros for any other level."""
        sizes, output_count = [len(self.direct), *self.level_counts.values()], len(intercepts)
        weights, *tables = np.split(coefficients, np.cumsum(sizes)[:-1])
        fields = [Field("direct", column, 1) for column in self.direct]
        for column, count in self.level_counts.items():
            fields.append(Field("lookup", column, output_count, np.zeros(count + 2, np.float32)))
        weights = np.vstack([weights, *[np.eye(output_count)] * len(tables)])
        tables = [np.pad(table, ((1, 1), (0, 0))) for table in tables]
        embedding = Embedding.from_tables(fields, np.ones(len(weights)), tables)
        return EmbeddedNetwork(embedding, Network.from_weights([weights], biases=[intercepts]))


def add_linear_member(
    model: TabularModel,
    data: EncodedRows,
    held_out: HeldOut,
    outputs: OutOfFold,
    generator: np.random.Generator,
) -> tuple[TabularModel, OutOfFold]:
    """`outputs` are the networks'. Returns those of the blend too."""
    if not (fitted := _fit_members(data, held_out, generator)):
        return model, outputs
    member, *fold_members = fitted
    linear, targets = predict_out_of_fold(fold_members, held_out).means, held_out.data.targets
    errors = outputs.means - targets[outputs.rows], linear - targets[outputs.rows]
    variances = np.square(outputs.deviations)
    excess = outputs.compute_excess_fractions(len(model.members)) * outputs.average_shared(
        variances
    )
    weight = compute_linear_weight(*errors, excess, held_out.data.get_cell_weights(outputs.rows))
    if weight < 0.01:
        return model, outputs
    means, deviations = outputs.means + weight * (linear - outputs.means), outputs.deviations
    outputs = outputs._replace(means=means, deviations=deviations * (1 - weight))
    return replace(model, linear=member, linear_weight=weight), outputs


def _fit_members(
    data: EncodedRows, held_out: HeldOut, generator: np.random.Generator
) -> list[EmbeddedNetwork]:
    """One that is fitted on all the rows, and one for each fold. Empty if the table is too wide."""
    steps = [*enumerate(data.encoder.transforms or ())]
    codes = [index for index, step in steps if isinstance(step, Code)]
    design = _Design(
        [index for index, step in steps if isinstance(step, Ramp | MissingIndicator)],
        {index: min(data.encoder.count_levels(index), CONFIG.many_levels) for index in codes},
    )
    width = len(design.direct) + sum(design.level_counts.values())
    if not width or data.values.sparse or width * min(width, len(data)) ** 2 > _MAX_FLOPS:
        return []
    rows = np.sort(
        generator.permutation(len(data))[: min(50_000, max(_MAX_FLOPS // width**2, 8 * width))]
    )
    weights = (
        np.ones(len(rows)) if data.weights is None else data.weights[rows] / data.weights.max()
    )
    folds = [np.isin(rows, fold if held_out.data is data else []) for fold in held_out.folds]
    X, y = design.build(data.encode(rows).matrix), np.nan_to_num(data.targets[rows]).astype(float)
    return [design.create_member(*fit) for fit in fit_bayesian_ridge(X, y, weights, folds)]


def compute_linear_weight(
    network_errors: Array, linear_errors: Array, excess: Array, weights: Array
) -> float:
    """The posterior mean of the linear member's weight, from out-of-fold errors of one shape.

    `excess` is the variance in each of `network_errors` that the mean of all the networks lacks.
    The prior is uniform, with an extra mass on the linear member alone that falls with the rows.
    """
    grid = np.linspace(0, 1, 101)
    errors = np.nan_to_num([network_errors, linear_errors - network_errors])
    (a, b), (_, c) = np.einsum("irk,jrk,rk->ij", errors, errors, weights)
    row_count = weights.sum() ** 2 / np.square(weights).sum()
    squares = a + 2 * b * grid + c * grid**2
    squares -= np.minimum((weights * excess).sum() * (1 - grid) ** 2, squares / 2)
    log_likelihoods = -row_count / 2 * np.log(np.maximum(squares, 1e-30))
    posterior = np.exp(log_likelihoods - log_likelihoods.max())
    posterior[-1] *= 1 + len(grid) * (CONFIG.linear_rows / row_count) ** 2
    return float(np.average(grid, weights=posterior))
