"""Rprop and Levenberg-Marquardt."""

import copy
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import SMOOTH, Reference, assert_close, central_differences

import annc

OPTIMIZERS = [annc.Rprop(), annc.LevenbergMarquardt(), annc.LevenbergMarquardt(bayesian=True)]


@pytest.mark.parametrize("rows", [1, 100])
def test_rprop_follows_a_naive_one(simd, data, rows):
    X, y = (each[:rows] for each in data)
    net = annc.Network([3, 9, 2], dtype="float64", scale=None, seed=0)
    reference = Reference(net)
    steps, last = np.full(len(net.parameters), 0.02), 0
    for _ in range(25):
        gradient = reference.gradient(X, y) + 0.01 * reference.is_weight * reference.parameters
        turn = gradient * last
        steps = np.clip(steps * np.select([turn > 0, turn < 0], [1.2, 0.5], 1), 0.004, 0.05)
        last = np.where(turn < 0, 0, gradient)
        reference.parameters = reference.parameters - np.sign(last) * steps
    optimizer = annc.Rprop(0.02, min_step=0.004, max_step=0.05, l2=0.01)
    assert annc.Trainer(net, optimizer).fit(X, y, epochs=25).iterations == 25
    assert_close(net.parameters, reference.parameters, "float64")


def test_rprop_learns_in_each_build(dtype, data):
    net = annc.Network([3, 9, 2], dtype=dtype, seed=0)
    assert annc.Trainer(net, annc.Rprop()).fit(*data, epochs=300).loss[-1] < 0.01


@given(
    sizes=st.lists(st.integers(1, 11), min_size=2, max_size=4),
    rows=st.sampled_from([1, 2, 13, 150]),
    hidden=st.sampled_from(SMOOTH),
    output=st.sampled_from(["linear", "sigmoid", "softmax"]),
    l2=st.sampled_from([0, 0.1]),
    threads=st.sampled_from([1, 2]),
)
def test_marquardt_step_solves_the_normal_equations(
    simd, forced_threads, sizes, rows, hidden, output, l2, threads
):
    sizes[-1] += output == "softmax"
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((rows, sizes[0])), rng.dirichlet([1] * sizes[-1], rows)
    weights = rng.uniform(0.1, 2, rows)
    net = annc.Network(sizes, hidden=hidden, output=output, dtype="float64", scale=None, seed=0)
    reference, start = Reference(net, hidden, output), net.parameters
    roots = np.sqrt(weights / weights.mean())[:, None]

    def errors(parameters):
        reference.parameters = parameters
        return (roots * (y - reference.predict(X))).ravel()

    optimizer = annc.LevenbergMarquardt(mu=0.1, l2=l2)
    trainer = annc.Trainer(net, optimizer, loss="squared_error", threads=threads)
    result = trainer.fit(X, y, epochs=1, sample_weight=weights)
    J, penalty = -central_differences(errors, start), rows * l2 * reference.is_weight
    damped = J.T @ J + np.diag(penalty + 1 / result.learning_rate[0])
    change = np.linalg.solve(damped, J.T @ errors(start) - penalty * start)
    np.testing.assert_allclose(net.parameters, start + change, atol=1e-6)
    assert result.sse[0] == pytest.approx(np.sum(errors(net.parameters) ** 2) * weights.mean())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.repetitive
def test_marquardt_fits_precisely(rng, dtype):
    X = rng.uniform(-1, 1, (2000, 3))
    y = np.sin(3 * X[:, 0]) * X[:, 1] + X[:, 2] ** 2
    net = annc.Network([3, 20, 1], dtype=dtype, seed=0)
    result = annc.Trainer(net, annc.LevenbergMarquardt()).fit(X, y, epochs=200)
    assert np.all(np.diff(result.sse) < 0)
    assert np.sqrt(np.mean((net.predict(X)[:, 0] - y) ** 2)) < 0.001


def test_marquardt_converges_and_then_takes_new_data(rng):
    X, y = rng.standard_normal((50, 2)), rng.standard_normal(50)
    net = annc.Network([2, 1], seed=0)
    trainer = annc.Trainer(net, annc.LevenbergMarquardt())
    for targets in y, -y:
        assert trainer.fit(X, targets, epochs=100).stop_reason == "converged"
        best = np.linalg.lstsq(np.c_[X, np.ones(50)], targets)[0]
        np.testing.assert_allclose(net.parameters, best, atol=1e-3)
        trainer.learning_rate = 1e-10
    with pytest.warns(UserWarning, match="not reached"):
        again = trainer.fit(X, -y, epochs=5, target_sse=0.1)
    assert (again.epochs, again.best_epoch, again.stop_reason) == (0, 0, "converged")
    assert "epochs=0" in repr(again)


