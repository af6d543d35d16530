"""The layers read so far, and the constant scaling after them that no layer has taken in yet."""

from copy import replace
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._nn.activations import Activation, definition_of
from ..._nn.network import Network
from ..._nn.parameters import MAX_PARAMETERS
from ..._nn.scaling import MIN_SCALE, Scaling
from ..._utils.arrays import Array
from ..._utils.errors import FormatError


class Misfit(Exception):
    """Carries the end of a sentence about the node."""


class Layer(NamedTuple):
    earlier: Layer | None
    weights: Array
    biases: Array
    activation: Activation
    parameters: int  # with the earlier layers'


@dataclass(frozen=True, eq=False)
class Stack:
    """The value is `scale` times the last layer's outputs, or the inputs, plus `offset`."""

    last: Layer | None
    scale: Array
    offset: Array
    inputs: tuple[Array, Array] | None = None  # the offset and scale that the first layer reads in
    dtype: np.dtype[Any] | None = None  # of the first weights

    @classmethod
    def of_inputs(cls, width: int) -> Stack:
        return cls(None, np.broadcast_to(1.0, width), np.broadcast_to(0.0, width))

    @property
    def width(self) -> int:
        return len(self.scale)

    @property
    def _is_scaled(self) -> bool:
        return bool(self.offset.any() or (self.scale != 1).any())

    @property
    def _is_open(self) -> bool:
        """Whether the last layer can still take in a scaling, and an activation."""
        return self.last is not None and self.last.activation == "linear"

    def scaled(self, scale: Any, offset: Any) -> Stack:
        last = self.last
        if (
            last
            and self._is_open
            and np.all(scale == 1)
            and not (self._is_scaled or last.biases.any())
        ):
            return replace(self, last=last._replace(biases=last.biases + offset))
        return replace(self, scale=self.scale * scale, offset=self.offset * scale + offset)

    def _with_last(self, last: Layer) -> Stack:
        plain = Stack.of_inputs(len(last.biases))
        return replace(self, last=last, scale=plain.scale, offset=plain.offset)

    def _parameters_with(self, outputs: int) -> int:
        count = (self.width + 1) * outputs + (self.last.parameters if self.last else 0)
        if count > MAX_PARAMETERS:
            raise FormatError(f"the network has over {MAX_PARAMETERS:,} parameters")
        return count

    def times(self, weights: Array) -> Stack:
        count, stack = self._parameters_with(weights.shape[1]), self
        if self.last and definition_of(self.last.activation).is_output_only:
            raise Misfit(f"follows {self.last.activation}, which only the last layer may have")
        scale, offset = self.scale, self.offset
        if self.last is None:
            # The network's own scaling keeps the precision of inputs such as timestamps.
            is_used = abs(scale) >= MIN_SCALE
            divisors = np.where(is_used, scale, 1)
            inputs = np.where(is_used, -offset / divisors, 0), 1 / abs(divisors)
            scale, offset = np.sign(scale) * is_used, offset * ~is_used
            stack = replace(self, inputs=inputs, dtype=weights.dtype)
        folded = weights if (scale == 1).all() else scale[:, None] * weights
        return stack._with_last(Layer(self.last, folded, offset @ weights, "linear", count))

    def _settled(self) -> Layer:
        """The last layer with the scaling in it. It must be open."""
        assert self.last is not None
        weights, biases = self.last.weights, self.last.biases * self.scale + self.offset
        weights = weights if (self.scale == 1).all() else weights * self.scale
        return self.last._replace(weights=weights, biases=biases)

    def _opened(self) -> Stack:
        """An activation with no product before it gets the identity matrix."""
        if self._is_open:
            return self
        self._parameters_with(self.width)
        opened = self.times(np.eye(self.width, dtype=np.float32))
        return replace(opened, dtype=self.dtype)

    def activated(self, activation: Activation) -> Stack:
        stack = self._opened()
        return stack._with_last(stack._settled()._replace(activation=activation))

    def beside(self, other: Stack) -> Stack:
        """1 - p beside a sigmoid's p is a softmax against a score of zero."""
        last = other.last
        if not (
            last is self.last
            and last is not None
            and (last.activation, other.width, other._is_scaled) == ("sigmoid", 1, False)
            and (self.scale[0], self.offset[0]) == (-1, 1)
        ):
            raise Misfit("joins two branches")
        weights, biases = np.pad(last.weights, ((0, 0), (1, 0))), np.pad(last.biases, (1, 0))
        return self._with_last(last._replace(weights=weights, biases=biases, activation="softmax"))

    def network(self, output_dtype: np.dtype[Any]) -> Network:
        stack, last = self, self.last
        is_positive = (self.scale >= MIN_SCALE).all()
        is_exp = last and last.activation == "exp" and is_positive and not self.offset.any()
        if last is None or (self._is_scaled and not is_exp):
            stack = self._opened()
            if not is_positive:
                stack = stack._with_last(stack._settled())
        layers, last = [], stack.last
        while last:
            layers.append(last)
            last = last.earlier
        *hidden, output = (each.activation for each in reversed(layers))
        dtype = np.float64 if (stack.dtype or output_dtype) == np.float64 else np.float32
        weights = [each.weights for each in reversed(layers)]
        biases = [each.biases for each in reversed(layers)]
        if not all(np.isfinite(each).all() for each in weights + biases):
            raise FormatError("the ONNX model has weights that are not finite")
        network = Network.from_weights(
            weights, biases=biases, hidden=hidden, output=output, dtype=dtype
        )
        assert stack.inputs is not None
        is_wide = stack._is_scaled and output_dtype == np.float64
        scaling = Scaling(*stack.inputs, stack.offset, stack.scale, is_wide)
        if scaling.rescales_inputs or scaling.rescales_outputs:
            network._set_state(network._get_state() | {"scale": "auto", "scaling": scaling})
        return network
