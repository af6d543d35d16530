"""The values of Negnevitsky's section 6.6, and the known results beyond it."""

from itertools import product

import numpy as np
import pytest

import annc

pytestmark = pytest.mark.usefixtures("simd")
MODES = ["async", "sync", "textbook"]
CORNERS = np.array(list(product([1, -1], repeat=3)))


@pytest.fixture
def cube():
    return annc.Hopfield([[1, 1, 1], [-1, -1, -1]])


def test_three_neurons_have_weights_of_two(cube):
    assert cube.rule == "hebb"
    assert cube.weights.dtype == np.int64
    assert cube.weights.tolist() == [[0, 2, 2], [2, 0, 2], [2, 2, 0]]
    assert cube.is_stable(CORNERS).tolist() == [True, *[False] * 6, True]
    assert cube.energy(CORNERS).tolist() == [-6, *[2] * 6, -6]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seed", range(4))
def test_table_6_5(cube, mode, seed):
    """The two cells that are right have no field, so this also needs the state to be kept."""
    result = cube.recall(CORNERS, mode=mode, seed=seed)
    majority = np.sign(CORNERS.sum(axis=1))
    assert np.array_equal(result.states, np.outer(majority, [1, 1, 1]))
    assert np.array_equal(result.match, majority < 0)
    assert result.sweeps.tolist() == [0, *[1] * 6, 0]
    assert set(result.status) == {"stable"}


def test_a_trace_prints_like_table_6_5(cube):
    assert str(cube.recall([-1, 1, 1], mode="textbook", trace=True).trace).splitlines() == [
        "iteration  inputs  outputs  energy  fundamental memory",
        "        0  -1 1 1    1 1 1       2                    ",
        "        1   1 1 1    1 1 1      -6               1 1 1",
    ]


def test_synchronous_updates_cycle_at_constant_energy():
    pair = annc.Hopfield.from_weights([[0, -1], [-1, 0]])
    result = pair.recall([-1, -1], mode="sync", trace=True)
    assert (result.status, result.match, result.nearest) == ("cycle", -1, -1)
    assert np.isnan(result.overlap)
    assert result.trace.states.tolist() == [[-1, -1], [1, 1], [-1, -1]]
    assert result.trace.energy.tolist() == [1, 1, 1]
    assert str(result.trace).endswith("cycle")


@pytest.mark.parametrize("mode", ["async", "textbook"])
def test_one_at_a_time_escapes_the_cycle_either_way(mode):
    pair = annc.Hopfield.from_weights([[0, -1], [-1, 0]])
    ends = {tuple(pair.recall([-1, -1], mode=mode, seed=seed).states) for seed in range(20)}
    assert ends == {(1, -1), (-1, 1)}


def test_thresholds_enter_the_field_and_the_energy():
    memory = annc.Hopfield.from_weights([[0, 1], [1, 0]], thresholds=[2, 1])
    assert memory.energy([1, 1]) == -1 + 3
    assert memory.recall([1, 1], mode="sync", max_sweeps=1).states.tolist() == [-1, 1]
    assert memory.recall([1, 1]).states.tolist() == [-1, -1]


def test_storkeys_weights():
    memory = annc.Hopfield([[1, 1, -1, -1], [1, 1, -1, 1], [-1, 1, -1, 1]], rule="storkey")
    expected = [0.25, -0.25, -0.5, -1, 0.25, -0.25]
    np.testing.assert_allclose(memory.weights[np.triu_indices(4, 1)], expected, atol=1e-15)


@pytest.mark.parametrize("seed", range(20))
def test_the_margin_rule_holds_80_patterns_in_64_neurons(seed):
    patterns = np.random.default_rng(seed).choice([-1, 1], (80, 64))
    with pytest.warns(UserWarning, match="too full"):
        memory = annc.Hopfield(patterns)
    weights = memory.weights
    assert memory.rule == "margin"
    assert np.array_equal(weights, weights.T)
    assert not weights.diagonal().any()
    assert (patterns @ weights * patterns).min() > 0.5


def overloaded(rng, load, neurons=2000):
    patterns = rng.choice([-1, 1], (round(load * neurons), neurons))
    with pytest.warns(UserWarning, match="not fixed points"):
        return annc.Hopfield(patterns, rule="hebb"), patterns


def test_bits_wrong_after_one_step_at_capacity(rng):
    memory, patterns = overloaded(rng, 0.138)
    states = memory.recall(patterns, mode="sync", max_sweeps=1).states
    assert np.mean(states != patterns) == pytest.approx(0.0035, abs=0.0004)


@pytest.mark.parametrize(("load", "expected", "error"), [(0.1, 0.998, 0.002), (0.2, 0.3, 0.06)])
def test_recall_collapses_past_capacity(rng, load, expected, error):
    memory, patterns = overloaded(rng, load)
    states = memory.recall(patterns[:40], seed=0).states
    assert np.mean(states * patterns[:40]) == pytest.approx(expected, abs=error)


@pytest.fixture(scope="module")
def digits():
    """Stands in for MNIST: scikit-learn's digits, enlarged smoothly to 28 by 28."""
    from scipy.ndimage import zoom
    from sklearn.datasets import load_digits

    return zoom(load_digits().images[:100], (1, 3.5, 3.5), order=3) > 8


def test_hebb_cannot_hold_a_few_digits(digits):
    with pytest.warns(UserWarning, match="5 of the 5 patterns .*: 0, 1, 2, 3, 4"):
        assert not annc.Hopfield(digits[:5], rule="hebb").is_stable(digits[:5]).any()


def test_a_hundred_digits_are_repaired_by_default(digits, rng):
    memory = annc.Hopfield(digits)
    targets = np.arange(500) % 100
    result = memory.recall(digits[targets] ^ (rng.random((500, 28, 28)) < 0.1), seed=0)
    assert memory.rule == "projection"
    assert np.mean(result.match == targets) >= 0.99
