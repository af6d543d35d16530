"""Hopfield: an associative memory."""

import os
import sys
import warnings
from numbers import Integral
from typing import Any, NamedTuple, Self, override

import numpy as np
from numpy.typing import ArrayLike

from .. import _kernels
from .._kernels.lock import ChangeLock
from .._utils.arrays import Array, read_only
from .._utils.checks import Seed, check_choice, check_flag, check_integer, make_generator
from .._utils.persistent import Persistent
from .._utils.threads import choose_threads
from .choice import SLIGHT_NOISE, choose_rule
from .encoding import (
    Encoding,
    as_batch,
    check_clamp,
    check_size,
    encoding_without_patterns,
    read_known,
    read_patterns,
)
from .given import read_thresholds, read_weights
from .result import RecallResult
from .rules import RULES, learn
from .trace import lay_out_history, split_history
from .weights import Weights, check_square

_DEFAULT_MAX_SWEEPS = 10_000
_MAX_PATTERNS_NAMED = 30
_MODES, _ACTIVATIONS = _kernels.load_memory().MODES, ("sign", "satlin")


class _Contents(NamedTuple):
    """As a result needs them."""

    weights: Weights
    encoding: Encoding
    values: None = None
    # Levels stop within a tolerance. One wrong sign costs far more, at any size.
    match_tolerance: float = 1e-8

    @property
    def shape(self) -> tuple[int, ...]:
        return self.encoding.shape

    @property
    def rows(self) -> Array:
        return self.weights.signs

    def write(self, states: Array) -> Array:
        return self.encoding.write(states)

    def energy(self, states: Array) -> Array:
        return self.weights.energy(states)

    def shades(self, states: Array) -> Array:
        return states


