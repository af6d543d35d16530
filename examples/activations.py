"""Draws each activation, by passing a range of inputs through a neuron with a weight of 1."""

import matplotlib.pyplot as plt
import numpy as np

import annc

NAMES = "step", "sign", "sigmoid", "linear", "scaled_tanh", "satlin", "relu", "silu"
x = np.linspace(-5, 5, 1001)[:, None]

figure, axes = plt.subplots(2, 4, figsize=(10, 4.5), sharex=True, layout="constrained")
for name, ax in zip(NAMES, axes.flat, strict=True):
    neuron = annc.Network.from_weights([[[1]]], output=name)
    ax.plot(x, neuron.predict(x))
    ax.set_title(name)
    ax.grid()
plt.show()
