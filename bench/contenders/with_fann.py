"""FANN 2.2 through ctypes. Each epoch is one call."""

import ctypes
import weakref
from ctypes import POINTER, c_float, c_int, c_uint, c_void_p
from ctypes.util import find_library

import numpy as np

from ..workloads import MOMENTUM, SGD_RATE

PACKAGE, COMPILES = None, False
_LINEAR, _SIGMOID, _INCREMENTAL, _LINEAR_ERROR = 0, 3, 0, 0
_ERROR_FIELDS = [("errno", c_int), ("log", c_void_p), ("message", c_void_p)]


class _Network(ctypes.Structure):
    """The start of `struct fann`. Its own setter searches all the weights for each one."""

    _fields_ = (
        *_ERROR_FIELDS,
        ("rates_and_type", c_float * 4),
        ("layers", c_void_p * 2),
        ("counts", c_uint * 3),
        ("weights", POINTER(c_float)),
    )


class _Data(ctypes.Structure):
    _fields_ = (
        *_ERROR_FIELDS,
        ("counts", c_uint * 3),
        ("X", POINTER(c_void_p)),
        ("y", POINTER(c_void_p)),
    )


_fann = ctypes.CDLL(find_library("floatfann") or "libfloatfann")
_fann.fann_create_standard_array.restype = POINTER(_Network)
_fann.fann_create_train.restype = POINTER(_Data)
_fann.fann_run.restype = POINTER(c_float)


def takes(job, workload):
    """It has no ReLU or Adam, and momentum only for single rows."""
    return not workload.adam and workload.batch_size == 1


def _fill(place, values):
    ctypes.memmove(place, values.astype(np.float32).tobytes(), 4 * values.size)


class Model:
    def __init__(self, workload, layers, X, y):
        sizes = workload.sizes
        net = self.net = _fann.fann_create_standard_array(len(sizes), (c_uint * len(sizes))(*sizes))
        _fann.fann_set_activation_function_hidden(net, _SIGMOID)
        _fann.fann_set_activation_steepness_hidden(net, c_float(0.5))
        _fann.fann_set_activation_function_output(net, _LINEAR)
        _fann.fann_set_activation_steepness_output(net, c_float(1))
        _fann.fann_set_training_algorithm(net, _INCREMENTAL)
        _fann.fann_set_train_error_function(net, _LINEAR_ERROR)
        _fann.fann_set_learning_rate(net, c_float(SGD_RATE))
        _fann.fann_set_learning_momentum(net, c_float(MOMENTUM))
        _fill(net.contents.weights, np.concatenate([np.vstack(each).T.ravel() for each in layers]))
        self.data = _fann.fann_create_train(len(X), sizes[0], sizes[-1])
        _fill(self.data.contents.X[0], X)
        _fill(self.data.contents.y[0], y)
        self.outputs = sizes[-1]
        weakref.finalize(self, _fann.fann_destroy, net)
        weakref.finalize(self, _fann.fann_destroy_train, self.data)

    def train(self, epochs):
        for _ in range(epochs):
            _fann.fann_train_epoch(self.net, self.data)

    def native(self, X):
        return [(c_float * len(row))(*row) for row in X]

    def predict(self, rows):
        return [_fann.fann_run(self.net, row)[: self.outputs] for row in rows]
