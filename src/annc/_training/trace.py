"""What one training step computes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .._nn.network import Network
from .._nn.parameters import split_layers
from .._utils.arrays import Array, read_only
from .._utils.notebook import ShownAsTable
from .._utils.text import Table, values

if TYPE_CHECKING:
    from .._kernels.engine import NativeTrainer


@dataclass(frozen=True, eq=False, repr=False)
class StepTrace(ShownAsTable):
    """The inside of a training step, in your units and with the textbook's signs.

    It prints as a table. Each tuple has an entry for each layer. For a batch, `outputs`, `error`
    and `deltas` have a first axis of rows.

    Attributes
    ----------
    outputs : tuple of ndarray
        The neurons' outputs, after any dropout.
    error : ndarray
        Desired less actual outputs.
    deltas : tuple of ndarray
        The error gradients: minus the derivatives of a row's loss by the net inputs.
    weight_changes : tuple of ndarray of shape (inputs, outputs)
        The corrections, with momentum and penalties. One is the rate times an input times a delta
        only if the network has no scaling.
    threshold_changes : tuple of ndarray
        The corrections of the thresholds, which are negated biases.
    loss : float
        What the step would return: the mean loss before it, in scaled units.

    Examples
    --------
    >>> annc.Trainer(annc.Network([1, 1], init=0), annc.SGD(0.25)).trace([2], [1])
    layer  neuron   output    error    delta  threshold change  weight changes
        1       2   0.0000   1.0000   1.0000           -0.2500          0.5000
    """

    outputs: tuple[Array, ...]
    error: Array
    deltas: tuple[Array, ...]
    weight_changes: tuple[Array, ...]
    threshold_changes: tuple[Array, ...]
    loss: float

    def _table(self) -> Table:
        """A line for each neuron. They are numbered on from the inputs, as in the textbook."""
        ends = np.cumsum([len(changes) for changes in self.threshold_changes])

        def cells(index: int) -> list[object]:
            layer = int(np.searchsorted(ends, index, side="right"))
            neuron = index - ends[layer]
            columns = (
                self.outputs[layer][..., neuron],
                self.error[..., neuron] if layer == len(ends) - 1 else np.empty(0),
                self.deltas[layer][..., neuron],
                self.threshold_changes[layer][neuron],
                self.weight_changes[layer][:, neuron],
            )
            number = len(self.weight_changes[0]) + index + 1
            return [layer + 1, number, *(values(each, "{: z.4f}".format) for each in columns)]

        header = "layer", "neuron", "output", "error", "delta", "threshold change", "weight changes"
        return Table(header, int(ends[-1]), cells)


def assemble_trace(
    network: Network,
    native: NativeTrainer,
    changes: Array,
    x: ArrayLike,
    y: ArrayLike,
    loss: float,
) -> StepTrace:
    """The network has no scaling, and `changes` are those of its parameters."""
    outputs, slopes, targets = network._engine.trace_pass(native, network._as_dataset(x, y))
    error = targets - outputs[-1]
    rows = 0 if np.ndim(x) == 1 else slice(None)
    layers = split_layers(changes, network.sizes)
    return StepTrace(
        outputs=tuple(read_only(each[rows]) for each in outputs),
        error=read_only(error[rows]),
        deltas=tuple(read_only(0 - each[rows]) for each in slopes),
        weight_changes=tuple(read_only(weights) for weights, _ in layers),
        threshold_changes=tuple(read_only(0 - biases) for _, biases in layers),
        loss=loss,
    )