def test_marquardt_with_fewer_rows_than_weights(data):
    X, y = (each[:4] for each in data)
    net = annc.Network([3, 30, 2], dtype="float64", seed=0)
    annc.Trainer(net, annc.LevenbergMarquardt()).fit(X, y, epochs=500)
    np.testing.assert_allclose(net.predict(X), y, atol=1e-10)


def test_marquardt_uses_the_scaling(data):
    X, y = 1e5 + 300 * data[0], 1e6 + 1e3 * data[1]
    net = annc.Network([3, 9, 2], seed=0)
    result = annc.Trainer(net, annc.LevenbergMarquardt()).fit(X, y, epochs=50)
    assert result.sse[-1] == pytest.approx(np.sum((net.predict(X) - y) ** 2), rel=1e-3)
    assert result.sse[-1] < 1e-3 * np.sum((y - y.mean(axis=0)) ** 2)


def test_bayesian_penalty_stops_overfitting():
    grid, errors = np.linspace(-1, 1, 200)[:, None], {False: [], True: []}
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-1, 1, (30, 1))
        y = np.sin(6 * X) + 0.2 * rng.standard_normal((30, 1))
        for bayesian, found in errors.items():
            net = annc.Network([1, 20, 1], seed=seed)
            annc.Trainer(net, annc.LevenbergMarquardt(bayesian=bayesian)).fit(X, y, epochs=150)
            found.append(np.std(net.predict(grid) - np.sin(6 * grid)))
    assert max(errors[True]) < 0.2 < np.mean(errors[False])


def test_marquardt_memory_does_not_grow_with_the_rows(net, rng):
    X, y = rng.standard_normal((100_000, 3)), rng.standard_normal((100_000, 2))
    trainer = annc.Trainer(net, annc.LevenbergMarquardt())
    tracemalloc.start()
    trainer.fit(X, y, epochs=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 500_000


@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=repr)
class TestEitherOptimizer:
    def test_continues_across_fits_copies_and_steps(self, net, data, optimizer):
        whole = annc.Trainer(net.fit_scaling(*data), optimizer)
        pieces = copy.deepcopy(whole)
        whole.fit(*data, epochs=7)
        pieces.fit(*data, epochs=3)
        pieces = copy.deepcopy(pieces)
        pieces.step(*data)
        pieces.fit(*data, epochs=3)
        assert pieces.iterations == whole.iterations == 7
        np.testing.assert_array_equal(pieces.network.parameters, net.parameters)

    def test_rows_of_zero_weight_do_not_count(self, data, optimizer):
        (X, y), weights = data, np.repeat([1, 0], 50)
        nets = [annc.Network([3, 5, 2], scale=None, seed=0) for _ in range(2)]
        for net, targets in zip(nets, [y, np.r_[y[:50], 9 - y[50:]]], strict=True):
            result = annc.Trainer(net, optimizer).fit(X, targets, epochs=9, sample_weight=weights)
            assert result.loss[-1] < result.loss[0]
        np.testing.assert_array_equal(nets[0].parameters, nets[1].parameters)

    def test_patience_restores_the_best_epoch(self, net, data, rng, optimizer):
        X, y = data[0], data[1] + rng.standard_normal((100, 2))
        result = annc.Trainer(net, optimizer).fit(
            X[:30], y[:30], epochs=500, validation=(X[30:], y[30:]), patience=4
        )
        assert result.stop_reason == "patience"
        loss, _ = annc.Trainer(net).gradient(X[30:], y[30:])
        assert loss == pytest.approx(result.validation_loss.min())

    @pytest.mark.parametrize(
        "setting", [{"batch_size": 8}, {"dropout": 0.1}, {"schedule": annc.AdaptiveRate()}]
    )
    def test_refuses_what_it_cannot_honour(self, net, optimizer, setting):
        with pytest.raises(ValueError, match=next(iter(setting))):
            annc.Trainer(net, optimizer, **setting)

    def test_a_failed_step_changes_nothing(self, net, optimizer):
        before = net.parameters
        with pytest.raises(ValueError, match="NaN at row 0, column 1"):
            annc.Trainer(net, optimizer).step([0, np.nan, 0], [1, 1])
        np.testing.assert_array_equal(net.parameters, before)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: annc.Rprop(increase=1), "increase"),
        (lambda: annc.Rprop(1, max_step=0.5), "max_step"),
        (lambda: annc.LevenbergMarquardt(mu=1e11), "max_mu"),
        (lambda: annc.LevenbergMarquardt(increase=1 + 1e-12), "increase"),
        (lambda: annc.LevenbergMarquardt(bayesian=True, l2=1), "not both"),
        (lambda: annc.Trainer(annc.Network([784, 64, 1]), OPTIMIZERS[1]), "50,305 parameters"),
        (lambda: annc.Trainer(annc.Network([2, 1]), OPTIMIZERS[1], loss="huber"), "squared_error"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(ValueError, match=message):
        make()
