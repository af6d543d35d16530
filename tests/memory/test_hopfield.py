"""The interface: forms of input, results, saved state, plots, and life in someone's process."""

import copy
import pickle
import runpy
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import annc

matplotlib.use("Agg")
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def bits(rng):
    return rng.random((3, 9, 11)) < 0.5


@pytest.fixture
def noisy(bits, rng):
    return bits ^ (rng.random(bits.shape) < 0.1)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    ("encoding", "dtype"),
    [
        ("bool", "?"),
        *(("binary", code) for code in "BHIQbiqfd"),
        *(("bipolar", code) for code in "bhiqefdg"),
    ],
)
def test_patterns_come_back_as_they_came(simd, bits, noisy, encoding, dtype):
    def encode(x):
        return (2 * x - 1 if encoding == "bipolar" else x).astype(dtype)

    memory = annc.Hopfield(encode(bits))
    assert (memory.encoding, memory.shape) == (encoding, (9, 11))
    for each in memory, copy.deepcopy(memory):
        np.testing.assert_array_equal(each.patterns, encode(bits), strict=True)
        np.testing.assert_array_equal(each.recall(encode(noisy)).states, encode(bits), strict=True)


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda x: x.astype(">f8"),
        lambda x: x.astype(object),
        lambda x: np.repeat(x, 2, axis=2)[..., ::2],
        lambda x: np.frombuffer(b"?" + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
        lambda x: (255 * x).astype(np.uint8).view(bool),  # as Pillow gives them
    ],
)
def test_the_form_of_an_array_does_not_matter(bits, noisy, form):
    memory = annc.Hopfield(form(bits.astype(int)))
    assert np.array_equal(memory.recall(form(noisy.astype(int))).states, bits)


def test_the_encoding_can_be_given():
    assert annc.Hopfield(np.ones((1, 4), np.uint8)).recall([1, 1, -1, 1]).match == 0
    assert annc.Hopfield([[1, 1, 1, 1]], encoding="binary").recall([0, 0, 0, 1]).overlap == -1
    assert annc.Hopfield([[1, 0, 1]], encoding="bool").patterns.dtype == bool


def test_nothing_is_shared_with_the_caller(bits, noisy):
    original, before = bits.copy(), noisy.copy()
    memory = annc.Hopfield(bits)
    bits[:] = False
    result = memory.recall(noisy)
    result.states[:] = False
    assert np.array_equal(memory.patterns, original)
    assert np.array_equal(noisy, before)
    assert np.array_equal(result.energy, memory.energy(original))
    assert not memory.weights.flags.writeable
    assert not memory.patterns.flags.writeable


def test_one_probe_gives_plain_values(bits, noisy):
    memory = annc.Hopfield(bits)
    batch, one = memory.recall(noisy, seed=0), memory.recall(noisy[1], seed=0)
    for name in "status", "match", "nearest", "overlap", "sweeps", "energy":
        assert type(getattr(one, name)) in (str, int, float)
        assert getattr(one, name) == getattr(batch, name)[1] == getattr(batch[-2], name)
    assert one.states.shape == (9, 11)
    assert one.trace is batch.trace is None
    assert memory.is_stable(bits[0]) is True
    assert repr(one) == "RecallResult(status='stable', match=1, nearest=1, overlap=1, sweeps=1)"
    assert repr(batch) == "RecallResult(probes=3, stable=3, matched=3)"
    assert np.array_equal(pickle.loads(pickle.dumps(batch)).energy, batch.energy)


def test_the_inverse_of_a_pattern_is_no_match(bits):
    result = annc.Hopfield(bits).recall(~bits[2])
    assert (result.status, result.match, result.nearest, result.overlap) == ("stable", -1, 2, -1)


def test_the_limit_is_reported_only_if_the_state_would_change():
    chain = np.diag(2 ** np.arange(5, 0, -1), 1)
    memory = annc.Hopfield.from_weights(chain + chain.T)
    probe = [1, 1, -1, -1, -1, -1]
    results = [memory.recall(probe, mode="sync", max_sweeps=n) for n in (1, 3, 4, 10**30)]
    ends = [(result.status, result.sweeps) for result in results]
    assert ends == [("limit", 1), ("limit", 3), ("stable", 4), ("stable", 4)]


@pytest.mark.parametrize("filler", [np.nan, 0, 0.5, -1])
def test_unknown_cells_are_not_read(bits, filler):
    known = np.zeros((9, 11), bool)
    known[:4] = True
    result = annc.Hopfield(bits).recall(np.where(known, bits, filler), known=known, trace=True)
    assert result.match.tolist() == [0, 1, 2]
    assert (result.trace[0].states[0, 4:] == 0.5).all()


@pytest.mark.parametrize("mode", ["async", "sync", "textbook"])
def test_a_blank_waits_for_its_field_and_is_filled_if_none_comes(mode):
    chain = np.diag([1, 1, 1, 0], 1)
    memory = annc.Hopfield.from_weights(chain + chain.T)
    result = memory.recall([-1, 0, 0, 0, 0], mode=mode, known=[1, 0, 0, 0, 0], clamp=True)
    assert (result.states.tolist(), result.status) == ([-1, -1, -1, -1, 1], "stable")


