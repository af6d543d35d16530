"""Each member of a population does what it would do alone."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import annc
from annc import Population, Trainer
from annc._nn.activations import ACTIVATIONS

# In lanes, with a group that is not full; and by the ordinary kernels.
SHAPES = {"lanes": (19, [3, 7, 5, 2]), "wide": (3, [3, 50, 45, 2])}
each_layout = pytest.mark.parametrize(("count", "sizes"), SHAPES.values(), ids=SHAPES)


def close(expected, dtype="float64"):
    tolerance = 2e-4 if dtype == "float32" else 1e-9
    return pytest.approx(np.array(expected), rel=tolerance, abs=tolerance)


def own(array, member, dimensions=2):
    return array[member] if np.ndim(array) > dimensions else array


def check_fit(nets, X, y, optimizer, weights=None, epochs=3, **settings):
    alone, trainer = list(nets), Trainer(nets, optimizer, seed=1, **settings)
    trainer.learning_rate = rates = trainer.learning_rate * np.linspace(0.5, 1, len(nets))
    result = trainer.fit(X, y, epochs=epochs, sample_weight=weights)
    assert result.loss.shape == (epochs, len(nets))
    for member in 0, 1, len(nets) - 1:
        single = Trainer(alone[member], optimizer, seed=1, **settings)
        single.learning_rate = rates[member]
        given = own(X, member), own(y, member)
        expected = single.fit(*given, epochs=epochs, sample_weight=own(weights, member))
        for name in "loss", "sse", "learning_rate":
            assert getattr(result, name)[:, member] == close(getattr(expected, name), nets.dtype)
        assert nets.parameters[member] == close(alone[member].parameters, nets.dtype)
        averaged = trainer.averaged_network[member].parameters
        assert averaged == close(single.averaged_network.parameters, nets.dtype)
        assert trainer.iterations == single.iterations


@given(
    count=st.integers(1, 40),
    sizes=st.lists(st.integers(1, 34), min_size=2, max_size=4),
    rows=st.integers(1, 40),
    hidden=st.sampled_from(["relu", "tanh", "step"]),
    is_shared=st.booleans(),
)
def test_predictions(count, sizes, rows, hidden, is_shared, dtype):
    nets = Population(count, sizes, hidden=hidden, dtype=dtype, seed=0)
    X = np.random.default_rng(0).normal(
        size=(rows, sizes[0]) if is_shared else (count, rows, sizes[0])
    )
    expected = [net.predict(own(X, member)) for member, net in enumerate(nets)]
    assert nets.predict(X).dtype == dtype
    assert nets.predict(X) == close(expected, dtype)
    nets.parameters = flat = nets.parameters[::-1]
    assert np.array_equal([each.parameters for each in nets], flat)


@pytest.mark.parametrize("output", ACTIVATIONS)
def test_every_activation(output, data):
    nets = Population(17, [3, 4], output=output, dtype="float64", seed=0)
    assert nets.predict(data[0]) == close([net.predict(data[0]) for net in nets])
    assert nets.predict(data[0][0]) == close([net.predict(data[0][0]) for net in nets])


@each_layout
@pytest.mark.parametrize("batch_size", [1, 7, 50])
@pytest.mark.parametrize(
    "optimizer",
    [annc.SGD(0.01, l2=0.1), annc.SGD(0.003, 0.8, True), annc.Adam(weight_decay=0.3)],
    ids=["sgd", "nesterov", "adam"],
)
def test_optimizers(count, sizes, batch_size, optimizer, data, dtype):
    check_fit(
        Population(count, sizes, dtype=dtype, seed=0), *data, optimizer, batch_size=batch_size
    )


@each_layout
@pytest.mark.parametrize("batch_size", [1, 40])
@pytest.mark.parametrize(
    "settings",
    [
        {"dropout": 0.3},
        {"ema_decay": 0.9, "frozen": [1]},
        {"frozen": [0, 1], "shuffle": False},
        {"schedule": annc.TriangularRate(4)},
        {"schedule": annc.CosineRate(4), "loss": "huber"},
        {"loss": annc.QuantileLoss([0.1, 0.7])},
    ],
    ids=str,
)
def test_settings(count, sizes, batch_size, settings, data):
    nets = Population(count, sizes, hidden="silu", dtype="float64", seed=0)
    check_fit(nets, *data, annc.SGD(0.01, 0.5), batch_size=batch_size, **settings)


@each_layout
def test_rprop(count, sizes, data):
    optimizer = annc.Rprop(min_step=0.004, max_step=0.011)
    check_fit(Population(count, sizes, dtype="float64", seed=0), *data, optimizer, epochs=6)


@each_layout
@pytest.mark.parametrize("weighing", [None, "rows", "targets", "members"])
@pytest.mark.parametrize(
    ("output", "loss"),
    [
        ("softmax", "labels"),
        ("softmax", "cross_entropy"),
        ("softmax", "squared_error"),
        ("sigmoid", "cross_entropy"),
        ("sigmoid", "absolute_error"),
        ("exp", "poisson"),
        ("exp", "gamma"),
    ],
)
def test_losses_and_weights(count, sizes, output, loss, weighing, rng, simd):
    X, y = rng.normal(size=(37, 3)), rng.dirichlet([1, 1], 37)
    shape = {"rows": 37, "targets": (37, 2), "members": (count, 37, 2)}.get(weighing)
    weights = shape and rng.integers(3, size=shape)
    if loss == "labels":
        y, loss = y.argmax(axis=1), "auto"
    nets = Population(count, sizes, output=output, dtype="float64", seed=0)
    check_fit(nets, X, y, annc.SGD(0.05), weights, loss=loss, batch_size=20)


def test_cross_entropy_of_many_classes(rng, dtype):
    nets = Population(16, [2, 300], output="softmax", dtype=dtype, seed=0)
    X, y = rng.normal(size=(9, 2)) * np.geomspace(0.1, 90, 9)[:, None], rng.integers(300, size=9)
    expected = [Trainer(net).gradient(X, y)[0] for net in nets]
    assert Trainer(nets).gradient(X, y)[0] == pytest.approx(
        expected, rel=1e-6 if dtype == "float32" else 1e-13
    )


@each_layout
@pytest.mark.parametrize("is_initial", [True, False])
def test_each_member_has_its_own_data_and_units(count, sizes, is_initial, rng, simd):
    z, units = rng.normal(size=(count, 60, 3)), np.geomspace(1, 1e5, count)[:, None, None]
    X, y = (z + 5) * units, z[..., :2] * units[::-1]
    nets = Population(count, sizes, dtype="float64", seed=0)
    if not is_initial:
        nets.parameters = nets.parameters / units[..., 0]
    check_fit(nets, X, y, annc.SGD(0.01))
    for rows in X, X[0]:
        assert nets.predict(rows) == close(
            [net.predict(own(rows, i)) for i, net in enumerate(nets)]
        )
    twin = Population.from_networks(nets)
    assert np.array_equal(twin.predict(X), nets.predict(X))
    check_fit(twin, X[0], y, annc.Adam())


@pytest.mark.parametrize("count", [2, 17])
def test_members_with_and_without_a_scaling(count, data):
    networks = [annc.Network([3, 4, 2], seed=seed) for seed in range(count)]
    networks[1].fit_scaling(data[0], data[1] + 1e9)
    predicted = Population.from_networks(networks).predict(data[0])
    assert predicted == pytest.approx(
        np.array([net.predict(data[0]) for net in networks]), abs=1e-5, rel=0
    )


@each_layout
def test_steps_and_gradients(count, sizes, rng, simd):
    nets = Population(count, sizes, dtype="float64", seed=0)
    X, y = 1e3 * rng.normal(size=(count, 20, 3)), 50 + rng.normal(size=(20, 2))
    with pytest.raises(ValueError, match="fit_scaling"):
        Trainer(nets).step(X, y)
    nets.fit_scaling(X, y)
    weights, outside = rng.random((count, 20)), rng.normal(size=(count, 20, 2))

    def run(model, member=slice(None)):
        trainer = Trainer(model, annc.Adam(l2=0.1), frozen=[1])
        found = [trainer.step(X[member], y, sample_weight=weights[member])]
        trainer.step_with_gradient(X[member], outside[member])
        found += trainer.gradient(X[member], y, scaled=True)
        return [*found, *trainer.gradient(X[member], y), model.parameters]

    alone = run(nets[-1], -1)
    for together, expected in zip(run(nets), alone, strict=True):
        assert together[-1] == close(expected)


@each_layout
@pytest.mark.filterwarnings("ignore:target_sse")
@pytest.mark.parametrize("rule", ["patience", "target"])
def test_each_member_stops_by_itself(count, sizes, rule, data, rng):
    X, y = data[0][:20], data[1][:20] + rng.normal(size=(20, 2)) * (rule == "patience")
    stopping = {"patience": 3, "validation": data} if rule == "patience" else {"target_sse": 3}
    nets = Population(count, sizes, dtype="float64", seed=0)
    alone = list(nets)
    result = Trainer(nets, annc.Adam(0.01), batch_size=4, seed=0).fit(X, y, epochs=40, **stopping)
    assert len(set(result.member_epochs)) > 1
    for member, net in enumerate(alone):
        expected = Trainer(net, annc.Adam(0.01), batch_size=4, seed=0).fit(
            X, y, epochs=40, **stopping
        )
        assert result.member_epochs[member] == expected.epochs
        assert result.best_epoch[member] == expected.best_epoch
        assert result.stop_reason[member] == expected.stop_reason
        assert result.loss[-1, member] == close(expected.loss[-1])
        assert result.validation_loss[: expected.epochs, member] == close(expected.validation_loss)
        assert nets.parameters[member] == close(net.parameters)


@each_layout
def test_one_that_diverges_is_reported_and_stops_no_other(count, sizes, data, dtype):
    nets = Population(count, sizes, hidden="relu", dtype=dtype, scale=None, seed=0)
    calm, start = nets.copy(), nets.parameters
    Trainer(calm, annc.SGD(0.01), seed=0).fit(*data, epochs=1100 if count > 3 else 9)
    trainer = Trainer(nets, annc.SGD(), seed=0)
    trainer.learning_rate = np.where(is_wild := np.arange(count) == 1, 1e3, 0.01)
    with pytest.warns(UserWarning, match=rf"1 of {count} members diverged \(1\)"):
        result = trainer.fit(*data, epochs=1100 if count > 3 else 9)
    assert np.array_equal(result.diverged, is_wild)
    assert np.array_equal(np.isinf(result.loss[-1]), is_wild)
    assert np.array_equal(nets.parameters, np.where(is_wild[:, None], start, calm.parameters))

    trainer.learning_rate = np.where(is_wild, 1e308, 0.01)
    with pytest.warns(UserWarning, match="were not changed"):
        assert np.array_equal(np.isinf(trainer.step(data[0] * 90, data[1])), is_wild)
    assert np.array_equal(
        (nets.parameters == np.where(is_wild[:, None], start, calm.parameters)).all(1), is_wild
    )


@pytest.mark.parametrize(("count", "sizes"), [(70, [3, 5, 2]), SHAPES["wide"]])
def test_threads_change_no_bit(count, sizes, data, forced_threads, simd):
    found = []
    for threads in 1, 3:
        nets = Population(count, sizes, seed=0)
        result = Trainer(nets, threads=threads, seed=0).fit(*data, epochs=2, validation=data)
        found.append((result.validation_loss, nets.predict(data[0], threads=threads)))
    assert all(map(np.array_equal, *found, strict=True))


@each_layout
def test_a_copy_of_a_trainer_goes_on_alike(count, sizes, data):
    trainer = Trainer(Population(count, sizes), schedule=annc.CosineRate(5), dropout=0.1)
    trainer.learning_rate = np.linspace(0.001, 0.01, count)
    seen = []
    trainer.fit(*data, epochs=9, callback=lambda result: seen.append(result) or len(seen) == 2)
    assert [each.loss.shape for each in seen] == [(1, count), (2, count)]
    twins = copy.deepcopy(trainer), pickle.loads(pickle.dumps(trainer))
    expected = trainer.fit(*data, epochs=2).loss
    assert all(np.array_equal(each.fit(*data, epochs=2).loss, expected) for each in twins)
    assert isinstance(trainer, Trainer)
    assert repr(trainer).startswith(f"Trainer(Population({count}, {sizes}")


def with_nan(shape, place):
    array = np.zeros(shape)
    array[place] = np.nan
    return array


ROWS, TARGETS = np.zeros((5, 3)), np.zeros((5, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: Population(0, [2, 1]), "count must be"),
        (lambda t: Population(10**9, [2, 1]), "count must be small enough"),
        (lambda t: Population.from_networks([]), "empty"),
        (
            lambda t: Population.from_networks([t.network[0], annc.Network([1, 1])]),
            r"networks\[1\]",
        ),
        (lambda t: t.network[20], "no member 20"),
        (lambda t: t.network.predict(np.zeros((4, 5, 3))), r"\(20, rows, 3\)"),
        (
            lambda t: t.network.predict(with_nan((20, 5, 3), (7, 2, 1))),
            "member 7, X has NaN at row 2",
        ),
        (lambda t: setattr(t.network, "parameters", with_nan((20, 8), 3)), "NaN at row 3"),
        (lambda t: setattr(t, "learning_rate", [0.1, 0.2]), r"shape \(20,\)"),
        (lambda t: setattr(t, "learning_rate", np.arange(20)), "positive"),
        (lambda t: t.fit(ROWS, with_nan((20, 5, 2), 9), epochs=1), "member 9, y has NaN"),
        (lambda t: t.fit(ROWS + 1e300, TARGETS, epochs=1), "overflows"),
        (lambda t: t.fit(ROWS, np.zeros((3, 5, 2)), epochs=1), "20 members"),
        (lambda t: t.fit(ROWS, TARGETS, epochs=10**9), "fewer epochs"),
        (lambda t: t.fit(ROWS + 900, TARGETS, epochs=1, validation=(ROWS, ROWS)), "validation y"),
        (lambda t: t.step(ROWS, TARGETS, sample_weight=-np.eye(20, 5)), "member 0, sample_weight"),
        (
            lambda t: t.step_with_gradient(ROWS, with_nan((20, 5, 2), 1)),
            "member 1, gradient has NaN",
        ),
        (lambda t: t.trace(ROWS[0], TARGETS[0]), "one network"),
        (lambda t: Trainer(t.network, annc.LevenbergMarquardt()), "cannot train a Population"),
        (lambda t: Trainer(t.network, schedule=annc.TrendRate()), "cannot train a Population"),
    ],
)
def test_bad_input_changes_nothing(call, message):
    trainer = Trainer(Population(20, [3, 2], seed=0))
    before = pickle.dumps(trainer)
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        call(trainer)
    assert pickle.dumps(trainer) == before
