"""Models of every form that a file can hold. Run as a script, it stores those that are missing.

Each is stored as a file and as a pickle. The file's metadata holds rows to try, and what the
release that saved it answered. A stored file is never rewritten: every later release must open it.
"""

import copy
import datetime
import pickle
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import neural_network

import annc
from annc._persistence import FORMAT_VERSION

STORE = Path(__file__).parent / "models" / "corpus"
_SMALL = {"hidden_layer_sizes": (4,), "n_networks": 2, "max_iter": 6, "random_state": 0}
_ROWS, _TRIED = 400, 24


def answers(model, X, y):
    """What a model computes now, and after it has gone on learning. It is left as it was."""
    model = copy.deepcopy(model)
    if isinstance(X, tuple):
        X = sparse.csr_array(*X)
    if isinstance(model, annc.Hopfield):
        result = model.recall(X, seed=0)
        return {"now": np.r_[model.weights.ravel(), result.states.ravel(), result.energy]}
    if isinstance(model, annc.Network):
        return {"now": model.predict(X)}
    if isinstance(model, annc.Trainer):
        now, loss = model.network.predict(X), model.fit(X, y, epochs=3).loss
        counters = model.iterations, model.learning_rate
        return {"now": now, "resumed": np.r_[loss, counters, model.network.predict(X).ravel()]}
    if not hasattr(model, "n_features_in_"):
        return {}
    methods = "decision_function", "predict_proba", "predict"
    predict = next(getattr(model, name) for name in methods if hasattr(model, name))

    def numbers():
        found = predict(X)
        return np.hstack(found) if isinstance(found, list) else found

    found = {"now": numbers(), "labels": model.predict(X)}
    if isinstance(model, annc.MLPRegressor):
        found["labels"] = model.predict(X, return_std=True)[1]
        with suppress(ValueError):  # it has none
            found["interval"] = np.array(model.predict_interval(X))
    if y is not None:
        model.partial_fit(X, y)
        found["resumed"] = numbers()
    return found


def _rng():
    return np.random.default_rng(0)


def _split(X):
    """Rows to train on, and others to try."""
    if isinstance(X, dict):
        parts = slice(-_TRIED), slice(-_TRIED, None)
        return [{name: list(cells[part]) for name, cells in X.items()} for part in parts]
    return X[:-_TRIED], X[-_TRIED:]


def _fitted(kind, X, y, *, stream=None, declare=None, **settings):
    """`stream` is a number of rows for `partial_fit`, and `declare` has pandas dtypes."""
    (X, tried), (y, tried_y) = _split(X), _split(y)
    model = kind(**_SMALL | settings)
    if declare:
        X = pd.DataFrame(X).astype(declare)
    if stream is None:
        model.fit(X, y)
    for start in range(0, stream or 0, 20):
        rows = slice(start, start + 20)
        part = {name: X[name][rows] for name in X} if isinstance(X, dict) else X[rows]
        model.partial_fit(part, y[rows])
    if sparse.issparse(tried):
        tried = (tried.data, tried.indices, tried.indptr), tried.shape
    return model, tried, tried_y


_regressor, _classifier = partial(_fitted, annc.MLPRegressor), partial(_fitted, annc.MLPClassifier)


def _numbers(rows=_ROWS):
    X = _rng().standard_normal((rows, 3)) * [1, 50, 1e-3] + [0, 1e6, 0]
    X[-6:, 0] *= 5  # beyond the training range
    return X, np.sin(X[:, 0]) + X[:, 2] * 1e3


def _written(**writers):
    """A column for each way to write whole numbers from 0 to 999, with a few cells missing."""
    numbers = _rng().integers(1000, size=(len(writers), _ROWS)).tolist()
    X = {
        name: [None if row % 11 == 0 else write(each) for row, each in enumerate(column)]
        for (name, write), column in zip(writers.items(), numbers, strict=True)
    }
    return X, np.sum(numbers, axis=0) / 1000


def _time(days):
    return datetime.datetime(2020, 1, 1) + datetime.timedelta(days, 3700 * days)


def _dates():
    return _written(
        objects=_time,
        days=lambda n: _time(n).date(),
        zoned=lambda n: _time(n).replace(tzinfo=datetime.timezone(datetime.timedelta(hours=2))),
        iso=lambda n: _time(n).isoformat(),
        offset=lambda n: f"{_time(n):%Y-%m-%d %H:%M:%S}-05:00",
        day_first=lambda n: f"{_time(n):%d/%m/%Y}",
        month_first=lambda n: f"{_time(n):%m/%d/%y %I:%M %p}",
        dotted=lambda n: f"{_time(n):%d.%m.%Y %H:%M}",
        named=lambda n: f"{_time(n):%a, %B %d, %Y}",
        ordinal=lambda n: f"{_time(n).day}th {_time(n):%b %Y}",
        months=lambda n: f"{_time(n):%Y-%m}",
        named_months=lambda n: f"{_time(n):%b %Y}",
    )


