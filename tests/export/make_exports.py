"""Writes `exports/`: small networks as PyTorch, Keras and skl2onnx export them.

    python tests/export/make_exports.py pytorch keras     # needs torch, onnxscript and keras
    KERAS_BACKEND=tensorflow python tests/export/make_exports.py keras    # tensorflow and tf2onnx
    python tests/export/make_exports.py scikit_learn      # skl2onnx, and scikit-learn below 1.10

Beside each NAME.onnx, NAME.npz has rows X and what the original model predicts for them.
"""

import os
import sys
from pathlib import Path

import numpy as np
import onnx

FOLDER = Path(__file__).parent / "exports"
GENERATOR = np.random.default_rng(0)


def rows(*shape):
    return (1 + 2 * GENERATOR.standard_normal((12, *shape))).astype(np.float32)


def keep(name, X, y):
    """Exporters note the paths of the source files, which are no part of the model."""
    model = onnx.load(path := FOLDER / f"{name}.onnx", load_external_data=False)
    graph = model.graph
    for part in model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    path.write_bytes(model.SerializeToString())
    np.savez(FOLDER / name, X=X.reshape(len(X), -1), y=np.reshape(y, (len(X), -1)))


def from_pytorch():
    import torch
    from torch import nn

    class Custom(nn.Module):
        """Scaling, a view by the batch's size, and a sine."""

        def __init__(self):
            super().__init__()
            self.first, self.last = nn.Linear(6, 40), nn.Linear(40, 8, bias=False)
            self.register_buffer("mean", torch.arange(6.0))

        def forward(self, x):
            x = (x.view(x.size(0), -1) - self.mean) / 4
            return self.last(torch.sin(3 * self.first(x))) * 10 + 100

    def chain(*activations):
        return nn.Sequential(*(part for each in activations for part in (nn.Linear(4, 4), each)))

    torch.manual_seed(0)
    models = {
        "activations": chain(
            *(nn.GELU(), nn.SiLU(), nn.LeakyReLU(), nn.ELU(), nn.Softplus(), nn.Hardtanh()),
            *(nn.Tanh(), nn.Sigmoid()),
        ),
        "classifier": nn.Sequential(
            *(nn.Flatten(), nn.BatchNorm1d(6), nn.Linear(6, 8), nn.BatchNorm1d(8), nn.ReLU()),
            *(nn.Dropout(), nn.BatchNorm1d(8), nn.Identity(), nn.Linear(8, 3), nn.Softmax(1)),
        ),
        "custom": Custom(),
    }
    for name, model in models.items():
        X = torch.from_numpy(rows(4) if name == "activations" else rows(2, 3))
        model(X)  # gives the batch normalisation its statistics
        model.eval()
        old = {"dynamo": False, "input_names": ["x"], "dynamic_axes": {"x": {0: "rows"}}}
        new = {"dynamo": True, "dynamic_shapes": [{0: "rows"}]}
        ways = {"script": old, "script17": old | {"opset_version": 17}, "dynamo": new}
        for way, settings in (ways | {"dynamo_fixed": {"optimize": False}}).items():
            torch.onnx.export(model, (X,), FOLDER / f"torch_{way}_{name}.onnx", **settings)
            keep(f"torch_{way}_{name}", X.numpy(), model(X).detach().numpy())


def from_keras():
    os.environ.setdefault("KERAS_BACKEND", "torch")
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    names = "gelu", "silu", "elu", "softplus", "tanh", "sigmoid", "exponential"
    normalization = layers.Normalization(mean=np.arange(6.0), variance=np.arange(1.0, 7))
    if keras.backend.backend() == "tensorflow":  # there its constants would become inputs
        normalization = layers.Identity()
    models = {
        "activations": [keras.Input((4,)), *(layers.Dense(4, each) for each in names)],
        "classifier": [
            *(keras.Input((2, 3)), layers.Rescaling(0.5, -1), layers.Flatten(), normalization),
            *(layers.Dense(8), layers.BatchNormalization(), layers.ReLU(), layers.Dropout(0.5)),
            *(layers.Dense(5), layers.LeakyReLU(0.01), layers.Dense(3, "softmax")),
        ],
    }
    for name, parts in models.items():
        model, name = keras.Sequential(parts), f"keras_{keras.backend.backend()}_{name}"
        X = rows(*model.input_shape[1:])
        model(X, training=True)
        model.export(str(FOLDER / f"{name}.onnx"), format="onnx")
        keep(name, X, model.predict(X))


def from_scikit_learn():
    from skl2onnx import to_onnx
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, StandardScaler

    X, settings = rows(4), {"hidden_layer_sizes": (6, 5), "max_iter": 20, "random_state": 0}
    models = {
        "binary": (make_pipeline(StandardScaler(), MLPClassifier(**settings)), X[:, 0] > 1),
        "classes": (MLPClassifier(activation="logistic", **settings), np.array([*"abc"] * 4)),
        "regressor": (make_pipeline(MinMaxScaler(), MLPRegressor(**settings)), X[:, 0]),
        "targets": (MLPRegressor(activation="tanh", **settings), X[:, :2]),
    }
    for name, (model, y) in models.items():
        model.fit(X, y)
        onnx.save(to_onnx(model, X), FOLDER / f"sklearn_{name}.onnx")
        keep(f"sklearn_{name}", X, getattr(model, "predict_proba", model.predict)(X))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for exporter in sys.argv[1:]:
        globals()[f"from_{exporter}"]()
    for path in FOLDER.glob("*.data"):
        if not path.stat().st_size:
            path.unlink()
