"""Builds an embedding from chosen fields, and the fields of categories and sparse entries."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..._nn.embedding import Embedding, Field
from ..._utils.arrays import Array
from ..config import CONFIG
from ..encoder import Encoder
from ..parsing.categories import CategoryParser
from ..sparse_encoder import SparseEncoder
from ..values import Values


class InputPolicy(NamedTuple):
    """The widths of the embeddings. A `number_size` of zero leaves numbers only scaled."""

    number_size: int
    category_size: int
    bag_size: int
    reserves_capacity: bool = False  # for the levels and sparse columns of later rows


def _create_zeros(generator: np.random.Generator, row_count: int, width: int) -> Array:
    return np.zeros((row_count, width))


class FieldChoice(NamedTuple):
    """A field, and how its parameters are initialised."""

    field: Field
    initialize: Callable[[np.random.Generator, int, int], Array] = _create_zeros
    gate: float | Array = 1.0

    def create_table(self, generator: np.random.Generator) -> Array:
        """A lookup's first row, for a missing number or an unknown level, starts at zero."""
        padding = int(self.field.kind == "lookup")
        table = self.initialize(generator, self.field.rows - padding, self.field.width)
        return np.pad(table.astype(np.float32), ((padding, 0), (0, 0)))


def create_embedding(choices: Sequence[FieldChoice], generator: np.random.Generator) -> Embedding:
    fields = [choice.field for choice in choices]
    gates = np.concatenate([np.broadcast_to(c.gate, c.field.width) for c in choices])
    return Embedding.from_tables(fields, gates, [c.create_table(generator) for c in choices])


def create_lookup(column: int, width: int, indices: Array, row_count: int, rate: float) -> Field:
    """`indices` has the nearest of the table's rows for each row of a sample."""
    frequencies = (np.bincount(indices, minlength=row_count) / len(indices)).astype(np.float32)
    return Field("lookup", column, width, frequencies, 1.0, rate)


def _create_level_table(generator: np.random.Generator, row_count: int, width: int) -> Array:
    """One-hot if it is wide enough, else random."""
    if row_count <= width:
        return np.eye(row_count, width)
    return generator.normal(0, width**-0.5, (row_count, width))


def create_category_fields(
    column: int, parser: CategoryParser, codes: Array, policy: InputPolicy
) -> list[FieldChoice]:
    """An embedding, whose last row the rare levels share, and one number for each rare level."""
    choices, indices, level_count = [], (codes + 1).astype(np.intp), len(parser.levels)
    if parser.inputs:
        row_count = 1 + min(level_count, parser.inputs + 1)
        width = policy.category_size
        width = width if policy.reserves_capacity else min(row_count - 1, width)
        field = create_lookup(
            column, width, indices.clip(max=row_count - 1), row_count, CONFIG.level_rate
        )
        choices.append(FieldChoice(field, _create_level_table))
    if level_count > parser.inputs and not parser.order:
        field = create_lookup(column, 1, indices, 1 + level_count, CONFIG.sparse_rate)
        choices.append(FieldChoice(field))
    return choices


def create_bag_field(encoder: SparseEncoder, values: Values, policy: InputPolicy) -> FieldChoice:
    entries = encoder.encode_entries(values, slice(None))
    squares = np.bincount(entries.indices, np.square(entries.values), encoder.bag_size)
    frequencies = (squares / len(entries.spans)).astype(np.float32)
    return FieldChoice(Field("bag", 0, policy.bag_size, frequencies, 1.0, CONFIG.sparse_rate))


def are_fields_valid(fields: Sequence[Field], encoder: Encoder) -> bool:
    """Whether they read only what the encoder gives."""
    bag_sizes = [f.rows or f.width for f in fields if f.kind in ("bag", "scatter")]
    expected = [encoder.bag_size] if isinstance(encoder, SparseEncoder) and encoder.bag_size else []
    return bag_sizes in (expected, []) and all(
        field.column + (field.width if field.kind == "direct" else 1)
        <= (encoder.width if field.kind != "lookup" else len(encoder.transforms or ()))
        for field in fields
    )


def do_tables_match_levels(fields: Sequence[Field], encoder: Encoder) -> bool:
    """Whether no table has a used row for a level that its parser lacks."""
    counts = [(f, encoder.count_levels(f.column)) for f in fields if f.kind == "lookup"]
    return not any(count and field.frequencies[1 + count :].any() for field, count in counts)
