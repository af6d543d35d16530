"""The estimators among scikit-learn's tools, in copies and files, and under threads."""

import contextlib
import copy
import io
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import samples
from scipy import sparse
from sklearn import neural_network
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import annc
from annc import MLPClassifier, MLPRegressor, Perceptron
from annc._training.ensemble import share_threads

QUICK = {"max_iter": 3, "random_state": 0}
_STOCHASTIC = "a weight and a repeated row lead to different batches and held-out rows"


@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit")
@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_scikit_learns_checks_pass(kind):
    forms = "dense", "sparse"
    expected = {f"check_sample_weight_equivalence_on_{form}_data": _STOCHASTIC for form in forms}
    results = check_estimator(kind(), expected_failed_checks=expected, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def _threads_for_a_large_fit():
    return np.prod(share_threads(None, 3, 10**10))


def test_a_search_runs_in_workers_that_share_the_cpus(data, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)  # joblib would pass it on
    X, Y = data
    pipeline = make_pipeline(StandardScaler(), MLPRegressor(random_state=0))
    grid = {"mlpregressor__max_iter": [1, 100]}
    try:
        search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2).fit(X, Y)
        (threads,) = joblib.Parallel(2)([joblib.delayed(_threads_for_a_large_fit)()])
    finally:
        joblib.externals.loky.get_reusable_executor().shutdown()
    assert search.best_params_ == {"mlpregressor__max_iter": 100}
    assert np.array_equal(search.predict(X), clone(search.best_estimator_).fit(X, Y).predict(X))
    assert threads <= max(1, joblib.cpu_count() // 2)


def test_no_other_library_is_imported():
    code = """import sys, annc
annc.MLPClassifier().fit([{"a": 1, "b": "x"}, {"a": 2, "b": "y"}], [0, 1]).predict([[1, "x"]])
print({"sklearn", "pandas", "scipy", "narwhals", "tqdm"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def _through_a_file(model):
    annc.save(model, file := io.BytesIO())
    return annc.load(io.BytesIO(file.getvalue()))


def _pickled(model):
    return pickle.loads(pickle.dumps(model))


_COPIERS = pytest.mark.parametrize("copied", [_through_a_file, _pickled, copy.deepcopy, copy.copy])


@_COPIERS
@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor, Perceptron])
def test_an_unfitted_estimator_is_copied(kind, copied):
    twin = copied(kind(max_iter=7))
    assert vars(twin) == vars(kind(max_iter=7))


@_COPIERS
@pytest.mark.parametrize("rows_before", [5, 300])
def test_a_copied_stream_continues_exactly_and_alone(rows_before, copied):
    model = MLPRegressor(dropout=0.1, random_state=0)
    twin = copied(model.partial_fit(samples.RECORDS[:rows_before], samples.HEIGHTS[:rows_before]))
    for each in model, twin:
        for row in range(300, 312):
            each.partial_fit(samples.RECORDS[row], samples.HEIGHTS[row])
    assert twin.loss_curve_ == model.loss_curve_
    assert np.array_equal(twin.predict(samples.RECORDS), model.predict(samples.RECORDS))


def test_every_kind_of_target_and_wide_table_survives_a_file(rng):
    X = sparse.random_array((40, 2000), density=0.01, rng=rng)
    codes = rng.integers(3, size=(40, 2))
    for y in codes, codes > 0, np.array(["a", "b", "c"], object)[codes[:, 0]]:
        model = MLPClassifier((4,), **QUICK).fit(X, y)
        twin = _through_a_file(model)
        assert np.array_equal(twin.predict_proba(X), model.predict_proba(X))
        assert twin.predict(X).dtype == y.dtype


def test_a_perceptrons_trace_and_names_survive_a_file():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    model = Perceptron(random_state=0).fit(table, [0, 0, 0, 1], trace=True)
    twin = _through_a_file(model)
    assert (repr(twin.trace_), twin.threshold_) == (repr(model.trace_), model.threshold_)
    assert twin.feature_names_in_.tolist() == ["a", "b"]


class Noted(MLPRegressor):
    def __init__(self, note="none"):
        super().__init__(**QUICK)
        self.note, self.report = note, self.score  # the method refers back to the estimator


@pytest.mark.parametrize("copied", [_pickled, copy.deepcopy])
def test_a_subclass_keeps_its_attributes(copied, data):
    model = Noted("mine").fit(*data)
    twin = copied(model)
    assert (type(twin), twin.note, twin.max_iter) == (Noted, "mine", 3)
    assert twin.report.__self__ is twin
    assert twin.report(*data) == model.score(*data)


def _swap_for_a_classifiers(state):
    state["learned"] = samples.MAKERS["classifier"]().__getstate__()["learned"]


@pytest.mark.parametrize(
    "damage",
    [
        _swap_for_a_classifiers,
        lambda state: state["parameters"].update(predict=None),
        lambda state: state["learned"]["networks"].append(annc.Network([2, 1])),
        lambda state: state["learned"]["encoder"]["parsers"].reverse(),
        lambda state: state["learned"]["encoder"]["parsers"][3]["levels"].pop(),
        lambda state: state["learned"]["encoder"].update(columns=10**12, names=None),
        lambda state: state["learned"]["stages"][0].update(columns=np.array([0, 99])),
    ],
)
def test_an_inconsistent_state_is_refused_and_changes_nothing(damage):
    model = samples.MAKERS["regressor"]()
    state, before = copy.deepcopy(model.__getstate__()), pickle.dumps(model)
    damage(state)
    with pytest.raises(ValueError, match="inconsistent"):
        model.__setstate__(state)
    assert pickle.dumps(model) == before


def test_threads_get_the_serial_predictions():
    model = MLPRegressor(**QUICK).fit(samples.RECORDS, samples.HEIGHTS)
    jobs = [*samples.RECORDS, *[samples.RECORDS] * 20]
    with ThreadPoolExecutor(4) as pool:
        assert all(
            map(
                np.array_equal, pool.map(model.predict, jobs), map(model.predict, jobs), strict=True
            )
        )


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_prediction_during_training_is_one_of_a_finished_model(method, rng):
    X, targets = rng.standard_normal((400, 3)), rng.standard_normal((12, 400))
    model = MLPRegressor(**QUICK).fit(X, targets[0])
    finished, seen = {model.predict(X).tobytes()}, set()

    def train():
        for y in targets:
            finished.add(getattr(model, method)(X, y).predict(X).tobytes())

    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(train)
        while not training.done():
            seen.add(model.predict(X).tobytes())
            with contextlib.suppress(RuntimeError):  # a copy may tire of waiting
                seen.add(copy.copy(model).predict(X).tobytes())
        training.result()
    assert seen <= finished


_THEIR_MODELS = {
    "binary": ("MLPClassifier", {}, lambda Y: np.where(Y[:, 0] > 0, "up", "down")),
    "classes": ("MLPClassifier", {"activation": "tanh"}, lambda Y: np.digitize(Y[:, 0], [0, 0.5])),
    "tags": ("MLPClassifier", {"activation": "logistic"}, lambda Y: (Y > 0) * 1),
    "one target": ("MLPRegressor", {"solver": "lbfgs"}, lambda Y: Y[:, 0]),
    "targets": ("MLPRegressor", {"activation": "identity", "solver": "sgd"}, lambda Y: Y),
    "counts": ("MLPRegressor", {"loss": "poisson"}, lambda Y: abs(Y[:, 0])),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-10), ("float32", 1e-4)])
@pytest.mark.parametrize("name", _THEIR_MODELS)
def test_an_imported_model_predicts_the_same(name, precision, tolerance, data):
    kind, settings, targets_from = _THEIR_MODELS[name]
    X, y = pd.DataFrame(data[0].astype(precision), columns=list("abc")), targets_from(data[1])
    theirs = getattr(neural_network, kind)(hidden_layer_sizes=(7, 5), **settings, **QUICK).fit(X, y)
    ours = _through_a_file(annc.from_sklearn(theirs))
    answer = "predict_proba" if kind == "MLPClassifier" else "predict"
    expected = getattr(theirs, answer)(3 * X)
    assert getattr(ours, answer)(3 * X[list("cab")]) == pytest.approx(expected, abs=tolerance)
    assert getattr(ours, answer)(dict(3 * X.iloc[0])) == pytest.approx(expected[:1], abs=tolerance)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=10 * tolerance)
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        ours.predict([[0, np.nan, 0]])
    if name != "counts":
        losses = [ours.partial_fit(X, y).loss_ for _ in range(20)]
        assert losses[-1] < losses[0]


def test_only_a_fitted_mlp_is_imported():
    with pytest.raises(ValueError, match="not fitted"):
        annc.from_sklearn(neural_network.MLPRegressor())
    with pytest.raises(TypeError, match="last step"):
        annc.from_sklearn(make_pipeline(neural_network.MLPRegressor()))
