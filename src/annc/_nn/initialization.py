"""Starting weights."""

import math
from collections.abc import Sequence
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from .._utils.arrays import Array, check_values, row_chunks
from .._utils.checks import Seed, check_choice, check_number, make_generator
from .activations import Activation, definition_of
from .parameters import count_parameters, split_layers

_SINE_FREQUENCY = 10.0  # in radians for each standard deviation of the inputs


def _automatic_bounds(
    inputs: int, outputs: int, activation: Activation, is_hidden: bool
) -> tuple[float, float]:
    """Bounds for weights and biases that keep a signal's size from layer to layer."""
    glorot = math.sqrt(6 / (inputs + outputs))
    if not is_hidden:
        return glorot, 0.0
    # Unequal biases spread the neurons' bends over the inputs' range.
    bias = 1 / math.sqrt(inputs)
    definition = definition_of(activation)
    return math.sqrt(6 / inputs) if definition.is_rectifier else glorot * definition.init_gain, bias


def initial_parameters(
    sizes: Sequence[int],
    activations: Sequence[Activation],
    init: str | float,
    seed: Seed,
    dtype: np.dtype[Any],
    count: int = 1,
) -> Array:
    """(count, parameters)."""
    generator = make_generator(seed)
    parameters = np.empty((count, count_parameters(sizes)), dtype)
    if isinstance(init, Real):
        check_values(np.array([check_number("init", init, "finite")]), "init", dtype)
        for chunk in row_chunks(parameters.size):
            parameters.ravel()[chunk] = init
        return parameters
    check_choice("init", init, ("auto", "textbook"), "a number")
    for layer, (weights, biases) in enumerate(split_layers(parameters, sizes)):
        inputs, outputs = weights.shape[1:]
        if init == "textbook":
            bounds = 2.4 / inputs, 2.4 / inputs
        elif layer == 0 < len(sizes) - 2 and activations[0] == "sine":
            # As in Sitzmann and others, arXiv 2006.09661, the first layer spans many periods.
            bounds = max(_SINE_FREQUENCY / inputs, math.sqrt(6 / inputs)), math.pi
        else:
            bounds = _automatic_bounds(inputs, outputs, activations[layer], layer < len(sizes) - 2)
        for values, bound in zip((weights.reshape(count, -1), biases), bounds, strict=True):
            for chunk in product(row_chunks(*values.shape), row_chunks(values.shape[1])):
                values[chunk] = generator.uniform(-bound, bound, values[chunk].shape)
    return parameters
