"""The same table in another form or spelling gives the same model, and doubts are reported."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from annc import MLPClassifier, MLPRegressor
from annc._tabular.input import readers

_ROWS = 300


def fitted(X, y, **settings):
    return MLPRegressor(**{"max_iter": 5, "random_state": 0} | settings).fit(X, y)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "price": rng.lognormal(7, 1, _ROWS).round(2),
            "count": rng.integers(9, size=_ROWS),
            "city": rng.choice(["Paris", "New York", "São Paulo"], _ROWS),
            "member": rng.random(_ROWS) < 0.5,
            "day": np.datetime64("2022-01-01", "us")
            + rng.integers(900, size=_ROWS).astype("m8[D]"),
            "constant": 1,
        }
    )
    for step, column in (17, "price"), (19, "city"), (23, "day"):
        table.loc[::step, column] = None
    return table


@pytest.fixture(scope="module")
def y(frame):
    return (
        frame["count"] + 5 * (frame["city"] == "Paris") + np.log(frame["price"].fillna(9))
    ).values


@pytest.fixture(scope="module")
def model(frame, y):
    return fitted(frame, y)


def _written(column, write, gap):
    return lambda frame: frame.assign(
        **{column: [gap if pd.isna(cell) else write(cell) for cell in frame[column]]}
    )


_FORMS = {
    "polars": pl.from_pandas,
    "pyarrow": lambda frame: pa.Table.from_pandas(frame),
    "records": lambda frame: frame.to_dict("records"),
    "columns": lambda frame: frame.to_dict("list"),
    "objects": lambda frame: frame.to_numpy(object),
    "lists": lambda frame: frame.to_numpy(object).tolist(),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow types": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda frame: frame.astype({"city": "category"}),
    "all text": lambda frame: frame.astype(str),
    "time zone": lambda frame: frame.assign(day=frame["day"].dt.tz_localize("UTC")),
    "case and spaces": _written("city", lambda city: f" {city.upper()}  ", "N/A"),
    "combining accents": _written("city", lambda city: city.replace("ã", "a\u0303"), ""),
    "blanks": _written("price", str, " "),
    "question marks": _written("price", str, "?"),
    "spreadsheet errors": _written("price", str, "#DIV/0!"),
    "currency": _written("price", "${:,.2f}".format, "-"),
    "decimal commas": _written("price", lambda price: str(price).replace(".", ","), "null"),
    "day first": _written("day", lambda day: f"{day:%d/%m/%Y}", ""),
    "month first": _written("day", lambda day: f"{day:%m/%d/%y}", "?"),
    "month names": _written("day", lambda day: f"{day:%B %d, %Y}", "unknown"),
    "date objects": _written("day", lambda day: day.date(), None),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("form", _FORMS)
def test_another_form_gives_the_same_bits(form, frame, y, model):
    other, expected = _FORMS[form](frame), model.predict(frame)
    assert np.array_equal(fitted(other, y).predict(other), expected)
    # A unit that training did not have might be another one, and 01/02/24 alone is ambiguous.
    if form not in ("currency", "day first", "month first"):
        assert np.array_equal(model.predict(other), expected)


def test_one_row_is_predicted_as_in_a_batch(frame, model):
    frame = frame.assign(count=frame["count"] + 2)  # some are now beyond the training range
    expected = model.predict(frame)
    for row, record in enumerate(frame.to_dict("records")[:40]):
        alone = frame.iloc[[row]]
        for one in record, [record], frame.iloc[row], alone, pl.from_pandas(alone):
            assert model.predict(one).tolist() == [expected[row]]


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8", "i8", "u1", "?"])
def test_arrays_of_any_type_and_layout(dtype, rng):
    X, y = (rng.random((_ROWS, 3)) * 9 // 3).astype(dtype), rng.random(_ROWS)
    expected = fitted(X.astype(float), y).predict(X.astype(float))
    model = fitted(np.asfortranarray(X), y)
    assert np.array_equal(model.predict(X[::-1]), expected[::-1])
    assert model.predict(X[:1]) == expected[0]


def test_columns_are_matched_by_name(frame, model):
    shuffled = frame[frame.columns[::-1]].assign(extra="x").rename(columns={"city": " City"})
    assert np.array_equal(model.predict(shuffled), model.predict(frame))
    assert model.feature_names_in_.tolist() == frame.columns.tolist()
    for lacking in frame.drop(columns="city"), frame.drop(columns="city").iloc[0].to_dict():
        with pytest.raises(ValueError, match="lacks the column 'city'"):
            model.predict(lacking)


def test_unseen_levels_and_new_gaps_get_ordinary_predictions(frame, y):
    predicted = fitted(frame, y, max_iter=50).predict(frame.assign(city="Oslo", count=None))
    assert y.min() < predicted.min() < predicted.max() < y.max()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"price": "dear"}, "'price' held numbers in training, but has 'dear'"),
        ({"day": 5}, "'day' held dates in training"),
        ({"price": np.inf}, "'price' has infinity at row 0"),
        ({"day": "01/02/2023"}, "'day' is ambiguous"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(cells, message, frame, model):
    with pytest.raises(ValueError, match=message):
        model.predict(frame.iloc[1].to_dict() | cells)


@pytest.mark.parametrize(
    "cells", [["01/02/2024", "03/04/2024"], ["1,234", "5,678"], ["1.234", "5.678", "2.000", "950"]]
)
def test_an_ambiguous_column_is_refused(cells):
    with pytest.raises(ValueError, match="column 'odd' is ambiguous"):
        fitted({"odd": cells}, range(len(cells)))


def test_numbers_among_words_stay_numbers(rng):
    values = rng.uniform(0, 10, _ROWS).round(3)
    cells, y = np.where(values < 1, "trace", values.astype(str)), np.where(values < 1, 20, values)
    with pytest.warns(UserWarning, match="column 'dose' mixes numbers .* 'trace'") as caught:
        model = fitted({"dose": cells}, y, max_iter="auto")
    assert caught[0].filename == __file__
    assert model.predict({"dose": ["trace", "3.21", 7.77]}) == pytest.approx(
        [20, 3.2, 7.8], abs=0.5
    )


def test_padded_codes_are_reported():
    with pytest.warns(UserWarning, match="column 'zip' has numbers that may be codes"):
        fitted({"zip": ["02134", "94110"] * 9}, range(18))


def test_a_gap_can_carry_the_answer(rng):
    x = np.where(rng.random(_ROWS) < 0.3, np.nan, rng.standard_normal(_ROWS))[:, None]
    assert MLPClassifier(random_state=0).fit(x, np.isnan(x[:, 0])).score(x, np.isnan(x[:, 0])) == 1


def test_outliers_do_not_flatten_a_column(rng):
    X = rng.standard_normal((600, 2))
    spoiled = X.copy()
    spoiled[:3, 0], spoiled[3:20, 1] = 1e12, -9999
    model = fitted(spoiled, X.sum(axis=1), max_iter="auto")
    assert model.score(X[20:], X[20:].sum(axis=1)) > 0.98


def test_thousands_of_levels_help_and_ids_do_no_harm(rng):
    shops, effects = rng.integers(1000, size=9000), rng.standard_normal(1000)
    table = pd.DataFrame({"id": [f"r{i}" for i in range(9000)], "shop": [f"s{i}" for i in shops]})
    model = fitted(table[:8000], effects[shops[:8000]])
    assert model.score(table[8000:], effects[shops[8000:]]) > 0.9
    assert model.networks_[0].sizes[0] < 100


def test_the_hour_and_the_weekday_are_learned_from_timestamps(rng):
    times = pd.Series(
        np.datetime64("2024-01-01", "s") + rng.integers(4 * 10**7, size=3000).astype("m8[s]")
    )
    busy = (times.dt.day_of_week < 5) & times.dt.hour.between(9, 16)
    model = MLPClassifier(random_state=0).fit(times[:2000].to_frame(), busy[:2000])
    assert model.score(times[2000:].to_frame(), busy[2000:]) > 0.96


@pytest.mark.parametrize("columns", [8, 1500])
def test_sparse_and_dense_give_the_same_bits(columns, rng):
    X = rng.random((60, columns)) * (rng.random((60, columns)) < 0.05)
    X[:, 0] = y = rng.random(60)
    expected = fitted(X, y).predict(X)
    for form in sparse.csr_array, sparse.csc_matrix, sparse.dok_array:
        assert np.array_equal(fitted(form(X), y).predict(form(X)), expected)


@pytest.mark.parametrize("dtype", ["str", "string", "string[python]", object])
def test_a_long_column_of_words_holds_each_spelling_once(dtype, monkeypatch):
    monkeypatch.setattr(readers, "_ROWS_PER_COPY", 5000)
    words = [None if row % 7 == 0 else f"word {row % 5}" for row in range(12_000)]
    (column,) = readers.read_table(pd.DataFrame({"words": pd.array(words, dtype)})).cells
    assert [cell if isinstance(cell, str) else None for cell in column.cells] == words
    assert len({id(cell) for cell in column.cells[:10_000] if isinstance(cell, str)}) <= 10


def test_a_million_sparse_columns_are_folded(rng):
    labels = rng.integers(2, size=600)
    words = np.column_stack([rng.integers(10**6, size=(600, 20)), labels * 999 + 5]).ravel()
    X = sparse.csr_array((np.ones(len(words)), (np.arange(600).repeat(21), words)), (600, 10**6))
    model = MLPClassifier((8,), max_iter=8, random_state=0).fit(X[:500], labels[:500])
    assert model.score(X[500:], labels[500:]) > 0.95
