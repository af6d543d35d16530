"""Runs stubtest. A stub such as engine.pyi stands for several extensions, so one takes its name."""

import sys
from pathlib import Path

import numpy as np
from mypy import stubtest

from annc import _kernels

sys.modules["annc._kernels.engine"] = _kernels.load(np.dtype("float32"))
sys.modules["annc._kernels.engine64"] = _kernels.load_float64()
sys.modules["annc._kernels.memory"] = _kernels.load_memory()
stubbed = [f"annc._kernels.{path.stem}" for path in Path(_kernels.__file__).parent.glob("*.pyi")]
sys.exit(stubtest.test_stubs(stubtest.parse_options(stubbed)))
