"""Hands the kernels and helpers of `jit` to numba. This is the one file that uses numba's private names.

numba's own way to call one function from another optimises the callee and makes machine code for it, once for each
set of compiler flags above it. A helper is only ever inlined, so here it is translated once and left as it is.
"""

import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


def compile_kernel(function: Callable[..., Any], cached: bool) -> Callable[..., Any]:
    options: Any = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}
    dispatcher: Any = numba.njit(function, **options)
    dispatcher.compile = _without_collecting()(dispatcher.compile)
    if cached:
        with suppress(RuntimeError):  # no folder to cache in
            dispatcher._cache = _CheckedCache(function)
    return dispatcher


def is_cached(dispatcher: Any) -> bool:
    with suppress(Exception):  # it has no cache, or a damaged one
        return bool(dispatcher._cache._cache_file._load_index())
    return False


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Compiling makes millions of objects, which Python would scan over and over."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def register_helper(function: Callable[..., Any]) -> None:
    @cache
    def translate(arguments: tuple[types.Type, ...]) -> Any:
        flags: Any = Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
        # Without the runtime, arrays are not reference-counted, which would cost more than a small product.
        flags.forceinline, flags.nrt, flags.error_model = True, False, "numpy"
        target = cpu_target.target_context
        library = _InlinedLibrary(target.codegen(), function.__name__)
        return compile_extra(cpu_target.typing_context, target, function, arguments, None, flags, {}, library)

    @infer_global(function)
    class Call(AbstractTemplate):
        def generic(self, arguments: tuple[types.Type, ...], keywords: dict[str, types.Type]) -> Any:
            parameters = inspect.signature(function)
            ordered = parameters.bind(*arguments, **keywords).args
            return translate(tuple(map(types.unliteral, ordered))).signature.replace(pysig=parameters)

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        translated = translate(tuple(signature.args))
        context.add_linking_libs([translated.library])
        return context.call_internal(builder, translated.fndesc, signature, arguments)


class _InlinedLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CheckedCache(FunctionCache):
    """A cache whose faults cost only a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that loading needs: numba would also import every implementation, and scipy
        try:
            loaded = self._load_overload(signature, context)
        except Exception:  # unpickling an empty or cut file can raise nearly anything
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that save different signatures at once may pick the same file.
        return loaded if loaded is not None and tuple(loaded.signature.args) == tuple(signature) else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, compiled)
