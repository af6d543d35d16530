from ._estimators.classifier import MLPClassifier
from ._estimators.regressor import MLPRegressor
from ._export.c.header import to_c
from ._export.onnx_export import to_onnx
from ._export.onnx_import.layers import from_onnx
from ._export.sklearn_import import from_sklearn
from ._inspection import plot_boundary, plot_predictions
from ._io.files import load, read_metadata, save
from ._kernels import build_info
from ._memory.dense import DenseMemory
from ._memory.hopfield import Hopfield
from ._memory.result import RecallResult
from ._memory.trace import RecallTrace
from ._nn.activations import ScaledTanh
from ._nn.losses import QuantileLoss
from ._nn.network import Network
from ._nn.scaling import Scaling
from ._perceptron.perceptron import Perceptron
from ._perceptron.trace import PerceptronTrace
from ._population.population import Population
from ._population.result import PopulationResult
from ._tabular.columns import ColumnInfo
from ._training.optimizers import SGD, Adam, LevenbergMarquardt, Rprop
from ._training.result import TrainingResult
from ._training.schedules import AdaptiveRate, CosineRate, TrendRate, TriangularRate
from ._training.trace import StepTrace
from ._training.trainer import Trainer
from ._utils.errors import DivergenceError, FormatError
from ._version import __version__

__all__ = [
    "SGD",
    "Adam",
    "AdaptiveRate",
    "ColumnInfo",
    "CosineRate",
    "DenseMemory",
    "DivergenceError",
    "FormatError",
    "Hopfield",
    "LevenbergMarquardt",
    "MLPClassifier",
    "MLPRegressor",
    "Network",
    "Perceptron",
    "PerceptronTrace",
    "Population",
    "PopulationResult",
    "QuantileLoss",
    "RecallResult",
    "RecallTrace",
    "Rprop",
    "ScaledTanh",
    "Scaling",
    "StepTrace",
    "Trainer",
    "TrainingResult",
    "TrendRate",
    "TriangularRate",
    "__version__",
    "build_info",
    "from_onnx",
    "from_sklearn",
    "load",
    "plot_boundary",
    "plot_predictions",
    "read_metadata",
    "save",
    "to_c",
    "to_onnx",
]
