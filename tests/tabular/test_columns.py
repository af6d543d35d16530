"""`columns_` shows what a fit decided, and `column_types` overrides it."""

import numpy as np
import pandas as pd
import pytest

from annc import MLPRegressor

QUICK = {"max_iter": 2, "random_state": 0}


@pytest.fixture
def table(rng):
    return pd.DataFrame(
        {
            "id": [f"r{i}" for i in range(200)],
            "day": pd.date_range("2024", periods=200).strftime("%d/%m/%Y"),
            "price": [None if i % 4 == 0 else f"${i * 91.5:,.2f}" for i in rng.permutation(200)],
            "age": np.where(np.arange(200) % 10, rng.integers(18, 80, 200), -9999),
            "zip": rng.choice([10001, 94110, 60601], 200),
            "town": rng.choice(["Ayr", "Ely"], 200),
            "same": 1,
        }
    )


def test_the_table_of_columns(table):
    columns = MLPRegressor(**QUICK).fit(table, table["zip"]).columns_
    assert list(columns) == list(table)
    assert [line.split() for line in str(columns).splitlines()] == [
        ["column", "type", "format", "missing", "note"],
        ["id", "ignore", "0.0%", "ids"],
        ["day", "date", "%d/%m/%Y", "0.0%"],
        ["price", "number", "1,234.5", "$", "25.0%"],
        ["age", "number", "0.0%", "special:", "-9999"],
        ["zip", "number", "0.0%"],
        ["town", "category", "2", "levels", "0.0%"],
        ["same", "ignore", "0.0%", "it", "has", "one", "value"],
    ]
    assert columns["age"].special_values == columns[3].special_values == (-9999,)
    assert "other" not in columns


def test_column_types_override_the_choice(table):
    table["town"] = [[each] for each in table["town"]]
    model = MLPRegressor(column_types={"zip": "category", 5: "ignore"}, **QUICK)
    model.fit(table, table["age"])
    assert sorted(model.columns_["zip"].levels) == ["10001", "60601", "94110"]
    assert model.columns_["town"][:4:3] == ("ignore", "set in column_types")
    assert np.array_equal(model.predict(table.drop(columns="town")), model.predict(table))


def test_column_types_take_positions_in_an_array(rng):
    X = rng.integers(5, size=(50, 2))
    model = MLPRegressor(column_types={1: "category"}, **QUICK).fit(X, X[:, 0])
    assert [each.type for each in model.columns_.values()] == ["number", "category"]
    assert model.predict(X[:1]) == model.predict(X)[0]


@pytest.mark.parametrize(
    ("column_types", "message"),
    [
        ({"absent": "number"}, "'absent', which is not a column"),
        ({"zip": "integer"}, r"column_types\['zip'\] must be one of"),
        ({"day": "%Q"}, "no strptime format"),
        ({"town": "number"}, "'town' is declared as 'number', but has '(Ayr|Ely)'"),
        ({"town": "date"}, "'town' is declared as 'date'"),
    ],
)
def test_a_wrong_entry_is_named(table, column_types, message):
    with pytest.raises(ValueError, match=message):
        MLPRegressor(column_types=column_types, **QUICK).fit(table, table["age"])


@pytest.mark.parametrize("form", ["{}.5x{}", "{} janv. {}", "user{}@host{}.org"])
def test_a_column_that_cannot_be_read_is_not_dropped_in_silence(form):
    X = {"odd": [form.format(i, i * 7) for i in range(100)], "x": range(100)}
    with pytest.warns(UserWarning, match="column 'odd'") as caught:
        model = MLPRegressor(**QUICK).fit(X, range(100))
    assert (model.columns_["odd"].type, caught[0].filename) == ("ignore", __file__)
    MLPRegressor(column_types={"odd": "ignore"}, **QUICK).fit(X, range(100))


def test_spellings_that_mean_the_same_are_one_level(rng):
    towns = rng.choice(["Ayr", "AYR", "ayr ", "Ely", "ely"], 400)
    y = np.char.startswith(np.char.lower(towns), "a") + rng.normal(0, 0.3, 400)
    assert MLPRegressor(**QUICK).fit({"x": towns}, y).columns_["x"].levels == ("ayr", "ely")


def test_an_unseen_spelling_matches_whatever_its_case(rng):
    genes = rng.choice(["AA", "Aa", "Bb"], 400)
    model = MLPRegressor(**QUICK).fit({"x": genes}, genes == "AA")
    first, second, third, fourth = model.predict({"x": ["Bb", "bB", "AA", "Aa"]})
    assert first == second
    assert third != fourth


@pytest.mark.filterwarnings("ignore:.*column")
def test_a_table_with_no_usable_column_predicts_the_mean(table, rng):
    X, y = table[["id", "same"]], rng.normal(5, 0.1, 200)
    predicted = MLPRegressor(**QUICK).fit(X, y).predict(X)
    assert np.ptp(predicted) == 0
    assert predicted[0] == pytest.approx(5, abs=0.05)
