"""One linear neuron learns a filter's coefficients from a stream, by the Widrow-Hoff rule."""

import matplotlib.pyplot as plt
import numpy as np

import annc

COEFFICIENTS = np.array([0.8, -0.5, 0.3])
rng = np.random.default_rng(0)

neuron = annc.Network([3, 1], init=0)
trainer = annc.Trainer(neuron, annc.SGD(0.02))
path = []
for window in np.lib.stride_tricks.sliding_window_view(rng.standard_normal(500), 3):
    trainer.step(window, window @ COEFFICIENTS + rng.normal(scale=0.05))
    path.append(neuron.weights[0].ravel())

plt.figure(layout="constrained")
plt.plot(path)
plt.hlines(COEFFICIENTS, 0, len(path), "gray", "dotted")
plt.gca().set(xlabel="iteration", ylabel="weight")
plt.show()
