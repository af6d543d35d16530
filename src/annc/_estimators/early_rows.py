"""The first rows of a stream, from which its model is built anew while they are few."""

import re
from collections.abc import Container
from copy import replace
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._tabular.config import CONFIG
from .._tabular.encoder import Encoder
from .._tabular.input.cells import Cell, Duration, Timestamp, is_missing, zoned
from .._tabular.input.table import Column, Objects, Table
from .._tabular.parsing.categories import CategoryParser, factorize
from .._tabular.parsing.inference import is_identifier_name
from .._tabular.schema import get_declared_types
from .._utils.arrays import Array
from .._utils.checks import require_consistent
from .sample import Sample
from .targets import Targets

MAX_COLUMN_COUNT = 4096
_NUMBER = re.compile(r"-?\d*\.?\d+")


@dataclass(frozen=True)
class EarlyRows:
    """A few rows say little about a column's type and format, so inference is repeated on them.

    They hold no cell that the model would not: see `redact`.
    """

    cells: Array  # floats, or objects; a timestamp or a duration is a tuple of its fields
    are_categorical: Array
    targets: Array
    weights: Array
    rows_at_last_start: int = 0

    def __post_init__(self) -> None:
        row_count, width = self.cells.shape
        has_valid_cells = self.cells.dtype.kind == "f" or (
            self.cells.dtype == object and all(map(_is_stored_cell, self.cells.flat))
        )
        matches = (
            len(self.are_categorical) == width
            and len(self.targets) == len(self.weights) == row_count
        )
        is_weighted = self.weights.any() and self.weights.min() >= 0
        require_consistent(has_valid_cells and matches and is_weighted, "early rows")

    @classmethod
    def from_sample(
        cls, sample: Sample, ignored: Container[int], previous: EarlyRows | None
    ) -> EarlyRows:
        """After `previous`, in which any new columns are missing."""
        table, blank = sample.table, np.full(sample.table.rows, np.nan)
        columns = [blank if i in ignored else column for i, column in enumerate(table.columns())]
        cells = np.column_stack([*map(_store_column, columns)])
        flags = np.array([isinstance(c, Objects) and c.levels is not None for c in columns])
        weights = np.ones(table.rows) if sample.weights is None else sample.weights
        if previous is None:
            return cls(cells, flags, sample.targets.copy(), weights)
        padding = 0, table.width - previous.cells.shape[1]
        return cls(
            np.concatenate(
                [np.pad(previous.cells, ((0, 0), padding), constant_values=np.nan), cells]
            ),
            np.pad(previous.are_categorical, padding) | flags,
            np.concatenate([previous.targets, sample.targets]),
            np.concatenate([previous.weights, weights]),
            previous.rows_at_last_start,
        )

    def needs_restart(self, encoder: Encoder, latest: Table) -> bool:
        if latest.width > encoder.column_count:
            return True
        try:
            encoder.parse(latest)
        except ValueError:  # such as a word in a column that had only numbers so far
            return True
        return len(self.cells) >= min(2 * self.rows_at_last_start, CONFIG.window_rows)

    def redact(self, encoder: Encoder, column_types: object, first_row: int) -> EarlyRows:
        """Replaces the cells of an ignored column, and the text that is not a level, from a row on.

        A number stays if it may yet show that its column is one of numbers.
        """
        parsers = {parser.source: parser for parser in reversed(encoder.parsers or ())}
        if encoder.is_passthrough:
            return self
        table = Table([], 0, encoder.column_count, encoder.names)
        cells, declared = self.cells.astype(object), get_declared_types(column_types, table)
        for source, key in enumerate(encoder.names or range(encoder.column_count)):
            parser = parsers.get(source) or CategoryParser(source, [], 0)
            if not isinstance(parser, CategoryParser):
                continue
            may_be_numeric = source not in declared and not is_identifier_name(str(key))
            for row, cell in enumerate(cells[first_row:, source].tolist(), first_row):
                is_number = not isinstance(cell, str) or _NUMBER.fullmatch(cell)
                if (
                    cell == cell
                    and not (is_number and may_be_numeric)
                    and parser.parse_cell(_load_cell(cell)) < 0
                ):
                    cells[row, source] = (
                        f"row-{row}x" if isinstance(cell, str) and not is_missing(cell) else np.nan
                    )
        return replace(self, cells=cells)

    def is_valid(self, encoder: Encoder, targets: Targets) -> bool:
        return (
            self.cells.shape[1] == encoder.column_count
            and self.targets.shape[1:] in ((), (targets.outputs,))
            and targets.admits(self.targets)
        )

    def to_sample(self, names: list[str] | None, absent: frozenset[int]) -> Sample:
        cells: Array | list[Column] = self.cells
        if self.cells.dtype == object:
            pairs = zip(self.cells.T.tolist(), self.are_categorical, strict=True)
            cells = [Objects([*map(_load_cell, c)], [] if flag else None) for c, flag in pairs]
        return Sample(
            Table(cells, len(self.cells), self.cells.shape[1], names, absent),
            self.targets,
            self.weights,
        )


def _store_column(column: Column) -> Array:
    if isinstance(column, np.ndarray):
        return column.astype(np.float64)
    cells, codes = factorize(column, "a column")
    stored: Array = np.fromiter(map(_store_cell, cells), object)[codes]
    return stored


def _store_cell(cell: Cell) -> Any:
    if isinstance(cell, Timestamp):
        return float(cell), cell.offset, cell.zone
    return (float(cell),) if isinstance(cell, Duration) else cell


def _load_cell(cell: Any) -> Cell:
    if isinstance(cell, tuple):
        return Duration(*cell) if len(cell) == 1 else zoned(*cell)
    return cell  # type: ignore[no-any-return]


def _is_stored_cell(cell: object) -> bool:
    match cell:
        case str() | int() | float() | (float(),) | (float(), float() | None, str() | None):
            return True
    return False
