"""How many random patterns each rule can store and still recall."""

import warnings

import matplotlib.pyplot as plt
import numpy as np

import annc

NEURONS = 200
FLIPPED = 0.05
rng = np.random.default_rng(0)
counts = np.arange(8, 161, 8)


def share_recalled(rule, count):
    patterns = rng.random((count, NEURONS)) < 0.5
    with warnings.catch_warnings(action="ignore"):  # it is overloaded on purpose
        memory = annc.Hopfield(patterns, rule=rule)
    targets = np.arange(200) % count
    probes = patterns[targets] ^ (rng.random((len(targets), NEURONS)) < FLIPPED)
    return np.mean(memory.recall(probes, seed=rng).match == targets)


curves = {
    rule: [share_recalled(rule, count) for count in counts]
    for rule in ("hebb", "storkey", "projection", "margin")
}

_, ax = plt.subplots(layout="constrained")
for rule, shares in curves.items():
    ax.plot(counts / NEURONS, shares, marker=".", label=rule)
ax.axvline(0.138, color="grey", linestyle=":", label="Hebb's limit, 0.138")
ax.set(xlabel="patterns per neuron", ylabel="share recalled exactly")
ax.set_title(f"{NEURONS} neurons, {FLIPPED:.0%} of each probe flipped")
ax.figure.legend(loc="outside lower center", ncols=5, fontsize="small")
plt.show()
