"""Dates as text, through the standard library and dateutil, whatever the process's locale."""

import datetime
import re
from functools import cache, lru_cache
from typing import Any, Literal

from ..input.cells import zoned

type Order = Literal["month", "day", "year"]  # which comes first, where all are numbers

# Hours ahead of UTC. An abbreviation that several zones share has its commonest meaning.
_ZONES = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "WAT": 1,
    "CEST": 2, "EET": 2, "SAST": 2, "EEST": 3, "MSK": 3, "EAT": 3, "PKT": 5, "IST": 5.5, "WIB": 7,
    "HKT": 8, "SGT": 8, "AWST": 8, "JST": 9, "KST": 9, "ACST": 9.5, "AEST": 10, "ACDT": 10.5,
    "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "ADT": -3, "AST": -4, "EDT": -4, "EST": -5,
    "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9,
    "HST": -10,
}  # fmt: skip
_WORD = re.compile(r"[a-z]+", re.IGNORECASE)
_TOKEN = re.compile(
    r"(?<=\d\d)\s?[-+]\d\d:?\d\d$|(?<!\d)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?|\d+|[a-zA-Z]+|%"
)
_ZONE_NAME = re.compile(r" ?\[?([A-Z][A-Za-z_]+(?:/[A-Z][A-Za-z_]+)+)\]?$")
# Spellings that dateutil lacks or misreads.
_RESPELLINGS: list[tuple[str, Any]] = [
    (r" \([A-Za-z ]+\)$", ""),  # a comment after the zone, as in e-mail and JavaScript
    (r"(?i)(?:GMT|UTC)(?=[-+]\d)", ""),  # dateutil would turn the offset's sign
    (r"(?<=/\d{4}):(?=\d\d:)", " "),  # web servers' logs
    (r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", r"\1"),  # an interval stands for its start
    (r"(?i)^Q([1-4])[- /]?(\d{4})$", r"\2Q\1"),
    (r"(?i)^(\d{4})[- ]?Q([1-4])$", lambda found: f"{found[1]}-{3 * int(found[2]) - 2:02}-01"),
    (r"^(\d{4})\u5e74(\d\d?)\u6708(\d\d?)\u65e5", r"\1-\2-\3 "),
]


@cache
def _dateutil() -> Any:
    from dateutil import parser

    class FixedCentury(parser.parserinfo):
        """Two-digit years are 1969 to 2068, as in `strptime`, and not by today's date."""

        def convertyear(self, year: int, century_specified: bool = False) -> int:
            return (
                year if year >= 100 or century_specified else year + (2000 if year < 69 else 1900)
            )

    return parser.parser(FixedCentury())


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    return offset if offset is not None or name is None else int(3600 * _ZONES[name])


def read_iso(text: str) -> datetime.datetime | None:
    try:
        return datetime.datetime.fromisoformat(text.upper())
    except ValueError:
        return None


def read_any(text: str, order: Order) -> datetime.datetime | None:
    """A date in any form that has a year. `order` counts only where the text leaves it open."""
    for pattern, spelling in _RESPELLINGS:
        text = re.sub(pattern, spelling, text)
    named = _ZONE_NAME.search(text)
    text = text[: named.start()] if named else text
    runs = re.findall(r"\d+", text)
    # dateutil also takes plain numbers, versions such as 1.2.10, and codes such as 1-2-3.
    is_version = re.fullmatch(r"\d\.\d+\.\d\d?|\d+\.\d\.\d\d?", text)
    if len(text) > 64 or is_version or re.fullmatch(r"[-+]?\d*[.,]?\d*", text) or not runs:
        return None
    try:
        found: datetime.datetime = read_iso(text) or _dateutil().parse(
            re.sub(r"(?i)(?<=[\d ])[a-z]{3,4}$", lambda z: z[0].upper(), text),
            datetime.datetime(4, 1, 1),
            dayfirst=order == "day" and len(runs[0]) < 4,
            yearfirst=order == "year",
            tzinfos=_zone_offset,
        )
        if named and not found.utcoffset():
            from zoneinfo import ZoneInfo  # slow to import, and seldom needed

            found = found.replace(tzinfo=found.tzinfo or ZoneInfo(named[1]))
        found.utcoffset()  # it raises for one of over a day
    except ValueError, KeyError, ArithmeticError, OSError:
        return None
    has_year = str(found.year) in text or f"{found.year % 100:02}" in runs
    is_whole = len(runs) > 1 or "%b" in map(_word_directive, _WORD.findall(text))
    return (
        found
        if has_year and is_whole and (1500 < found.year < 2500 or found.year == 9999)
        else None
    )


@lru_cache(maxsize=256)
def _word_directive(word: str) -> str | None:
    info = _dateutil().info
    if info.month(word):
        return "%b"
    if info.weekday(word) is not None:
        return "%a"
    return "%p" if word.lower() in ("am", "pm") else "%Z" if word.upper() in _ZONES else None


def guess_format(text: str, order: Order) -> str | None:
    """The `strptime` format by which the text gives what `read_any` finds in it."""
    if (found := read_any(text, order)) is None:
        return None
    has = {_word_directive(word) for word in _WORD.findall(text)}
    fields = {"%m": found.month, "%d": found.day, "%y": found.year % 100}
    unused = {"month": ["%m", "%d", "%y"], "day": ["%d", "%m", "%y"], "year": ["%y", "%m", "%d"]}[
        order
    ]
    unused = [each for each in unused if each != "%m" or "%b" not in has]

    def directive(token: re.Match[str]) -> str:
        part = token[0]
        if part.lstrip()[0] in "+-":
            return part[: -len(part.lstrip())] + "%z"
        if ":" in part:
            clock = ("%I" if "%p" in has else "%H") + ":%M" + ":%S" * (part.count(":") - 1)
            return clock + "".join(f"{mark}%f" for mark in ".," if mark in part)
        if not part.isdecimal():
            return "%%" if part == "%" else _word_directive(part) or part
        if int(part) == found.year:
            return "%Y"
        chosen = next((each for each in unused if fields[each] == int(part)), None)
        return part if chosen is None else unused.pop(unused.index(chosen))

    return _TOKEN.sub(directive, _without_ordinals(text))


def _without_ordinals(text: str) -> str:
    return re.sub(r"(?i)(?<=\d)(?:st|nd|rd|th)\b", "", text)


class Format:
    """`strptime` with English names. It turns them into numbers, which no locale changes."""

    def __init__(self, pattern: str) -> None:
        in_c = {
            "%c": "%a %b %d %H:%M:%S %Y",
            "%x": "%m/%d/%y",
            "%X": "%H:%M:%S",
            "%r": "%I:%M:%S %p",
        }
        in_c |= {"%B": "%b", "%h": "%b", "%A": "%a"}
        pattern = re.sub("%.", lambda found: in_c.get(found[0], found[0]), pattern)
        directives = set(re.findall("%.", pattern))
        numeric = {"%b": "<%m>", "%a": "<>", "%p": "<>", "%Z": "%z"}
        self._named = directives & numeric.keys()
        self._literals = {word.lower() for word in _WORD.findall(re.sub("%.", " ", pattern))}
        self._year = "" if directives & {"%Y", "%y", "%G", "%F", "%D"} else "2000 "  # a leap year
        neutral = re.sub("%.", lambda found: numeric.get(found[0], found[0]), pattern)
        self._pattern = "%Y " * bool(self._year) + neutral
        self._words: dict[str, str] = {}
        try:
            datetime.datetime.strptime("", self._pattern)
        except (ValueError, re.PatternError) as error:
            if "does not match" not in str(error):
                raise ValueError(f"{pattern!r} is no strptime format: {error}") from None
        # Days and times of day repeat far more often than the two together.
        halves = re.fullmatch(r"([^:]*%[yY][^:]*) (%[HI]:(?:%[MSfpzZ]|[^%])*)", pattern)
        self._halves = halves and [
            lru_cache(1 << 12)(Format(each).read) for each in halves.groups()
        ]

    def _as_number(self, found: re.Match[str]) -> str:
        if (word := found[0]) in self._words:
            return self._words[word]
        directive = _word_directive(word)
        if word.lower() in self._literals:
            return word
        if directive not in self._named:
            return "" if word.lower() in ("st", "nd", "rd", "th") else word
        if directive == "%Z":
            return self._words.setdefault(word, repr(zoned(0, 3600 * _ZONES[word.upper()]))[-6:])
        return self._words.setdefault(word, f"<{_dateutil().info.month(word) or ''}>")

    def read(self, text: str) -> datetime.datetime | None:
        if self._halves and (space := text.rfind(" ", 0, max(text.find(":"), 0))) > 0:
            day, time = self._halves[0](text[:space]), self._halves[1](text[space + 1 :])
            if day and time:
                return datetime.datetime.combine(day, time.timetz())
        numeric = _WORD.sub(self._as_number, text) if self._named else text
        try:
            found = datetime.datetime.strptime(self._year + numeric, self._pattern)
        except ValueError:
            return None
        is_afternoon = "%p" in self._named and found.hour < 12 and "pm" in text.lower()
        return found.replace(hour=found.hour + 12) if is_afternoon else found
