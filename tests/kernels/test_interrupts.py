"""Ctrl-C at any moment leaves no lock held, and a model that predicts what it would save."""

import copy
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import annc

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="it needs SIGALRM")


def interrupt(call, seconds):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        while True:
            call()
    except KeyboardInterrupt:
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize("rows", [0, slice(None)])
def test_an_interrupt_leaves_no_lock(rng, rows):
    X, trainer = np.ones((2, 4))[rows], annc.Trainer(annc.Network([4, 4, 1], seed=0))
    for seconds in rng.uniform(1e-5, 5e-4, 500):
        interrupt(lambda: trainer.step(X, X[..., 0]), seconds)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(trainer.network.copy).exception() is None


def test_an_interrupted_stream_saves_the_model_that_it_is(rng):
    X = rng.normal(size=(300, 16))
    model = annc.MLPRegressor((8,), random_state=0).partial_fit(X, X[:, 0])
    for seconds in rng.uniform(1e-5, 3e-3, 100):
        interrupt(lambda: model.partial_fit(X[:8], X[:8, 0]), seconds)
        assert np.array_equal(copy.deepcopy(model).predict(X), model.predict(X))
        assert len(model.loss_curve_) == model.n_iter_


def test_an_interrupted_scaling_saves_the_network_that_it_is(rng, net):
    X, net.parameters = rng.normal(size=(20, 3)), net.parameters
    before = net.predict(X)
    for seconds in rng.uniform(1e-5, 1e-3, 100):
        interrupt(lambda: net.fit_scaling(X * rng.uniform(2, 9)), seconds)
        assert np.array_equal(copy.deepcopy(net).predict(X), net.predict(X))
    np.testing.assert_allclose(net.predict(X), before, atol=1e-4)


def test_an_interrupted_population_goes_on_as_its_copy_does(rng):
    X = rng.normal(size=(200, 3))
    trainer = annc.Trainer(annc.Population(40, [3, 4, 1], seed=0), seed=0)
    for seconds in rng.uniform(1e-4, 5e-3, 30):
        interrupt(lambda: trainer.fit(X, X[:, 0], epochs=5), seconds)
        twin = copy.deepcopy(trainer)
        assert np.array_equal(twin.step(X, X[:, 0]), trainer.step(X, X[:, 0]))
        assert np.array_equal(twin.network.parameters, trainer.network.parameters)
