"""The one place where numba's options are set."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from seqhmm.kernels.compiler.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath, which turns sums of -inf into NaN, and no parallel=True, which does not survive a fork.
# Without numba's runtime (_nrt) kernels cannot allocate, and passing an array costs no reference counting.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
INLINE_OPTIONS = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call and keep the result on disk. The call releases the GIL."""
    dispatcher = numba.jit(nopython=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """A part of a kernel, compiled into its callers. It cannot be called from Python."""
    return cast(Function, numba.jit(nopython=True, **INLINE_OPTIONS)(function))
