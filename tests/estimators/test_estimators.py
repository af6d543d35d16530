"""What the MLP estimators learn with default settings, and what their parameters do."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets, metrics, neural_network
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import train_test_split

import annc
from annc import MLPClassifier, MLPRegressor

QUICK = {"max_iter": 10, "random_state": 0}


@pytest.fixture
def X(rng):
    return rng.standard_normal((600, 3))


@pytest.fixture
def y(X):
    return np.sin(X[:, 0]) + X[:, 1] * X[:, 2]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_digits_are_classified_as_well_as_by_scikit_learn():
    X, X_test, y, y_test = train_test_split(*datasets.load_digits(return_X_y=True), random_state=0)
    ours = MLPClassifier(random_state=0).fit(X, y)
    theirs = neural_network.MLPClassifier(random_state=0).fit(X / 16, y)
    assert ours.score(X_test, y_test) > theirs.score(X_test / 16, y_test) - 0.005
    their_loss = metrics.log_loss(y_test, theirs.predict_proba(X_test / 16))
    assert metrics.log_loss(y_test, ours.predict_proba(X_test)) < 1.1 * their_loss


@pytest.mark.parametrize(
    "truth", [lambda X: X[:, 0] * X[:, 1], lambda X: X[:, 0] // 0.5 % 2], ids=["smooth", "stepped"]
)
def test_smooth_and_stepped_functions_are_both_learned(truth, rng):
    X = rng.uniform(-2, 2, (3000, 4))
    model = MLPRegressor(random_state=0).fit(X[:1500], truth(X)[:1500] + rng.normal(0, 0.1, 1500))
    assert np.median(abs(model.predict(X[1500:]) - truth(X)[1500:])) < 0.04


def test_probabilities_match_the_true_ones(rng):
    X = rng.standard_normal((3000, 4))
    chance = 1 / (1 + np.exp(-2 * X[:, 0] - X[:, 1]))
    model = MLPClassifier(random_state=0).fit(X, rng.random(3000) < chance)
    found = model.predict_proba(X)
    assert abs(found[:, 1] - chance).mean() < 0.035
    assert found.sum(axis=1) == pytest.approx(1, abs=1e-14)
    assert model.predict_log_proba(X) == pytest.approx(np.log(found))


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e9, 0), (1e-9, 0), (1e200, 0)])
def test_units_do_not_matter(scale, offset, X, y):
    plain = MLPRegressor(**QUICK).fit(X, y).predict(X)
    moved = MLPRegressor(**QUICK).fit(X * scale + offset, y * scale + offset)
    assert (moved.predict(X * scale + offset) - offset) / scale == pytest.approx(plain, abs=0.02)


@pytest.mark.parametrize("rows", [20, 300, 3000])
def test_a_trend_is_followed_beyond_the_range(rows, rng):
    x = rng.uniform(0, 10, (rows, 1))
    model = MLPRegressor(random_state=0).fit(x, 3 * x[:, 0] + rng.normal(0, 0.2, rows))
    assert model.predict([[-1], [11], [12]]) == pytest.approx([-3, 33, 36], abs=0.8)
    assert abs(model.predict([[1e30]])[0]) < 70


def test_more_training_widens_the_range():
    x = np.linspace(0, 2, 400)[:, None]
    model = MLPRegressor(warm_start=True, random_state=0).fit(x[:200], x[:200, 0])
    assert model.fit(x, 1 - abs(x[:, 0] - 1)).predict([[1.8]]) == pytest.approx(0.2, abs=0.1)


def test_a_class_with_one_member_is_learned(X):
    labels = np.where(X[:, 0] > 0, "right", "left")
    X[0], labels[0] = 6, "far"
    model = MLPClassifier(random_state=0).fit(X[:100], labels[:100])
    assert model.predict(X[:1]) == ["far"]
    assert model.score(X[100:], labels[100:]) > 0.9


def test_a_rare_class_is_ranked_and_can_be_weighted(rng):
    X = rng.standard_normal((12_000, 5))
    y = X[:, 0] + rng.normal(0, 0.4, len(X)) > 2.5
    X, X_test, y, y_test = train_test_split(X, y, train_size=3000, random_state=0)
    plain = MLPClassifier(random_state=0).fit(X, y)
    assert metrics.roc_auc_score(y_test, plain.predict_proba(X_test)[:, 1]) > 0.97
    assert plain.predict_proba(X_test)[:, 1].mean() == pytest.approx(y.mean(), rel=0.5)
    balanced = MLPClassifier(class_weight="balanced", random_state=0).fit(X, y)
    recalls = [metrics.recall_score(y_test, each.predict(X_test)) for each in (plain, balanced)]
    assert recalls[1] > max(0.75, recalls[0])


def test_more_columns_than_rows(rng):
    factors = rng.standard_normal((260, 3))
    X = factors @ rng.standard_normal((3, 400)) + rng.standard_normal((260, 400))
    model = MLPRegressor(random_state=0).fit(X[:60], factors[:60, 0])
    assert model.score(X[60:], factors[60:, 0]) > 0.95


def test_class_weights_are_sample_weights(X, y):
    by_class = MLPClassifier(class_weight={True: 3}, **QUICK).fit(X, y > 0)
    by_row = MLPClassifier(**QUICK).fit(X, y > 0, np.where(y > 0, 3, 1))
    assert np.array_equal(by_class.predict_proba(X), by_row.predict_proba(X))


def test_weights_decide_between_rows_that_disagree(X):
    y, weights = np.tile([0, 1, 1e12], 200), np.tile([1, 3, 0], 200)
    model = MLPRegressor(random_state=0).fit(X, y, weights)
    assert model.predict(X).mean() == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize("loss", ["huber", "absolute_error"])
def test_robust_losses_resist_outlying_targets(loss, X, y):
    spoiled = y + 1000 * (np.arange(len(y)) % 20 == 0)
    assert MLPRegressor(loss=loss, random_state=0).fit(X, spoiled).score(X, y) > 0.9


def test_tags_and_columns_of_labels(X):
    tags = X > 0
    tagger = MLPClassifier(random_state=0).fit(X, sparse.csr_array(tags))
    assert tagger.predict(X).dtype == bool
    assert tagger.predict_proba(X).shape == tags.shape
    assert tagger.score(X, tags) == metrics.accuracy_score(tags, tagger.predict(X)) > 0.9
    columns = np.array(["low", "mid", "top"])[np.digitize(X[:, :2], [-0.5, 0.5])]
    model = MLPClassifier(random_state=0).fit(X, columns)
    assert model.score(X, columns) > 0.9
    assert np.sum(model.predict_proba(X), axis=2) == pytest.approx(np.ones((2, len(X))))


@pytest.mark.parametrize(
    "classes", [[-1, 7], [0.5, 1.5], [b"a", b"b"], np.array(["2020", "2021"], "M8[D]")]
)
def test_labels_come_back_as_they_came(classes, X):
    labels = np.array(classes)[(X[:, 0] > 0) * 1]
    predicted = MLPClassifier(**QUICK).fit(X, labels).predict(X)
    assert predicted.dtype == labels.dtype
    assert (predicted == labels).mean() > 0.9


def test_several_targets_in_different_units(X, y, rng):
    Y, weights = np.column_stack([y * 1e-6, X[:, 0] * 1e6]), rng.random(len(X))
    model = MLPRegressor(random_state=0).fit(X, Y)
    expected = metrics.r2_score(Y, model.predict(X), sample_weight=weights)
    assert model.score(X, Y, weights) == pytest.approx(expected)
    assert expected > 0.98


def test_the_spread_is_wider_away_from_the_data(X, y):
    model = MLPRegressor(random_state=0).fit(X, y)
    mean, spread = model.predict(X, return_std=True)
    assert np.array_equal(mean, model.predict(X))
    assert model.predict(4 * X, return_std=True)[1].mean() > 3 * spread.mean() > 0
    assert not MLPRegressor(n_networks=1, **QUICK).fit(X, y).predict(X, True)[1].any()


def test_a_validation_set_chooses_the_epoch(X, y):
    model = MLPRegressor(random_state=0).fit(X, y, validation=(X, y))
    assert model.score(X, y) > 0.99
    assert len(model.validation_loss_curve_) == len(model.loss_curve_) == model.n_iter_
    contrary = MLPRegressor(learning_rate_init=1e-3, random_state=0).fit(X, y, validation=(X, -y))
    assert contrary.n_iter_ < model.n_iter_ / 2
    assert contrary.score(X, y) < 0.5


def test_explicit_settings_are_honoured(X, y, capsys):
    settings = {"n_networks": 2, "max_iter": 7, "early_stopping": False, "solver": "sgd"}
    model = MLPRegressor((5, 4), "logistic", **settings, random_state=0).fit(X, y)
    assert [net.sizes for net in model.networks_] == [(3, 5, 4, 1)] * 2
    assert model.networks_[0].activations == ("sigmoid", "sigmoid", "linear")
    assert (model.n_iter_, model.validation_loss_curve_) == (7, [])
    assert model.set_params(max_iter=100, n_iter_no_change=2, tol=9).fit(X, y).n_iter_ == 4
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=True).fit(X, y)
    assert "epoch 4/100" in capsys.readouterr().err


def test_alpha_is_scikit_learns_penalty(X, y):
    """With no hidden layer and one batch, the model is a ridge regression on the scaled inputs."""
    settings = {"batch_size": len(X), "weight_decay": 0, "early_stopping": False, "max_iter": 2000}
    model = MLPRegressor((), alpha=300, **settings, random_state=0).fit(X, y)
    inputs = model._fitted.model.encoder.transform_cells(X)
    expected = Ridge(alpha=300).fit(inputs, y).predict(inputs)
    assert model.predict(X) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    "change",
    [
        {"dropout": 0.2},
        {"batch_size": 7},
        {"learning_rate_init": 1e-3},
        {"shuffle": False},
        {"validation_fraction": 0.3},
        {"random_state": 1},
    ],
    ids=str,
)
def test_a_setting_changes_the_model_and_threads_do_not(change, X, y, forced_threads):
    def predictions(**settings):
        return MLPRegressor(**QUICK | settings).fit(X, y).predict(X)

    assert np.array_equal(predictions(**change), predictions(**change, n_jobs=2))
    assert not np.array_equal(predictions(**change), predictions())


def test_a_warm_start_goes_on(X, y):
    model = MLPRegressor(warm_start=True, max_iter=1, random_state=0)
    scores = [model.fit(X, y).score(X, y) for _ in range(12)]
    assert scores[-1] > 0.95 > scores[0]
    assert len(model.loss_curve_) == 12
    with pytest.raises(ValueError, match="cannot change"):
        model.set_params(hidden_layer_sizes=(4,)).fit(X, y)


@pytest.mark.parametrize("step", [1, 20, 300])
def test_a_stream_is_learned_in_pieces_of_any_size(step, rng):
    X = rng.standard_normal((1500, 3)) * [1, 1e3, 1e-3] + 500
    y = X @ [1, 1e-3, 1e3] + rng.normal(0, 0.3, len(X))
    labels = y > np.median(y)
    regressor, classifier = MLPRegressor(random_state=0), MLPClassifier(random_state=0)
    for rows in np.arange(1200).reshape(-1, step):
        regressor.partial_fit(X[rows], y[rows])
        classifier.partial_fit(X[rows], labels[rows], classes=[False, True])
    best = LinearRegression().fit(X, y).score(X[1200:], y[1200:])
    assert regressor.score(X[1200:], y[1200:]) > best - 0.06
    scaled = (X - 500) / X.std(axis=0)
    best = LogisticRegression().fit(scaled, labels).score(scaled[1200:], labels[1200:])
    assert classifier.score(X[1200:], labels[1200:]) > best - 0.05


def test_a_stream_learns_a_category_that_comes_late():
    model = MLPRegressor(random_state=0).partial_fit([["a"], ["b"]] * 150, [0, 1] * 150)
    for _ in range(20):
        model.partial_fit([["a"], ["b"], ["c"], ["d"]] * 50, [0, 1, 2, -1] * 50)
    assert model.predict([["c"], ["d"]]) == pytest.approx([2, -1], abs=0.2)


def test_early_rows_of_a_stream_may_change_a_columns_kind():
    model = MLPRegressor(random_state=0)
    for grade in ["1", "2", "1", "2", "1", *"abab" * 40]:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # while it is mixed
            model.partial_fit({"grade": grade}, 5 * (grade == "a"))
    assert model.predict({"grade": ["a", "b"]}) == pytest.approx([5, 0], abs=1)


_ROWS = [[0.0, 1], [1, 0], [2, 2], [3, 1]]
_BAD_CALLS = {
    "column 1 has infinity at row 0": {"X": [[0, np.inf], *_ROWS[1:]]},
    "rectangular": {"X": [[0], *_ROWS[1:]]},
    "Reshape your data": {"X": [0, 1, 2, 3]},
    "has the list": {"X": {"a": [[1], [2], [3], [4]]}},
    r"shape \(4,\), got \(3,\)": {"y": [0, 1, 0]},
    "y has nan at row 2": {"y": ["a", "b", np.nan, "a"]},
    "continuous": {"y": [0.1, 0.2, 0.3, 0.4]},
    "weights from 0": {"sample_weight": [1, -1, 1, 1]},
    "weight of zero": {"sample_weight": [0, 0, 0, 0]},
    "a pair": {"validation": _ROWS},
    "in the validation set, y has 5": {"validation": (_ROWS, [0, 1, 5, 1])},
}


@pytest.mark.parametrize("message", _BAD_CALLS)
def test_bad_data_is_named_and_changes_nothing(message):
    model = MLPClassifier(**QUICK).fit(_ROWS, [0, 1, 0, 1])
    before = pickle.dumps(model)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(**{"X": _ROWS, "y": [0, 1, 0, 1]} | _BAD_CALLS[message])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("name", MLPClassifier().get_params())
def test_a_bad_parameter_is_named(name):
    with pytest.raises((ValueError, TypeError), match=name):
        MLPClassifier(**{name: "nonsense"}).fit(_ROWS, [0, 1, 0, 1])


def test_too_many_weights_are_refused():
    with pytest.raises(ValueError, match="weights in all"):
        MLPRegressor((5000, 5000), n_networks=900).fit(_ROWS, [0, 1, 0, 1])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_divergence_leaves_the_model_as_it_was(method, X, y):
    model = MLPRegressor(solver="sgd", **QUICK).partial_fit(X, y)
    before = pickle.dumps(model)
    with pytest.raises(annc.DivergenceError, match="learning_rate_init"):
        getattr(model.set_params(learning_rate_init=1e6), method)(X, y)
    assert pickle.dumps(model.set_params(learning_rate_init="auto")) == before


def test_predicting_labels_keeps_no_table_of_probabilities(rng):
    X = rng.normal(size=(50_000, 4))
    model = MLPClassifier((8,), max_iter=1, random_state=0).fit(X[:3000], np.arange(3000) % 1000)
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
