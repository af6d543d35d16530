"""What each of an exported estimator's inputs takes, and the values that the graph makes of it."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..._graph.calendar import SERIAL_FORMATS, seconds_of
from ..._graph.values import Value, apply, as_constant, concatenate, search, take, where
from ..._tabular.encoder import Encoder
from ..._tabular.input.cells import MISSING_WORDS, level_name
from ..._tabular.input.table import describe_column
from ..._tabular.parsing.base import Parser
from ..._tabular.parsing.categories import CategoryParser
from ..._tabular.parsing.dates import DateParser
from ..._tabular.parsing.numbers import NumberParser

_USUAL_SPELLINGS = "", "nan", "NaN", "NA", "<NA>", "N/A", "null", "NULL", "None", "True", "False"
_NO_LEVEL = math.pi * 1e-7  # a number that stands for all those which are no level
_SHOWN_LEVELS = 8


class Input(NamedTuple):
    name: str
    meaning: str
    codes: dict[str, int] | None = None  # for a category of text, those of its spellings


def numeric_levels(parser: CategoryParser) -> list[float]:
    found = []
    for level in parser.levels:
        with suppress(ValueError):
            if math.isfinite(number := float(level)) and parser.parse_cell(number) >= 0:
                found.append(number)
    if parser.takes_booleans and not parser.reads_qualifiers:
        found += [number for number in (0.0, 1.0) if parser.parse_cell(number) >= 0]
    return [] if parser.reads_qualifiers else sorted(set(found))


def _was_numeric(parser: CategoryParser) -> bool:
    """Whole numbers too long for a double can be told apart only as text."""
    names = set(map(level_name, numeric_levels(parser)))
    return not parser.had_text and names >= set(parser.levels) - {""}


def _codes(parser: CategoryParser) -> dict[str, int]:
    exact = {level: code for code, level in enumerate(parser.levels)}
    if parser.reads_qualifiers:
        return exact
    written = [str(number) for number in numeric_levels(parser)]
    others = *parser.spellings, *parser.known_texts, *written, *_USUAL_SPELLINGS, *MISSING_WORDS
    codes = {text: int(parser.parse_cell(text)) for text in sorted(others)}
    return {text: code for text, code in codes.items() if code >= 0} | exact


def _listed(levels: list[str]) -> str:
    more = len(levels) - _SHOWN_LEVELS
    return ", ".join(map(repr, levels[:_SHOWN_LEVELS])) + f" and {more} more" * (more > 0)


def _meaning(parser: Parser) -> str:
    if isinstance(parser, NumberParser):
        units = f", without its unit ({_listed([*parser.units])})" * bool(parser.units)
        magnitudes = ", with 1.2k as 1200" * parser.has_magnitudes
        return (
            f"a number{units}{magnitudes}" + "; for a censored cell, the bound" * parser.has_bounds
        )
    if not isinstance(parser, DateParser):
        return "a duration, or a time of day, in seconds"
    if parser.was_numeric:
        kind = "in the format" if parser.format in SERIAL_FORMATS else "with the digits"
        return f"a date, as a number {kind} {parser.format}"
    if parser.needs_zone:
        return "a date, in seconds since 1970 in UTC"
    if parser.is_local:
        return "a date, in seconds since 1970 on its own clock"
    return "a date, in seconds since 1970 on its own clock; in UTC if it has a time zone"


class Layout:
    """The inputs, and the one that each parser reads.

    With `by_name`, unused columns are left out and every category is text. With `qualifiers`, a
    column of numbers that also had words, units or bounds gets a second input, after the columns.
    """

    def __init__(self, encoder: Encoder, used: list[int], by_name: bool, qualifiers: bool) -> None:
        self.encoder, self.parsers = encoder, encoder.get_parsers()
        names = encoder.names or [f"x{input_index}" for input_index in range(encoder.column_count)]
        columns = (used or [0]) if by_name else range(encoder.column_count)
        places = {column: input_index for input_index, column in enumerate(columns)}
        self.inputs = [Input(names[column], "ignored") for column in columns]
        self.places: list[int] = []  # for each parser
        self.takes_codes: list[bool] = []
        is_used, previous = set(used), None
        for parser in self.parsers:
            input_index, codes = places.get(parser.source, 0), None
            if parser.source not in is_used:
                pass
            elif isinstance(parser, DateParser) and parser.source == previous:  # its local time
                name, meaning, _ = self.inputs[input_index]
                if parser.utc_offset is None:
                    input_index = len(self.inputs)
                    meaning = "the same date, in seconds since 1970 on its own clock"
                    self.inputs.append(Input(f"{name}:local", meaning))
                else:
                    meaning += (
                        f". Its local time is taken to be {parser.utc_offset:+.0f} s from that"
                    )
                    self.inputs[input_index] = Input(name, meaning)
            elif not isinstance(parser, CategoryParser):
                self.inputs[input_index] = Input(names[parser.source], _meaning(parser))
            elif parser.source == previous:
                name, meaning, _ = self.inputs[input_index]
                if qualifiers:
                    input_index, codes = len(self.inputs), _codes(parser)
                    self.inputs.append(Input(f"{name}:qualifier", _qualifier(parser), codes))
                else:
                    meaning += ". It counts as a plain cell; qualifiers=True adds an input for "
                    self.inputs[input_index] = Input(name, meaning + _qualifier(parser))
            elif by_name or not _was_numeric(parser):
                codes = _codes(parser)
                meaning = f"a category: {_listed(parser.levels)}"
                self.inputs[input_index] = Input(names[parser.source], meaning, codes)
            else:
                self.inputs[input_index] = Input(names[parser.source], "a category, as its number")
            self.places.append(input_index)
            self.takes_codes.append(codes is not None)
            previous = parser.source

    def compared_numbers(self) -> list[float]:
        """Those that an input must hold exactly."""
        return [
            number
            for parser, takes_codes in zip(self.parsers, self.takes_codes, strict=True)
            if isinstance(parser, CategoryParser)
            for number in ([len(parser.levels)] if takes_codes else numeric_levels(parser))
        ]

    def values(self, x: Value) -> Value:
        """What the parsers give."""
        if not self.parsers:  # a graph has no empty value
            return x
        coded, numbered, parts = list[int](), list[int](), dict[tuple[int, ...], Value]()
        for i, parser in enumerate(self.parsers):
            if isinstance(parser, CategoryParser):
                (coded if self.takes_codes[i] else numbered).append(i)
            elif isinstance(parser, DateParser) and parser.was_numeric:
                if (seconds := seconds_of(x[self.places[i]], parser.format or "")) is None:
                    name = describe_column(self.encoder.names, parser.source)
                    raise ValueError(
                        f"{name} has the format {parser.format!r}, which cannot be exported"
                    )
                parts[i,] = seconds.named("seconds")
            elif isinstance(parser, DateParser) and parser.utc_offset:
                parts[i,] = x[self.places[i]] + parser.utc_offset
        for columns, convert in (coded, _checked_codes), (numbered, _codes_of_numbers):
            if columns:
                given = x[[self.places[i] for i in columns]]
                parts[*columns,] = convert(given, [self.parsers[i] for i in columns]).named("codes")  # type: ignore[misc]
        places = np.array(self.places)
        places[[i for columns in parts for i in columns]] = x.size + np.arange(sum(map(len, parts)))
        return concatenate([x, *parts.values()])[places].named(
            "values", "A number or a code for each column."
        )


def _qualifier(parser: CategoryParser) -> str:
    if parser.reads_qualifiers:
        return f"the cell's word, or '#' and then its bound and its unit: {_listed(parser.levels)}"
    return f"the cell as text: {_listed(parser.levels)}"


def _checked_codes(x: Value, parsers: list[CategoryParser]) -> Value:
    """Anything but a level's code is an unknown level."""
    is_level = (x >= 0) & (x < [len(each.levels) for each in parsers])
    missing = [each.parse_cell(math.nan) for each in parsers]
    return where(apply("IsNaN", x), missing, where(is_level, apply("Floor", x), -1))


def _codes_of_numbers(x: Value, parsers: list[CategoryParser]) -> Value:
    levels = [np.array(numeric_levels(each) or [_NO_LEVEL]) for each in parsers]
    codes = [p.parse_cell(n) for p, own in zip(parsers, levels, strict=True) for n in own.tolist()]
    places = search(x, levels)
    is_level = apply("Equal", x, take(places.data[0], places))
    missing, others = ([p.parse_cell(cell) for p in parsers] for cell in (math.nan, _NO_LEVEL))
    found = where(is_level, take(as_constant(codes, x.dtype), places), others)
    return where(apply("IsNaN", x), missing, found)
