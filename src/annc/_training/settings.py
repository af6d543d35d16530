"""A trainer's settings, checked against its network and its optimiser."""

from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

from .._nn.losses import QuantileLoss, choose_loss
from .._nn.network import Network
from .._utils.checks import (
    check_choice,
    check_flag,
    check_integer,
    check_number,
    check_pair,
    must_be,
)
from .._utils.threads import check_threads
from .optimizers import Optimizer, WholeSetOptimizer
from .schedules import Schedule

_AUTOMATIC_BATCH_SIZE = 32


class Settings(NamedTuple):
    loss: str | QuantileLoss
    batch_size: int | str
    shuffle: bool
    dropout: float
    ema_decay: float
    frozen: tuple[int, ...]
    precision: str | None
    threads: int | None

    def rows_in_batch(self, rows: int) -> int:
        named: dict[int | str, int] = {"auto": _AUTOMATIC_BATCH_SIZE, "full": rows}
        return min(rows, int(named.get(self.batch_size, self.batch_size)))

    def checked(
        self, network: Network, optimizer: Optimizer, schedule: Schedule | None
    ) -> Settings:
        size = self.batch_size
        settings = Settings(
            choose_loss(self.loss, network.activations[-1], network.sizes[-1]),
            check_choice("batch_size", size, ("auto", "full"), "a number of rows")
            if isinstance(size, str)
            else check_integer("batch_size", size),
            check_flag("shuffle", self.shuffle),
            check_number("dropout", self.dropout, "[0, 1)"),
            check_number("ema_decay", self.ema_decay, "[0, 1)"),
            _check_frozen(self.frozen, len(network.activations)),
            _check_precision(self.precision, network),
            check_threads(self.threads),
        )
        if not isinstance(optimizer, WholeSetOptimizer):
            return settings
        name = type(optimizer).__name__
        if not isinstance(size, str):
            expected = f"'auto' or 'full', since {name} uses the whole set"
            raise ValueError(must_be("batch_size", expected, size))
        if schedule is not None:
            raise ValueError(f"{name} sets its own step sizes, so it takes no schedule")
        if settings.dropout:
            raise ValueError(f"{name} needs the exact gradient, so it takes no dropout")
        if settings.precision == "bfloat16":
            raise ValueError(f"{name} needs the exact gradient, so it takes no bfloat16")
        if settings.ema_decay:
            raise ValueError(f"{name} has no noise to average out, so it takes no ema_decay")
        return settings._replace(batch_size="full")


def _check_precision(given: object, network: Network) -> str | None:
    choices = [network.dtype.name, *["bfloat16"] * (network.dtype.name == "float32")]
    otherwise = f"None, for a {network.dtype} network"
    return None if given is None else check_choice("precision", given, choices, otherwise)


def _check_frozen(given: object, layers: int) -> tuple[int, ...]:
    """Sorted, and counted from the first layer."""
    expected = f"a list of layers, from 0 to {layers - 1}"
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(must_be("frozen", expected, given))
    frozen = set()
    for layer in given:
        if isinstance(layer, bool) or not isinstance(layer, Integral):
            raise TypeError(must_be("frozen", expected, given))
        if not -layers <= int(layer) < layers:
            raise ValueError(must_be("frozen", expected, given))
        frozen.add(int(layer) % layers)
    if len(frozen) == layers:
        raise ValueError(must_be("frozen", "a list that leaves a layer to train", given))
    return tuple(sorted(frozen))


def check_fit_arguments(
    epochs: int,
    validation: object,
    patience: int | None,
    target_sse: float | None,
    callback: object,
) -> tuple[int, int | None, float | None]:
    epochs = check_integer("epochs", epochs)
    if patience is not None:
        patience = check_integer("patience", patience)
        if validation is None:
            raise ValueError("patience needs validation=(X, y) to watch")
    if target_sse is not None:
        target_sse = check_number("target_sse", target_sse, "non-negative")
    if not (callback is None or callable(callback)):
        raise TypeError(must_be("callback", "a function of the result so far", callback))
    check_pair("validation", validation)
    return epochs, patience, target_sse
