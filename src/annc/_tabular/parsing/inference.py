"""Settles each column's type and format, once, from the training rows."""

import re
import reprlib
from collections import Counter
from contextlib import suppress
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from ..._graph.calendar import SERIAL_FORMATS
from ..._utils.arrays import Array
from ..._utils.checks import check_choice
from ..config import CONFIG
from ..input.cells import Cell, Duration, Timestamp, fold, is_missing, tidy
from ..input.table import Column, Durations, Objects, Timestamps, cells_of
from .base import Ambiguous, Parser, ScalarParser, Unreadable
from .categories import factorize, fit_category_parser, is_identifier
from .date_formats import Format, read_any
from .dates import ISO_8601, DateParser, guess_date_parser, guess_numeric_format
from .durations import DurationParser, guess_duration_parser, read_duration
from .numbers import NUMBER_FORMATS, NumberParser, guess_number_parser, split_amount

TYPES = ("number", "category", "date", "duration", "ignore")
# The reasons for which a column is ignored. Continued training reads the first two.
IGNORED_BY_USER, ALL_MISSING = "set in column_types", "every cell is missing"
_NOT_DETECTED = frozenset({"nd", "n.d.", "n/d", "bdl", "<lod", "<loq", "<dl", "<mdl", "lod", "bql"})
_ID = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[-#\w]+", re.ASCII)
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])id)$|[a-z]I[dD]$|^Unnamed: 0$")


def is_identifier_name(key: str | int) -> bool:
    """Such as "id", "order_id" and "PassengerId", or what pandas calls a saved index."""
    return bool(_ID_NAME.search(str(key)))


def check_column_type(name: str, entry: object) -> str:
    if isinstance(entry, str) and "%" in entry:
        Format(entry)
        return entry
    choices = (*TYPES, *NUMBER_FORMATS.values(), *SERIAL_FORMATS)
    return check_choice(name, entry, choices, "a strptime format")


class Reading(NamedTuple):
    """How a column is read. It may have a parser for its scalars and another for its words."""

    parsed: list[tuple[Parser, Array]]
    warning: str | None = None
    reason: str | None = None  # why it is ignored, if it turns out to give no input
    loses_signal: bool = False  # whether ignoring it then deserves a warning
    zone: str | None = None  # the named time zone of a date


