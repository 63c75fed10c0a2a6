"""How much memory this process may still take."""

from pathlib import Path

lazy import psutil

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_RESERVED_ADDRESSES = 250_000_000  # threads and allocators reserve them in large steps, and `ulimit -v` counts those


def free_bytes() -> int:
    """The least that the machine, a container and `ulimit -v` leave."""
    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(cap - used.vms - _RESERVED_ADDRESSES)
    if _CONTAINER_LIMIT.exists() and (allowed := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(allowed) - used.rss)
    return max(min(limits), 0)
