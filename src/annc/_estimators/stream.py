"""What `partial_fit` keeps between calls, and one call's pass over its rows."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass, field

import numpy as np

from .._nn.embedding import EmbeddedNetwork
from .._nn.parameters import count_parameters
from .._tabular.extension import LevelCounter
from .._training.embedded import EmbeddedTrainer
from .._training.ensemble import Ensemble, Member, part_size, share_threads, thread_map
from .._training.trainer import Trainer
from .dataset import EncodedRows
from .early_rows import EarlyRows
from .hyperparameters import Hyperparameters
from .window import Window

_MAX_CALL_WEIGHT = 10.0


@dataclass
class Stream:
    trainers: list[EmbeddedTrainer] = field(default_factory=list)
    accepts_new_keys: bool = False
    early_rows: EarlyRows | None = None
    rows_seen: int = 0
    weight_seen: float = 0.0
    counters: dict[int, LevelCounter] = field(default_factory=dict)  # by column
    window: Window = field(default_factory=Window)

    def with_trainers(
        self,
        models: list[EmbeddedNetwork],
        settings: Hyperparameters,
        generator: np.random.Generator,
    ) -> Stream:
        """New trainers, unless the present ones differ from the settings only in their rate."""
        options, optimizer = settings.get_trainer_options(), settings.optimizer
        if not (self.trainers and self.trainers[0].trainer._has_settings(optimizer, options)):
            trainers = [
                EmbeddedTrainer(
                    Trainer(model.network, optimizer, seed=generator, threads=1, **options),
                    model.embedding,
                )
                for model in map(EmbeddedNetwork.copy, models)
            ]
            return replace(self, trainers=trainers)
        old, new = self.trainers[0].embedding, models[0].embedding
        if not (old and new) or old.fields == new.fields:
            return self
        # A table has grown, which leaves the optimisers' state as it is.
        trainers = [
            EmbeddedTrainer(t.trainer, model.embedding and model.embedding.copy(), t.state)
            for t, model in zip(self.trainers, models, strict=True)
        ]
        return replace(self, trainers=trainers)

    def learn(
        self, data: EncodedRows, settings: Hyperparameters, epoch_count: int, threads: int | None
    ) -> float:
        """Returns the last epoch's loss."""
        rows, weights = np.arange(len(data)), data.weights
        weight = len(rows) if weights is None else float(weights.sum())
        rows_seen, weight_seen = self.rows_seen + len(rows), self.weight_seen + weight
        # A trainer takes weights relative to each other. The rate weighs call against call.
        rate = settings.optimizer.learning_rate
        rate *= min(weight / len(rows) * rows_seen / weight_seen, _MAX_CALL_WEIGHT)
        size = part_size(len(rows), settings.max_rows, settings.batch_size)
        flop_count = min(size, len(rows)) * count_parameters(self.trainers[0].model.network.sizes)
        worker_count = share_threads(threads, len(self.trainers), flop_count)[0]
        members = [Member(t, rows, size, rows_seen, settings.shuffle) for t in self.trainers]
        loss, sse, rates = np.empty((3, epoch_count))
        for trainer in self.trainers:
            trainer.trainer.learning_rate = max(rate, 1e-300)
        with thread_map(worker_count if len(rows) > settings.batch_size else 1) as apply:
            Ensemble(members, data.take, apply).run(loss, sse, rates)
        self.rows_seen, self.weight_seen = rows_seen, weight_seen
        return float(loss[-1])

    def checkpoint(self, models: list[EmbeddedNetwork]) -> Callable[[], None]:
        """The function that restores the present state, of which `models` are copies."""
        pairs = zip(self.trainers, models, strict=True)
        steps = [trainer.checkpoint(model.embedding) for trainer, model in pairs]

        def restore() -> None:
            for step in steps:
                step()

        return restore

    def copy_models(self) -> list[EmbeddedNetwork]:
        """Other threads may predict with them while the trainers go on."""
        return [trainer.model.copy() for trainer in self.trainers]
