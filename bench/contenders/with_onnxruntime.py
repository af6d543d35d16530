"""ONNX Runtime, fully optimised, with its input and output bound beforehand."""

import numpy as np
import onnxruntime

import annc

from . import with_annc

PACKAGE, COMPILES = "onnxruntime", True


def takes(job, workload):
    return job == "prediction"


class Session:
    def __init__(self, network, threads=1):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        graph = annc.to_onnx(network).SerializeToString()
        self.session = onnxruntime.InferenceSession(graph, options)
        self.outputs = network.sizes[-1]

    def native(self, X):
        binding, out = self.session.io_binding(), np.empty((len(X), self.outputs), X.dtype)
        binding.bind_cpu_input("X", X)
        binding.bind_output("y", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
        return binding, out, X

    def predict(self, rows):
        self.session.run_with_iobinding(rows[0])
        return rows[1]


class Model(Session):
    def __init__(self, workload, layers, X, y):
        super().__init__(with_annc.network_of(workload, layers), workload.threads)
