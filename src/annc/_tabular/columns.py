"""`columns_`: what a fit decided about each column."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._nn.embedding import Field
from .._utils.notebook import ShownAsTable
from .._utils.text import Table
from .encoder import Encoder
from .parsing.base import Parser
from .parsing.categories import CategoryParser
from .parsing.inference import ALL_MISSING
from .parsing.numbers import NumberParser
from .sparse_encoder import SparseEncoder
from .transforms.dense import Code


class ColumnInfo(NamedTuple):
    """How one column is read, as an estimator's ``columns_`` gives it.

    Attributes
    ----------
    type : str
        "number", "category", "date", "duration" or "ignore".
    format : str or None
        How its text is written, or the number of its levels.
    missing : float or None
        The share of missing cells in training, where that is known.
    reason : str or None
        Why it is ignored.
    special_values : tuple
        Repeated values far from the rest, such as -9999. They have an input of their own.
    levels : tuple of str
        A category's levels: in their declared order, or else the commonest first.
    embedding_size : int
        How many of the networks' inputs are looked up for it in learned tables.
    bins : int
        For a number, the bins of the finest of those tables.

    Examples
    --------
    >>> days = {"day": ["24/12/2024", "31/12/2024"] * 20}
    >>> info = annc.MLPRegressor(effort="fast").fit(days, [1, 2] * 20).columns_["day"]
    >>> info.type, info.format
    ('date', '%d/%m/%Y')
    """

    type: str
    format: str | None = None
    missing: float | None = None
    reason: str | None = None
    special_values: tuple[Any, ...] = ()
    levels: tuple[str, ...] = ()
    embedding_size: int = 0
    bins: int = 0


class Columns(ShownAsTable, Mapping[Any, ColumnInfo]):
    """A `ColumnInfo` for each column, by its name or its position. It prints as a table."""

    def __init__(self, encoder: Encoder, fields: Sequence[Field]) -> None:
        self._encoder, self._fields = encoder, fields

    @cached_property
    def _lookups(self) -> dict[int, list[Field]]:
        sources, lookups = self._encoder.sources.tolist(), dict[int, list[Field]]()
        for field in self._fields:
            if field.kind == "lookup":
                lookups.setdefault(sources[field.column], []).append(field)
        return lookups

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self._encoder.names or ())}

    @cached_property
    def _parsers(self) -> dict[int, Parser]:
        """The first of each column."""
        return {parser.source: parser for parser in reversed(self._encoder.parsers or ())}

    def __len__(self) -> int:
        return self._encoder.column_count

    def __iter__(self) -> Iterator[Any]:
        return iter(self._encoder.names or range(len(self)))

    def __getitem__(self, key: Any) -> ColumnInfo:
        encoder = self._encoder
        index = self._indices.get(str(key), int(key) if isinstance(key, Integral) else -1)
        if not 0 <= index < len(self):
            raise KeyError(key)
        missing = None if encoder.missing is None else float(encoder.missing[index])
        if not encoder.is_used(index):
            reason = ALL_MISSING if missing == 1 else "it has one value"
            if isinstance(encoder, SparseEncoder):
                reason = "its values are too rare"
            return ColumnInfo("ignore", None, missing, encoder.reasons.get(index, reason))
        parser = self._parsers.get(index) or NumberParser(index)
        special: tuple[Any, ...] = encoder.special_values.get(index, ())
        if parser.kind == "date":
            special = tuple(np.datetime64(round(seconds), "s") for seconds in special)
        levels = (parser.order or parser.levels) if isinstance(parser, CategoryParser) else ()
        lookups, steps = self._lookups.get(index, []), encoder.transforms or ()
        return ColumnInfo(
            parser.kind,
            parser.describe(),
            missing,
            special_values=special,
            levels=tuple(filter(None, levels)),
            embedding_size=sum(field.width for field in lookups),
            bins=max(
                (f.rows - 2 for f in lookups if not isinstance(steps[f.column], Code)), default=0
            ),
        )

    def __repr__(self) -> str:
        return "\n".join(line.rstrip() for line in super().__repr__().splitlines())

    def _table(self) -> Table:
        keys = self._encoder.names or range(len(self))

        def cells(index: int) -> list[object]:
            info = self[keys[index]]
            special = ", ".join(
                f"{v:.10g}" if isinstance(v, float) else str(v) for v in info.special_values
            )
            missing = "" if info.missing is None else f"{info.missing:.1%}"
            note = info.reason or (special and f"special: {special}")
            return [keys[index], info.type, info.format or "", missing, note]

        return Table(["column", "type", "format", "missing", "note"], len(self), cells)
