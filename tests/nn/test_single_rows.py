"""Plain arrays take short cuts into the kernels, which must change neither results nor errors."""

import copy
import inspect
import pickle

import numpy as np
import pytest

import annc


@pytest.mark.parametrize("inputs", [1, 3, 16, 37])
@pytest.mark.parametrize("outputs", [1, 2, 5, 40])
def test_rows_read_in_place_predict_as_converted_ones(rng, dtype, inputs, outputs):
    net = annc.Network([inputs, outputs, 7, outputs], dtype=dtype, seed=0)
    X = rng.standard_normal((70, inputs + 2)).astype(dtype)[::-2, 1:-1]
    expected = net.predict(X.astype(X.dtype.newbyteorder()))
    assert np.array_equal(net.predict(X), expected)
    assert np.array_equal([net.predict(row) for row in X], expected)
    assert np.array_equal(net.predict(X[:1]), expected[:1])


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("width", [1, 3, 40])
def test_no_activation_or_zero_weight_hides_an_unusable_input(dtype, bad, width):
    net = annc.Network([21, width, 1], hidden="relu", init=0, dtype=dtype)
    for row, column in (0, 0), (17, 20), (130, 9):
        X = np.zeros((131, 21), dtype)
        X[row, column] = bad
        with pytest.raises(ValueError, match=f"row {row}, column {column}"):
            net.predict(X)
        with pytest.raises(ValueError, match=f"column {column}"):
            net.predict_with_jacobian(X[row])


@pytest.mark.parametrize(
    ("outputs", "output", "y"),
    [(1, "linear", 0.5), (1, "sigmoid", np.float32(1)), (3, "softmax", 2), (2, "tanh", np.ones(2))],
)
def test_a_step_on_an_array_equals_one_on_lists(rng, dtype, outputs, output, y):
    net = annc.Network([5, 70, 9, outputs], output=output, dtype=dtype, seed=0)
    quick = annc.Trainer(net, dropout=0.2, seed=0)
    slow = copy.deepcopy(quick)
    for x in rng.standard_normal((3, 5)):
        assert quick.step(x, y) == slow.step([x.tolist()], [np.ravel(y).tolist()])
    assert np.array_equal(net.parameters, slow.network.parameters)
    assert quick.iterations == 3


@pytest.mark.parametrize(
    ("scale", "y", "complaint"),
    [(np.nan, 0, "NaN"), (1, 3, "class indices"), (1, 0.5, "class indices"), (1e3, 0, "scaling")],
)
def test_a_refused_step_on_an_array_says_why_and_changes_nothing(scale, y, complaint):
    net = annc.Network([2, 3], output="softmax", seed=0)
    trainer, before = annc.Trainer(net), net.parameters
    with pytest.raises(ValueError, match=complaint):
        trainer.step(np.full(2, scale), y)
    assert np.array_equal(net.parameters, before)
    assert trainer.iterations == 0


def test_steps_follow_a_change_of_scaling_and_of_target_form(rng):
    X = rng.normal(50, 20, (30, 3))
    for output, targets in ("linear", X[:, :2] * 100), ("softmax", [1, np.array([0.3, 0.7])] * 15):
        quick = annc.Trainer(annc.Network([3, 4, 2], output=output, seed=0))
        slow = copy.deepcopy(quick)
        for rows, x, y in zip(range(10, 30), X, targets, strict=False):
            for trainer in quick, slow:
                trainer.network.fit_scaling(X[:rows], X[:rows, :2] if output == "linear" else None)
            assert quick.step(x, y) == slow.step([x.tolist()], [np.ravel(y).tolist()])
        assert np.array_equal(quick.network.parameters, slow.network.parameters)


class Doubled(annc.Network):
    def predict(self, X):
        return 2 * super().predict(X)


def test_a_subclass_may_override_predict():
    plain, doubled = (kind([2, 3, 1], seed=0) for kind in (annc.Network, Doubled))
    for X in np.ones(2), np.ones((40, 2)):
        for each in doubled, doubled.copy(), pickle.loads(pickle.dumps(doubled)):
            assert np.array_equal(each.predict(X), 2 * plain.predict(X))


@pytest.mark.parametrize("method", ["predict", "predict_with_jacobian"])
def test_a_network_that_was_never_initialised_raises(method):
    with pytest.raises(AttributeError):
        getattr(annc.Network.__new__(annc.Network), method)(np.ones(2))


def test_the_native_methods_show_their_signatures():
    net = annc.Network([2, 1])
    assert str(inspect.signature(net.predict)) == "(X, *, out=None, threads=None)"
    assert str(inspect.signature(net.predict_with_jacobian)) == "(X, *, out=None)"
    assert np.array_equal(net.predict(X=np.ones(2)), net.predict([1, 1]))
    assert np.array_equal(pickle.loads(pickle.dumps(net.predict))([1, 1]), net.predict([1, 1]))


def test_a_row_may_take_its_own_outputs_whatever_holds_the_jacobian():
    net, x = annc.Network([2, 3, 2], seed=0), np.array([0.5, -1], np.float32)
    expected = net.predict_with_jacobian(x)
    out = x, np.empty((2, 2), np.float32, order="F")
    result = net.predict_with_jacobian(x, out=out)
    for returned, given, right in zip(result, out, expected, strict=True):
        assert returned is given
        assert np.array_equal(given, right)
