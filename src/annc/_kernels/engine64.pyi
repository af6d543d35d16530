"""What the extensions built from engine64.pyx add."""

from typing import final, type_check_only

from . import engine64 as _module
from .engine import *  # noqa: F403
from .engine import Engine, NativeTrainer, _Array, _Data

@final
class PerceptronTraining:
    def __new__(
        cls,
        X: _Array,
        targets: _Array,
        neurons: _Array,
        *,
        rate: float,
        error_size: float,
        learn_threshold: bool,
        pocket: bool,
        shuffle: bool,
        key: int,
        epochs: int,
    ) -> PerceptronTraining: ...
    @property
    def converged(self) -> bool: ...
    @property
    def epochs(self) -> int: ...
    def run(self, epochs: int) -> None: ...
    def run_traced_epoch(self) -> tuple[_Array, _Array, _Array]: ...
    def result(self) -> _Array: ...

def inverse_trace(matrix: _Array, shift: float) -> float | None: ...
def pseudo_inverse(signs: _Array, gram: _Array) -> tuple[_Array, _Array, _Array, float, float]: ...
def solve_positive_definite(matrix: _Array, shifts: _Array, right: _Array) -> _Array | None: ...
def normal_equations(trainer: NativeTrainer, data: _Data, threads: int) -> _Array: ...
def perceptron_net_inputs(X: _Array, neurons: _Array, rate: float) -> _Array: ...
def summarize_columns(
    table: _Array, offsets: _Array, factors: _Array, weights: _Array | None
) -> _Array: ...

@type_check_only
class Engine64(Engine):
    """The module itself, as a type."""

    PerceptronTraining = _module.PerceptronTraining
    inverse_trace = staticmethod(_module.inverse_trace)
    pseudo_inverse = staticmethod(_module.pseudo_inverse)
    solve_positive_definite = staticmethod(_module.solve_positive_definite)
    normal_equations = staticmethod(_module.normal_equations)
    perceptron_net_inputs = staticmethod(_module.perceptron_net_inputs)
    summarize_columns = staticmethod(_module.summarize_columns)
