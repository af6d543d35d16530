"""How many threads a piece of work gets. Work is counted in multiply-adds."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from .checks import check_integer

_WORK_WORTH_STARTING_A_THREAD = 1 << 24
_WORK_WORTH_SHARING = 1 << 19  # for each thread, between two barriers
_QUOTA_FILES = {
    "sys/fs/cgroup": ["cpu.max"],
    "sys/fs/cgroup/cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"],
}


def check_threads(threads: int | None) -> int | None:
    return None if threads is None else check_integer("threads", threads)


def usable_cpus() -> int:
    """By the process's affinity and its container's quota."""
    return int(min(os.process_cpu_count() or 1, cpu_quota()))


@cache
def cpu_quota(root: Path = Path("/")) -> float:
    """The least that a Linux control group of this process, or one above it, allows."""
    groups, quota = [Path()], math.inf
    with suppress(OSError):
        lines = (root / "proc/self/cgroup").read_text().splitlines()
        entries = (line.split(":", 2) for line in lines)
        groups += [
            Path(path[1:]) for _, kinds, path in entries if {"", "cpu"} & {*kinds.split(",")}
        ]
    for group in {each for own in groups for each in (own, *own.parents)}:
        for mount, names in _QUOTA_FILES.items():
            with suppress(OSError, ValueError):  # no limit is "max" in version 2, and -1 in 1
                text = " ".join((root / mount / group / name).read_text() for name in names)
                allowed, period = map(int, text.split())
                if allowed > 0:
                    quota = min(quota, math.ceil(allowed / period))
    return quota


def _default_limit() -> int:
    """The least that the program allows OpenMP or BLAS, by the environment or threadpoolctl."""
    from threadpoolctl import get_cached_controller

    limits = [each.num_threads for each in get_cached_controller().lib_controllers]
    if (given := os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()).isdecimal():
        limits.append(int(given))
    return min((each for each in limits if each), default=usable_cpus())


def choose_threads(requested: int | None, work: int, work_per_barrier: int | None = None) -> int:
    """The most that could be of use, and no more than were requested."""
    useful = work // _WORK_WORTH_STARTING_A_THREAD
    if work_per_barrier is not None:
        useful = min(useful, work_per_barrier // _WORK_WORTH_SHARING)
    if requested is not None:
        useful = min(useful, check_integer("threads", requested))
    if useful <= 1:
        return 1
    if requested is None:
        useful = min(useful, _default_limit())
    return max(1, min(useful, usable_cpus()))  # waiting threads spin, so each needs a CPU
