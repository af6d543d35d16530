"""Early stopping."""

import math
from dataclasses import dataclass


@dataclass
class EarlyStopping:
    """Follows a loss, which may be negative."""

    patience: float  # epochs without an improvement, after which training stops
    tol: float = 0.0  # the least fall that is an improvement
    noise: float = 0.0  # a loss within this share of the lowest is as good
    lowest: float = math.inf
    improved_at: int = 0

    def update(self, loss: float, epochs: int) -> bool:
        """Returns whether the present weights are now the best."""
        bar = self.lowest + self.noise * abs(self.lowest) if self.improved_at else math.inf
        is_best = loss < bar or not self.improved_at
        if loss < bar - self.tol or not self.improved_at:
            self.improved_at = epochs
        self.lowest = min(self.lowest, loss)
        return is_best

    def should_stop(self, epochs: int) -> bool:
        return epochs - self.improved_at >= self.patience
