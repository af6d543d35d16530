"""Reads arrays, data frames, records and sparse matrices into a `Table`."""

import re
import sys
from collections.abc import Callable, Container, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from .cells import seconds_since_1970, tidy
from .matrix import as_matrix, check_table_shape
from .sparse import SparseRows
from .table import Column, Durations, Objects, Table, Timestamps

_MAX_ROWS_READ_AS_OBJECTS = 8
_SAMPLED_CELLS = 1 << 12
_ROWS_PER_COPY = 1 << 18  # so that Ctrl-C never waits long for another library


class Expected(NamedTuple):
    """The named columns of a fitted model."""

    names: list[str]
    optional: Container[int] = ()  # those that a record may lack
    unused: Container[int] = ()  # those that any table may lack


def read_table(X: Any, expected: Expected | None = None) -> Table:
    """If `X` has named columns, only the `expected` ones are read, in that order."""
    if hasattr(X, "tocsr"):  # first, since one sparse format is a dict
        check_table_shape(X.shape)
        return Table(SparseRows.of(X), *X.shape)
    if isinstance(X, Mapping):
        is_columns = len(X) > 0 and all(_is_sequence(value) for value in X.values())
        return _from_mapping(X, expected) if is_columns else _from_records([X], expected)
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return _from_records(X, expected)
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        return _from_mapping({name: X[name] for name in X.dtype.names}, expected)
    if not isinstance(X, np.ndarray | list | tuple):
        if _is_a(X, "pandas", "DataFrame"):
            return _from_pandas(X, expected)
        if expected and _is_a(X, "pandas", "Series") and expected.names[0] in X.index:  # a row
            return _from_records([X.to_dict()], expected)
        narwhals = _narwhals()
        frame = narwhals.from_native(X, pass_through=True)
        if isinstance(frame, narwhals.DataFrame):
            return _from_frame(frame, expected)
        if isinstance(frame, narwhals.LazyFrame):
            raise TypeError("X is a lazy frame: collect it, or predict on each of its partitions")
    return _from_rows(X)


def as_record(X: Any) -> dict[Any, Any] | None:
    """`X` as a dict, if it is plainly one record."""
    if type(X) is dict:
        return X
    if type(X) is list and len(X) == 1:
        X = X[0]
    elif _is_a(X, "polars", "DataFrame") and len(X) == 1:
        X = X.row(0, named=True)
    elif _is_a(X, "pandas", "DataFrame") and len(X) == 1:
        record = dict(zip(X.columns.tolist(), X.to_numpy(dtype=object)[0].tolist(), strict=True))
        return record if len(record) == X.shape[1] else None
    return X if type(X) is dict else None


def _narwhals() -> Any:
    import narwhals.stable.v2

    return narwhals.stable.v2


def _is_a(X: object, library: str, kind: str) -> bool:
    return isinstance(X, getattr(sys.modules.get(library), kind, ()))


def _is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) == 1


def _match(
    given: Sequence[Any], expected: Expected | None, is_record: bool = False
) -> tuple[list[str], list[int | None]]:
    """The names of the columns to read, and their places among the given ones, if any."""
    names = list(map(str, given))
    places = {name: place for place, name in enumerate(names)}
    if len(places) < len(names):
        repeated = next(name for place, name in enumerate(names) if places[name] != place)
        raise ValueError(f"X has more than one column named {repeated!r}")
    if expected is None:
        return names, list(places.values())
    found = [places.get(name) for name in expected.names]
    if None in found:
        wanted, lacking = set(expected.names), []
        loosely = {tidy(name).casefold(): places[name] for name in names if name not in wanted}
        for index, name in enumerate(expected.names):
            if found[index] is None:
                found[index] = loosely.pop(tidy(name).casefold(), None)
            may_lack = index in expected.unused or (is_record and index in expected.optional)
            if found[index] is None and not may_lack:
                lacking.append(repr(name))
        if lacking:
            listed = ", ".join(lacking[:10]) + ", ..." * (len(lacking) > 10)
            advice = "; for a missing cell, give the key with None" * is_record
            raise ValueError(f"X lacks the column {listed}, which was there in training{advice}")
    return expected.names, found


