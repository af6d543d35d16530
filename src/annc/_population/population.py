"""Population: many networks of one shape, and prediction with all of them."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn, Self, override

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._kernels.lock import ChangeLock
from .._nn.activations import Activation
from .._nn.dataset import Dataset
from .._nn.initialization import initial_parameters
from .._nn.network import Network
from .._nn.parameters import MAX_PARAMETERS, count_parameters
from .._nn.scaling import Scaling, Scalings, to_scaled_units, to_user_units
from .._nn.standardization import fit_scaling
from .._utils.arrays import Array, as_finite, as_numbers, read_only
from .._utils.checks import Seed, check_integer, must_be, require_consistent
from .._utils.notebook import view
from .._utils.persistent import Persistent
from .._utils.threads import choose_threads
from .data import as_member_dataset, as_member_rows, in_member, member_data, members_in

PARTS = "inputs", "outputs"
_MAX_OUTPUT_VALUES = 1 << 32


class Units(NamedTuple):
    """What each member knows of its scaling. An array has one row for all, or one for each."""

    scalings: list[Scaling]
    stacked: Scalings
    rescales: bool  # whether any of them does
    is_scalable: Array
    awaits: Array  # a column for each of PARTS
    is_initial: Array

    @classmethod
    def of(cls, scalings: list[Scaling], *flags: Any) -> Units:
        stacked = Scalings.of(scalings)
        if all((each == each[0]).all() for each in stacked):
            scalings, stacked = scalings[:1], Scalings.of(scalings[:1])
        rescales = any(each.rescales_inputs or each.rescales_outputs for each in scalings)
        scalable, awaits, initial = (np.array(each, bool) for each in flags)
        return cls(scalings, stacked, rescales, scalable, awaits, initial)

    @classmethod
    def of_networks(cls, networks: Sequence[Network]) -> Units:
        return cls.of(
            [each._scaling for each in networks],
            [bool(each._scalable) for each in networks],
            [[part in each._awaits_scaling for part in PARTS] for each in networks],
            [each._is_initial for each in networks],
        )


_SETTLED = np.zeros(1, bool)


class Population(Persistent):
    """Many networks of one shape, which predict and train together.

    A `Trainer` trains all of them in place, and each follows the path that it would follow alone,
    to rounding. ``nets[i]`` is a member as an independent `Network`. See :doc:`/populations`.

    Parameters
    ----------
    count : int
        The number of networks. Together they may have 2**27 parameters.
    sizes : sequence of int
        The number of inputs, then the size of each layer.
    hidden, output, init, scale, dtype : optional
        As for `Network`.
    seed : int or numpy.random.Generator, optional
        For the starting weights, of which each member gets its own.

    Raises
    ------
    ValueError
        If the count or a size is out of range.

    Examples
    --------
    >>> nets = annc.Population(100, [2, 4, 1], seed=0)
    >>> nets.predict(np.zeros((5, 2))).shape
    (100, 5, 1)
    >>> nets[7]
    Network([2, 4, 1], hidden='tanh', output='linear', dtype='float32')
    """

    _KIND = "Population"

    def __init__(
        self,
        count: int,
        sizes: Iterable[int],
        *,
        hidden: Activation | Sequence[Activation] = "tanh",
        output: Activation = "linear",
        init: str | float = "auto",
        scale: str | None = "auto",
        dtype: DTypeLike = "float32",
        seed: Seed = None,
    ) -> None:
        count = check_integer("count", count)
        like = Network(sizes, hidden=hidden, output=output, init=init, scale=scale, dtype=dtype)
        self._start(count, like, Units.of_networks([like]))
        start = initial_parameters(like.sizes, like.activations, init, seed, like.dtype, count)
        self._native.set_parameters(start)

    def _start(self, count: int, like: Network, units: Units) -> None:
        self._shape = count, count_parameters(like.sizes)
        if count * self._shape[1] > MAX_PARAMETERS:
            expected = f"small enough to give at most {MAX_PARAMETERS:,} parameters in all"
            raise ValueError(must_be("count", expected, count))
        *hidden, output = like.activations
        self._template = Network(
            like.sizes, hidden=hidden, output=output, init=0, scale=None, dtype=like.dtype
        )
        self._native = like._engine.NativePopulation(self._template._native, count, units.scalings)
        self._units, self._lock, self._row_work = units, ChangeLock(), self._native.row_work

    @classmethod
    def from_networks(cls, networks: Iterable[Network]) -> Self:
        """Build a population of copies, each with its own weights and scaling.

        Parameters
        ----------
        networks : iterable of Network
            With the same sizes, activations and dtype.

        Returns
        -------
        Population
            Its members are in that order.

        Raises
        ------
        ValueError
            If there are none, or they differ in shape.

        Examples
        --------
        >>> len(annc.Population.from_networks(annc.Network([2, 1], seed=i) for i in range(3)))
        3
        """
        given = list(networks) if isinstance(networks, Iterable) else []
        if not all(isinstance(each, Network) for each in given) or not isinstance(
            networks, Iterable
        ):
            raise TypeError(must_be("networks", "a list of annc.Network", networks))
        if not given:
            raise ValueError("networks is empty")
        for place, each in enumerate(given):
            if any(
                getattr(each, key) != getattr(given[0], key)
                for key in ("sizes", "activations", "dtype")
            ):
                raise ValueError(f"networks[{place}] is {each!r}, but the first is {given[0]!r}")
        population, copies = cls.__new__(cls), [each.copy() for each in given]
        population._start(len(given), given[0], Units.of_networks(copies))
        population._native.set_parameters(np.array([each.scaled_parameters for each in copies]))
        return population

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, then the size of each layer."""
        return self._template.sizes

    @property
    def activations(self) -> tuple[Activation, ...]:
        """One for each layer, the output's last."""
        return self._template.activations

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the weights."""
        return self._template.dtype

    @property
    def parameters(self) -> Array:
        """A read-only (count, parameters) copy, each row as a `Network`'s. Assign to set them."""
        scaled, units = self._native.get_parameters(), self._units
        if units.rescales:
            scaled = to_user_units(scaled, units.stacked, *self._template._shape)
        return read_only(scaled)

    @parameters.setter
    def parameters(self, values: ArrayLike) -> None:
        with self._lock.held():
            if self._units.rescales:
                given = as_finite(values, "parameters", self._shape, np.dtype(np.float64))
                values = to_scaled_units(given, self._units.stacked, *self._template._shape)
            self.scaled_parameters = values

    @property
    def scaled_parameters(self) -> Array:
        """As `parameters`, in the units that training works in, and in the members' dtype."""
        return read_only(self._native.get_parameters())

    @scaled_parameters.setter
    def scaled_parameters(self, values: ArrayLike) -> None:
        checked = as_finite(values, "parameters", self._shape, self.dtype, copy=False)
        with self._lock.held():
            if self._units.is_initial is not _SETTLED:
                self._units = self._units._replace(is_initial=_SETTLED)
            self._native.set_parameters(checked)

    def __len__(self) -> int:
        return self._shape[0]

    def __getitem__(self, index: int) -> Network:
        """A member, as an independent network."""
        try:
            member = range(len(self))[operator.index(index)]
        except IndexError:
            raise IndexError(f"a population of {len(self)} has no member {index}") from None
        with self._lock.held():
            units, parameters = self._units, self._native.get_member(member)
        scaling = in_member(units.scalings, member)
        state = {
            "scale": "auto" if in_member(units.is_scalable, member) else None,
            "scaling": scaling if scaling.rescales_inputs or scaling.rescales_outputs else None,
            "awaits_scaling": _parts(in_member(units.awaits, member)),
            "is_initial": bool(in_member(units.is_initial, member)),
            "parameters": parameters,
        }
        network = Network.__new__(Network)
        network._set_state(self._template._get_state() | state)
        return network

    def __iter__(self) -> Iterator[Network]:
        return map(self.__getitem__, range(len(self)))

    def predict(self, X: ArrayLike, *, threads: int | None = None) -> Array:
        """Compute the outputs of every member.

        Parameters
        ----------
        X : array of shape (rows, inputs), (count, rows, inputs) or (inputs,)
            Rows for all the members, or for each its own.
        threads : int, optional
            The most to use.

        Returns
        -------
        ndarray of shape (count, rows, outputs)
            Or (count, outputs) for a single row.

        Raises
        ------
        ValueError
            If the shape is wrong, or a value is not finite.

        Examples
        --------
        >>> nets = annc.Population(2, [1, 1])
        >>> nets.parameters = [[2, 0], [-1, 1]]
        >>> nets.predict([3]).ravel()
        array([ 6., -2.], dtype=float32)
        """
        given = as_numbers(X, "X")
        rows = as_member_rows(given, len(self), self.sizes[0], "X")
        if len(self) * rows.shape[1] * self.sizes[-1] > _MAX_OUTPUT_VALUES:
            raise ValueError(
                f"a prediction may have {_MAX_OUTPUT_VALUES:,} values; pass fewer rows"
            )
        outputs = self._native.predict(
            rows, choose_threads(threads, rows.shape[1] * self._row_work)
        )
        if outputs is None:
            self._explain_failure(rows)
        return outputs[:, 0] if given.ndim == 1 else outputs

    def _explain_failure(self, rows: Array) -> NoReturn:
        for member, network in enumerate(self):
            try:
                network.predict(in_member(rows, member))
            except ValueError as error:
                raise ValueError(f"for member {member}, {error}") from None
        raise ValueError(f"the outputs overflow {self.dtype}: X or the weights are too large")

    def fit_scaling(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find each member's scaling from its data, as `Network.fit_scaling` does.

        Parameters
        ----------
        X : array of shape (rows, inputs) or (count, rows, inputs)
            Typical inputs.
        y : array, optional
            Their targets. Without them only the inputs are scaled.

        Returns
        -------
        Population
            This population.

        Examples
        --------
        >>> annc.Population(4, [1, 1]).fit_scaling([[90], [100], [110]])[3].scaling.input_offset
        array([100.])
        """
        if not self._units.is_scalable.all():
            raise ValueError("this population has scaling turned off; build it with scale='auto'")
        if y is None:
            rows = as_member_rows(as_numbers(X, "X"), len(self), self.sizes[0], "X")
            data = Dataset(rows, rows[:1, :, :0])
        else:
            data = as_member_dataset(X, y, len(self), self._template)
        has_outputs = y is not None and self.activations[-1] in ("linear", "exp")
        with self._lock.held():
            self._fit_scaling(data, np.array([[True, has_outputs]]))
        return self

    def _fit_scaling(self, data: Dataset, wanted: Array) -> None:
        """`wanted` is shaped as `Units.awaits`."""
        old, (sizes, is_exp) = self._units, self._template._shape
        is_alike = len(old.scalings) == members_in(data) == 1 and (wanted == wanted[0]).all()
        scalings = []
        for member in range(1 if is_alike else len(self)):
            scaling, parts = in_member(old.scalings, member), _parts(in_member(wanted, member))
            try:
                own = fit_scaling(scaling, member_data(data, member), parts, self.dtype, is_exp)
            except ValueError as error:
                raise ValueError(f"for member {member}, " * (not is_alike) + str(error)) from None
            scalings.append(own)
        new = Units.of(scalings, old.is_scalable, old.awaits & ~wanted, old.is_initial)
        parameters = self.scaled_parameters
        if (is_kept := old.is_initial | ~wanted.any(axis=1)).sum() < len(is_kept):
            scaled = to_scaled_units(self.parameters, new.stacked, sizes, is_exp)
            scaled, name = np.where(is_kept[:, None], parameters, scaled), "the parameters"
            parameters = as_finite(scaled, f"{name} in this data's units", self._shape, self.dtype)
        self._set_units(new, parameters)

    def _set_units(self, units: Units, parameters: Array) -> None:
        self._native.set_scalings(units.scalings)
        self._units = units
        self._native.set_parameters(parameters)

    def _settle(self) -> None:
        """The optimiser's state is in the present units, so a later fit keeps them."""
        self._units = self._units._replace(awaits=np.zeros((1, 2), bool), is_initial=_SETTLED)

    @staticmethod
    def _trainer_class() -> type:
        from .trainer import PopulationTrainer  # which imports this module

        return PopulationTrainer

    def copy(self) -> Self:
        """Make an independent population.

        Returns
        -------
        Population
            The copy.

        Examples
        --------
        >>> len(annc.Population(4, [1, 1]).copy())
        4
        """
        with self._lock.held():
            return self._with_parameters(self._native.get_parameters())

    def _with_parameters(self, scaled: Array) -> Self:
        twin = type(self).__new__(type(self))
        twin._start(len(self), self._template, self._units)
        twin._native.set_parameters(scaled)
        return twin

    @override
    def _get_state(self) -> dict[str, Any]:
        with self._lock.held():
            units, parameters = self._units, self._native.get_parameters()
        flags = {name: getattr(units, name) for name in ("is_scalable", "awaits", "is_initial")}
        return {"like": self._template, "parameters": parameters, "scalings": units.stacked} | flags

    @override
    def _set_state(self, state: dict[str, Any]) -> None:
        like, parameters, stacked = state["like"], state["parameters"], state["scalings"]
        flags, count = (state["is_scalable"], state["awaits"], state["is_initial"]), len(parameters)
        are_whole = all(len(each) in (1, count) for each in (*flags, *stacked)) and count > 0
        require_consistent(are_whole and flags[1].shape[1] == len(PARTS), "members")
        require_consistent(parameters.shape[1] == count_parameters(like.sizes), "parameters")
        output, units = like.activations[-1], Units.of(stacked.split(), *flags)
        may_shift, may_scale = output == "linear", output in ("linear", "exp")
        is_scaled = (stacked.output_scale != 1).any() or units.awaits[:, 1].any()
        is_allowed = may_shift >= stacked.output_offset.any() and may_scale >= is_scaled
        require_consistent(is_allowed, "scalings")
        checked = as_finite(parameters, "parameters", parameters.shape, like.dtype)
        self._start(count, like, units)
        self._native.set_parameters(checked)

    def _repr_html_(self) -> str:
        facts = {"members": f"{len(self):,}", "dtype": self.dtype}
        return view(type(self).__name__, facts, self._template._layer_table())

    def __repr__(self) -> str:
        return repr(self._template).replace("Network(", f"Population({len(self)}, ", 1)


def _parts(flags: Array) -> list[str]:
    return [part for part, flag in zip(PARTS, flags, strict=True) if flag]
