"""annc, through its public interface."""

import annc

from ..workloads import ADAM_RATE, MOMENTUM, SGD_RATE

PACKAGE, COMPILES = "annc", False


def network_of(workload, layers):
    weights, biases = zip(*layers, strict=True)
    return annc.Network.from_weights(
        weights,
        biases=biases,
        hidden="relu" if workload.adam else "sigmoid",
        output="softmax" if workload.classify else "linear",
        dtype=weights[0].dtype,
    )


class Model:
    def __init__(self, workload, layers, X, y):
        network = network_of(workload, layers)
        self.trainer = annc.Trainer(
            network,
            annc.Adam(ADAM_RATE) if workload.adam else annc.SGD(SGD_RATE, MOMENTUM),
            batch_size=workload.batch_size,
            shuffle=workload.shuffle,
            precision=workload.precision,
            threads=workload.threads,
        )
        self.data = X, y
        self.predict = network.predict

    def train(self, epochs):
        self.trainer.fit(*self.data, epochs=epochs, progress=False)

    def native(self, X):
        return X[0] if len(X) == 1 else X