def _from_columns(
    given: Sequence[Any], read: Callable[[int], Column], rows: int, expected: Expected | None
) -> Table:
    names, places = _match(given, expected)
    check_table_shape((rows, len(names)))
    columns = [np.full(rows, np.nan) if place is None else read(place) for place in places]
    return Table(columns, rows, len(names), names)


def _from_rows(X: Any) -> Table:
    try:
        array = X if isinstance(X, np.ndarray) else np.asarray(X)
    except ValueError as error:
        raise ValueError(f"X must be rectangular, with rows of one length: {error}") from None
    if array.dtype.kind in "biufc":
        matrix = as_matrix(array)
        return Table(matrix, *matrix.shape)
    check_table_shape(array.shape)
    if isinstance(X, list | tuple):
        array = np.array(X, object)  # or numpy would turn numbers beside text into text
    return Table(list(map(_read_values, array.T)), *array.shape)


def _read_values(values: Any) -> Column:
    if isinstance(values, list | tuple | range):
        return np.array(values) if all(type(v) is float for v in values) else Objects(list(values))
    if _is_a(values, "pandas", "Categorical") or _is_a(values, "pandas", "Index"):
        values = sys.modules["pandas"].Series(values)
    if not isinstance(values, np.ndarray):
        series = _narwhals().from_native(values, series_only=True, pass_through=True)
        if series is not values:
            return _read_series(series)
        values = np.asarray(values)
    if values.ndim == 1 and values.dtype.kind in "biuf":
        return as_matrix(values[:, None])[:, 0]
    if values.ndim == 1 and values.dtype.kind == "M":
        return Timestamps(seconds_since_1970(values))
    if values.ndim == 1 and values.dtype.kind == "m":
        return Durations(values / np.timedelta64(1, "s"))
    return _read_values(_as_list(values, np.ndarray.tolist))


def _as_list(values: Any, convert: Callable[[Any], list[Any]]) -> list[Any]:
    if len(values) <= _ROWS_PER_COPY:
        return convert(values)
    cells: list[Any] = []
    for start in range(0, len(values), _ROWS_PER_COPY):
        part = convert(values[start : start + _ROWS_PER_COPY])
        sampled = part[:_SAMPLED_CELLS]
        # A new string for each cell would take 50 bytes.
        if _repeat(sampled) and 2 * len(set(map(id, sampled))) > len(sampled):
            share = dict[str, str]().setdefault
            part = [share(cell, cell) if type(cell) is str else cell for cell in part]
        cells += part
    return cells


def _repeat(cells: list[Any]) -> bool:
    texts = [cell for cell in cells if type(cell) is str]
    return 2 * len(set(texts)) < len(texts)


def _pandas_cells(array: Any) -> list[Any]:
    """Text that repeats is converted once for each spelling."""
    if (
        len(array) > _SAMPLED_CELLS
        and array.dtype.type is str
        and _repeat(array[:_SAMPLED_CELLS].tolist())
    ):
        codes, texts = array.factorize(use_na_sentinel=False)
        return list(texts.to_numpy(object)[codes].tolist())
    return list(array.to_numpy(object).tolist())


def _from_mapping(X: Mapping[Any, Any], expected: Expected | None) -> Table:
    given, places = list(X.values()), _match(list(X), expected)[1]
    lengths = {len(given[place]) for place in places if place is not None} or {len(given[0])}
    if len(lengths) > 1:
        raise ValueError(f"X's columns must have one length, got {sorted(lengths)}")
    return _from_columns(list(X), lambda p: _read_values(given[p]), lengths.pop(), expected)


