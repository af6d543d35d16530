"""Training with products in bfloat16."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import annc

is_fast = annc.Trainer(annc.Network([1, 1]), precision="bfloat16").precision == "bfloat16"
needs_bfloat16 = pytest.mark.skipif(not is_fast, reason="this processor trains in float32")


def rounded(values):
    bits = np.array(values, np.float32).view(np.uint32)
    return ((bits + 0x8000) & 0xFFFF0000).view(np.float32).astype(float)


@needs_bfloat16
@given(sizes=st.lists(st.integers(32, 150), min_size=4, max_size=4), rows=st.integers(32, 300))
def test_an_update_is_that_of_rounded_factors(sizes, rows):
    rng = np.random.default_rng(0)
    net = annc.Network(sizes, scale=None, seed=0)
    X, y = rng.normal(size=(rows, sizes[0])), rng.normal(size=(rows, sizes[-1]))
    weights, values, exact = net.weights, [X], annc.Trainer(net).gradient(X, y)[1]
    for matrix, biases in zip(weights, net.biases, strict=True):
        outputs = rounded(values[-1]) @ rounded(matrix) + biases
        values.append(np.tanh(outputs))
    deltas, expected = (outputs - y) / rows, []
    for matrix, inputs in zip(weights[::-1], values[-2::-1], strict=True):
        expected = [*(rounded(inputs).T @ rounded(deltas)).ravel(), *deltas.sum(axis=0), *expected]
        deltas = rounded(deltas) @ rounded(matrix).T * (1 - inputs**2)

    before = net.parameters
    annc.Trainer(net, annc.SGD(1), precision="bfloat16").step(X, y)
    errors = [np.abs(before - net.parameters - each).mean() for each in (expected, exact)]
    assert errors[0] < errors[1] / 3


@needs_bfloat16
def test_threads_and_copies_change_no_bit(rng, forced_threads):
    X, y, found = rng.normal(size=(333, 70)), rng.integers(3, size=333), []
    for threads in 1, 2, 3:
        net = annc.Network([70, 200, 45, 3], output="softmax", seed=0)
        trainer = annc.Trainer(net, batch_size=150, precision="bfloat16", threads=threads, seed=0)
        found.append(copy.deepcopy(trainer).fit(X, y, epochs=3).loss.tolist())
    plain = annc.Trainer(net, batch_size=150, seed=0).fit(X, y, epochs=3).loss.tolist()
    assert found[0] == found[1] == found[2] != plain
    assert found[0] == pytest.approx(plain, rel=0.01)


def test_the_trainer_says_what_it_uses(simd):
    net = annc.Network([40, 40])
    used = "bfloat16" if is_fast and simd == "avx512" else "float32"
    assert annc.Trainer(net, precision="bfloat16").precision == used
    assert (
        annc.Trainer(net).precision == annc.Trainer(net, precision="float32").precision == "float32"
    )
    assert annc.Trainer(net.copy(dtype="float64")).precision == "float64"


def test_bad_precisions(net):
    with pytest.raises(ValueError, match="precision must be one of 'float32', 'bfloat16'"):
        annc.Trainer(net, precision="float16")
    with pytest.raises(ValueError, match="for a float64 network"):
        annc.Trainer(net.copy(dtype="float64"), precision="bfloat16")
    with pytest.raises(ValueError, match="takes no bfloat16"):
        annc.Trainer(net, annc.Rprop(), precision="bfloat16")
