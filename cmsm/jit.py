"""Plain functions that numba compiles on first real use, and the threads that run them.

Importing numba and loading one cached kernel takes longer than scoring a few texts in plain Python, so a
kernel can run as it is written until enough work has come its way.
"""

import os
import re
import threading
import types
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

PLAIN_SECONDS = 0.1  # how long a kernel may run uncompiled, over all calls

_ROOT = Path(__file__).parents[1]
_IMPORT = r"^(?:from |import |extend_numba_with\(\")(cmsm[\w.]*)(?: import (\([^)]*|.*))?"

_helpers: list[Callable[..., Any]] = []
_extensions: list[str] = []
_compiling = threading.Lock()
_thread_limit: int | None = None


def helper(function: Function) -> Function:
    """Let kernels call this function. It is inlined, and cannot allocate arrays."""
    _helpers.append(function)
    return function


def extend_numba_with(module: str) -> None:
    """Name a module to import just before compiling."""
    _extensions.append(module)


class Kernel:
    """A function compiled on demand, cached on disk where that is possible, and run without the GIL."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.plain = function
        self._compiled: Callable[..., Any] | None = None
        self._plain_seconds = 0.0

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self.compiled())(*arguments)

    def sized(self, plain_seconds: float) -> Callable[..., Any]:
        """The version that suits a call that would take about so long uncompiled."""
        if self._compiled:
            return self._compiled
        self._plain_seconds += plain_seconds
        return self.plain if self._plain_seconds < PLAIN_SECONDS else self.compiled()

    def compiled(self) -> Callable[..., Any]:
        with _compiling:
            self._compiled = self._compiled or _compile(self.plain)
        return self._compiled


kernel = Kernel


def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    import numba
    from numba.extending import register_jitable

    while _extensions:
        import_module(_extensions.pop())
    while _helpers:
        # Without the runtime, arrays are not reference-counted, which would cost more than a small product.
        register_jitable(_nrt=False, forceinline=True, error_model="numpy")(_helpers.pop())
    # numba's cache notices changes to the kernel's own file alone, not to those of its helpers.
    stamped = types.FunctionType(function.__code__, function.__globals__)
    stamped.__qualname__ = f"{function.__name__}_{source_digest(function.__module__)}"
    try:
        return numba.njit(stamped, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # no folder to cache in
        return numba.njit(stamped, nogil=True, error_model="numpy")


def source_digest(module: str) -> str:
    """Of the module's source, and that of every module of ours that it imports, directly or not."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imported = _read_module(name)
            waiting += imported
    return f"{zlib.crc32(b''.join(source for _, source in sorted(sources.items()))):08x}"


@cache
def _read_module(name: str) -> tuple[bytes, list[str]]:
    """The source, and the names that may be modules that it needs. A name that is no module has neither."""
    path = _ROOT.joinpath(*name.split("."))
    for file in (path.with_suffix(".py"), path / "__init__.py"):
        if file.is_file():
            source = file.read_bytes()
            imported = []
            for origin, names in re.findall(_IMPORT, source.decode(), re.MULTILINE):
                imported += [origin, *(f"{origin}.{member}" for member in re.findall(r"\w+", names))]
            return source, imported
    return b"", []


def thread_count() -> int:
    """Threads that kernels use: as set, else `NUMBA_NUM_THREADS`, else one for each core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return _thread_limit or int(os.environ.get("NUMBA_NUM_THREADS", cores))


def set_thread_count(count: int | None) -> None:
    global _thread_limit
    _thread_limit = count


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="cmsm")


def map_on_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Results in order. The calling thread works too, so calls can nest."""
    threads = min(len(items), thread_count()) if len(items) > 1 else 1
    if threads == 1:
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = enumerate(items)

    def drain() -> None:
        try:
            for place, item in waiting:
                results[place] = work(item)
        finally:
            for _ in waiting:  # after an error or Ctrl-C, leave the other threads nothing to start
                pass

    others = [_pool(os.getpid(), thread_count() - 1).submit(drain) for _ in range(threads - 1)]
    drain()
    for other in others:
        if not other.cancel():
            other.result()
    return results
