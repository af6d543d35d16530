"""Creates the networks, and sets up the training loop for one call to `fit`."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from .._nn.embedding import EmbeddedNetwork, count_embedding_parameters, count_inputs
from .._nn.network import Network
from .._nn.parameters import MAX_PARAMETERS, count_parameters, split_layers
from .._tabular.config import CONFIG
from .._tabular.embedding.fields import FieldChoice, create_embedding
from .._tabular.embedding.numbers import create_random_walk
from .._training.embedded import EmbeddedTrainer, Part
from .._training.ensemble import Ensemble, Member, part_size, share_threads, thread_map
from .._training.loop import Fit
from .._training.progress import Progress
from .._training.result import History, TrainingResult
from .._training.schedules import TriangularRate
from .._training.stopping import EarlyStopping
from .._training.trainer import Trainer
from .._utils.arrays import Array
from .._utils.errors import DivergenceError
from .averaging import CheckpointAverage
from .calibration import LabelSmoothing, transform_outputs
from .dataset import EncodedRows
from .folds import HeldOut
from .hyperparameters import Hyperparameters, get_architecture
from .model import TabularModel
from .parameters import Parameters
from .targets import Targets
from .validation import Validation

_CHECK_COUNT = 32  # of the validation loss, in a fit of many short epochs


def create_members(
    parameters: Parameters,
    choices: list[FieldChoice],
    targets: Targets,
    row_count: int,
    generator: np.random.Generator,
) -> list[EmbeddedNetwork]:
    fields = [choice.field for choice in choices]
    sizes, count = get_architecture(parameters, count_inputs(fields), targets.outputs)
    if (total := count * count_embedding_parameters(fields)) > MAX_PARAMETERS:
        raise ValueError(
            f"the embeddings would have {total:,} parameters; lower embedding_size or n_networks"
        )
    return [
        EmbeddedNetwork(
            create_embedding(choices, generator),
            _create_network(sizes, parameters.activation, targets.activation, row_count, generator),
        )
        for _ in range(count)
    ]


def reinitialize_members(
    parameters: Parameters, model: TabularModel, row_count: int, generator: np.random.Generator
) -> list[EmbeddedNetwork]:
    """Untrained members of the same shape."""
    embedding, sizes = model.members[0].embedding, model.members[0].network.sizes
    choices = [FieldChoice(f, create_random_walk) for f in embedding.fields] if embedding else []
    return [
        EmbeddedNetwork(
            embedding and create_embedding(choices, generator),
            _create_network(
                sizes, parameters.activation, model.targets.activation, row_count, generator
            ),
        )
        for _ in model.members
    ]


def _create_network(
    sizes: tuple[int, ...], hidden: str, output: str, row_count: int, generator: np.random.Generator
) -> Network:
    """A start near a constant prediction is a smooth one."""
    network = Network(sizes, hidden=hidden, output=output, scale=None, seed=generator)
    layers = split_layers(parameters := network.parameters.copy(), sizes)
    # With more inputs than rows, training never reaches most of the first layer's random start.
    layers[0][0][:] *= CONFIG.first_gain * min(1, row_count / sizes[0])
    layers[-1][0][:] *= CONFIG.last_gain
    network.parameters = parameters
    return network


@contextmanager
def explain_divergence() -> Iterator[None]:
    try:
        yield
    except DivergenceError as error:
        raise DivergenceError(
            "training diverged, and the estimator is as it was. Lower learning_rate_init"
        ) from error


def _create_member(
    model: EmbeddedNetwork,
    data: EncodedRows,
    rows: Array,
    settings: Hyperparameters,
    seed: int,
    thread_count: int | None,
) -> Member:
    size = part_size(len(rows), settings.max_rows, settings.batch_size)
    update_count = settings.epoch_count * math.ceil(len(rows) / settings.batch_size)
    trainer = Trainer(
        model.network,
        settings.optimizer,
        schedule=TriangularRate(settings.epoch_count * math.ceil(len(rows) / size)),
        ema_decay=min(math.exp(-_CHECK_COUNT / update_count), 1 - 1e-9),
        seed=seed,
        threads=thread_count,
        **settings.get_trainer_options(),
    )
    # With many columns for each row, an L1 penalty closes the gates that have no steady use.
    shrinkage = np.interp(
        data.encoder.width / len(data), (0.1, 0.6), (0, CONFIG.max_gate_shrinkage)
    )
    embedded = EmbeddedTrainer(trainer, model.embedding, shrinkage=float(shrinkage))
    return Member(embedded, rows, size, seed, settings.shuffle, data.augment is not None)


def _create_stopping(
    parameters: Parameters, epoch_count: int, validation: Validation | None
) -> EarlyStopping:
    """As in scikit-learn, training stops once the patience is exceeded."""
    if parameters.patience is not None:
        return EarlyStopping(parameters.patience + 1, parameters.tol)
    patience = (
        int(CONFIG.stopping_fraction * epoch_count) + 1
        if validation or parameters.tol
        else math.inf
    )
    noise = CONFIG.stopping_noise / math.sqrt(validation.row_count) if validation else 0
    return EarlyStopping(patience, parameters.tol, noise)


def train(
    models: list[EmbeddedNetwork],
    data: EncodedRows,
    held_out: HeldOut | None,
    parameters: Parameters,
    settings: Hyperparameters,
    generator: np.random.Generator,
    progress: Progress,
    is_out_of_fold: bool = True,
) -> tuple[list[EmbeddedNetwork], TrainingResult]:
    """Trains the models in place, and returns the average of their best checkpoints.

    A classifier is calibrated only if the models have never trained on their held-out rows.
    """
    sizes, smoothing = models[0].network.sizes, None
    if data.targets.ndim == 1 and (held_out or parameters.early_stopping is not False):
        smoothing = LabelSmoothing.from_data(data, sizes[-1])
    validation = held_out and Validation(held_out, settings, smoothing)
    training_rows = [np.arange(len(data))] * len(models)
    if held_out and held_out.data is data:
        training_rows = [np.delete(training_rows[0], fold) for fold in held_out.folds]

    interval = 1 if parameters.patience else max(1, round(settings.epoch_count / _CHECK_COUNT))
    flop_count = min(interval * len(data), settings.max_rows) * count_parameters(sizes)
    worker_count, thread_count = share_threads(parameters.thread_count, len(models), flop_count)
    members = [
        _create_member(model, data, rows, settings, int(generator.integers(1 << 63)), thread_count)
        for model, rows in zip(models, training_rows, strict=True)
    ]
    validated_row_count = validation.row_count if validation else 1
    temperature = CONFIG.averaging_temperature / math.sqrt(validated_row_count)
    average = CheckpointAverage(temperature)

    def take(rows: Array, seed: Sequence[int]) -> Part:
        inputs, targets, weights = data.take(rows, seed)
        return inputs, smoothing.blend(targets) if smoothing else targets, weights

    def validate() -> float:
        assert validation is not None
        checkpoint = [member.trainer.averaged_model() for member in members]
        loss, _ = validation.score(checkpoint, apply)
        average.add(checkpoint, loss if loss == loss else math.inf)
        return loss

    history = History(validated=validation is not None)
    with thread_map(worker_count) as apply, explain_divergence():
        result = Fit(
            Ensemble(members, take, apply, lambda done: progress.show(history.epochs + done)),
            settings.epoch_count,
            history,
            progress,
            iterations_per_epoch=math.ceil(len(training_rows[0]) / settings.batch_size),
            epochs_per_check=interval,
            validate=validate if validation else None,
            stopping=_create_stopping(parameters, settings.epoch_count, validation),
        ).run()
    if validation is None:
        return [member.trainer.averaged_model() for member in members], result
    models = average.get_models()
    if smoothing and is_out_of_fold:
        _, factor = validation.score(models, map)
        for model in models:
            transform_outputs(model.network, factor, (1 - factor) * np.log(smoothing.priors))
    return models, result
