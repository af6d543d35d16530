"""Permutation importance: the mean squared change in the outputs when a column is shuffled.

For a model that fits well, that is the rise in its squared error, and it needs no targets.
"""

from collections.abc import Callable, Sequence

import numpy as np

from .._nn.embedding import EmbeddedNetwork
from .._nn.encoded import Encoded, Entries
from .._tabular.encoder import Encoder
from .._tabular.parsing.categories import CategoryParser
from .._tabular.sparse_encoder import SparseEncoder
from .._utils.arrays import Array
from .dataset import EncodedRows

type Predict = Callable[[Encoded], Array]

_MIN_ROWS, _MAX_ROWS = 64, 2048
_MAX_SHUFFLED_COLUMNS = 100  # each costs a prediction, so the others keep a first-order estimate
_MAX_JACOBIAN_CELLS = 1 << 20


def _count_rows(prediction_count: int, encoder: Encoder) -> int:
    """The size of a sample whose importances take about that many predictions of a row."""
    row_count = prediction_count // min(encoder.column_count, _MAX_SHUFFLED_COLUMNS)
    return min(max(row_count, _MIN_ROWS), _MAX_ROWS)


def measure_importances(
    members: Sequence[EmbeddedNetwork],
    predict: Predict,
    data: EncodedRows,
    epoch_count: int,
    generator: np.random.Generator,
) -> Array | None:
    """On some training rows, with a tenth as many predictions as training made."""
    if data.values.sparse:  # a sample would miss most of the columns
        return None
    size = _count_rows(epoch_count * len(data) // 10, data.encoder)
    rows = [
        generator.choice(len(data), min(size, len(data)), replace=False)
        for _ in range(max(size // len(data), 1))
    ]
    return _compute_importances(data.encoder, members, predict, data.encode(np.concatenate(rows)))


def compute_default_importances(
    encoder: Encoder, members: Sequence[EmbeddedNetwork], predict: Predict
) -> Array:
    """For a model that has no rows at hand: numbers are normal, and levels equally common."""
    generator, count = np.random.default_rng(0), _count_rows(8 * _MAX_ROWS, encoder)
    values = generator.standard_normal((count, encoder.value_width))
    for column, step in {s.column: s for s in reversed(encoder.transforms or ())}.items():
        if isinstance(parser := encoder.producers[column], CategoryParser):
            values[:, column] = generator.integers(max(len(parser.levels), 1), size=count)
        else:
            center, scale = (vars(step).get(name, 0) / 8 for name in ("center", "scale"))
            values[:, column] = 8 * (center + scale * values[:, column].clip(-2, 2)).clip(
                -1e307, 1e307
            )
    empty = Entries(np.zeros((count, 2), np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))
    return _compute_importances(
        encoder, members, predict, Encoded(encoder.transform_cells(values), empty)
    )


def _compute_importances(
    encoder: Encoder, members: Sequence[EmbeddedNetwork], predict: Predict, sample: Encoded
) -> Array:
    """One for each column of the table, summing to 1. `sample` is in a random order."""
    importances, columns = np.zeros(encoder.column_count), np.unique(encoder.sources)
    if isinstance(encoder, SparseEncoder) or len(columns) > _MAX_SHUFFLED_COLUMNS:
        for member in members:
            importances += _estimate_to_first_order(encoder, member, sample) / len(members)
        columns = columns[np.argsort(-importances[columns])[:_MAX_SHUFFLED_COLUMNS]]
    outputs, matrix = predict(sample), sample.matrix
    for column in columns.tolist():
        indices = np.flatnonzero(encoder.sources == column)
        cells = matrix[:, indices]
        matrix[:, indices] = np.roll(cells, 1, axis=0)
        importances[column] = np.square(predict(sample) - outputs).sum(axis=1).mean()
        matrix[:, indices] = cells
    total = importances.sum()
    return importances / total if total > 0 else np.full(len(importances), 1 / len(importances))


def _estimate_to_first_order(encoder: Encoder, member: EmbeddedNetwork, sample: Encoded) -> Array:
    """From the network's Jacobian, and the changes that a shuffle makes in its inputs."""
    embedding, network, sources = member.embedding, member.network, encoder.sources
    count = max(2, _MAX_JACOBIAN_CELLS // (network.sizes[0] * network.sizes[-1]))
    sample = sample.take(np.arange(min(count, len(sample))))
    inputs = embedding.apply(sample) if embedding else sample.matrix
    jacobian = network.jacobian(inputs).astype(np.float64)  # (rows, outputs, inputs)
    changes = jacobian * (inputs - np.roll(inputs, 1, axis=0))[:, None]
    importances = np.zeros(encoder.column_count)
    if embedding:
        fields, (gates, tables) = embedding.fields, embedding.split()
        columns = np.concatenate(
            [f.column + np.arange(f.width) * (f.kind == "direct") for f in fields]
        )
        is_bag = np.repeat(
            [f.kind in ("bag", "scatter") for f in fields], [f.width for f in fields]
        )
        sources, changes = (
            sources[columns[~is_bag]] if len(sources) else sources,
            changes[..., ~is_bag],
        )
        for field, table in zip(fields, tables, strict=True):
            if field.kind in ("bag", "scatter") and isinstance(encoder, SparseEncoder):
                slopes = (
                    jacobian[..., is_bag].reshape(-1, field.width)
                    * gates[is_bag]
                    / np.sqrt(len(inputs))
                )
                if len(table):
                    squares = (
                        np.square(table @ np.linalg.qr(slopes, "r").T).sum(axis=1)
                        * field.frequencies
                    )
                else:
                    squares = np.square(slopes).sum(axis=0) / field.width
                rows, _, is_used = encoder.locate(np.arange(encoder.column_count))
                importances[is_used] = 2 * squares[rows[is_used]]
    if len(sources):
        order = np.argsort(sources, kind="stable")
        columns, starts = np.unique(sources[order], return_index=True)
        by_column = np.add.reduceat(changes[..., order], starts, axis=2)
        importances[columns] = np.square(by_column).sum(axis=1).mean(axis=0)
    return importances
