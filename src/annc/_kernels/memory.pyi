"""The interface of every extension that is built from memory.pyx."""

from typing import Any, final, type_check_only

from numpy.typing import NDArray

from . import memory as _module

type _Array = NDArray[Any]

MODES: tuple[str, ...]
STATUSES: tuple[str, ...]

@final
class NativeMemory:
    def __new__(
        cls,
        signs: _Array,
        thresholds: _Array | None,
        rows: _Array | None = None,
        own_weights: _Array | None = None,
        longest_overlaps: float = 0,
        absolute_tolerance: float = 0,
        relative_tolerance: float = 0,
    ) -> NativeMemory: ...
    @property
    def sweep_work(self) -> int: ...
    def stability(self, signs: _Array, margin: float = 0) -> tuple[_Array, int]: ...
    def overlaps(self, states: _Array) -> _Array: ...
    def recall(
        self,
        probes: _Array,
        clamped: _Array | None,
        stable_patterns: _Array,
        mode: str,
        max_sweeps: int,
        key: int,
        threads: int,
        history_starts: _Array | None = None,
    ) -> tuple[_Array, _Array, _Array | None]: ...

@final
class NearestBits:
    def __new__(cls, patterns: _Array) -> NearestBits: ...
    def search(self, probes: _Array, known: _Array, threads: int) -> tuple[_Array, _Array]: ...

@final
class NearestValues:
    def __new__(cls, exact: _Array, center: _Array, takes_masks: bool) -> NearestValues: ...
    def search(
        self, probes: _Array, known: _Array | None, threads: int
    ) -> tuple[_Array, _Array]: ...

def storkey_terms(patterns: _Array, terms: _Array) -> None: ...
def read_signs(values: _Array, neurons: int) -> tuple[_Array, bool, bool, bool]: ...

@type_check_only
class MemoryEngine:
    """The module itself, as a type."""

    MODES = _module.MODES
    STATUSES = _module.STATUSES
    NativeMemory = _module.NativeMemory
    read_signs = staticmethod(_module.read_signs)
    NearestBits = _module.NearestBits
    NearestValues = _module.NearestValues
    storkey_terms = staticmethod(_module.storkey_terms)
