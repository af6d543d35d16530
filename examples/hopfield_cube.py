"""The textbook's three-neuron network, whose eight states are the corners of a cube."""

from itertools import combinations, product

import matplotlib.pyplot as plt
import numpy as np

import annc

memory = annc.Hopfield([[1, 1, 1], [-1, -1, -1]], rule="hebb")
print(f"Weights:\n{memory.weights}")

corners = np.array(list(product([1, -1], repeat=3)))
result = memory.recall(corners, mode="textbook", trace=True, seed=0)
for trace in result.trace:
    print(f"\n{trace}")

ax = plt.figure(layout="constrained").add_subplot(projection="3d")
for a, b in combinations(corners, 2):
    if np.sum(a != b) == 1:
        ax.plot(*np.transpose([a, b]), color="lightgrey")
for corner, end in zip(corners, result, strict=True):
    colour = f"C{end.match}"
    ax.scatter(*corner, color=colour, s=160 if memory.is_stable(corner) else 30)
    ax.text(*(corner + np.array([0, 0, 0.14])), tuple(corner.tolist()), ha="center", zorder=9)
    if end.sweeps:
        ax.quiver(*corner, *(0.85 * (end.states - corner)), color=colour, arrow_length_ratio=0.12)
ax.set(title="Each unstable state falls to the memory one flip away", box_aspect=(1, 1, 1))
ax.set_axis_off()
plt.show()
