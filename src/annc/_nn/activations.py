"""The activations that a layer can have."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from .._utils.checks import check_choice, check_fields, must_be


@dataclass(frozen=True)
class ScaledTanh:
    """The activation ``2 a / (1 + exp(-b x)) - a``, which is ``a tanh(b x / 2)``.

    Parameters
    ----------
    a : float, default 1.716
        The height.
    b : float, default 0.667
        The steepness.

    Examples
    --------
    >>> neuron = annc.Network.from_weights([[[1]]], output=annc.ScaledTanh(a=2, b=1))
    >>> neuron.predict([100])
    array([2.], dtype=float32)
    """

    a: float = 1.716
    b: float = 0.667

    def __post_init__(self) -> None:
        check_fields(self, a="positive", b="positive")


type Activation = str | ScaledTanh
type Formula = Callable[[Callable[..., Any], Any], Any]


class Definition(NamedTuple):
    """All that Python knows of an activation. `_kernels/nn/activations.pyx` has the rest.

    `formula(op, x)` states it for the exporters, where `op(name, *operands)` is an ONNX operator.
    """

    kernel: str
    formula: Formula
    output_range: tuple[float, float] = (-math.inf, math.inf)  # closed; targets must lie in it
    init_gain: float = 1.0  # on Glorot's bound for the starting weights
    is_rectifier: bool = False  # He's bound takes its place
    is_differentiable: bool = True
    is_output_only: bool = False
    constants: tuple[float, float] = (1.0, 2.0)  # the kernels' tanh is a tanh(b x / 2)
    float64_formula: Formula | None = None  # where runtimes lack `formula` in that type


def _scaled_tanh(a: float, b: float) -> Definition:
    def formula(op: Callable[..., Any], x: Any) -> Any:
        return op("Mul", op("Tanh", op("Mul", x, b / 2)), a)

    return Definition("tanh", formula, (-a, a), init_gain=2 / (a * b), constants=(a, b))


def _silu_by_tanh(op: Callable[..., Any], x: Any) -> Any:
    """Runtimes fuse x sigmoid(x) into an operator that older ones lack in float64."""
    half = op("Mul", x, 0.5)
    return op("Mul", half, op("Add", op("Tanh", half), 1))


def _gelu(op: Callable[..., Any], x: Any) -> Any:
    return op("Mul", op("Mul", x, op("Add", op("Erf", op("Div", x, math.sqrt(2))), 1)), 0.5)


def _float64_gelu(op: Callable[..., Any], x: Any) -> NoReturn:
    raise ValueError(
        "'gelu' cannot be exported in float64, for which ONNX Runtime has no Erf; "
        "export net.copy(dtype='float32')"
    )


def _elu(op: Callable[..., Any], x: Any) -> Any:
    return op("Add", op("Max", x, 0), op("Sub", op("Exp", op("Min", x, 0)), 1))


def _softplus(op: Callable[..., Any], x: Any) -> Any:
    return op("Add", op("Max", x, 0), op("Log", op("Add", op("Exp", op("Neg", op("Abs", x))), 1)))


def _hard_limiter(name: str, low: float) -> Definition:
    return Definition(
        name, lambda op, x: op("Where", op("GreaterOrEqual", x, 0), 1, low), is_differentiable=False
    )


ACTIVATIONS = {
    "linear": Definition("linear", lambda op, x: x),
    "sigmoid": Definition("sigmoid", lambda op, x: op("Sigmoid", x), (0, 1), init_gain=4),
    "tanh": Definition("tanh", lambda op, x: op("Tanh", x), (-1, 1)),
    "scaled_tanh": _scaled_tanh(ScaledTanh.a, ScaledTanh.b),
    "satlin": Definition("satlin", lambda op, x: op("Clip", x, -1, 1), (-1, 1)),
    "relu": Definition("relu", lambda op, x: op("Relu", x), (0, math.inf), is_rectifier=True),
    "silu": Definition(
        "silu",
        lambda op, x: op("Mul", op("Sigmoid", x), x),
        (-0.2784646, math.inf),
        is_rectifier=True,
        float64_formula=_silu_by_tanh,
    ),
    "gelu": Definition(
        "gelu",
        _gelu,
        (-0.1699713, math.inf),
        is_rectifier=True,
        float64_formula=_float64_gelu,
    ),
    "leaky_relu": Definition(
        "leaky_relu",
        lambda op, x: op("LeakyRelu", x),
        is_rectifier=True,
        float64_formula=lambda op, x: op("Max", x, op("Mul", x, 0.01)),
    ),
    "elu": Definition(
        "elu", lambda op, x: op("Elu", x), (-1, math.inf), is_rectifier=True, float64_formula=_elu
    ),
    "softplus": Definition(
        "softplus",
        lambda op, x: op("Softplus", x),
        (0, math.inf),
        is_rectifier=True,
        float64_formula=_softplus,
    ),
    "sine": Definition("sine", lambda op, x: op("Sin", x), (-1, 1), is_rectifier=True),
    "exp": Definition("exp", lambda op, x: op("Exp", x), (0, math.inf), is_output_only=True),
    "step": _hard_limiter("step", 0),
    "sign": _hard_limiter("sign", -1),
    "softmax": Definition("softmax", lambda op, x: op("Softmax", x), (0, 1), is_output_only=True),
}
HIDDEN_ACTIVATIONS = [name for name, each in ACTIVATIONS.items() if not each.is_output_only]


def definition_of(activation: Activation) -> Definition:
    if isinstance(activation, ScaledTanh):
        return _scaled_tanh(activation.a, activation.b)
    return ACTIVATIONS[activation]


def _check_activation(name: str, value: object) -> Activation:
    if isinstance(value, ScaledTanh):
        return value
    choices = ACTIVATIONS if name == "output" else HIDDEN_ACTIVATIONS
    chosen = check_choice(name, value, choices, "a ScaledTanh")
    return ScaledTanh() if chosen == "scaled_tanh" else chosen


def layer_activations(
    hidden: Activation | Sequence[Activation], output: Activation, sizes: Sequence[int]
) -> tuple[Activation, ...]:
    """One activation for each layer."""
    count = len(sizes) - 2
    if isinstance(hidden, Sequence) and not isinstance(hidden, str):
        if len(hidden) != count:
            expected = f"one activation, or one for each of the {count} hidden layers"
            raise ValueError(must_be("hidden", expected, hidden))
        activations = [_check_activation("hidden", each) for each in hidden]
    else:
        activations = [_check_activation("hidden", hidden)] * count
    if output == "softmax" and sizes[-1] < 2:
        raise ValueError("a softmax output needs at least 2 neurons; for one, use 'sigmoid'")
    return (*activations, _check_activation("output", output))


def require_differentiable(activations: Sequence[Activation]) -> None:
    for activation in activations:
        if not definition_of(activation).is_differentiable:
            raise ValueError(
                f"the {activation!r} activation has no derivative, so it cannot be "
                "back-propagated; use 'sigmoid' or 'tanh'"
            )
