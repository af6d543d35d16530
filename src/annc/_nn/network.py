"""Network: the parameters of a feed-forward network, and prediction with them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, Self, override

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _kernels
from .._kernels.lock import ChangeLock
from .._kernels.predictor import Predictor
from .._utils.arrays import Array, as_finite, as_rows, check_out, check_values, read_only
from .._utils.checks import Seed, check_choice, must_be
from .._utils.notebook import view
from .._utils.persistent import Persistent
from .._utils.text import Table
from .._utils.threads import choose_threads
from .activations import Activation, definition_of, layer_activations, require_differentiable
from .dataset import Dataset, as_dataset
from .initialization import initial_parameters
from .parameters import check_sizes, count_parameters, join_layers, split_layers
from .scaling import SCALABLE_OUTPUTS, Scaling, to_scaled_units, to_user_units
from .standardization import fit_scaling

_SHARED_BY_COPIES = "_sizes", "_activations", "_dtype", "_engine", "_row_work", "_scalable"


def check_dtype(dtype: DTypeLike, argument: str = "dtype") -> np.dtype[Any]:
    try:
        name = dtype if dtype is None else np.dtype(dtype).name
    except TypeError:
        name = None
    if name not in ("float32", "float64"):
        raise ValueError(must_be(argument, "'float32' or 'float64'", dtype))
    return np.dtype(name)


class Network(Predictor, Persistent):
    """A fully connected feed-forward network.

    A `Trainer` trains it in place. See :doc:`/networks` for the activations and the scaling.

    Parameters
    ----------
    sizes : sequence of int
        The number of inputs, then the size of each layer. At most 2**24 each, and 2**27 parameters
        in all.
    hidden : str, ScaledTanh or a list of those, default "tanh"
        One activation, or one for each hidden layer: "linear", "sigmoid", "tanh", "scaled_tanh",
        "satlin", "relu", "silu", "gelu", "leaky_relu", "elu", "softplus", "sine", "step" or "sign".
    output : str or ScaledTanh, default "linear"
        The last layer's activation, which may also be "softmax" or "exp".
    init : {"auto", "textbook"} or float, default "auto"
        How the starting weights are drawn, or a number that every weight and bias starts at.
    scale : {"auto", None}, default "auto"
        Whether the first fit may standardise the data. Weights and predictions are in your units
        either way.
    dtype : {"float32", "float64"}, default "float32"
        The precision of the weights and of the arithmetic.
    seed : int or numpy.random.Generator, optional
        For the starting weights.

    Raises
    ------
    ValueError
        If a size is out of range, or an activation is unknown.

    Examples
    --------
    >>> net = annc.Network([3, 16, 2], hidden="relu", seed=0)
    >>> net.predict(np.zeros((5, 3))).shape
    (5, 2)
    """

    _KIND = "Network"
    # Each step reads them, and a slot is quickest.
    __slots__ = ("_awaits_scaling", "_is_initial", "_lock")

    def __init__(
        self,
        sizes: Iterable[int],
        *,
        hidden: Activation | Sequence[Activation] = "tanh",
        output: Activation = "linear",
        init: str | float = "auto",
        scale: str | None = "auto",
        dtype: DTypeLike = "float32",
        seed: Seed = None,
    ) -> None:
        self._sizes = check_sizes(sizes)
        self._activations = layer_activations(hidden, output, self._sizes)
        self._dtype = check_dtype(dtype)
        if scale is not None:
            check_choice("scale", scale, ("auto",), "None")
        start = initial_parameters(self._sizes, self._activations, init, seed, self._dtype)

        self._engine = _kernels.load(self._dtype)
        definitions = list(map(definition_of, self._activations))
        self._native = self._engine.NativeNetwork(
            self._sizes,
            [(each.kernel, *each.constants) for each in definitions],
            all(each.is_differentiable for each in definitions),
            Scaling._identity(self._sizes[0], self._sizes[-1]),
        )
        self._native.set_parameters(start, interruptible=True)
        self._row_work = self._native.row_work
        self._lock = ChangeLock()
        parts = ("inputs", "outputs")[: 1 + (self._activations[-1] in SCALABLE_OUTPUTS)]
        self._scalable: tuple[str, ...] = () if scale is None or init == "textbook" else parts
        self._awaits_scaling: tuple[str, ...] = self._scalable
        # Starting weights are meant for scaled data. Any others are a function, which is kept.
        self._is_initial = bool(self._scalable)

    @classmethod
    def from_weights(
        cls,
        weights: Iterable[ArrayLike],
        *,
        biases: Iterable[ArrayLike] | None = None,
        thresholds: Iterable[ArrayLike] | None = None,
        hidden: Activation | Sequence[Activation] = "tanh",
        output: Activation = "linear",
        dtype: DTypeLike = "float32",
    ) -> Self:
        """Build a network with the given weights, and no scaling.

        Parameters
        ----------
        weights : list of arrays of shape (inputs, outputs)
            A matrix for each layer.
        biases : list of arrays of shape (outputs,), optional
            Zero by default.
        thresholds : list of arrays of shape (outputs,), optional
            Negated biases, to give in their place.
        hidden : str, ScaledTanh or a list of those, default "tanh"
            As for `Network`.
        output : str or ScaledTanh, default "linear"
            As for `Network`.
        dtype : {"float32", "float64"}, default "float32"
            As for `Network`.

        Returns
        -------
        Network
            It has its own copy of the weights.

        Raises
        ------
        ValueError
            If the shapes do not chain, a value is not finite, or both biases and thresholds are
            given.

        Examples
        --------
        >>> annc.Network.from_weights([[[2], [-1]]], biases=[[1]]).predict([3, 4])
        array([3.], dtype=float32)
        """
        sizes, parameters = join_layers(weights, biases, thresholds, check_dtype(dtype))
        network = cls(sizes, hidden=hidden, output=output, init=0, scale=None, dtype=dtype)
        network._native.set_parameters(parameters)
        return network

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, then the size of each layer."""
        return self._sizes

    @property
    def activations(self) -> tuple[Activation, ...]:
        """One for each layer, the output's last."""
        return self._activations

    @property
    def dtype(self) -> np.dtype[Any]:
        """The precision of the weights and of the arithmetic."""
        return self._dtype

    @property
    def parameters(self) -> Array:
        """A read-only copy of each layer's weights and then its biases. Assign to set them.

        They are in the user's units, and float64 if the network has a scaling.
        """
        scaled, scaling = self._native.get_parameters(), self.scaling
        return read_only(to_user_units(scaled, scaling, *self._shape) if scaling else scaled)

    @parameters.setter
    def parameters(self, values: ArrayLike) -> None:
        with self._lock.held():
            if scaling := self.scaling:
                shape = (self._native.parameter_count,)
                given = as_finite(values, "parameters", shape, np.dtype(np.float64))
                values = to_scaled_units(given, scaling, *self._shape)
            self.scaled_parameters = values

    @property
    def scaled_parameters(self) -> Array:
        """As `parameters`, in the units that training works in, and in the network's dtype."""
        return read_only(self._native.get_parameters())

    @scaled_parameters.setter
    def scaled_parameters(self, values: ArrayLike) -> None:
        checked = as_finite(values, "parameters", (self._native.parameter_count,), self._dtype)
        with self._lock.held():
            self._is_initial = False
            self._native.set_parameters(checked)

    @property
    def weights(self) -> tuple[Array, ...]:
        """A read-only (inputs, outputs) copy for each layer."""
        return tuple(weights for weights, _ in split_layers(self.parameters, self._sizes))

    @property
    def biases(self) -> tuple[Array, ...]:
        """A read-only (outputs,) copy for each layer."""
        return tuple(biases for _, biases in split_layers(self.parameters, self._sizes))

    @property
    def thresholds(self) -> tuple[Array, ...]:
        """The biases, negated."""
        return tuple(read_only(0 - biases) for biases in self.biases)

    @property
    def scaling(self) -> Scaling | None:
        """The units that training works in, or None if nothing is rescaled."""
        scaling = self._scaling
        return scaling if scaling.rescales_inputs or scaling.rescales_outputs else None

    def fit_scaling(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the units to train in from this data, as the first fit would.

        A network that has learned, or was given its parameters, computes the same function after.

        Parameters
        ----------
        X : array of shape (rows, inputs)
            Typical inputs.
        y : array of shape (rows, outputs), optional
            Their targets. Without them only the inputs are scaled.

        Returns
        -------
        Network
            This network.

        Raises
        ------
        ValueError
            If the network has scaling turned off, or a value is not finite.

        Examples
        --------
        >>> annc.Network([1, 4, 1]).fit_scaling([[90], [100], [110]]).scaling.input_offset
        array([100.])
        """
        if not self._scalable:
            raise ValueError("this network has scaling turned off; build it with scale='auto'")
        if y is None:
            rows = np.atleast_2d(as_rows(X, self._sizes[0]))
            dataset = Dataset(rows, rows[:, :0])
        else:
            dataset = self._as_dataset(X, y)
        with self._lock.held():
            self._fit_scaling(dataset, ("inputs",) if y is None else self._scalable)
        return self

    def _predict(self, X: ArrayLike, out: Array | None, threads: int | None) -> Array:
        rows = as_rows(X, self._sizes[0])
        if (outputs := self._native.predict(rows, out, self._threads_for(rows, threads))) is None:
            self._explain_failure(rows)
        return outputs

    @staticmethod
    def _fill(out: Array, outputs: Array) -> Array:
        check_out(out, outputs)[...] = outputs
        return out

    def jacobian(self, X: ArrayLike) -> Array:
        """Compute each output's derivative by each input.

        Parameters
        ----------
        X : array of shape (rows, inputs) or (inputs,)
            Where to differentiate.

        Returns
        -------
        ndarray of shape (rows, outputs, inputs) or (outputs, inputs)
            In your units.

        Raises
        ------
        ValueError
            As for `predict`, or if an activation has no derivative.

        Examples
        --------
        >>> annc.Network.from_weights([[[2], [-1]]]).jacobian([3, 4])
        array([[ 2., -1.]], dtype=float32)
        """
        return self.predict_with_jacobian(X)[1]

    def _predict_with_jacobian(
        self, X: ArrayLike, out: tuple[Array, Array] | None
    ) -> tuple[Array, Array]:
        require_differentiable(self._activations)
        if not (out is None or (isinstance(out, (tuple, list)) and len(out) == 2)):
            raise TypeError(must_be("out", "a pair of arrays (outputs, jacobian)", out))
        first, second = out or (None, None)
        rows = as_rows(X, self._sizes[0])
        threads = self._threads_for(rows, None, passes=1 + self._sizes[-1])
        if (pair := self._native.predict_with_jacobian(rows, first, second, threads)) is None:
            self._explain_failure(rows)
        return pair

    @staticmethod
    def _fill_pair(out: tuple[Array, Array], pair: tuple[Array, Array]) -> tuple[Array, Array]:
        outputs, jacobian = pair
        first, second = check_out(out[0], outputs, "out[0]"), check_out(out[1], jacobian, "out[1]")
        first[...], second[...] = outputs, jacobian
        return first, second

    def layer_outputs(self, X: ArrayLike) -> list[Array]:
        """Compute the outputs of every layer.

        Parameters
        ----------
        X : array of shape (rows, inputs) or (inputs,)
            As for `predict`.

        Returns
        -------
        list of ndarray
            One of shape (rows, size) for each layer. The last holds the predictions.

        Examples
        --------
        >>> [each.shape for each in annc.Network([3, 8, 1]).layer_outputs(np.zeros((5, 3)))]
        [(5, 8), (5, 1)]
        """
        rows = as_rows(X, self._sizes[0])
        if (layers := self._native.layer_outputs(rows, self._threads_for(rows, None))) is None:
            self._explain_failure(rows)
        return layers

    def copy(self, *, dtype: DTypeLike | None = None) -> Self:
        """Make an independent network, which predicts the same bits.

        Parameters
        ----------
        dtype : {"float32", "float64"}, optional
            Another precision for the copy.

        Returns
        -------
        Network
            The copy.

        Examples
        --------
        >>> annc.Network([2, 1]).copy(dtype="float64").dtype
        dtype('float64')
        """
        if dtype is None:
            with self._lock.held():
                return self._with_native(self._native.copy())
        twin = Predictor.__new__(type(self))
        twin._set_state(self._get_state() | {"dtype": dtype})
        return twin

    def _with_native(self, native: Any) -> Self:
        """A network like this one, around a copy of its kernel object."""
        twin = Predictor.__new__(type(self))
        vars(twin).update({name: vars(self)[name] for name in _SHARED_BY_COPIES})
        twin._native, twin._lock = native, ChangeLock()
        twin._awaits_scaling, twin._is_initial = self._awaits_scaling, self._is_initial
        return twin

    @override
    def _get_state(self) -> dict[str, Any]:
        with self._lock.held():
            return {
                "sizes": self._sizes,
                "activations": self._activations,
                "dtype": self._dtype.name,
                "scale": "auto" if self._scalable else None,
                "scaling": self.scaling,
                "awaits_scaling": self._awaits_scaling,
                "is_initial": self._is_initial,
                "parameters": self._native.get_parameters(),
            }

    @override
    def _set_state(self, state: dict[str, Any]) -> None:
        # Before anything is allocated for the sizes that it claims.
        if np.size(state["parameters"]) != count_parameters(check_sizes(state["sizes"])):
            raise ValueError("the parameters do not fit the sizes")
        *hidden, output = state["activations"]
        Network.__init__(
            self,
            state["sizes"],
            hidden=hidden,
            output=output,
            init=0,
            scale=state["scale"],
            dtype=state["dtype"],
        )
        self.scaled_parameters = state["parameters"]
        self._awaits_scaling = tuple(p for p in self._scalable if p in state["awaits_scaling"])
        self._is_initial = state["is_initial"]
        if state["scaling"] is not None:
            self._native.set_scaling(state["scaling"])
            output, scaling = self._activations[-1], self._scaling
            if output != "linear" and (
                scaling.output_offset.any() if output == "exp" else scaling.rescales_outputs
            ):
                raise ValueError("only a linear output can be rescaled, or exp by a factor")

    def _layer_table(self) -> Table:
        def cells(layer: int) -> list[object]:
            inputs, outputs = self._sizes[layer : layer + 2]
            return [layer, inputs, outputs, self._activations[layer], f"{(inputs + 1) * outputs:,}"]

        header = "layer", "inputs", "outputs", "activation", "parameters"
        return Table(header, len(self._activations), cells)

    def _repr_html_(self) -> str:
        facts = {"dtype": self._dtype, "scaling": "fitted" if self.scaling else "none"}
        return view(type(self).__name__, facts, self._layer_table())

    def __repr__(self) -> str:
        *hidden, output = self._activations
        shown = hidden[0] if len(set(hidden)) == 1 else hidden
        return (
            f"Network({list(self._sizes)}, hidden={shown!r}, output={output!r}, "
            f"dtype={self._dtype.name!r})"
        )

    # What follows is shared with Trainer.

    @property
    def _scaling(self) -> Scaling:
        scaling: Scaling = self._native.get_scaling()
        return scaling

    @property
    def _shape(self) -> tuple[tuple[int, ...], bool]:
        """The sizes, and whether the output is exp."""
        return self._sizes, self._activations[-1] == "exp"

    def _fit_scaling(self, dataset: Dataset, parts: tuple[str, ...]) -> None:
        is_exp, parameters = self._shape[1], None
        scaling = fit_scaling(self._scaling, dataset, parts, self._dtype, is_exp)
        if not self._is_initial:
            scaled = to_scaled_units(self.parameters, scaling, *self._shape)
            # A layer whose units stay keeps its bits.
            old, new = (
                split_layers(each, self._sizes) for each in (self.scaled_parameters, scaled)
            )
            for part, end in ("inputs", 0), ("outputs", -1):
                if part not in parts and len(new) > 1:
                    new[end][0][:], new[end][1][:] = old[end]
            name = "the parameters in this data's units"
            parameters = as_finite(scaled, name, scaled.shape, self._dtype)
        self._native.set_scaling(scaling, parameters)
        self._awaits_scaling = tuple(p for p in self._awaits_scaling if p not in parts)

    def _scaling_checkpoint(self) -> Callable[[], None]:
        """The function that undoes `_fit_scaling`."""
        scaling, awaited = self._scaling, self._awaits_scaling
        parameters = None if self._is_initial else self._native.get_parameters()

        def restore() -> None:
            self._native.set_scaling(scaling, parameters)
            self._awaits_scaling = awaited

        return restore

    def _without_scaling(self) -> Network:
        """A float64 network that computes the same function."""
        twin = Predictor.__new__(Network)
        with self._lock.held():
            changes = {"scale": None, "scaling": None, "parameters": self.parameters}
            twin._set_state(self._get_state() | changes | {"dtype": "float64"})
        return twin

    def _as_dataset(self, X: ArrayLike, y: ArrayLike, prefix: str = "") -> Dataset:
        takes_labels = self._activations[-1] == "softmax"
        return as_dataset(
            X, y, self._sizes[0], self._sizes[-1], takes_labels, (f"{prefix}X", f"{prefix}y")
        )

    def _threads_for(self, rows: Array, threads: int | None, passes: int = 1) -> int:
        return choose_threads(threads, rows.size // self._sizes[0] * self._row_work * passes)

    def _check_inputs(self, rows: Array, name: str) -> None:
        scaling = self._scaling
        check_values(
            np.atleast_2d(rows), name, self._dtype, scaling.input_offset, scaling.input_scale
        )

    def _explain_failure(self, rows: Array) -> NoReturn:
        try:
            self._check_inputs(rows, "X")
        except ValueError as error:
            raise error from None
        raise ValueError(
            f"the network's outputs overflow {self._dtype}: X or the weights are too large"
        ) from None
