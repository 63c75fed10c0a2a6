"""Refusing a job that cannot fit in memory, before it starts."""

from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path

import psutil

from cmsm.errors import CmsmError

_ALWAYS_FITS = 50_000_000
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_bytes() -> int:
    """The least that the machine, a container and `ulimit -v` leave."""
    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(cap - used.vms)
    if _CONTAINER_LIMIT.exists() and (allowed := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(allowed) - used.rss)
    return min(limits)


def check_fits(m: int, bytes_needed: Callable[[int], int]) -> None:
    needed = bytes_needed(m)
    if needed <= _ALWAYS_FITS or needed <= (free := free_bytes()):
        return
    largest = bisect_right(range(1, m), 0.9 * free, key=bytes_needed)
    advice = f"m={largest} would fit." if largest else "Train on fewer rows."
    raise CmsmError(
        f"Training at m={m} needs {needed / 1e9:,.1f} GB of memory, and {free / 1e9:.1f} GB is free. {advice}"
    )
