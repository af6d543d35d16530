"""Finds the value that made the kernels refuse a dataset, and words the error."""

import numpy as np

from .._nn.dataset import Dataset
from .._nn.losses import QuantileLoss, target_range
from .._nn.network import Network
from .._utils.arrays import check_values, find_first, require

MAX_UNSCALED_VALUE = 100.0


def unusable_value_error(
    dataset: Dataset, network: Network, loss: str | QuantileLoss | None, prefix: str = ""
) -> ValueError:
    """Finds the value that the kernels refused. With no loss, the targets are gradients."""
    try:
        network._check_inputs(dataset.inputs, f"{prefix}X")
        if loss is None:
            check_values(
                dataset.targets, "gradient", network.dtype, 0, 1 / network._scaling.output_scale
            )
        else:
            _check_targets(dataset, network, loss, f"{prefix}y")
    except ValueError as error:
        return error
    return ValueError(f"{prefix}X or y has a value at the very limit of {network.dtype}")


def _check_targets(dataset: Dataset, network: Network, loss: str | QuantileLoss, name: str) -> None:
    outputs, scaling, output = network.sizes[-1], network._scaling, network.activations[-1]
    softmax, (low, high) = output == "softmax", target_range(loss, output)
    targets = dataset.counted_targets(0 if softmax else 1 if loss == "gamma" else max(low, 0))
    if targets.shape[1] != outputs:
        check_values(targets, name, np.dtype(np.float64))
        expected = f"class indices from 0 to {outputs - 1}"
        require(targets, name, expected, lambda y: (y >= 0) & (y < outputs) & (y % 1 == 0))
        return
    check_values(targets, name, network.dtype, scaling.output_offset, scaling.output_scale)
    what = "probabilities" if softmax or loss == "cross_entropy" else f"a {output} output's values"
    expected = f"{what} from {low:g} to {high:g}"
    if loss in ("poisson", "gamma"):
        expected = f"{'positive' if low else 'non-negative'} values for loss={loss!r}"
    require(targets, name, expected, lambda y: (y >= low) & (y <= high))
    # A little stricter than the kernels' 0.001, whose sum is rounded differently.
    if dataset.weights is not None:
        targets = np.where(dataset.weights.all(axis=1, keepdims=True), targets, 1 / outputs)
    if softmax and (row := find_first(targets, lambda y: abs(y.sum(axis=1) - 1) > 0.00099)):
        raise ValueError(
            f"each row of {name} must sum to 1 for a softmax output, "
            f"got {targets[row].sum()} in row {row[0]}"
        )


def needs_scaling_error() -> ValueError:
    return ValueError(
        f"X or y has values beyond {MAX_UNSCALED_VALUE:g}, and the network's scaling is not "
        "fitted yet: call network.fit_scaling(X, y) with typical data first, or "
        "build the network with scale=None"
    )
