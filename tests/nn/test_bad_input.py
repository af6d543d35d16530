"""Bad input gets an error that names its cause, and changes nothing."""

import pickle

import numpy as np
import pytest

import annc
from annc import SGD, Adam, CosineRate, Network, ScaledTanh, Trainer

X, Y = np.linspace(0, 900, 1800).reshape(600, 3), np.linspace(0, 1, 1200).reshape(600, 2)
LABELS = np.arange(600) % 2


def spoiled(array, value, place=(517, 1)):
    array = array.astype(float)
    array[place] = value
    return array


def assert_refused(trainer, call, error, message):
    before = pickle.dumps(trainer)
    with pytest.raises(error, match=message):
        call()
    assert pickle.dumps(trainer) == before


BAD_X = [
    (spoiled(X, np.nan), ValueError, "X has NaN at row 517, column 1"),
    (spoiled(X, -np.inf), ValueError, "X has infinity at row 517, column 1"),
    (spoiled(X, 1e39), ValueError, "X has 1e.39 at row 517, column 1, which overflows .* float32"),
    (np.ma.masked_greater(X, 899.9), ValueError, "X has NaN at row 599, column 2"),
    ([[1, None, 3]] * 600, ValueError, "X has NaN at row 0, column 1"),
    ([[1, 2, 10**400]] * 600, ValueError, "X has infinity at row 0, column 2"),
    (X[:, :2], ValueError, r"X must have shape \(rows, 3\).* got \(600, 2\)"),
    (X[None], ValueError, "X must have shape"),
    (5, ValueError, "X must have shape"),
    (X[:0], ValueError, "X is empty"),
    ([], ValueError, "X is empty"),
    ([[1, 2, 3], [4]], ValueError, "X must be rectangular"),
    (X.astype(str), TypeError, "X must hold real numbers, got text"),
    (X + 1j, TypeError, "X must hold real numbers, got complex128"),
    (X.astype("datetime64[s]"), TypeError, "X must hold real numbers, got datetime64"),
    (np.array([[1, "2", 3]], object), TypeError, "got str '2' at row 0, column 1"),
    (None, TypeError, "X must hold real numbers, got NoneType"),
]


@pytest.mark.parametrize(("bad", "error", "message"), BAD_X)
def test_bad_inputs_everywhere(simd, bad, error, message):
    net = Network([3, 4, 2])
    trainer = Trainer(net)
    for call in (
        lambda: net.predict(bad),
        lambda: net.jacobian(bad),
        lambda: net.layer_outputs(bad),
        lambda: net.fit_scaling(bad),
        lambda: trainer.fit(bad, Y, epochs=1),
        lambda: trainer.step(bad, Y),
        lambda: trainer.gradient(bad, Y),
        lambda: trainer.fit(X / 900, Y * 1e4, epochs=1, validation=(bad, Y)),
    ):
        assert_refused(trainer, call, error, message)


