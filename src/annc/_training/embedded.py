"""Trains a network together with its embedding."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from .._nn.dataset import Dataset, with_weights
from .._nn.embedding import EmbeddedNetwork, Embedding
from .._nn.encoded import Encoded
from .._utils.arrays import Array
from .optimizers import Adam
from .trainer import Trainer

type Part = tuple[Encoded, Array, Array | None]  # with targets and weights

_SGD_RATE_OVER_ADAMS = 2.5  # the embedding's steps are normalised, as Adam's are
_GATE_RATE = 3.0


class EmbeddedTrainer:
    """Changes the trainer's network and the embedding in place."""

    def __init__(
        self,
        trainer: Trainer,
        embedding: Embedding | None,
        state: Array | None = None,
        shrinkage: float = 0.0,
    ) -> None:
        """`state` is that of an earlier one, for an embedding with as many inputs."""
        self.trainer, self.embedding = trainer, embedding
        self._native: Any = None
        if embedding is None:
            return
        factor = 1 if isinstance(trainer._optimizer, Adam) else 1 / _SGD_RATE_OVER_ADAMS
        batch_size = int(trainer._settings.batch_size)
        # A row that a batch uses n times gets a sum of n steps, whose noise grows as the root.
        row_rates = [f.rate / np.sqrt(1 + batch_size * f.frequencies) for f in embedding.fields]
        self._native = trainer.network._engine.NativeEmbeddingTrainer(
            embedding.native,
            factor * np.concatenate(row_rates),
            [factor * each.decay for each in embedding.fields],
            gate_rate=0 if embedding.is_frozen else factor * _GATE_RATE,
            gate_shrinkage=shrinkage,
            max_gate=1 if trainer._optimizer.l2 else np.inf,  # or they would undo the penalty
            is_averaged=trainer._settings.ema_decay > 0,
        )
        if state is not None:
            self._native.set_state(state)

    @property
    def state(self) -> Array | None:
        """What the embedding's optimiser remembers."""
        state: Array | None = self._native and self._native.get_state()
        return state

    @property
    def model(self) -> EmbeddedNetwork:
        return EmbeddedNetwork(self.embedding, self.trainer.network)

    def averaged_model(self) -> EmbeddedNetwork:
        """A copy with the moving averages of the parameters."""
        embedding = self.embedding and self.embedding._replace(native=self._native.averaged())
        return EmbeddedNetwork(embedding, self.trainer.averaged_network)

    def run(self, part: Part, epochs: int) -> Array:
        """Each epoch's loss. After a DivergenceError, only a checkpoint makes it usable again."""
        encoded, targets, weights = part
        dataset = Dataset(encoded.matrix, targets.reshape(len(targets), -1))
        if self._native:
            dataset = dataset._replace(embedding=(self._native, encoded.entries))
        return self.trainer._run_epochs(
            with_weights(dataset, weights, self.trainer.network.sizes[-1]), epochs
        )

    def checkpoint(self, present: Embedding | None) -> Callable[[], None]:
        """The function that brings back this state. `present` is a copy of the embedding."""
        trainer = self.trainer
        restore_trainer, rate, state = trainer._checkpoint(), copy(trainer._rate), self.state

        def restore() -> None:
            restore_trainer()
            trainer._rate = rate
            if self.embedding and present:
                self.embedding.native.set_parameters(present.native.get_parameters())
                self._native.set_state(state)

        return restore
