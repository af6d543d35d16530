"""Durations and times of day, in seconds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, override

from ..._utils.arrays import Array
from ..input.cells import Cell, Duration, Timestamp, tidy
from ..input.table import Column, Durations
from .base import ScalarParser, Unreadable

_SECONDS = {
    name: seconds
    for names, seconds in {
        "w wk wks week weeks": 604_800,
        "d day days": 86_400,
        "h hr hrs hour hours": 3600,
        "m min mins minute minutes": 60,
        "s sec secs second seconds": 1,
        "ms": 1e-3,
        "us \u03bcs": 1e-6,
        "ns": 1e-9,
    }.items()
    for name in names.split()
}
_TERM = re.compile(r"(\d{1,15}(?:\.\d+)?) ?([a-z\u03bc]+)[, ]*(?:and )?")
_CLOCK = re.compile(r"\+?(\d{1,6}):([0-5]\d)(?::([0-5]\d))?(\.\d+)? ?([ap])?(?:\.?m\.?)?")
_ISO = re.compile(r"p(\d+[wd])?t?(.*)")


def read_duration(text: str, has_hours: bool = True) -> float | None:
    """Reads "1h 30m", "PT1H30M", "1:30:00" and "-1 days +23:00:00", as Python and pandas write.

    Without `has_hours`, a clock of two parts is minutes and seconds.
    """
    text = tidy(text).casefold()
    sign, text = (-1, text[1:]) if text.startswith("-") else (1, text)
    if (iso := _ISO.fullmatch(text)) and (iso[1] or text.startswith("pt")):
        text = (iso[1] or "") + iso[2]
    total, end = 0.0, 0
    while (term := _TERM.match(text, end)) and term[2] in _SECONDS:
        total, end = total + float(term[1]) * _SECONDS[term[2]], term.end()
    if end == len(text):
        return sign * total if end else None
    if end and text[end:].isdecimal() and text[end - 1] == "h":  # "2h30"
        return sign * (total + 60 * float(text[end:]))
    if not (clock := _CLOCK.fullmatch(text, end)):
        return None
    first, second, third, fraction, half = clock.groups()
    if half:
        first = str(int(first) % 12 + 12 * (half == "p"))
    if third is None and not half and (fraction or not has_hours):
        first, second, third = "0", first, second
    seconds = int(first) * 3600 + int(second) * 60 + float((third or "0") + (fraction or ""))
    return sign * total + seconds if end else sign * seconds


@dataclass(frozen=True)
class DurationParser(ScalarParser):
    has_hours: bool = True
    takes_numbers: bool = False  # as seconds

    kind: ClassVar = "duration"

    @override
    def describe(self) -> str | None:
        return "seconds" if self.takes_numbers else "h:mm:ss" if self.has_hours else "m:ss"

    @override
    def parse_array(self, column: Column) -> Array | None:
        return column.seconds if isinstance(column, Durations) else None

    @override
    def parse_present(self, cell: Cell) -> float:
        if isinstance(cell, Duration):
            return cell
        if isinstance(cell, str) and (seconds := read_duration(cell, self.has_hours)) is not None:
            return seconds
        if self.takes_numbers and not isinstance(cell, Timestamp):
            with suppress(ValueError):
                return float(cell)
        raise Unreadable


def guess_duration_parser(source: int, texts: Sequence[str]) -> DurationParser:
    """ "59:30" beside "1:02:03" is minutes and seconds, as in race times."""
    clocks = [found for text in texts if (found := _CLOCK.fullmatch(tidy(text)))]
    leads = [int(clock[1]) for clock in clocks if clock[3] is None]
    is_race = 0 < len(leads) < len(clocks) and 24 <= max(leads) < 60
    return DurationParser(source, has_hours=not is_race)
