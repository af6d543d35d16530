"""DenseMemory: a dense associative memory."""

import math
from typing import Any, override

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.lock import ChangeLock
from .._utils.arrays import Array, check_values, read_only, require
from .._utils.checks import check_choice, check_flag, check_integer, check_number
from .._utils.persistent import Persistent
from .._utils.threads import check_threads
from .dense_recall import recall_blends, recall_nearest
from .encoding import as_batch, as_patterns, check_clamp, check_size, read_known
from .patterns import Patterns
from .result import RecallResult
from .trace import lay_out_history, split_history
from .weights import MAX_WEIGHT

_MIN_RANGE = 1e-100


class DenseMemory(Persistent):
    """An associative memory for real or binary patterns, which holds any number of them.

    This is the dense associative memory of Krotov and Hopfield (2016), in the continuous form of
    Ramsauer and others (2021). A sweep replaces the state by the mean of the patterns, weighted
    by the softmax of ``-beta / 2`` times their squared distances from it.

    Parameters
    ----------
    patterns : array of shape (count, ...)
        Numbers or bools, in any unit. All must be finite, and no larger than 1e100.
    values : array of shape (count, ...), optional
        Something to store beside each pattern, such as a label.
    beta : float or "auto", default "auto"
        The inverse temperature, in units of 1 / pattern². A low one blends patterns that are
        alike. "auto" is the limit of infinity, where one sweep reaches the nearest pattern.

    Raises
    ------
    ValueError
        If a pattern is not finite, or there is not one value for each.

    See Also
    --------
    Hopfield : The classic memory, for fewer binary patterns than it has cells.

    Examples
    --------
    >>> memory = annc.DenseMemory([[0, 10, 20], [50, 40, 30]], values=["up", "down"])
    >>> result = memory.recall([3, 8, 99], known=[True, True, False])
    >>> print(result.states, result.values)
    [ 0 10 20] up
    """

    _KIND = "DenseMemory"

    def __init__(
        self, patterns: ArrayLike, *, values: ArrayLike | None = None, beta: float | str = "auto"
    ) -> None:
        if isinstance(beta, str):
            check_choice("beta", beta, ["auto"], "a positive number")
        is_infinite = isinstance(beta, str | float) and beta in ("auto", math.inf)
        beta = math.inf if is_infinite else check_number("beta", beta, "positive")
        array = as_patterns(patterns)
        check_size(array.shape, "patterns")
        rows = _as_rows(array, "patterns")
        own = None if values is None else _as_values(values, len(rows), False).copy()
        contents = Patterns(rows.copy(), array.shape[1:], own, beta)
        if contents.range < _MIN_RANGE:  # or the squares would underflow
            raise ValueError(f"patterns must span at least {_MIN_RANGE:g}; use a smaller unit")
        # It is replaced whole, so a call that reads it once needs no lock.
        self._lock, self._contents = ChangeLock(), contents

    def store(self, patterns: ArrayLike, values: ArrayLike | None = None) -> None:
        """Add one pattern or several.

        Parameters
        ----------
        patterns : array
            Shaped as one stored pattern, or with a first axis that counts them.
        values : array, optional
            One for each. They are needed if, and only if, the memory has values.

        Raises
        ------
        ValueError
            If the patterns or values do not fit those stored. The memory is then as it was.

        Examples
        --------
        >>> memory = annc.DenseMemory([[0, 10]], values=["a"])
        >>> memory.store([5, 5], "b")
        >>> print(len(memory.patterns), memory.recall([6, 4]).values)
        2 b
        """
        with self._lock.held():
            old = self._contents
            batch, single = as_batch(patterns, old.shape, "patterns")
            check_size((len(old.rows) + len(batch), *old.shape), "the memory")
            rows, own = _as_rows(batch, "patterns"), None
            if (values is None) != (old.values is None):
                raise ValueError(
                    "this memory has a value for each pattern, so pass values"
                    if values is None
                    else "this memory has no values; pass them to DenseMemory with the patterns"
                )
            if values is not None and old.values is not None:
                own = _as_values(values, len(rows), single)
                _check_alike(own, old.values)
                own = _appended(old.values, own)
            self._contents = Patterns(_appended(old.rows, rows), old.shape, own, old.beta)

    def recall(
        self,
        probes: ArrayLike,
        *,
        known: ArrayLike | None = None,
        clamp: bool = False,
        max_sweeps: int = 1000,
        trace: bool = False,
        threads: int | None = None,
    ) -> RecallResult:
        """Update each probe until it is stable.

        Parameters
        ----------
        probes : array
            Shaped as one pattern, or with a first axis that counts them.
        known : array of bool, optional
            The cells that are given, for each probe or for all. The first sweep compares only
            those, so the others may hold anything, even NaN.
        clamp : bool, default False
            Whether to hold the known cells fixed.
        max_sweeps : int, default 1000
            The most sweeps for a probe.
        trace : bool, default False
            Whether to keep each state. With `known`, the trace starts after the first sweep.
        threads : int, optional
            The most to use. The blends of a finite `beta` run on numpy's threads.

        Returns
        -------
        RecallResult
            The states, the patterns that they reached, and the values stored beside those.

        Raises
        ------
        ValueError
            If a probe has the wrong shape, no known cell, or one that is not finite.

        Examples
        --------
        >>> memory = annc.DenseMemory([[0.0, 0.0], [1.0, 0.0], [9.0, 9.0]], beta=1.0)
        >>> memory.recall([[0, 1], [8, 7]]).states.round(3)
        array([[0.5, 0. ],
               [9. , 9. ]])
        """
        contents, threads = self._contents, check_threads(threads)
        check_clamp(clamp, known)
        max_sweeps, trace = check_integer("max_sweeps", max_sweeps), check_flag("trace", trace)
        batch, single = as_batch(probes, contents.shape, "probes")
        starts, mask = _read_probes(batch, known)
        recall = recall_nearest if contents.beta == math.inf else recall_blends
        job = contents, starts, mask, clamp, max_sweeps, threads
        states, summaries = recall(*job, None)
        traces = None
        if trace:
            # Only now is the length of each trace known, and the same job takes the same steps.
            lengths = summaries - [0, mask is not None, 0, 0]
            offsets = lay_out_history(lengths, 8 * starts.shape[1])
            history = np.empty((offsets[-1], starts.shape[1]), np.result_type(starts, states))

            def record(sweeps: int, rows: Array, reached: Array) -> None:
                history[offsets[rows] + sweeps - (mask is not None)] = reached

            if mask is None:
                record(0, np.arange(len(starts)), starts)
            recall(*job, record)
            traces = split_history(history, offsets, summaries, contents)
        if mask is not None:  # a plot shows the unknown cells in grey
            starts = np.ma.masked_array(starts, np.broadcast_to(~mask, starts.shape))
        return RecallResult(contents, starts, states, summaries, traces, single)

    def energy(self, states: ArrayLike) -> Any:
        """Compute the energy, which no sweep raises.

        It is ``-log(sum(exp(-beta / 2 * d²))) / beta`` over the distances d to the patterns. At an
        infinite `beta` that is half the squared distance to the nearest one.

        Parameters
        ----------
        states : array
            Shaped as one pattern, or with a first axis that counts them.

        Returns
        -------
        float or ndarray of shape (count,)
            An array for a batch.

        Examples
        --------
        >>> annc.DenseMemory([[0, 0], [9, 9]]).energy([3, 4])
        12.5
        """
        contents = self._contents
        batch, single = as_batch(states, contents.shape, "states")
        energy = contents.energy(_as_rows(batch, "states"))
        return float(energy[0]) if single else energy

    @property
    def patterns(self) -> Array:
        """The stored patterns, read-only."""
        contents = self._contents
        return read_only(contents.rows.reshape(-1, *contents.shape))

    @property
    def values(self) -> Array | None:
        """What is stored beside each pattern, read-only; or None."""
        values = self._contents.values
        return None if values is None else read_only(values.view())

    @property
    def beta(self) -> float:
        """The inverse temperature in use, which is infinite for "auto"."""
        return self._contents.beta

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one pattern."""
        return self._contents.shape

    def __repr__(self) -> str:
        return (
            f"DenseMemory(patterns={len(self._contents.rows)}, shape={self.shape}, "
            f"beta={self.beta:g})"
        )

    @override
    def _get_state(self) -> dict[str, Any]:
        with self._lock.held():
            return {"patterns": self.patterns, "values": self.values, "beta": self.beta}

    @override
    def _set_state(self, state: dict[str, Any]) -> None:
        DenseMemory.__init__(self, state["patterns"], values=state["values"], beta=state["beta"])


def _as_rows(batch: Array, name: str) -> Array:
    """Checked, contiguous and in the machine's byte order."""
    rows = np.ascontiguousarray(batch.reshape(len(batch), -1), batch.dtype.newbyteorder("="))
    if rows.dtype.kind == "b":
        return np.not_equal(rows.view(np.uint8), 0)  # Pillow's True is 255
    if rows.dtype.kind == "f" and not max(-float(rows.min()), float(rows.max())) <= MAX_WEIGHT:
        check_values(batch, name, np.dtype(np.float64))
        require(batch, name, f"numbers up to {MAX_WEIGHT:g}", lambda x: abs(x) <= MAX_WEIGHT)
    return rows


