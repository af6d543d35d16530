"""The automatic choice of a rule, by how many noisy copies of the patterns each recalls."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array, row_chunks
from .rules import learn
from .weights import MAX_SQUARE_NEURONS, ProjectionFactors, Weights

_NOISE, SLIGHT_NOISE = 0.1, 0.02  # the shares of cells that a trial flips
_FEW_PROBES, _MANY_PROBES = 128, 1024
_MAX_SWEEPS = 50
# With no larger self-weight, a field under 10% noise is four deviations from the wrong sign.
_SAFE_SELF_WEIGHT = 0.1


class Choice(NamedTuple):
    weights: Weights
    recalled: float = 1.0  # the share of probes with slight noise


def choose_rule(signs: Array) -> Choice:
    """Takes the cheapest rule that is plainly good enough, or else the better of the last two."""
    count, neurons = signs.shape
    weights = learn("hebb", signs, None)
    if weights.holds_patterns_by(neurons // 4 + 1):
        return Choice(weights)
    del weights  # its tables may be large
    candidates = []
    if 2 * count <= neurons:  # past that, a flipped cell mostly holds itself in place
        candidates.append(weights := learn("projection", signs, None))
        assert isinstance(weights, ProjectionFactors)
        if weights.diagonal.max() <= _SAFE_SELF_WEIGHT or _recall(weights, _NOISE) == 1:
            return Choice(weights)
    if not candidates or neurons <= MAX_SQUARE_NEURONS:
        candidates.append(learn("margin", signs, None))
    stable = [each for each in candidates if not each.stability()[1]]
    if not stable:
        return Choice(candidates[-1], 0.0)
    best = max(stable, key=_score) if len(stable) > 1 else stable[0]
    return Choice(best, _recall(best, SLIGHT_NOISE))


def _score(weights: Weights) -> float:
    """Slight noise decides where neither rule can correct more."""
    return _recall(weights, _NOISE, _MANY_PROBES) + _recall(weights, SLIGHT_NOISE) / 10


def _recall(weights: Weights, noise: float, probes: int = _FEW_PROBES) -> float:
    """The share of noisy copies that come back exactly. The noise is the same in every call."""
    (count, neurons), generator, recalled = weights.signs.shape, np.random.default_rng(0), 0
    chosen = np.resize(generator.permutation(count), probes)
    flips = np.where(np.arange(neurons) < max(1, round(noise * neurons)), -1, 1).astype(np.int8)
    for rows in row_chunks(probes, neurons):
        targets = weights.signs[chosen[rows]]
        noisy = targets * generator.permuted(np.tile(flips, (len(targets), 1)), axis=1)
        job = noisy, None, weights.stability()[0], "async", _MAX_SWEEPS, 0, 1
        recalled += int((weights.native().recall(*job)[0] == targets).all(axis=1).sum())
    return recalled / probes
