"""Writes a model's graph as ONNX."""

from __future__ import annotations  # inspect.signature must not need an optional library

import json
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from .._graph.values import DOUBLE, INDEX, Value, apply, in_order, take, where
from .._utils.arrays import Array
from .._version import __version__
from .graph.inputs import Input
from .graph.models import Graph, describe
from .optional import import_onnx

if TYPE_CHECKING:
    import onnx

_OPSETS = {"": 17, "ai.onnx.ml": 2}


def to_onnx(
    model: Any, *, input_dtype: DTypeLike | None = None, qualifiers: bool = False
) -> onnx.ModelProto:
    """Export a model to ONNX of opset 17, with its scaling and its encoding.

    It needs the ``onnx`` extra. See :doc:`/export`.

    Parameters
    ----------
    model : Network, Perceptron, MLPClassifier or MLPRegressor
        An estimator must be fitted.
    input_dtype : {"float32", "float64"}, optional
        By default, named columns are float64. A matrix is float32, unless the model is float64 or
        float32 would lose a column's variation.
    qualifiers : bool, default False
        As for `to_c`.

    Returns
    -------
    onnx.ModelProto
        Its input is "X", or one of shape (rows, 1) for each named column that the model uses. Its
        output is "y", or "label" and then "probabilities" (a perceptron's "scores").

    Raises
    ------
    ValueError
        If ONNX cannot express the model exactly. The message names the cause.

    Examples
    --------
    >>> [each.name for each in annc.to_onnx(annc.Network([3, 8, 1])).graph.input]
    ['X']
    """
    graph = describe(model, input_dtype, qualifiers, by_name=True)
    try:
        return _Writer(graph).model()
    except UnicodeEncodeError as error:
        raise ValueError(f"ONNX holds text as UTF-8, which {error.object!r} is not") from None


def _labels(classes: Array) -> Array:
    """In a type that ONNX has."""
    plain = np.array(classes.tolist()) if classes.dtype == object else classes
    if plain.dtype.kind in "UT":
        return classes.astype(object)
    if plain.dtype.kind not in "biuf":
        raise ValueError(f"classes of dtype {classes.dtype} cannot be exported to ONNX")
    return plain


