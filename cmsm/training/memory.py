"""Refusing a job that cannot fit in memory, before it starts."""

from bisect import bisect_right
from pathlib import Path

import numpy as np
import psutil

from cmsm.config import Settings
from cmsm.errors import CmsmError
from cmsm.jit import thread_count
from cmsm.model.blocks import block_shape
from cmsm.model.simd.lanes import MAX_LANES
from cmsm.training.material import Material
from cmsm.training.recipe import MOST_OWN_MATRICES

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


def bytes_needed(settings: Settings, material: Material, m: int) -> int:
    count, size = block_shape(m, settings.block)
    words, tokens = len(material.vocabulary), len(material.phrases.stream)
    if settings.optimiser != "adagrad":
        # The matrices, a copy of the best, and a row and a column for each token.
        return 4 * count * ((2 + (count > 1)) * words * size**2 + 2 * tokens * size) + 64 * count * tokens
    own = min(int(np.count_nonzero(material.counts)), MOST_OWN_MATRICES) + (
        len(material.earlier.blocks) if material.earlier else 0
    )
    # Own matrices as learned, averaged, kept and collected; and on each thread every word's and one text's.
    scratch = min(count, thread_count()) * (words + 2 * own + int(np.diff(material.phrases.starts).max()))
    return int(4 * size**2 * (4 * count * own + scratch) + count * (48 * words + 8 * len(material.targets)))


def check_fits(settings: Settings, material: Material) -> None:
    needed = bytes_needed(settings, material, settings.m)
    free = free_bytes() if needed > _ALWAYS_FITS else _ALWAYS_FITS

    def too_big(m: int, budget: float) -> bool:
        return bytes_needed(settings, material, m) > budget or block_shape(m, settings.block)[1] > MAX_LANES

    if not too_big(settings.m, free):
        return
    largest = bisect_right(range(1, settings.m), False, key=lambda m: too_big(m, 0.9 * free))
    advice = f"m={largest} would fit." if largest else "Train on fewer rows."
    if needed <= free:
        raise CmsmError(f"A full matrix can have at most {MAX_LANES} rows, got m={settings.m}. {advice}")
    raise CmsmError(
        f"Training at m={settings.m} needs {needed / 1e9:,.1f} GB of memory, and {free / 1e9:.1f} GB is free. {advice}"
    )
