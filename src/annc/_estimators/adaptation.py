"""Adapts a trained model to later rows, for both `warm_start` and `partial_fit`."""

import operator
from copy import replace
from functools import partial

import numpy as np

from .._nn.embedding import EmbeddedNetwork, Embedding, count_inputs
from .._nn.network import Network
from .._tabular.config import CONFIG
from .._tabular.embedding.fields import FieldChoice, create_embedding
from .._tabular.encoder import Encoder
from .._tabular.extension import (
    LevelCounter,
    add_columns,
    add_levels,
    compute_checksums,
    resize_tables,
)
from .._tabular.values import Cells
from .._utils.arrays import Array
from .calibration import transform_outputs
from .model import TabularModel
from .parameters import Parameters
from .regression import Regression
from .sample import Sample
from .targets import summarize_targets


def extend_parsers(
    model: TabularModel,
    parameters: Parameters,
    sample: Sample,
    counters: dict[int, LevelCounter],
    max_level_count: int,
) -> tuple[Encoder, dict[int, LevelCounter]]:
    """The encoder with the sample's new columns and levels, and the counters' changes."""
    encoder, table = model.encoder, sample.table
    if encoder.transforms is None or (
        encoder.parsers is None and table.width == encoder.column_count
    ):
        return encoder, {}
    summarize = partial(summarize_targets, model.targets, sample.targets)
    encoder = add_columns(encoder, table, parameters.column_types, summarize)
    get_checksums = partial(compute_checksums, encoder, table, sample.targets)
    return add_levels(encoder, table, counters, get_checksums, max_level_count)


def replace_encoder(
    model: TabularModel,
    encoder: Encoder,
    choices: list[FieldChoice],
    cells: Cells,
    generator: np.random.Generator,
) -> TabularModel:
    """With an extended encoder, and fields whose weights are zero, so no prediction changes."""
    stages = [stage.extend(encoder, cells) for stage in model.stages]
    if encoder is model.encoder and all(map(operator.is_, stages, model.stages, strict=True)):
        return model
    members = []
    for member in model.members:
        if member.embedding:
            member = replace(
                member, embedding=resize_tables(member.embedding, model.encoder, encoder)
            )
        if choices:
            member = _append_fields(member, create_embedding(choices, generator), model.encoder)
        members.append(member)
    return replace(
        model, encoder=encoder, members=members, stages=stages, importances=None, intervals=None
    )


def _append_fields(member: EmbeddedNetwork, added: Embedding, encoder: Encoder) -> EmbeddedNetwork:
    embedding, old = member.embedding, member.network
    assert embedding is not None
    (gates, tables), (new_gates, new_tables) = embedding.split(), added.split()
    fields, weights = [*embedding.fields], old.weights[0]
    if not encoder.transforms and fields[0].kind == "direct":  # it has read only zeros
        fields, gates, weights = [], gates[:0], weights[:0]
    embedding = Embedding.from_tables(
        [*fields, *added.fields], np.r_[gates, new_gates], tables + new_tables, embedding.is_frozen
    )
    *hidden, output = old.activations
    layers = [np.pad(weights, ((0, count_inputs(added.fields)), (0, 0))), *old.weights[1:]]
    network = Network.from_weights(layers, biases=old.biases, hidden=hidden, output=output)
    return EmbeddedNetwork(embedding, network)


def compare_units(current: Regression, fitted: Regression, values: Array) -> tuple[Array, Array]:
    """For each output, whether `values` are too large or too small for the current units.

    `fitted` has the units of `values`.
    """
    with np.errstate(over="ignore"):
        sizes = np.maximum(fitted.scales, abs(fitted.offsets - current.offsets)) / current.scales
        ratios = fitted.scales / current.scales
    maximums = np.fmax.reduce(values)
    is_large = (sizes > CONFIG.rescale_factor) & (maximums > (0 if current.log_link else -np.inf))
    return is_large, (CONFIG.rescale_factor**2 * ratios < 1) & (maximums > np.fmin.reduce(values))


def rescale_targets(model: TabularModel, fitted: Regression, is_changed: Array) -> TabularModel:
    """With the units of `fitted` for some outputs.

    The predictions stay as they are, as far as the output layer can remain of ordinary size.
    """
    old = model.targets
    assert isinstance(old, Regression)
    if not is_changed.any():
        return model
    offsets = np.where(is_changed, fitted.offsets, old.offsets)
    scales = np.where(is_changed, fitted.scales, old.scales)
    with np.errstate(over="ignore", divide="ignore"):
        gains, shifts = (old.scales / scales).clip(0.1, 1), (old.offsets - offsets) / scales
        if old.log_link:
            gains, shifts = np.ones_like(gains), np.log(old.scales / scales)
    model = model.without_calibration()
    for member in model.members:
        transform_outputs(member.network, gains, shifts.clip(-2, 2))
    return replace(model, targets=replace(old, offsets=offsets, scales=scales))
