"""Categories, as codes of their levels."""

import math
import re
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Iterable
from copy import copy, replace
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, override

import numpy as np

from ..._kernels.table import map_cells
from ..._utils.arrays import Array
from ..._utils.checks import require_consistent
from ..config import CONFIG
from ..input.cells import MISSING_WORDS, Cell, fold, is_missing, level_name, tidy, typed_cell
from ..input.table import Column, Objects, cells_of
from ..statistics import compute_signal_fraction
from .base import Parser
from .numbers import split_amount

MAX_LEVELS = 1 << 18
_UNIT_ALONE = re.compile(r"#[^<>\u2264\u2265~+]+")
_SYNONYMS = (("1", "yes", "y", "t", "on"), ("0", "no", "n", "f", "off"))


def spelling_of(cell: Cell) -> str:
    return tidy(cell) if isinstance(cell, str) else level_name(cell)


def qualifier_of(cell: Cell) -> str:
    """In a column of numbers, what a cell has besides: a bound, a unit or a word."""
    if isinstance(cell, str) and (amount := split_amount(cell)):
        return "#" + amount[0].bound + amount[0].unit(True)
    return (
        ""
        if is_missing(cell)
        else level_name(folded)
        if isinstance(folded := fold(cell), str)
        else "#"
    )


@dataclass(frozen=True)
class CategoryParser(Parser):
    """Gives a level's place in `levels`, or -1 for an unknown one.

    A cell is looked up as it is spelled, and failing that whatever its case.
    """

    levels: list[str]  # commonest first
    inputs: int  # how many of them have an embedding of their own
    order: list[str] | None = None  # the levels of an ordered dtype
    reads_qualifiers: bool = False
    takes_booleans: bool = False  # True is "yes", and so on
    # For the exporters, which fold no text: the levels' other spellings in training, sorted.
    spellings: tuple[str, ...] = ()
    had_text: bool = False

    kind: ClassVar = "category"

    def __post_init__(self) -> None:
        exact = {level: code for code, level in enumerate(self.levels)}
        require_consistent(len(exact) == len(self.levels), "levels")
        loose = {level_name(fold(level)): exact[level] for level in reversed(self.levels)} | exact
        for group in [(*MISSING_WORDS, ""), *_SYNONYMS * self.takes_booleans]:
            if codes := [loose[each] for each in group if each in loose]:
                loose = dict.fromkeys(group, min(codes)) | loose
        if self.reads_qualifiers:  # a plain number has the commonest unit, if all had one
            units = (exact[level] for level in self.levels if _UNIT_ALONE.fullmatch(level))
            loose = {"#": next(units, -1)} | exact
        vars(self).update(_exact=exact, _loose=loose)

    @cached_property
    @override
    def known_texts(self) -> dict[str, int]:
        """Levels are stored in lower case, and are usually written with capitals."""
        common = self.levels[: CONFIG.many_levels]
        spellings = {
            each
            for level in common
            for each in (level, level.upper(), level.title(), level.capitalize())
        }
        return {each: int(self.parse_cell(each)) for each in spellings}

    @override
    def describe(self) -> str | None:
        count = sum(map(bool, self.levels))
        return f"{count} {'ordered ' * bool(self.order)}level{'s' * (count != 1)}"

    @override
    def parse_cell(self, cell: Cell) -> float:
        exact: dict[Any, int] = vars(self)["_exact"]
        if self.reads_qualifiers:
            return int(vars(self)["_loose"].get(qualifier_of(cell), -1))
        if (code := exact.get(cell)) is None and (code := exact.get(spelling_of(cell))) is None:
            code = vars(self)["_loose"].get(level_name(fold(cell)), -1)
        return code

    def has_level(self, level: str) -> bool:
        return level in vars(self)["_exact"]

    def get_level(self, cell: Cell, column: Column) -> str:
        """The name of the level that an unknown cell of `column` would become."""
        return qualifier_of(cell) if self.reads_qualifiers else _key_for(column)(cell)

    def with_spellings(self, cells: Iterable[Cell]) -> CategoryParser:
        texts = [cell for cell in cells if isinstance(cell, str)]
        known, exact = self.spellings, vars(self)["_exact"]
        new = [
            text
            for text in texts * (not self.reads_qualifiers)
            if text not in exact
            and text not in known[(place := bisect_left(known, text)) : place + 1]
            and self.parse_cell(text) >= 0
        ]
        if not new and (self.had_text or not texts):
            return self
        spellings, extended = list(known), copy(self)
        for text in sorted(new):
            insort(spellings, text)
        vars(extended).update(spellings=tuple(spellings), had_text=True)
        return extended

    def with_levels(self, new: list[str]) -> CategoryParser:
        # Only the new levels are folded, or each call would take longer than the last.
        added, extended = replace(self, levels=new), copy(self)
        for name in "_exact", "_loose":
            vars(extended)[name] = codes = vars(self)[name].copy()
            for key, code in vars(added)[name].items():
                if code >= 0 and (key not in codes or added.has_level(key)):
                    codes[key] = code + len(self.levels)
        vars(extended).pop("known_texts", None)
        vars(extended).update(levels=self.levels + new, inputs=len(self.levels) + len(new))
        return extended