@dataclass
class ColumnInference:
    column: Column
    source: int
    key: str | int  # in `column_types`
    declared: str | None  # its entry there
    targets: Array  # a few columns that stand for y

    def __post_init__(self) -> None:
        self.name = f"column {self.key!r}"

    def reading(self) -> Reading:
        column, declared = self.column, self.declared
        if declared == "ignore":
            return Reading([], reason=IGNORED_BY_USER)
        if declared == "category":
            return self._category()
        if isinstance(column, Timestamps) and self._may_be("date"):
            pattern = ISO_8601 if declared in (None, "date") else declared
            parser = DateParser(self.source, pattern)
            if column.offsets is None:
                return self._only(replace(parser, is_local=True))
            offsets = set(np.unique(column.offsets[~np.isnan(column.seconds)]).tolist())
            return self._dates(parser, offsets, {column.zone})
        if isinstance(column, Durations) and self._may_be("duration"):
            return self._only(DurationParser(self.source))
        if isinstance(column, np.ndarray) and not np.isnan(column).all():
            return self._numbers(NumberParser(self.source), column)
        if not (sample := self._sample_cells()):
            return Reading([], reason=ALL_MISSING)
        is_categorical = isinstance(column, Objects) and column.levels is not None
        if is_categorical and declared is None and not self._has_measured_levels():
            return self._category()
        return self._scalar(sample) or self._category()

    @cached_property
    def _distinct(self) -> tuple[list[Cell], Array]:
        return factorize(self.column, self.name)

    def _sample_cells(self) -> list[Cell]:
        """Cells that are not missing."""
        cells = cells_of(self.column)
        if len(cells) > CONFIG.max_sample_rows:
            indices = np.random.default_rng(0).integers(len(cells), size=CONFIG.max_sample_rows)
            subset = Objects([cells[index] for index in indices.tolist()])
            if sample := _sample_present(*factorize(subset, self.name)):
                return sample
        return _sample_present(*self._distinct)

    def _may_be(self, kind: str) -> bool:
        if self.declared is None or self.declared in TYPES:
            return self.declared in (None, kind)
        return kind == ("number" if self.declared in NUMBER_FORMATS.values() else "date")

    def _entry(self, *types: str) -> str:
        return " or ".join(f"column_types={{{self.key!r}: {each!r}}}" for each in types)

    def _only(self, parser: Parser) -> Reading:
        return Reading([(parser, parser.parse(self.column, self.name))])

    def _has_measured_levels(self) -> bool:
        """Many fractions or dates are measurements, even if a dtype stores them as levels."""
        cells = [cell for cell in self._distinct[0] if cell == cell]
        return (
            len(cells) > CONFIG.many_levels // 2
            and not any(isinstance(cell, str) for cell in cells)
            and any(isinstance(cell, Timestamp) or float(cell) % 1 > 0 for cell in cells)
        )

    def _numbers(self, parser: NumberParser, values: Array) -> Reading:
        """Plain numbers may stand for dates or durations."""
        if self.declared == "duration":
            return self._only(DurationParser(self.source, takes_numbers=True))
        if self._may_be("date"):
            pattern = self.declared if self.declared not in (None, "date") else None
            if pattern := pattern or guess_numeric_format(values * 1.0, self.declared == "date"):
                is_numeric = isinstance(self.column, np.ndarray) or not any(
                    isinstance(cell, str) and not is_missing(cell) for cell in self._distinct[0]
                )
                return self._only(DateParser(self.source, pattern, was_numeric=is_numeric))
        if self.declared is None and is_identifier_name(self.key):
            present = values[~np.isnan(values)]
            if not (present % 1).any() and len(np.unique(present)) == len(present):
                return Reading([], reason="ids")
        if self.declared == NUMBER_FORMATS[","]:
            parser = replace(parser, mark=",")
        return Reading([(parser, values)])

    def _category(self) -> Reading:
        cells, codes = self._distinct
        parser = fit_category_parser(self.source, self.column, (cells, codes), self.targets)
        values = np.array([parser.parse_cell(cell) for cell in cells], np.float32)[codes]
        texts = [
            tidy(cell) for cell in _thin(cells) if isinstance(cell, str) and not is_missing(cell)
        ]
        is_unique = is_identifier(len(cells), len(codes))
        is_unique |= len(texts) > 1 and 2 * len(parser.levels) < len(cells) > CONFIG.many_levels
        are_ids = all(map(_ID.fullmatch, texts))
        is_prose = sum(text.count(" ") for text in texts) >= 2 * len(texts) > 0
        what = "ids" if are_ids else "free text" if is_prose else "values that do not repeat"
        reason = what if is_unique else "no level is common, or bears clearly on the target"
        warning = None
        if is_unique and is_prose and self.declared is None:
            warning = (
                f"{self.name} is free text, such as {reprlib.repr(texts[0])}, and only cells that "
                f"repeat exactly are used. Turn it into numbers, or set {self._entry('ignore')}"
            )
        may_matter = len(codes) >= 20 and len(cells) > 1 and not (are_ids and is_unique)
        return Reading([(parser, values)], warning, reason if len(cells) > 1 else None, may_matter)

    def _guess(self, kind: str, texts: list[str]) -> ScalarParser:
        """A sample that is ambiguous gives way to all the cells."""
        try:
            return self._guess_from(kind, texts)
        except Ambiguous:
            texts = sorted(cell for cell in self._distinct[0] if isinstance(cell, str))
        try:
            return self._guess_from(kind, texts)
        except Ambiguous as error:
            text, *formats = error.args
            raise ValueError(
                f"{self.name} is ambiguous: {text!r} can be read in two ways. Choose with "
                f"{self._entry(*formats)}"
            ) from None

    def _guess_from(self, kind: str, texts: list[str]) -> ScalarParser:
        declared = None if self.declared in TYPES else self.declared
        if kind == "date":
            return (
                DateParser(self.source, declared)
                if declared
                else guess_date_parser(self.source, texts)
            )
        if kind == "duration":
            return guess_duration_parser(self.source, texts)
        mark = next((key for key, each in NUMBER_FORMATS.items() if each == declared), None)
        # "Qty 1200" is a number if as a name it would hardly ever repeat.
        is_spaced = all(" " in text.strip() for text in texts) and len(texts) > CONFIG.many_levels
        any_prefix = bool(self.declared) or (
            is_spaced and 4 * len(self._distinct[0]) > len(self._distinct[1])
        )
        try:
            return guess_number_parser(self.source, texts, mark, any_prefix)
        except Ambiguous:
            if self.declared != "number":
                raise
            return guess_number_parser(self.source, texts, ".", any_prefix)

    def _scalar(self, sample: list[Cell]) -> Reading | None:
        """As numbers, dates or durations, perhaps with words among them. None if it is not that."""
        kind = _likeliest_kind(sample[::5] if len(sample) > CONFIG.many_levels else sample)
        if self.declared and not (kind == "number" and not self._has_words(sample)):
            kind = next(each for each in ("number", "date", "duration") if self._may_be(each))
        if kind is None:
            return None
        texts = list(dict.fromkeys(cell for cell in sample if isinstance(cell, str)))
        parser = self._guess(kind, texts)
        if self.declared is None and not _reads_some(parser, sample):
            return None
        words: list[Cell] = []
        values = parser.parse(self.column, self.name, words)
        unread = [cell for cell in _thin(words) if isinstance(cell, str)]
        if unread and (revised := self._guess(kind, [*dict.fromkeys(texts + unread)])) != parser:
            parser, words = revised, []
            values = parser.parse(self.column, self.name, words)
        words.sort(key=str)
        if isinstance(parser, DateParser):
            timestamps = _read_timestamps(parser, sample)
            offsets = {timestamp.offset for timestamp in timestamps}
            reading = self._dates(parser, offsets, {t.zone for t in timestamps}, values)
            return self._mixed(reading, words) if words else reading
        is_qualified = isinstance(parser, NumberParser) and (
            parser.has_bounds or len(parser.units) > 1
        )
        if words or is_qualified:
            return self._mixed(Reading([(parser, values)]), words)
        code = next((t for t in texts if len(t) > 2 and t[0] == "0" and t.isdigit()), None)
        if code and kind == "number" and self.declared is None:
            warning = (
                f"{self.name} has numbers that may be codes, such as {code!r}, so it is read both "
                f"as numbers and as categories. Choose with {self._entry('number', 'category')}"
            )
            return Reading(
                [(replace(parser, words=None), values), *self._category().parsed], warning
            )
        if isinstance(parser, NumberParser) and not (parser.units or parser.has_magnitudes):
            return self._numbers(parser, values)
        return Reading([(parser, values)])

    def _has_words(self, sample: list[Cell]) -> bool:
        """Whether a declared date or duration is more than plain numbers."""
        is_pattern = "%" in (self.declared or "")
        return is_pattern or any(
            isinstance(c, str) and not re.fullmatch(r"[-\d. ]+", c) for c in sample
        )

    def _dates(
        self,
        parser: DateParser,
        offsets: set[float | None],
        zones: set[str | None],
        values: Array | None = None,
    ) -> Reading:
        """Chooses the local clock: that of the column's one named zone, or else each cell's."""
        parser = replace(parser, needs_zone=any(offsets) and None not in offsets)
        if not any(offsets):  # times without a zone, or in UTC
            parser = replace(parser, is_local=None in offsets)
        if values is None:
            values = parser.parse(self.column, self.name)
        zone = zones.pop() if len(zones) == 1 else None
        if zone or not any(offsets):
            return Reading([(parser, values)], zone=None if zone == "UTC" else zone)
        offset = offsets.pop() if len(offsets) == 1 else None
        local = replace(parser, is_local=True, utc_offset=offset)
        return Reading([(parser, values), (local, local.parse(self.column, self.name, []))])

    def _mixed(self, reading: Reading, words: list[Cell]) -> Reading | None:
        """`reading` has the parsers of the scalars, and `words` the cells that they cannot read."""
        (parser, values), (cells, codes) = reading.parsed[0], self._distinct
        is_word = np.isin(
            codes,
            [
                place
                for unread in [set(words)]
                for place, cell in enumerate(cells)
                if cell in unread
            ],
        )
        share = 1 - is_word.sum() / (is_word.sum() + np.count_nonzero(~np.isnan(values)))
        odd = [word for word in words if fold(word) not in _NOT_DETECTED]
        warning, known = None, cast("frozenset[str]", frozenset(map(fold, words)))
        if self.declared:
            counts = dict(zip(cells, np.bincount(codes).tolist(), strict=True))
            if stray := [word for word in odd if share < 0.5 or counts[word] == 1]:
                raise ValueError(
                    f"{self.name} is declared as {self.declared!r}, but has {stray[0]!r}"
                )
        elif odd and share < _least_share_of_scalars(values, odd):
            return None
        elif odd:
            warning = (
                f"{self.name} mixes {parser.kind}s with other values, such as {odd[0]!r}, so it is "
                f"read as {parser.kind}s, and the others as categories. Choose with "
                f"{self._entry(parser.kind, 'category')}"
            )
        scalars = [
            (replace(cast("ScalarParser", scalar), words=None if warning else known), parsed)
            for scalar, parsed in reading.parsed
        ]
        reading = reading._replace(warning=warning)
        if odd and share <= 0.5:
            return reading._replace(parsed=[*scalars, *self._category().parsed])
        # A level for each number would only add noise.
        by_qualifier = isinstance(parser, NumberParser)
        rows = codes if by_qualifier else codes[is_word]
        levels = fit_category_parser(
            self.source, np.empty(0), (cells, rows), np.empty(0), by_qualifier
        )
        return reading._replace(parsed=[*scalars, (levels, levels.parse(self.column, self.name))])


