"""Describes a network, a perceptron or an estimator as a graph."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._estimators.mlp import MLP
from ..._estimators.model import TabularModel
from ..._estimators.regression import Regression
from ..._estimators.stages import RangeStage
from ..._estimators.targets import Multiclass, Multilabel
from ..._graph.values import (
    DOUBLE,
    FLOAT,
    INDEX,
    Function,
    Value,
    activate,
    apply,
    argmax,
    clip,
    concatenate,
    linear,
    placeholder,
    reduce,
    sort,
)
from ..._legacy.transforms import MASKED
from ..._nn.activations import definition_of
from ..._nn.embedding import EmbeddedNetwork
from ..._nn.network import Network, check_dtype
from ..._nn.parameters import split_layers
from ..._perceptron.perceptron import Perceptron
from ..._tabular.columns import Columns
from ..._tabular.parsing.dates import DateParser
from ..._tabular.sparse_encoder import SparseEncoder
from ..._utils.arrays import Array
from ..._utils.checks import check_flag, must_be
from .embedding import embedded
from .inputs import Input, Layout

# Beyond this ratio of size to spread, float32 keeps under three digits of a number's variation.
_MAX_SPREADS_IN_FLOAT32 = 1e4
_FLOAT32_SIZES = 1e-25, 1e25  # with room for values far outside the training range
_TIE_ALLOWANCE = 16 * np.finfo(float).eps  # as in `_kernels/perceptron/neurons.pyx`


class Graph(NamedTuple):
    summary: str
    x: Value
    inputs: list[Input] | None  # one for each entry of x; None where all are plain numbers
    by_name: bool  # whether the model was fitted on named columns
    y: Value  # predictions, probabilities, or a perceptron's net inputs
    output: str  # its name
    meaning: str
    dtype: np.dtype[Any]  # of what annc itself returns, which y may lack the need for
    shape: tuple[int, ...]  # of a row of that
    classes: Array | None = None
    label: Value | None = None  # places in `classes`


def describe(model: Any, input_dtype: DTypeLike | None, qualifiers: bool, by_name: bool) -> Graph:
    """With `by_name`, a model that has named columns takes only those it uses, as doubles."""
    dtype = None if input_dtype is None else check_dtype(input_dtype, "input_dtype")
    qualifiers = check_flag("qualifiers", qualifiers)
    if isinstance(model, Network):
        return _network(model.copy(), dtype)  # all of it from one moment
    if isinstance(model, Perceptron):
        return _perceptron(model, dtype or DOUBLE, by_name)
    if isinstance(model, MLP):
        return _estimator(type(model).__name__, model._model(), dtype, qualifiers, by_name)
    expected = "an annc.Network, Perceptron, MLPClassifier or MLPRegressor"
    raise TypeError(must_be("model", expected, model))


def _dtype_for(sizes: Any, spreads: Any) -> np.dtype[Any]:
    low, high = _FLOAT32_SIZES
    spreads = np.asarray(spreads)
    fits = (np.abs(sizes) / _MAX_SPREADS_IN_FLOAT32 <= spreads) & (low < spreads) & (spreads < high)
    return FLOAT if fits.all() else DOUBLE


def _layers(x: Value, network: Network, layers: list[tuple[Array, Array]]) -> Value:
    x = x.astype(network.dtype)
    for (weights, biases), activation in zip(layers, network.activations, strict=True):
        x = activate(linear(x, weights, biases), definition_of(activation))
        x = x.named("layer", str(activation))
    return x


def _network(net: Network, input_dtype: np.dtype[Any] | None) -> Graph:
    scaling, layers = net._scaling, split_layers(net.scaled_parameters, net.sizes)
    offset, scale = scaling.input_offset, scaling.input_scale
    needed = np.promote_types(_dtype_for(offset, scale), net.dtype)
    x = placeholder(input_dtype or needed, net.sizes[0])
    working = np.promote_types(x.dtype, needed)
    rounded, (weights, biases) = offset.astype(working), layers[0]
    layers[0] = weights, biases + (rounded - offset) / scale @ weights  # what the rounding lost
    wide = x.astype(working)
    scaled = (wide - wide.constant(rounded, "offset")) * wide.constant(1 / scale, "gain")
    y = _layers(scaled, net, layers)
    dtype = DOUBLE if scaling.float64_outputs else net.dtype
    y = y.astype(dtype) * scaling.output_scale + scaling.output_offset
    return Graph(repr(net), x, None, False, y, "y", "the predictions", dtype, (y.size,))


def _perceptron(model: Perceptron, input_dtype: np.dtype[Any], by_name: bool) -> Graph:
    model._require_fitted()
    state = model._learned_state()
    weights, thresholds = state["neurons"][:, :-1].T, state["neurons"][:, -1]
    x, names, rate = placeholder(input_dtype, len(weights)), state["names"], state["rate"]
    wide = x.astype(DOUBLE)
    size = linear(abs(wide), abs(weights) + rate, abs(thresholds) + rate).named("size")
    y = (linear(wide, weights, -thresholds).named("sum") + size * _TIE_ALLOWANCE).named("net")
    label = argmax(y) if y.size > 1 else (y >= 0).astype(INDEX)
    inputs = names and [Input(name, "a number") for name in names]
    shape, meaning = (y.size,) * (y.size > 1), "the net inputs"
    return Graph(
        "Perceptron", x, inputs, by_name and bool(names), y, "scores", meaning, DOUBLE, shape,
        state["classes"], label,
    )  # fmt: skip


def _input_dtype(model: TabularModel, layout: Layout) -> np.dtype[Any]:
    """The narrowest that keeps each column's variation, at the resolution that the model has."""
    steps, embedding = model.encoder.transforms or (), model.members[0].embedding
    if embedding is None:
        return model.members[0].network.dtype
    compared = layout.compared_numbers()
    compared += [v for step in steps for v in getattr(step, "values", ()) if v != MASKED]
    with np.errstate(over="ignore"):
        is_exact = np.array_equal(np.array(compared, FLOAT), compared)
        if not is_exact or any(isinstance(each, DateParser) for each in layout.parsers):
            return DOUBLE
        scaled = [vars(step) for step in steps if "scale" in vars(step)]
        pairs = [(step["center"], step["scale"] / step.get("gain", 1)) for step in scaled]
        for field in embedding.fields:
            if field.kind == "lookup" and hasattr(step := steps[field.column], "bin_edges"):
                # The bins of the table's rows, which may each span several knots.
                indices = np.linspace(0, len(step.bin_edges) - 1, max(2, field.rows - 1))
                edges = np.interp(indices, range(len(step.bin_edges)), step.bin_edges)
                pairs += zip(
                    np.maximum(abs(edges[1:]), abs(edges[:-1])), np.diff(edges), strict=True
                )
    bounds = [end for ends in model.encoder.ranges.values() for end in ends]
    for stage in model.stages:
        bounds += [*stage.minimums, *stage.maximums] if isinstance(stage, RangeStage) else []
    pairs += [(0, max(abs(bound), 1)) for bound in bounds]
    return _dtype_for(*np.reshape(pairs, (-1, 2)).T)


