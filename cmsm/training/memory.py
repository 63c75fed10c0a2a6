"""Refusing a job that cannot fit in memory, before it starts."""

from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path

import psutil

from cmsm.errors import CmsmError
from cmsm.model.lanes import MAX_LANES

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


def check_fits(m: int, bytes_needed: Callable[[int], int], block_size: Callable[[int], int]) -> None:
    """Both functions take an m."""
    if bytes_needed(m) < _ALWAYS_FITS and block_size(m) <= MAX_LANES:
        return
    free = free_bytes()

    def too_big(size: int, budget: float) -> bool:
        return bytes_needed(size) > budget or block_size(size) > MAX_LANES

    if not too_big(m, free):
        return
    largest = bisect_right(range(1, m), False, key=lambda size: too_big(size, 0.9 * free))
    advice = f"m={largest} would fit." if largest else "Train on fewer rows."
    if bytes_needed(m) <= free:
        raise CmsmError(f"A full matrix can have at most {MAX_LANES} rows, but m={m}. {advice}")
    raise CmsmError(
        f"Training at m={m} needs {bytes_needed(m) / 1e9:,.1f} GB of memory, and {free / 1e9:.1f} GB is free. {advice}"
    )
