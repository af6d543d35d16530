"""Every build of the kernels against the naive reference and finite differences."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from reference import (
    DIFFERENTIABLE,
    ELEMENTWISE_LOSSES,
    SMOOTH,
    VALUE,
    Reference,
    assert_close,
    central_differences,
)

import annc

widths = st.integers(1, 18) | st.sampled_from([31, 32, 33, 47, 64, 70, 131])
shapes = st.lists(widths, min_size=2, max_size=5)
row_counts = st.integers(1, 20) | st.sampled_from([63, 257, 600])

OUTPUTS_AND_LOSSES = [
    *((output, loss) for output in [*DIFFERENTIABLE, "softmax"] for loss in ELEMENTWISE_LOSSES),
    ("softmax", "cross_entropy"),
    ("sigmoid", "cross_entropy"),
]
OPTIMIZERS = [
    annc.SGD(0.02),
    annc.SGD(0.02, momentum=0.8, l2=0.1),
    annc.SGD(0.02, momentum=0.8, nesterov=True),
    annc.Adam(0.01, epsilon=1e-4),
    annc.Adam(0.01, beta1=0, beta2=0.9, epsilon=1e-3, l2=0.1, weight_decay=0.2),
]


def problem(sizes, rows, dtype, hidden="tanh", output="linear", loss="squared_error"):
    rng = np.random.default_rng([rows, *sizes])
    net = annc.Network(sizes, hidden=hidden, output=output, scale=None, dtype=dtype, seed=rng)
    net.parameters = net.parameters + rng.normal(0, 0.02, net.parameters.shape)
    X = rng.standard_normal((rows, sizes[0])).astype(dtype)
    y = rng.normal(0, 1.5, (rows, sizes[-1]))
    return net, Reference(net, hidden, output, loss), X, VALUE[output](y)


@pytest.mark.parametrize("name", [name for name in VALUE if name not in ("softmax", "sine", "exp")])
def test_activations_are_accurate_everywhere(dtype, name):
    sizes = np.r_[0, np.geomspace(1e-30, 1e30, 500), np.linspace(0, 80, 20_001)]
    x = np.r_[sizes, -sizes].astype(dtype)
    net = annc.Network.from_weights([[[1]]], output=name, dtype=dtype)
    # Rounding the argument of exp costs more as it grows, here and in the reference.
    ulps = 4 + np.minimum(abs(x), 1000) ** (1 + (name == "gelu")) * (dtype == "float64")
    expected = VALUE[name](x.astype(float))
    error = abs(net.predict(x[:, None])[:, 0] - expected)
    floor = 1e3 * np.finfo(dtype).tiny / np.finfo(dtype).eps ** (dtype == "float64")
    assert np.all(error <= ulps * np.finfo(dtype).eps * abs(expected) + floor)


def test_scaled_tanh_takes_its_constants(dtype):
    net = annc.Network.from_weights([[[1]]], output=annc.ScaledTanh(3, 0.5), dtype=dtype)
    value, slope = net.predict_with_jacobian([2])
    assert_close(value, [2 * 3 / (1 + np.exp(-1)) - 3], dtype)
    assert_close(slope, [[0.75 / np.cosh(0.5) ** 2]], dtype)


def test_cross_entropy_is_exact_where_probabilities_underflow(dtype):
    for output, y in ("softmax", 1), ("sigmoid", [0, 0]):
        net = annc.Network.from_weights([[[2000, -1000]]], output=output, dtype=dtype)
        loss, _ = annc.Trainer(net, loss="cross_entropy").gradient([1], y)
        assert loss == (3000 if output == "softmax" else 2000)


@given(shapes, row_counts, st.sampled_from(DIFFERENTIABLE), st.booleans())
def test_forward_pass(dtype, sizes, rows, hidden, softmax):
    output = "softmax" if softmax and sizes[-1] > 1 else "linear"
    net, reference, X, _ = problem(sizes, rows, dtype, hidden, output)
    for actual, expected in zip(net.layer_outputs(X), reference.forward(X)[0][1:], strict=True):
        assert actual.dtype == dtype
        assert_close(actual, expected, dtype)


@given(shapes, row_counts, st.sampled_from(DIFFERENTIABLE))
def test_a_row_gives_the_same_bits_wherever_it_falls(dtype, sizes, rows, hidden):
    net, _, X, _ = problem(sizes, rows, dtype, hidden)
    outputs, jacobian = net.predict_with_jacobian(X)
    assert np.array_equal(net.predict(X), outputs)
    assert np.array_equal(net.predict(X[::-1])[::-1], outputs)
    for row in {0, rows // 2, rows - 1}:
        assert np.array_equal(net.predict(X[row]), outputs[row])
        assert np.array_equal(net.jacobian(X[row]), jacobian[row])


@given(
    st.lists(st.integers(1, 18) | st.sampled_from([32, 50, 128]), min_size=1, max_size=3),
    st.integers(1, 34) | st.just(1),
    st.integers(16, 300),
    st.sampled_from(list(VALUE)),
    st.sampled_from(["C", "F", "reversed", "rescaled"]),
)
def test_a_small_networks_batch_gives_the_bits_of_its_rows(dtype, sizes, outputs, rows, name, form):
    """Such batches are transposed, to put a row in each lane."""
    rng = np.random.default_rng(rows)
    hidden, output = (
        ("silu", name) if name == "exp" or (name == "softmax" and outputs > 1) else (name, name)
    )
    if form == "rescaled" or hidden == "softmax":
        hidden, output = "tanh", "linear"
    net = annc.Network([*sizes, outputs], hidden=hidden, output=output, dtype=dtype, seed=rng)
    net.parameters = net.parameters + rng.normal(0, 0.1, net.parameters.shape)
    X = rng.standard_normal((rows, sizes[0])).astype(dtype, order="F" if form == "F" else "C")
    if form == "reversed":
        X = X[::-1]
    if form == "rescaled":
        X *= 1000
        net.fit_scaling(X, rng.normal(500, 100, (rows, outputs)))
    assert net.predict(X).tobytes() == np.array([net.predict(x) for x in X]).tobytes()


@pytest.mark.parametrize("hidden", ["relu", "tanh"])
@pytest.mark.parametrize("columns", [1, 3, 7, 21])
def test_a_bad_value_is_found_anywhere_in_a_batch(dtype, rng, columns, hidden):
    weights = [np.ones((columns, 5)), np.ones((5, 2))]
    net = annc.Network.from_weights(weights, hidden=hidden, dtype=dtype)
    for row in range(0, 150, 7):
        X = np.zeros((150, columns), dtype)
        X[row, row % columns] = rng.choice([np.nan, np.inf, -np.inf])
        with pytest.raises(ValueError, match=f"row {row}"):
            net.predict(X)


@given(shapes, row_counts, st.sampled_from(SMOOTH))
@example([300, 270, 5], 7, "tanh")
def test_gradient_on_any_shape(dtype, sizes, rows, hidden):
    net, reference, X, y = problem(sizes, rows, dtype, hidden)
    weights = np.arange(1, rows + 1) % 3
    loss, gradient = annc.Trainer(net).gradient(X, y, sample_weight=weights)
    assert_close(loss, np.average(reference.row_losses(X, y), weights=weights), dtype)
    assert_close(gradient, reference.gradient(X, y, weights / weights.mean()), dtype)


@pytest.mark.parametrize(("output", "loss"), OUTPUTS_AND_LOSSES)
@pytest.mark.parametrize("hidden", DIFFERENTIABLE)
@pytest.mark.repetitive
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_gradient_matches_finite_differences(
    instruction_sets, monkeypatch, precision, hidden, output, loss
):
    """The differences are slow, so one set of them serves every instruction set."""
    for sizes, rows in ([3, 5, 11], 1), ([2, 9, 3, 2], 7):
        _, reference, X, y = problem(sizes, rows, precision, hidden, output, loss)

        def mean_loss(parameters, reference=reference, X=X, y=y):
            reference.parameters = parameters
            return reference.row_losses(X, y).mean()

        start = reference.parameters
        expected, differences = mean_loss(start), central_differences(mean_loss, start)
        for name in instruction_sets:
            monkeypatch.setattr(annc._kernels, "INSTRUCTION_SET", name)
            rebuilt = problem(sizes, rows, precision, hidden, output, loss)[0]
            value, gradient = annc.Trainer(rebuilt, loss=loss).gradient(X, y)
            assert_close(value, expected, precision)
            assert_close(gradient, differences, precision, 1 if precision == "float32" else 1e5)


def test_gradient_and_loss_include_the_same_penalty(simd):
    net, _, X, y = problem([3, 5, 2], 7, "float64")
    trainer = annc.Trainer(net, annc.SGD(l2=0.3), dropout=0.5)
    start, (_, gradient) = net.parameters, trainer.gradient(X, y)

    def loss(parameters):
        net.parameters = parameters
        return np.float64(trainer.gradient(X, y)[0])

    assert_close(gradient, central_differences(loss, start), "float64", 1e4)


@pytest.mark.parametrize("output", [*DIFFERENTIABLE, "softmax"])
@pytest.mark.parametrize("sizes", [[5, 3], [11, 17, 9, 2], [3, 6, 300]])
def test_jacobian_matches_finite_differences(dtype, sizes, output):
    hidden = "silu" if output == "softmax" else output
    net, reference, X, _ = problem(sizes, 5, dtype, hidden, output)
    expected = [central_differences(lambda x: reference.predict([x])[0], x) for x in X]
    assert_close(net.jacobian(X), expected, dtype, 1 if dtype == "float32" else 1e5)


@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=repr)
@pytest.mark.parametrize(("rows", "batch_size"), [(19, 1), (11, 2), (33, 16), (600, 280), (9, 50)])
@pytest.mark.parametrize("sizes", [[2, 2, 1], [21, 35, 19, 3], [70, 10]])
def test_training_follows_the_reference(dtype, sizes, rows, batch_size, optimizer):
    net, reference, X, y = problem(sizes, rows, dtype)
    weights = 1.0 + np.arange(rows) % 3
    trainer = annc.Trainer(net, optimizer, batch_size=batch_size, shuffle=False)
    result = trainer.fit(X, y, epochs=2, sample_weight=weights)

    for epoch in range(2):
        losses = []
        for start in range(0, rows, batch_size):
            batch = slice(start, start + batch_size)
            losses.extend(reference.row_losses(X[batch], y[batch]))
            reference.step(optimizer, X[batch], y[batch], weights[batch] / weights.mean())
        assert_close(result.loss[epoch], np.average(losses, weights=weights), dtype, 10)
        assert_close(result.sse[epoch], 2 * np.dot(losses, weights), dtype, 10)
    assert_close(net.parameters, reference.parameters, dtype, 10)
    assert trainer.iterations == result.iterations == reference.iterations


@given(shapes, st.sampled_from(OUTPUTS_AND_LOSSES), st.sampled_from([1, 3]))
def test_steps_keep_the_padding_out_of_the_results(dtype, sizes, output_and_loss, rows):
    """Sigmoid(0) is not 0, so padding that leaked into an update would show in the next."""
    sizes, (output, loss) = [*sizes[:-1], sizes[-1] + 1], output_and_loss
    net, reference, X, y = problem(sizes, rows, dtype, "sigmoid", output, loss)
    optimizer = annc.SGD(0.01, momentum=0.5)
    trainer = annc.Trainer(net, optimizer, loss=loss)
    for _ in range(3):
        assert_close(trainer.step(X, y), reference.row_losses(X, y).mean(), dtype, 10)
        reference.step(optimizer, X, y)
    assert_close(net.parameters, reference.parameters, dtype, 10)
    assert np.array_equal(net.predict(X), net.copy().predict(X))


@pytest.mark.parametrize("classes", [2, 8, 9, 37])
def test_class_indices_equal_one_hot_rows(dtype, classes):
    net, _, X, _ = problem([4, 5, classes], 50, dtype, output="softmax")
    labels = np.arange(50) % classes
    trainer = annc.Trainer(net)
    loss, gradient = trainer.gradient(X, np.eye(classes)[labels])
    for form in labels, labels[:, None], labels.astype("float32"), labels.astype(">u2"):
        assert trainer.gradient(X, form)[0] == loss
        assert np.array_equal(trainer.gradient(X, form)[1], gradient)
