"""Local clocks, named targets, pandas' indexes, weighted validation and metadata routing."""

import datetime
import io
import pickle
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

import annc
from annc import MLPClassifier, MLPRegressor

QUICK = {"max_iter": 3, "random_state": 0}
TIMES = pd.date_range("2023-02-01", "2023-03-25", freq="h", tz="America/New_York")
_ZONE = zoneinfo.ZoneInfo("America/New_York")
_FORMS = {
    "pandas": lambda times: pd.DataFrame({"at": times}),
    "polars": lambda times: pl.from_pandas(pd.DataFrame({"at": times})),
    "objects": lambda times: {"at": [time.astimezone(_ZONE) for time in times.to_pydatetime()]},
    "offsets": lambda times: {"at": [time.isoformat() for time in times]},
    "names": lambda times: {"at": [f"{time:%Y-%m-%d %H:%M} America/New_York" for time in times]},
}


def fit_opening_hours(X, method="fit"):
    y = (TIMES.hour >= 9) & (TIMES.hour < 17)
    model, is_winter = MLPClassifier(effort="fast", random_state=0), TIMES < "2023-03-11"
    if method == "fit":
        return model.fit(X(TIMES[is_winter]), y[is_winter]), y
    for rows in np.array_split(np.tile(np.flatnonzero(is_winter), 20), 100):
        model.partial_fit(X(TIMES[rows]), y[rows])
    return model, y


@pytest.mark.parametrize("form", _FORMS)
def test_the_calendar_follows_the_local_clock_into_summer_time(form):
    model, y = fit_opening_hours(_FORMS[form])
    assert model.score(_FORMS[form](TIMES[-240:]), y[-240:]) > 0.98


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("form", ["pandas", "objects"])
def test_a_named_zone_applies_to_cells_in_any_other(form, method):
    model, _ = fit_opening_hours(_FORMS[form], method)
    expected = model.predict_proba({"at": TIMES})
    assert np.array_equal(model.predict_proba({"at": TIMES.tz_convert("Asia/Tokyo")}), expected)


def test_a_column_without_a_zone_reads_each_cell_on_its_own_clock():
    model, _ = fit_opening_hours(lambda times: {"at": times.tz_localize(None)})
    noon = datetime.datetime(2023, 2, 9, 12)
    cells = [noon, noon.replace(tzinfo=_ZONE), "2023-02-09T12:00+09:00"]
    assert len({model.predict_proba({"at": cell}).tobytes() for cell in cells}) == 1


@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_named_targets_are_matched_by_name(rng, kind, frame):
    X = rng.normal(size=(300, 2))
    y = frame({"a": (X[:, 0] > 0) * 1, "b": (X[:, 1] > 1) * 1})
    model = kind(warm_start=True, **QUICK).fit(X, y)
    expected, actual = (pickle.loads(pickle.dumps(model)) for _ in range(2))
    expected.fit(X, y, validation=(X, y)).partial_fit(X, y)
    swapped = y[["b", "a"]]
    actual.fit(X, swapped, validation=(X, swapped)).partial_fit(X, swapped)
    assert np.array_equal(actual.predict(X), expected.predict(X))
    assert actual.score(X, swapped) == expected.score(X, y)
    with pytest.raises(ValueError, match="y lacks the column 'b'"):
        model.partial_fit(X, frame({"a": y["a"], "c": y["b"]}))


@pytest.mark.parametrize("name", ["y", "sample_weight", "groups"])
def test_a_permuted_index_is_refused_with_both_remedies(rng, name):
    X = pd.DataFrame({"x": rng.random(40)})
    arguments = dict.fromkeys(["y", "sample_weight", "groups"], X["x"])
    model = MLPRegressor(**QUICK)
    with pytest.raises(ValueError, match=rf"{name}\.loc\[X\.index\].*{name}\.to_numpy\(\)"):
        model.fit(X, **arguments | {name: X["x"][::-1]})
    model.fit(X, **arguments | {name: X["x"].set_axis(range(1, 41))})  # other labels are positions
    with pytest.raises(ValueError, match="permutation"):
        model.score(X[::-1], X["x"])


def test_validation_rows_may_have_weights(rng):
    X = rng.normal(size=(400, 2))
    y, weights = X[:, 0] + rng.normal(size=400), np.tile([1.0, 0, 9, 1], 100)
    spoiled, is_present = np.where(weights, y, 1e6), weights > 0

    def get_losses(*validation):
        return MLPRegressor(**QUICK).fit(X, y, validation=validation).validation_loss_curve_

    expected = get_losses(X[is_present], y[is_present], weights[is_present])
    assert get_losses(X, spoiled, weights) == expected != get_losses(X[is_present], y[is_present])
    with pytest.raises(ValueError, match="in the validation set, sample_weight must have shape"):
        get_losses(X, y, [1])


def test_a_call_of_zero_weight_changes_nothing(rng):
    model = MLPRegressor(**QUICK).partial_fit([[0], [1]], [0, 1])
    expected = pickle.dumps(model)
    assert pickle.dumps(model.partial_fit([[5]], [9], sample_weight=[0])) == expected


def test_routed_metadata_reaches_the_estimator(rng):
    X, groups = rng.normal(size=(60, 2)), np.arange(60) // 5
    y, model = X[:, 0], MLPRegressor(**QUICK).set_fit_request(validation="held_out")
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(model, {"alpha": [0.0]}, cv=GroupKFold(2)).fit(X, y, groups=groups)
        pipeline = make_pipeline(clone(model)).fit(X, y, held_out=(X, -y))
        actual = pipeline.predict(X, return_std=True)
    assert np.array_equal(search.predict(X), clone(model).fit(X, y, groups=groups).predict(X))
    assert np.array_equal(actual, model.fit(X, y, validation=(X, -y)).predict(X, return_std=True))


def test_requests_are_checked_and_saved():
    model = MLPClassifier().set_fit_request(groups=False).set_partial_fit_request(classes="labels")
    annc.save(model, file := io.BytesIO())
    for copy in annc.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model)):
        routing = copy.get_metadata_routing()
        assert (routing.fit.requests["groups"], routing.partial_fit.requests["classes"]) == (
            False,
            "labels",
        )
    with pytest.raises(TypeError, match="predict has no metadata 'return_std'"):
        model.set_predict_request(return_std=True)
    with pytest.raises(ValueError, match="sample_weight must be True, False"):
        model.set_score_request(sample_weight=3)
