"""Losses for counts, costs and quantiles; weights of targets; given gradients; frozen layers."""

import copy
import pickle

import numpy as np
import pytest
from reference import Reference, assert_close, central_differences, softmax
from sklearn import metrics
from sklearn.linear_model import GammaRegressor, PoissonRegressor

import annc

QUANTILES = (0.1, 0.5, 0.8)
# loss: (the output, each target's loss from the outputs and the targets)
FORMULAS = {
    "poisson": ("exp", lambda mu, y: mu - y * np.log(mu)),
    "gamma": ("exp", lambda mu, y: np.log(mu) + y / mu),
    annc.QuantileLoss(QUANTILES): ("linear", lambda f, y: (y - f) * (QUANTILES - 1.0 * (y < f))),
    annc.QuantileLoss(0.9): ("softplus", lambda f, y: (y - f) * (0.9 - (y < f))),
    "squared_error": ("softmax", lambda f, y: (f - y) ** 2 / 2),
    "huber": ("exp", lambda f, y: np.where(abs(f - y) < 1, (f - y) ** 2 / 2, abs(f - y) - 0.5)),
    "cross_entropy": ("softmax", lambda p, y: -y * np.log(p)),
}


def network(output="linear", dtype="float64", sizes=(4, 6, 5, 3), **options):
    return annc.Network(sizes, output=output, dtype=dtype, seed=0, **{"scale": None} | options)


def slopes_of(net, output, loss):
    """By finite differences of a function of the reference's outputs."""
    reference = Reference(net, output=output)

    def value(parameters):
        reference.parameters = parameters
        return loss(reference)

    start = net.parameters.astype(float)
    return value(start), central_differences(value, start)


@pytest.mark.parametrize("loss", FORMULAS, ids=str)
@pytest.mark.parametrize("weighted", ["no", "rows", "targets"])
@pytest.mark.parametrize("rows", [1, 7])
def test_a_step_follows_finite_differences(loss, weighted, rows, dtype, rng):
    (output, formula), X = FORMULAS[loss], rng.normal(size=(rows, 4))
    net, y = network(output, dtype), softmax(rng.normal(size=(rows, 3)))
    weights = {"no": None, "rows": rng.uniform(1, 5, rows), "targets": rng.uniform(1, 5, y.shape)}[
        weighted
    ]
    if weighted != "no" and weights.size > 1:
        weights.flat[1] = 0
    factors = np.ones(rows) if weights is None else weights
    factors = factors.reshape(rows, -1)
    value, slopes = slopes_of(
        net, output, lambda r: (factors * formula(r.predict(X), y)).sum() / rows
    )
    y = np.where(factors > 0, y, np.nan)
    trainer, before = annc.Trainer(net, annc.SGD(1.0), loss=loss), net.parameters
    relative = trainer.gradient(X, y, sample_weight=weights)
    assert relative[0] == pytest.approx(value / factors.mean(), rel=1e-5)
    assert relative[1] == pytest.approx(slopes / factors.mean(), abs=2e-5)
    assert trainer.step(X, y, sample_weight=weights) == pytest.approx(value, rel=1e-5)
    assert before - net.parameters == pytest.approx(slopes, abs=5e-5)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e5])
@pytest.mark.parametrize(
    ("loss", "model"), [("poisson", PoissonRegressor), ("gamma", GammaRegressor)]
)
def test_with_no_hidden_layer_it_is_scikit_learns_linear_model(loss, model, unit, rng):
    X, weights = rng.normal(3, 5, (500, 2)), rng.uniform(0, 2, 500)
    y = rng.gamma(3, np.exp(X @ [0.1, -0.05]))
    expected = model(alpha=0, tol=1e-10).fit(X, y, weights)
    net = annc.Network([2, 1], output="exp", dtype="float64", seed=0)
    annc.Trainer(net, annc.Rprop(), loss=loss).fit(X, unit * y, epochs=150, sample_weight=weights)
    assert net.parameters == pytest.approx(
        [*expected.coef_, expected.intercept_ + np.log(unit)], abs=1e-5
    )
    assert annc.Network.from_weights(net.weights, biases=net.biases, output="exp").predict(
        X
    ) == pytest.approx(pickle.loads(pickle.dumps(net)).predict(X), rel=1e-5)


