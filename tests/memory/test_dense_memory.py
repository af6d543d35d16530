"""DenseMemory against a naive numpy version, and against the theory."""

import copy
import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax
from sklearn.datasets import load_digits

import annc


def distances(patterns, probes, known=True):
    gaps = np.where(known, np.asarray(probes, float), np.nan)[:, None] - np.asarray(patterns, float)
    return np.nansum(gaps**2, axis=2)


KINDS = {
    "bool": lambda rng, shape: rng.random(shape) < 0.3,
    "bipolar": lambda rng, shape: rng.choice(np.int8([-1, 1]), shape),
    "black and white": lambda rng, shape: rng.choice(np.uint8([0, 255]), shape),
    "few levels": lambda rng, shape: rng.integers(0, 3, shape),
    "grey": lambda rng, shape: rng.integers(0, 256, shape, np.uint8),
    "float32": lambda rng, shape: rng.standard_normal(shape, np.float32),
    "far from zero": lambda rng, shape: 1e9 + rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "near copies": lambda rng, shape: (
        rng.integers(2, size=(shape[0], 1)) + 1e-6 * rng.normal(size=shape)
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@given(
    seed=st.integers(0, 999),
    count=st.integers(1, 150),
    cells=st.integers(1, 300),
    masks=st.sampled_from(["none", "shared", "own"]),
)
def test_the_nearest_pattern_is_exact(simd, kind, seed, count, cells, masks):
    rng = np.random.default_rng(seed)
    patterns, probes = np.split(KINDS[kind](rng, (count + 14, cells)), [count])
    known = rng.random((14, cells) if masks == "own" else cells) < (2 if masks == "none" else 0.6)
    known[..., 0] = True
    result = annc.DenseMemory(patterns).recall(probes, known=None if masks == "none" else known)
    expected = distances(patterns, probes, known)
    if patterns.dtype.kind == "f":
        np.testing.assert_allclose(expected[range(14), result.match], expected.min(1), rtol=1e-12)
    else:
        assert np.array_equal(result.match, expected.argmin(axis=1))
    assert np.array_equal(result.states, patterns[result.match])
    assert result.states.dtype == patterns.dtype


def test_a_grey_probe_finds_a_binary_pattern(rng):
    patterns, probes = rng.random((90, 40)) < 0.5, rng.random((9, 40))
    result = annc.DenseMemory(patterns).recall(probes)
    assert np.array_equal(result.nearest, distances(patterns, probes).argmin(axis=1))


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-40, 0), (1e60, 0), (-3, 1e7)])
def test_real_pictures_come_back_in_any_unit(rng, unit, offset):
    digits = load_digits().images
    noisy = np.where(rng.random(digits.shape) < 0.03, rng.uniform(0, 16, digits.shape), digits)
    result = annc.DenseMemory(digits * unit + offset).recall(noisy * unit + offset)
    assert np.mean(result.match == np.arange(len(digits))) > 0.99


def test_a_bright_pattern_is_not_favoured():
    assert annc.DenseMemory([[1, 1, 0], [9, 9, 9]]).recall([1, 2, 0]).match == 0


@pytest.mark.parametrize("count", [40, 2500])
def test_a_sweep_is_the_softmax_of_the_distances(rng, count):
    patterns, probes = rng.normal(size=(count, 6)), rng.normal(size=(30, 6))
    memory, known = annc.DenseMemory(patterns, beta=1.5), rng.random((30, 6)) < 0.9
    for mask in None, known, known[0]:
        logits = -0.75 * distances(patterns, probes, True if mask is None else mask)
        result = memory.recall(probes, known=mask, max_sweeps=1)
        np.testing.assert_allclose(result.states, softmax(logits, axis=1) @ patterns, atol=1e-12)
        assert set(result.status) == {"limit"}
    energy = -logsumexp(-0.75 * distances(patterns, probes), axis=1) / 1.5
    np.testing.assert_allclose(memory.energy(probes), energy)


def test_two_patterns_blend_as_a_magnet_does():
    """The state m x obeys m = tanh(beta N m), which has only m = 0 below beta = 1 / N."""
    x = np.array([1, -1, 1, 1])
    for beta, m in [(0.2, 0), (0.4, brentq(lambda m: np.tanh(1.6 * m) - m, 0.1, 1)), (50, 1)]:
        result = annc.DenseMemory([x, -x], beta=beta).recall([1, 1, 1, 1])
        np.testing.assert_allclose(result.states, m * x, atol=1e-6)
        assert (result.status, result.match) == ("stable", 0 if m == 1 else -1)


@pytest.mark.parametrize("beta", [0.01, 1.0, 30.0, "auto"])
@pytest.mark.parametrize("clamp", [None, False, True])
def test_the_energy_never_rises(rng, beta, clamp):
    memory, probes = annc.DenseMemory(rng.normal(size=(50, 5)), beta=beta), rng.normal(size=(8, 5))
    known = None if clamp is None else np.arange(5) < 3
    result = memory.recall(probes, known=known, clamp=bool(clamp), trace=True)
    for each, probe in zip(result, probes, strict=True):
        assert (np.diff(each.trace.energy) <= 1e-10).all()
        assert np.array_equal(each.trace.states[-1], each.states)
        assert len(each.trace) == each.sweeps + (known is None)
        assert each.energy == pytest.approx(memory.energy(each.states))
        assert np.array_equal(each.states[:3], probe[:3]) == bool(clamp)


