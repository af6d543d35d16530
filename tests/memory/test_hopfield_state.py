"""Files, pickles and copies give the same memory, and a damaged state is refused."""

import copy
import io
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import annc

PATTERNS = np.array([[1, 1, -1, -1], [1, -1, 1, -1]])


def twins_of(memory):
    annc.save(memory, file := io.BytesIO())
    file.seek(0)
    return annc.load(file), pickle.loads(pickle.dumps(memory)), copy.deepcopy(memory)


def assert_alike(twin, memory, probes):
    assert repr(twin) == repr(memory)
    for name in "weights", "thresholds", "patterns", "unstable":
        np.testing.assert_array_equal(getattr(twin, name), getattr(memory, name), strict=True)
    results = [each.recall(probes, seed=0) for each in (twin, memory)]
    for name in "states", "sweeps", "energy":
        np.testing.assert_array_equal(*(getattr(each, name) for each in results), strict=True)


@pytest.mark.filterwarnings("ignore:.*not fixed points")
@pytest.mark.parametrize("rule", ["auto", "hebb", "storkey", "projection", "margin"])
@pytest.mark.parametrize("count", [3, 20, 40])
def test_a_restored_memory_has_the_same_bits_and_stores_the_same(rng, rule, count):
    patterns, probes = rng.random((count, 7, 9)) < 0.5, rng.random((9, 7, 9)) < 0.5
    thresholds = None if rule == "auto" else rng.normal(0, 0.01, (7, 9))
    memory = annc.Hopfield(patterns, rule=rule, thresholds=thresholds)
    twins = twins_of(memory)
    for twin in twins:
        assert_alike(twin, memory, probes)
    for each in memory, *twins:
        each.store(probes[:5])
        assert_alike(each, memory, probes)
    assert len(memory.patterns) == count + 5


@pytest.mark.parametrize("dtype", [int, np.float32, np.float64])
@pytest.mark.parametrize("neurons", [1, 21])
def test_given_weights_are_restored(rng, dtype, neurons):
    W = np.triu(rng.normal(0, 5, (neurons, neurons)), 1).astype(dtype)
    memory = annc.Hopfield.from_weights(W + W.T, thresholds=0.5)
    for twin in twins_of(memory):
        assert_alike(twin, memory, rng.choice([-1, 1], (9, neurons)))


STATES = [
    annc.Hopfield(PATTERNS).__getstate__(),
    annc.Hopfield(PATTERNS, rule="margin", thresholds=0.5).__getstate__(),
    annc.Hopfield.from_weights(1 - np.eye(4, dtype=int)).__getstate__(),
]
RUBBISH = [
    *(None, True, -1, 1e300, "", "given", "int64", "object", "bool", {}, {"a": 1}),
    *([], [0], [3], [2**24], [2**40, 2**40], [1] * 99, [4.0], [[4]]),
    *(np.zeros(shape, dtype) for shape in [(), (0,), (6,), (0, 1), (9, 1)] for dtype in "B?d"),
    *(np.full(size, value) for size in (4, 6) for value in (np.nan, 1e300, 0.5)),
    np.zeros((2**40, 0), np.uint8),
    *(value for state in STATES for value in state.values()),
]


@settings(max_examples=500)
@given(st.sampled_from(STATES), st.data())
def test_an_altered_state_is_refused_or_works(state, data):
    state = state | {"weights": state["weights"] and dict(state["weights"])}
    tree = data.draw(st.sampled_from([state, state["weights"] or state]))
    tree[data.draw(st.sampled_from([*tree, "extra"]))] = data.draw(st.sampled_from(RUBBISH))
    memory = annc.Hopfield(PATTERNS)
    try:
        memory.__setstate__(state)
    except ValueError, TypeError:
        np.testing.assert_equal(memory.__getstate__(), STATES[0])
    else:
        assert memory.recall(np.ones(memory.shape)).status == "stable"


@pytest.mark.parametrize(
    ("which", "changes", "message"),
    [
        (0, {"shape": [2]}, "no bits set past the 2 cells"),
        (0, {"shape": [2**24]}, "rows of 16777216 bits"),
        (0, {"shape": [2**20, 2**20]}, "too large"),
        (0, {"dtype": "uint8"}, "cannot hold the bipolar"),
        (0, {"thresholds": np.zeros(4)}, "thresholds must be None"),
        (0, {"rule": "hebb"}, "must be fixed points"),
        (1, {"rule": "hebb"}, "weights must be None"),
        (1, {"thresholds": np.zeros(())}, "4 numbers in float64"),
        (1, {"thresholds": np.full(4, np.inf)}, "infinity"),
        (2, {"shape": [2, 2]}, "must be flat"),
        (2, {"shape": [16000], "patterns": np.zeros((0, 2000), np.uint8)}, "triangle must be"),
        (2, {"weights": {"precision": "int64", "triangle": np.full(6, 0.5)}}, "must hold integers"),
    ],
)
def test_an_inconsistent_state_is_refused_with_little_memory(which, changes, message):
    too_alike_for_hebb = annc.Hopfield(2 * np.eye(8, dtype=int)[:3] - 1).__getstate__()
    state = [too_alike_for_hebb, *STATES[1:]][which] | changes
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            object.__new__(annc.Hopfield).__setstate__(state)
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()
