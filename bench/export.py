"""A row through the generated C, beside emlearn's, both compiled with -O2."""

import ctypes
import subprocess
import tempfile
import warnings
from contextlib import chdir
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPRegressor

import annc

from .timing import best_seconds

NETWORKS = [
    ((2, 4, 1), "tanh"),
    ((6, 20, 1), "tanh"),
    ((4, 10, 3), "logistic"),
    ((8, 32, 32, 1), "relu"),
    ((13, 7, 5, 2), "relu"),
    ((21, 50, 10), "tanh"),
    ((40, 96, 64, 64, 1), "relu"),
    ((200, 30, 6), "relu"),
    ((64, 256, 128, 10), "relu"),
]
ROWS = 256
LOOP = """
#include "m.h"
void run(const float *x, float *y, int repeats) {{
    while (repeats--)
        for (int i = 0; i < {rows}; i++) {call};
}}
"""
CALLS = {
    "annc": "m_predict(x + i * {0}, y + i * {1})",
    "emlearn": "eml_net_regress(&m, x + i * {0}, {0}, y + i * {1}, {1})",
}


def _compiled(name, model, sizes, folder):
    flags = []
    if name == "annc":
        layers = {
            "biases": model.intercepts_,
            "hidden": model.activation.replace("logistic", "sigmoid"),
        }
        header = annc.to_c(annc.Network.from_weights(model.coefs_, **layers), "m")
    else:
        import emlearn

        with chdir(folder):  # it builds in the working directory
            header = emlearn.convert(model, method="loadable").save(name="m")
        flags = [f"-I{emlearn.includedir}"]
    (folder := Path(tempfile.mkdtemp(dir=folder))).joinpath("m.h").write_text(header)
    call = CALLS[name].format(sizes[0], sizes[-1])
    (folder / "m.c").write_text(LOOP.format(rows=ROWS, call=call))
    command = ["cc", "-O2", "-shared", "-fPIC", "-fno-semantic-interposition", *flags, "m.c", "-lm"]
    subprocess.run([*command, "-o", "m.so"], cwd=folder, check=True)
    return ctypes.CDLL(folder / "m.so").run


def _row(sizes, activation, folder, quick):
    generator = np.random.default_rng(0)
    X = generator.standard_normal((ROWS, sizes[0]), np.float32)
    model = MLPRegressor(hidden_layer_sizes=sizes[1:-1], activation=activation, max_iter=1)
    with warnings.catch_warnings(action="ignore"):
        expected = model.fit(X, generator.random((ROWS, sizes[-1]))).predict(X).reshape(ROWS, -1)
    y, calls = np.empty(expected.shape, np.float32), {}
    for name in ["emlearn"] * bool(find_spec("emlearn")) + ["annc"]:
        calls[name] = partial(_compiled(name, model, sizes, folder), X.ctypes, y.ctypes, 8)
        calls[name]()
        assert np.allclose(y, expected, atol=1e-3), f"{name} differs"
    times = {name: 1e9 * each / (8 * ROWS) for name, each in best_seconds(calls, quick).items()}
    lead = {"lead": times["emlearn"] / times["annc"]} if "emlearn" in times else {}
    return {"network": "-".join(map(str, sizes)), "hidden": activation} | times | lead


def run(options):
    with tempfile.TemporaryDirectory() as folder:
        networks = NETWORKS[: 2 if options.quick else None]
        yield (
            "Generated C: nanoseconds a row",
            [_row(*each, folder, options.quick) for each in networks],
        )
