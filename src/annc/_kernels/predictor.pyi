from typing import Any

from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

from .engine import NativeNetwork

type _Array = NDArray[Any]

@disjoint_base
class NativeBase: ...

@disjoint_base
class Predictor:
    _native: NativeNetwork
    def predict(
        self, X: ArrayLike, *, out: _Array | None = None, threads: int | None = None
    ) -> _Array:
        """Outputs of shape (rows, outputs), or (outputs,) for one 1-D row."""

    def predict_with_jacobian(
        self, X: ArrayLike, *, out: tuple[_Array, _Array] | None = None
    ) -> tuple[_Array, _Array]:
        """Outputs and Jacobian from one pass. `out` is a pair of arrays to fill."""