def test_unknown_cells_are_not_read_and_clamping_keeps_the_rest():
    memory = annc.DenseMemory(np.uint8([[0, 10, 20], [50, 40, 30]]))
    result = memory.recall([[0.5, 10, np.nan], [50, 40, np.inf]], known=[1, 1, 0], clamp=True)
    assert result.states.tolist() == [[0.5, 10, 20], [50, 40, 30]]
    assert (result.match.tolist(), result.nearest.tolist()) == ([-1, 1], [0, 1])


def test_storing_one_at_a_time_equals_storing_all(rng):
    patterns, names = rng.integers(9, size=(40, 2, 3)), ["a" * i for i in range(40)]
    memory = annc.DenseMemory(patterns[:1].astype(np.uint8), values=names[:1])
    early, twin = memory.recall(patterns[0]), copy.copy(memory)
    for pattern, name in zip(patterns[1:] + 0.5, names[1:], strict=True):
        memory.store(pattern, name)
    twin.store(-patterns[:2], ["x", "y"])
    assert np.array_equal(memory.patterns[1:], patterns[1:] + 0.5)
    assert memory.recall(memory.patterns).values.tolist() == names
    assert (early.values, len(twin.patterns)) == ("", 3)


@pytest.mark.parametrize(
    "values", [None, ["a", "b"], [1, "b"], [[1.5, np.nan], [3, 4]], [{"k": 1}, None]], ids=repr
)
def test_values_come_back_from_a_file(values):
    annc.save(annc.DenseMemory([[0, 1], [1, 0]], values=values), file := io.BytesIO())
    recalled = annc.load(file).recall([[0, 1], [1, 0]]).values
    np.testing.assert_equal(recalled if values is None else recalled.tolist(), values)


def test_the_memory_keeps_its_own_copies():
    patterns, values = np.eye(3), np.arange(3)
    memory = annc.DenseMemory(patterns, values=values)
    patterns[:], values[:], memory.recall(np.eye(3)).states[:] = 0, 0, 0
    assert np.array_equal(memory.patterns, np.eye(3))
    assert memory.values.tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", ["bool", "grey"])
def test_threads_change_nothing(rng, forced_threads, kind):
    patterns, probes = np.split(KINDS[kind](rng, (250, 70)), [200])
    memory = annc.DenseMemory(patterns)
    assert np.array_equal(*(memory.recall(probes, threads=each).match for each in (1, 3)))


@pytest.mark.parametrize("beta", ["auto", 1e4])
def test_no_matrix_of_probes_by_patterns_is_held(rng, beta):
    patterns = rng.normal(size=(5000, 4))
    tracemalloc.start()
    annc.DenseMemory(patterns, beta=beta).recall(patterns, max_sweeps=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 5000 * 8 / 3


def test_a_plot_shows_grey_levels_and_unknown_cells():
    memory = annc.DenseMemory(np.uint8([[0, 51, 255], [255, 0, 0]]))
    ax = memory.recall([0, 51, 7], known=[1, 1, 0]).plot(Figure().add_subplot())
    shades = ax.images[0].get_array()[0, :, 0]
    np.testing.assert_allclose(shades[[0, 1, 2, 4, 5, 6]], [0, 51, 127, 0, 51, 255], atol=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: annc.DenseMemory([1, 2]), "put it in a list"),
        (lambda m: annc.DenseMemory(np.empty((0, 3))), "empty"),
        (lambda m: annc.DenseMemory([[1, np.nan]]), "NaN at row 0, column 1"),
        (lambda m: annc.DenseMemory([[1, 1e200]]), "up to 1e"),
        (lambda m: annc.DenseMemory([[0, 1e-200]]), "smaller unit"),
        (lambda m: annc.DenseMemory([["a"]]), "got text"),
        (lambda m: annc.DenseMemory([[1]], beta=0), "beta must"),
        (lambda m: annc.DenseMemory([[1]], beta=np.nan), "beta must"),
        (lambda m: annc.DenseMemory([[1]], beta="high"), "beta must"),
        (lambda m: annc.DenseMemory([[1]], values=[1, 2]), "each of the 1 patterns"),
        (lambda m: annc.DenseMemory([[1]]).store([2], 1), "has no values"),
        (lambda m: m.store([1, 2]), "pass values"),
        (lambda m: m.store([1, 2], "text"), "like those stored"),
        (lambda m: m.store([1, 2], [1, 2]), "like those stored"),
        (lambda m: m.store([[1, 2], [np.inf, 0]], [1, 2]), "infinity"),
        (lambda m: m.store([1, 2, 3], 1), "must have shape"),
        (lambda m: m.recall([np.nan, 1]), "NaN"),
        (lambda m: m.recall([0, 1], known=[0, 0]), "no known cell"),
        (lambda m: m.recall([0, 1], clamp=True), "needs `known`"),
        (lambda m: m.recall([0, 1], threads=0), "threads must"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    memory = annc.DenseMemory([[0, 1]], values=[7])
    with pytest.raises((ValueError, TypeError), match=message):
        call(memory)
    assert (memory.patterns.tolist(), memory.values.tolist()) == ([[0, 1]], [7])
