"""Extends a fitted encoder to later rows. No extension changes how an earlier row is encoded."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Callable
from copy import replace
from dataclasses import dataclass, field

import numpy as np

from .._nn.embedding import Embedding, Field
from .._utils.arrays import Array
from .config import CONFIG
from .encoder import Encoder
from .input.cells import is_missing
from .input.sparse import look_up
from .input.table import Column, Table, describe_column
from .parsing.base import Parser
from .parsing.categories import CategoryParser, factorize, is_identifier
from .parsing.inference import ALL_MISSING, IGNORED_BY_USER
from .schema import add_parsers, append_parsers, infer_schema
from .sparse_encoder import SparseEncoder
from .transforms.dense import Ramp
from .transforms.derived import Lookup
from .transforms.ramps import MAX_VALUE, widen_ramps
from .values import Cells, find_extremes

_MAX_CANDIDATES = 1 << 16  # of a column; the oldest are forgotten
_SAVED_CANDIDATES = 16  # for each level, and as many more


@dataclass
class LevelCounter:
    """Counts a column's unknown values by their digests, until they repeat enough to be levels.

    A row that is presented again counts once, so no number of epochs makes an identifier a level.
    """

    row_count: int = 0
    candidates: dict[int, tuple[int, int]] = field(default_factory=dict)  # count, row's checksum

    def count(self, levels: list[str], checksums: list[int], known_count: int) -> LevelCounter:
        """The changes that rows with these unknown levels make. A checksum of -1 matches none."""
        changes = LevelCounter(self.row_count + known_count)
        for level, checksum in zip(levels, checksums, strict=True):
            key = compute_digest(level)
            count, previous = changes.candidates.get(key) or self.candidates.get(key, (0, -1))
            is_new_row = checksum != previous or checksum < 0
            changes.candidates[key] = count + is_new_row, checksum
            changes.row_count += is_new_row
        return changes

    def update(self, changes: LevelCounter) -> None:
        self.row_count = changes.row_count
        self.candidates |= changes.candidates
        if len(self.candidates) > _MAX_CANDIDATES:
            self.candidates = dict([*self.candidates.items()][-_MAX_CANDIDATES // 2 :])

    def truncate(self, level_count: int) -> LevelCounter:
        """What is saved: few digests of an identifier, and the same ones each time."""
        keys = {*sorted(self.candidates)[: _SAVED_CANDIDATES * (1 + level_count)]}
        return LevelCounter(self.row_count, {k: v for k, v in self.candidates.items() if k in keys})


def compute_digest(level: str) -> int:
    return int.from_bytes(hashlib.blake2b(level.encode(errors="replace"), digest_size=7).digest())


def add_columns(
    encoder: Encoder, table: Table, column_types: object, summarize_targets: Callable[[], Array]
) -> Encoder:
    """Infers the parsers of the table's new columns, and of those that were all missing so far."""
    optional = sorted({*encoder.optional, *table.absent, *range(encoder.column_count, table.width)})
    if optional != list(encoder.optional):
        encoder = replace(encoder, optional=optional)
    sources = [
        source
        for source, reason in encoder.reasons.items()
        if reason == ALL_MISSING
        and not all(map(is_missing, factorize(table.columns()[source], "X")[0]))
    ]
    if not (sources := [*sources, *range(encoder.column_count, table.width)]):
        return encoder
    targets = summarize_targets()
    return add_parsers(encoder, infer_schema(table, column_types, targets, sources), targets)[0]


def add_levels(
    encoder: Encoder,
    table: Table,
    counters: dict[int, LevelCounter],
    get_checksums: Callable[[Array], list[int]],
    max_level_count: int,
) -> tuple[Encoder, dict[int, LevelCounter]]:
    """Adds the values that have now repeated, and new spellings. Returns the counters' changes."""
    if encoder.is_passthrough:
        return encoder, {}
    parsers, columns, changes = encoder.get_parsers(), table.columns(), {}

    def extend(parser: Parser) -> Parser:
        if not isinstance(parser, CategoryParser):
            return parser
        source, counter = parser.source, counters.get(parser.source) or LevelCounter()
        name = describe_column(table.names, source)
        extended, changes[source] = _extend_category(
            parser, columns[source], name, counter, get_checksums, max_level_count
        )
        return extended

    extended = [*map(extend, parsers)]
    if any(old is not new for old, new in zip(parsers, extended, strict=True)):
        derived = [
            _extend_lookup(step, extended[step.column]) if isinstance(step, Lookup) else step
            for step in encoder.derived
        ]
        encoder = replace(encoder, parsers=extended, derived=derived)
    candidates = [
        extend(CategoryParser(source, [], 0, takes_booleans=True))
        for source, reason in encoder.reasons.items()
        if reason not in (ALL_MISSING, IGNORED_BY_USER)
    ]
    if added := [p for p in candidates if isinstance(p, CategoryParser) and any(p.levels)]:
        reasons = {k: v for k, v in encoder.reasons.items() if k not in {p.source for p in added}}
        encoder = append_parsers(encoder, [*added], reasons=reasons)
    return encoder, changes


