"""Finds, while training runs, how many threads are fastest.

That cannot be told from the network: threads that share a cache may double the speed of a job
that distant ones halve, and the system moves them as it likes. No result depends on their number.
"""

from collections.abc import Callable
from functools import cache
from itertools import cycle

_TRIAL_SECONDS = 0.0015
_FIRST_INTERVAL_SECONDS = 0.01
_MAX_INTERVAL_SECONDS = 0.4


class Tuner:
    """Starts with one. The best number so far runs for an interval, then another has a trial.

    `threads` should work now, for `seconds_left`. That time may be spread over several calls.
    """

    def __init__(self, most: int) -> None:
        self._candidates = cycle([most >> halvings for halvings in range(most.bit_length())])
        self._best, self._best_speed, self._interval_seconds = 1, 0.0, _FIRST_INTERVAL_SECONDS
        self._begin(self._best, self._interval_seconds)

    def _begin(self, threads: int, seconds: float) -> None:
        self.threads, self.seconds_left = threads, seconds
        self._work = self._seconds = 0.0

    def record(self, work: float, seconds: float) -> None:
        self._work += work
        self._seconds += seconds
        self.seconds_left -= seconds
        if self.seconds_left > 0:
            return
        speed = self._work / max(self._seconds, _TRIAL_SECONDS)
        if self.threads == self._best:
            self._best_speed = speed
            self._begin(
                next(each for each in self._candidates if each != self._best), _TRIAL_SECONDS
            )
            return
        if speed > self._best_speed:
            self._best, self._interval_seconds = self.threads, _FIRST_INTERVAL_SECONDS
        self._interval_seconds = min(4 * self._interval_seconds, _MAX_INTERVAL_SECONDS)
        self._begin(self._best, self._interval_seconds)


def tuners() -> Callable[[int, int], Tuner]:
    """Keeps a Tuner for each kind of pass and each limit on its threads."""
    return cache(lambda kind, most: Tuner(most))