def _hours():
    times = pd.date_range("2021", periods=_ROWS, freq="23h", tz="Europe/Paris")
    return {"at": [f"{time:%Y-%m-%d %H:%M} Europe/Paris" for time in times]}, times.hour.values > 11


def _texts():
    return _written(
        plain=lambda n: str(n / 8),
        grouped=lambda n: f"{n * 37.5:,.2f}",
        comma=lambda n: str(n / 8).replace(".", ","),
        spaced=lambda n: f"{n * 37:_}".replace("_", " "),
        dollars=lambda n: f"${n}.50" if n % 2 else f"(${n}.25)",
        percent=lambda n: f"{n / 10}%",
        weight=lambda n: f"{n} kg",
        thousands=lambda n: f"{n}k",
        clock=lambda n: f"{n % 24}:{n % 60:02}",
        dashes=lambda n: "-" if n % 9 == 0 else str(n),
        mixed=lambda n: "trace" if n < 150 else str(n / 4),
        padded=lambda n: f"{n % 30:05}",
    )


def _levels():
    X, _ = _written(
        few=lambda n: ["Red", "green ", "BLUE", "unknown", "red"][n % 5],
        many=lambda n: f"shop {n % 80}",
        ids=lambda n: f"id{n * 7919}",
        flags=lambda n: n % 2 == 0,
        answers=lambda n: ["yes", "no", "NA"][n % 3],
        codes=lambda n: n % 6,
        empty=lambda n: None,
        constant=lambda n: 1.0,
    )
    return X, np.array([int((each or "x 0").split()[1]) % 7 for each in X["many"]], float)


def _mixed():
    (levels, y), dates, texts = _levels(), _dates()[0], _texts()[0]
    return {"few": levels["few"], "day": dates["day_first"], "dollars": texts["dollars"]}, y


def _steps():
    X = _rng().uniform(-2, 2, (_ROWS, 2))
    return X, X[:, 0] // 0.5 % 2


def _sparse(columns, density, rows=_ROWS):
    X = sparse.random_array((rows, columns), density=density, rng=_rng(), format="lil")
    X[:, 0] = y = _rng().random(rows)
    return X.tocsr().astype(np.float32), y


def _relabelled(data, write):
    X, y = data
    return X, write(y)


def _signs(y):
    return np.column_stack([y > 0, y > 1, y < -1])


def _names(y):
    return np.array(["low", "mid", "top"])[np.digitize(y, [-0.5, 0.5])]


def _imported(kind, write, **settings):
    X = _rng().standard_normal((60, 3))
    y = write(X[:, 0] * X[:, 1])
    theirs = getattr(neural_network, kind)(hidden_layer_sizes=(4,), max_iter=9, **settings)
    theirs.set_params(random_state=0).fit(pd.DataFrame(X, columns=list("abc")), y)
    return annc.from_sklearn(theirs), dict(zip("abc", X.T, strict=True)), y


def _warm():
    model, X, y = _regressor(*_numbers(), warm_start=True)
    return model.fit(X, y).partial_fit(X, y), X, y


def _trainer(optimizer, output="linear", dtype="float32", **settings):
    X, y = _numbers(40)
    y = {"linear": 1e3 * _signs(y), "softmax": np.digitize(y, [0, 1])}.get(output, _signs(y))
    net = annc.Network([3, 5, 3], output=output, dtype=dtype, seed=0)
    trainer = annc.Trainer(net, optimizer, seed=0, **settings)
    trainer.fit(X, y, epochs=3)
    return trainer, X, y


def _network(**settings):
    hidden = ["relu", "silu", "satlin", "sigmoid", annc.ScaledTanh(2, 1), "linear", "tanh"]
    net = annc.Network([3, *[6] * 7, 2], hidden=hidden, seed=0, **settings)
    return net, _rng().standard_normal((9, 3)), None


def _perceptron(write, **settings):
    X = _rng().standard_normal((20, 2))
    X, y = pd.DataFrame(X, columns=["a", "b"]), write(X.sum(axis=1))
    model = annc.Perceptron(max_iter=2, random_state=0, **settings)
    return model.fit(X, y, trace=len(set(y)) == 2), X.to_numpy(), y


def _hopfield(rule, count=3, write=lambda bits: bits, **settings):
    bits = _rng().random((count + 4, 4, 6)) < 0.5
    return annc.Hopfield(write(bits[:count]), rule=rule, **settings), write(bits[-6:]), None


def _given_weights(dtype):
    W = np.triu(_rng().normal(0, 5, (9, 9)), 1).astype(dtype)
    return annc.Hopfield.from_weights(W + W.T, thresholds=0.5), _rng().choice([-1, 1], (4, 9)), None


