"""A small network that predicts the size of a row's error, which sets an interval's width."""

import math
from copy import replace

import numpy as np

from .._nn.embedding import EmbeddedNetwork, Embedding, Field, count_inputs
from .._nn.encoded import Encoded
from .._nn.network import Network
from .._nn.parameters import split_layers
from .._tabular.config import CONFIG
from .._training.embedded import EmbeddedTrainer
from .._training.optimizers import Adam
from .._training.schedules import TriangularRate
from .._training.trainer import Trainer
from .._utils.arrays import Array


def append_predictions(encoded: Encoded | None, predictions: Array) -> Encoded:
    columns = [*([encoded.matrix] if encoded else []), np.arcsinh(predictions)]
    return Encoded(np.concatenate(columns, axis=1, dtype=np.float32))


def _create_model(
    fields: tuple[Field, ...], width: int, output_count: int, generator: np.random.Generator
) -> EmbeddedNetwork:
    """With the main model's inputs, apart from tables so fine that they would memorise errors."""
    selected = [field for field in fields if field.kind == "direct"]
    selected += [
        replace(f, width=1)
        for f in fields
        if f.kind == "lookup" and f.rows <= 2 * CONFIG.many_levels
    ]
    input_count = count_inputs(selected)
    selected.append(Field("direct", width - output_count, output_count))
    # The predictions say most about the errors, and each other input little.
    gates = np.r_[
        np.full(input_count, min(0.5, 2 / math.sqrt(input_count + 1))), np.ones(output_count)
    ]
    embedding = Embedding.from_tables(selected, gates, [np.zeros(f.rows) for f in selected])
    sizes = len(gates), *CONFIG.error_layers, output_count
    network = Network(sizes, hidden="silu", output="exp", scale=None, seed=generator)
    split_layers(parameters := network.parameters.copy(), sizes)[-1][0][:] = 0  # equal sizes
    network.parameters = parameters
    return EmbeddedNetwork(embedding, network)


def fit_error_sizes(
    fields: tuple[Field, ...],
    inputs: Encoded,
    errors: Array,
    weights: Array,
    epoch_count: int,
    generator: np.random.Generator,
) -> tuple[EmbeddedNetwork, Array]:
    """The model, and the range of its outputs. `errors` are relative to their mean magnitude."""
    model = _create_model(fields, inputs.matrix.shape[1], errors.shape[1], generator)
    epoch_count = min(CONFIG.error_epochs, epoch_count)
    trainer = Trainer(
        model.network,
        Adam(CONFIG.learning_rate, beta2=0.95, weight_decay=2 * CONFIG.weight_decay),
        loss="gamma",
        batch_size=min(max(len(errors) // 32, CONFIG.min_batch_size), 256),
        schedule=TriangularRate(epoch_count),
        seed=generator,
        threads=1,
    )
    targets = abs(errors).clip(1 / CONFIG.max_error, CONFIG.max_error)
    EmbeddedTrainer(trainer, model.embedding).run((inputs, targets, weights), epoch_count)
    sizes = model.predict(inputs)
    return model, np.array([sizes.min(axis=0), sizes.max(axis=0)], float).clip(1 / CONFIG.max_error)
