"""The one place where numba's options are set."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from seqhmm.kernels.compiler.cache import ClaimingCache
from seqhmm.kernels.compiler.pipeline import KernelCompiler, PartCompiler, ignore_literals

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath, which turns sums of -inf into NaN, and no parallel=True, which does not survive a fork.
# Without numba's runtime (_nrt) kernels cannot allocate, and passing an array costs no reference counting.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PART_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True, "pipeline_class": PartCompiler}
INLINE_OPTIONS = {**_PART_OPTIONS, "forceinline": True}


def _dispatcher(function: Function, **options: Any) -> Any:
    dispatcher = numba.jit(nopython=True, **options)(function)
    ignore_literals(dispatcher)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile on first call and keep the result on disk. The call releases the GIL."""
    dispatcher = _dispatcher(function, pipeline_class=KernelCompiler, **_OPTIONS)
    dispatcher._cache = ClaimingCache(dispatcher)
    dispatcher.compile = dispatcher._cache.compile
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """A part of a kernel, compiled into its callers. It cannot be called from Python."""
    return cast(Function, _dispatcher(function, **INLINE_OPTIONS))


def subroutine(function: Function) -> Function:
    """A part that is too large to be copied to each place that calls it. It cannot be called from Python."""
    return cast(Function, _dispatcher(function, **_PART_OPTIONS))
