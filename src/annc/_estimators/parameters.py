"""An estimator's parameters, validated once for each call. None stands for "auto"."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from .._nn.activations import ACTIVATIONS, HIDDEN_ACTIVATIONS
from .._nn.losses import QuantileLoss
from .._tabular.config import CONFIG, Effort
from .._utils.checks import check_choice, check_flag, check_integer, check_number, must_be
from .._utils.threads import usable_cpus

SKLEARN_ACTIVATIONS = {"logistic": "sigmoid", "identity": "linear"}
_ACTIVATIONS = (
    *(name for name in HIDDEN_ACTIVATIONS if ACTIVATIONS[name].is_differentiable),
    *SKLEARN_ACTIVATIONS,
)
_MAX_EMBEDDING_SIZE = 1024


@dataclass(frozen=True)
class Parameters:
    loss: str | QuantileLoss
    effort: Effort
    hidden_layers: tuple[int, ...] | None
    activation: str
    embedding_size: int | None
    network_count: int | None
    solver: str
    alpha: float
    weight_decay: float | None
    dropout: float
    batch_size: int | None
    learning_rate: float | None
    momentum: float
    epoch_count: int | None
    tol: float
    early_stopping: bool | None
    validation_fraction: float
    patience: int | None
    shuffle: bool
    thread_count: int | None
    # These two are checked against the data.
    column_types: Any
    target_range: Any

    @classmethod
    def validate(cls, arguments: Mapping[str, Any], loss: str | QuantileLoss) -> Parameters:
        def get(check: Callable[..., Any], name: str, *others: Any, **options: Any) -> Any:
            return check(name, arguments[name], *others, **options)

        def get_or_auto(check: Callable[..., Any], name: str, *others: Any, **options: Any) -> Any:
            is_auto = isinstance(arguments[name], str) and arguments[name] == "auto"
            return None if is_auto else get(check, name, *others, **options)

        activation = get(check_choice, "activation", _ACTIVATIONS)
        embedding_size = get_or_auto(check_integer, "embedding_size", minimum=0)
        if embedding_size and embedding_size > _MAX_EMBEDDING_SIZE:
            expected = f"at most {_MAX_EMBEDDING_SIZE}"
            raise ValueError(must_be("embedding_size", expected, embedding_size))
        return cls(
            loss=loss,
            effort=CONFIG.efforts[get(check_choice, "effort", CONFIG.efforts)],
            hidden_layers=get_or_auto(_check_layers, "hidden_layer_sizes"),
            activation=SKLEARN_ACTIVATIONS.get(activation, activation),
            embedding_size=embedding_size,
            network_count=get_or_auto(check_integer, "n_networks"),
            solver=get(check_choice, "solver", ("adam", "sgd")),
            alpha=get(check_number, "alpha", "non-negative"),
            weight_decay=get_or_auto(check_number, "weight_decay", "non-negative"),
            dropout=get(check_number, "dropout", "[0, 1)"),
            batch_size=get_or_auto(check_integer, "batch_size"),
            learning_rate=get_or_auto(check_number, "learning_rate_init", "positive"),
            momentum=get(check_number, "momentum", "[0, 1)"),
            epoch_count=get_or_auto(check_integer, "max_iter"),
            tol=get(check_number, "tol", "non-negative"),
            early_stopping=get_or_auto(check_flag, "early_stopping"),
            validation_fraction=get(check_number, "validation_fraction", "[0, 1)"),
            patience=get_or_auto(check_integer, "n_iter_no_change"),
            shuffle=get(check_flag, "shuffle"),
            thread_count=get_thread_count(arguments["n_jobs"]),
            column_types=arguments["column_types"],
            target_range=arguments.get("target_range"),
        )

    def holds_out(self, row_count: int) -> bool:
        """Whether a fit on that many rows, with no validation set, has folds."""
        if self.early_stopping is None:
            return self.validation_fraction > 0 and row_count >= CONFIG.min_validated_rows
        return self.early_stopping and self.validation_fraction > 0 and row_count > 1


def _check_layers(name: str, sizes: Any) -> tuple[int, ...]:
    if isinstance(sizes, str):
        raise ValueError(must_be(name, "'auto' or sizes such as (64, 64)", sizes))
    sizes = sizes if isinstance(sizes, Iterable) else [sizes]
    return tuple(check_integer(f"each of {name}", size) for size in sizes)


def get_thread_count(n_jobs: Any) -> int | None:
    """Negative numbers count back from all the CPUs, as in joblib."""
    if n_jobs is None:
        return None
    expected = "None or an integer other than 0"
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral):
        raise TypeError(must_be("n_jobs", expected, n_jobs))
    if n_jobs == 0:
        raise ValueError(must_be("n_jobs", expected, n_jobs))
    return int(n_jobs) if int(n_jobs) > 0 else max(1, usable_cpus() + 1 + int(n_jobs))
