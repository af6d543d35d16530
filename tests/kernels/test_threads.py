"""How many threads a job gets, and that their number never shows in a result."""

from collections import Counter

import numpy as np
import pytest
import threadpoolctl

import annc
from annc._training import tuner
from annc._utils import threads as _threads


@pytest.mark.parametrize("batch_size", [3, 50, "full"])
@pytest.mark.parametrize("sizes", [[41, 70, 35, 3], [90, 130, 3], [20, 5, 3]])
def test_the_bits_do_not_depend_on_the_threads(rng, dtype, forced_threads, sizes, batch_size):
    X, labels = rng.standard_normal((301, sizes[0])), rng.integers(0, 3, 301)
    outcomes = []
    for threads in 1, 2, 3:
        net = annc.Network(sizes, output="softmax", dtype=dtype, seed=0)
        trainer = annc.Trainer(net, batch_size=batch_size, dropout=0.1, seed=0, threads=threads)
        result = trainer.fit(X, labels, epochs=2, sample_weight=1 + labels, validation=(X, labels))
        step_loss, (_, gradient) = trainer.step(X, labels), trainer.gradient(X, labels)
        outputs = net.predict(X, threads=threads).ravel()
        losses = np.r_[result.loss, result.validation_loss, step_loss]
        outcomes.append(np.r_[net.parameters, losses, gradient, outputs])
    assert np.array_equal(outcomes[0], outcomes[1])
    assert np.array_equal(outcomes[0], outcomes[2])


def test_threads_respect_the_limits(monkeypatch):
    monkeypatch.setattr(_threads, "usable_cpus", lambda: 4)
    assert _threads.choose_threads(100, 10**12) == 4
    assert _threads.choose_threads(100, 10**5) == 1
    assert _threads.choose_threads(100, 10**12, work_per_barrier=10**4) == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert _threads.choose_threads(None, 10**12) == 1
    assert _threads.choose_threads(3, 10**12) == 3


@pytest.mark.skipif(not threadpoolctl.threadpool_info(), reason="threadpoolctl sees no library")
def test_threadpoolctl_limits_the_default(monkeypatch):
    monkeypatch.setattr(_threads, "usable_cpus", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    for limit in 1, 2:
        with threadpoolctl.threadpool_limits(limit):
            assert _threads.choose_threads(None, 10**12) == limit


@pytest.mark.parametrize(
    ("group", "files", "quota"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, np.inf),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "300000 100000"}, 1),
        ("3:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "3000", "cpu/cpu.cfs_period_us": "1000"}, 3),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, np.inf),
    ],
)
def test_a_containers_quota_is_read(tmp_path, group, files, quota):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": group}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert _threads.cpu_quota(tmp_path) == quota


def time_shares(subject, speeds, seconds, call_seconds=1):
    """Simulates work whose speed depends on the threads."""
    spent = Counter()
    while spent.total() < seconds:
        threads, length = subject.threads, min(subject.seconds_left, call_seconds)
        spent[threads] += length
        subject.record(speeds[threads] * length, length)
    return {threads: time / spent.total() for threads, time in spent.items()}


@pytest.mark.parametrize("call_seconds", [1, 0.0004])
@pytest.mark.parametrize(
    "speeds",
    [
        {1: 1, 2: 1.7},
        {1: 1, 2: 0.4},
        {1: 1, 3: 1.1, 6: 0.9},
        {1: 1, 2: 0.6, 4: 0.8, 8: 1.3},
        {1: 1, 2: 0.6, 4: 0.8, 8: 0.7},
    ],
)
def test_the_tuner_spends_its_time_on_the_fastest_number(speeds, call_seconds):
    shares = time_shares(tuner.Tuner(max(speeds)), speeds, 10, call_seconds)
    assert shares[max(speeds, key=speeds.get)] > 0.97


def test_the_tuner_follows_a_change():
    subject = tuner.Tuner(2)
    for speed, best in (1.7, 2), (0.5, 1), (1.7, 2):
        assert time_shares(subject, {1: 1, 2: speed}, 5)[best] > 0.9


def test_the_tuner_is_told_all_the_work_of_a_fit(rng, forced_threads, monkeypatch):
    records = []
    monkeypatch.setattr(tuner.Tuner, "record", lambda self, *record: records.append(record))
    net, X = annc.Network([50, 60, 1], seed=0), rng.standard_normal((1000, 50))
    annc.Trainer(net, batch_size=100, threads=2).fit(X, X[:, 0], epochs=3)
    work, seconds = np.transpose(records)
    assert len(records) > 3
    assert work.sum() == 3 * len(X) * net._row_work
    assert seconds.min() >= 0
