"""The perceptron against Table 6.3, exact arithmetic and a naive loop."""

import itertools
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

from annc import Perceptron

ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]
AND, OR, XOR = [0, 0, 0, 1], [0, 1, 1, 1], [0, 1, 1, 0]
# actual output, error, w1 and w2 afterwards
TABLE_6_3 = [
    [(0, 0, 0.3, -0.1), (0, 0, 0.3, -0.1), (1, -1, 0.2, -0.1), (0, 1, 0.3, 0.0)],
    [(0, 0, 0.3, 0.0), (0, 0, 0.3, 0.0), (1, -1, 0.2, 0.0), (1, 0, 0.2, 0.0)],
    [(0, 0, 0.2, 0.0), (0, 0, 0.2, 0.0), (1, -1, 0.1, 0.0), (0, 1, 0.2, 0.1)],
    [(0, 0, 0.2, 0.1), (0, 0, 0.2, 0.1), (1, -1, 0.1, 0.1), (1, 0, 0.1, 0.1)],
    [(0, 0, 0.1, 0.1), (0, 0, 0.1, 0.1), (0, 0, 0.1, 0.1), (1, 0, 0.1, 0.1)],
]


def naive_neurons(X, y, weights, thresholds, step, epochs):
    """Yields (weights, thresholds) after each iteration, in whatever arithmetic it is given."""
    for _ in range(epochs):
        mistakes = 0
        for x, target in zip(X, y, strict=True):
            scores = x @ weights - thresholds
            if np.ndim(scores):
                error = np.eye(len(scores))[target] - np.eye(len(scores))[scores.argmax()]
            else:
                error = target - int(scores >= 0)
            mistakes += np.any(error)
            weights = weights + step * np.multiply.outer(x, error)
            thresholds = thresholds - step * error
            yield weights, thresholds
        if not mistakes:
            return


def test_table_6_3(simd):
    model = Perceptron(learn_threshold=False)
    model.fit(ROWS, AND, initial_weights=[0.3, -0.1], initial_threshold=0.2, trace=True)
    trace = model.trace_
    table = np.column_stack([trace.outputs, trace.errors, trace.weights])
    np.testing.assert_allclose(table, np.reshape(TABLE_6_3, (20, 4)), atol=1e-15)
    assert (model.converged_, model.n_iter_, model.threshold_) == (True, 5, 0.2)
    assert model.predict(ROWS).tolist() == AND
    assert " ".join(str(trace).splitlines()[4].split()) == "1 1 1 1 0.2 -0.1 0 1 0.3 0 0.2"


@pytest.mark.parametrize("y", [AND, OR])
@pytest.mark.repetitive
def test_ties_fall_as_in_exact_arithmetic(simd, y):
    for start in itertools.product([Fraction(n, 10) for n in range(-5, 6)], repeat=3):
        exact = naive_neurons(np.array(ROWS), y, np.array(start[:2]), start[2], Fraction(1, 10), 99)
        *earlier, (weights, threshold) = exact
        model = Perceptron().fit(ROWS, y, initial_weights=start[:2], initial_threshold=start[2])
        assert 4 * model.n_iter_ == len(earlier) + 1
        assert [*model.weights_, model.threshold_] == pytest.approx([*weights, threshold])
        assert model.predict(ROWS).tolist() == y


