"""The rules that turn a gradient into a change of the weights.

`_kernel_settings` names the update in `_kernels/train/optimizers.pyx`, and gives its constants.
"""

from dataclasses import dataclass
from typing import Any

from .._utils.checks import check_fields, check_flag, must_be

MIN_MU = 1e-20


@dataclass(frozen=True)
class SGD:
    """Gradient descent: ``change = momentum * last_change - learning_rate * gradient``.

    Parameters
    ----------
    learning_rate : float, default 0.1
        The size of a step.
    momentum : float, default 0.0
        In [0, 1).
    nesterov : bool, default False
        Whether to use Nesterov's form of momentum.
    l2 : float, default 0.0
        Adds ``l2 * weight`` to each weight's gradient. Biases are left alone.

    Examples
    --------
    >>> net = annc.Network([1, 1], init=0)
    >>> loss = annc.Trainer(net, annc.SGD(0.25)).step([2], [1])
    >>> net.parameters
    array([0.5 , 0.25], dtype=float32)
    """

    learning_rate: float = 0.1
    momentum: float = 0.0
    nesterov: bool = False
    l2: float = 0.0

    def __post_init__(self) -> None:
        check_fields(self, learning_rate="positive", momentum="[0, 1)", l2="non-negative")
        object.__setattr__(self, "nesterov", check_flag("nesterov", self.nesterov))

    def _kernel_settings(self) -> dict[str, Any]:
        kind = "sgd" if not self.momentum else "nesterov" if self.nesterov else "momentum"
        return {"kind": kind, "momentum": self.momentum, "l2": self.l2}


@dataclass(frozen=True)
class Adam:
    """The Adam optimiser of Kingma and Ba, with decoupled decay as in AdamW.

    Parameters
    ----------
    learning_rate : float, default 0.001
        Roughly the largest change of a weight in one update.
    beta1 : float, default 0.9
        The decay of the mean gradient.
    beta2 : float, default 0.999
        The decay of the mean squared gradient.
    epsilon : float, default 1e-8
        Is added to the root of that mean square.
    l2 : float, default 0.0
        As in `SGD`.
    weight_decay : float, default 0.0
        Each update takes ``learning_rate * weight_decay`` of each weight away. Biases are left
        alone.

    Examples
    --------
    >>> annc.Trainer(annc.Network([2, 1]), annc.Adam(0.01, weight_decay=0.1)).learning_rate
    0.01
    """

    learning_rate: float = 1e-3
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    l2: float = 0.0
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        check_fields(
            self,
            learning_rate="positive",
            beta1="[0, 1)",
            beta2="[0, 1)",
            epsilon="positive",
            l2="non-negative",
            weight_decay="non-negative",
        )

    def _kernel_settings(self) -> dict[str, Any]:
        return vars(self) | {"kind": "adam", "momentum": self.beta1}


@dataclass(frozen=True)
class Rprop:
    """The iRprop- of Igel and Huesken, which follows the signs of the whole set's gradient.

    Each weight has a step of its own.

    Parameters
    ----------
    learning_rate : float, default 0.01
        The first step.
    increase : float, default 1.2
        Multiplies a step while its gradient keeps its sign.
    decrease : float, default 0.5
        Multiplies it when the sign changes.
    min_step : float, default 1e-9
        The smallest step.
    max_step : float, default 50.0
        The largest step.
    l2 : float, default 0.0
        As in `SGD`.

    Examples
    --------
    >>> net = annc.Network([1, 1], init=0)
    >>> result = annc.Trainer(net, annc.Rprop()).fit([[0], [1]], [1, 3], epochs=200)
    >>> print(net.parameters.round(2))
    [2. 1.]
    """

    learning_rate: float = 0.01
    increase: float = 1.2
    decrease: float = 0.5
    min_step: float = 1e-9
    max_step: float = 50.0
    l2: float = 0.0

    def __post_init__(self) -> None:
        check_fields(
            self,
            learning_rate="positive",
            increase="(1, inf)",
            decrease="(0, 1)",
            min_step="non-negative",
            max_step="positive",
            l2="non-negative",
        )
        if not self.min_step <= self.learning_rate <= self.max_step:
            expected = f"from min_step ({self.min_step:g}) to max_step ({self.max_step:g})"
            raise ValueError(must_be("learning_rate", expected, self.learning_rate))

    def _kernel_settings(self) -> dict[str, Any]:
        return vars(self) | {"kind": "rprop"}


@dataclass(frozen=True)
class LevenbergMarquardt:
    """Damped Gauss-Newton steps over the whole set, for precise fits to squared error.

    Each epoch solves ``(J'J + mu I) change = J'e``. It takes up to 4,096 parameters.

    Parameters
    ----------
    mu : float, default 0.001
        The first damping.
    increase : float, default 10.0
        Multiplies `mu` until the error falls.
    decrease : float, default 0.1
        Multiplies it after that.
    max_mu : float, default 1e10
        When no damping up to this helps, the fit has converged.
    bayesian : bool, default False
        Whether to penalise the squared parameters, with a strength that MacKay's evidence method
        estimates after each step. It suits few or noisy rows.
    l2 : float, default 0.0
        A fixed penalty, as in `SGD`.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 50)[:, None]
    >>> net = annc.Network([1, 6, 1], dtype="float64", seed=0)
    >>> result = annc.Trainer(net, annc.LevenbergMarquardt()).fit(X, np.sin(X), epochs=100)
    >>> print(abs(net.predict(X) - np.sin(X)).max() < 0.001)
    True
    """

    mu: float = 1e-3
    increase: float = 10.0
    decrease: float = 0.1
    max_mu: float = 1e10
    bayesian: bool = False
    l2: float = 0.0

    def __post_init__(self) -> None:
        check_fields(
            self,
            mu="positive",
            increase="(1, inf)",
            decrease="(0, 1)",
            max_mu="positive",
            l2="non-negative",
        )
        object.__setattr__(self, "bayesian", check_flag("bayesian", self.bayesian))
        if not MIN_MU <= self.mu <= self.max_mu:
            expected = f"from {MIN_MU:g} to max_mu ({self.max_mu:g})"
            raise ValueError(must_be("mu", expected, self.mu))
        if self.increase < 1.1:  # each value of mu costs a linear solve
            raise ValueError(must_be("increase", "at least 1.1", self.increase))
        if self.bayesian and self.l2:
            raise ValueError("give l2 or bayesian=True, not both: bayesian finds its own penalty")

    @property
    def learning_rate(self) -> float:
        """1 / mu, the rate of the gradient descent that the method becomes when mu is large."""
        return 1 / self.mu

    def _kernel_settings(self) -> dict[str, Any]:
        return {"kind": "sgd"}  # Python makes the updates, so the kernels keep no state


WholeSetOptimizer = Rprop | LevenbergMarquardt
Optimizer = SGD | Adam | WholeSetOptimizer
