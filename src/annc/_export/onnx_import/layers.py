"""from_onnx: follows a graph's nodes from its input, and gathers them into layers."""

import math
from copy import replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from ..._nn.network import Network
from ..._nn.parameters import MAX_NEURONS
from ..._utils.arrays import Array
from ..._utils.errors import FormatError
from .activations import MAX_STEPS, Signal, recognize
from .operators import ELEMENTWISE, MOVES, RESHAPES, most_values
from .reading import Source
from .stack import Misfit, Stack

_ROWS = 1_000_003  # stands for an open number of rows; a prime, which no reshape can split
_ML_OPERATORS = "Scaler", "ZipMap"
# Each gives the scale and the offset that a constant c makes, if it is the first or second operand.
_AFFINE: dict[str, Any] = {
    "Add": lambda c, is_first: (1, c),
    "Sub": lambda c, is_first: (-1, c) if is_first else (1, -c),
    "Mul": lambda c, is_first: (c, 0),
    "Div": lambda c, is_first: None if is_first else (1 / c, 0),
}


class _NoNetwork(ValueError):
    pass


def from_onnx(model_or_path: Any) -> Network:
    """Read a fully connected network from ONNX.

    Batch normalisation and constant scaling are folded in. An input with several axes is taken as
    flattened. Of a classifier's label and probabilities, it gives the probabilities.

    Parameters
    ----------
    model_or_path : onnx.ModelProto, str or os.PathLike
        Tensors in other files are read only from the folder of that path.

    Returns
    -------
    Network
        It predicts as the graph does, to rounding.

    Raises
    ------
    ValueError
        If the graph is of another kind. The message names the first node that does not fit.
    FormatError
        If the file is damaged or too large.

    Examples
    --------
    >>> annc.from_onnx(annc.to_onnx(annc.Network([3, 8, 1], hidden="gelu")))
    Network([3, 8, 1], hidden='gelu', output='linear', dtype='float32')
    """
    source = Source(model_or_path)
    try:
        with np.errstate(all="ignore"):
            return _Reader(source).network()
    except _NoNetwork as error:
        raise ValueError(f"this is no fully connected network that annc has: {error}") from None
    except FormatError:
        raise
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
        raise FormatError(f"the ONNX model is inconsistent: {error}") from None


def _refuse(node: Any, problem: str) -> NoReturn:
    name = node.name or next(iter(node.output), "")
    raise _NoNetwork(f"the {node.op_type} node {name!r} {problem}")