@pytest.mark.parametrize(
    ("output", "bad", "message"),
    [
        ("linear", spoiled(Y, np.nan), "y has NaN at row 517, column 1"),
        ("linear", spoiled(Y, -1e39), "y has -1e.39 at row 517, column 1, which overflows"),
        ("linear", Y[1:], r"y must have shape \(600, 2\).* got \(599, 2\)"),
        ("linear", LABELS, "class indices need output='softmax'"),
        ("linear", Y[:, :, None], "y must have shape"),
        ("sigmoid", spoiled(Y, 1.5), "probabilities from 0 to 1, got 1.5 at row 517, column 1"),
        ("softmax", spoiled(LABELS, 2, 517), "class indices from 0 to 1, got 2.0 at row 517"),
        ("softmax", spoiled(LABELS, -1, 517), "class indices from 0 to 1, got -1.0 at row 517"),
        ("softmax", spoiled(LABELS, 0.5, 517), "class indices from 0 to 1, got 0.5 at row 517"),
        ("softmax", spoiled(LABELS, 1e300, 517), "class indices from 0 to 1"),
        ("softmax", spoiled(LABELS, np.nan, 517), "y has NaN at row 517"),
        ("softmax", spoiled(np.eye(2)[LABELS], 0.9), "must sum to 1 .* got 0.9 in row 517"),
        ("softmax", np.tile([1.5, -0.5], (600, 1)), "probabilities from 0 to 1"),
    ],
)
def test_bad_targets(simd, output, bad, message):
    loss = "auto" if output == "linear" else "cross_entropy"
    trainer = Trainer(Network([3, 4, 2], output=output), loss=loss)
    assert_refused(trainer, lambda: trainer.fit(X, bad, epochs=1), ValueError, message)
    assert_refused(trainer, lambda: trainer.step(X, bad), ValueError, message)
    assert_refused(trainer, lambda: trainer.gradient(X, bad), ValueError, message)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"epochs": 0}, ValueError, "epochs must be an integer of at least 1, got 0"),
        ({"epochs": 2.5}, TypeError, "epochs must be an integer"),
        ({"epochs": True}, TypeError, "epochs must be an integer"),
        ({"patience": 3}, ValueError, "patience needs validation"),
        ({"patience": 0, "validation": (X, Y)}, ValueError, "patience must be"),
        ({"validation": 0.1}, TypeError, "validation must be a pair"),
        ({"validation": (X, Y[1:])}, ValueError, "validation y must have shape"),
        ({"validation": (X, spoiled(Y, np.nan))}, ValueError, "validation y has NaN"),
        ({"target_sse": np.nan}, ValueError, "target_sse must be a non-negative number"),
        ({"callback": 3}, TypeError, "callback must be a function"),
        ({"progress": "yes"}, ValueError, "progress must be"),
        ({"sample_weight": LABELS[1:]}, ValueError, r"sample_weight must have shape \(600,\)"),
        ({"sample_weight": -LABELS}, ValueError, "weights >= 0, got -1 at index 1"),
        ({"sample_weight": spoiled(LABELS, np.nan, 7)}, ValueError, "got nan at index 7"),
        ({"sample_weight": 0 * LABELS}, ValueError, "sample_weight must have a positive"),
    ],
)
def test_bad_fit_settings(settings, error, message):
    trainer = Trainer(Network([3, 4, 2]))
    assert_refused(trainer, lambda: trainer.fit(X, Y, **{"epochs": 1} | settings), error, message)


