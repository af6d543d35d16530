"""The kernels and the rules against plain numpy, on every form that the weights take."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import annc
from annc import _kernels

pytestmark = pytest.mark.filterwarnings("ignore:.*not fixed points")
RULES = ["hebb", "storkey", "projection", "margin"]
TIE = 1e-9


def naive_weights(patterns, rule):
    X, neurons = patterns.astype(float), patterns.shape[1]
    off_diagonal = 1 - np.eye(neurons)
    if rule == "hebb":
        return X.T @ X - len(X) * np.eye(neurons)
    if rule == "projection":
        return np.linalg.pinv(X, rcond=1e-9) @ X * off_diagonal
    W = np.zeros((neurons, neurons))
    for x in X:
        h = W @ x
        W += (np.outer(x, x) - np.outer(x, h) - np.outer(h, x) + 2 * W) / neurons * off_diagonal
    return W


def update(fields, states, activation="sign"):
    if activation == "satlin":
        return np.clip(fields, -1, 1)
    return np.where(np.abs(fields) <= TIE, states, np.sign(fields))


def split_mix(key, position):
    key = (key + (position + 1) * 0x9E3779B97F4A7C15) % 2**64
    key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    key = (key ^ key >> 27) * 0x94D049BB133111EB % 2**64
    return key ^ key >> 31


def visiting_order(seed, sweep, neurons):
    """Seeded results must not change, so the test knows how an order is drawn."""
    order, key = [], split_mix(seed, sweep)
    for i in range(neurons):
        j = (split_mix(key, i) >> 32) * (i + 1) >> 32
        order.append(i)
        order[i], order[j] = order[j], order[i]
    return order


def naive_sweep(memory, state, sweep, mode, seed, activation="sign", free=None):
    W, thresholds, state = memory.weights, memory.thresholds, state.astype(float)
    free = np.ones(len(state), bool) if free is None else free
    if mode == "sync" or (mode == "textbook" and sweep == 0):
        return np.where(free, update(W @ state - thresholds, state, activation), state)
    for i in visiting_order(seed, sweep, len(state)):
        if free[i]:
            state[i] = update(W[i] @ state - thresholds[i], state[i], activation)
    return state


def random_patterns(rng, count, neurons, bias=0.5):
    return np.where(rng.random((count, neurons)) < bias, 1, -1)


@st.composite
def memories(draw, rules=RULES):
    """Small enough to have ties, dependent patterns and every length of a vector's tail."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    neurons, count = draw(st.integers(1, 90)), draw(st.integers(1, 40))
    patterns = random_patterns(rng, count, neurons, draw(st.sampled_from([0.5, 0.9])))
    thresholds = rng.integers(-2, 3, neurons) / 2 if draw(st.booleans()) else None
    return annc.Hopfield(patterns, rule=draw(st.sampled_from(rules)), thresholds=thresholds), rng


@given(memories(RULES[:3]))
def test_weights_are_those_of_the_formulas(simd, drawn):
    memory, _ = drawn
    weights = memory.weights
    np.testing.assert_allclose(weights, naive_weights(memory.patterns, memory.rule), atol=1e-9)
    assert np.array_equal(weights, weights.T)
    assert not weights.diagonal().any()


@pytest.mark.parametrize("mode", ["async", "sync", "textbook"])
@given(drawn=memories(), seed=st.integers(0, 2**64 - 1))
def test_every_sweep_is_the_naive_one(simd, mode, drawn, seed):
    memory, rng = drawn
    patterns = memory.patterns
    neurons = patterns.shape[1]
    probes = patterns[:3] * random_patterns(rng, len(patterns[:3]), neurons, 0.7)
    for result in memory.recall(probes, mode=mode, seed=seed, trace=True):
        states, end = result.trace.states, result.states
        for sweep in range(result.sweeps):
            assert np.array_equal(
                states[sweep + 1], naive_sweep(memory, states[sweep], sweep, mode, seed)
            )
        following = naive_sweep(memory, end, 0, "sync", seed)
        assert np.array_equal(following, end if result.status == "stable" else states[-2])
        assert memory.is_stable(end) == (result.status == "stable")
        assert mode == "sync" or result.status == "stable"

        energy = -np.sum(states @ memory.weights * states, 1) / 2 + states @ memory.thresholds
        np.testing.assert_allclose(result.trace.energy, energy, atol=1e-8)
        assert result.energy == pytest.approx(energy[-1], abs=1e-8)
        assert mode != "async" or (np.diff(energy) < 0).all()

        overlaps = patterns @ end
        nearest = max(range(len(patterns)), key=lambda i: (abs(overlaps[i]), overlaps[i]))
        assert (result.nearest, result.overlap) == (nearest, overlaps[nearest] / neurons)
        assert result.match == (nearest if overlaps[nearest] == neurons else -1)


