"""Trainer: an optimiser's state for one network, and the ways to train with it."""

import copy
import math
import warnings
from collections.abc import Callable, Iterable
from functools import partial, update_wrapper
from typing import Any, cast, get_args, override

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import cpu
from .._nn.activations import require_differentiable
from .._nn.dataset import Dataset, as_dataset, with_weights
from .._nn.losses import QuantileLoss, kernel_criterion
from .._nn.network import Network
from .._nn.parameters import split_layers
from .._utils.arrays import Array, as_finite
from .._utils.checks import (
    Seed,
    check_flag,
    check_number,
    make_generator,
    must_be,
    require_consistent,
)
from .._utils.errors import DivergenceError
from .._utils.persistent import Persistent
from .._utils.threads import choose_threads
from .descent import AdaptiveDescent, Descent, NativeEpochs, divergence_error, require_finite_loss
from .loop import Fit, Method
from .marquardt import Evidence, Marquardt, check_marquardt
from .optimizers import Adam, LevenbergMarquardt, Optimizer
from .progress import Progress, seconds_before_bar
from .result import History, TrainingResult
from .schedules import AdaptiveSchedule, LearningRate, Schedule
from .settings import Settings, check_fit_arguments
from .stopping import EarlyStopping
from .targets import MAX_UNSCALED_VALUE, needs_scaling_error, unusable_value_error
from .trace import StepTrace, assemble_trace
from .tuner import tuners

_DEFAULT_OPTIMIZER = Adam()
_DIVERGED_LOSS = 1e24  # for targets that are scaled
_PASSES_PER_UPDATE = 3  # forward, backward and gradient


def _one_of(union: Any) -> str:
    return "one of " + ", ".join(f"annc.{each.__name__}(...)" for each in get_args(union))