CASES = {
    "dates": lambda: _regressor(*_dates()),
    "numbers-as-text": lambda: _regressor(*_texts()),
    "levels": lambda: _regressor(*_levels(), declare={"codes": "category"}),
    "levels-classes": lambda: _classifier(*_levels(), class_weight={0.0: 2}),
    "ramps": lambda: _regressor(*_steps(), max_iter=60),
    "no-validation": lambda: _regressor(*_numbers(), early_stopping=False, solver="sgd"),
    "robust": lambda: _regressor(*_numbers(), loss="huber", activation="logistic"),
    "several-targets": lambda: _regressor(*_relabelled(_numbers(), lambda y: y[:, None] * [1, 9])),
    "warm": _warm,
    "sparse-narrow": lambda: _regressor(*_sparse(12, 0.2)),
    "sparse-wide": lambda: _regressor(*_sparse(1100, 0.002)),
    "sparse-hashed": lambda: _regressor(
        *_sparse(1100, 0.002), stream=20, n_networks=1, hidden_layer_sizes=()
    ),
    "classes": lambda: (
        (*_classifier(*_relabelled(_numbers(), _names), class_weight="balanced")[:2], None)
    ),
    "multilabel": lambda: _classifier(*_relabelled(_numbers(), _signs)),
    "label-columns": lambda: _classifier(*_relabelled(_numbers(), lambda y: _names(np.c_[y, -y]))),
    "early-stream": lambda: _regressor(*_mixed(), stream=20),
    "early-stream-numbers": lambda: _classifier(*_relabelled(_numbers(), _names), stream=100),
    "settled-stream": lambda: _regressor(*_mixed(), stream=300, dropout=0.1),
    "settled-stream-numbers": lambda: _classifier(*_relabelled(_numbers(), _signs), stream=300),
    "imported-binary": lambda: _imported("MLPClassifier", lambda y: y > 0),
    "imported-classes": lambda: _imported("MLPClassifier", _names, activation="tanh"),
    "imported-multilabel": lambda: _imported("MLPClassifier", lambda y: _signs(y) * 1),
    "imported-regressor": lambda: _imported("MLPRegressor", lambda y: y),
    "imported-poisson": lambda: _imported("MLPRegressor", abs, loss="poisson"),
    "gamma": lambda: _regressor(*_relabelled(_numbers(), np.exp), loss="gamma"),
    "quantiles": lambda: _regressor(*_numbers(), loss="quantile", quantile=[0.9, 0.1]),
    "linear-member": lambda: _regressor(*_numbers(60), hidden_layer_sizes="auto", effort="fast"),
    "named-zone": lambda: _classifier(*_hours()),
    "frozen": lambda: _trainer(annc.Adam(), loss=annc.QuantileLoss([0.1, 0.5, 0.7]), frozen=[0]),
    "exp-output": lambda: _trainer(annc.Adam(), "exp", loss="poisson"),
    "unfitted": lambda: (annc.MLPClassifier(random_state=np.random.default_rng(1)), None, None),
    "unfitted-perceptron": lambda: (annc.Perceptron(activation="sign"), None, None),
    "perceptron-binary": lambda: _perceptron(lambda y: y > 0, activation="sign"),
    "perceptron-classes": lambda: _perceptron(_names, shuffle=True),
    "network": _network,
    "network-step": lambda: _network(output="step", dtype="float64", scale=None),
    "network-sign": lambda: _network(output="sign", init="textbook"),
    "network-scaled": lambda: (_trainer(annc.Adam())[0].network, _numbers(9)[0], None),
    "sgd": lambda: _trainer(annc.SGD(l2=0.01), "sigmoid", loss="cross_entropy", batch_size=1),
    "momentum": lambda: _trainer(annc.SGD(0.01, 0.9), schedule=annc.TrendRate(window=2)),
    "nesterov": lambda: _trainer(annc.SGD(0.01, 0.9, True), schedule=annc.AdaptiveRate()),
    "adamw": lambda: _trainer(
        annc.Adam(weight_decay=0.1), "softmax", dropout=0.2, schedule=annc.CosineRate(9)
    ),
    "rprop": lambda: _trainer(annc.Rprop(), loss="absolute_error", threads=1),
    "marquardt": lambda: _trainer(annc.LevenbergMarquardt(l2=0.01), dtype="float64"),
    "bayesian": lambda: _trainer(annc.LevenbergMarquardt(bayesian=True), dtype="float64"),
    "hopfield-auto": lambda: _hopfield("auto", 9),
    "hopfield-hebb": lambda: _hopfield("hebb", write=lambda bits: 2 * bits - 1, thresholds=0.5),
    "hopfield-storkey": lambda: _hopfield("storkey", write=lambda bits: bits.astype(np.uint8)),
    "hopfield-projection": lambda: _hopfield("projection", 14),
    "hopfield-margin": lambda: _hopfield("margin", 20, lambda bits: bits.astype(np.float32)),
    "hopfield-given": lambda: _given_weights(np.float32),
    "hopfield-given-integers": lambda: _given_weights(int),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    STORE.mkdir(exist_ok=True)
    for name, make in CASES.items():
        path = STORE / f"{name}.v{FORMAT_VERSION}.annc"
        if not path.exists():
            model, X, y = make()
            record = {"X": X, "y": y, "answers": answers(model, X, y), "repr": repr(model)}
            annc.save(model, path, metadata=record)
            path.with_suffix(".pickle").write_bytes(pickle.dumps(model))
