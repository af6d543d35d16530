"""What the benchmarks ran on."""

import platform
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import median

import numpy as np

import annc
from annc import _kernels

from .timing import seconds


def fma_loop():
    """A call of nothing but independent multiply-adds in float32, and its operations."""
    spin = partial(_kernels.load(np.dtype("float32")).spin_multiply_adds, 10_000_000, 0.5)
    return spin, spin()[0]


def fma_peak():
    """GFLOP/s, on annc's instruction set."""
    spin, operations = fma_loop()
    return operations / min(seconds(spin) for _ in range(10)) / 1e9


def swap_rate():
    """GB/s at which each of two threads writes data and then reads what the other wrote."""
    swap, size, turns = _kernels.load(np.dtype("float32")).swap_between_threads, 1 << 16, 200
    return size * turns / median(seconds(lambda: swap(size, turns)) for _ in range(9)) / 1e9


def _processor():
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(names, platform.processor())


def describe(contenders):
    info = annc.build_info()
    packages = [each.PACKAGE for each in contenders.values() if each.PACKAGE]
    return {
        "processor": _processor(),
        "instruction set": info["simd"],
        "FMA peak, GFLOP/s": fma_peak(),
        "compiler": info["compiler"],
        "Python": platform.python_version(),
        **{package: version(package) for package in packages},
    }
