"""The one form of every table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Array
from .cells import Duration, zoned
from .sparse import SparseRows


class Objects(NamedTuple):
    """A column of text or other objects."""

    cells: list[Any]
    levels: list[Any] | None = None  # for a categorical dtype: its order, or empty if it has none


class Timestamps(NamedTuple):
    """A column with a date dtype."""

    seconds: Array
    offsets: Array | None = None  # from UTC, in seconds, if it has a time zone
    zone: str | None = None  # its name in the IANA database


class Durations(NamedTuple):
    seconds: Array


type Column = Array | Objects | Timestamps | Durations


class Table(NamedTuple):
    """Its cells are a numeric matrix, or else a list of columns."""

    cells: Array | SparseRows | list[Column]
    rows: int
    width: int
    names: list[str] | None = None
    absent: frozenset[int] = frozenset()  # the columns whose key some record lacks
    row_indices: Array | None = None  # in the caller's table, if this has only some of its rows

    def columns(self) -> list[Column]:
        cells = self.cells[:] if isinstance(self.cells, SparseRows) else self.cells
        return cells if isinstance(cells, list) else list(cells.T)

    def take(self, rows: Array) -> Table:
        cells = self.cells
        if isinstance(cells, list):
            cells = [_take(column, rows) for column in cells]
        else:
            cells = cells[rows] if isinstance(cells, np.ndarray) else cells.take(rows)
        row_indices = rows if self.row_indices is None else self.row_indices[rows]
        return self._replace(cells=cells, rows=len(rows), row_indices=row_indices)


def _take(column: Column, rows: Array) -> Column:
    if isinstance(column, Objects):
        return column._replace(cells=[column.cells[row] for row in rows.tolist()])
    if isinstance(column, np.ndarray):
        return column.take(rows)
    if isinstance(column, Timestamps) and column.offsets is not None:
        column = column._replace(offsets=column.offsets[rows])
    return column._replace(seconds=column.seconds[rows])


def describe_column(names: Sequence[str] | None, index: int) -> str:
    return f"column {index if names is None else names[index]!r}"


def cells_of(column: Column) -> list[Any]:
    if isinstance(column, Objects):
        return column.cells
    if isinstance(column, np.ndarray):
        return list(column.tolist())
    times = column.seconds.tolist()
    if isinstance(column, Durations):
        return [Duration(time) if time == time else time for time in times]
    offsets = [None] * len(times) if column.offsets is None else column.offsets.tolist()
    pairs = zip(times, offsets, strict=True)
    return [zoned(time, offset, column.zone) if time == time else time for time, offset in pairs]