def _from_records(records: Sequence[Any], expected: Expected | None) -> Table:
    """Each record is matched by its own keys, so the others cannot change how it is read."""
    layouts: dict[tuple[Any, ...], list[int]] = {}
    for row, record in enumerate(records):
        if type(record) is not dict and not isinstance(record, Mapping):
            raise TypeError(f"X mixes records with a {type(record).__name__} at row {row}")
        layouts.setdefault(tuple(record), []).append(row)
    if expected is None:
        every_key = list(dict.fromkeys(str(key) for keys in layouts for key in keys))
        expected = Expected(every_key, range(len(every_key)))
    check_table_shape((len(records), len(expected.names)))
    columns: list[list[Any]] = [[None] * len(records) for _ in expected.names]
    absent = set()
    for keys, rows in layouts.items():
        for index, place in enumerate(_match(keys, expected, True)[1]):
            if place is None:
                absent.add(index)
            elif len(layouts) == 1:
                columns[index] = list(map(itemgetter(keys[place]), records))
            else:
                for row in rows:
                    columns[index][row] = records[row][keys[place]]
    cells = list(map(_read_values, columns))
    return Table(cells, len(records), len(cells), expected.names, frozenset(absent))


def _from_pandas(X: Any, expected: Expected | None) -> Table:
    """Taking a column out of a pandas frame is slow, so this avoids it where it can."""
    labels = X.columns.tolist()
    if expected is not None and len(X) <= _MAX_ROWS_READ_AS_OBJECTS and X.shape[1] < 256:
        given = X.to_numpy(dtype=object).T.tolist()
        return _from_columns(labels, lambda place: _read_values(given[place]), len(X), expected)
    names, places = _match(labels, expected)
    # One matrix would round long integers beside floats, so they may not be mixed.
    kinds = {each.kind if isinstance(each, np.dtype) else "O" for each in set(X.dtypes)}
    if None not in places and len(kinds) == 1 and kinds <= set("iuf"):
        matrix = X.to_numpy()
        in_order = places == list(range(X.shape[1]))
        return _from_rows(matrix if in_order else matrix[:, places])._replace(names=names)

    def read(place: int) -> Column:
        series = X.iloc[:, place]
        is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufMm"
        return _read_values(series.to_numpy() if is_plain else series)

    return _from_columns(labels, read, len(X), expected)


def _from_frame(frame: Any, expected: Expected | None) -> Table:
    given = frame.columns
    return _from_columns(given, lambda p: _read_series(frame[given[p]]), len(frame), expected)


def _read_series(series: Any) -> Column:
    narwhals, dtype = _narwhals(), series.dtype
    if dtype in (narwhals.Datetime, narwhals.Date):
        if not getattr(dtype, "time_zone", None):
            return _read_values(series.to_numpy())
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        seconds = seconds_since_1970(in_utc.to_numpy())
        offsets = seconds_since_1970(series.dt.replace_time_zone(None).to_numpy()) - seconds
        zone = dtype.time_zone.removeprefix("dateutil/")
        is_named = re.fullmatch(r"[A-Za-z][-+/\w]*", zone)  # not an offset such as "UTC+02:00"
        return Timestamps(seconds, np.nan_to_num(offsets).round(), zone if is_named else None)
    is_wide = dtype in (narwhals.Int128, narwhals.UInt128, narwhals.Decimal)
    if (dtype.is_numeric() and not is_wide) or dtype in (narwhals.Boolean, narwhals.Duration):
        numbers = series.to_numpy()
        # A null turns integers into floats, in which long codes would collide.
        is_rounded = (
            dtype.is_integer() and numbers.dtype.kind == "f" and (abs(numbers) >= 2**53).any()
        )
        if numbers.dtype.kind in "biufm" and not is_rounded:
            return _read_values(numbers)
    native = series.to_native()
    if _is_a(native, "pandas", "Series"):
        cells = _as_list(native.array, _pandas_cells)
    else:
        cells = _as_list(series, lambda part: part.to_list())
    if dtype not in (narwhals.Categorical, narwhals.Enum):
        return Objects(cells)
    is_ordered = narwhals.is_ordered_categorical(series)
    return Objects(cells, series.cat.get_categories().to_list() if is_ordered else [])