def factorize(column: Column, name: str) -> tuple[list[Cell], Array]:
    """The distinct cells, and each row's place among them."""
    places: dict[Cell, int] = {}

    def place_of(value: Any) -> int:
        try:
            cell = typed_cell(value)
        except TypeError as error:
            raise TypeError(f"{name} {error}") from None
        return places.setdefault(cell if cell == cell else math.nan, len(places))

    codes = map_cells(cells_of(column), place_of, 0).astype(np.intp)
    return list(places), codes


def _key_for(column: Column) -> Callable[[Cell], str]:
    is_declared = isinstance(column, Objects) and column.levels is not None
    return spelling_of if is_declared else lambda cell: level_name(fold(cell))


def is_identifier(distinct_count: int, row_count: int) -> bool:
    """Whether a column's values hardly repeat."""
    return distinct_count > CONFIG.identifier_fraction * row_count >= CONFIG.min_level_rows


def _rank_levels(cells: list[Cell], counts: Array, key: Callable[[Cell], str]) -> Counter[str]:
    """Commonest first. The order depends on neither the rows' order nor their spelling."""
    totals: Counter[str] = Counter()
    for cell, count in zip(cells, counts.tolist(), strict=False):
        totals[key(cell)] += count
    repeated = sorted(
        (pair for pair in totals.items() if pair[1] > 1 or not pair[0]),
        key=lambda pair: (-pair[1], level_name(fold(pair[0])), pair[0]),
    )
    return Counter(dict(repeated))


def _spellings_differ(cells: list[Cell], codes: Array, targets: Array) -> bool:
    """Whether the targets tell apart two spellings that would be one level, such as Aa and AA."""
    indices: dict[str, int] = {}
    levels = np.array([indices.setdefault(level_name(fold(c)), len(indices)) for c in cells])[codes]
    if len(indices) == len(cells):
        return False
    means = np.array([np.bincount(levels, target) for target in targets.T]) / np.bincount(levels)
    return compute_signal_fraction(codes, targets.T - means[:, levels]) > 0


def fit_category_parser(
    source: int,
    column: Column,
    distinct: tuple[list[Cell], Array],
    targets: Array,
    reads_qualifiers: bool = False,
) -> CategoryParser:
    """`distinct` is what `factorize` gives, perhaps for only some rows if `targets` is empty.

    A value that occurs once is no level, so the parser holds no identifier.
    """
    cells, codes = distinct
    key = qualifier_of if reads_qualifiers else _key_for(column)
    counts, order = np.bincount(codes), None
    is_unique = not reads_qualifiers and is_identifier(int(np.count_nonzero(counts)), len(codes))
    if targets.size and not is_unique and _spellings_differ(cells, codes, targets):
        key = spelling_of
    totals = _rank_levels(cells, counts, key)
    min_rows = CONFIG.min_level_rows if is_unique or len(totals) > CONFIG.many_levels else 2
    inputs = min(sum(count >= min_rows for count in totals.values()), MAX_LEVELS)
    levels = [*totals][: inputs if is_unique else MAX_LEVELS]
    if isinstance(column, Objects) and column.levels:
        order = list(dict.fromkeys(spelling_of(typed_cell(level)) for level in column.levels))
        levels = list(dict.fromkeys(levels + order))
        inputs = sum(count >= CONFIG.min_level_rows for count in totals.values())
    parser = CategoryParser(source, levels, inputs, order, reads_qualifiers, True)
    return parser.with_spellings(cells)
