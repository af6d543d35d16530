"""Tables that are easy to misread."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import annc

ROWS = 600


def regressor():
    return annc.MLPRegressor(random_state=0)


def held_out_r2(cells, y):
    X, n = pd.DataFrame({"x": cells}), len(y) * 3 // 4
    return regressor().fit(X[:n], y[:n]).score(X[n:], y[n:])


def outcome(call):
    try:
        return call()
    except ValueError:
        return "refused"


def test_another_row_cannot_swap_day_and_month():
    days = pd.date_range("2024-01-01", periods=366).strftime("%m/%d/%Y").tolist()
    model = regressor().fit({"x": days}, np.arange(366.0))
    beside = outcome(lambda: model.predict({"x": ["01/12/2024", "13/01/2024"]})[0])
    assert beside in ("refused", model.predict({"x": ["01/12/2024"]})[0])


def test_another_row_cannot_change_the_decimal_mark(rng):
    values = rng.integers(1, 5000, ROWS)
    model = regressor().fit({"x": [f"{v:,}" for v in values]}, values)
    beside = outcome(lambda: model.predict({"x": ["2,500", "12,5"]})[0])
    assert beside in ("refused", model.predict({"x": ["2,500"]})[0])


def test_a_null_in_another_row_keeps_long_codes_apart():
    codes = [2**60 + 1, 2**60 + 2]
    model = regressor().fit(pd.DataFrame({"x": pd.Categorical(codes * 100)}), [1, 0] * 100)
    with_null = pd.DataFrame({"x": pd.array([*codes * 5, None], "Int64")})
    assert model.predict(with_null)[:2] == pytest.approx([1, 0], abs=0.1)


def test_a_record_is_read_alone_as_in_a_batch(rng):
    records = [{"a": a, "b": b} if b > 0 else {"a": a} for a, b in rng.normal(size=(200, 2))]
    model = regressor().fit(records, [each["a"] for each in records])
    for record in {"a": 1.0}, {"A": 1.0, "b": 0.5}:
        alone = outcome(lambda record=record: model.predict([record])[0])
        assert alone == outcome(
            lambda record=record: model.predict([record, {"a": 1.0, "b": 0.5}])[0]
        )


@pytest.mark.parametrize("form", ["USD {:.2f}", "R$ {:,.2f}", "{:.0f} sq ft"])
def test_numbers_inside_constant_text(rng, form):
    values = rng.uniform(100, 90_000, ROWS)
    assert held_out_r2([form.format(v) for v in values], values) > 0.99


def test_a_suffix_that_varies_is_not_dropped(rng):
    values = np.exp(rng.uniform(0, np.log(9e5), 800)).round()
    cells = [f"{v / 1000:.0f}k" if v >= 1000 else f"{v:.0f}" for v in values]
    assert held_out_r2(cells, np.log10(values)) > 0.9


@pytest.mark.parametrize("form", ["%Y%m%dT%H%M%S", "%Y-%m-%d %H:%M:%S EST", "%d%b%Y"])
def test_dates_in_other_forms(rng, form):
    hours = rng.integers(0, 30_000, ROWS)
    times = pd.Timestamp("2019-01-01") + pd.to_timedelta(hours, "h")
    assert held_out_r2(times.strftime(form), hours * 1.0) > 0.99


def test_durations_as_pandas_writes_them(rng):
    seconds = rng.integers(0, 900_000, ROWS)
    assert held_out_r2(pd.to_timedelta(seconds, "s").astype(str), seconds * 1.0) > 0.99


def test_weekly_periods(rng):
    weeks = rng.permutation(ROWS)
    assert held_out_r2(pd.period_range("2010", periods=ROWS, freq="W")[weeks], weeks * 1.0) > 0.99


def test_128_bit_integers(rng):
    x = rng.normal(size=ROWS)
    frame = pl.DataFrame(
        {"id": pl.Series([10**19 + i for i in range(ROWS)], dtype=pl.Int128), "x": x}
    )
    assert regressor().fit(frame, x).score(frame, x) > 0.99


@pytest.mark.parametrize("declare", [pd.Categorical, list])
def test_letter_case_that_matters(rng, declare):
    genotypes = rng.choice(["AA", "Aa", "aa"], ROWS)
    assert held_out_r2(declare(genotypes), np.char.count(genotypes, "A") * 1.0) > 0.99


def test_a_declared_category_is_not_a_missing_cell(rng):
    regions = rng.choice(np.array(["NA", "EU", "AS", None], object), ROWS)
    assert held_out_r2(pd.Categorical(regions), np.where(regions == "NA", 10.0, 0.0)) > 0.99


def test_yes_is_true():
    model = regressor().fit({"x": ["yes", "no"] * 200}, [1, 0] * 200)
    assert model.predict({"x": [True, False]}) == pytest.approx([1, 0], abs=0.1)


def test_a_time_without_a_zone_is_not_taken_for_utc():
    hours = pd.date_range("2024-01-01", periods=24 * 60, freq="h", tz="America/New_York")
    model = regressor().fit(pd.DataFrame({"x": hours}), (hours.hour >= 9) & (hours.hour < 17))
    is_open = outcome(lambda: model.predict({"x": "2024-02-01 10:00"})[0] > 0.9)
    assert is_open in ("refused", True)


def test_free_text_is_not_dropped_in_silence(rng):
    notes = [" ".join(f"w{i}" for i in rng.integers(200, size=5)) for _ in range(ROWS)]
    x = rng.normal(size=ROWS)
    with pytest.warns(UserWarning, match="note"):
        regressor().fit({"note": notes, "x": x}, x)


def test_an_array_after_a_frame_warns_as_in_scikit_learn(rng):
    X = pd.DataFrame(rng.normal(size=(100, 2)), columns=["a", "b"])
    model = regressor().fit(X, X.a)
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(X.to_numpy())


def test_labels_of_another_type_do_not_score_zero(rng):
    X = rng.normal(size=(200, 2))
    y = (X[:, 0] > 0) * 1
    model = annc.MLPClassifier(random_state=0).fit(X, y)
    assert outcome(lambda: model.score(X, y.astype(str))) in ("refused", model.score(X, y))


def test_a_stream_learns_a_key_that_its_first_record_lacked(rng):
    X, model = rng.normal(size=(1500, 2)), regressor().partial_fit({"a": 0.5}, [0.5])
    for a, b in X:
        model.partial_fit({"a": a, "b": b}, [a + 3 * b])
    assert model.score({"a": X[:, 0], "b": X[:, 1]}, X @ [1, 3]) > 0.9


def test_a_few_numbers_among_bands_are_a_category():
    model = annc.MLPRegressor(max_iter=1).fit(
        {"visits": ["0", "0", "<1", "1-3", ">8"] * 9}, range(45)
    )
    assert model.columns_["visits"].type == "category"
