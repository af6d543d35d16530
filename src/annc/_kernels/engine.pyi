"""The interface of every extension that is built from engine.pyx."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, final, type_check_only

from numpy.typing import NDArray

from . import engine as _module
from .lock import ChangeLock
from .predictor import NativeBase

type _Array = NDArray[Any]
type _Entries = tuple[_Array, _Array, _Array] | None
type _Data = tuple[
    _Array, _Array, _Array | None, float, tuple[NativeEmbeddingTrainer, _Entries] | None
]

ACTIVATIONS: dict[str, int]
FIELDS: dict[str, int]
HAS_BFLOAT16: bool
LOSSES: dict[str, int]
OPTIMIZERS: dict[str, tuple[int, int]]

class UnusableValue(Exception): ...
class NeedsScaling(Exception): ...

@type_check_only
class Snapshot: ...

@final
class NativeNetwork(NativeBase):
    def __new__(
        cls,
        sizes: Sequence[int],
        activations: Sequence[tuple[str, float, float]],
        differentiable: bool,
        scaling: object,
    ) -> NativeNetwork: ...
    @property
    def parameter_count(self) -> int: ...
    @property
    def row_work(self) -> int: ...
    @property
    def block_rows(self) -> int: ...
    def get_scaling(self) -> Any: ...
    def set_scaling(self, source: object, parameters: _Array | None = None) -> None: ...
    def copy(self) -> NativeNetwork: ...
    def get_parameters(self) -> _Array: ...
    def set_parameters(self, parameters: _Array, interruptible: bool = False) -> None: ...
    def predict(self, inputs: _Array, out: object, threads: int) -> _Array | None: ...
    def predict_with_jacobian(
        self, inputs: _Array, out: object, jacobian_out: object, threads: int
    ) -> tuple[_Array, _Array] | None: ...
    def layer_outputs(self, inputs: _Array, threads: int) -> list[_Array] | None: ...

@final
class NativeEmbedding:
    def __new__(
        cls, fields: list[tuple[str, int, int, int, float]], like: NativeEmbedding | None = None
    ) -> NativeEmbedding: ...
    def get_parameters(self) -> _Array: ...
    def set_parameters(self, parameters: _Array) -> None: ...
    def copy(self) -> NativeEmbedding: ...
    def apply(self, encoded: _Array, entries: _Entries) -> _Array: ...
    def predict(
        self, network: NativeNetwork, encoded: _Array, entries: _Entries, threads: int
    ) -> _Array: ...

@final
class NativeEmbeddingTrainer:
    def __new__(
        cls,
        embedding: NativeEmbedding,
        row_rates: _Array,
        decays: Sequence[float],
        *,
        gate_rate: float,
        gate_shrinkage: float,
        max_gate: float,
        is_averaged: bool,
    ) -> NativeEmbeddingTrainer: ...
    def get_state(self) -> _Array: ...
    def set_state(self, state: _Array) -> None: ...
    def averaged(self) -> NativeEmbedding: ...

@final
class NativeTrainer:
    def __new__(
        cls,
        network: NativeNetwork,
        optimizer: dict[str, Any],
        criterion: tuple[str, tuple[float, float], _Array],
        frozen: Container[int],
        dropout: float,
        ema_decay: float,
        in_bfloat16: bool,
        key: int,
        tuners: Callable[[int, int], object],
    ) -> NativeTrainer: ...
    @property
    def iterations(self) -> int: ...
    @property
    def epochs(self) -> int: ...
    def get_state(self) -> tuple[dict[str, int], list[_Array]]: ...
    def set_state(self, counters: Mapping[str, int], arrays: Sequence[_Array]) -> None: ...
    def averaged_network(self) -> NativeNetwork: ...
    def snapshot(self, saved: Snapshot | None = None) -> Snapshot: ...
    def restore(self, saved: Snapshot) -> None: ...
    def reject_epoch(self, before: Snapshot) -> None: ...
    def count(self, iterations: int, epochs: int) -> None: ...
    def is_finite(self) -> bool: ...
    def check(self, data: _Data, largest_allowed: float) -> float: ...
    def evaluate(
        self, data: _Data, threads: int, averaged: bool = False
    ) -> tuple[float, float]: ...
    def gradient(self, data: _Data, threads: int) -> tuple[float, _Array]: ...
    def step(
        self, data: _Data, rate: float, largest_allowed: float, threads: int, are_gradients: bool
    ) -> float: ...
    def step_if_plain(
        self,
        inputs: object,
        targets: object,
        rate: float,
        lock: ChangeLock,
        are_gradients: bool = False,
    ) -> float: ...
    def train(
        self,
        data: _Data,
        rates: _Array,
        losses: _Array,
        sse: _Array,
        *,
        batch_size: int,
        shuffle: bool,
        target_sse: float,
        loss_limit: float,
        threads: int,
        on_pause: Callable[[int], None] | None,
    ) -> int: ...

@final
class NativePopulation:
    def __new__(
        cls, template: NativeNetwork, count: int, scalings: Sequence[object]
    ) -> NativePopulation: ...
    @property
    def in_lanes(self) -> bool: ...
    @property
    def row_work(self) -> int: ...
    def set_scalings(self, scalings: Sequence[object]) -> None: ...
    def get_parameters(self) -> _Array: ...
    def get_member(self, member: int) -> _Array: ...
    def set_parameters(self, parameters: _Array) -> None: ...
    def predict(self, inputs: _Array, threads: int) -> _Array | None: ...

@final
class NativePopulationTrainer:
    def __new__(
        cls, population: NativePopulation, single: NativeTrainer
    ) -> NativePopulationTrainer: ...
    def get_state(self) -> tuple[dict[str, int], list[_Array]]: ...
    def set_state(self, counters: Mapping[str, int], arrays: Sequence[_Array]) -> None: ...
    def snapshot(self) -> Snapshot: ...
    def exchange(self, saved: Snapshot, chosen: _Array, restoring: bool) -> None: ...
    def count(self, iterations: int, epochs: int, rows: int) -> None: ...
    def evaluate(
        self, data: _Data, threads: int, averaged: bool = False, gradient: bool = False
    ) -> Any: ...
    def train(
        self,
        data: _Data,
        ratios: _Array,
        losses: _Array,
        sse: _Array,
        *,
        rates: _Array,
        loss_limits: _Array,
        status: _Array,
        epochs_run: _Array,
        batch_size: int,
        shuffle: bool,
        target_sse: float,
        threads: int,
        on_pause: Callable[[int], None] | None,
        are_gradients: bool,
    ) -> None: ...

def trace_pass(
    trainer: NativeTrainer, data: _Data
) -> tuple[list[_Array], list[_Array], _Array]: ...
def spin_multiply_adds(rounds: int, factor: float) -> tuple[int, float]: ...
def swap_between_threads(size_in_bytes: int, turns: int) -> None: ...

@type_check_only
class Engine:
    """The module itself, as a type."""

    HAS_BFLOAT16 = _module.HAS_BFLOAT16
    UnusableValue = _module.UnusableValue
    NeedsScaling = _module.NeedsScaling
    NativeNetwork = _module.NativeNetwork
    NativeEmbedding = _module.NativeEmbedding
    NativeEmbeddingTrainer = _module.NativeEmbeddingTrainer
    NativeTrainer = _module.NativeTrainer
    NativePopulation = _module.NativePopulation
    NativePopulationTrainer = _module.NativePopulationTrainer
    trace_pass = staticmethod(_module.trace_pass)
