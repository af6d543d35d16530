"""Embeddings: the learned stage between a table's encoded rows and a network's inputs.

`_kernels/nn/embedding.pyx` has the forward pass, and `_kernels/train/embedding.pyx` the update.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .. import _kernels
from .._utils.arrays import Array, as_finite
from .._utils.checks import require_consistent
from .._utils.threads import choose_threads
from .encoded import Encoded
from .network import Network
from .parameters import MAX_PARAMETERS


@dataclass(frozen=True, eq=False)
class Field:
    """A run of `width` inputs. Its `kind` says where they come from.

    - "direct": the encoded columns from `column` on.
    - "lookup": row 1 + `stride` p of its table, where p is the encoded `column`. Between rows it
      interpolates, and a negative p gets row 0.
    - "bag": the table's rows that the entries name, times the entries' values, summed.
    - "scatter": the entries themselves, filled in.
    """

    kind: str
    column: int
    width: int
    # For each row of its table: how often a row of the data uses it, which sets its step size.
    frequencies: Array = field(default_factory=lambda: np.empty(0, np.float32))
    stride: float = 1.0
    rate: float = 0.0  # the table's learning rate, over the network's
    decay: float = 0.0  # the table's decoupled weight decay

    @property
    def rows(self) -> int:
        return len(self.frequencies)


def count_inputs(fields: Sequence[Field]) -> int:
    return sum(each.width for each in fields)


def count_embedding_parameters(fields: Sequence[Field]) -> int:
    return sum(each.width * (1 + each.rows) for each in fields)


class Embedding(NamedTuple):
    """Its parameters are a gate for each input, which multiplies it, and then the tables."""

    fields: tuple[Field, ...]
    native: Any
    is_frozen: bool = False

    @classmethod
    def of(
        cls, fields: Sequence[Field], parameters: Array, is_frozen: bool = False, dtype: str = "f4"
    ) -> Embedding:
        count = count_embedding_parameters(fields)
        require_consistent(len(parameters) == count <= MAX_PARAMETERS, "embeddings")
        layout = [(each.kind, each.column, each.width, each.rows, each.stride) for each in fields]
        native = _kernels.load(np.dtype(dtype)).NativeEmbedding(layout)
        native.set_parameters(as_finite(parameters, "embeddings", (count,), np.dtype(dtype)))
        return cls(tuple(fields), native, is_frozen)

    @classmethod
    def from_tables(
        cls, fields: Sequence[Field], gates: Array, tables: Sequence[Array], is_frozen: bool = False
    ) -> Embedding:
        return cls.of(fields, np.concatenate([gates, *map(np.ravel, tables)]), is_frozen)

    def split(self) -> tuple[Array, list[Array]]:
        """The gates, and each field's table of shape (rows, width)."""
        ends = np.cumsum([count_inputs(self.fields), *(f.rows * f.width for f in self.fields)])
        gates, *flat = np.split(self.native.get_parameters(), ends[:-1])
        return gates, [t.reshape(f.rows, f.width) for t, f in zip(flat, self.fields, strict=True)]

    def apply(self, encoded: Encoded) -> Array:
        """A network's inputs."""
        inputs: Array = self.native.apply(encoded.matrix, encoded.entries)
        return inputs

    def copy(self) -> Embedding:
        return self._replace(native=self.native.copy())


@dataclass(frozen=True, slots=True)
class EmbeddedNetwork:
    """Without an embedding, the encoded matrix is the network's inputs."""

    embedding: Embedding | None
    network: Network

    def predict(self, encoded: Encoded, threads: int | None = 1) -> Array:
        network = self.network
        if self.embedding is None:
            return network.predict(encoded.matrix, threads=None if len(encoded) == 1 else threads)
        if threads != 1:
            threads = choose_threads(threads, len(encoded) * network._row_work)
        native = self.embedding.native
        outputs: Array = native.predict(network._native, encoded.matrix, encoded.entries, threads)
        return outputs

    def _natives(self) -> list[Any]:
        return [self.network._native, *([self.embedding.native] if self.embedding else [])]

    def get_parameters(self) -> list[Array]:
        """Copies of the network's and of any embedding's."""
        return [each.get_parameters() for each in self._natives()]

    def set_parameters(self, parameters: list[Array]) -> None:
        for native, values in zip(self._natives(), parameters, strict=True):
            native.set_parameters(values)

    def copy(self) -> EmbeddedNetwork:
        return EmbeddedNetwork(self.embedding and self.embedding.copy(), self.network.copy())


def mean_outputs(members: Sequence[EmbeddedNetwork], encoded: Encoded) -> Array:
    mean: Array = np.mean([each.predict(encoded) for each in members], axis=0, dtype=np.float64)
    return mean
