"""Threads that predict, train and save at once. They truly overlap on free-threaded Python."""

import io
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import annc


def together(*jobs):
    barrier = threading.Barrier(len(jobs))
    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(lambda job: (barrier.wait(), job())[1], jobs))


def reloaded(model):
    annc.save(model, file := io.BytesIO())
    return annc.load(file)


def test_no_extension_turns_the_gil_on():
    expected = not sysconfig.get_config_var("Py_GIL_DISABLED")
    code = (
        "import sys; from annc import *\n"
        "Network([1, 1]).copy(dtype='float64'); Hopfield([[1, 0]])\n"
        "MLPRegressor(max_iter=1).fit([[0], [1]], [0, 1]); print(sys._is_gil_enabled())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(expected)


def test_steps_from_two_threads_are_all_taken_and_saved_whole(net):
    x, y, steps = np.ones(3), np.ones(2), 3000
    trainer, serial = annc.Trainer(net), annc.Trainer(net.copy())
    history = [serial.network.parameters]
    for _ in range(2 * steps):
        serial.step(x, y)
        history.append(serial.network.parameters)

    def train():
        for _ in range(steps):
            trainer.step(x, y)

    *_, predictions, saved = together(
        train,
        train,
        lambda: [net.predict(x) for _ in range(steps)],
        lambda: [reloaded(trainer) for _ in range(30)],
    )
    assert np.isfinite(predictions).all()
    assert trainer.iterations == 2 * steps
    for each in trainer, *saved:
        assert np.array_equal(each.network.parameters, history[each.iterations])


def test_a_scaling_may_change_under_predictions(net, data):
    X = data[0]
    _, *results = together(
        lambda: [net.fit_scaling(X * k) for k in range(2, 200)],
        *[lambda: [net.predict(X[0]) for _ in range(20_000)]] * 2,
    )
    assert np.isfinite(results).all()


def test_an_estimator_serves_and_saves_while_it_learns(rng):
    records = [{"a": a, "kind": "xyz"[i % 3]} for i, a in enumerate(rng.normal(size=300))]
    y = [each["a"] for each in records]
    model = annc.MLPRegressor((8,), random_state=0).partial_fit(records, y)
    serial = reloaded(model)
    history = [serial.predict(records[:1])[0]]
    history += [serial.partial_fit(records[:8], y[:8]).predict(records[:1])[0] for _ in range(50)]
    _, *results = together(
        lambda: [model.partial_fit(records[:8], y[:8]) for _ in range(50)],
        lambda: [reloaded(model).predict(records[:1])[0] for _ in range(10)],
        *[lambda: [model.predict(records[:1])[0] for _ in range(500)]] * 2,
    )
    assert {value for each in results for value in each} <= set(history)


def test_a_memory_recalls_while_it_stores(rng):
    patterns = rng.choice([-1, 1], (20, 400))
    memory = annc.Hopfield(patterns[:2])
    _, *results = together(
        lambda: [memory.store(each) for each in patterns[2:]],
        *[lambda: [memory.recall(patterns[1]).match for _ in range(500)]] * 2,
    )
    assert np.all(np.equal(results, 1))
