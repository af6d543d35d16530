"""Levenberg-Marquardt beside a vectorised numpy version, on one hidden layer of tanh."""

from functools import partial

import numpy as np

import annc

from .timing import best_seconds, lead_over_peers

TITLE = "Levenberg-Marquardt: milliseconds an epoch, float64"
_JOBS = (2_000, 20, 200), (200, 8, 100), (20_000, 10, 30), (5_000, 100, 20)  # rows, hidden, epochs


def with_numpy(start, X, y, epochs):
    """Returns the last SSE."""
    hidden = start.sizes[1]
    inputs = np.vstack([X.T, np.ones(len(X))])
    split = len(inputs) * hidden

    def errors_at(parameters):
        outputs = np.tanh(parameters[:split].reshape(-1, hidden).T @ inputs)
        return outputs, y - (parameters[split:-1] @ outputs + parameters[-1])

    parameters, mu = start.parameters, 1e-3
    outputs, errors = errors_at(parameters)
    transposed = np.ones((len(parameters), len(X)))  # long rows suit numpy's loops
    for _ in range(epochs):
        deltas = (1 - outputs * outputs) * parameters[split:-1, None]
        np.multiply(inputs[:, None], deltas, out=transposed[:split].reshape(-1, *deltas.shape))
        transposed[split:-1] = outputs
        curvature, downhill = transposed @ transposed.T, transposed @ errors
        while mu <= 1e10:
            trial = parameters + np.linalg.solve(curvature + mu * np.eye(len(downhill)), downhill)
            new_outputs, new_errors = errors_at(trial)
            if new_errors @ new_errors < errors @ errors:
                parameters, outputs, errors, mu = trial, new_outputs, new_errors, mu / 10
                break
            mu *= 10
    return errors @ errors


def with_annc(start, X, y, epochs):
    trainer = annc.Trainer(start.copy(), annc.LevenbergMarquardt(), threads=1)
    return trainer.fit(X, y, epochs=epochs, progress=False).sse[-1]


def run(options):
    yield TITLE, _rows(_JOBS[1:2] if options.quick else _JOBS, options.quick)


def _rows(jobs, quick):
    for rows, hidden, epochs in jobs:
        X = np.random.default_rng(0).uniform(-1, 1, (rows, 3))
        y = np.sin(3 * X[:, 0]) * X[:, 1] + X[:, 2] ** 2
        job = annc.Network([3, hidden, 1], dtype="float64", scale=None, seed=0), X, y
        np.testing.assert_allclose(with_annc(*job, 5), with_numpy(*job, 5), rtol=1e-4)
        fits = {"numpy": with_numpy, "annc": with_annc}
        best = best_seconds({name: partial(fit, *job, epochs) for name, fit in fits.items()}, quick)
        times = {name: 1e3 * time / epochs for name, time in best.items()}
        yield {
            "network": f"3-{hidden}-1",
            "rows": rows,
            "epochs": epochs,
            **times,
            **lead_over_peers(times),
            "annc's RMSE": float(np.sqrt(with_annc(*job, epochs) / rows)),
        }
