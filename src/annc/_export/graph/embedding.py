"""An embedding as operations. The formulas are those of `_kernels/nn/embedding.pyx`."""

import numpy as np

from ..._graph.values import INDEX, Value, apply, concatenate, take, where
from ..._nn.embedding import Embedding
from ..._utils.arrays import Array


def embedded(row: Value, embedding: Embedding) -> tuple[Value, Array]:
    """A network's inputs before their gates, and which of its inputs each entry is."""
    fields, tables = embedding.fields, embedding.split()[1]
    owners = np.repeat(np.arange(len(fields)), [field.width for field in fields])
    within = np.concatenate([np.arange(field.width) for field in fields])
    is_lookup = np.array([field.kind == "lookup" for field in fields])
    direct, looked_up = np.flatnonzero(~is_lookup[owners]), np.flatnonzero(is_lookup[owners])
    columns = np.array([field.column for field in fields])
    parts = [row[(columns[owners] + within)[direct]]] if len(direct) else []
    if lookups := [field for field in fields if field.kind == "lookup"]:
        position, last = row[columns[is_lookup]], np.array([field.rows - 1 for field in lookups])
        position = where(position >= 0, position * [field.stride for field in lookups] + 1, 0)
        position = apply("Min", position, last).named("position", "In each table of embeddings.")
        # The last row is reached as a full share of the way to it, so a next row always exists.
        below = apply("Min", apply("Floor", position), (last - 1).clip(0))
        widths, lookup_index = (
            np.array([field.width for field in lookups]),
            is_lookup.cumsum()[owners] - 1,
        )
        firsts = np.cumsum([0, *(table.size for table in tables)])[:-1][is_lookup]
        start = (below.astype(INDEX) * widths + firsts).named("start")
        share, lookup_index = (position - below).named("share"), lookup_index[looked_up]
        table, offset = np.concatenate(tables, axis=None), start[lookup_index] + within[looked_up]
        low, high = (
            take(table, offset + step, "embeddings")
            for step in (0, (widths * (last > 0))[lookup_index])
        )
        parts.append(low + share[lookup_index] * (high - low))
    return concatenate(parts).named(
        "inputs", "Scaled values, then blends of two rows of a table."
    ), np.r_[direct, looked_up]
