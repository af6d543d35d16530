"""HTML views for notebooks. Every piece of text is escaped here, and nowhere else."""

from collections.abc import Mapping
from html import escape

import numpy as np

from .arrays import Array
from .text import Table

_MAX_ROWS = 60
_MAX_POINTS = 200
_WIDTH, _HEIGHT = 320, 80
_COLORS = "#1f77b4", "#ff7f0e"


def view(
    title: str,
    facts: Mapping[str, object] | None = None,
    table: Table | None = None,
    curves: Mapping[str, Array] | None = None,
) -> str:
    """A heading, then any named values, learning curves and table."""
    parts = [f"<p><b>{_text(title)}</b></p>"]
    if facts:
        rows = (f"<tr>{_cell('th', name)}{_cell('td', each)}</tr>" for name, each in facts.items())
        parts.append(f"<table>{''.join(rows)}</table>")
    if curves := {name: each for name, each in (curves or {}).items() if len(each) > 1}:
        parts.append(_chart(curves))
    if table:
        header = "".join(_cell("th", name) for name in table.header)
        lines = ("".join(_cell("td", each) for each in line) for line in table.lines(_MAX_ROWS))
        body = "".join(f"<tr>{line}</tr>" for line in lines)
        parts.append(f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>")
    # Without these classes, MathJax would typeset what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class ShownAsTable:
    """Prints as its table, and has that as its view."""

    def _table(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return view(type(self).__name__, table=self._table())


def _text(value: object) -> str:
    return escape(f"{value:.4g}" if isinstance(value, float) else str(value))


def _cell(tag: str, value: object) -> str:
    return f'<{tag} style="text-align: left">{_text(value)}</{tag}>'


def _chart(curves: Mapping[str, Array]) -> str:
    """On a log scale where the values allow it."""
    picks = np.linspace(0, 1, _MAX_POINTS)
    points = np.array(
        [np.interp(picks, np.linspace(0, 1, len(each)), each) for each in curves.values()]
    )
    if not np.isfinite(points).all():
        return ""
    points = np.log(points) if points.min() > 0 else points
    heights = 2 + (_HEIGHT - 4) * (points.max() - points) / (np.ptp(points) or 1)
    lines, legend = [], []
    for name, color, own in zip(curves, _COLORS, heights, strict=False):
        path = " ".join(f"{x:.0f},{y:.1f}" for x, y in zip(picks * _WIDTH, own, strict=True))
        lines.append(f'<polyline points="{path}" fill="none" stroke="{color}" stroke-width="1.5"/>')
        legend.append(f'<span style="color: {color}">{_text(name)}</span>')
    return (
        f'<p><svg width="{_WIDTH}" height="{_HEIGHT}">{"".join(lines)}</svg><br>'
        f"{' and '.join(legend)} by epoch</p>"
    )
