"""A small model of each kind. Run as a script, it stores those that `models/` lacks.

A stored file is never rewritten: every later release must open it.
"""

import copy
from pathlib import Path

import numpy as np

import annc
from annc._persistence import FORMAT_VERSION

STORE = Path(__file__).parent / "models"
_GRID = np.arange(60.0).reshape(20, 3) ** 2 % 17 / 8 - 1
X = _GRID * [1, 1e3, 1] + [0, 1e5, 0]
Y = np.column_stack([np.sin(_GRID[:, 0]), 1e3 * _GRID[:, 1] * _GRID[:, 2]])
LABELS = np.array(["ash", "elm", "oak"])[_GRID.argmax(axis=1)]
PATTERNS = _GRID.T.reshape(3, 4, 5) > 0


def _trainer(optimizer, dtype="float32", **settings):
    hidden = [annc.ScaledTanh(1.5, 0.7), "silu"]
    net = annc.Network([3, 5, 4, 2], hidden=hidden, dtype=dtype, seed=0)
    trainer = annc.Trainer(net, optimizer, seed=0, **settings)
    trainer.fit(X, Y, epochs=3)
    return trainer


def _population():
    trainer = annc.Trainer(annc.Population(7, [3, 4, 2], seed=0), ema_decay=0.9, seed=0)
    trainer.learning_rate = np.linspace(0.001, 0.01, 7)
    trainer.fit(X * np.arange(1, 8)[:, None, None], Y, epochs=3)
    return trainer


def _records():
    """With a word, a date, a gap, and a category that has too many levels for an input each."""
    return [
        {
            "size": None if row % 7 == 0 else float(X[row % 20, 0]),
            "tree": str(LABELS[row % 20]),
            "day": f"2024-{1 + row % 12:02}-{1 + row % 28:02}",
            "plot": f"p{row % 70}",
        }
        for row in range(420)
    ]


RECORDS, HEIGHTS = _records(), np.arange(420) % 70 % 9 + np.arange(420) % 12 / 4
_SMALL = {"hidden_layer_sizes": (3,), "n_networks": 2, "max_iter": 3, "random_state": 0}


def _examples_for(estimator):
    if isinstance(estimator, annc.Perceptron):
        return _GRID, LABELS
    return RECORDS[:9], (HEIGHTS[:9] > 4 if hasattr(estimator, "classes_") else HEIGHTS[:9])


MAKERS = {
    "network": lambda: _trainer(annc.Adam()).network,
    "adam": lambda: _trainer(annc.Adam(), batch_size=8, dropout=0.1, schedule=annc.CosineRate(9)),
    "momentum": lambda: _trainer(annc.SGD(0.01, 0.9), batch_size=1, schedule=annc.TrendRate()),
    "adaptive": lambda: _trainer(annc.SGD(), loss="huber", schedule=annc.AdaptiveRate()),
    "rprop": lambda: _trainer(annc.Rprop()),
    "marquardt": lambda: _trainer(annc.LevenbergMarquardt(bayesian=True), "float64"),
    "population": lambda: _population().network,
    "population_trainer": _population,
    "perceptron": lambda: annc.Perceptron(max_iter=2, random_state=0).fit(
        _GRID, LABELS, trace=True
    ),
    "classifier": lambda: annc.MLPClassifier(**_SMALL).partial_fit(RECORDS[:9], HEIGHTS[:9] > 4),
    "regressor": lambda: annc.MLPRegressor(**_SMALL).fit(RECORDS, HEIGHTS),
    "hopfield": lambda: annc.Hopfield(PATTERNS),
    "dense_memory": lambda: annc.DenseMemory(X[:6], values=LABELS[:6], beta=1e-5),
    "storkey": lambda: annc.Hopfield(PATTERNS, rule="storkey", thresholds=np.full((4, 5), 0.01)),
}


def restarts_differently(model, path):
    """An older stream that has only its first rows starts anew, with today's input stage."""
    stream = getattr(getattr(model, "_fitted", None), "stream", None)
    return bool(stream and stream.early_rows) and f".v{FORMAT_VERSION}." not in path.name


def behaviour(model):
    """Numbers that depend on all of a model's state. The model is left as it was."""
    model = copy.deepcopy(model)
    if isinstance(model, annc.Trainer):
        loss = model.fit(X, Y, epochs=2).loss
        return np.r_[loss.ravel(), model.iterations, model.learning_rate, behaviour(model.network)]
    if hasattr(model, "partial_fit"):
        rows, targets = _examples_for(model)
        methods = "decision_function", "predict_proba", "predict"
        answer = next(getattr(model, name) for name in methods if hasattr(model, name))
        before = answer(rows).ravel()
        return np.r_[before, model.partial_fit(rows, targets).n_iter_, answer(rows).ravel()]
    if isinstance(model, annc.Hopfield):
        result = model.recall(PATTERNS ^ np.eye(4, 5, dtype=bool), seed=0)
        return np.r_[model.weights.ravel(), result.states.ravel(), result.energy, result.match]
    if isinstance(model, annc.DenseMemory):
        result = model.recall(X[4:8], max_sweeps=3)
        return np.r_[result.states.ravel(), result.energy, result.values == "oak"]
    return np.r_[model.predict(X).ravel(), model.scaled_parameters.ravel()]


if __name__ == "__main__":
    for name, make in MAKERS.items():
        path = STORE / f"{name}.v{FORMAT_VERSION}.annc"
        if not path.exists():
            model = make()
            annc.save(model, path, metadata={"behaviour": behaviour(model)})
