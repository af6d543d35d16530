"""Merges duplicate rows, which would let a network pass validation by memorising them."""

import math

import numpy as np

from .._tabular.config import CONFIG
from .._tabular.input.sparse import SparseRows
from .._tabular.parsing.categories import CategoryParser
from .._tabular.schema import Schema
from .._utils.arrays import Array
from .sample import Sample

_COLUMN_MULTIPLIERS = 0x9E3779B9, 0x85EBCA6B, 0xC2B2AE35
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def _update_hashes(hashes: Array, column: Array) -> Array:
    bits = (np.nan_to_num(column.astype(np.float64), nan=1.2345e-300) + 0.0).view(np.uint64)
    mixed: Array = (hashes ^ bits) * _MULTIPLIER
    return mixed ^ mixed >> np.uint64(29)


def _get_columns(schema: Schema) -> list[tuple[Array, bool]]:
    """Columns that tell rows apart, and whether each is a category."""
    cells = schema.table.cells
    if schema.readings is not None:
        pairs = [pair for reading in schema.readings.values() for pair in reading.parsed]
        return [(values, isinstance(parser, CategoryParser)) for parser, values in pairs]
    if isinstance(cells, np.ndarray):
        return [(column, False) for column in cells.T]
    assert isinstance(cells, SparseRows)
    # Sums of a row's entries, with hashed weights, stand for its columns.
    rows, columns, values = cells.entries(slice(None))
    values, numbers = np.nan_to_num(values) / 2**33, columns.astype(np.uint32) + 1
    terms = (values * (numbers * numbers * np.uint32(factor)) for factor in _COLUMN_MULTIPLIERS)
    return [(np.bincount(rows, term, len(cells)), False) for term in terms]


def merge_duplicates(schema: Schema, sample: Sample) -> Sample:
    """With one row for each set of duplicates, which has their total weight.

    Rows that coincide by chance, because the columns have few values, are not duplicates.
    """
    columns, row_count = _get_columns(schema), schema.table.rows
    hashes = np.zeros(row_count, np.uint64)
    targets = sample.targets.reshape(row_count, -1).T
    for count, column in enumerate([*targets, *(column for column, _ in columns)], 1):
        hashes = _update_hashes(hashes, column)
        if count.bit_count() == 1 and count > 2 and np.diff(np.sort(hashes)).all():
            return sample  # these columns already tell all the rows apart
    _, firsts, indices, sizes = np.unique(hashes, True, True, True)
    # Many rows for each level, with the same target, are what a lookup table looks like.
    is_lookup = row_count >= CONFIG.lookup_repeats * len(firsts)
    if is_lookup and len(firsts) < CONFIG.many_levels:
        return sample
    log_matches = np.full(len(firsts), math.log(row_count))  # expected of independent columns
    for column, is_category in columns:
        _, codes = np.unique(column[firsts], return_inverse=True)
        if not (
            is_lookup and is_category and codes.max() > CONFIG.identifier_fraction * len(firsts)
        ):
            log_matches += np.log(np.bincount(codes, sizes)[codes] / row_count)
    if not (is_duplicated := (sizes > 1) & (log_matches < math.log(0.1))).any():
        return sample
    originals = np.where(is_duplicated[indices], firsts[indices], np.arange(row_count))
    rows, indices = np.unique(originals, return_inverse=True)
    merged, weights = sample.take(rows), np.bincount(indices, sample.weights).astype(np.float64)
    if merged.groups is not None and sample.groups is not None:
        np.minimum.at(merged.groups, indices, sample.groups)
    return merged._replace(weights=weights if np.ptp(weights) else None)
