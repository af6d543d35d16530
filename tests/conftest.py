import os
import signal

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import annc
from annc import _kernels
from annc._training import tuner
from annc._utils import threads as _threads

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")
# A shell's background job starts with Ctrl-C ignored, and some tests rely on it.
signal.signal(signal.SIGINT, signal.default_int_handler)

_FORCED = os.environ.get("ANNC_SIMD")
_INSTRUCTION_SETS = [_FORCED] if _FORCED else annc.build_info()["available"]


@pytest.fixture
def instruction_sets():
    return _INSTRUCTION_SETS


@pytest.fixture(params=_INSTRUCTION_SETS)
def simd(request, monkeypatch):
    """Runs a test on each instruction set that this machine has, unless one is forced."""
    monkeypatch.setattr(_kernels, "INSTRUCTION_SET", request.param)
    return request.param


@pytest.fixture(params=["float32", "float64"])
def dtype(request, simd):
    """Runs a test on each build of the kernels."""
    return request.param


class RestlessTuner:
    """Starts with all the threads, and changes their number at every chance."""

    seconds_left = 0

    def __init__(self, most):
        self.threads = self.most = most

    def record(self, work, seconds):
        self.threads = self.threads - 1 or self.most


@pytest.fixture
def forced_threads(monkeypatch):
    """Makes the smallest job use the threads that it asks for."""
    monkeypatch.setattr(_threads, "usable_cpus", lambda: 8)
    monkeypatch.setattr(_threads, "_WORK_WORTH_STARTING_A_THREAD", 1)
    monkeypatch.setattr(_threads, "_WORK_WORTH_SHARING", 1)
    monkeypatch.setattr(tuner, "Tuner", RestlessTuner)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def data(rng):
    """A small regression from 3 inputs to 2 outputs, near unit scale."""
    X = rng.standard_normal((100, 3))
    return X, np.column_stack([np.sin(X[:, 0]), X[:, 1] * X[:, 2] / 2])


@pytest.fixture
def net():
    return annc.Network([3, 9, 2], seed=0)