def test_poisson_and_gamma_are_stable_where_the_output_underflows(dtype):
    net = annc.Network.from_weights([[[1.0]]], output="exp", dtype=dtype)
    loss, gradient = annc.Trainer(net, loss="poisson").gradient([-2000.0], [3.0])
    assert (loss, gradient[1]) == pytest.approx((6000, -3))
    loss, gradient = annc.Trainer(net, loss="gamma").gradient([2000.0], [3.0])
    assert (loss, gradient[1]) == pytest.approx((2000, 1))


def test_quantiles_are_learned_and_saved(rng):
    y, net = rng.exponential(50, 2000), annc.Network([1, 3], seed=0)
    trainer = annc.Trainer(
        net, annc.Adam(0.02), loss=annc.QuantileLoss(list(QUANTILES)), batch_size="full"
    )
    trainer = pickle.loads(pickle.dumps(trainer))
    X, Y = np.zeros((2000, 1)), np.tile(y[:, None], 3)
    trainer.fit(X, Y, epochs=400)
    found = trainer.network.predict(X)
    assert found[0] == pytest.approx(np.quantile(y, QUANTILES), rel=0.05)
    expected = sum(
        metrics.mean_pinball_loss(y, f, alpha=q) for f, q in zip(found.T, QUANTILES, strict=True)
    )
    assert trainer.gradient(X, Y)[0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("optimizer", [annc.Adam(0.03), annc.LevenbergMarquardt()], ids=str)
@pytest.mark.parametrize("batch_size", ["auto", 1])
def test_fit_leaves_out_targets_that_have_no_weight(optimizer, batch_size, rng):
    X = rng.normal(size=(300, 2))
    y, known = X @ [[1, 200], [-1, 300]] + [0, 1e4], rng.random((300, 2)) < 0.6
    batch_size = batch_size if isinstance(optimizer, annc.Adam) else "auto"
    found = []
    for filler in np.nan, -1e9:
        net = annc.Network([2, 2], seed=0)
        trainer = annc.Trainer(net, optimizer, batch_size=batch_size, seed=0)
        trainer.fit(X, np.where(known, y, filler), epochs=40, sample_weight=known)
        found.append(net.predict(X))
    assert np.array_equal(*found)
    assert metrics.r2_score(y, found[0]) > 0.99


def test_a_row_with_no_weight_may_have_no_label(rng):
    X, trainer = rng.normal(size=(2, 4)), annc.Trainer(network("softmax"))
    twin = copy.deepcopy(trainer)
    assert trainer.step(X, [1, np.nan], sample_weight=[2, 0]) == pytest.approx(twin.step(X[0], 1))
    with pytest.raises(ValueError, match="class indices"):
        trainer.step(X, [1, 7], sample_weight=[[1, 1, 1], [0, 1, 0]])


@pytest.mark.parametrize("output", ["linear", "softmax", "exp"])
@pytest.mark.parametrize("rows", [1, 5, 300])
def test_a_given_gradient_is_back_propagated_as_it_is(output, rows, dtype, rng):
    net, X, given = network(output, dtype), rng.normal(size=(rows, 4)), rng.normal(size=(rows, 3))
    _, slopes = slopes_of(net, output, lambda reference: (given * reference.predict(X)).sum())
    before = net.parameters
    assert annc.Trainer(net, annc.SGD(0.01)).step_with_gradient(X, given) is None
    assert (before - net.parameters) / 0.01 == pytest.approx(slopes, abs=1e-3)


@pytest.mark.parametrize("rows", [0, slice(9)])
def test_a_given_gradient_is_in_the_users_units(rows, rng):
    X, y = rng.normal(50, 9, (9, 4)), rng.normal(1e4, 300, (9, 3))
    ours = annc.Trainer(network(scale="auto").fit_scaling(X, y), annc.SGD(0.1, 0.9))
    plain, X, y = copy.deepcopy(ours), X[rows], y[rows]
    for _ in range(3):
        errors = (ours.network.predict(X) - y) / ours.network.scaling.output_scale**2
        ours.step_with_gradient(X, errors / len(np.atleast_2d(X)))
        plain.step(X, y)
    assert_close(ours.network.scaled_parameters, plain.network.scaled_parameters, "float64")


@pytest.mark.parametrize("frozen", [[0], [0, 1], [1], [-1], [0, 2]])
@pytest.mark.parametrize("batch_size", [1, 8])
def test_frozen_layers_keep_their_bits_and_the_others_learn_as_usual(
    frozen, batch_size, dtype, rng
):
    X, y, net = rng.normal(size=(8, 4)), rng.normal(size=(8, 3)), network(dtype=dtype)
    is_free = np.repeat([layer not in np.mod(frozen, 3) for layer in range(3)], [30, 35, 18])
    optimizer, reference, before = (
        annc.Adam(0.01, l2=0.1, weight_decay=0.1),
        Reference(net),
        net.parameters,
    )
    trainer = annc.Trainer(
        net, optimizer, batch_size=batch_size, shuffle=False, frozen=frozen, ema_decay=0.5
    )
    assert np.array_equal(trainer.gradient(X, y)[1] != 0, is_free)
    trainer = pickle.loads(pickle.dumps(trainer))
    trainer.fit(X, y, epochs=1)
    for rows in np.arange(8).reshape(-1, batch_size):
        reference.step(optimizer, X[rows], y[rows])
        reference.parameters = np.where(is_free, reference.parameters, before)
    assert_close(trainer.network.parameters, reference.parameters, dtype, 10)
    for each in trainer.network, trainer.averaged_network:
        assert np.array_equal(each.parameters[~is_free], before[~is_free])


@pytest.mark.parametrize(
    "optimizer", [annc.Adam(0.01), annc.Rprop(), annc.LevenbergMarquardt()], ids=str
)
@pytest.mark.parametrize("layer", [0, 2])
def test_fitting_a_scaling_leaves_a_frozen_layer_alone(optimizer, layer, rng):
    X, net = rng.normal(5, 3, (50, 4)), network(scale="auto")
    before = net.weights[layer], net.biases[layer]
    loss = annc.Trainer(net, optimizer, frozen=[layer]).fit(X, X[:, :3] * 9, epochs=9).loss
    assert loss[-1] < loss[0]
    assert np.array_equal(np.vstack(before), np.vstack([net.weights[layer], net.biases[layer]]))


_X = np.ones((2, 4))
_BAD_CALLS = {
    "non-negative values for loss='poisson', got -1": ("poisson", "step", [[1, 1, -1]] * 2, {}),
    "positive values for loss='gamma', got 0": ("gamma", "fit", [[1, 0, 1]] * 2, {"epochs": 1}),
    "y has NaN at row 1": ("gamma", "step", [[0] * 3, [np.nan] * 3], {"sample_weight": [0, 1]}),
    "gradient has NaN at row 0, column 2": ("auto", "step_with_gradient", [[1, 1, np.nan]] * 2, {}),
    r"gradient must have shape \(2, 3\)": ("auto", "step_with_gradient", [1, 1], {}),
    r"shape \(2,\) or \(2, 3\)": ("auto", "step", [[1] * 3] * 2, {"sample_weight": [[1, 1]] * 2}),
    "weights from 0": ("auto", "step", [[1] * 3] * 2, {"sample_weight": [1, np.nan]}),
}


@pytest.mark.parametrize("message", _BAD_CALLS)
def test_bad_values_are_named_and_change_nothing(message):
    loss, method, y, options = _BAD_CALLS[message]
    trainer = annc.Trainer(network("exp", scale="auto"), loss=loss)
    before = pickle.dumps(trainer)
    with pytest.raises(ValueError, match=message):
        getattr(trainer, method)(_X, y, **options)
    assert pickle.dumps(trainer) == before


def test_bad_settings_are_named():
    for quantile in 0, 1, np.nan, "0.5", [], [0.5, 2]:
        with pytest.raises((ValueError, TypeError), match="quantile must be"):
            annc.QuantileLoss(quantile)
    for frozen in [3], [-4], 0, "0", [0.0], [True], [0, 1, 2]:
        with pytest.raises((ValueError, TypeError), match="frozen must be"):
            annc.Trainer(network(), frozen=frozen)
    with pytest.raises(ValueError, match="each of the 3 outputs"):
        annc.Trainer(network(), loss=annc.QuantileLoss([0.1, 0.9]))
    with pytest.raises(ValueError, match="needs an exp output"):
        annc.Trainer(network(), loss="poisson")
    for options in {"dropout": 0.1}, {"optimizer": annc.LevenbergMarquardt()}:
        with pytest.raises(ValueError, match="cannot be used with"):
            annc.Trainer(network(), **options).step_with_gradient(_X, _X[:, :3])
