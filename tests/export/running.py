"""Runs an exported model: a header through the C compiler, and ONNX through ONNX Runtime."""

import ctypes
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from optional import import_onnxruntime

import annc

WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
LIBRARY = """
#include "m.h"
size_t input_bytes = sizeof(m_input), output_bytes = sizeof(m_output);
size_t inputs = M_INPUTS, outputs = M_OUTPUTS;
void run(const double *X, double *Y, int rows) {
    m_input x[M_INPUTS];
    m_output y[M_OUTPUTS];
    for (; rows--; X += M_INPUTS, Y += M_OUTPUTS) {
        for (int i = 0; i < M_INPUTS; i++) x[i] = (m_input)X[i];
        m_predict(x, y);
        for (int i = 0; i < M_OUTPUTS; i++) Y[i] = (double)y[i];
    }
}
"""
LOOKUPS = {
    "m_code(int": "double code(int i, const char *text) { return (double)m_code(i, text); }",
    "m_column_name(int": "const char *column_name(int i) { return m_column_name(i); }",
    "m_class_name(int": "const char *class_name(int i) { return m_class_name(i); }",
}


def compiler(name="cc"):
    return shutil.which(name) or pytest.skip(f"there is no {name} on the PATH")


class Compiled:
    def __init__(self, model, folder, **options):
        self.header = annc.to_c(model, "m", **options)
        folder = folder / str(len(list(folder.iterdir())))
        folder.mkdir()
        (folder / "m.h").write_text(self.header, "ascii")
        lookups = [code for name, code in LOOKUPS.items() if f"{name}32_t" in self.header]
        (folder / "m.c").write_text("\n".join([LIBRARY, *lookups, ""]))
        command = [compiler(), "-std=c99", *WARNINGS, "-Wdouble-promotion", "-shared", "-fPIC"]
        subprocess.run([*command, "m.c", "-o", "m.so", "-lm"], cwd=folder, check=True)
        self.library = ctypes.CDLL(folder / "m.so")

    def size(self, name):
        return ctypes.c_size_t.in_dll(self.library, name).value

    def predict(self, X):
        X, Y = np.ascontiguousarray(X, float), np.empty((len(X), self.size("outputs")))
        assert X.shape[1] == self.size("inputs")
        self.library.run(X.ctypes, Y.ctypes, len(X))
        return Y

    def code(self, column, text):
        self.library.code.restype = ctypes.c_double
        return self.library.code(column, text.encode() if isinstance(text, str) else None)

    def name(self, kind, index):
        function = self.library[f"{kind}_name"]
        function.restype = ctypes.c_char_p
        return (found := function(index)) and found.decode()


def as_numbers(column):
    """A column that is not text, as both exports take it."""
    if column.dtype.kind not in "mM":
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind == "M":
        column = (
            column - np.datetime64(0, "s")
            if column.dt.tz is None
            else (column.dt.tz_convert(None) - np.datetime64(0, "s"))
        )
    return column.dt.total_seconds().to_numpy()


def predict_in_c(compiled, frame):
    columns = [
        as_numbers(column)
        if column.dtype.kind != "O"
        else [compiled.code(place, cell) if "m_code(" in compiled.header else 0 for cell in column]
        for place, (_, column) in enumerate(frame.items())
    ]
    return compiled.predict(np.column_stack(columns))


def run_onnx(exported, X):
    """The outputs, in order."""
    onnx.checker.check_model(exported, full_check=True)
    session, feed = import_onnxruntime().InferenceSession(exported.SerializeToString()), {}
    for each in session.get_inputs():
        dtype = {"tensor(float)": "f4", "tensor(double)": "f8", "tensor(string)": "O"}[each.type]
        if isinstance(X, np.ndarray):
            feed[each.name] = X.astype(dtype)
        elif dtype == "O":
            cells = X[each.name].astype(object).fillna("").map(str)
            feed[each.name] = cells.to_numpy(object)[:, None]
        else:
            feed[each.name] = as_numbers(X[each.name])[:, None].astype(dtype)
    return session.run(None, feed)
