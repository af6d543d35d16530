"""Resolves the parameters that are left at "auto", from the size of the table."""

import math
from copy import replace
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._nn.activations import layer_activations
from .._nn.losses import QuantileLoss
from .._nn.parameters import MAX_PARAMETERS, check_sizes, count_parameters
from .._tabular.config import CONFIG
from .._tabular.embedding.fields import InputPolicy
from .._training.ensemble import max_rows_at_once
from .._training.optimizers import SGD, Adam, Optimizer
from .._utils.checks import must_be
from .model import TabularModel
from .parameters import Parameters

_MAX_NETWORKS = 1000
_MAX_ROWS_AT_FULL_EPOCHS = 600_000  # beyond these, the epochs fall in proportion


@dataclass(frozen=True)
class Hyperparameters:
    optimizer: Optimizer
    loss: str | QuantileLoss
    batch_size: int
    dropout: float
    shuffle: bool
    max_rows: int  # that are encoded at once
    epoch_count: int = 1

    def get_trainer_options(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("loss", "batch_size", "shuffle", "dropout")}


def get_input_policy(parameters: Parameters, is_validated: bool) -> InputPolicy:
    """Only validation can stop a network from memorising its rows by their numbers' embeddings."""
    if size := parameters.embedding_size:
        return InputPolicy(size, size, size)
    policy = InputPolicy(*parameters.effort.embedding_sizes)
    return policy if is_validated and size is None else policy._replace(number_size=0)


def get_continued_input_policy(parameters: Parameters) -> InputPolicy:
    """For inputs that `warm_start` or `partial_fit` creates, which later rows may extend."""
    return get_input_policy(parameters, False)._replace(reserves_capacity=True)


def get_architecture(
    parameters: Parameters, input_count: int, output_count: int
) -> tuple[tuple[int, ...], int]:
    """The sizes and the number of new networks. Later layers widen for many outputs."""
    hidden = parameters.hidden_layers
    if hidden is None:
        defaults = parameters.effort.hidden_layers
        hidden = tuple(max(size, min(4 * output_count, defaults[0])) for size in defaults)
    sizes = check_sizes((input_count, *hidden, output_count))
    count = parameters.network_count or parameters.effort.network_count
    if count > _MAX_NETWORKS or count * count_parameters(sizes) > MAX_PARAMETERS:
        expected = f"at most {_MAX_NETWORKS}, and give at most {MAX_PARAMETERS:,} weights in all"
        raise ValueError(must_be("n_networks", expected, count))
    return sizes, count


def check_architecture(parameters: Parameters, model: TabularModel) -> None:
    """For continued training."""
    network = model.members[0].network
    activations = layer_activations(parameters.activation, "linear", network.sizes)
    if (
        parameters.hidden_layers not in (None, network.sizes[1:-1])
        or parameters.network_count not in (None, len(model.members))
        or network.activations[:-1] != activations[:-1]
    ):
        raise ValueError(
            "hidden_layer_sizes, activation and n_networks cannot change while training "
            "continues; to start anew, call fit with warm_start=False"
        )


def get_batch_hyperparameters(
    parameters: Parameters, model: TabularModel, row_count: int, is_sparse: bool
) -> Hyperparameters:
    """The batch size grows and the epochs fall as the root of the rows."""
    batch_size = min(
        max(2 ** round(math.log2(2 * math.sqrt(row_count))), CONFIG.min_batch_size), 256
    )
    epoch_count = parameters.effort.epoch_factor / math.sqrt(row_count)
    epoch_count *= min(1, math.sqrt(_MAX_ROWS_AT_FULL_EPOCHS / row_count))
    epoch_count = min(max(int(epoch_count / (CONFIG.bag_speedup if is_sparse else 1)), 3), 400)
    batch_size = parameters.batch_size or batch_size
    adam = Adam(CONFIG.learning_rate, beta2=0.95, weight_decay=CONFIG.weight_decay)
    settings = _resolve(parameters, model, adam, batch_size, row_count, min(batch_size, row_count))
    return replace(settings, epoch_count=parameters.epoch_count or epoch_count)


def get_incremental_hyperparameters(
    parameters: Parameters, model: TabularModel, row_count: int
) -> Hyperparameters:
    """The rate is lower, since it never decays. The L2 penalty is the same in every call."""
    adam = Adam(CONFIG.incremental_rate, weight_decay=CONFIG.weight_decay)
    batch_size = parameters.batch_size or CONFIG.min_batch_size
    return _resolve(parameters, model, adam, batch_size, row_count, batch_size, 2.5)


def _resolve(
    parameters: Parameters,
    model: TabularModel,
    adam: Adam,
    batch_size: int,
    row_count: int,
    penalty_divisor: int,
    sgd_factor: float = 3.75,
) -> Hyperparameters:
    """`adam` has the default rate and decay. SGD's default rate is `sgd_factor` times as high."""
    sizes, momentum, loss = model.members[0].network.sizes, parameters.momentum, parameters.loss
    if (rate := parameters.learning_rate) is None:
        rate = adam.learning_rate
        if parameters.solver == "sgd":
            rate *= sgd_factor * min(1, 10 * (1 - momentum))
        # Each weight moves by about the rate, so a neuron with more of them needs a lower one.
        rate *= min(1, math.sqrt(CONFIG.full_rate_width / max(sizes[:-1])))
        rate *= min(1, math.sqrt(min(batch_size, row_count) / CONFIG.min_batch_size))
    l2 = parameters.alpha / penalty_divisor
    decay = adam.weight_decay if parameters.weight_decay is None else parameters.weight_decay
    if parameters.solver == "sgd":
        optimizer: Optimizer = SGD(rate, momentum, nesterov=momentum > 0, l2=l2)
    else:
        optimizer = replace(adam, learning_rate=rate, l2=l2, weight_decay=decay)
    if isinstance(loss, QuantileLoss):
        loss = QuantileLoss(np.resize(loss.quantile, sizes[-1]).tolist())
    max_rows = max(batch_size, max_rows_at_once(model.encoder.width, sizes, len(model.members)))
    return Hyperparameters(
        optimizer, loss, batch_size, parameters.dropout, parameters.shuffle, max_rows
    )
