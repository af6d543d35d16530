"""Each mistake gets an error that names it, and leaves the memory as it was."""

import warnings

import numpy as np
import pytest

import annc

PATTERNS = np.array([[1, 1, -1, -1], [1, -1, 1, -1]])
PROBE = PATTERNS[0]


@pytest.fixture
def memory():
    return annc.Hopfield(PATTERNS)


def huge(*shape):
    return np.broadcast_to(np.int8(1), shape)


@pytest.mark.parametrize(
    ("patterns", "options", "error", "message"),
    [
        ([[0, 0.5]], {}, ValueError, r"got 0.5 at row 0, column 1; threshold .* > 0.5"),
        (np.array([[1, 255]], np.uint8), {}, ValueError, "got 255.*threshold"),
        (np.array([[1, 2**64 - 1]], np.uint64), {}, ValueError, "threshold"),
        ([[1, np.inf]], {}, ValueError, "got inf"),
        ([[1, np.nan]], {}, ValueError, "NaN"),
        ([[1, -1], [1, 0]], {}, ValueError, "mixes encodings"),
        ([[1, 0]], {"encoding": "bipolar"}, ValueError, "encoding, got 0"),
        ([[1, -1]], {"encoding": "binary"}, ValueError, "encoding, got -1"),
        ([[1, -1]], {"encoding": "spin"}, ValueError, "encoding must be one of"),
        ([1, -1, 1], {}, ValueError, "put it in a list"),
        ([[1, -1], [1]], {}, ValueError, "rectangular"),
        (np.ones((0, 4)), {}, ValueError, "empty"),
        ([[]], {}, ValueError, "empty"),
        ([["1", "0"]], {}, TypeError, "text"),
        ([[1j, 1]], {}, TypeError, "complex"),
        (None, {}, TypeError, "NoneType"),
        (PATTERNS, {"rule": "oja"}, ValueError, "rule must be one of"),
        (PATTERNS, {"thresholds": 1}, ValueError, "explicit rule"),
        (PATTERNS, {"rule": "hebb", "thresholds": [1, 2]}, ValueError, r"shape \(4,\)"),
        (PATTERNS, {"rule": "hebb", "thresholds": np.nan}, ValueError, "thresholds has NaN"),
        (huge(1, 2**24 + 1), {}, ValueError, "too large"),
        (huge(2**30, 2**10), {}, ValueError, "too large"),
        (huge(2, 10**5), {"rule": "storkey"}, ValueError, "too large to hold"),
        (huge(2, 10**5), {"rule": "margin"}, ValueError, "too large to hold"),
    ],
)
def test_bad_patterns(patterns, options, error, message):
    with pytest.raises(error, match=message):
        annc.Hopfield(patterns, **options)


@pytest.mark.parametrize(
    ("W", "message"),
    [
        ([[0, 1], [2, 0]], r"symmetric, got W\[0, 1\] = 1 and W\[1, 0\] = 2"),
        ([[0, 1], [1, -3]], r"zero diagonal, got W\[1, 1\] = -3"),
        ([[0, np.nan], [np.nan, 0]], "NaN"),
        ([[0, 1e300], [1e300, 0]], "no larger than"),
        ([[0, 1]], "square"),
        (np.zeros((0, 0)), "square"),
        (huge(10**6, 10**6), "too large to hold"),
    ],
)
def test_bad_weights(W, message):
    with pytest.raises(ValueError, match=message):
        annc.Hopfield.from_weights(W)


def test_asymmetry_from_rounding_is_accepted():
    weights = annc.Hopfield.from_weights([[0, 0.1 + 0.2], [0.3, 0]]).weights
    assert weights[0, 1] == weights[1, 0] == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("probes", "options", "error", "message"),
    [
        ([1, 0, 1, -1], {}, ValueError, "got 0 .*`known`"),
        ([1, np.nan, 1, -1], {}, ValueError, "NaN.*`known`"),
        ([1, 0.3, 1, -1], {}, ValueError, "threshold"),
        ([1, 1, 1], {}, ValueError, r"shape \(4,\) for one, or \(count, 4\) .* got \(3,\)"),
        (np.ones((0, 4)), {}, ValueError, "empty"),
        (huge(2**40, 4), {}, ValueError, "too large"),
        (PROBE, {"mode": "parallel"}, ValueError, "mode must be one of"),
        (PROBE, {"activation": "tanh"}, ValueError, "activation must be one of"),
        (PROBE, {"activation": "satlin"}, ValueError, "needs Hebbian or given weights"),
        (PROBE, {"known": [True]}, ValueError, "known must have the shape"),
        (PROBE, {"known": [0, 1, 2, 3]}, ValueError, "known must hold True and False"),
        (PROBE, {"clamp": True}, ValueError, "needs `known`"),
        (PROBE, {"clamp": "yes"}, TypeError, "clamp"),
        (PROBE, {"trace": 1}, TypeError, "trace"),
        (PROBE, {"max_sweeps": 0}, ValueError, "max_sweeps"),
        (PROBE, {"max_sweeps": 2.5}, TypeError, "max_sweeps"),
        (PROBE, {"seed": -1}, ValueError, "seed"),
        (PROBE, {"seed": True}, TypeError, "seed"),
        (PROBE, {"threads": 0}, ValueError, "threads"),
    ],
)
def test_bad_recalls(probes, options, error, message):
    with pytest.raises(error, match=message):
        annc.Hopfield(PATTERNS, rule="projection").recall(probes, **options)


def test_bad_states_and_levels(memory):
    for method in memory.energy, memory.is_stable:
        with pytest.raises(ValueError, match="states must hold"):
            method([1, 0, 1, 0])
    with pytest.raises(ValueError, match="values from -1 to 1, got 2"):
        memory.recall([1, 2, 1, 1], activation="satlin")


def test_a_trace_too_long_to_hold_is_refused(memory, monkeypatch):
    monkeypatch.setattr("annc._memory.trace._MAX_BYTES", 7)
    with pytest.raises(ValueError, match="trace fewer probes"):
        memory.recall(PATTERNS, trace=True)


def test_auto_names_the_patterns_that_it_cannot_hold(rng):
    patterns = rng.choice([-1, 1], (40, 12))
    with pytest.warns(UserWarning, match="not fixed points under the margin rule") as caught:
        unstable = annc.Hopfield(patterns, rule="margin").unstable
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match=", ".join(map(str, unstable[:30]))):
        annc.Hopfield(patterns)


def test_storkeys_divergence_is_reported(rng):
    """Each pattern multiplies the weights that it does not touch by 1 + 2 / N."""
    patterns = np.vstack([rng.choice([-1, 1], (3, 12)), np.ones((3000, 12))])
    with pytest.raises(ValueError, match="grow without bound"):
        annc.Hopfield(patterns, rule="storkey")


@pytest.mark.parametrize("rule", ["auto", "hebb", "storkey"])
def test_a_failed_store_changes_nothing(rng, rule):
    memory = annc.Hopfield(rng.choice([-1, 1], (1, 12)), rule=rule)
    before = memory.__getstate__()
    for bad in [1] * 11, [0] * 12, [[1] * 12, [np.nan] * 12], rng.choice([-1, 1], (60, 12)):
        with warnings.catch_warnings(action="error"), pytest.raises((ValueError, UserWarning)):
            memory.store(bad)
        np.testing.assert_equal(memory.__getstate__(), before)


def test_given_weights_cannot_store():
    with pytest.raises(ValueError, match="no rule"):
        annc.Hopfield.from_weights([[0, 1], [1, 0]]).store([1, 1])