def _least_share_of_scalars(values: Array, words: list[Cell]) -> float:
    """Below it, a mixed column is a category. Bands such as "1-3" or "50plus" point to that."""
    if len(np.unique(values)) > 10:
        return 0.1
    return 0.9 if all(re.search(r"\d", str(word)) for word in set(words)) else 0.5


def _kinds_of(cell: Cell) -> list[str]:
    """The scalar types that a cell could be."""
    if not isinstance(cell, str):
        return [
            "date"
            if isinstance(cell, Timestamp)
            else "duration"
            if isinstance(cell, Duration)
            else "number"
        ]
    amount, duration = split_amount(cell), ["duration"] * (read_duration(cell) is not None)
    # "May 2024" and "31.12.2024" have the shape of an amount.
    is_plain = amount and not amount[0].prefix.isalpha() and amount[1].count(".") < 2
    if (
        not (is_plain or duration)
        and sum(map(str.isdecimal, cell)) > 1
        and read_any(tidy(cell), "day")
    ):
        return ["date"]
    return duration + ["number"] * bool(amount or isinstance(fold(cell), int))


def _likeliest_kind(sample: list[Cell]) -> str | None:
    """The type that most of the sample could be, or None if hardly any is a scalar."""
    votes = Counter(kind for cell in sample for kind in _kinds_of(cell))
    amounts = filter(None, (split_amount(cell) for cell in sample if isinstance(cell, str)))
    if votes["duration"] == votes["number"] and len({each[0].suffix for each in amounts}) < 2:
        del votes["duration"]  # "90 min" is a number with a unit
    kind = max(("duration", "date", "number"), key=votes.__getitem__)
    return kind if votes[kind] > len(sample) / 20 else None


