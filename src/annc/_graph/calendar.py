"""The Gregorian calendar as arithmetic on whole numbers.

Years start in March here, which puts the leap day last. From there the months' lengths repeat
every five, in 153 days.
"""

import re
from typing import cast

from .values import Value, where

# The seconds in one unit, and the number that stands for the start of 1970.
SERIAL_FORMATS = {"spreadsheet": (86_400.0, 25_569), "unix": (1.0, 0), "unix_ms": (1e-3, 0)}
_DAY = 86_400
_DAYS_BEFORE_1970 = 719_468  # from 1 March of the year 0
_DIGITS = {"Y": 4, "y": 2, "m": 2, "d": 2, "j": 3, "H": 2, "M": 2, "S": 2}
_SECONDS = {"H": 3600, "M": 60, "S": 1}


def _days_before(year: Value) -> Value:
    days: Value = 365 * year + year // 4 - year // 100 + year // 400
    return days


def day_of_month(seconds: Value) -> Value:
    """From 0."""
    days = seconds // _DAY + _DAYS_BEFORE_1970
    guess = (days + 2) // 365.2425  # the year, or the one after
    day = days - _days_before(guess - (days < _days_before(guess)).astype(days.dtype))
    within: Value = day - (153 * ((5 * day + 2) // 153) + 2) // 5
    return within


def seconds_of(number: Value, pattern: str) -> Value | None:
    """Of a date such as 20240131. None unless the pattern is a serial one or all fixed digits."""
    if pattern in SERIAL_FORMATS:
        unit, origin = SERIAL_FORMATS[pattern]
        return cast("Value", (number - origin) * unit)
    if not re.fullmatch(f"(%[{''.join(_DIGITS)}])+", pattern):
        return None
    fields = {"m": number * 0 + 1, "d": number * 0 + 1, "Y": number * 0 + 1900}
    for letter in pattern[::-2]:
        fields[letter], number = number % 10 ** _DIGITS[letter], number // 10 ** _DIGITS[letter]
    if short := fields.get("y"):
        fields["Y"] = short + where(short < 69, 2000, 1900)
    is_early = (fields["m"] < 3).astype(number.dtype)
    days = _days_before(fields["Y"] - is_early) + (153 * (fields["m"] - 3 + 12 * is_early) + 2) // 5
    seconds = (days + fields.get("j", fields["d"]) - (1 + _DAYS_BEFORE_1970)) * _DAY
    for letter, unit in _SECONDS.items():
        seconds = seconds + fields[letter] * unit if letter in fields else seconds
    return cast("Value", seconds)
