"""Encoded rows: what an embedding turns into a network's inputs."""

from dataclasses import dataclass
from typing import NamedTuple

from .._utils.arrays import Array


class Entries(NamedTuple):
    """Sparse rows. A subset of the rows needs only other spans."""

    spans: Array  # int64, (rows, 2): where each row's entries start and end
    indices: Array  # int32
    values: Array  # float32


@dataclass(slots=True)
class Encoded:
    matrix: Array  # (rows, columns)
    entries: Entries | None = None

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, rows: Array) -> Encoded:
        entries = self.entries and self.entries._replace(spans=self.entries.spans[rows])
        return Encoded(self.matrix.take(rows, axis=0), entries)