class Trainer(Persistent):
    """Train a network in place by back-propagation.

    It holds the optimiser's state, so each call carries on from the last. See :doc:`/training`, and
    :doc:`/populations` for what changes with many networks.

    Parameters
    ----------
    network : Network or Population
        What to train.
    optimizer : Adam, SGD, Rprop or LevenbergMarquardt, default Adam()
        The update rule. The last two take the whole set at once, so they refuse a numeric
        `batch_size`, dropout, averaging and schedules.
    loss : str or QuantileLoss, default "auto"
        "squared_error", "absolute_error", "huber", "cross_entropy", "poisson" or "gamma". "auto" is
        cross-entropy for a softmax output, and else squared error.
    batch_size : int, "full" or "auto", default "auto"
        The rows in each update; 1 is online training. "auto" is 32, or the whole set where the
        optimiser needs it.
    schedule : CosineRate, TriangularRate, AdaptiveRate or TrendRate, optional
        How the learning rate moves from epoch to epoch.
    shuffle : bool, default True
        Whether each epoch takes the rows in a new order.
    dropout : float, default 0.0
        The share of hidden outputs silenced at random in training. The rest are scaled up to match.
    ema_decay : float, default 0.0
        Above zero, the decay at each update of the moving average in `averaged_network`.
    frozen : sequence of int, default ()
        Layers that keep their bits, counted from 0, or from the end if negative.
    precision : {"bfloat16", "float32", "float64"}, optional
        Of the matrix products; by default the network's dtype. "bfloat16" is used only where the
        processor is faster with it.
    seed : int or numpy.random.Generator, optional
        For shuffling and dropout.
    threads : int, optional
        The most to use. Several run only while that is faster, and give the same bits.

    Raises
    ------
    ValueError
        If the settings do not suit each other or the network.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> net = annc.Network([2, 8, 2], output="softmax", seed=0)
    >>> result = annc.Trainer(net, annc.Adam(0.05), seed=0).fit(X, y, epochs=200)
    >>> net.predict(X).argmax(axis=1)
    array([0, 1, 1, 0])
    """

    _KIND = "Trainer"

    def __init__(
        self,
        network: Network,
        optimizer: Optimizer = _DEFAULT_OPTIMIZER,
        *,
        loss: str | QuantileLoss = "auto",
        batch_size: int | str = "auto",
        schedule: Schedule | None = None,
        shuffle: bool = True,
        dropout: float = 0.0,
        ema_decay: float = 0.0,
        frozen: Iterable[int] = (),
        precision: str | None = None,
        seed: Seed = None,
        threads: int | None = None,
    ) -> None:
        if not isinstance(network, Network):
            raise TypeError(must_be("network", "an annc.Network or Population", network))
        if not isinstance(optimizer, Optimizer):
            raise TypeError(must_be("optimizer", _one_of(Optimizer), optimizer))
        if not isinstance(schedule, Schedule | None):
            raise TypeError(must_be("schedule", f"None or {_one_of(Schedule)}", schedule))
        require_differentiable(network.activations)
        self._network = network
        self._optimizer = optimizer
        self._rate = LearningRate.starting(schedule, optimizer.learning_rate)
        given = loss, batch_size, shuffle, dropout, ema_decay, cast("Any", frozen)
        self._settings = Settings(*given, precision, threads).checked(network, optimizer, schedule)
        self._steps_natively = not isinstance(optimizer, LevenbergMarquardt)
        if not self._steps_natively:
            check_marquardt(network, self._settings.loss)
        self._evidence = Evidence()
        self._start_native(int(make_generator(seed).integers(1 << 63)))

    def __new__(cls, *given: Any, **named: Any) -> Any:
        """Another kind of model may name a trainer of its own."""
        model = given[0] if given else named.get("network")
        own = getattr(model, "_trainer_class", None) if cls is Trainer else None
        return super().__new__(own() if own else cls)

    def _start_native(self, key: int) -> None:
        self._key = key
        network = self._network
        own, outputs = self._settings, network.sizes[-1]
        self._native = network._engine.NativeTrainer(
            network._native,
            self._optimizer._kernel_settings(),
            kernel_criterion(own.loss, network.activations[-1], outputs),
            own.frozen,
            own.dropout,
            own.ema_decay,
            self.precision == "bfloat16",
            key,
            tuners(),
        )

    @property
    def network(self) -> Network:
        """What is being trained."""
        return self._network

    @property
    def precision(self) -> str:
        """Of the products in training: "bfloat16" only if it was asked for and is faster here."""
        is_fast = self._settings.precision == "bfloat16" and self._network._engine.HAS_BFLOAT16
        return "bfloat16" if is_fast and cpu.has_fast_bfloat16() else self._network.dtype.name

    @property
    def averaged_network(self) -> Network:
        """A copy of the network with the moving average of its parameters, if there is one."""
        with self._network._lock.held():
            return self._network._with_native(self._native.averaged_network())

    @property
    def iterations(self) -> int:
        """The updates that led to the present weights."""
        return self._native.iterations

    @property
    def learning_rate(self) -> float:
        """The rate of the next update. Assign to change it; a schedule carries on from there."""
        return float(self._rate.after(self._native.epochs))

    @learning_rate.setter
    def learning_rate(self, value: float) -> None:
        self._rate.value = check_number("learning_rate", value, "positive")
        self._rate.set_after_epochs = self._native.epochs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        epochs: int,
        sample_weight: ArrayLike | None = None,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        patience: int | None = None,
        target_sse: float | None = None,
        callback: Callable[[TrainingResult], object] | None = None,
        progress: bool | str = "auto",
    ) -> TrainingResult:
        """Train for some epochs, carrying on from where the last call stopped.

        Ctrl-C stops it between two updates, and keeps what it has learned.

        Parameters
        ----------
        X : array of shape (rows, inputs)
            The inputs.
        y : array of shape (rows, outputs) or (rows,)
            The targets, within the closed range of the output activation. A softmax output takes
            class indices, or rows of probabilities that sum to 1.
        epochs : int
            The most passes over the data.
        sample_weight : array of shape (rows,) or (rows, outputs), optional
            How much each row or target counts. A target whose weight is zero is not read, so it may
            be NaN. The loss uses the weights relative to their mean, and the SSE uses them as
            given.
        validation : tuple of (X, y), optional
            Rows whose loss is recorded after each epoch.
        patience : int, optional
            Stop after this many epochs without a better validation loss. However the fit ends, the
            weights, optimiser state and counters go back to the best epoch.
        target_sse : float, optional
            Stop once an epoch's sum of squared errors is this low.
        callback : callable, optional
            Gets the result so far after each epoch, and stops the fit by returning True. It may
            predict, save, or change the rate.
        progress : bool or "auto", default "auto"
            Whether to show a bar. "auto" does on a terminal or in a notebook, once the fit has
            lasted a second.

        Returns
        -------
        TrainingResult or PopulationResult
            The record of this call.

        Raises
        ------
        ValueError
            If the data has the wrong shape, or a value that is not usable. Nothing is changed.
        DivergenceError
            If the loss blows up. The last good state is restored.

        Warns
        -----
        UserWarning
            If the fit ends above `target_sse`, unless a callback ended it.

        Examples
        --------
        >>> trainer = annc.Trainer(annc.Network([1, 1], init=0), annc.SGD(0.5))
        >>> trainer.fit([[0], [1]], [1, 2], epochs=1000, target_sse=1e-6).stop_reason
        'target'
        """
        network = self._network
        history = History(validated=validation is not None)
        epochs, patience, target_sse = check_fit_arguments(
            epochs, validation, patience, target_sse, callback
        )
        bar = Progress(epochs, seconds_before_bar(progress))
        dataset = with_weights(network._as_dataset(X, y), sample_weight, network.sizes[-1])
        held_out = None if validation is None else network._as_dataset(*validation, "validation ")

        rows = len(dataset.inputs)
        batch_size = self._settings.rows_in_batch(rows)
        with network._lock.held():
            largest_value = self._scale_and_check(dataset, held_out)
            network._is_initial = False
            native = NativeEpochs(
                native=self._native,
                dataset=dataset,
                rate=self._rate,
                batch_size=batch_size,
                shuffle=self._settings.shuffle,
                threads=self._threads_for(rows, batch_size),
                target_sse=target_sse,
                show_rows_done=lambda done: bar.show(history.epochs + done / rows),
            )

            def validate() -> float:
                assert held_out is not None
                return self._native.evaluate(held_out, native.threads, True)[0]

            result = Fit(
                self._choose_method(native, largest_value),
                epochs,
                history,
                bar,
                iterations_per_epoch=-(-rows // batch_size),
                epochs_per_check=epochs if callback is None and held_out is None else 1,
                validate=None if held_out is None else validate,
                stopping=None if patience is None else EarlyStopping(patience),
                checkpoint=self._checkpoint,
                target_sse=target_sse,
                callback=callback,
            ).run()
        if target_sse is not None and result.stop_reason not in ("target", "callback"):
            sse = result.sse[-1] if result.epochs else self._native.evaluate(dataset, 1)[1]
            if sse > target_sse:
                warnings.warn(
                    f"target_sse={target_sse:g} was not reached: the SSE is {sse:.4g} "
                    f"after {result.epochs} epochs",
                    stacklevel=2,
                )
        return result

    def _run_epochs(self, dataset: Dataset, epochs: int) -> Array:
        """Each epoch's loss. For the estimators, which keep a good state to go back to."""
        rows, network = len(dataset.inputs), self._network
        batch_size = min(rows, int(self._settings.batch_size))
        if dataset.embedding is None:  # encoded rows need no check
            self._check(dataset)
        threads = self._threads_for(rows, batch_size)
        native = NativeEpochs(
            self._native, dataset, self._rate, batch_size, self._settings.shuffle, threads
        )
        loss, sse, rates = np.empty((3, epochs))
        with network._lock.held():
            if not (native.run(loss, sse, rates, _DIVERGED_LOSS) and self._native.is_finite()):
                raise DivergenceError("the loss blew up")
        return loss

    def _has_settings(self, optimizer: Optimizer, options: dict[str, Any]) -> bool:
        """Whether it was built with these, apart from the learning rate."""
        own, other = (vars(each) | {"learning_rate": 0} for each in (self._optimizer, optimizer))
        return own == other and all(getattr(self._settings, key) == options[key] for key in options)

    def _checkpoint(self) -> Callable[[], None]:
        """The function that brings back the present weights, optimiser state and counters."""
        return partial(self._native.restore, self._native.snapshot())

    def _choose_method(self, native: NativeEpochs, largest_value: float) -> Method:
        if isinstance(self._optimizer, LevenbergMarquardt):
            return self._marquardt(self._optimizer, native.dataset)
        if isinstance(self._rate.schedule, AdaptiveSchedule):
            return AdaptiveDescent(native, self._rate.schedule)
        return Descent(native, self._network._row_work, largest_value)

    def _marquardt(self, settings: LevenbergMarquardt, dataset: Dataset) -> Marquardt:
        state = self._network, self._native, dataset, self._rate, self._evidence
        return Marquardt(settings, *state, self._settings)

    def step(self, X: ArrayLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
        """Update once from one row or one batch.

        Rprop and Levenberg-Marquardt take the rows as the whole set. A step that fails changes
        nothing.

        Parameters
        ----------
        X : array of shape (rows, inputs) or (inputs,)
            The inputs.
        y : array of shape (rows, outputs)
            The targets; 1-D for one row, for one output or for class indices.
        sample_weight : array of shape (rows,) or (rows, outputs), optional
            Taken as given, so a single row's weight counts. A target whose weight is zero is not
            read.

        Returns
        -------
        float
            The mean loss of the rows before the update.

        Raises
        ------
        ValueError
            If a value is not usable, or is beyond ±100 in the first step of a network that has no
            scaling yet.
        DivergenceError
            If the update overflows.

        Examples
        --------
        >>> trainer = annc.Trainer(annc.Network([1, 1], init=0), annc.SGD(0.25))
        >>> trainer.step([1], [2]), trainer.step([1], [2])
        (2.0, 0.5)
        """
        network = self._network
        rate = self._rate.value if self._rate.schedule is None else self.learning_rate
        # One plain row goes straight to the kernels. If that fails, the long way says why.
        if (
            sample_weight is None
            and self._steps_natively
            and not (network._awaits_scaling or network._is_initial)
        ):
            loss = self._native.step_if_plain(X, y, rate, network._lock)
            if loss < math.inf:
                return loss
        dataset = with_weights(network._as_dataset(X, y), sample_weight, network.sizes[-1], True)
        return self._step(dataset, rate, are_gradients=False)

    def step_with_gradient(self, X: ArrayLike, gradient: ArrayLike) -> None:
        """Update once on a loss of your own, as PyTorch does after ``net(X).backward(gradient)``.

        A step that fails changes nothing.

        Parameters
        ----------
        X : array of shape (rows, inputs) or (inputs,)
            The inputs.
        gradient : array
            The derivatives of your loss by ``network.predict(X)``, in that shape and in your units.
            It is taken as given, so for a mean over the rows, divide it by their number.

        Raises
        ------
        ValueError
            If the gradient has the wrong shape or is not finite, or with dropout or
            Levenberg-Marquardt.

        Examples
        --------
        >>> net = annc.Network([1, 1], init=0)
        >>> annc.Trainer(net, annc.SGD(0.5)).step_with_gradient([2], [-1])
        >>> net.parameters
        array([1. , 0.5], dtype=float32)
        """
        network = self._network
        if self._settings.dropout or not self._steps_natively:
            obstacle = "dropout" if self._steps_natively else "LevenbergMarquardt"
            raise ValueError(f"step_with_gradient cannot be used with {obstacle}")
        rate = self._rate.value if self._rate.schedule is None else self.learning_rate
        if not (network._awaits_scaling or network._is_initial) and (
            self._native.step_if_plain(X, gradient, rate, network._lock, True) < math.inf
        ):
            return
        ends = network.sizes[0], network.sizes[-1]
        self._step(as_dataset(X, gradient, *ends, False, ("X", "gradient")), rate, True)

    def _step(self, dataset: Dataset, rate: float, are_gradients: bool) -> float:
        network, native, rows = self._network, self._native, len(dataset.inputs)
        with network._lock.held():
            largest = MAX_UNSCALED_VALUE if "inputs" in network._awaits_scaling else math.inf
            try:
                if isinstance(self._optimizer, LevenbergMarquardt):
                    native.check(dataset, largest)
                    method = self._marquardt(self._optimizer, dataset)
                    loss = method.loss
                    method.step()
                else:
                    threads = self._threads_for(rows, rows)
                    loss = native.step(dataset, rate, largest, threads, are_gradients)
            except network._engine.UnusableValue:
                criterion = None if are_gradients else self._settings.loss
                raise unusable_value_error(dataset, network, criterion) from None
            except network._engine.NeedsScaling:
                raise needs_scaling_error() from None
            if loss == math.inf:
                raise divergence_error("in this step", rate, "Nothing was changed")
            # The optimiser's state is in the present units, so a later fit keeps them.
            network._awaits_scaling, network._is_initial = (), False
        return loss

    def trace(self, x: ArrayLike, y: ArrayLike) -> StepTrace:
        """Show what `step` would compute and change, without changing anything.

        Parameters
        ----------
        x : array of shape (inputs,) or (rows, inputs)
            The inputs.
        y : array
            The targets, as for `step`.

        Returns
        -------
        StepTrace
            It prints as a table.

        Examples
        --------
        >>> trainer = annc.Trainer(annc.Network([1, 1], init=0), annc.SGD(0.25))
        >>> trainer.trace([2], [1]).weight_changes
        (array([[0.5]], dtype=float32),)
        """
        with self._network._lock.held():
            twin = copy.deepcopy(self)
            loss = twin.step(x, y)
            changes = twin.network.parameters - self._network.parameters
            plain = self._in_user_units()
            return assemble_trace(plain._network, plain._native, changes, x, y, loss)

    def _in_user_units(self) -> Trainer:
        """A trainer of the same function with no scaling. Its next step has the same dropout."""
        if self._network.scaling is None:
            return self
        twin = object.__new__(Trainer)
        settings = self._settings._replace(precision=None)._asdict()
        changes = {"network": self._network._without_scaling(), "settings": settings}
        twin._set_state(self._get_state() | changes)
        return twin

    def gradient(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        scaled: bool = False,
    ) -> tuple[float, Array]:
        """Compute the mean loss and its gradient, without changing anything.

        Both include the optimiser's L2 penalty, and neither has dropout. A frozen layer's part is
        zero.

        Parameters
        ----------
        X : array of shape (rows, inputs)
            The inputs.
        y : array
            The targets, as for `fit`.
        sample_weight : array of shape (rows,) or (rows, outputs), optional
            As for `fit`.
        scaled : bool, default False
            Whether to give the loss that training minimises, and its gradient by
            `Network.scaled_parameters`. Those suit an outside optimiser far better than your own
            units.

        Returns
        -------
        loss : float
            The mean over the rows.
        gradient : ndarray
            Laid out as `Network.parameters`.

        Examples
        --------
        >>> annc.Trainer(annc.Network([1, 1], init=0)).gradient([[2]], [1])
        (0.5, array([-2., -1.], dtype=float32))
        """
        if not check_flag("scaled", scaled) and self._network.scaling:
            return self._in_user_units().gradient(X, y, sample_weight=sample_weight)
        network = self._network
        dataset = with_weights(network._as_dataset(X, y), sample_weight, network.sizes[-1])
        self._check(dataset)
        rows = len(dataset.inputs)
        loss, gradient = self._native.gradient(dataset, self._threads_for(rows, rows))
        parameters = network.scaled_parameters if self._optimizer.l2 else gradient
        total, gradient = self._with_penalty(loss, gradient, parameters)
        return float(total), gradient

    def _with_penalty(self, loss: Any, gradient: Array, parameters: Array) -> tuple[Any, Array]:
        """Adds the L2 penalty, and clears frozen layers. There may be a first axis of members."""
        sizes, l2 = self._network.sizes, self._optimizer.l2
        layers = zip(split_layers(gradient, sizes), split_layers(parameters, sizes), strict=True)
        for index, ((by_weights, by_biases), (weights, _)) in enumerate(layers):
            if index in self._settings.frozen:
                by_weights[:] = by_biases[:] = 0
            elif l2:
                by_weights += l2 * weights
                loss += l2 / 2 * np.square(weights, dtype=np.float64).sum(axis=(-2, -1))
        require_finite_loss(float(np.max(loss)) + float(np.abs(gradient).max()))
        return loss, gradient

    def _check(self, dataset: Dataset, prefix: str = "") -> float:
        """Returns the largest magnitude among the scaled inputs and targets."""
        try:
            return self._native.check(dataset, math.inf)
        except self._network._engine.UnusableValue:
            raise unusable_value_error(
                dataset, self._network, self._settings.loss, prefix
            ) from None

    def _scale_and_check(self, dataset: Dataset, validation: Dataset | None) -> float:
        """Fits the scaling if it is due, and keeps it only if all the data passes."""
        network = self._network
        restore = network._scaling_checkpoint() if network._awaits_scaling else None
        try:
            if restore:
                # New units would change the weights of a frozen first or last layer.
                ends = {"inputs": 0, "outputs": len(network.activations) - 1}
                frozen = self._settings.frozen
                parts = tuple(p for p in network._awaits_scaling if ends[p] not in frozen)
                network._fit_scaling(dataset, parts)
                network._awaits_scaling = ()
            largest = self._check(dataset)
            if validation is not None:
                self._check(validation, "validation ")
        except BaseException:
            if restore:
                restore()
            raise
        return largest

    def _threads_for(self, rows: int, batch_size: int) -> int:
        if batch_size == 1:
            return 1
        work = _PASSES_PER_UPDATE * self._network._row_work
        block_rows = min(batch_size, self._network._native.block_rows)
        return choose_threads(self._settings.threads, rows * work, block_rows * work)

    @override
    def _get_state(self) -> dict[str, Any]:
        with self._network._lock.held():
            counters, arrays = self._native.get_state()
            return {
                "network": self._network,
                "optimizer": self._optimizer,
                "optimizer_state": arrays,
                "settings": self._settings._asdict(),
                "rate": copy.deepcopy(self._rate),
                "bayesian_penalty": self._evidence.penalty,
                "key": self._key,
                "counters": counters,
            }

    @override
    def _set_state(self, state: dict[str, Any]) -> None:
        network, optimizer, rate = state["network"], state["optimizer"], state["rate"]
        Trainer.__init__(self, network, optimizer, schedule=rate.schedule, **state["settings"])
        self._rate, self._evidence = rate, Evidence(state["bayesian_penalty"])
        self._start_native(state["key"])
        arrays = self._checked_state(state, (network._native.parameter_count,))
        self._native.set_state(state["counters"], arrays)

    def _checked_state(self, state: dict[str, Any], shape: tuple[int, ...]) -> list[Array]:
        saved, dtype = state["optimizer_state"], self._network.dtype
        arrays = [as_finite(each, "optimizer_state", shape, dtype) for each in saved]
        second_moments = arrays[1 : len(arrays) - bool(self._settings.ema_decay)]
        require_consistent(all(each.min() >= 0 for each in second_moments), "optimizer_state")
        return arrays

    def __repr__(self) -> str:
        return (
            f"Trainer({self._network!r}, {self._optimizer!r}, loss={self._settings.loss!r}, "
            f"batch_size={self._settings.batch_size!r})"
        )


update_wrapper(Trainer.__new__, Trainer.__init__, assigned=())  # for inspect.signature
