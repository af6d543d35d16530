"""The record of a perceptron's training, iteration by iteration."""

from dataclasses import dataclass

from .._utils.arrays import Array, read_only
from .._utils.checks import require_consistent
from .._utils.notebook import ShownAsTable
from .._utils.text import Table, values


@dataclass(frozen=True, eq=False, repr=False)
class PerceptronTrace(ShownAsTable):
    """The record of a perceptron's training, with an entry for each iteration.

    It prints as a table.

    Attributes
    ----------
    epochs : ndarray
        The epoch, counted from 1.
    inputs : ndarray
        The row that was presented.
    desired, outputs : ndarray
        The activation's values: 0 and 1, or -1 and 1. With over two classes, an entry has one for
        each.
    errors : ndarray
        Desired less actual outputs.
    weights, thresholds : ndarray
        As they were after the iteration.
    initial_weights : ndarray
        The weights before the first.

    Examples
    --------
    >>> start = {"initial_weights": [0], "initial_threshold": 0.2}
    >>> model = annc.Perceptron(learn_threshold=False).fit([[0], [1]], [0, 1], trace=True, **start)
    >>> model.trace_.weights.ravel()
    array([0. , 0.1, 0.1, 0.2, 0.2, 0.2])
    """

    epochs: Array
    inputs: Array
    desired: Array
    outputs: Array
    errors: Array
    weights: Array
    thresholds: Array
    initial_weights: Array

    def __post_init__(self) -> None:
        (rows,), (inputs, *neurons) = self.epochs.shape, self.initial_weights.shape
        shapes = [
            (rows, inputs),
            *[(rows, *neurons)] * 3,
            (rows, inputs, *neurons),
            (rows, *neurons),
        ]
        require_consistent([each.shape for each in vars(self).values()][1:-1] == shapes, "trace")
        vars(self).update({name: read_only(each.view()) for name, each in vars(self).items()})

    def __len__(self) -> int:
        return len(self.epochs)

    def _table(self) -> Table:
        header = "epoch, inputs, desired, initial weights, actual, error, final weights, threshold"
        return Table(header.split(", "), len(self), self._cells)

    def _cells(self, i: int) -> list[object]:
        before = self.weights[i - 1] if i else self.initial_weights
        vectors = self.inputs[i], self.desired[i], before, self.outputs[i], self.errors[i]
        return [self.epochs[i], *map(values, (*vectors, self.weights[i], self.thresholds[i]))]