def _known(signal: Signal) -> Stack:
    if signal.stack is None:
        _refuse(signal.node, "is no part of one of annc's activations")
    return signal.stack


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source, self.graph = source, source.model.graph
        self.stored = {each.name: each for each in self.graph.initializer}
        self.tensors: dict[str, Any] = {"": None}  # each is an array or a Signal
        self.shapes: set[str] = set()  # arrays that may depend on the number of rows
        self.inputs = [each for each in self.graph.input if each.name not in self.stored]
        self.rows = 1

    def network(self) -> Network:
        outputs = [each for each in self.graph.output if not self.is_label(each)]
        outputs = outputs or [*self.graph.output]
        needed, nodes = {each.name for each in outputs}, []
        for node in reversed(self.graph.node):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        self.inputs = [each for each in self.inputs if each.name in needed]
        for node in reversed(nodes):
            try:
                self.tensors[node.output[0]] = self.result(node)
            except Misfit as misfit:
                for name in node.input:  # one of those may have been the first
                    if isinstance(operand := self.tensors.get(name), Signal):
                        _known(operand)
                _refuse(node, str(misfit))
        result = self.tensor(outputs[0].name)
        if len(outputs) > 1 or not isinstance(result, Signal):
            names = ", ".join(repr(each.name) for each in outputs)
            raise _NoNetwork(f"it needs one output that depends on its input, and has {names}")
        try:
            return _known(result).network(result.dtype)
        except Misfit as misfit:
            _refuse(nodes[0], str(misfit))

    def is_label(self, output: Any) -> bool:
        kind = output.type.tensor_type.elem_type
        return bool(kind) and self.source.dtype(kind).kind != "f"

    def tensor(self, name: str) -> Any:
        if name not in self.tensors:
            if name in self.stored:
                self.tensors[name] = self.source.array(self.stored[name])
            elif self.inputs and name == self.inputs[0].name:
                self.tensors[name] = self.input_signal(self.inputs[0])
            elif any(name == each.name for each in self.inputs):
                raise Misfit(f"reads a second input, {name!r}")
            else:
                raise FormatError(f"the ONNX model uses {name!r}, which nothing defines before")
        return self.tensors[name]

    def input_signal(self, description: Any) -> Signal:
        kind = description.type.tensor_type
        sizes = [each.dim_value for each in kind.shape.dim]
        if len(sizes) > 1:
            self.rows = sizes[0] = sizes[0] if sizes[0] > 0 else _ROWS
        if not (sizes and min(sizes) > 0 and self.source.dtype(kind.elem_type).kind in "fiu"):
            raise Misfit(f"reads {description.name!r}, which is no fixed count of numbers a row")
        if (width := math.prod(sizes) // self.rows) > MAX_NEURONS:
            raise FormatError(f"the model has over {MAX_NEURONS:,} inputs")
        return Signal(tuple(sizes), self.source.dtype(kind.elem_type), Stack.of_inputs(width))

    def result(self, node: Any) -> Any:
        op, operands = node.op_type, list(map(self.tensor, node.input))
        if node.domain not in (["ai.onnx.ml"] if op in _ML_OPERATORS else ["", "ai.onnx"]):
            raise Misfit(f"is from the domain {node.domain!r}")
        attributes = self.source.attributes(node)
        if op in ("Cast", "CastLike"):
            dtype = self.source.dtype(attributes["to"]) if op == "Cast" else operands.pop().dtype
            op, attributes = "Cast", {"dtype": dtype}
        if op == "Shape":
            self.shapes.add(node.output[0])
            return np.array(operands[0].shape[attributes.get("start") : attributes.get("end")], int)
        signals = [each for each in operands if isinstance(each, Signal)]
        if self.shapes.intersection(node.input) and not (signals and op == "Reshape"):
            if signals:
                raise Misfit("depends on the number of rows")
            self.shapes.add(node.output[0])
        if not signals:
            return self.constant(op, operands, attributes)
        self.source.spend(math.prod(signals[0].shape) // self.rows)
        if op in ELEMENTWISE:
            return self.elementwise(node, operands, attributes)
        x = operands[0]
        if op == "Concat" and len(signals) == len(operands) == 2:
            self.check_axis(x, attributes["axis"])
            return Signal((*x.shape[:-1], 2), x.dtype, _known(x).beside(_known(operands[1])))
        if len(signals) > 1 or signals[0] is not x:
            raise Misfit("needs the rows as its first operand, and constants as the others")
        if op in ("Identity", "Dropout", "ZipMap"):
            return x
        if op == "Cast":
            if (dtype := attributes["dtype"]).kind != "f":
                raise Misfit(f"casts to {dtype}")
            return self.derived(
                node, x.shape, dtype, lambda values: values.astype(float), [x], x.stack
            )
        if op in RESHAPES:
            shape = RESHAPES[op](np.broadcast_to(False, x.shape), *operands[1:], **attributes).shape
            return Signal(shape, x.dtype, _known(x))
        return self.layer(op, x, operands[1:], attributes)

    def constant(self, op: str, operands: list[Any], attributes: dict[str, Any]) -> Array:
        if op == "Constant":
            ((kind, value),) = attributes.items()
            return np.array(value, np.float32 if "float" in kind else None)
        if op == "Cast":
            self.source.spend(operands[0].size)
            return np.array(operands[0], attributes["dtype"])
        if not (function := ELEMENTWISE.get(op) or MOVES.get(op)):
            raise Misfit("has an operator that annc lacks")
        self.source.spend(most_values(op, [each for each in operands if each is not None]))
        return np.asarray(function(*operands, **attributes))

    def check_axis(self, x: Signal, axis: int) -> None:
        """It must run over all of a row, and so must be the last that is longer than one."""
        if x.shape[axis] != _known(x).width or math.prod(x.shape[axis:]) != x.shape[axis]:
            raise Misfit("works on other parts of the tensor than whole rows")

    def per_column(self, x: Signal, constant: Array) -> Array:
        """A constant that broadcasts against x, as an entry for each column of a row."""
        width, first = math.prod(x.shape) // self.rows, len(x.shape)
        while math.prod(x.shape[first:]) < width:
            first -= 1
        row, extra = x.shape[first:], max(0, constant.ndim - len(x.shape) + first)
        if (
            math.prod(row) != width
            or math.prod(constant.shape[:extra]) > 1
            or any(
                own not in (1, size)
                for own, size in zip(constant.shape[::-1], row[::-1], strict=False)
            )
        ):
            raise Misfit("has a constant that differs from row to row")
        return np.broadcast_to(constant.reshape(constant.shape[extra:]), row).astype(float).ravel()

    def derived(
        self, node: Any, shape: tuple[int, ...], dtype: np.dtype[Any], function: Any,
        operands: list[Any], stack: Stack | None,
    ) -> Signal:  # fmt: skip
        """An elementwise function of signals and single numbers. `stack` is a way to express it."""
        signals = [each for each in operands if isinstance(each, Signal)]
        first = next((each.node for each in signals if each.stack is None), node)
        signal = Signal(shape, dtype, None, first, function, tuple(operands))
        if len({each.steps[0] for each in signals}) > 1:
            raise Misfit("joins two branches")
        signal = replace(signal, stack=recognize(signal) or stack)
        return signal if len(signal.steps) <= MAX_STEPS else Signal(shape, dtype, _known(signal))

    def elementwise(self, node: Any, operands: list[Any], attributes: dict[str, Any]) -> Signal:
        op, given = node.op_type, [each for each in operands if each is not None]
        signals = [each for each in given if isinstance(each, Signal)]
        constants = [self.per_column(signals[0], c) for c in given if not isinstance(c, Signal)]
        x, stack = signals[0], None
        shape = np.broadcast_shapes(*(each.shape for each in given))
        dtype = next((each.dtype for each in given if each.dtype.kind == "f"), x.dtype)
        if math.prod(shape) != math.prod(x.shape) or x.dtype.kind in "iu":
            raise Misfit("joins two branches" if signals[1:] else "works on whole numbers")
        if x.stack and op == "Neg":
            stack = x.stack.scaled(-1, 0)
        elif x.stack and op in _AFFINE and constants:
            affine = _AFFINE[op](constants[0], operands[0] is not x)
            stack = affine and x.stack.scaled(*affine)
        if any((each != each[0]).any() for each in constants):
            if stack is None:
                raise Misfit("has constants that differ from column to column")
            return Signal(shape, dtype, stack)
        numbers = iter(each[0] for each in constants)
        operands = [each if isinstance(each, Signal | None) else next(numbers) for each in operands]
        return self.derived(
            node, shape, dtype, partial(ELEMENTWISE[op], **attributes), operands, stack
        )

    def layer(self, op: str, x: Signal, constants: list[Any], attributes: dict[str, Any]) -> Signal:
        stack, shape = _known(x), x.shape
        if op in ("Gemm", "MatMul"):
            weights, biases = constants[0], next(iter(constants[1:]), None)
            if attributes.get("transA") or weights.ndim > 2 or weights.dtype.kind != "f":
                raise Misfit("is no product of rows and one matrix of real weights")
            self.check_axis(x, -1)
            weights = weights.T if attributes.get("transB") else weights
            if len(weights) != stack.width:
                raise FormatError(f"weights of shape {weights.shape} follow {stack.width} columns")
            shape, alpha = (*shape[:-1], *weights.shape[1:]), attributes.get("alpha", 1)
            stack = stack.times(
                (weights if alpha == 1 else alpha * weights).reshape(stack.width, -1)
            )
            if biases is not None:
                biases = self.per_column(Signal(shape, x.dtype, None), biases)
                stack = stack.scaled(1, attributes.get("beta", 1) * biases)
        elif op == "BatchNormalization" and not attributes.get("training_mode"):
            along_channels = (-1, *[1] * (len(shape) - 2))
            gain, bias, mean, variance = (
                self.per_column(x, c.reshape(along_channels)) for c in constants
            )
            scale = gain / np.sqrt(variance + attributes.get("epsilon", 1e-5))
            stack = stack.scaled(scale, bias - mean * scale)
        elif op == "Scaler":
            offset, scale = (
                self.per_column(x, np.array(attributes[key])) for key in ("offset", "scale")
            )
            return Signal(shape, np.dtype(np.float32), stack.scaled(scale, -offset * scale))
        elif op == "Softmax" and stack.width > 1:
            if self.source.opset < 13:  # all the axes from that one on
                axis = attributes.get("axis", 1)
                self.check_axis(replace(x, shape=(*shape[:axis], math.prod(shape[axis:]))), -1)
            else:
                self.check_axis(x, attributes.get("axis", -1))
            stack = stack.activated("softmax")
        else:
            raise Misfit("has an operator that annc lacks")
        return Signal(shape, x.dtype, stack)
