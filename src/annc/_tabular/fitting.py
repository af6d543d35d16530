"""Fits the transforms of an encoder, and chooses the embedding's fields that read them."""

from copy import replace
from typing import NamedTuple

import numpy as np

from .._nn.embedding import Field
from .._utils.arrays import Array
from .config import CONFIG
from .embedding.fields import FieldChoice, InputPolicy, create_bag_field, create_category_fields
from .embedding.numbers import select_number_fields
from .encoder import Encoder
from .input.sparse import SparseRows
from .parsing.base import Parser
from .parsing.categories import CategoryParser
from .parsing.numbers import NumberParser
from .schema import Schema, add_parsers
from .sparse_encoder import SparseEncoder, is_wide_and_sparse
from .transforms.base import Transform
from .transforms.dense import Code, MissingIndicator, Ramp
from .transforms.ramps import Profile, select_ramps
from .values import Cells, Values, find_extremes

_MAX_SAMPLE_CELLS = 1 << 23
_MAX_RAMPS = 8  # of a column, beyond which it gets no finer one


class FittedEncoder(NamedTuple):
    encoder: Encoder
    fields: list[FieldChoice]
    values: Values


class ColumnSample(NamedTuple):
    """Some rows of values, and the statistics of all of them."""

    rows: Array | slice
    columns: Array  # (columns of values, rows)
    extremes: Array  # as from `find_extremes`

    @classmethod
    def draw(cls, cells: Cells, generator: np.random.Generator) -> ColumnSample:
        row_count, width = cells.shape
        size = min(max(_MAX_SAMPLE_CELLS // max(width, 1), 1000), CONFIG.max_sample_rows)
        rows: Array | slice = slice(None)
        if row_count > size:
            rows = np.sort(generator.choice(row_count, size, replace=False))
        return cls(rows, np.array(cells[rows].T, np.float64, order="C"), find_extremes(cells))

    def get_profile(self, column: int) -> Profile:
        sample, is_complete = self.columns[column], isinstance(self.rows, slice)
        return Profile.from_sample(
            sample if is_complete else np.r_[sample, self.extremes[:2, column]]
        )

    def is_covered(self, column: int, ramps: list[Ramp]) -> bool:
        """A quick test that the column needs no further ramp."""
        minimum, maximum, _ = self.extremes[:, column].tolist()
        return any(
            ramp.low <= minimum and maximum <= ramp.high and maximum - minimum > ramp.scale
            for ramp in ramps
        )


def fit_encoder(
    schema: Schema, targets: Array, policy: InputPolicy, generator: np.random.Generator
) -> FittedEncoder:
    """`targets` has a few columns that stand for y."""
    table = schema.table
    if schema.readings is None:
        assert not isinstance(table.cells, list)
        encoder = Encoder(names=table.names, column_count=table.width)
        values = Values(table.cells)
    else:
        encoder, cells = add_parsers(None, schema, targets)
        values = Values(cells)
    is_numeric = all(p == NumberParser(i) for i, p in enumerate(encoder.parsers or ()))
    if is_numeric and encoder.is_passthrough and is_wide_and_sparse(values.cells):
        matrix = SparseRows.of(values.cells[:] if encoder.parsers else values.cells)
        encoder.check_finite(Values(matrix), table.row_indices)
        encoder = SparseEncoder.from_table(table, matrix, policy.reserves_capacity)
        values = encoder.parse(table._replace(cells=matrix))
    encoder.check_finite(values, table.row_indices)

    sample = ColumnSample.draw(values.cells, generator)
    if schema.readings is None and values.sparse is None:
        encoder = replace(encoder, missing=sample.extremes[2] / table.rows)
    encoder, fields, profiles = add_inputs(encoder, sample, policy)
    parsers = encoder.get_parsers() if values.sparse is None else []
    counters = [
        i
        for i, p in enumerate(parsers)
        if isinstance(p, NumberParser) and profiles[i].is_counter(table.rows)
    ]
    encoder = replace(encoder, counters=counters)
    encoder, number_fields = select_number_fields(
        encoder, profiles, sample.columns, targets[sample.rows], policy.number_size
    )
    # With few rows for each column, the gates start nearly closed, and only useful ones open.
    rows_per_column = sample.columns.shape[1] / max(len(sample.columns), 1)
    gate = np.clip(np.sqrt(rows_per_column / CONFIG.rows_per_open_gate), 0.1, 1)
    fields = [choice._replace(gate=choice.gate * gate) for choice in fields + number_fields]
    if isinstance(encoder, SparseEncoder) and encoder.bag_size:
        fields.append(create_bag_field(encoder, values, policy))
    if not fields:  # the one encoded column is zero
        fields.append(FieldChoice(Field("direct", 0, 1)))
    return FittedEncoder(encoder, fields, values)


def add_inputs(
    encoder: Encoder, sample: ColumnSample, policy: InputPolicy, may_refine: bool = True
) -> tuple[Encoder, list[FieldChoice], dict[int, Profile]]:
    """Appends the ramps, missing indicators and codes that the sample needs and the encoder lacks.

    Returns their fields too, and the profile of each column of numbers.
    """
    transforms = list(encoder.transforms or ())
    present = {(type(step), step.column) for step in transforms}
    special_values, profiles, first = dict(encoder.special_values), {}, len(transforms)
    for column in encoder.get_numeric_columns():
        ramps, producer = encoder.ramps.get(column, []), encoder.producers[column]
        needs_indicator = (
            sample.extremes[2, column] > 0
            and isinstance(producer, Parser)
            and (MissingIndicator, column) not in present
        )
        if ramps and not needs_indicator and sample.is_covered(column, ramps):
            continue
        profiles[column] = profile = sample.get_profile(column)
        is_refinable = may_refine and isinstance(producer, NumberParser) and len(ramps) < _MAX_RAMPS
        added: list[Transform] = [*select_ramps(column, profile, ramps, is_refinable)]
        transforms += added
        if added and profile.special_values and isinstance(producer, Parser):
            special_values[producer.source] = profile.special_values
        if needs_indicator and (len(profile.values) or ramps):
            transforms.append(MissingIndicator(column))
    fields = []
    if len(transforms) > first:
        field = Field("direct", first, len(transforms) - first)
        fields.append(FieldChoice(field, gate=1 if policy.number_size else CONFIG.direct_gate))
    for column, producer in enumerate(encoder.producers):
        if isinstance(producer, CategoryParser) and (Code, column) not in present:
            choices = create_category_fields(
                len(transforms), producer, sample.columns[column], policy
            )
            if choices:
                fields += choices
                transforms.append(Code(column))
    if len(transforms) > first:
        encoder = replace(encoder, transforms=transforms, special_values=special_values)
    return encoder, fields, profiles
