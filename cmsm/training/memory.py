"""Refusing a job that cannot fit in memory, before it starts."""

from bisect import bisect_right
from collections.abc import Callable

from cmsm.errors import CmsmError
from cmsm.memory import free_bytes

_ALWAYS_FITS = 50_000_000


def check_fits(m: int, bytes_needed: Callable[[int], int]) -> None:
    needed = bytes_needed(m)
    if needed <= _ALWAYS_FITS or needed <= (free := free_bytes()):
        return
    largest = bisect_right(range(1, m), 0.9 * free, key=bytes_needed)
    advice = f"m={largest} would fit." if largest else "Train on fewer rows."
    raise CmsmError(
        f"Training at m={m} needs {needed / 1e9:,.1f} GB of memory, and {free / 1e9:.1f} GB is free. {advice}"
    )