def _member(row: Value, member: EmbeddedNetwork) -> Value:
    network = member.network
    layers = split_layers(network.scaled_parameters, network.sizes)
    if member.embedding:
        row, order = embedded(row, member.embedding)
        weights, biases = layers[0]
        layers[0] = (member.embedding.split()[0][:, None] * weights)[order], biases
    return _layers(row, network, layers)


def _outputs(values: Value, model: TabularModel) -> Value:
    """Those of each network, one after another."""
    row = (
        model.encoder.transform_graph(values)
        .astype(model.members[0].network.dtype)
        .named("encoded", "What the networks take.")
    )
    networks = [
        Function.of("network", "One network of the ensemble.", row, lambda x: _member(x, member))  # noqa: B023
        for member in model.all_members
    ]
    return concatenate([network(row) for network in networks])


def _estimator(
    kind: str, model: TabularModel, dtype: np.dtype[Any] | None, qualifiers: bool, by_name: bool
) -> Graph:
    encoder, targets = model.encoder, model.targets
    if isinstance(encoder, SparseEncoder):
        raise ValueError("a model that was fitted on a wide sparse matrix cannot be exported")
    columns, by_name = Columns(encoder, ()), by_name and bool(encoder.names)
    used = [place for place, key in enumerate(columns) if columns[key].type != "ignore"]
    layout = Layout(encoder, used, by_name, qualifiers)
    needed = _input_dtype(model, layout)
    x = placeholder(dtype or (DOUBLE if by_name else needed), len(layout.inputs))
    values = layout.values(x.astype(np.promote_types(x.dtype, needed)))
    summary = "The outputs of each network, for one row of values."
    values = encoder.derive_graph(values)
    predict = Function.of("ensemble", summary, values, lambda row: _outputs(row, model))
    for stage in model.all_stages:
        predict = Function.of(
            "stage", type(stage).__name__, values, partial(stage.to_graph, predict)
        )
    weights = np.repeat(model.weights / model.weights.sum(), targets.outputs)
    y = reduce("Add", predict(values) * weights, targets.outputs).named("mean", "Over the members.")
    graph = Graph(
        kind, x, layout.inputs, by_name, y, "probabilities", "the probability of each class",
        DOUBLE, (y.size,),
    )  # fmt: skip

    if isinstance(targets, Regression):
        return _with_predictions(graph, targets)
    if isinstance(targets, Multiclass):
        y = y / reduce("Add", y) if model.stages else y
        return graph._replace(y=y, classes=targets.classes, label=argmax(y))
    if isinstance(targets, Multilabel):
        label, meaning = (y > 0.5).astype(INDEX), "the probability of each label"
        return graph._replace(meaning=meaning, classes=targets.no_and_yes, label=label)
    y, ends = apply("Max", y, 1e-30).named("mean"), np.cumsum([0, *map(len, targets.classes)])
    parts = [y[np.arange(*pair)] for pair in pairwise(ends)]
    return graph._replace(
        y=concatenate([each / reduce("Add", each) for each in parts]),
        meaning="the probability of each class, for one column of labels after another",
        classes=np.concatenate(targets.classes),
        label=concatenate([argmax(each) + end for each, end in zip(parts, ends, strict=False)]),
    )


def _with_predictions(graph: Graph, targets: Regression) -> Graph:
    dtype = np.promote_types(graph.y.dtype, _dtype_for(targets.offsets, targets.scales))
    y, meaning = graph.y.astype(dtype) * targets.scales + targets.offsets, "the predictions"
    if targets.bounds is not None:
        limit = np.finfo(dtype).max
        y = clip(
            y,
            *np.where(np.isinf(targets.bounds), targets.bounds, targets.bounds.clip(-limit, limit)),
        )
    if targets.quantiles:
        ranks = np.argsort(np.argsort(targets.quantiles))
        y = sort(y, len(ranks))[(np.arange(0, y.size, len(ranks))[:, None] + ranks).ravel()]
        meaning = f"the quantiles {list(targets.quantiles)} of each target"
    shape = targets.shaped(np.zeros((1, targets.outputs))).shape[1:]
    return graph._replace(y=y, output="y", meaning=meaning, shape=shape)