def _read_probes(batch: Array, known: ArrayLike | None) -> tuple[Array, Array | None]:
    """A copy with zeros in the unknown cells, and a mask of one row or of one for each."""
    if known is None:
        return _as_rows(batch, "probes").copy(), None
    mask = read_known(known, batch)
    rows = _as_rows(np.where(mask, batch, batch.dtype.type(0)), "probes")
    mask = mask.reshape(rows.shape)
    if not (has_cells := mask.any(axis=1)).all():
        raise ValueError(f"probe {has_cells.argmin()} has no known cell")
    return rows, mask[:1] if (mask == mask[0]).all() else mask


def _as_values(values: ArrayLike, count: int, single: bool) -> Array:
    try:
        array = np.asarray([values] if single else values)
    except ValueError as error:
        raise ValueError(f"values must all have one shape: {error}") from None
    if array.shape[:1] != (count,):
        raise ValueError(
            f"values must have an entry for each of the {count:,} patterns, got shape {array.shape}"
        )
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        given = np.array([values] if single else values, object)
        if not all(isinstance(each, str | bytes) for each in given.flat):
            return given  # numpy would turn the numbers among them into text
    return array


def _check_alike(new: Array, old: Array) -> None:
    kinds = {"number" if each.dtype.kind in "biufc" else each.dtype.kind for each in (new, old)}
    if new.shape[1:] != old.shape[1:] or (len(kinds) > 1 and "O" not in kinds):
        raise ValueError(
            f"values must be like those stored, each of shape {old.shape[1:]} and dtype "
            f"{old.dtype}, got {new.shape[1:]} and {new.dtype}"
        )


def _appended(rows: Array, more: Array) -> Array:
    """A view of a buffer that doubles as it fills. Earlier views of it do not change."""
    room, total, dtype = rows.base, len(rows) + len(more), np.result_type(rows, more)
    if room is None or len(room) < total or room.dtype != dtype:
        room = np.empty((total + len(rows), *rows.shape[1:]), dtype)
        room[: len(rows)] = rows
    room[len(rows) : total] = more
    return room[:total]
