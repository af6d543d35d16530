"""Train and run small and mid-sized neural networks on a CPU."""

from importlib import import_module as _import_module

from ._kernels import build_info as build_info
from ._version import __version__ as __version__

# Each is imported on first use, so a program pays only for the parts that it needs.
# `__init__.pyi` lists the same names for type checkers.
_EXPORTS = {
    "_estimators.classifier": ["MLPClassifier"],
    "_estimators.regressor": ["MLPRegressor"],
    "_export.c.header": ["to_c"],
    "_export.onnx_export": ["to_onnx"],
    "_export.onnx_import.layers": ["from_onnx"],
    "_export.sklearn_import": ["from_sklearn"],
    "_inspection": ["plot_boundary", "plot_predictions"],
    "_io.files": ["load", "read_metadata", "save"],
    "_memory.dense": ["DenseMemory"],
    "_memory.hopfield": ["Hopfield"],
    "_memory.result": ["RecallResult"],
    "_memory.trace": ["RecallTrace"],
    "_nn.activations": ["ScaledTanh"],
    "_nn.losses": ["QuantileLoss"],
    "_nn.network": ["Network"],
    "_nn.scaling": ["Scaling"],
    "_perceptron.perceptron": ["Perceptron"],
    "_perceptron.trace": ["PerceptronTrace"],
    "_population.population": ["Population"],
    "_population.result": ["PopulationResult"],
    "_tabular.columns": ["ColumnInfo"],
    "_training.optimizers": ["SGD", "Adam", "LevenbergMarquardt", "Rprop"],
    "_training.result": ["TrainingResult"],
    "_training.schedules": ["AdaptiveRate", "CosineRate", "TrendRate", "TriangularRate"],
    "_training.trace": ["StepTrace"],
    "_training.trainer": ["Trainer"],
    "_utils.errors": ["DivergenceError", "FormatError"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = ["__version__", "build_info", *_MODULES]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(_import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