def _binary_search(value: Value) -> Value:
    (x,), (table, firsts, counts) = value.operands, value.data
    place = apply("Add", (x >= 0).astype(INDEX) * 0, firsts)
    while counts.max() > 1:
        middle, counts = apply("Add", place, counts // 2), counts - counts // 2
        place = where(x >= take(table, middle), middle, place)
    return place


class _Writer:
    """A value becomes a tensor of shape (rows, size), and a constant one of shape (size,)."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.helper = graph, import_onnx().helper
        self.from_array = import_onnx().numpy_helper.from_array
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[Any, onnx.TensorProto] = {}
        self.inputs: list[onnx.ValueInfoProto] = []
        self.taken = {each.name for each in graph.inputs or ()} if graph.by_name else {"X"}
        if graph.by_name and (len(self.taken) < graph.x.size or "" in self.taken):
            raise ValueError("ONNX needs a name for each input that is unique, and not empty")

    def model(self) -> onnx.ModelProto:
        graph, outputs = self.graph, []
        known = {graph.x: self.read_inputs()}
        if graph.label and graph.classes is not None:
            label = take(_labels(graph.classes), graph.label)
            shape = (label.size,) * (label.size > 1)
            outputs.append(self.output(label, known, "label", shape, "the predicted class"))
        y = graph.y.astype(graph.dtype)
        outputs.append(self.output(y, known, graph.output, graph.shape, graph.meaning))
        domains = {node.domain for node in self.nodes}
        model = self.helper.make_model_gen_version(
            self.helper.make_graph(
                self.nodes, "annc", self.inputs, outputs, [*self.constants.values()]
            ),
            opset_imports=[
                self.helper.make_opsetid(*p) for p in _OPSETS.items() if p[0] in domains
            ],
            producer_name="annc",
            producer_version=__version__,
            doc_string=graph.summary,
        )
        properties: dict[str, Any] = {}
        if graph.inputs:
            properties["inputs"] = {each.name: each.meaning for each in graph.inputs}
        if not graph.by_name and (
            codes := {e.name: e.codes for e in graph.inputs or () if e.codes}
        ):
            properties["codes"] = codes
        if graph.classes is not None:
            properties["classes"] = graph.classes.tolist()
        self.helper.set_model_props(model, {k: json.dumps(v) for k, v in properties.items()})
        return model  # type: ignore[no-any-return]

    def unique(self, name: str) -> str:
        """A user's column may have any name, and keeps it."""
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def describe(self, name: str, dtype: Any, shape: tuple[int, ...], meaning: str) -> Any:
        kind = self.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.helper.make_tensor_value_info(name, kind, ["rows", *shape], meaning)

    def read_inputs(self) -> str:
        x, inputs = self.graph.x, self.graph.inputs
        if not (self.graph.by_name and inputs):
            meaning = "a column for each of the metadata's inputs" * bool(inputs)
            self.inputs.append(self.describe("X", x.dtype, (x.size,), meaning))
            return "X"
        return self.node("Concat", *map(self.read_column, inputs), axis=1)

    def read_column(self, column: Input) -> str:
        name, meaning, codes = column
        dtype = self.graph.x.dtype
        self.inputs.append(self.describe(name, dtype if codes is None else object, (1,), meaning))
        if codes is None:
            return name
        table: dict[str, Any] = {
            "keys_strings": [*codes] or [""],
            "values_int64s": [*codes.values()] or [-1],
        }
        found = self.node("LabelEncoder", name, domain="ai.onnx.ml", default_int64=-1, **table)
        return self.cast(found, dtype)

    def output(
        self, value: Value, known: dict[Value, str], name: str, shape: tuple[int, ...], meaning: str
    ) -> Any:
        tensor = self.write(value, known)
        if shape != (value.size,):
            tensor = self.reshape(tensor, *shape)
        name = self.unique(name)
        self.nodes.append(self.helper.make_node("Identity", [tensor], [name], name))
        return self.describe(name, value.dtype, shape, meaning)

    def constant(self, values: Array) -> str:
        content = tuple(values) if values.dtype == object else values.tobytes()
        if (key := (values.dtype, values.shape, content)) not in self.constants:
            name = self.unique(f"constant_{len(self.constants)}")
            self.constants[key] = self.from_array(values, name)
        return self.constants[key].name

    def node(self, op: str, *operands: Any, results: int = 1, **attributes: Any) -> str:
        """An operand is a tensor's name or an array. Returns the name of the first result."""
        given = [each if isinstance(each, str) else self.constant(each) for each in operands]
        names = [self.unique(f"{op}_{len(self.nodes)}") for _ in range(results)]
        self.nodes.append(self.helper.make_node(op, given, names, names[0], **attributes))
        return names[0]

    def cast(self, tensor: str, dtype: np.dtype[Any]) -> str:
        return self.node("Cast", tensor, to=self.helper.np_dtype_to_tensor_dtype(dtype))

    def reshape(self, tensor: str, *shape: int) -> str:
        return self.node("Reshape", tensor, np.array([-1, *shape], np.int64))

    def write(self, result: Value, known: dict[Value, str]) -> str:
        """Adds the nodes that the value needs and that are not `known` yet."""
        for value in in_order(result, known):
            known[value] = self.operation(value, [known[each] for each in value.operands], known)
        return known[result]

    def operation(self, value: Value, operands: list[str], known: dict[Value, str]) -> str:
        op, data = value.op, value.data
        node: Callable[..., str] = partial(self.node, op, *operands)
        match op:
            case "Constant":
                return self.constant(data[:1].reshape(()) if value.size == 1 else data)
            case "Alias":
                return operands[0]
            case "Cast":
                return self.cast(operands[0], value.dtype)
            case "Select":
                return self.node("Gather", operands[0], data, axis=1)
            case "Take":
                return self.node("Gather", data, operands[0])
            case "Concat":
                return node(axis=1)
            case "Gemm":
                return node(*data)
            case "ArgMax":
                return self.cast(node(axis=1), INDEX)
            case "Search":
                return self.write(_binary_search(value), known)
            case "Call":
                return self.write(data.result, {data.argument: operands[0]})
            case "Activation":
                formula = (value.dtype == DOUBLE and data.float64_formula) or data.formula
                return self.write(formula(apply, value.operands[0]), known)
            case "Sort":
                runs, count = self.reshape(operands[0], data), np.array([data], np.int64)
                return self.reshape(
                    self.node("TopK", runs, count, results=2, largest=0), value.size
                )
            case "Reduce":
                runs = self.reshape(operands[0], value.operands[0].size // value.size, value.size)
                if data == "Add":
                    return self.node("ReduceSum", runs, np.array([1], np.int64), keepdims=0)
                return self.node(f"Reduce{data}", runs, axes=[1], keepdims=0)
        return node()
