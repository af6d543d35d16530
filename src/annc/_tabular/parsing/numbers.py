"""Numbers, also as text with separators, currencies, units, magnitudes and bounds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple, override

import numpy as np

from ..._kernels.table import PLAIN_NUMBERS
from ..._utils.arrays import Array
from ..config import CONFIG
from ..input.cells import Cell, Duration, Timestamp, tidy
from ..input.table import Column
from .base import Ambiguous, ScalarParser, Unreadable
from .durations import DurationParser

NUMBER_FORMATS = {".": "1,234.5", ",": "1.234,5"}  # by the decimal mark
_AMOUNT = re.compile(
    r"(\D{0,16}?)((?:(?<![a-z])[.,])?\d(?:[\d.,'\u2019 ]{0,400}\d)?\.?)"  # a prefix and digits
    r"(e[-+]?\d{1,3})?(\D{0,16}(?<=[a-z])[23]|\D{0,16})",  # an exponent, and a suffix such as m2
    re.IGNORECASE | re.ASCII,
)
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})(?:\{mark}(\d*))?")
    for mark, group in ((".", "[,'\u2019 ]"), (",", "[.'\u2019 ]"))
}
_BOUND = re.compile(r"[<>]=?|[\u2264\u2265~]|")
_MAGNITUDES = {
    "k": 1e3, "thousand": 1e3, "lakh": 1e5, "lakhs": 1e5, "m": 1e6, "mn": 1e6, "mio": 1e6,
    "million": 1e6, "cr": 1e7, "crore": 1e7, "b": 1e9, "bn": 1e9, "billion": 1e9, "trillion": 1e12,
}  # fmt: skip
_CURRENCY = re.compile(
    r"(aed|ars|aud|brl|cad|chf|clp|cny|cop|czk|dkk|egp|eur|ft|gbp|hkd|huf|idr|ils|inr|jpy|kr|krw"
    r"|mxn|myr|ngn|nok|nzd|php|pkr|pln|rm|rmb|ron|rp|rs|rub|sar|sek|sgd|thb|try|twd|uah|usd"
    r"|vnd|zar)\.?"
)
_BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class Affixes(NamedTuple):
    """The text around a number's digits, in lower case."""

    sign: int
    bound: str  # of a censored value, such as "<" or "+"
    prefix: str
    suffix: str
    magnitude: str  # the suffix's first word, if it might be one

    def unit(self, has_magnitudes: bool) -> str:
        return self.prefix + self.suffix[len(self.magnitude) * has_magnitudes :]


@lru_cache(maxsize=256)
def _affixes(before: str, after: str) -> Affixes:
    before, after = before.replace("\u2212", "-").lstrip("' "), after.removesuffix(",-").strip()
    bound = _BOUND.match(before)[0]  # type: ignore[index]
    before, sign = before[len(bound) :].lstrip(), 1
    if "(" in before and after.endswith(")"):  # as accountants write
        before, after, sign = before.replace("(", ""), after[:-1], -1
    elif before[:1] == "-" or (before[-1:] == "-" and not before[-2].isalpha()):
        before, sign = before.strip("-"), -1
    elif after == "-":
        after, sign = "", -1
    if "+" in (after[:1], after[-1:]):
        bound, after = bound + "+", after.strip("+")
    words = after.casefold().split()
    first = words[0].rstrip("$\u00a3\u20ac") if words else ""
    prefix = before.strip("+").casefold().replace(" ", "")
    return Affixes(sign, bound, prefix, "".join(words), first * (first in _MAGNITUDES))


def split_amount(text: str) -> tuple[Affixes, str, str] | None:
    """The affixes, the digits with their separators, and the exponent."""
    found = (text.isascii() and _AMOUNT.fullmatch(text)) or _AMOUNT.fullmatch(tidy(text))
    if found is None:
        return None
    before, digits, exponent, after = found.groups("")
    return _affixes(before, after), digits, exponent


def _value(digits: str, mark: str) -> str | None:
    """The digits as `float` takes them, if they are valid with this decimal mark."""
    if not (found := _DIGITS[mark].fullmatch(digits)):
        return None
    whole, fraction = found.groups("0")
    if not (whole := whole.replace("," if mark == "." else ".", "")).isdecimal():
        whole = re.sub(r"\D", "", whole)
    return f"{whole}.{fraction or 0}"


def _is_currency(prefix: str) -> bool:
    return bool(_CURRENCY.fullmatch(prefix)) or any(unicodedata.category(c) == "Sc" for c in prefix)


