"""Plain functions that numba compiles on first real use, and the threads that run them.

Importing numba and loading one cached kernel takes longer than scoring a few texts in plain Python, so a
kernel can run as it is written until enough work has come its way.
"""

import os
import re
import sys
import threading
import time
import types
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

lazy from cmsm import compiler

PLAIN_SECONDS = 0.1  # how long a kernel may run uncompiled, over all calls
_LOADING_SECONDS = 0.005  # the same for one that is cached, once numba is imported

_STARTED = time.time()
_ROOT = Path(__file__).parents[1]
_IMPORT = r"^(?:from |import |extend_numba_with\(\")(cmsm[\w.]*)(?: import (\([^)]*|.*))?"

_helpers: list[Callable[..., Any]] = []
_extensions: list[str] = []
_compiling = threading.Lock()
_thread_limit: int | None = None


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call this function. It is inlined, cannot allocate arrays, and has no default arguments."""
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
        may_load = self._plain_seconds > _LOADING_SECONDS and "numba" in sys.modules
        return self.compiled() if self._plain_seconds >= PLAIN_SECONDS or (may_load and self._is_cached) else self.plain

    @cached_property
    def _is_cached(self) -> bool:
        with _compiling:
            return compiler.is_cached(_compile(self.plain))

    def compiled(self) -> Callable[..., Any]:
        with _compiling:
            self._compiled = self._compiled or _compile(self.plain)
        return self._compiled


kernel = Kernel


def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    while _extensions:
        import_module(_extensions.pop())
    while _helpers:
        compiler.register_helper(_helpers.pop())
    # numba's cache notices changes to the kernel's own file alone, not to those of its helpers and constants.
    files = source_files(function.__module__)
    digest = zlib.crc32(b"".join(file.read_bytes() for file in files))
    stamped = types.FunctionType(function.__code__, function.__globals__)
    stamped.__qualname__ = f"{function.__name__}_{digest:08x}"
    # After an edit under a running program, the files no longer say what is being compiled.
    edited = any(_STARTED < file.stat().st_mtime <= time.time() for file in files)
    return compiler.compile_kernel(stamped, cached=not edited)


def source_files(module: str) -> list[Path]:
    """The files of the compiler, the module, and every module of ours that those import eagerly, at any depth."""
    files: set[Path] = set()
    waiting = [module, "cmsm.compiler"]
    while waiting:
        path = _ROOT.joinpath(*waiting.pop().split("."))
        for file in {path.with_suffix(".py"), path / "__init__.py"} - files:
            if file.is_file():
                files.add(file)
                waiting += _imports(file)
    return sorted(files)


@cache
def _imports(file: Path) -> set[str]:
    """Names that may be modules, since `from a import b` does not say what b is."""
    found = re.findall(_IMPORT, file.read_text("utf-8"), re.MULTILINE)
    return {f"{origin}.{name}".rstrip(".") for origin, names in found for name in ["", *re.findall(r"\w+", names)]}


def thread_count() -> int:
    """Threads that kernels use: as set, else `NUMBA_NUM_THREADS`, else one for each core."""
    return _thread_limit or int(os.environ.get("NUMBA_NUM_THREADS", os.process_cpu_count() or 1))


def set_thread_count(count: int | None) -> None:
    global _thread_limit
    _thread_limit = count


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="cmsm")


def map_on_threads[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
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