def test_seeds_of_every_kind(rng):
    memory = annc.Hopfield(rng.choice([-1, 1], (20, 100)))
    probes = rng.choice([-1, 1], (9, 100))

    def agree(a, b):
        return np.array_equal(*(memory.recall(probes, seed=seed).states for seed in (a, b)))

    assert agree(3, np.uint8(3))
    assert agree(2**70, 2**70)
    assert agree(np.random.default_rng(1), np.random.default_rng(1))
    assert not agree(rng, rng)
    assert not agree(None, None)


def test_store_chooses_the_rule_again(rng):
    patterns = rng.choice([-1, 1], (40, 64))
    memory = annc.Hopfield(patterns[:2])
    earlier = memory.recall(patterns[30], seed=0)
    rules = [memory.rule]
    for more in patterns[2:12], patterns[12:]:
        memory.store(more)
        rules.append(memory.rule)
    assert rules == ["hebb", "projection", "margin"]
    assert repr(memory) == "Hopfield(patterns=40, shape=(64,), rule='margin', encoding='bipolar')"
    assert earlier.energy == annc.Hopfield(patterns[:2]).energy(earlier.states)


def test_a_million_neurons_need_no_square_matrix(rng):
    patterns = rng.integers(0, 2, (50, 1024, 1024), bool)
    probe = patterns[7] ^ (rng.random((1024, 1024)) < 0.2)
    tracemalloc.start()
    memory = annc.Hopfield(patterns)
    states = memory.recall(probe).states
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(states, patterns[7])
    assert peak < 300e6
    with pytest.raises(ValueError, match="too large to hold"):
        _ = memory.weights


@pytest.mark.parametrize("rule", ["hebb", "projection", "margin"])
def test_threads_that_share_a_memory_get_the_serial_results(rng, rule):
    memory = annc.Hopfield(rng.choice([-1, 1], (12, 400)), rule=rule)
    probes = rng.choice([-1, 1], (100, 400))

    def recall(seed):
        return memory.recall(probes, seed=seed).states

    with ThreadPoolExecutor(6) as pool:
        assert np.array_equal(list(pool.map(recall, range(24))), list(map(recall, range(24))))


def test_a_recall_during_a_store_sees_the_memory_before_or_after_it(rng):
    patterns, probes = rng.choice([-1, 1], (40, 300)), rng.choice([-1, 1], (100, 300))

    def recall(memory):
        return memory.recall(probes, seed=0).states.tobytes()

    serial = {recall(annc.Hopfield(patterns[:count])) for count in range(4, 41)}
    memory = annc.Hopfield(patterns[:4])
    with ThreadPoolExecutor(3) as pool:
        recalls = []
        for pattern in patterns[4:]:
            recalls += [pool.submit(recall, memory) for _ in range(3)]
            recalls[-3].result()  # the other two are under way
            memory.store(pattern)
    assert {each.result() for each in recalls} <= serial
    assert np.array_equal(memory.patterns, patterns)


def test_ctrl_c_stops_a_single_endless_probe():
    """These levels shrink so slowly that only the timer, which needs the GIL, can end it."""
    memory = annc.Hopfield.from_weights((1 - np.eye(200)) * (1 - 1e-8) / 199)
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        memory.recall(np.ones(200), activation="satlin", max_sweeps=10**12)
    timer.join()
    assert memory.recall(np.ones(200)).status == "stable"


def test_nothing_is_loaded_before_it_is_needed():
    code = (
        "import sys, annc\n"
        "assert not any('hopfield' in name for name in sys.modules)\n"
        "annc.Hopfield([[1, -1]]).recall([1, 1], trace=True)\n"
        "assert 'matplotlib' not in sys.modules and 'numpy.random' not in sys.modules\n"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_plot_shows_probe_result_and_pattern(bits, noisy):
    ax = Figure().subplots()
    assert annc.Hopfield(bits).recall(noisy[1]).plot(ax) is ax
    red = ax.images[0].get_array()[..., 0]
    for i, expected in enumerate([noisy[1], bits[1], bits[1]]):
        assert np.array_equal(red[:, 12 * i : 12 * i + 11], 255 * expected)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["probe", "result", "stored"]


@pytest.mark.parametrize("shape", [(3,), (50,), (1, 40), (6, 5, 3), (6, 5, 1), (2, 3, 4, 5)])
def test_patterns_of_any_shape_can_be_plotted(rng, shape):
    probes = rng.choice([-1, 1], (10, *shape))
    ax = annc.Hopfield(probes[:1]).recall(probes).plot()
    ax.figure.canvas.draw()
    assert len(ax.get_yticklabels()) == 8


def test_plots_of_a_network_without_patterns():
    result = annc.Hopfield.from_weights([[0, 2], [2, 0]]).recall([1, -1], trace=True)
    assert len(result.plot().get_xticklabels()) == 2
    assert result.trace.plot().lines[0].get_ydata().tolist() == [2, -2]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.setattr(pyplot, "show", lambda: pyplot.gcf().canvas.draw())
    return lambda name: runpy.run_path(EXAMPLES / f"hopfield_{name}.py")


def test_cube_example(example):
    assert example("cube")["result"].match.tolist() == [0, 0, 0, 1, 0, 1, 1, 1]


def test_repair_example(example):
    names = example("repair")
    assert names["repaired"].match.tolist() == names["completed"].match.tolist() == [0, 1, 2, 3]


def test_capacity_example(example):
    held = {rule: np.mean(shares) for rule, shares in example("capacity")["curves"].items()}
    assert held["hebb"] < held["storkey"] < held["projection"]
