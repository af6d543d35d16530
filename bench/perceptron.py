"""The perceptron beside scikit-learn's, for the same epochs."""

from functools import partial
from itertools import product

import numpy as np
from sklearn.linear_model import Perceptron

import annc

from .timing import best_seconds, lead_over_peers

_EPOCHS = 20
TITLE = f"Perceptron: nanoseconds a row, over {_EPOCHS} unshuffled epochs"
_SHAPES = (1_000, 10), (10_000, 30), (5_000, 100), (20_000, 200), (20_000, 784)


def run(options):
    yield TITLE, _rows(_SHAPES[:1] if options.quick else _SHAPES, options.quick)


def _rows(shapes, quick):
    generator = np.random.default_rng(0)
    for (rows, columns), noise in product(shapes, (0, 0.05)):
        X = generator.standard_normal((rows, columns))
        y = (X @ generator.standard_normal(columns) > 0) ^ (generator.random(rows) < noise)
        theirs = Perceptron(eta0=0.1, max_iter=_EPOCHS, tol=None, shuffle=False)
        ours = annc.Perceptron(max_iter=_EPOCHS, pocket=False)
        start = {"initial_weights": np.zeros(columns), "initial_threshold": 0}
        y[0] = False  # at a net input of zero, the two agree only on this label
        np.testing.assert_allclose(ours.fit(X, y, **start).coef_, theirs.fit(X, y).coef_, atol=1e-6)
        assert ours.n_iter_ == _EPOCHS
        fits = {"scikit-learn": theirs.fit, "annc": partial(ours.fit, **start)}
        best = best_seconds({name: partial(fit, X, y) for name, fit in fits.items()}, quick)
        times = {name: 1e9 * time / (rows * _EPOCHS) for name, time in best.items()}
        job = {"rows": rows, "columns": columns, "labels flipped": f"{noise:.0%}"}
        yield job | times | lead_over_peers(times)
