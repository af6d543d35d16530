"""Both exports of estimators and perceptrons agree with the model."""

import json
from copy import replace
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import Compiled, predict_in_c, run_onnx
from scipy import sparse
from sklearn import neural_network

import annc
from annc import MLPClassifier, MLPRegressor
from annc._export.graph import models
from annc._export.onnx_export import _Writer
from annc._graph import calendar, values

CITIES = ["Oslo", " oslo", "McAllen", "São Paulo", "new"]
QUICK = {"max_iter": 8, "n_networks": 2, "hidden_layer_sizes": (21, 9), "random_state": 0}


def word(number):
    return "Shop" + "".join(chr(ord("a") + int(digit)) for digit in str(number))


def table(rows, seed, reach=1):
    """With each kind of column. A larger reach goes beyond the training range."""
    rng = np.random.default_rng(seed)

    def with_gaps(values):
        return pd.Series(values).mask(rng.random(rows) < 0.1)

    days = rng.uniform(400 - 400 * reach, 400 + 400 * reach, rows)
    X = pd.DataFrame({
        "y": with_gaps(rng.uniform(-reach, reach, rows)),
        "id": [f"row-{seed}-{i:06}" for i in range(rows)],
        "skewed": np.where(rng.random(rows) < 0.1, -9999, rng.lognormal(0, reach, rows)),
        "city": with_gaps(rng.choice(CITIES[: 3 + reach], rows)),
        "shop": [word(each) for each in rng.integers(90 * reach, size=rows)],
        "at": with_gaps(pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")),
        "wait": pd.to_timedelta(rng.exponential(60, rows), "s"),
        "flag": rng.random(rows) < 0.5,
        "zip": rng.choice([94110, 10001, 60614, 7][: 2 + reach], rows),
        "size": pd.Categorical(rng.choice([*"SML"], rows), [*"SML"], ordered=True),
        "constant": 1.0,
    })  # fmt: skip
    y = np.sin(4 * X.y.fillna(0)) + X.flag + days / 400 + (days % 7 < 2) + (X.zip > 20_000)
    y += 2 * (X["at"].dt.day < 3) + X.shop.map(lambda name: ord(name[-1]) % 3)
    return X, y.to_numpy(float) + 3


def check(model, X, tmp_path, tolerance=2e-4):
    classifies = isinstance(model, MLPClassifier)
    expected = model.predict_proba(X) if classifies else model.predict(X)
    expected = np.hstack(expected) if isinstance(expected, list) else expected
    close = {"abs": tolerance * (1 if classifies else expected.std()), "rel": 1e-6}
    compiled = Compiled(model, tmp_path)
    found = compiled.predict(X) if isinstance(X, np.ndarray) else predict_in_c(compiled, X)
    assert found == pytest.approx(expected.reshape(len(X), -1), **close)
    *labels, found = run_onnx(annc.to_onnx(model), X)
    assert found.shape == expected.shape
    assert found == pytest.approx(expected, **close)
    assert [each.tolist() for each in labels] == [model.predict(X).tolist()] * classifies
    return compiled


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "poisson"},
        {"hidden_layer_sizes": "auto", "max_iter": 2},
        {"loss": "quantile", "quantile": [0.9, 0.5, 0.52]},
        {"target_range": (4, 7), "activation": "gelu", "embedding_size": 0},
    ],
    ids=str,
)
def test_a_regressor_on_every_kind_of_column(settings, tmp_path):
    model = MLPRegressor(column_types={"zip": "category"}, **QUICK | settings).fit(*table(1500, 0))
    check(model, pd.concat([table(100, 1)[0], table(200, 2, reach=2)[0]]), tmp_path)


@pytest.mark.parametrize("name", ["dates.v2", "gamma.v2", "robust.v2", "warm.v1"])
def test_a_legacy_model_is_extrapolated_as_in_predict(name, rng, tmp_path):
    path = Path(__file__).parents[1] / "models" / "corpus" / f"{name}.annc"
    model, X = annc.load(path), annc.read_metadata(path)["X"]
    if isinstance(X, dict):
        days = rng.integers(-500, 2000, (100, len(X))).astype("m8[D]") + np.datetime64("2020-01-01")
        X = pd.DataFrame(days, columns=[*X]).apply(lambda column: column.dt.tz_localize("UTC"))
        state = model._learned_state()
        (stage,) = state["stages"]
        trends, levels = rng.random(stage.trends.shape).round(), np.full(len(stage.levels), 0.25)
        model._restore(state | {"stages": [replace(stage, trends=trends, levels=levels, fade=1.5)]})
    check(model, X, tmp_path)


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "-05:00"])
def test_the_local_clock_is_exported(zone, tmp_path):
    times = pd.date_range("2023-01-01", periods=3000, freq="191min", tz="UTC").tz_convert(zone)
    X = pd.DataFrame({"at": times})
    check(MLPRegressor(**QUICK).fit(X[:2000], times.hour[:2000]), X[::9], tmp_path)


