"""from_onnx: real exports, annc's own, other graphs, and damaged files."""

import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.parser import parse_model
from onnx.reference import ReferenceEvaluator

import annc
from annc._export.onnx_import import reading
from annc._nn.activations import ACTIVATIONS

EXPORTS = Path(__file__).parent / "exports"


@pytest.mark.parametrize("path", sorted(EXPORTS.glob("*.onnx")), ids=lambda path: path.stem)
def test_real_exports(path):
    with np.load(path.with_suffix(".npz")) as original:
        net = annc.from_onnx(path)
        assert net.predict(original["X"]) == pytest.approx(original["y"], abs=2e-6, rel=1e-6)
        assert "linear" not in net.activations[:-1]


@pytest.mark.parametrize("real", ["float32", "float64"])
@pytest.mark.parametrize("output", [*ACTIVATIONS, annc.ScaledTanh(2.5, 0.3)], ids=str)
def test_it_reads_back_what_to_onnx_writes(output, real):
    hidden = "tanh" if output in ("softmax", "exp") else output
    real = "float32" if output == "gelu" else real
    net = annc.Network([5, 7, 1, 3], hidden=hidden, output=output, dtype=real, seed=0)
    twin = annc.from_onnx(annc.to_onnx(net))
    assert repr(twin) == repr(net)
    assert np.array_equal(twin.parameters, net.parameters)


@pytest.mark.parametrize(("output", "outputs"), [("linear", 1), ("linear", 2), ("exp", 1)])
@pytest.mark.parametrize("offset", [50, 1.7e9])
def test_the_scaling_is_read_back_with_its_precision(offset, output, outputs, rng):
    X = offset + 3 * rng.standard_normal((50, 2))
    net = annc.Network([2, 8, outputs], output=output, seed=0).fit_scaling(X, X[:, :outputs])
    twin = annc.from_onnx(annc.to_onnx(net))
    assert twin.predict(X).dtype == net.predict(X).dtype
    assert twin.predict(X) == pytest.approx(net.predict(X), abs=1e-4, rel=1e-6 * (output == "exp"))
    annc.Trainer(twin, annc.SGD(1e-9)).fit(X, X[:, :outputs], epochs=1)  # keeps the function
    assert twin.jacobian(X) == pytest.approx(net.jacobian(X), rel=0.01, abs=1e-3)


def graph(body, inputs="float[N,2] x", outputs="float[N,M] y"):
    return parse_model(f"""
        <ir_version: 10, opset_import: ["": 21]>
        model ({inputs}) => ({outputs})
        <float[2,2] W = {{1, -2, 3, 0.5}}, float[2] v = {{-2, 0}}, float one = {{1}},
         float half = {{0.5}}, float zero = {{0}}, float odd = {{123.456}}, float[2,1] c = {{1, 2}}>
        {{ h = MatMul(x, W) {body} }}""")


@pytest.mark.parametrize(
    ("body", "activations"),
    [
        ("n = Neg(h) e = Exp(n) d = Add(e, one) y = Reciprocal(d)", ["sigmoid"]),
        ("a = Mul(h, half) t = Tanh(a) u = Add(t, one) y = Mul(u, half)", ["sigmoid"]),
        ("e = Exp(h) p = Add(one, e) y = Log(p)", ["softplus"]),
        ("p = Less(h, zero) y = Where(p, zero, h)", ["relu"]),
        ("r = Relu(h) s = Sub(v, r) y = Tanh(s)", ["relu", "tanh"]),
        ("s = Sigmoid(h) y = Mul(s, v)", ["sigmoid", "linear"]),
        ("s = Mul(h, v) y = Gemm<alpha=2.0, beta=3.0, transB=1>(s, W, v)", ["linear"] * 2),
        ("s = Mul(x, v) t = Add(s, one) y = MatMul(t, W)", ["linear"]),
        ("y = Relu(x)", ["relu"]),
    ],
)
def test_other_spellings(body, activations, rng):
    model, X = graph(body), rng.standard_normal((9, 2)).astype(np.float32)
    net = annc.from_onnx(model)
    assert [*net.activations] == activations
    assert net.predict(X) == pytest.approx(
        ReferenceEvaluator(model).run(None, {"x": X})[0], abs=1e-5
    )


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("a = Cos(h) y = Conv(a, W)", "Cos node 'a'"),
        ("a = LeakyRelu<alpha=0.3>(h) y = Conv(a, W)", "LeakyRelu node 'a'"),
        ('a = Gelu<approximate="tanh">(h) y = MatMul(a, W)', "Gelu node 'a'"),
        ("r = Relu(h) y = Min(r, odd)", "Min node 'y'"),
        ("r = Relu(h) e = Equal(h, odd) y = Where(e, zero, r)", "Equal node 'e'"),
        ("r = Relu(h) y = Add(r, x)", "Add node 'y' joins two branches"),
        ("y = Mul(h, h)", "Mul node 'y'"),
        ("y = MatMul(W, h)", "MatMul node 'y'"),
        ("y = Add(h, c)", "Add node 'y' has a constant that differs from row to row"),
        ("y = Softmax<axis=0>(h)", "Softmax node 'y'"),
        ("s = Softmax(h) y = MatMul(s, W)", "MatMul node 'y' follows softmax"),
        ("i = Cast<to=7>(h) y = Cast<to=1>(i)", "Cast node 'i'"),
        (
            "s = Shape<end=1>(h) n = Cast<to=1>(s) y = Div(h, n)",
            "Div node 'y' depends on the number",
        ),
        ("y = com.example.Relu(h)", "Relu node 'y' is from the domain"),
    ],
)
def test_another_graph_gets_the_first_node_that_does_not_fit(body, named):
    with pytest.raises(ValueError, match=named) as caught:
        annc.from_onnx(graph(body))
    assert not isinstance(caught.value, annc.FormatError)


