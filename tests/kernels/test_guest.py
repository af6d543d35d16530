"""annc inside someone else's process: threads, signals, floating-point mode and imports."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import annc


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize("rows", [0, slice(None)])
def test_a_second_thread_cannot_train_the_same_network(net, data, rows):
    errors = []

    def intrude():
        try:
            annc.Trainer(net).step(data[0][rows], data[1][rows])
        except RuntimeError as error:
            errors.append(str(error))

    def callback(result):
        thread = threading.Thread(target=intrude)
        thread.start()
        thread.join()

    annc.Trainer(net).fit(*data, epochs=1, callback=callback)
    assert errors == ["another thread is training or changing this network"]


@pytest.mark.parametrize("batch_size", [1, 64, "full"])
def test_ctrl_c_stops_a_fit_within_the_epoch(batch_size):
    """The timer's thread can run only if the fit has let go of the GIL."""
    X = np.broadcast_to(np.linspace(-1, 1, 8), (1_000_000, 8))
    net = annc.Network([8, 1000, 1000, 1], scale=None, seed=0)
    trainer = annc.Trainer(net, batch_size=batch_size)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(X, X[:, 0], epochs=1)
    timer.join()
    assert trainer.__getstate__()["counters"]["rows_presented"] < len(X)
    assert np.isfinite(trainer.fit(X[:9], X[:9, 0], epochs=1).loss).all()


def test_subnormals_survive_in_the_callers_arithmetic(data, dtype):
    def subnormals_survive():
        return sys.float_info.min / 4 * 4 == sys.float_info.min

    seen = []
    net = annc.Network([3, 9, 2], dtype=dtype)
    annc.Trainer(net).fit(*data, epochs=1, callback=lambda _: seen.append(subnormals_survive()))
    with pytest.raises(ValueError, match="NaN"):
        net.predict([np.nan] * 3)
    assert seen == [True]
    assert subnormals_survive()


def test_nothing_global_is_touched():
    finished = run_python(
        "import multiprocessing, sys, threading, numpy as np, annc\n"
        "assert 'tqdm' not in sys.modules\n"
        "state = np.random.get_state()[1].copy()\n"
        "annc.Trainer(annc.Network([1, 1])).fit([[1]], [1], epochs=1, progress=True)\n"
        "assert np.array_equal(state, np.random.get_state()[1])\n"
        "assert threading.active_count() == 1\n"
        "multiprocessing.set_start_method('spawn')\n"
    )
    assert finished.returncode == 0, finished.stderr


def test_importing_all_of_annc_loads_only_numpy_and_the_standard_library():
    finished = run_python(
        "import sys, numpy\n"
        "before = set(sys.modules)\n"
        "from annc import *\n"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    packages = set(finished.stdout.split()) - sys.stdlib_module_names - {"numpy"}
    assert {name for name in packages if "cython" not in name} == {"annc"}


def test_annc_simd_chooses_the_instruction_set(simd):
    finished = run_python(
        "import annc; print(annc.build_info()['simd'], annc.Network([1, 1])._engine.__name__)",
        ANNC_SIMD=simd,
    )
    assert finished.stdout.split() == [simd, f"annc._kernels.{simd}_float32"]


def test_the_best_instruction_set_is_the_default():
    from numpy._core._multiarray_umath import __cpu_features__ as has

    best = "avx512" if has["AVX512_SKX"] else "avx2" if has["AVX2"] else "baseline"
    finished = run_python("import annc; print(annc.build_info()['simd'])", ANNC_SIMD="")
    assert finished.stdout.strip() == best


def test_an_unknown_instruction_set_is_refused():
    assert "ANNC_SIMD must be one" in run_python("import annc", ANNC_SIMD="avx3").stderr
