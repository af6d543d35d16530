"""Dates and times, as seconds since 1970."""

import datetime
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, override

import numpy as np

from ..._graph.calendar import SERIAL_FORMATS
from ..._kernels.table import LOCAL_CLOCK, NAIVE_ISO_DATES, ZONED_ISO_DATES
from ..._utils.arrays import Array
from ..input.cells import Cell, Duration, Timestamp, as_timestamp, level_name, tidy
from ..input.table import Column, Timestamps
from .base import Ambiguous, ScalarParser, Unreadable
from .date_formats import Format, Order, guess_format, read_any, read_iso

ISO_8601 = "ISO 8601"
_ORDERS: tuple[Order, ...] = ("month", "day", "year")
_EXEMPLARS = 7
_SEPARATOR = re.compile(r"(?<=\d)[-/. ]")


@dataclass(frozen=True)
class DateParser(ScalarParser):
    format: str | None = ISO_8601  # or for strptime, or one of SERIAL_FORMATS; None if mixed
    order: Order | None = None
    needs_zone: bool = False  # training had times in a zone other than UTC
    years: tuple[int, ...] | None = None  # text outside these is unreadable
    was_numeric: bool = False  # training had numbers, such as 20240131, and no text
    is_local: bool = False  # whether it gives the time on the cell's own clock instead of UTC
    utc_offset: float | None = None  # for the exporters: that of every cell in training

    kind: ClassVar = "date"

    def __post_init__(self) -> None:
        is_pattern = self.format not in (None, ISO_8601, *SERIAL_FORMATS)
        vars(self)["_pattern"] = Format(self.format or "") if is_pattern else None

    @property
    @override
    def fast_path(self) -> int:
        if self.years or self.format not in (None, ISO_8601):
            return 0
        forms = ZONED_ISO_DATES if self.needs_zone else ZONED_ISO_DATES | NAIVE_ISO_DATES
        return forms | LOCAL_CLOCK if self.is_local else forms

    @override
    def describe(self) -> str | None:
        return self.format or (f"{self.order} first" if self.order else "mixed")

    @override
    def parse_array(self, column: Column) -> Array | None:
        if not isinstance(column, Timestamps):
            return None
        if column.offsets is None:
            return None if self.needs_zone else column.seconds
        return column.seconds + column.offsets if self.is_local else column.seconds

    @override
    def parse_present(self, cell: Cell) -> float:
        if self.format in SERIAL_FORMATS and not isinstance(cell, Timestamp | Duration):
            with suppress(ValueError):
                seconds, origin = SERIAL_FORMATS[self.format]
                return (float(cell) - origin) * seconds
        timestamp = self.timestamp_of(cell)
        if self.needs_zone and timestamp.offset is None:
            raise Unreadable(f"had a time zone in training, but {cell!r} has none")
        return timestamp + (timestamp.offset or 0) if self.is_local else timestamp

    def timestamp_of(self, cell: Cell) -> Timestamp:
        pattern: Format | None = vars(self)["_pattern"]
        if isinstance(cell, Timestamp):
            return cell
        if not isinstance(cell, str):  # such as 20240131
            found = pattern and not isinstance(cell, Duration) and pattern.read(level_name(cell))
        elif not (found := pattern and pattern.read(cell)):
            text = tidy(cell)
            whole = text.removesuffix(".0")
            found = (pattern and pattern.read(whole)) or read_iso(text) or self._read_alone(text)
        if not found or (self.years and not min(self.years) <= found.year <= max(self.years)):
            raise Unreadable
        return as_timestamp(found)

    def _read_alone(self, text: str) -> datetime.datetime | None:
        """The column's order holds only for text with the column's separator."""
        separator = _SEPARATOR.search(text)
        if self.order and (not self.format or (separator and separator[0] in self.format[:3])):
            return read_any(text, self.order)
        if (found := read_any(text, "month")) and found != read_any(text, "day"):
            raise Unreadable(
                f"is ambiguous: in {text!r}, the day or the month may come first. Write it as "
                "YYYY-MM-DD, or fit with its format in column_types"
            )
        return found


def guess_date_parser(source: int, texts: Sequence[str]) -> DateParser:
    """From a column's distinct texts. Raises Ambiguous."""
    others = [text for text in map(tidy, texts) if not read_iso(text)]
    exemplars = {
        text: [None, *(read_any(text, order) for order in _ORDERS)]
        for text in others[:: 1 + len(others) // _EXEMPLARS]
    }
    orders: dict[str, Order] = {}
    for order in _ORDERS:
        for pattern in filter(None, (guess_format(text, order) for text in exemplars)):
            orders.setdefault(pattern, _order_of(pattern))
    for pattern in [each for each, order in orders.items() if order in ("day", "month")]:
        swapped = re.sub("%[dm]", lambda found: "%m" if found[0] == "%d" else "%d", pattern)
        orders.setdefault(swapped, _order_of(swapped))
    readings = {}
    for pattern in orders:
        with suppress(ValueError):  # a directive may have come out twice
            read = Format(pattern).read
            if all(read(text) in possible for text, possible in exemplars.items()):
                readings[pattern] = {text: found for text in others if (found := read(text))}
    best = max(readings, key=lambda pattern: len(readings[pattern]), default=None)
    if best is None or not readings[best]:
        return DateParser(source, None if any(map(any, exemplars.values())) else ISO_8601)
    for other, theirs in readings.items():
        ours = readings[best]
        doubtful = next(
            (text for text in theirs if ours.get(text, theirs[text]) != theirs[text]), None
        )
        if doubtful is None:
            continue
        if {orders[best], orders[other]} == {"day", "month"}:
            if theirs.keys() - ours.keys() or len(theirs) == len(ours):
                raise Ambiguous(doubtful, best, other)
        elif "year" in (orders[best], orders[other]) and len(theirs) == len(ours):
            # Days taken for years spread the dates over decades.
            spans = [len({found.year for found in each.values()}) for each in (ours, theirs)]
            if max(spans) < 1.5 * min(spans) and len(ours) > 3 * min(spans):
                raise Ambiguous(doubtful, best, other)
            best = other if 1.5 * spans[1] <= spans[0] else best
    return DateParser(source, best, orders[best])


def _order_of(pattern: str) -> Any:
    """None where a name or a year of four digits leaves no doubt."""
    fields = re.findall("%[dmyYb]", pattern)
    if len(fields) < 3 or fields[0] == "%Y" or ("%b" in fields and "%y" not in fields):
        return None
    return {"%d": "day", "%y": "year"}.get(fields[0], "month")


def guess_numeric_format(values: Array, is_declared: bool) -> str | None:
    """For dates written as numbers. Unless the user says that they are dates, only ISO's count."""
    present = values[~np.isnan(values)]
    if not len(present):
        return None
    low, high = present.min(), present[present != 99_991_231].max(initial=0)
    for pattern, factor in ("%Y%m%d", 1), ("%Y%m%d%H%M", 10**4), ("%Y%m%d%H%M%S", 10**6):
        if 18e6 * factor < low and high < 22e6 * factor and not (present % 1).any():
            days = np.unique(present // factor).astype(np.int64).tolist()
            times = np.unique(present % factor * (10**6 // factor))[:1000].astype(np.int64).tolist()
            texts = [*map(str, days), *(f"20000101T{time:06}" for time in times)]
            if all(map(read_iso, texts)) and (is_declared or len(days) > 1):
                return pattern
    if not is_declared:
        return None
    if 1500 < low <= high < 2200 and not (present % 1).any():
        return "%Y"
    return "spreadsheet" if high < 3e6 else "unix" if high < 1e11 else "unix_ms"
