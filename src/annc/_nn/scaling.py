"""The map between the user's units and those that training works in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array, read_only
from .parameters import split_layers

SCALABLE_OUTPUTS = "linear", "exp"  # exp takes no offset
MIN_SCALE = 1e-308  # its reciprocal is finite


@dataclass(frozen=True, eq=False)
class Scaling:
    """The units that a network trains in, with one entry for each column.

    Attributes
    ----------
    input_offset, input_scale : ndarray of shape (inputs,)
        With `Network.scaled_parameters`, the layers see ``(X - input_offset) / input_scale``.
    output_offset, output_scale : ndarray of shape (outputs,)
        A prediction is then their output times `output_scale`, plus `output_offset`.
    float64_outputs : bool
        Whether predictions are float64 even if the network is float32.

    Examples
    --------
    >>> net = annc.Network([1, 4, 1]).fit_scaling([[1], [2], [3]], [400, 500, 600])
    >>> net.scaling.output_offset
    array([500.])
    """

    input_offset: Array
    input_scale: Array
    output_offset: Array
    output_scale: Array
    float64_outputs: bool = False

    def __post_init__(self) -> None:
        for name in "input_offset", "input_scale", "output_offset", "output_scale":
            object.__setattr__(self, name, read_only(np.array(getattr(self, name), np.float64)))
        maps = (self.input_offset, self.input_scale), (self.output_offset, self.output_scale)
        for offset, scale in maps:
            if not (offset.ndim == 1 and offset.shape == scale.shape):
                raise ValueError("a scaling needs an offset and a scale for each column")
            if not (np.isfinite(offset) & np.isfinite(scale) & (scale >= MIN_SCALE)).all():
                raise ValueError("a scaling needs finite offsets, and finite positive scales")
        if self.float64_outputs and not self.rescales_outputs:
            raise ValueError("only rescaled outputs can be float64")

    @classmethod
    def _identity(cls, inputs: int, outputs: int) -> Scaling:
        return cls(np.zeros(inputs), np.ones(inputs), np.zeros(outputs), np.ones(outputs))

    @cached_property
    def rescales_inputs(self) -> bool:
        """Whether any input is shifted or scaled."""
        return bool(self.input_offset.any() or (self.input_scale != 1).any())

    @cached_property
    def rescales_outputs(self) -> bool:
        """Whether any output is shifted or scaled."""
        return bool(self.output_offset.any() or (self.output_scale != 1).any())


class Scalings(NamedTuple):
    """The same fields, with a row for each of several networks."""

    input_offset: Array
    input_scale: Array
    output_offset: Array
    output_scale: Array
    float64_outputs: Array

    @classmethod
    def of(cls, scalings: Sequence[Scaling]) -> Scalings:
        return cls(*(np.array([getattr(each, name) for each in scalings]) for name in cls._fields))

    def split(self) -> list[Scaling]:
        return [Scaling(a, b, c, d, bool(e)) for a, b, c, d, e in zip(*self, strict=True)]


def to_user_units(
    scaled: Array, scaling: Scaling | Scalings, sizes: Sequence[int], is_exp: bool
) -> Array:
    """The float64 parameters that compute the same function with no scaling.

    `is_exp` says whether the output activation is exp, and not linear.
    """
    parameters = scaled.astype(np.float64, order="C")
    layers = split_layers(parameters, sizes)
    with np.errstate(all="ignore"):
        weights, biases = layers[0]
        weights /= scaling.input_scale[..., None]
        biases -= np.vecmat(scaling.input_offset, weights)
        weights, biases = layers[-1]
        if is_exp:
            biases += np.log(scaling.output_scale)
        else:
            weights *= scaling.output_scale[..., None, :]
            biases[:] = biases * scaling.output_scale + scaling.output_offset
    return parameters


def to_scaled_units(
    given: Array, scaling: Scaling | Scalings, sizes: Sequence[int], is_exp: bool
) -> Array:
    """The inverse of `to_user_units`."""
    parameters = given.astype(np.float64, order="C")
    layers = split_layers(parameters, sizes)
    with np.errstate(all="ignore"):
        weights, biases = layers[-1]
        if is_exp:
            biases -= np.log(scaling.output_scale)
        else:
            weights /= scaling.output_scale[..., None, :]
            biases[:] = (biases - scaling.output_offset) / scaling.output_scale
        weights, biases = layers[0]
        biases += np.vecmat(scaling.input_offset, weights)
        weights *= scaling.input_scale[..., None]
    return parameters
