"""A perceptron learns AND and OR, fails at XOR, and divides three inputs with a plane."""

from itertools import product

import matplotlib.pyplot as plt
import numpy as np

import annc

square, cube = (np.array(list(product([0, 1], repeat=inputs))) for inputs in (2, 3))
TASKS = {
    "AND": (square, square.min(axis=1)),
    "OR": (square, square.max(axis=1)),
    "XOR": (square, square.sum(axis=1) % 2),
    "majority": (cube, cube.sum(axis=1) // 2),
}

figure = plt.figure(figsize=(9, 8), layout="constrained")
learned = {}
for place, (name, (X, y)) in enumerate(TASKS.items(), 1):
    perceptron = annc.Perceptron(random_state=0).fit(X, y)
    learned[name] = perceptron.converged_
    ax = figure.add_subplot(2, 2, place, projection="3d" if X is cube else None)
    annc.plot_boundary(perceptron, X, y, ax=ax)
    ax.set_title(f"{name}: {perceptron.score(X, y):.0%} right after {perceptron.n_iter_} epochs")
plt.show()
