"""A disk cache for compiled kernels that survives edits, damage and concurrent writers."""

import hashlib
import logging
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import config
from numba.core.caching import CompileResultCacheImpl, IndexDataCacheFile, NullCache

_KERNELS = Path(__file__).parent.parent


@cache
def _source_digest() -> str:
    # numba watches only a kernel's own file, and would miss an edit to a helper that it imports.
    sources = sorted(_KERNELS.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@cache
def _announce_compilation() -> None:
    logging.getLogger("seqhmm").info("compiling kernels for this processor; later runs reuse them")


class KernelCache(NullCache):
    """Stands in for numba's cache on one kernel. Whatever fails here costs a compilation and nothing else."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def _store(self) -> Any:
        return CompileResultCacheImpl(self._function)

    def _entry(self, signature: Any, codegen: Any) -> tuple[Any, Any]:
        # One index per variant: processes that share an index can give two variants the same data file.
        variant = repr((_source_digest(), str(signature), codegen.magic_tuple(), config.BOUNDSCHECK))
        store = self._store()
        name = f"{store.filename_base}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}"
        return store, IndexDataCacheFile(store.locator.get_cache_path(), name, variant)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Unlike numba's cache this does not refresh the context, which imports the whole compiler and takes longer
        # than a small job. Kernels allocate nothing, so they need none of it at run time.
        with suppress(Exception):  # a damaged pickle can raise anything
            store, entry = self._entry(signature, context.codegen())
            if (payload := entry.load("kernel")) is not None:
                return store.rebuild(context, payload)
        _announce_compilation()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, RuntimeError):  # RuntimeError: no writable folder
            store, entry = self._entry(tuple(signature), compiled.codegen)
            entry.flush()
            entry.save("kernel", store.reduce(compiled))