@given(memories())
def test_unstable_lists_the_patterns_that_would_change(simd, drawn):
    memory, _ = drawn
    patterns = memory.patterns
    following = update(patterns @ memory.weights - memory.thresholds, patterns)
    assert np.array_equal(memory.unstable, np.flatnonzero((following != patterns).any(axis=1)))


@pytest.mark.parametrize("activation", ["sign", "satlin"])
@given(drawn=memories(["hebb"]), mode=st.sampled_from(["async", "sync"]), clamp=st.booleans())
def test_incomplete_probes_start_at_zero(simd, activation, drawn, mode, clamp):
    memory, rng = drawn
    probe = memory.patterns[0]
    known = rng.random(len(probe)) < 0.5
    result = memory.recall(
        probe, mode=mode, activation=activation, known=known, clamp=clamp, seed=1, trace=True
    )
    first = naive_sweep(memory, probe * known, 0, mode, 1, activation, ~(known & clamp))
    assert np.array_equal(result.trace.states[0], probe * known)
    assert np.array_equal(first, probe * known) or np.allclose(result.trace.states[1], first)
    assert activation == "satlin" or result.states.all()
    assert not clamp or np.array_equal(result.states[known], probe[known])


@pytest.mark.parametrize("mode", ["async", "sync"])
def test_saturated_linear_states_are_real(simd, rng, mode):
    W = np.triu(rng.normal(0, 0.06, (21, 21)), 1)
    memory = annc.Hopfield.from_weights(W + W.T, thresholds=rng.normal(0, 0.2, 21))
    state = rng.uniform(-1, 1, 21)
    result = memory.recall(state, mode=mode, activation="satlin", seed=2, trace=True)
    np.testing.assert_allclose(
        result.trace.states[1], naive_sweep(memory, state, 0, mode, 2, "satlin"), atol=1e-12
    )
    fixed_point = np.linalg.solve(W + W.T - np.eye(21), memory.thresholds)
    assert result.status == "stable"
    np.testing.assert_allclose(result.states, fixed_point, atol=1e-7)


@pytest.mark.parametrize(("weight", "status"), [(-0.95, "stable"), (-1, "cycle"), (-3, "cycle")])
def test_a_dying_oscillation_is_no_cycle(weight, status):
    memory = annc.Hopfield.from_weights([[0, weight], [weight, 0]])
    assert memory.recall([1, 1], mode="sync", activation="satlin").status == status


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_field_within_rounding_of_zero_keeps_the_state(simd, dtype):
    W = np.zeros((4, 4), dtype)
    W[0, 1:] = W[1:, 0] = 0.1, 0.2, -0.3
    memory = annc.Hopfield.from_weights(W)
    probes = [[1, 1, 1, 1], [-1, 1, 1, 1]]
    assert memory.recall(probes, mode="sync", max_sweeps=1).states[:, 0].tolist() == [1, -1]


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1, 1e90])
def test_a_tiny_field_among_large_weights_still_decides(simd, scale):
    W = np.zeros((3, 3))
    W[0, 1:] = W[1:, 0] = scale, -scale * (1 + 1e-10)
    result = annc.Hopfield.from_weights(W).recall([1, 1, 1], mode="sync", max_sweeps=1)
    assert result.states[0] == -1


def test_large_weights_elsewhere_do_not_hide_a_field(simd):
    W = np.zeros((4, 4))
    W[0, 1] = W[1, 0] = 0.5
    W[2, 3] = W[3, 2] = 1e30
    assert not annc.Hopfield.from_weights(W).is_stable([1, -1, 1, 1])


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.float64])
def test_whole_weights_are_exact_in_any_dtype(simd, dtype):
    W = np.zeros((3, 3), dtype)
    W[0, 1:] = W[1:, 0] = 2**23, -(2**23) - 1
    result = annc.Hopfield.from_weights(W).recall([1, 1, 1], mode="sync", max_sweeps=1)
    assert result.states[0] == -1


@pytest.mark.parametrize(("count", "neurons"), [(40_000, 24), (300, 700), (600, 300)])
def test_correlated_patterns_overflow_nothing(simd, rng, count, neurons):
    patterns = random_patterns(rng, count, neurons, 0.99)
    memory = annc.Hopfield(patterns, rule="hebb")
    W = naive_weights(patterns, "hebb")
    probes = np.vstack([patterns[:5], random_patterns(rng, 20, neurons)])
    result = memory.recall(probes, mode="sync", max_sweeps=1)
    assert np.array_equal(memory.weights, W)
    assert np.array_equal(result.states, update(probes @ W, probes))
    assert np.array_equal(memory.energy(probes), -np.sum(probes @ W * probes, 1) / 2)