def _extend_category(
    parser: CategoryParser,
    column: Column,
    name: str,
    counter: LevelCounter,
    get_checksums: Callable[[Array], list[int]],
    max_level_count: int,
) -> tuple[CategoryParser, LevelCounter]:
    cells, codes = factorize(column, name)
    is_unknown = np.array([parser.parse_cell(cell) < 0 for cell in cells])
    rows = np.flatnonzero(is_unknown[codes])
    names = {code: parser.get_level(cells[code], column) for code in np.flatnonzero(is_unknown)}
    levels = [names[code] for code in codes[rows].tolist()]
    changes = counter.count(levels, get_checksums(rows) if levels else [], len(codes) - len(rows))
    distinct_count = len(counter.candidates) + sum(
        k not in counter.candidates for k in changes.candidates
    )
    min_count = CONFIG.min_level_rows if is_identifier(distinct_count, changes.row_count) else 2
    new = [
        level
        for level, _ in sorted(Counter(levels).items(), key=lambda pair: (-pair[1], pair[0]))
        if changes.candidates[compute_digest(level)][0] >= min_count and not parser.has_level(level)
    ][: max(max_level_count - len(parser.levels), 0)]
    return (parser.with_levels(new) if new else parser).with_spellings(cells), changes


def _extend_lookup(step: Lookup, parser: Parser) -> Lookup:
    assert isinstance(parser, CategoryParser)
    padding = len(parser.levels) + 1 - len(step.values)
    return replace(step, values=np.pad(step.values, (0, padding), "edge"))


def compute_checksums(encoder: Encoder, table: Table, targets: Array, rows: Array) -> list[int]:
    """Of each row's numbers and targets, or -1 if no column of numbers tells rows apart."""
    if not (columns := [column for column in encoder.ramps if column < encoder.parsed_width]):
        return [-1] * len(rows)
    cells = encoder.parse(table.take(rows)).cells[:][:, columns]
    matrix = np.nan_to_num(np.column_stack([cells, targets[rows]]).astype("<f8"))
    return [zlib.crc32(row.tobytes()) for row in matrix]


def widen_ranges(encoder: Encoder, cells: Cells) -> Encoder:
    """Moves the bounds of the ramps out to these cells, as far as their scales allow."""
    if isinstance(cells, np.ndarray) and not encoder.bounds.find_rows_outside(cells):
        return encoder
    minimums, maximums, _ = find_extremes(cells).clip(-MAX_VALUE, MAX_VALUE).tolist()
    widened = {
        column: iter(widen_ramps(ramps, minimums[column], maximums[column]))
        for column, ramps in encoder.ramps.items()
    }
    transforms = [
        next(widened[t.column]) if isinstance(t, Ramp) else t for t in encoder.transforms or ()
    ]
    return replace(encoder, transforms=transforms) if widened else encoder


def resize_tables(embedding: Embedding, old: Encoder, new: Encoder) -> Embedding:
    """Adds rows for the new levels and sparse columns. They start as those of unknown ones."""
    copied_rows = {
        index: rows
        for index, table_field in enumerate(embedding.fields)
        if (rows := _get_copied_rows(table_field, old, new)) is not None
    }
    if not copied_rows:
        return embedding
    (gates, tables), fields = embedding.split(), list(embedding.fields)
    for index, rows in copied_rows.items():
        tables[index] = tables[index][rows] * (rows >= 0)[:, None]
        frequencies = fields[index].frequencies[rows] * (rows > 0)
        rate = fields[index].rate or CONFIG.level_rate
        fields[index] = replace(fields[index], frequencies=frequencies, rate=rate)
    return Embedding.from_tables(fields, gates, tables, embedding.is_frozen)


def _get_copied_rows(table_field: Field, old: Encoder, new: Encoder) -> Array | None:
    """For a table that must grow: the old row that each new row copies, or -1 for zeros."""
    if (
        table_field.kind == "bag"
        and isinstance(old, SparseEncoder)
        and isinstance(new, SparseEncoder)
    ):
        if new.bag_size == old.bag_size:
            return None
        rows, is_old = look_up(old.bag_columns, new.bag_columns)
        return np.concatenate(
            [np.where(is_old, rows, -1), np.arange(len(old.bag_columns), old.bag_size)]
        )
    if table_field.kind != "lookup":
        return None
    before, after = (encoder.count_levels(table_field.column) for encoder in (old, new))
    if after == before or after < table_field.rows:
        return None
    # Spare rows keep the cost of growth linear in the levels.
    return np.pad(
        np.arange(1 + before).clip(max=table_field.rows - 1), (0, after + after // 4 - before)
    )
