"""The Trainer of a population."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, override

import numpy as np
from numpy.typing import ArrayLike

from .._nn.dataset import Dataset
from .._training.optimizers import Adam, LevenbergMarquardt, Optimizer
from .._training.progress import Progress, seconds_before_bar
from .._training.schedules import AdaptiveSchedule
from .._training.settings import check_fit_arguments
from .._training.targets import MAX_UNSCALED_VALUE, needs_scaling_error, unusable_value_error
from .._training.trainer import Trainer
from .._utils.arrays import Array, as_finite, as_numbers, read_only, require
from .._utils.checks import check_flag, check_number
from .._utils.errors import warn
from .._utils.threads import choose_threads
from .data import as_member_dataset, member_data, members_in, with_member_weights
from .fit import DIVERGED, PopulationFit
from .population import Population
from .result import PopulationResult

_WORK_PER_CALL = 1 << 31
_MAX_EPOCHS_PER_CALL = 1024
_MAX_RECORDED_VALUES = 1 << 29  # epochs times members, where nothing stops a fit early
_PROBE_ROWS = 8
_DIVERGED_LOSS = 1e12  # over the starting loss, or the square of the largest value
_DEFAULT_OPTIMIZER = Adam()


class PopulationTrainer(Trainer):
    """What `Trainer` gives for a `Population`.

    The members share the settings, the order of the rows and the dropout. Data and `sample_weight`
    are shared too, or have a first axis of members. Results have an entry for each member. It takes
    neither `LevenbergMarquardt` nor a schedule that undoes epochs.
    """

    _KIND = "PopulationTrainer"

    def __init__(
        self, network: Population, optimizer: Optimizer = _DEFAULT_OPTIMIZER, **settings: Any
    ) -> None:
        # The base class trains the template, which gives the kernels the settings and counters.
        super().__init__(network._template, optimizer, **settings)
        for part in optimizer, self._rate.schedule:
            if isinstance(part, LevenbergMarquardt | AdaptiveSchedule):
                name = type(part).__name__
                raise ValueError(f"{name} cannot train a Population; train its members one by one")
        self._population, self._scalings = network, network._units.scalings
        self._rates = np.full(len(network), self._rate.value)
        self._rate.value = 1.0
        self._start_members()

    def _start_members(self) -> None:
        engine = self._network._engine
        self._members = engine.NativePopulationTrainer(self._population._native, self._native)

    @property
    @override
    def network(self) -> Population:  # type: ignore[override]
        return self._population

    @property
    @override
    def averaged_network(self) -> Population:  # type: ignore[override]
        with self._population._lock.held():
            self._follow_scaling()
            if not (self._settings.ema_decay and self.iterations):
                return self._population.copy()
            return self._population._with_parameters(self._members.get_state()[1][-1])

    @property
    @override
    def learning_rate(self) -> Any:
        """The rate of the next update: one number, or one for each member. Assign to change it."""
        rates = self._rates * self._rate.after(self._native.epochs)
        return float(rates[0]) if (rates == rates[0]).all() else read_only(rates)

    @learning_rate.setter
    def learning_rate(self, value: Any) -> None:
        count = len(self._population)
        if (rates := as_numbers(value, "learning_rate")).ndim == 0:
            rates = np.full(count, check_number("learning_rate", rates.item(), "positive"))
        rates = as_finite(rates, "learning_rate", (count,), np.dtype(np.float64))
        require(rates, "learning_rate", "positive numbers", lambda each: each > 0)
        self._rates, self._rate.set_after_epochs = rates, self._native.epochs

    @override
    def fit(  # type: ignore[override]
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        epochs: int,
        sample_weight: ArrayLike | None = None,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        patience: int | None = None,
        target_sse: float | None = None,
        callback: Callable[[PopulationResult], object] | None = None,
        progress: bool | str = "auto",
    ) -> PopulationResult:
        """As `Trainer.fit`. Each member stops by itself, and patience keeps its own best epoch.

        One that diverges is reported by a warning and in the result. It goes back to where this
        fit began, or with patience to its best epoch.
        """
        population, count = self._population, len(self._population)
        epochs, patience, target_sse = check_fit_arguments(
            epochs, validation, patience, target_sse, callback
        )
        if epochs * count > _MAX_RECORDED_VALUES and not (patience or callback or target_sse):
            raise ValueError(f"a fit may record {_MAX_RECORDED_VALUES:,} losses; use fewer epochs")
        bar, data = Progress(epochs, seconds_before_bar(progress)), self._data(X, y, sample_weight)
        held_out = validation and as_member_dataset(
            *validation, count, self._network, ("validation X", "validation y")
        )
        rows = data.inputs.shape[1]
        batch_size, threads = self._settings.rows_in_batch(rows), self._threads(rows * epochs)
        with population._lock.held():
            largest = self._check_members(data)
            if held_out:
                self._check_members(held_out, "validation ")
            wanted = population._units.awaits & [
                end not in self._settings.frozen for end in self._ends
            ]
            if wanted.any():
                population._fit_scaling(data, wanted)
            population._settle()
            self._follow_scaling()
            limits = self._loss_limits(data, largest)
            batches = -(-rows // batch_size)

            def advance(loss: Array, sse: Array, ratios: Array, status: Array, done: Array) -> None:
                table, before = (
                    self._rate.table(self._native.epochs, len(loss), batches),
                    done.max(),
                )
                ratios[:] = table.mean(axis=1)
                self._members.train(
                    data, table, loss, sse, rates=self._rates, loss_limits=limits, status=status,
                    epochs_run=done, batch_size=batch_size, shuffle=self._settings.shuffle,
                    target_sse=-math.inf if target_sse is None else target_sse, threads=threads,
                    on_pause=lambda part: bar.show(before + len(loss) * part / rows),
                    are_gradients=False,
                )  # fmt: skip
                ran = int(done.max() - before)
                self._members.count(ran * batches, ran, ran * rows)

            affordable = min(_WORK_PER_CALL // (rows * population._row_work), _MAX_EPOCHS_PER_CALL)
            result = PopulationFit(
                self._members, advance, self._rates, epochs,
                1 if held_out or callback else max(1, affordable), batches, bar,
                partial(self._members.evaluate, held_out, threads, True) if held_out else None,
                patience, callback,
            ).run()  # fmt: skip
        self._report(result.diverged, "are back where this fit began, or at their best epoch")
        if target_sse is not None and not np.isin(result.stop_reason, ("target", "callback")).any():
            warn(f"no member reached target_sse={target_sse:g} in {result.epochs} epochs")
        return result

    @property
    def _ends(self) -> tuple[int, int]:
        return 0, len(self._network.activations) - 1

    def _data(
        self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None, as_given: bool = False
    ) -> Dataset:
        count, like = len(self._population), self._network
        data = as_member_dataset(X, y, count, like)
        return with_member_weights(data, weights, count, like.sizes[-1], as_given)

    def _threads(self, rows: int) -> int:
        return choose_threads(self._settings.threads, 3 * rows * self._population._row_work)

    def _follow_scaling(self) -> None:
        """An average starts again in new units."""
        earlier, self._scalings = self._scalings, self._population._units.scalings
        if earlier is not self._scalings and self._settings.ema_decay:
            counters, arrays = self._members.get_state()
            self._members.set_state(counters, [*arrays[:-1], self._population.scaled_parameters])

    def _check_members(self, data: Dataset, prefix: str = "", are_gradients: bool = False) -> float:
        """Returns the largest magnitude among the inputs and targets, before any scaling."""
        like, weights = self._network, data.weights
        inputs, targets = (each.reshape(-1, each.shape[-1]) for each in data[:2])
        if weights is not None:  # a target counts if any member that has it weighs it
            weights = weights.max(axis=0) if len(data.targets) == 1 else weights
            weights = np.broadcast_to(weights, (*data.targets.shape[:2], weights.shape[-1]))
            weights = weights.reshape(len(targets), -1)
        ends = [(each.min(), each.max()) for each in (inputs, targets)[: 1 + are_gradients]]
        largest = float(np.abs(np.array(ends, float)).max())
        try:
            if largest <= float(np.finfo(like.dtype).max):
                blank = np.broadcast_to(like.dtype.type(0), (len(targets), like.sizes[0]))
                own = (
                    0
                    if are_gradients
                    else self._native.check(Dataset(blank, targets, weights), math.inf)
                )
                return max(largest, own * (like.activations[-1] == "linear"))
        except like._engine.UnusableValue:
            pass
        self._explain(data, prefix, are_gradients)

    def _explain(self, data: Dataset, prefix: str, are_gradients: bool) -> NoReturn:
        loss, count = None if are_gradients else self._settings.loss, members_in(data)
        for member in range(count):
            error = unusable_value_error(member_data(data, member), self._network, loss, prefix)
            if error.__traceback__:  # it found a value
                raise ValueError(f"for member {member}, " * (count > 1) + str(error)) from None
        raise error

    def _loss_limits(self, data: Dataset, largest: float) -> Array:
        rows = slice(None, None, -(-data.inputs.shape[1] // _PROBE_ROWS))
        probe = Dataset(*(each if each is None else each[:, rows] for each in data[:3]))  # type: ignore[arg-type]
        scales = self._population._units.stacked.output_scale
        with np.errstate(all="ignore"):
            # The probe may miss an outlier, whose large loss is no fault of the training.
            floor = np.square(np.maximum(largest / scales.min(axis=1), 1))
            start = np.fmax(abs(self._members.evaluate(probe, 1)), floor)
            limits: Array = np.minimum(_DIVERGED_LOSS * start, 1e308)
        return limits

    def _report(self, diverged: Array, outcome: str) -> None:
        if len(members := np.flatnonzero(diverged)):
            shown = ", ".join(map(str, members[:8])) + ", ..." * (len(members) > 8)
            warn(
                f"{len(members)} of {len(diverged)} members diverged ({shown}), and {outcome}. "
                "Lower their learning rate"
            )

    @override
    def step(  # type: ignore[override]
        self, X: ArrayLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None
    ) -> Array:
        """As `Trainer.step`, with a loss for each member. One that diverges is left as it was."""
        return self._step_members(self._data(X, y, sample_weight, as_given=True), False)

    @override
    def step_with_gradient(self, X: ArrayLike, gradient: ArrayLike) -> None:
        """As `Trainer.step_with_gradient`, with a gradient shaped as `network.predict(X)`."""
        if self._settings.dropout:
            raise ValueError("step_with_gradient cannot be used with dropout")
        count = len(self._population)
        self._step_members(
            as_member_dataset(X, gradient, count, self._network, ("X", "gradient")), True
        )

    def _step_members(self, data: Dataset, are_gradients: bool) -> Array:
        population, count, rows = self._population, len(self._population), data.inputs.shape[1]
        (loss, sse), status = np.empty((2, 1, count)), np.zeros(count, np.int8)
        with population._lock.held():
            largest = self._check_members(data, "", are_gradients)
            if are_gradients:
                largest = float(np.abs(data.inputs).max())
            if largest > MAX_UNSCALED_VALUE and population._units.awaits[:, 0].any():
                raise needs_scaling_error()
            population._settle()
            self._follow_scaling()
            self._members.train(
                data, np.full((1, 1), self._rate.after(self._native.epochs), float), loss, sse,
                rates=self._rates, loss_limits=np.full(count, 1e308), status=status,
                epochs_run=np.zeros(count, np.int64), batch_size=0, shuffle=False,
                target_sse=-math.inf, threads=self._threads(rows), on_pause=None,
                are_gradients=are_gradients,
            )  # fmt: skip
            self._members.count(1, 0, rows)
        self._report(diverged := status == DIVERGED, "were not changed")
        return np.where(diverged, np.inf, loss[0])

    @override
    def trace(self, x: ArrayLike, y: ArrayLike) -> NoReturn:
        """A population has none."""
        raise TypeError("trace follows one network: use annc.Trainer(nets[i]).trace(x, y)")

    @override
    def gradient(  # type: ignore[override]
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        scaled: bool = False,
    ) -> tuple[Array, Array]:
        """As `Trainer.gradient`, with a loss and a row for each member."""
        population = self._population
        if not check_flag("scaled", scaled) and population._units.rescales:
            plain = Population.from_networks(each._without_scaling() for each in population)
            twin = PopulationTrainer(
                plain, self._optimizer, **self._settings._replace(precision=None)._asdict()
            )
            return twin.gradient(X, y, sample_weight=sample_weight)
        self._check_members(data := self._data(X, y, sample_weight))
        loss, gradient = self._members.evaluate(
            data, self._threads(data.inputs.shape[1]), False, True
        )
        return self._with_penalty(loss, gradient, population.scaled_parameters)

    @override
    def _get_state(self) -> dict[str, Any]:
        with self._population._lock.held():
            self._follow_scaling()
            own = {"network": self._population, "optimizer_state": self._members.get_state()[1]}
            return super()._get_state() | own | {"rates": self._rates.copy()}

    @override
    def _set_state(self, state: dict[str, Any]) -> None:
        population, rate = state["network"], state["rate"]
        settings = state["settings"] | {"schedule": rate.schedule}
        PopulationTrainer.__init__(self, population, state["optimizer"], **settings)
        self.learning_rate = state["rates"]
        self._rate = rate
        self._start_native(state["key"])
        self._start_members()
        self._members.set_state(state["counters"], self._checked_state(state, population._shape))

    @override
    def __repr__(self) -> str:
        return super().__repr__().replace(repr(self._network), repr(self._population), 1)
