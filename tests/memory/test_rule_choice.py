"""The automatic rule recalls as much as the best named one, and says when none can."""

import warnings

import numpy as np
import pytest
from sklearn.datasets import load_digits

import annc


def recalled(patterns, rule):
    with warnings.catch_warnings(action="ignore"):
        memory = annc.Hopfield(patterns, rule=rule)
    targets = patterns[np.arange(3000) % len(patterns)]
    flips = np.tile(np.arange(targets.shape[1]) < round(targets.shape[1] / 10), (3000, 1))
    probes = np.where(np.random.default_rng(5).permuted(flips, axis=1), -targets, targets)
    return (memory.recall(probes, seed=0).states == targets).all(axis=1).mean()


def look_alikes(rng, count):
    return rng.choice([-1, 1], 120) * np.where(rng.random((count, 120)) < 0.15, -1, 1)


@pytest.mark.parametrize("load", [0.05, 0.2, 0.35, 0.5, 0.65])
@pytest.mark.parametrize("kind", ["random", "alike", "digits"])
def test_the_default_is_within_three_points_of_the_best(rng, kind, load):
    patterns = {
        "random": lambda: rng.choice([-1, 1], (round(120 * load), 120)),
        "alike": lambda: look_alikes(rng, round(120 * load)),
        "digits": lambda: np.where(load_digits().data[: round(64 * load)] > 7, 1, -1),
    }[kind]()
    best = max(recalled(patterns, rule) for rule in ("hebb", "storkey", "projection", "margin"))
    assert recalled(patterns, "auto") >= best - 0.03


def test_a_memory_that_corrects_nothing_says_so(rng):
    with pytest.warns(UserWarning, match="too full to correct noise.*DenseMemory") as caught:
        annc.Hopfield(rng.choice([-1, 1], (110, 100)))
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="DenseMemory"):
        annc.Hopfield(rng.choice([-1, 1], (300, 100)))