@given(st.integers(1, 40), st.integers(6, 300), st.integers(2, 5), st.booleans(), st.booleans())
def test_it_follows_a_naive_loop(simd, inputs, rows, classes, sign, shuffle):
    rng = np.random.default_rng([inputs, rows])
    X, y = rng.standard_normal((rows, inputs)), np.arange(rows) % classes
    shape = () if classes == 2 else (classes,)
    weights, threshold = rng.random((inputs, *shape)), rng.random(shape)
    settings = {"activation": "sign" if sign else "step", "shuffle": shuffle, "random_state": 0}
    traced, plain = (
        Perceptron(pocket=False, max_iter=1, **settings).fit(
            X, y, initial_weights=weights, initial_threshold=threshold, trace=trace
        )
        for trace in (True, False)
    )
    order = [X[:, 0].tolist().index(x) for x in traced.trace_.inputs[:, 0]]
    assert sorted(order) == list(range(rows))
    expected = list(naive_neurons(X[order], y[order], weights, threshold, 0.1 * (1 + sign), 1))
    np.testing.assert_allclose(traced.trace_.weights, [w for w, _ in expected], atol=1e-12)
    np.testing.assert_allclose(traced.trace_.thresholds, [t for _, t in expected], atol=1e-12)
    assert np.array_equal(plain.weights_, traced.trace_.weights[-1])
    assert set(np.unique(traced.trace_.desired)) == {-sign, 1}
    scores = X @ plain.coef_.T + plain.intercept_
    np.testing.assert_allclose(plain.decision_function(X), scores.squeeze(), atol=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_xor_ends_unconverged_with_three_rows_right(seed):
    model = Perceptron(random_state=seed).fit(ROWS, XOR, trace=True)
    assert (model.converged_, model.n_iter_) == (False, 1000)
    seen = model.trace_.thresholds <= (model.trace_.weights @ np.transpose(ROWS)).T
    assert model.score(ROWS, XOR) >= (seen.T == XOR).mean(axis=1).max()


@pytest.mark.parametrize("rows", [200, 3000, 70_000])
def test_the_pocket_beats_every_epochs_last_weights(rng, rows):
    X = rng.standard_normal((rows, 3))
    y = X[:, 0] + rng.standard_normal(rows) > 0
    latest = Perceptron(random_state=0, shuffle=True)
    scores = [latest.partial_fit(X, y).score(X, y) for _ in range(8)]
    assert Perceptron(random_state=0, shuffle=True, max_iter=8).fit(X, y).score(X, y) >= max(scores)
    unpocketed = Perceptron(random_state=0, shuffle=True, max_iter=8, pocket=False).fit(X, y)
    assert np.array_equal(unpocketed.weights_, latest.weights_)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("scale", [1e-200, 1, 1e100])
def test_close_calls_fall_the_same_way_with_and_without_sketches(simd, rng, classes, scale):
    """Rows that differ only in bits which a sketch drops. partial_fit makes no sketches."""
    X = scale * (rng.integers(-1, 2, (60, 5)) + 1e-8 * rng.standard_normal((60, 5)))
    y = rng.integers(classes, size=60)
    settings = {"pocket": False, "learn_threshold": False}
    start = {"initial_weights": np.zeros(5 if classes == 2 else (5, 4)), "initial_threshold": 0}
    whole = Perceptron(max_iter=9, **settings).fit(X, y, **start)
    pieces = Perceptron(max_iter=1, **settings).fit(X, y, **start)
    for _ in range(8):
        pieces.partial_fit(X, y)
    np.testing.assert_array_equal(whole.weights_, pieces.weights_)


@pytest.mark.parametrize(
    "names", [["b", "c", "a"], [7, -1, 3], [0.5, 1.5, 1.5], [True, False, False]]
)
def test_any_labels_and_classes_in_a_row(names):
    X, y = [[0], [1], [5], [6], [10], [11]], np.repeat(names, 2)
    model = Perceptron(random_state=0).fit(X, y)
    assert model.converged_
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), y)


def test_rows_one_at_a_time_equal_an_epoch():
    whole = Perceptron(random_state=0, max_iter=1, pocket=False).fit(ROWS, XOR)
    streamed = Perceptron(random_state=0)
    for row, label in zip(ROWS, XOR, strict=True):
        streamed.partial_fit([row], [label], classes=[0, 1])
    assert np.array_equal(streamed.weights_, whole.weights_)


def test_a_frames_columns_are_matched_by_name():
    frame = pd.DataFrame(ROWS, columns=["a", "b"])
    model = Perceptron(random_state=0).fit(frame, frame["a"])
    assert model.predict(frame[["b", "a"]]).tolist() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="lacks the column 'a'"):
        model.predict(frame[["b"]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.fit([[0, 1], [np.nan, 1]], [0, 1]), "NaN at row 1, column 0"),
        (lambda p: p.predict([[0, np.inf]]), "infinity at row 0, column 1"),
        (lambda p: p.fit([[1e200, 1], [1e200, 1]], [0, 1]), "overflows"),
        (lambda p: p.fit(ROWS, [0, 1, np.nan, 1]), "y has nan at row 2"),
        (lambda p: p.fit(ROWS, ["a", "b", None, "a"]), "y has None at row 2"),
        (lambda p: p.fit(ROWS, [1] * 4), "at least 2 classes"),
        (lambda p: p.fit(ROWS, [0, 1]), "one label for each row"),
        (lambda p: p.fit(ROWS, OR, initial_weights=[1]), "initial_weights must have shape"),
        (lambda p: p.fit(ROWS, OR, initial_threshold=np.nan), "initial_threshold has NaN"),
        (lambda p: p.partial_fit(ROWS, [0, 1, 2, 1]), "y has 2 at row 2, which is not among"),
        (lambda p: p.partial_fit(ROWS, list("abab")), "y has a at row 0, which is not among"),
        (lambda p: p.fit(np.ones((4000, 9000), bool), AND * 1000, trace=True), "a trace may hold"),
        (lambda _: Perceptron(learning_rate=2).fit(ROWS, OR), "learning_rate must be"),
        (lambda _: Perceptron(activation="tanh").fit(ROWS, OR), "activation must be"),
        (lambda _: Perceptron().predict(ROWS), "not fitted"),
    ],
)
def test_bad_input_changes_nothing(call, message):
    model = Perceptron(random_state=0).fit(ROWS, AND)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        call(model)
    assert pickle.dumps(model) == before


@pytest.mark.filterwarnings("ignore:.*does not inherit from")
@pytest.mark.repetitive
def test_scikit_learns_checks():
    results = check_estimator(Perceptron(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40
