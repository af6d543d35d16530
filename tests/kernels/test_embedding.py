"""annc in a long-running service: many threads, worker processes and many calls."""

import contextlib
import gc
import io
import multiprocessing
import threading
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import samples

import annc
from annc._utils import threads as _threads


@pytest.mark.parametrize("name", samples.MAKERS)
def test_many_threads_get_the_serial_results(name):
    model = samples.MAKERS[name]()
    expected = samples.behaviour(model)
    with ThreadPoolExecutor(6) as pool:
        outcomes = pool.map(samples.behaviour, [model] * 24)
    assert all(np.array_equal(each, expected) for each in outcomes)


def test_predictions_that_overlap_in_time_do_not_disturb_each_other(rng):
    net = annc.Network([30, 200, 200, 3], seed=0)
    batches = [rng.standard_normal((rows, 30)) for rows in rng.integers(1, 600, 100)]

    def answer(X):
        return np.r_[net.predict(X).ravel(), net.predict(X[0]), net.jacobian(X[:40]).ravel()]

    with ThreadPoolExecutor(8) as pool:
        assert all(
            map(np.array_equal, pool.map(answer, batches), map(answer, batches), strict=True)
        )


def test_other_threads_cannot_disturb_a_fit(rng):
    X = 50 + 9 * rng.standard_normal((4000, 20))
    nets = [annc.Network([20, 100, 100, 1], seed=0) for _ in range(2)]
    shared, undisturbed = (annc.Trainer(net, seed=0) for net in nets)
    finished = threading.Event()

    def keep_calling(call):
        while not finished.is_set():
            with contextlib.suppress(RuntimeError):
                call()

    calls = [
        lambda: nets[0].predict(X[:500]),
        lambda: nets[0].predict_with_jacobian(X[0]),
        lambda: shared.gradient(X[:50], X[:50, 0]),
        lambda: annc.save(shared, io.BytesIO()),
    ]
    with ThreadPoolExecutor(len(calls)) as pool:
        users = [pool.submit(keep_calling, call) for call in calls]
        try:
            shared.fit(X, X[:, 0], epochs=5)
        finally:
            finished.set()
    assert [user.result() for user in users] == [None] * len(calls)
    undisturbed.fit(X, X[:, 0], epochs=5)
    assert np.array_equal(nets[0].parameters, nets[1].parameters)


def fit_on_two_threads(net):
    """It lasts long enough for the second thread to have its trial."""
    X = np.random.default_rng(0).standard_normal((10_000, 3))
    annc.Trainer(net, batch_size=100, seed=0, threads=2).fit(X, X[:, :2], epochs=4)
    return net


@pytest.mark.filterwarnings("ignore:.*fork.*")  # about other tests' libraries
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_fitting_works_in_a_worker_process(method):
    net = annc.Network([3, 200, 200, 2], seed=0)
    expected = fit_on_two_threads(net.copy())
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        fitted = pool.submit(fit_on_two_threads, net).result(timeout=60)
    assert np.array_equal(fitted.parameters, expected.parameters)


def test_joblib_workers_share_the_processors(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cpus = joblib.cpu_count()
    choices = joblib.Parallel(2)(
        joblib.delayed(_threads.choose_threads)(None, 10**12) for _ in "ab"
    )
    assert sum(choices) <= max(cpus, 2)


def test_a_million_calls_leak_nothing(net, data, forced_threads):
    x, y, bad = data[0][0], data[1][0], np.full(3, np.nan)
    trainer, out = annc.Trainer(net, annc.SGD(1e-3)), np.empty(2, np.float32)

    def use(rounds):
        for _ in range(rounds):
            for _ in range(250):
                net.predict(x)
                net.predict(x, out=out)
                net.predict_with_jacobian(x)
                trainer.step(x, y)
            net.layer_outputs(data[0])
            net.predict(data[0], threads=2)
            trainer.gradient(*data)
            annc.Trainer(net.copy()).fit(*data, epochs=1)
            for call in net.predict, lambda row: trainer.step(row, y):
                with contextlib.suppress(ValueError):
                    call(bad)

    # The kernels take all their memory from Python's allocator, which tracemalloc watches.
    tracemalloc.start()
    try:
        use(20)
        before = held_bytes()
        use(1000)
        assert held_bytes() - before < 300_000  # Python's cache of attribute names may fill
    finally:
        tracemalloc.stop()


def held_bytes():
    gc.collect()
    return tracemalloc.get_traced_memory()[0]
