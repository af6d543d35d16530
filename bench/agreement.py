"""Checks that the contenders compute the same thing, before any of them is timed."""

from dataclasses import replace

import numpy as np

from .contenders import able, with_numpy

_TOLERANCE = 0.01


def agreeing(contenders, job, workload):
    """Those that can do the job. Their outputs must be those of numpy in float64.

    For training, that is after a few updates, and within a small part of how far they moved.
    """
    contenders = able(contenders, job, workload)
    batch_size = min(workload.batch_size, 4)
    small = replace(workload, batch_size=batch_size, rows=2 * batch_size, shuffle=False)
    X, y = small.data()
    if small.classify:
        y = y.argmax(axis=1)
    layers = small.starting_layers()
    exact = [(weights.astype(float), biases.astype(float)) for weights, biases in layers]
    reference = with_numpy.Model(small, exact, X.astype(float), y)
    before = reference.predict(X)
    if job == "training":
        reference.train(2)
    expected = reference.predict(X)
    for name, contender in contenders.items():
        model = contender.Model(small, layers, X, y)
        if job == "training":
            model.train(2)
        outputs = np.asarray(model.predict(model.native(X)))
        gap = np.abs(outputs.reshape(expected.shape) - expected).max()
        if not gap <= (_TOLERANCE * np.abs(expected - before).max() or 1e-5):
            raise AssertionError(f"{name} differs from the reference on {workload} by {gap:.3g}")
    return contenders