@pytest.mark.parametrize("rule", ["hebb", "projection"])
@pytest.mark.parametrize("neurons", [32_767, 32_768, 70_001])
def test_overlaps_past_16_bits(simd, rng, rule, neurons):
    X = random_patterns(rng, 9, neurons, 0.6)
    memory = annc.Hopfield(X, rule=rule)
    rows = X.T if rule == "hebb" else np.linalg.pinv(X)
    probes = np.vstack([X[:1], -X[:1], random_patterns(rng, 3, neurons)])
    fields = probes @ X.T @ rows.T - np.sum(rows * X.T, 1) * probes
    stepped = memory.recall(probes, mode="sync", max_sweeps=1)
    assert np.array_equal(stepped.states, update(fields, probes))
    np.testing.assert_allclose(memory.energy(probes), -np.sum(fields * probes, 1) / 2, atol=1e-6)
    settled = memory.recall(probes, seed=0)
    assert memory.is_stable(settled.states).all()
    assert np.array_equal(settled.overlap, np.mean(settled.states * X[settled.nearest], 1))


@pytest.mark.parametrize("rule", ["auto", *RULES])
@pytest.mark.parametrize("neurons", [12, 200])
def test_duplicate_opposite_and_dependent_patterns(simd, rng, rule, neurons):
    a, b = random_patterns(rng, 2, neurons)
    half = np.where(np.arange(neurons) % 2, 1, -1)
    patterns = np.array([a, a, -a, b, np.where(half > 0, a, b), np.where(half > 0, b, a), -b])
    memory = annc.Hopfield(patterns, rule=rule)
    if rule in RULES[:3]:
        np.testing.assert_allclose(memory.weights, naive_weights(patterns, rule), atol=1e-9)
    if rule not in RULES[:2]:
        assert np.array_equal(patterns[memory.recall(patterns).match], patterns)
        assert memory.recall(patterns[:3]).match.tolist() == [0, 0, 2]


@pytest.mark.parametrize("neurons", [8, 500, 40_000])
def test_patterns_one_cell_apart_are_both_held(simd, rng, neurons):
    """That cell's true field is zero, so rounding must not decide it."""
    patterns = random_patterns(rng, 4, neurons)
    patterns[1] = patterns[0] * np.r_[-1, np.ones(neurons - 1, int)]
    assert annc.Hopfield(patterns).recall(patterns).match.tolist() == [0, 1, 2, 3]


@pytest.mark.filterwarnings("ignore:the memory is too full")
@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 150), st.floats(0.5, 0.8))
def test_auto_chooses_as_documented(simd, seed, count, neurons, bias):
    patterns = random_patterns(np.random.default_rng(seed), count, neurons, bias)
    weakest = (patterns @ naive_weights(patterns, "hebb") * patterns).min()
    rule = "hebb" if weakest > neurons / 4 else "projection" if count <= neurons / 2 else "margin"
    if annc.Hopfield(patterns, rule=rule).unstable.size:
        with pytest.raises(ValueError, match="not fixed points under the margin rule"):
            annc.Hopfield(patterns)
    else:
        memory = annc.Hopfield(patterns)
        assert memory.rule in ((rule, "margin") if rule == "projection" else (rule,))
        assert not memory.unstable.size


@pytest.mark.parametrize("rule", RULES)
def test_storing_later_equals_storing_at_once(rng, rule):
    patterns = random_patterns(rng, 30, 40)
    memory = annc.Hopfield(patterns[:3], rule=rule, thresholds=0.125)
    memory.store(patterns[3])
    memory.store(patterns[4:])
    whole = annc.Hopfield(patterns, rule=rule, thresholds=0.125)
    assert np.array_equal(memory.patterns, patterns)
    np.testing.assert_allclose(memory.weights, whole.weights, atol=1e-12)


def test_the_margin_rule_outweighs_thresholds(rng):
    patterns, thresholds = random_patterns(rng, 20, 40), rng.normal(0, 50, 40)
    with warnings.catch_warnings(action="error"):
        memory = annc.Hopfield(patterns, rule="margin", thresholds=thresholds)
    assert ((patterns @ memory.weights - thresholds) * patterns > 0).all()


@pytest.mark.parametrize("rule", RULES)
def test_a_result_depends_only_on_its_probe_and_the_seed(
    rng, monkeypatch, forced_threads, instruction_sets, rule
):
    memory = annc.Hopfield(random_patterns(rng, 30, 150), rule=rule)
    probes = random_patterns(rng, 37, 150)
    expected = np.array([memory.recall(probe, seed=5).states for probe in probes])
    for simd in instruction_sets:
        monkeypatch.setattr(_kernels, "INSTRUCTION_SET", simd)
        for threads in 1, 2, 3:
            assert np.array_equal(memory.recall(probes, seed=5, threads=threads).states, expected)
    assert not np.array_equal(memory.recall(probes, seed=6).states, expected)