NET = Network([3, 2], seed=0)
MATRIX = np.ones((3, 2))
READ_ONLY = np.broadcast_to(np.float32(0), 2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Network([3]), ValueError, "sizes must be the number of inputs followed by"),
        (lambda: Network(3), TypeError, "sizes must be"),
        (lambda: Network([3, 0]), ValueError, r"sizes\[1\] must be an integer of at least 1"),
        (lambda: Network([3, 2.0]), TypeError, r"sizes\[1\] must be an integer"),
        (lambda: Network([10**6, 10**6]), ValueError, "at most 134,217,728 parameters"),
        (lambda: Network([3, 2], hidden="mish"), ValueError, "hidden must be one of .* got 'mish'"),
        (lambda: Network([3, 2], hidden="softmax"), ValueError, "hidden must be one of"),
        (lambda: Network([3, 3, 2], hidden=["relu"] * 2), ValueError, "each of the 1 hidden"),
        (lambda: Network([3, 2], output=np.tanh), TypeError, "output must be one of"),
        (lambda: Network([3, 1], output="softmax"), ValueError, "at least 2 neurons"),
        (lambda: Network([3, 2], init="he"), ValueError, "init must be one of"),
        (lambda: Network([3, 2], init=np.inf), ValueError, "init must be a finite number"),
        (lambda: Network([3, 2], init=1e39), ValueError, "init has 1e.39.* overflows"),
        (lambda: Network([3, 2], scale=True), TypeError, "scale must be one of 'auto' or None"),
        (lambda: Network([3, 2], dtype="float16"), ValueError, "dtype must be"),
        (lambda: Network([3, 2], dtype="single?"), ValueError, "dtype must be"),
        (lambda: Network([3, 2], seed=-1), ValueError, "seed must be"),
        (lambda: Network([3, 2], seed="a"), TypeError, "seed must be"),
        (lambda: Network.from_weights(MATRIX), ValueError, "a list with an .* matrix for each"),
        (lambda: Network.from_weights([MATRIX] * 2), ValueError, r"weights\[1\] must have shape"),
        (lambda: Network.from_weights([MATRIX * np.nan]), ValueError, r"weights\[0\] has NaN"),
        (lambda: Network.from_weights([MATRIX], biases=[[1]]), ValueError, r"biases\[0\] must"),
        (lambda: Network.from_weights([MATRIX], biases=[1, 2]), ValueError, "biases must be a"),
        (lambda: Network.from_weights([MATRIX], biases=0, thresholds=0), ValueError, "not both"),
        (lambda: setattr(NET, "parameters", [1]), ValueError, r"must have shape \(8,\)"),
        (lambda: setattr(NET, "parameters", [np.nan] * 8), ValueError, "NaN at index 0"),
        (lambda: NET.predict([1, np.nan, 2]), ValueError, "NaN at row 0, column 1"),
        (lambda: NET.predict(X[0], out=[0, 0]), TypeError, "out must be a numpy array"),
        (lambda: NET.predict(X[0], out=np.zeros(2)), ValueError, "dtype float32, got .* float64"),
        (lambda: NET.predict(X, out=np.zeros(2, "f")), ValueError, r"shape \(600, 2\)"),
        (lambda: NET.predict(X[0], out=READ_ONLY), ValueError, "out must be writeable"),
        (lambda: NET.predict(X, threads=0), ValueError, "threads must be"),
        (lambda: NET.predict_with_jacobian(X, out=Y), TypeError, "out must be a pair"),
        (lambda: Network([1, 1]).predict([1, 2]), ValueError, r"reshape\(-1, 1\)"),
        (lambda: Network([2, 1], init=9).predict([1e38] * 2), ValueError, "outputs overflow"),
        (lambda: Network([3, 2], output="sign").jacobian(X), ValueError, "has no derivative"),
        (lambda: Trainer(Network([3, 3, 2], hidden="step")), ValueError, "has no derivative"),
        (lambda: Trainer([3, 2]), TypeError, "network must be an annc.Network"),
        (lambda: Trainer(NET, "adam"), TypeError, "optimizer must be"),
        (lambda: Trainer(NET, Adam), TypeError, "optimizer must be"),
        (lambda: Trainer(NET, schedule="cosine"), TypeError, "schedule must be"),
        (lambda: Trainer(NET, loss="mse"), ValueError, "loss must be one of"),
        (lambda: Trainer(NET, loss="cross_entropy"), ValueError, "needs a softmax or sigmoid"),
        (lambda: Trainer(NET, batch_size=0), ValueError, "batch_size must be"),
        (lambda: Trainer(NET, batch_size="all"), ValueError, "batch_size must be"),
        (lambda: Trainer(NET, dropout=1), ValueError, r"dropout must be a number in \[0, 1\)"),
        (lambda: Trainer(NET, shuffle="no"), TypeError, "shuffle must be True or False"),
        (lambda: Trainer(NET, threads=-1), ValueError, "threads must be"),
        (lambda: setattr(Trainer(NET), "learning_rate", 0), ValueError, "must be a positive"),
        (lambda: SGD(-0.1), ValueError, "learning_rate must be a positive number, got -0.1"),
        (lambda: SGD("0.1"), TypeError, "learning_rate must be a positive number, got '0.1'"),
        (lambda: SGD(momentum=1), ValueError, "momentum must be"),
        (lambda: SGD(nesterov=1), TypeError, "nesterov must be"),
        (lambda: Adam(beta2=1), ValueError, "beta2 must be"),
        (lambda: Adam(epsilon=0), ValueError, "epsilon must be"),
        (lambda: Adam(l2=10**400), ValueError, "l2 must be"),
        (lambda: Adam(weight_decay=-1), ValueError, "weight_decay must be"),
        (lambda: CosineRate(0), ValueError, "epochs must be"),
        (lambda: CosineRate(5, final_ratio=2), ValueError, "final_ratio must be"),
        (lambda: ScaledTanh(b=0), ValueError, "b must be a positive number"),
    ],
)
def test_bad_settings(call, error, message):
    assert_refused(NET, call, error, message)


def test_float64_takes_what_overflows_float32():
    net = annc.Network([3, 4, 2], dtype="float64", seed=0)
    result = Trainer(net, Adam(0.05), seed=0).fit(X * 1e200, Y, epochs=20)
    assert result.loss[-1] < 1e-3