def test_a_column_of_several_offsets_has_an_input_for_its_local_time(rng):
    local = pd.date_range("2023-01-01", periods=500, freq="191min")
    hours = rng.integers(10, size=500)
    X = {"at": [f"{time.isoformat()}+0{hour}:00" for time, hour in zip(local, hours, strict=True)]}
    model = MLPRegressor(**QUICK).fit(X, local.hour)
    frame = pd.DataFrame({"at": local - pd.to_timedelta(hours, "h"), "at:local": local})
    assert run_onnx(annc.to_onnx(model), frame)[0] == pytest.approx(model.predict(X), abs=1e-3)


@pytest.mark.parametrize(
    "labels",
    [
        lambda y: y > 6,
        lambda y: np.array(["low", "médium", "high"])[np.digitize(y, [5, 7])],
        lambda y: np.c_[y > 5, y > 7].astype(int),
        lambda y: np.c_[np.digitize(y, [5, 7]), 10 + (y % 1 > 0.5)],
    ],
    ids=["binary", "words", "multilabel", "several columns"],
)
def test_a_classifier(labels, tmp_path):
    X, y = table(800, 0)
    check(MLPClassifier(**QUICK).fit(X, labels(y)), table(150, 2, reach=2)[0], tmp_path)


def test_a_stream_knows_its_late_levels_and_their_spellings(tmp_path):
    model = MLPRegressor(**QUICK)
    for part in table(300, 0), table(300, 1, reach=2):
        model.partial_fit(part[0].replace("new", "NeW"), part[1])
    check(model, table(100, 2, reach=2)[0].replace("new", "NeW"), tmp_path)


@pytest.mark.parametrize(
    ("offset", "spread", "size"), [(0, 1, 4), (1.7e9, 100, 8), (0, 1e-60, 8), (0, 1e60, 8)]
)
def test_an_array_is_float_unless_that_would_lose_its_variation(
    offset, spread, size, rng, tmp_path
):
    z = rng.normal(size=(400, 3))
    y = offset + spread * np.c_[z[:, 0] * z[:, 1], z[:, 2]]
    model = MLPRegressor(**QUICK).fit(offset + spread * z, y)
    compiled = check(model, offset + spread * 2 * z[:60], tmp_path)
    assert compiled.size("input_bytes") == compiled.size("output_bytes") == size
    assert ("double" in compiled.header) == (size == 8)
    assert [each.name for each in annc.to_onnx(model).graph.input] == ["X"]


@pytest.mark.parametrize(
    ("pattern", "declared"),
    [("%Y%m%d", None), ("%Y%m%d%H%M%S", None), ("%Y", "date"), ("%s", "date"), ("%y%j", "%y%j")],
)
def test_a_date_that_was_given_as_numbers_is_passed_as_those(pattern, declared, rng, tmp_path):
    seconds = rng.integers(1.3e9, 1.7e9, 500)
    dates = pd.Series(pd.to_datetime(seconds, unit="s"))
    X = pd.DataFrame({"at": seconds if pattern == "%s" else dates.dt.strftime(pattern).astype(int)})
    y = dates.dt.day_of_week + dates.dt.year + 5 * (dates.dt.day > 27)
    model = MLPRegressor(column_types=declared and {"at": declared}, **QUICK).fit(X, y)
    assert model.columns_["at"].type == "date"
    check(model, X, tmp_path)


@given(st.lists(st.datetimes(), min_size=1))
def test_the_calendar_is_numpys(dates):
    dates = [
        *dates,
        *pd.date_range("2099-12-30", "2100-03-02"),
        *pd.date_range("2000-02-27", periods=4),
    ]
    x = values.placeholder(values.DOUBLE, 1)
    seconds = calendar.seconds_of(x, "%Y%m%d")
    y = values.concatenate([seconds, calendar.day_of_month(seconds)])
    graph = models.Graph("", x, None, False, y, "y", "", y.dtype, (2,))
    numbers = np.array([[each.year * 10_000 + each.month * 100 + each.day] for each in dates])
    days = np.array([f"{d.year:04}-{d.month:02}-{d.day:02}" for d in dates], "M8[D]").astype(int)
    expected = np.c_[86_400 * days, numbers % 100 - 1]
    assert np.array_equal(run_onnx(_Writer(graph).model(), numbers)[0], expected)


def test_bounds_and_units_can_be_passed_as_qualifiers(rng, tmp_path):
    numbers, forms = rng.uniform(1, 9, 600).round(2), rng.choice(["{} mg", "<{} mg", "{} g"], 600)
    X = pd.DataFrame({"dose": list(map(str.format, forms, numbers, strict=True))})
    model = MLPRegressor(**QUICK).fit(X, numbers * (1 + (forms == "{} g")))
    plain = check(model, pd.DataFrame({"dose": np.r_[numbers, np.nan]}), tmp_path)
    assert "for a censored cell, the bound" in plain.header

    qualifiers = pd.Series(forms).map({"{} mg": "#mg", "<{} mg": "#<mg", "{} g": "#g"})
    frame = pd.DataFrame({"dose": numbers, "dose:qualifier": qualifiers})
    expected = pytest.approx(model.predict(X), abs=1e-3)
    assert predict_in_c(Compiled(model, tmp_path, qualifiers=True), frame)[:, 0] == expected
    assert run_onnx(annc.to_onnx(model, qualifiers=True), frame)[0] == expected


