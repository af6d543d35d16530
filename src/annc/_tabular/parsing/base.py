"""What every parser does: it reads each cell alone, so a batch cannot change a reading."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, override

from ..._kernels.table import map_cells
from ..._utils.arrays import Array
from ..input.cells import Cell, fold, is_missing, typed_cell
from ..input.table import Column, cells_of


class Unreadable(ValueError):
    """Carries the end of a sentence about the cell, or nothing."""


class Ambiguous(Exception):
    """Carries a text that two formats read differently, and those formats."""


@dataclass(frozen=True)
class Parser:
    source: int  # the table's column

    kind: ClassVar[str]  # the column's type, as `column_types` names it

    @property
    def fast_path(self) -> int:
        """The forms of text that the kernel may read without `parse_cell`."""
        return 0

    @property
    def known_texts(self) -> dict[str, int]:
        """The values of some texts, which the kernel may also take without `parse_cell`."""
        return {}

    def describe(self) -> str | None:
        """The format."""
        raise NotImplementedError

    def parse_cell(self, cell: Cell) -> float:
        """Raises Unreadable."""
        raise NotImplementedError

    def parse_array(self, column: Column) -> Array | None:
        """The values of a column whose dtype needs no parsing."""
        return None

    def parse(self, column: Column, name: str, unread: list[Cell] | None = None) -> Array:
        """float64 values. With `unread`, it collects unreadable cells there and gives NaN."""
        if (values := self.parse_array(column)) is not None:
            return values

        def parse_one(value: Any) -> float:
            try:
                return self.parse_cell(cell := value if type(value) is str else typed_cell(value))
            except TypeError as error:
                raise TypeError(f"{name} {error}") from None
            except Unreadable as error:
                if unread is not None:
                    unread.append(cell)
                    return math.nan
                problem = str(error) or f"held {self.kind}s in training, but has {cell!r}"
                raise ValueError(f"{name} {problem}") from None

        return map_cells(cells_of(column), parse_one, self.fast_path)


@dataclass(frozen=True)
class ScalarParser(Parser):
    """Its values are measured on a scale, and NaN where they are missing."""

    # Words that were there in training, and that a category beside it reads. None is any word.
    words: frozenset[str] | None = field(default=frozenset(), kw_only=True)

    def parse_present(self, cell: Cell) -> float:
        raise NotImplementedError

    @override
    def parse_cell(self, cell: Cell) -> float:
        try:
            return math.nan if cell != cell else self.parse_present(cell)
        except Unreadable:
            if self.words is None or is_missing(cell) or fold(cell) in self.words:
                return math.nan
            raise
