"""The first stage of a fit: infers each column's parsers, and parses its cells."""

import math
from collections.abc import Iterable, Mapping
from copy import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .._utils.checks import must_be
from .._utils.errors import warn
from .encoder import Encoder
from .input.sparse import SparseRows
from .input.table import Table, describe_column
from .parsing.base import Parser, ScalarParser
from .parsing.categories import CategoryParser
from .parsing.dates import DateParser, guess_numeric_format
from .parsing.inference import (
    ALL_MISSING,
    ColumnInference,
    Reading,
    check_column_type,
    is_identifier_name,
)
from .statistics import compute_signal_fraction
from .transforms.base import Transform
from .transforms.derived import LocalTime, Lookup, create_calendar
from .values import ColumnStack

_MAX_CELLS_MADE_DENSE = 1 << 27


class Schema(NamedTuple):
    table: Table
    readings: dict[int, Reading] | None  # by column; None for a matrix of plain numbers


def get_declared_types(column_types: object, table: Table) -> dict[int, str]:
    if not isinstance(column_types, Mapping | None):
        expected = "a dict from columns to types, or None"
        raise TypeError(must_be("column_types", expected, column_types))
    indices, declared = {name: i for i, name in enumerate(table.names or ())}, {}
    for key, entry in (column_types or {}).items():
        index = int(indices.get(str(key), key if isinstance(key, Integral) else -1))
        if not 0 <= index < table.width:
            raise ValueError(f"column_types has {key!r}, which is not a column of X")
        declared[index] = check_column_type(f"column_types[{key!r}]", entry)
    return declared


def _is_numeric_matrix(table: Table) -> bool:
    """Whether it is a matrix with no identifier, and no column of dates such as 20240131."""
    cells = table.cells
    if isinstance(cells, list) or any(map(is_identifier_name, table.names or ())):
        return False
    if isinstance(cells, SparseRows):
        return True
    large = np.flatnonzero(np.fmin.reduce(cells).astype(np.float64) > 18e6)
    return not any(guess_numeric_format(cells[:, index] * 1.0, False) for index in large)


def infer_schema(
    table: Table, column_types: object, targets: Array, sources: Iterable[int] | None = None
) -> Schema:
    """`targets` has a few columns that stand for y. `sources` selects some of the columns."""
    declared = get_declared_types(column_types, table)
    if not declared and sources is None and _is_numeric_matrix(table):
        return Schema(table, None)
    if isinstance(table.cells, SparseRows) and table.rows * table.width > _MAX_CELLS_MADE_DENSE:
        raise ValueError("column_types needs X to be dense, and this sparse X is too large")
    columns, keys = table.columns(), table.names or range(table.width)
    readings = {
        i: ColumnInference(columns[i], i, keys[i], declared.get(i), targets).reading()
        for i in (range(table.width) if sources is None else sources)
    }
    return Schema(table, readings)


def add_parsers(
    encoder: Encoder | None, schema: Schema, targets: Array
) -> tuple[Encoder, ColumnStack]:
    """Adds the schema's parsers that give an input, and warns of lost columns.

    Also returns the values of those parsers and of their derived transforms.
    """
    table, first = schema.table, encoder.parsed_width if encoder else 0
    parsers, columns = list[Parser](), list[Array]()
    reasons = dict(encoder.reasons) if encoder else {}
    missing = np.ones(table.width)
    if encoder and encoder.missing is not None:
        missing[: encoder.column_count] = encoder.missing
    zones: dict[int, str | None] = {}  # by the parser that gives a column's local time or its UTC
    for source, reading in (schema.readings or {}).items():
        used = list(filter(None, (_prune_levels(*pair, targets) for pair in reading.parsed)))
        dates = [i for i, (parser, _) in enumerate(used) if isinstance(parser, DateParser)]
        if dates:
            zones[first + len(parsers) + dates[-1]] = reading.zone
        parsers += [parser for parser, _ in used]
        columns += [column for _, column in used]
        missing[source], warning = _compute_missing_fraction(reading), reading.warning
        reasons.pop(source, None)
        if not used:
            reasons[source] = reading.reason or "it has one value"
            if reading.loses_signal and not warning:
                warning = (
                    f"{describe_column(table.names, source)} is ignored ({reading.reason}). To use "
                    "it, turn it into numbers or give its format in column_types, where 'ignore' "
                    "also ends this warning"
                )
        if warning:
            warn(warning)
    if encoder:
        extended = append_parsers(
            encoder,
            parsers,
            names=table.names,
            column_count=table.width,
            reasons=reasons,
            missing=missing,
        )
    else:
        extended = Encoder(
            names=table.names,
            column_count=table.width,
            parsers=parsers,
            reasons=reasons,
            missing=missing,
            optional=sorted(table.absent),
        )
    derived, values = list(extended.derived), dict(enumerate(columns, first))

    def derive(step: Transform) -> int:
        column = extended.parsed_width + len(derived)
        derived.append(step)
        values[column] = step.apply(values[step.column])
        return column

    for column, zone in zones.items():
        local = derive(LocalTime.from_zone(column, zone)) if zone else column
        for step in create_calendar(local, values[local], targets):
            derive(step)
    for column, parser in enumerate(parsers, first):
        if isinstance(parser, CategoryParser) and parser.order:
            ranks = {level: rank for rank, level in enumerate(parser.order)}
            derive(Lookup(column, np.array([*map(ranks.get, parser.levels), None], float)))
    return replace(extended, derived=derived), ColumnStack([*values.values()], table.rows)


def append_parsers(encoder: Encoder, parsers: list[Parser], **changes: Any) -> Encoder:
    """The derived columns of values move up to make space."""

    def shift(step: Transform) -> Transform:
        is_derived = step.column >= encoder.parsed_width
        return replace(step, column=step.column + len(parsers)) if is_derived else step

    return replace(
        encoder,
        parsers=[*encoder.get_parsers(), *parsers],
        derived=[*map(shift, encoder.derived)],
        transforms=[*map(shift, encoder.transforms or ())],
        **changes,
    )


def _prune_levels(parser: Parser, codes: Array, targets: Array) -> tuple[Parser, Array] | None:
    """Keeps the levels that are too rare for an embedding only if their targets clearly differ."""
    if not isinstance(parser, CategoryParser) or parser.order:
        return parser, codes
    if (is_rare := codes >= parser.inputs).any():
        residuals = (targets[is_rare] - targets[is_rare].mean(axis=0)).T
        if compute_signal_fraction(codes[is_rare].astype(np.intp), residuals):
            return parser, codes
    if not parser.inputs:
        return None
    pruned = replace(parser, levels=parser.levels[: parser.inputs], spellings=())
    return pruned.with_spellings(parser.spellings), np.where(is_rare, -1, codes)


def _compute_missing_fraction(reading: Reading) -> float:
    """The last parser sees the most: it is the category, where a column has words."""
    if not reading.parsed:
        return float(reading.reason == ALL_MISSING)
    (first, numbers), (last, codes) = reading.parsed[0], reading.parsed[-1]
    is_missing = np.isnan(numbers) if isinstance(first, ScalarParser) else True
    if isinstance(last, CategoryParser):
        blank = last.parse_cell(math.nan)
        is_missing &= (codes == blank) & (blank >= 0 or first is not last)
    return float(np.mean(is_missing))