def test_a_number_without_a_unit_has_the_commonest(rng):
    X = {"dose": [f"{i % 9 + 1}.5 {'mg' if i % 4 else 'g'}" for i in range(200)]}
    model = MLPRegressor(**QUICK).fit(X, np.arange(200) % 4)
    assert model.predict({"dose": 2.5}) == model.predict({"dose": "2.5 mg"})


def test_onnx_has_an_input_for_each_used_column_and_says_what_it_takes():
    X, y = table(300, 0)
    X["at"] = X["at"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    model = MLPRegressor(**QUICK).fit(X, y)
    exported = annc.to_onnx(model)
    used = [name for name in X if name not in ("id", "constant")]
    meanings = json.loads({each.key: each.value for each in exported.metadata_props}["inputs"])
    assert [each.name for each in exported.graph.input] == [*meanings] == used
    assert meanings["at"] == "a date, in seconds since 1970 in UTC"
    assert exported.graph.output[0].name == "y_"  # a column has its usual name
    assert run_onnx(exported, X)[0] == pytest.approx(model.predict(X), abs=1e-3)


def test_the_graph_is_as_large_as_the_model(rng, tmp_path):
    X = pd.DataFrame({"level": [word(each) for each in rng.integers(3000, size=40_000)]})
    model = MLPRegressor(**QUICK | {"max_iter": 1}).fit(X.assign(x=rng.random(len(X))), X.index)
    annc.save(model, tmp_path / "model")
    exported = annc.to_onnx(model)
    assert exported.ByteSize() < 1.5 * (tmp_path / "model").stat().st_size
    assert len(exported.graph.node) < 500


@pytest.mark.parametrize("name", ["constant", "id"])
def test_a_table_with_nothing_to_learn_from(name, tmp_path):
    X = pd.DataFrame({name: np.ones(50) if name == "constant" else np.arange(50)})
    model = MLPClassifier(**QUICK).fit(X, np.arange(50) % 5 > 0)
    check(model, X, tmp_path)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_imported_model(data, tmp_path):
    theirs = neural_network.MLPClassifier((5,), max_iter=5).fit(data[0], data[1][:, 0] > 0)
    check(annc.from_sklearn(theirs), data[0], tmp_path, tolerance=1e-12)


@pytest.mark.parametrize("classes", [[0, 1], [-1, 7], ["no", "yes"], [3, 5, 8], ["a", "b", "c"]])
@pytest.mark.parametrize("is_named", [False, True])
def test_a_perceptron_breaks_ties_as_predict_does(classes, is_named, rng, tmp_path):
    X = rng.integers(-2, 3, (200, 3)) / 10
    X = pd.DataFrame(X, columns=["a", "label", "c"]) if is_named else X
    labels = np.take(classes, np.digitize(np.sum(X, axis=1), [0, 0.2][: len(classes) - 1]))
    start = np.zeros((3, 3) if len(classes) > 2 else 3)
    model = annc.Perceptron(max_iter=2).fit(X, labels, initial_weights=start, initial_threshold=0)
    predicted = model.predict(X)
    found = Compiled(model, tmp_path).predict(X)[:, 0]
    is_text = isinstance(classes[0], str)
    assert np.array_equal(model.classes_[found.astype(int)] if is_text else found, predicted)
    label, scores = run_onnx(annc.to_onnx(model), X)
    assert label.tolist() == predicted.tolist()
    assert scores == pytest.approx(model.decision_function(X), abs=1e-15)


@pytest.mark.parametrize("export", [annc.to_onnx, lambda model: annc.to_c(model, "m")])
def test_what_cannot_be_exported_is_refused_by_name(export, rng):
    X = sparse.random_array((60, 2000), density=0.01, rng=rng)
    with pytest.raises(ValueError, match="wide sparse matrix"):
        export(MLPRegressor(**QUICK).fit(X, np.arange(60)))
    dates = MLPRegressor(column_types={"at": "%Y.%m"}, **QUICK)
    with pytest.raises(ValueError, match=r"column 'at' has the format '%Y\.%m'"):
        export(dates.fit({"at": 2000.11 + np.arange(40)}, np.arange(40)))
    for unfitted in MLPClassifier(), annc.Perceptron():
        with pytest.raises(ValueError, match="not fitted"):
            export(unfitted)
    with pytest.raises(TypeError, match=r"model must be an annc\.Network, Perceptron"):
        export(annc.Hopfield([[1, 0]]))


def test_version_1_estimators_are_exported_too():
    paths = sorted((Path(__file__).parents[1] / "models").rglob("*.v1.annc"))
    models = [estimator for estimator in map(annc.load, paths) if hasattr(estimator, "columns_")]
    models = [estimator for estimator in models if estimator.n_features_in_ < 1000]
    assert len(models) > 10
    for model in models:
        assert "m_predict" in annc.to_c(model, "m")
        onnx.checker.check_model(annc.to_onnx(model), full_check=True)
