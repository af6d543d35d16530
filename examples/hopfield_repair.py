"""Stores pictures of the alphabet, and repairs noisy and half-hidden ones."""

from string import ascii_uppercase

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import annc


def draw(letter):
    """32 by 32 bools. The memory takes no grey, so the picture is thresholded."""
    canvas = FigureCanvasAgg(Figure(figsize=(1, 1), dpi=32))
    canvas.figure.text(0.5, 0.2, letter, size=64, weight="bold", ha="center")
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., 0] > 127


pictures = np.array([draw(letter) for letter in ascii_uppercase])
memory = annc.Hopfield(pictures)
print(memory)  # letters are too alike for Hebb's rule, so it chooses projection

noise = np.random.default_rng(0).random((4, 32, 32)) < 0.25
repaired = memory.recall(pictures[:4] ^ noise, trace=True, seed=0)
print("With a quarter of the pixels flipped:", repaired)

top = np.zeros((32, 32), bool)
top[:17] = True
completed = memory.recall(pictures[:4], known=top, clamp=True, seed=0)
print("From the top half:", completed)

_, (left, middle, right) = plt.subplots(1, 3, figsize=(13, 4.5), layout="constrained")
repaired.plot(left)
completed.plot(middle)
for trace in repaired.trace:
    trace.plot(right)
plt.show()
