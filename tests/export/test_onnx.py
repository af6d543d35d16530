"""Exported networks, run by ONNX Runtime."""

import onnx
import pytest
from running import run_onnx

import annc

ACTIVATIONS = ["linear", "sigmoid", "tanh", annc.ScaledTanh(2, 0.5), "satlin", "relu", "silu"]
ACTIVATIONS += ["gelu", "leaky_relu", "elu", "softplus", "sine"]


def run(model, X):
    return run_onnx(model, X)[0]


@pytest.mark.parametrize("real", ["float32", "float64"])
@pytest.mark.parametrize("output", [*ACTIVATIONS, "step", "sign", "softmax", "exp"], ids=str)
def test_every_activation(rng, output, real):
    hidden = "tanh" if output in ("softmax", "exp") else output
    net = annc.Network([5, 17, 9, 3], hidden=hidden, output=output, dtype=real, seed=0)
    if (output, real) == ("gelu", "float64"):
        with pytest.raises(ValueError, match="'gelu' cannot be exported in float64"):
            annc.to_onnx(net)
        return
    X = rng.standard_normal((40, 5)).astype(real)
    outputs = run(annc.to_onnx(net), X)
    assert outputs.dtype == real
    assert outputs == pytest.approx(net.predict(X), abs=1e-5 if real == "float32" else 1e-7)


@pytest.mark.parametrize(("offset", "kind"), [(1e4, "FLOAT"), (1.7e9, "DOUBLE")])
def test_the_scaling_is_included_and_keeps_its_precision(rng, offset, kind):
    X = offset + 100 * rng.standard_normal((50, 2))
    net = annc.Network([2, 8, 1], seed=0).fit_scaling(X, 1e9 + X[:, 0])
    model = annc.to_onnx(net)
    assert model.graph.input[0].type.tensor_type.elem_type == getattr(onnx.TensorProto, kind)
    assert run(model, X) == pytest.approx(net.predict(X), abs=0.01, rel=0)


def test_the_input_dtype_can_be_chosen(net, data):
    model = annc.to_onnx(net, input_dtype="float64")
    assert model.graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.DOUBLE
    assert run(model, data[0]) == pytest.approx(net.predict(data[0]), abs=1e-5)