def _thin(cells: list[Cell]) -> list[Cell]:
    """An evenly spaced sample in sorted order, so that the order of the rows does not matter."""
    return sorted(cells, key=str)[:: 1 + len(cells) // CONFIG.inference_cell_count]


def _sample_present(distinct: list[Cell], codes: Array) -> list[Cell]:
    """As `_thin`, of the cells that are not missing. It takes what `factorize` gives."""
    order = np.array(sorted(range(len(distinct)), key=lambda code: str(distinct[code])))
    counts = np.bincount(codes)[order]
    # Testing a cell is slow, so only a first, larger sample is tested unless that is too small.
    for step in 1 + len(codes) // (4 * CONFIG.inference_cell_count), 1:
        cells = [distinct[code] for code in order.repeat(counts)[::step].tolist()]
        present = [cell for cell in cells if not is_missing(cell)]
        if 4 * len(present) >= len(cells):
            break
    return _thin(present)


def _read_timestamps(parser: DateParser, cells: list[Cell]) -> list[Timestamp]:
    timestamps = []
    for cell in cells:
        with suppress(Unreadable):
            timestamps.append(parser.timestamp_of(cell))
    return timestamps


def _reads_some(parser: Parser, sample: list[Cell]) -> bool:
    return bool(np.isfinite(parser.parse(Objects(sample), "", [])).mean() >= 0.05)
