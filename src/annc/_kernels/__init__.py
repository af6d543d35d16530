"""Chooses the build of the kernels that suits this machine."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .._version import __version__
from . import cpu


def _available() -> tuple[str, ...]:
    """Those that this machine can run and that were built, slowest first."""
    return tuple(name for name in cpu.instruction_sets() if find_spec(f"{__name__}.{name}_float32"))


def _choose_instruction_set() -> str:
    available = _available()
    chosen = os.environ.get("ANNC_SIMD") or available[-1]
    if chosen not in available:
        raise ValueError(
            f"ANNC_SIMD must be one that this machine can run ({', '.join(available)}), "
            f"got {chosen!r}"
        )
    return chosen


INSTRUCTION_SET = _choose_instruction_set()


@cache
def _import(instruction_set: str, suffix: str) -> Any:
    return import_module(f"{__name__}.{instruction_set}_{suffix}")


if TYPE_CHECKING:
    from .engine import Engine
    from .engine64 import Engine64
    from .memory import MemoryEngine


def load(dtype: np.dtype[Any]) -> Engine:
    """The extension for networks of this dtype."""
    return cast("Engine", _import(INSTRUCTION_SET, dtype.name))


def load_float64() -> Engine64:
    """The same for float64, with what only that build has."""
    return cast("Engine64", _import(INSTRUCTION_SET, "float64"))


def load_memory() -> MemoryEngine:
    """The extension for associative memories."""
    return cast("MemoryEngine", _import(INSTRUCTION_SET, "memory"))


def build_info() -> dict[str, Any]:
    """Describe this build of annc, and the instruction set that it runs on.

    Returns
    -------
    dict
        "version", "compiler", "simd" (the instruction set in use) and "available" (those that this
        machine can run, slowest first).

    Examples
    --------
    >>> info = annc.build_info()
    >>> info["simd"] in info["available"]
    True
    """
    return {
        "version": __version__,
        "compiler": cpu.compiler(),
        "simd": INSTRUCTION_SET,
        "available": _available(),
    }
