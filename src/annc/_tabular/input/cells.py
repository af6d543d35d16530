"""Single cells of a table, reduced to a few types: number, text, timestamp and duration."""

import datetime
import math
import re
import reprlib
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..._kernels.table import epoch_seconds


class Timestamp(float):
    """Seconds since 1970: in UTC if it had a zone, and else on the clock that it showed."""

    offset: float | None = None  # of the zone, in seconds
    zone: str | None = None  # its name in the IANA database

    def __repr__(self) -> str:
        clock = np.datetime64(round((self + (self.offset or 0)) * 1e6), "us")
        if self.offset is None:
            return str(clock)
        hours, minutes = divmod(round(abs(self.offset) / 60), 60)
        return f"{clock}{'-' if self.offset < 0 else '+'}{hours:02}:{minutes:02}"


class Duration(float):
    """In seconds."""

    def __repr__(self) -> str:
        return f"{'-' * (self < 0)}PT{abs(self):f}S"


type Cell = float | str  # NaN where it is missing

_BLANKS = frozenset({"", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "\\n"})
_SPREADSHEET_ERRORS = frozenset({"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"})
# These mark a missing cell among numbers, but among words they may be an answer.
MISSING_WORDS = frozenset(
    {"none", "nil", "missing", "unknown", ".", "-", "--", "---", "\u2014", "??"}
)
_SPELLED_OUT = dict.fromkeys(_BLANKS | _SPREADSHEET_ERRORS, math.nan) | {"true": 1, "false": 0}
_WHOLE_NUMBER = re.compile(r"(\d+)(?:\.0*)?")


def typed_cell(value: Any) -> Cell:
    """Text comes back as it is."""
    if isinstance(value, str | Timestamp | Duration) or type(value) is float:
        return value
    if value is None:
        return math.nan
    if isinstance(value, np.timedelta64 | datetime.timedelta):
        seconds = value / np.timedelta64(1, "s")
        return math.nan if seconds != seconds else Duration(seconds)
    if isinstance(value, int | np.integer | np.bool_):
        whole = int(value)  # long codes would collide as floats
        return whole if whole.bit_length() < 1024 else math.inf
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, datetime.date | np.datetime64):
        return math.nan if value != value else as_timestamp(value)
    if isinstance(value, datetime.time):
        return Duration(
            value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
        )
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if hasattr(value, "start_time"):  # a pandas period
        return as_timestamp(value.start_time)
    describe: object = type(value).__repr__
    if describe is object.__repr__ or isinstance(value, Collection | complex):
        # scikit-learn checks for the wording.
        raise TypeError(
            f"has the {type(value).__name__} {reprlib.repr(value)}: each cell of the argument "
            "must be a string, a real number, a boolean or a date"
        )
    text = str(value)  # such as intervals, enums and UUIDs
    return math.nan if text == "<NA>" else text


def tidy(text: str) -> str:
    """In Unicode's compatibility form, without stray spaces or invisible marks."""
    if not text.isascii():
        text = re.sub("[\u200b\u200e\u200f\ufeff]", "", unicodedata.normalize("NFKC", text))
    return " ".join(text.split())


def fold(cell: Cell) -> Cell:
    """Text in lower case, or the NaN or the boolean that it spells."""
    if not isinstance(cell, str):
        return cell
    text = tidy(cell).casefold()
    return _SPELLED_OUT.get(text, text)


def is_missing(cell: Cell) -> bool:
    return (folded := fold(cell)) != folded or folded in MISSING_WORDS


def level_name(cell: Cell) -> str:
    """The level of a folded cell. 7, 7.0 and "07" are one, and a missing cell is ""."""
    if isinstance(cell, str):
        whole = _WHOLE_NUMBER.fullmatch(cell) if cell[0].isdigit() else None
        return (whole[1].lstrip("0") or "0") if whole else cell
    if cell != cell:
        return ""
    return str(int(cell)) if cell % 1 == 0 else repr(float(cell))


def as_timestamp(value: datetime.date | np.datetime64) -> Timestamp:
    if isinstance(value, np.datetime64):
        return Timestamp(seconds_since_1970(value))
    if not isinstance(value, datetime.datetime):
        value = datetime.datetime(value.year, value.month, value.day)
    if (offset := value.utcoffset()) is None:
        return Timestamp(epoch_seconds(value))
    zone = getattr(value.tzinfo, "key", None) or getattr(value.tzinfo, "zone", None)  # or pytz's
    return zoned(epoch_seconds(value), offset.total_seconds(), zone)


def zoned(seconds: float, offset: float | None, zone: str | None = None) -> Timestamp:
    timestamp = Timestamp(seconds)
    timestamp.offset, timestamp.zone = offset, zone
    return timestamp


def seconds_since_1970(dates: Any) -> Any:
    return (dates.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
