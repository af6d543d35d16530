"""Implementations of one interface.

Each module has `PACKAGE` (its distribution), `COMPILES` (whether a first call is to be left
untimed) and `Model(workload, layers, X, y)`, with the methods `train(epochs)`, `native(X)` (the
rows in the form it prefers) and `predict(rows)`. One that cannot do everything also has
`takes(job, workload)`, where the job is "training" or "prediction".
"""

from contextlib import suppress
from importlib import import_module

_MODULES = {
    "Python": "pure_python",
    "numpy": "with_numpy",
    "scikit-learn": "with_sklearn",
    "PyTorch": "with_torch",
    "FANN": "with_fann",
    "JAX": "with_jax",
    "ONNX Runtime": "with_onnxruntime",
    "annc": "with_annc",
}


def installed(only=None):
    if unknown := set(only or ()) - set(_MODULES):
        raise SystemExit(
            f"no such contender: {', '.join(unknown)}; there are {', '.join(_MODULES)}"
        )
    found = {}
    for name, module in _MODULES.items():
        if name in (only or _MODULES):
            with suppress(ModuleNotFoundError, OSError):  # no such package, or no such library
                found[name] = import_module(f"{__name__}.{module}")
    return found


def able(contenders, job, workload):
    return {
        name: each
        for name, each in contenders.items()
        if not hasattr(each, "takes") or each.takes(job, workload)
    }