def test_one_input_and_one_output():
    with pytest.raises(ValueError, match="Add node 'y' reads a second input, 'z'"):
        annc.from_onnx(graph("y = Add(h, z)", inputs="float[N,2] x, float[N,2] z"))
    with pytest.raises(ValueError, match="needs one output"):
        annc.from_onnx(graph("y = Relu(h)", outputs="float[N,2] y, float[N,2] h"))
    with pytest.raises(TypeError, match="model_or_path must be"):
        annc.from_onnx(3)


@pytest.mark.parametrize("name", ["torch_script17_classifier", "sklearn_binary"])
def test_damage_gives_an_error_or_a_network(name, rng, tmp_path):
    content, path = (EXPORTS / f"{name}.onnx").read_bytes(), tmp_path / "damaged.onnx"
    for end in 0, 10, len(content) // 2, len(content) - 1:
        path.write_bytes(content[:end])
        with pytest.raises(annc.FormatError):
            annc.from_onnx(path)
    for _ in range(500):
        changed = bytearray(content)
        changed[rng.integers(len(content))] = rng.integers(256)
        path.write_bytes(changed)
        with suppress(ValueError):
            assert isinstance(annc.from_onnx(path), annc.Network)


def test_oversized_and_inconsistent_models(monkeypatch):
    for dims, problem in (
        ([1 << 20, 1 << 20], "over"),
        ([3, 2], "inconsistent"),
        ([-2, -2], "negative"),
    ):
        model = graph("y = Relu(h)")
        model.graph.initializer[0].dims[:] = dims
        with pytest.raises(annc.FormatError, match=problem):
            annc.from_onnx(model)
    with pytest.raises(annc.FormatError, match="finite"):
        annc.from_onnx(graph("d = Div(W, zero) y = MatMul(h, d)"))
    with pytest.raises(annc.FormatError, match="parameters"):
        annc.from_onnx(graph("y = Relu(x)", inputs="float[N,1000000] x"))
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 100)
    with pytest.raises(annc.FormatError, match="over 100 bytes"):
        annc.from_onnx(EXPORTS / "sklearn_binary.onnx")


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "missing", "short", "no folder"])
def test_nothing_outside_the_folder_is_read(way, tmp_path, monkeypatch):
    model = onnx.load(EXPORTS / "torch_dynamo_custom.onnx", load_external_data=False)
    outside = shutil.copy(EXPORTS / "torch_dynamo_custom.onnx.data", tmp_path / "weights")
    (folder := tmp_path / "model").mkdir()
    monkeypatch.chdir(tmp_path)
    if way == "link":
        (folder / "weights").symlink_to(outside)
    elif way == "short":
        (folder / "weights").write_bytes(b"1234")
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            if entry.key == "location":
                entry.value = {"parent": "../weights", "absolute": str(outside)}.get(way, "weights")
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(annc.FormatError, match="tensor"):
        annc.from_onnx(model if way == "no folder" else folder / "model.onnx")