class Hopfield(Persistent):
    """An associative memory, which recalls a binary pattern from a noisy or partial copy.

    See :doc:`/hopfield` for the rules and the limits.

    Parameters
    ----------
    patterns : array of shape (count, ...)
        Their cells are -1 and 1, 0 and 1, or bools.
    rule : {"auto", "hebb", "storkey", "projection", "margin"}, default "auto"
        How the weights are found. "auto" takes Hebb's rule if that is plainly enough, and else
        whichever of projection and margin recalls more noisy copies.
    thresholds : float or array, optional
        One number, or one for each neuron. They need a named rule, because each rule's fields have
        their own scale.
    encoding : {"bipolar", "binary", "bool"}, optional
        By default the values tell, and all ones are bipolar.

    Raises
    ------
    ValueError
        If a cell has another value, or under "auto" if a pattern is not a fixed point.

    Warns
    -----
    UserWarning
        If a named rule leaves patterns unstable, or under "auto" if the memory is too full to
        correct noise.

    See Also
    --------
    DenseMemory : For grey patterns, and for any number of them.

    Examples
    --------
    >>> memory = annc.Hopfield([[1, 1, 1], [-1, -1, -1]])
    >>> memory.recall([-1, 1, 1]).states
    array([1, 1, 1])
    """

    _KIND = "Hopfield"

    def __init__(
        self,
        patterns: ArrayLike,
        *,
        rule: str = "auto",
        thresholds: ArrayLike | None = None,
        encoding: str | None = None,
    ) -> None:
        automatic = check_choice("rule", rule, RULES) == "auto"
        if automatic and thresholds is not None:
            raise ValueError(
                "thresholds need an explicit rule, such as rule='hebb', because each rule's "
                "fields have their own scale"
            )
        found, signs = read_patterns(patterns, encoding)
        weights = _store(str(rule), signs, read_thresholds(thresholds, found.shape))
        self._adopt(weights, found, automatic)

    @classmethod
    def from_weights(cls, W: ArrayLike, *, thresholds: ArrayLike | None = None) -> Self:
        """Build a memory from its weights, with states of -1 and 1 and no stored patterns.

        Parameters
        ----------
        W : array of shape (neurons, neurons)
            Symmetric, with a zero diagonal.
        thresholds : float or array of shape (neurons,), optional
            Zero by default.

        Returns
        -------
        Hopfield
            Its rule is "given".

        Raises
        ------
        ValueError
            If the matrix is not symmetric, or has a diagonal.

        Examples
        --------
        >>> annc.Hopfield.from_weights([[0, -1], [-1, 0]]).recall([1, 1], mode="sync").status
        'cycle'
        """
        weights = read_weights(W, thresholds)
        memory = object.__new__(cls)
        memory._adopt(weights, encoding_without_patterns(len(weights.values)))
        return memory

    def _adopt(self, weights: Weights, encoding: Encoding, automatic: bool = False) -> None:
        self._lock = ChangeLock()
        self._automatic = automatic
        # It is replaced whole, so a call that reads it once needs no lock.
        self._contents = _Contents(weights, encoding)

    @property
    def _weights(self) -> Weights:
        return self._contents.weights

    @property
    def _encoding(self) -> Encoding:
        return self._contents.encoding

    def store(self, patterns: ArrayLike) -> None:
        """Add one pattern or several, after which "auto" chooses its rule again.

        Parameters
        ----------
        patterns : array
            Shaped and encoded as one stored pattern, or with a first axis that counts them.

        Raises
        ------
        ValueError
            As the constructor does, or after `from_weights`. The memory is then as it was.

        Examples
        --------
        >>> memory = annc.Hopfield([[1, 1, 1]])
        >>> memory.store([-1, -1, -1])
        >>> len(memory.patterns)
        2
        """
        with self._lock.held():
            earlier = self._weights
            if earlier.rule == "given":
                raise ValueError(
                    "a memory made from weights has no rule by which to store patterns; "
                    "use Hopfield(patterns)"
                )
            batch, _ = as_batch(patterns, self.shape, "patterns")
            check_size((len(earlier.signs) + len(batch), *self.shape), "the memory")
            signs = np.concatenate([earlier.signs, self._encoding.read(batch, "patterns")])
            rule = "auto" if self._automatic else earlier.rule
            weights = _store(rule, signs, earlier.thresholds, earlier)
            self._contents = _Contents(weights, self._encoding)

    def recall(
        self,
        probes: ArrayLike,
        *,
        mode: str = "async",
        activation: str = "sign",
        known: ArrayLike | None = None,
        clamp: bool = False,
        max_sweeps: int | None = None,
        trace: bool = False,
        seed: Seed = None,
        threads: int | None = None,
    ) -> RecallResult:
        """Update each probe until it is stable, is in a cycle or has had its sweeps.

        Parameters
        ----------
        probes : array
            Shaped and encoded as one pattern, or with a first axis that counts them.
        mode : {"async", "sync", "textbook"}, default "async"
            "async" updates the cells one at a time, in a new random order each sweep, and "sync"
            all at once. "textbook" takes one sweep all at once, and the rest one at a time.
        activation : {"sign", "satlin"}, default "sign"
            "sign" keeps the state at a zero field. "satlin" clips the field to [-1, 1], so states
            are real; it needs Hebbian or given weights.
        known : array of bool, optional
            The cells that are given, for each probe or for all. The others start at 0.
        clamp : bool, default False
            Whether to hold the known cells fixed.
        max_sweeps : int, optional
            10,000 by default.
        trace : bool, default False
            Whether to keep the state after each sweep.
        seed : int or numpy.random.Generator, optional
            Sets the orders. A seeded result depends neither on the rest of the batch nor on the
            threads, and with integer weights not on the instruction set.
        threads : int, optional
            The most to use. Only a large batch gets several.

        Returns
        -------
        RecallResult
            Where each probe ended, and how.

        Raises
        ------
        ValueError
            If a probe has the wrong shape or encoding.

        Examples
        --------
        >>> memory = annc.Hopfield([[1, 1, 1], [-1, -1, -1]])
        >>> memory.recall([-1, 0, 0], known=[True, False, False], clamp=True).match
        1
        """
        weights, encoding, _, _ = contents = self._contents
        mode = check_choice("mode", mode, _MODES)
        levels = check_choice("activation", activation, _ACTIVATIONS) == "satlin"
        if levels and weights.rule not in ("hebb", "given"):
            raise ValueError(
                f"activation='satlin' needs Hebbian or given weights, and this memory's rule is "
                f"{weights.rule!r}, whose fields are too weak to hold a state; use rule='hebb'"
            )
        check_clamp(clamp, known)
        sweep_limit = _DEFAULT_MAX_SWEEPS
        if max_sweeps is not None:
            sweep_limit = min(check_integer("max_sweeps", max_sweeps), sys.maxsize)
        trace = check_flag("trace", trace)

        batch, single = as_batch(probes, encoding.shape, "probes")
        mask = None if known is None else read_known(known, batch)
        if mask is not None:
            batch = np.where(mask, batch, True)  # whatever the other cells hold is not read
        starts = (encoding.read_levels if levels else encoding.read)(batch, "probes")
        if mask is not None:
            starts *= mask.reshape(starts.shape)

        native = weights.native()
        threads = choose_threads(threads, len(starts) * native.sweep_work)
        clamped = mask if clamp else None
        job = starts, clamped, weights.stability()[0], mode, sweep_limit, _make_key(seed), threads
        states, summaries, _ = native.recall(*job)
        traces = None
        if trace:
            # Only now is the length of each trace known, and the same job takes the same steps.
            offsets = lay_out_history(summaries, states[0].nbytes)
            history = native.recall(*job, offsets)[2]
            assert history is not None
            history = history if history.all() else history.astype(np.float64)  # it has blanks
            traces = split_history(history, offsets, summaries, contents)
        return RecallResult(contents, starts, states, summaries, traces, single)

    def is_stable(self, states: ArrayLike) -> Any:
        """Tell whether no neuron would change.

        Parameters
        ----------
        states : array
            Shaped and encoded as one pattern, or with a first axis that counts them.

        Returns
        -------
        bool or ndarray of shape (count,)
            An array for a batch.

        Examples
        --------
        >>> annc.Hopfield([[1, 1, 1]]).is_stable([[1, 1, 1], [1, -1, 1]])
        array([ True, False])
        """
        batch, single = as_batch(states, self.shape, "states")
        stable, _ = self._weights.native().stability(self._encoding.read(batch, "states"))
        return bool(stable[0]) if single else stable

    def energy(self, states: ArrayLike) -> Any:
        """Compute ``-y @ W @ y / 2 + thresholds @ y``, with y as -1 and 1.

        Parameters
        ----------
        states : array
            Shaped and encoded as one pattern, or with a first axis that counts them.

        Returns
        -------
        float or ndarray of shape (count,)
            An array for a batch.

        Examples
        --------
        >>> annc.Hopfield([[1, 1, 1], [-1, -1, -1]]).energy([1, 1, 1])
        -6.0
        """
        batch, single = as_batch(states, self.shape, "states")
        energy = self._weights.energy(self._encoding.read(batch, "states"))
        return float(energy[0]) if single else energy

    @property
    def weights(self) -> Array:
        """The square matrix, built on request: int64 for integer weights, else float64."""
        check_square(self._weights.signs.shape[1], "`weights`")
        return read_only(self._weights.matrix())

    @property
    def thresholds(self) -> Array:
        """One for each row of `weights`."""
        given, neurons = self._weights.thresholds, self._weights.signs.shape[1]
        return read_only(np.zeros(neurons) if given is None else given.copy())

    @property
    def patterns(self) -> Array:
        """A copy of the stored patterns, as they came."""
        return read_only(self._encoding.write(self._weights.signs))

    @property
    def unstable(self) -> Array:
        """The indices of the stored patterns that are not fixed points."""
        return read_only(np.flatnonzero(~self._weights.stability()[0]))

    @property
    def rule(self) -> str:
        """The rule in use, which is never "auto". It is "given" after `from_weights`."""
        return self._weights.rule

    @property
    def encoding(self) -> str:
        """One of "bipolar", "binary" and "bool"."""
        return self._encoding.name

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one pattern."""
        return self._encoding.shape

    def __repr__(self) -> str:
        weights = self._weights
        return (
            f"Hopfield(patterns={len(weights.signs)}, shape={self.shape}, "
            f"rule={weights.rule!r}, encoding={self.encoding!r})"
        )

    @override
    def _get_state(self) -> dict[str, Any]:
        return {"weights": self._weights, "encoding": self._encoding, "automatic": self._automatic}

    @override
    def _set_state(self, state: dict[str, Any]) -> None:
        self._adopt(**state)


def _store(
    rule: str, signs: Array, thresholds: Array | None, earlier: Weights | None = None
) -> Weights:
    automatic = rule == "auto"
    weights, recalled = (
        choose_rule(signs) if automatic else (learn(rule, signs, thresholds, earlier), 1)
    )
    if weights.stability()[1]:
        _report_unstable(weights, automatic)
    elif recalled < 0.5:
        warnings.warn(
            f"the memory is too full to correct noise: with {SLIGHT_NOISE:.0%} of their cells "
            f"flipped (and at least one), {recalled:.0%} of its {len(signs):,} patterns come "
            "back. Store fewer, or use annc.DenseMemory, which holds any number",
            stacklevel=3,
        )
    return weights


def _report_unstable(weights: Weights, automatic: bool) -> None:
    stable, failures = weights.stability()
    named = ", ".join(map(str, np.flatnonzero(~stable)[:_MAX_PATTERNS_NAMED]))
    if failures > _MAX_PATTERNS_NAMED:
        named += f" and {failures - _MAX_PATTERNS_NAMED:,} more"
    problem = (
        f"{failures:,} of the {len(stable):,} patterns are not fixed points under the "
        f"{weights.rule} rule: {named}"
    )
    if automatic:
        raise ValueError(
            f"{problem}. They are too many for {weights.signs.shape[1]:,} neurons, or too alike. "
            f"With rule={weights.rule!r} they are stored anyway, and `unstable` lists them; "
            "rule='projection' holds them all, but corrects few errors; annc.DenseMemory does both"
        )
    warnings.warn(f"{problem}. The memory's `unstable` lists them", stacklevel=4)


def _make_key(seed: Seed) -> int:
    """Making a Generator would take longer than recalling a small probe."""
    if seed is None:
        return int.from_bytes(os.urandom(8))
    if type(seed) is int and 0 <= seed < 1 << 64:
        return seed
    generator = make_generator(seed)
    if isinstance(seed, Integral) and int(seed) < 1 << 64:
        return int(seed)
    return int(generator.integers(1 << 64, dtype=np.uint64))
