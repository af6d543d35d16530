"""PyTorch, eager, with its fused optimisers."""

import torch
from torch.nn import functional

from ..workloads import ADAM_RATE, MOMENTUM, SGD_RATE

PACKAGE, COMPILES = "torch", True


class Model:
    def __init__(self, workload, layers, X, y):
        torch.set_num_threads(workload.threads)
        self.workload, self.X = workload, torch.tensor(X)
        self.y = torch.tensor(y, dtype=torch.int64 if workload.classify else None)
        self.layers = [[torch.tensor(part, requires_grad=True) for part in each] for each in layers]
        parameters = [part for layer in self.layers for part in layer]
        self.optimizer = (
            torch.optim.Adam(parameters, ADAM_RATE, fused=True)
            if workload.adam
            else torch.optim.SGD(parameters, SGD_RATE, MOMENTUM, fused=True)
        )

    def _scores(self, X):
        for weights, biases in self.layers[:-1]:
            X = torch.addmm(biases, X, weights)
            X = X.relu_() if self.workload.adam else X.sigmoid_()
        weights, biases = self.layers[-1]
        return torch.addmm(biases, X, weights)

    def _update(self, X, y):
        self.optimizer.zero_grad()
        if self.workload.precision:
            with torch.autocast("cpu", torch.bfloat16):
                scores = self._scores(X).float()
        else:
            scores = self._scores(X)
        if self.workload.classify:
            functional.cross_entropy(scores, y).backward()
        else:
            (functional.mse_loss(scores, y) * (y.shape[1] / 2)).backward()
        self.optimizer.step()

    def train(self, epochs):
        size = self.workload.batch_size
        for _ in range(epochs):
            order = torch.randperm(len(self.X)) if self.workload.shuffle else None
            for start in range(0, len(self.X), size):
                rows = slice(start, start + size) if order is None else order[start : start + size]
                self._update(self.X[rows], self.y[rows])

    def native(self, X):
        return torch.tensor(X)

    def predict(self, rows):
        with torch.inference_mode():
            scores = self._scores(rows)
            return (scores.softmax(1) if self.workload.classify else scores).numpy()
