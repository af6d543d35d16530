"""Epochs of several trainers in step, on rows that are taken a part at a time."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._nn.parameters import count_parameters
from .._utils.arrays import Array
from .._utils.threads import choose_threads
from .embedded import EmbeddedTrainer, Part

type Take = Callable[[Array, Sequence[int]], Part]  # from rows, and a seed

_MAX_CELLS_AT_ONCE = 1 << 24  # over all the networks
_MAX_WORK_AT_ONCE = 1 << 33  # so that Ctrl-C and the bar never wait long for a thread


def max_rows_at_once(columns: int, sizes: Sequence[int], networks: int) -> int:
    """`columns` is the width of the encoded matrix."""
    cells = _MAX_CELLS_AT_ONCE // (networks * (columns + sizes[-1]))
    return max(1, min(cells, _MAX_WORK_AT_ONCE // count_parameters(sizes)))


def part_size(rows: int, max_rows: int, batch_size: int) -> int:
    """Parts are even, and made of whole batches."""
    return batch_size * math.ceil(rows / math.ceil(rows / max_rows) / batch_size)


@dataclass
class Member:
    """A trainer and its rows. To the trainer, each part of an epoch is an epoch."""

    trainer: EmbeddedTrainer
    rows: Array
    part_size: int
    seed: int
    shuffle: bool  # rows among the parts
    augments: bool = False  # whether taking the same rows again gives other inputs

    def __post_init__(self) -> None:
        self.parts = math.ceil(len(self.rows) / self.part_size)
        self._order = self.rows
        self._taken: Part | None = None

    def train(self, take: Take, part: int, epochs: int) -> Array | float:
        """Returns the part's share of each epoch's loss."""
        if part >= self.parts:
            return 0.0
        seed = self.seed, self.trainer.trainer.iterations
        if part == 0 and self.parts > 1 and self.shuffle:
            self._order = np.random.default_rng(seed).permutation(self.rows)
        if self._taken is None or self.parts > 1 or self.augments:
            self._taken = None  # its memory is free for the next
            self._taken = take(self._order[part * self.part_size :][: self.part_size], seed)
        return self.trainer.run(self._taken, epochs) * (len(self._taken[0]) / len(self.rows))


@dataclass
class Ensemble:
    """A `Method` for the training loop."""

    members: list[Member]
    take: Take
    map: Callable[..., Iterable[Any]]
    on_part: Callable[[float], None] = lambda share_of_epoch: None

    @property
    def max_epochs(self) -> int:
        first = self.members[0]
        work = len(first.rows) * count_parameters(first.trainer.model.network.sizes)
        is_whole = all(each.parts == 1 for each in self.members)
        return max(1, _MAX_WORK_AT_ONCE // work) if is_whole else 1

    def run(self, loss: Array, sse: Array, rates: Array) -> int:
        """Records only the members' mean loss."""
        loss[:], sse[:], rates[:] = 0, np.nan, np.nan
        parts = max(each.parts for each in self.members)
        for part in range(parts):
            train = partial(Member.train, take=self.take, part=part, epochs=len(loss))
            loss += sum(self.map(train, self.members)) / len(self.members)
            self.on_part((part + 1) / parts)
        return len(loss)


def share_threads(requested: int | None, networks: int, work: int) -> tuple[int, int | None]:
    """How many networks train side by side, and each one's threads, for this work on each."""
    if networks == 1:
        return 1, requested
    threads = choose_threads(requested, networks * work)
    return min(threads, networks), max(1, threads // networks) if requested else 1


@contextmanager
def thread_map(threads: int) -> Iterator[Callable[..., Iterable[Any]]]:
    """A `map` over that many threads, which end with the block."""
    if threads == 1:
        yield map
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        yield pool.map
