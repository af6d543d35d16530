"""A fitted encoder: parsers from cells to values, then transforms from values to encoded rows."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from .._graph.values import Value, apply, concatenate, where
from .._kernels.table import Bounds, parse_record
from .._nn.encoded import Encoded, Entries
from .._utils.arrays import Array, check_values, row_chunks
from .._utils.checks import require_consistent
from .input.cells import Cell, typed_cell
from .input.readers import Expected
from .input.sparse import SparseRows
from .input.table import Table, describe_column
from .parsing.base import Parser, Unreadable
from .parsing.categories import CategoryParser
from .parsing.dates import DateParser
from .parsing.numbers import NumberParser
from .transforms.base import Transform, compile_transforms, transforms_to_graph
from .transforms.dense import Code, Ramp
from .transforms.derived import LocalTime, Lookup
from .values import Values, find_infinity


@dataclass(kw_only=True)
class Encoder:
    """The values have a column for each parser, and then one for each derived transform."""

    names: list[str] | None
    column_count: int
    parsers: list[Parser] | None = None  # None if every column is a plain number
    derived: Sequence[Transform] = ()
    transforms: Sequence[Transform] | None = ()  # None passes the values on unchanged
    optional: Sequence[int] = ()  # the columns that a record may lack
    counters: Sequence[int] = ()  # the columns of values that number the rows
    # For `columns_`, by column: why it has no parser, its missing fraction, its special values.
    reasons: dict[int, str] = field(default_factory=dict)
    missing: Array | None = None
    special_values: dict[int, tuple[float, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.parsed_width = self._count_parsed_columns()
        self._check()
        self.value_width = self.width = self.parsed_width + len(self.derived)
        self._derivation = compile_transforms(self.derived, self.parsed_width, appends=True)
        self._program = None
        if self.transforms is not None:
            self._program = compile_transforms(self.transforms, self.value_width)
            self.width = max(1, len(self.transforms))  # of the encoded matrix
        self.is_passthrough = (  # whether a matrix of numbers is its own values
            self.parsed_width == self.column_count
            and not self.derived
            and all(
                isinstance(parser, NumberParser) and parser.source == index
                for index, parser in enumerate(self.parsers or ())
            )
        )
        names = self.names
        self.expected = Expected(names, set(self.optional), self.reasons) if names else None

    def _count_parsed_columns(self) -> int:
        return self.column_count if self.parsers is None else len(self.parsers)

    def _check(self) -> None:
        names, parsers, count = self.names, self.parsers or [], self.column_count
        require_consistent(count > 0, "columns")
        require_consistent(names is None or len({*names}) == len(names) == count, "names")
        require_consistent(self.missing is None or len(self.missing) == count, "columns")
        if self.parsers is not None:
            sources = {parser.source for parser in parsers} | self.reasons.keys()
            require_consistent(len(sources) == count > max(sources), "parsers")
        categories = {i: p for i, p in enumerate(parsers) if isinstance(p, CategoryParser)}
        for step in self.derived:
            category = categories.get(step.column)
            level_count = len(step.values) - 1 if isinstance(step, Lookup) else None
            matches = level_count == (category and len(category.levels))
            require_consistent(matches and parsers, "derived columns")
        for step in self.transforms or ():
            require_consistent(isinstance(step, Code) == (step.column in categories), "transforms")

    def get_parsers(self) -> list[Parser]:
        if self.parsers is None:
            return [NumberParser(source) for source in range(self.column_count)]
        return self.parsers

    @cached_property
    def producers(self) -> list[Parser | Transform]:
        """Of each column of values."""
        return [*self.get_parsers(), *self.derived]

    def count_levels(self, encoded_column: int) -> int:
        """Of the category whose code that column is, or else zero."""
        parser = self.producers[(self.transforms or ())[encoded_column].column]
        return len(parser.levels) if isinstance(parser, CategoryParser) else 0

    def get_numeric_columns(self) -> list[int]:
        """The columns of values that are inputs, so neither codes nor a date's local time."""
        producers = self.producers
        return [
            column
            for column, (previous, producer) in enumerate(pairwise([None, *producers]))
            if not isinstance(producer, CategoryParser | LocalTime)
            and not (
                isinstance(producer, DateParser)
                and isinstance(previous, DateParser)
                and producer.source == previous.source
            )
        ]

    @cached_property
    def value_sources(self) -> list[int]:
        """The table's column that each column of values comes from."""
        sources = [parser.source for parser in self.get_parsers()]
        for step in self.derived:
            sources.append(sources[step.column])
        return sources

    @cached_property
    def sources(self) -> Array:
        """The table's column that each encoded column comes from."""
        if self.transforms is None:
            return np.arange(self.column_count)
        return np.array([self.value_sources[step.column] for step in self.transforms], np.intp)

    @cached_property
    def _used_sources(self) -> set[int]:
        return set(self.sources.tolist())

    def is_used(self, source: int) -> bool:
        """Whether the table's column gives an input."""
        return source in self._used_sources

    @cached_property
    def ramps(self) -> dict[int, list[Ramp]]:
        """By column of values."""
        ramps: dict[int, list[Ramp]] = {}
        for step in self.transforms or ():
            if isinstance(step, Ramp):
                ramps.setdefault(step.column, []).append(step)
        return ramps

    @cached_property
    def ranges(self) -> dict[int, tuple[float, float]]:
        """The training range of each column of values that has ramps."""
        return {
            column: (min(ramp.low for ramp in ramps), max(ramp.high for ramp in ramps))
            for column, ramps in self.ramps.items()
        }

    @cached_property
    def time_columns(self) -> list[int]:
        """The columns of values that have ramps, and are dates or counters."""
        dates = [column for column in self.ramps if isinstance(self.producers[column], DateParser)]
        return dates + [column for column in self.counters if column in self.ramps]

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds([*self.ranges], *np.reshape([*self.ranges.values()], (-1, 2)).T)

    def parse(self, table: Table) -> Values:
        if self.is_passthrough and not isinstance(table.cells, list):
            cells = table.cells
        else:
            columns, cells = table.columns(), np.empty((table.rows, self.parsed_width), order="F")
            for index, parser in enumerate(self.get_parsers()):
                name = describe_column(self.names, parser.source)
                cells[:, index] = parser.parse(columns[parser.source], name)
            cells = self.derive(cells)
        if self.transforms is None and isinstance(cells, np.ndarray):
            check_values(cells, "X", np.dtype(np.float64))
        return Values(cells)

    def check_finite(self, values: Values, row_indices: Array | None = None) -> None:
        """`row_indices` has each row's index in the caller's table."""
        if location := find_infinity(values.sparse or values.cells):
            row, column = location
            name = describe_column(
                self.names, column if values.sparse else self.value_sources[column]
            )
            row = row if row_indices is None else row_indices[row]
            raise ValueError(
                f"{name} has infinity at row {row}; use NaN for a missing value"
            ) from None

    @cached_property
    def _record_plan(self) -> list[tuple[str, int, dict[str, int], Callable[[Cell], float]]]:
        if not (names := self.names):
            return []
        parsers = self.get_parsers()
        return [(names[p.source], p.fast_path, p.known_texts, p.parse_cell) for p in parsers]

    def parse_record(self, record: Mapping[str, Any]) -> Array | None:
        """A fast path for one row. None where `parse` must do the job, or word an error."""
        if not self._record_plan:
            return None
        try:
            return self.derive(parse_record(record, self._record_plan, typed_cell))
        except KeyError, TypeError, Unreadable:
            return None

    def derive(self, parsed: Array) -> Array:
        """Appends the derived columns."""
        return self._derivation.run(parsed) if self.derived else parsed

    def transform_cells(self, cells: Array) -> Array:
        return cells if self._program is None else self._program.run(cells)

    def transform(self, values: Values, rows: Array | slice) -> Encoded:
        return Encoded(self.transform_cells(values.cells[rows]), self.encode_entries(values, rows))

    def encode_entries(self, values: Values, rows: Array | slice) -> Entries | None:
        return None

    def with_columns_of(self, matrix: SparseRows | None) -> Encoder:
        """With the new columns of a sparse matrix."""
        return self

    def transform_all(self, values: Values) -> Encoded:
        """In chunks, which keeps the memory low and Ctrl-C prompt."""
        matrix = np.empty((len(values.cells), self.width), np.float32)
        for rows in row_chunks(len(matrix), self.width):
            matrix[rows] = self.transform_cells(values.cells[rows])
        return Encoded(matrix, self.encode_entries(values, slice(None)))

    def derive_graph(self, parsed: Value) -> Value:
        """As `derive`. Only a local time is read by other derived transforms."""
        if not self.derived:
            return parsed
        indices, values = np.arange(self.value_width), parsed
        for is_first in True, False:
            selected = {
                parsed.size + index: replace(step, column=int(indices[step.column]))
                for index, step in enumerate(self.derived)
                if isinstance(step, LocalTime) == is_first
            }
            if selected:
                indices[[*selected]] = values.size + np.arange(len(selected))
                values = concatenate([values, transforms_to_graph(values, [*selected.values()])])
        return values[indices].named("values", "With calendar features and ranks of levels.")

    def transform_graph(self, values: Value) -> Value:
        """As `transform_cells`."""
        if self.transforms is None:
            return values
        if not self.transforms:
            return where(apply("IsNaN", values[0]), 0, 0)
        return transforms_to_graph(values, self.transforms)