@dataclass(frozen=True)
class NumberParser(ScalarParser):
    mark: str | None = None  # the decimal mark, if training showed one
    units: tuple[str, ...] = ()
    has_magnitudes: bool = False
    has_bounds: bool = False
    has_clocks: bool = False  # whether "1:30" and durations count, as seconds

    kind: ClassVar = "number"

    @property
    @override
    def fast_path(self) -> int:
        return 0 if self.mark == "," else PLAIN_NUMBERS

    @override
    def describe(self) -> str | None:
        notes = [*self.units, *["k"] * self.has_magnitudes, *["censored"] * self.has_bounds]
        return " ".join(filter(None, [NUMBER_FORMATS.get(self.mark or ""), *notes])) or None

    @override
    def parse_array(self, column: Column) -> Array | None:
        return column if isinstance(column, np.ndarray) else None

    @override
    def parse_present(self, cell: Cell) -> float:
        if not isinstance(cell, str):
            if isinstance(cell, Timestamp) or (isinstance(cell, Duration) and not self.has_clocks):
                raise Unreadable
            return cell
        if not (amount := split_amount(cell)):
            if self.has_clocks and ":" in cell:
                return DurationParser(self.source).parse_present(cell)
            word = tidy(cell).casefold()
            if word not in _BOOLEANS or (self.words is None and word in ("yes", "no")):
                raise Unreadable
            return _BOOLEANS[word]
        affixes, digits, exponent = amount
        sign, bound, prefix, suffix, magnitude = affixes
        unit = affixes.unit(True) if self.has_magnitudes else prefix + suffix
        if (unit and unit not in self.units) or (bound and not self.has_bounds):
            raise Unreadable
        number = _value(digits, self.mark or ".")
        if number is None:
            number = _value(digits, "." if self.mark == "," else ",")
        elif self.mark is None and "," in digits and _value(digits, ","):
            raise Unreadable(f"is ambiguous: in {cell!r}, the comma may mark decimals or thousands")
        if number is None:
            raise Unreadable
        factor = _MAGNITUDES.get(magnitude, 1) if self.has_magnitudes else 1
        return sign * float(number + exponent) * factor


def guess_number_parser(
    source: int, texts: Sequence[str], mark: str | None, takes_any_prefix: bool
) -> NumberParser:
    """From a column's distinct texts. Raises Ambiguous.

    Without `takes_any_prefix`, whole numbers after a word, as in "shop 12", are left as names.
    """
    amounts = {text: found for text in texts if (found := split_amount(text))}
    if not (takes_any_prefix or any(not digits.isdecimal() for _, digits, _ in amounts.values())):
        amounts = {t: a for t, a in amounts.items() if not a[0].prefix or _is_currency(a[0].prefix)}
    affixes = [each[0] for each in amounts.values()]
    magnitudes = Counter(each.magnitude for each in affixes)
    # Alone, "m" may be metres and "b" a seat.
    has_magnitudes = bool(magnitudes.keys() - {"", "m", "b"}) or any(
        each.magnitude and _is_currency(each.prefix) for each in affixes
    )
    if len({each.suffix for each in affixes if not each.magnitude}) > 2:
        has_magnitudes = False  # such as the letters of seats
    units = Counter(each.unit(has_magnitudes) for each in affixes)
    del units[""]
    enough = min(len(texts), CONFIG.min_unit_count)
    frequent_units = [
        unit for unit, count in units.most_common(CONFIG.max_unit_count) if count >= enough
    ]
    if frequent_units and len(units) <= CONFIG.max_unit_count:
        frequent_units = list(units)
    return NumberParser(
        source,
        mark or _guess_mark({text: each[1] for text, each in amounts.items()}),
        tuple(sorted(frequent_units)),
        has_magnitudes,
        any(each.bound for each in affixes),
    )


def _guess_mark(digits: dict[str, str]) -> str | None:
    readings = {text: (_value(each, "."), _value(each, ",")) for text, each in digits.items()}
    only_point = sum(comma is None and point is not None for point, comma in readings.values())
    only_comma = sum(point is None and comma is not None for point, comma in readings.values())
    doubtful = [t for t, pair in readings.items() if None not in pair and pair[0] != pair[1]]
    if not doubtful or not (only_point and only_comma):
        if only_point or only_comma:
            return "." if only_point >= only_comma else ","
        if not doubtful:
            return None
        # Decimals that run to three places would do so in every number. So where only some
        # numbers have a mark, "1,234" is a whole number, and "1.234" may be one.
        may_group = CONFIG.min_grouped_count <= len(doubtful) < len(digits)
        if may_group == any("," in digits[text] for text in doubtful):
            return "."
    raise Ambiguous(doubtful[0], *NUMBER_FORMATS.values())
