"""Text tables."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .arrays import Array

_MAX_VALUES = 8
_MAX_ROWS = 200


def plain(value: float) -> str:
    """As short as it can be, without rounding residue or a minus sign on zero."""
    return f"{round(float(value), 12) + 0.0:g}"


def values(array: Array, show: Callable[[Any], str] = plain, separator: str = " ") -> str:
    """A vector in one cell."""
    flat = array.ravel()
    return separator.join(map(show, flat[:_MAX_VALUES])) + " ..." * (len(flat) > _MAX_VALUES)


class Table(NamedTuple):
    """`cells(i)` gives row i. The middle of a long table is left out."""

    header: Sequence[str]
    rows: int
    cells: Callable[[int], Sequence[object]]

    def lines(self, max_rows: int = _MAX_ROWS) -> list[Sequence[object]]:
        half, rows = max_rows // 2, self.rows
        shown = range(rows) if rows <= max_rows else [*range(half), None, *range(rows - half, rows)]
        return [["..."] * len(self.header) if i is None else self.cells(i) for i in shown]

    def text(self) -> str:
        lines = [self.header, *self.lines()]
        widths = [max(len(str(cell)) for cell in column) for column in zip(*lines, strict=True)]
        return "\n".join(
            "  ".join(map(str.rjust, map(str, line), widths, strict=True)) for line in lines
        )
