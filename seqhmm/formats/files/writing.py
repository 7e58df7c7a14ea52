"""Opening a destination so that nothing is half-written, and no input replaced."""

import io
import os
import stat
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from xopen import xopen

from seqhmm.errors import OptionError
from seqhmm.formats.files.folders import ALIGNMENT_FILES, SEQUENCE_FILES, files_in
from seqhmm.formats.files.paths import BGZF_SUFFIXES, Destination, PathLike, compression_suffix
from seqhmm.formats.tables.tabix import as_bgzf

_DEVICE_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")


class _WholeWrites(io.RawIOBase):
    """An unbuffered stream, such as standard output under PYTHONUNBUFFERED, may take only part of what it is given."""

    def __init__(self, raw: Any) -> None:
        self._raw = raw

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        while rest:
            rest = rest[self._raw.write(rest) :]
        return size


@contextmanager
def blamed_on(path: PathLike, stand_in: Path | None = None) -> Iterator[None]:
    """Name `path` in a failure to write that names no file, or only a temporary one."""
    try:
        yield
    except OSError as error:
        if error.filename in (None, str(stand_in)):
            error.filename = os.fspath(path)
        raise


@contextmanager
def open_output(path: Destination, bgzf: bool = False) -> Iterator[BinaryIO]:
    """Write to `path`, compressed as its suffix says. A file appears, or is replaced, only when the block succeeds.

    With `bgzf`, a name that ends in `.gz` gets that kind of gzip.
    """
    if path == "-":
        sys.stdout.flush()
        path = sys.stdout.buffer
    if not isinstance(path, str | os.PathLike):
        yield cast(BinaryIO, _WholeWrites(path)) if isinstance(path, io.RawIOBase) else path
        path.flush()
        return
    if not os.path.basename(path):
        raise OptionError(f"the output needs a file name, not {os.fspath(path)!r}")
    compression = compression_suffix(path)
    given = Path(path)
    target = Path(os.path.realpath(path))
    # Devices and pipes cannot be replaced, and /dev/stdout must not be, even when it leads to a file.
    direct = (given.exists() and not given.is_file()) or str(given.absolute().parent) in _DEVICE_FOLDERS
    written = given if direct else target.with_name(f".{target.name[:50]}.{uuid.uuid4().hex[:12]}.tmp")
    try:
        with blamed_on(path, written):
            with ExitStack() as stack:
                stream: BinaryIO = stack.enter_context(open(written, "ab" if direct else "xb"))
                if compression in BGZF_SUFFIXES or (bgzf and compression == ".gz"):
                    stream = stack.enter_context(as_bgzf(stream))
                elif compression:
                    compressor = xopen(stream, "wb", compresslevel=1, threads=0, format=compression[1:])
                    stream = stack.enter_context(compressor)
                yield stream
            if not direct:
                if target.exists():
                    written.chmod(stat.S_IMODE(target.stat().st_mode))
                written.replace(target)
    finally:
        if not direct and written.exists():
            written.unlink()


def refuse_overwriting(output: Destination | None, sources: Iterable[object]) -> None:
    """Refuse an output that is one of the files to be read. `sources` may hold lists, and things that are no paths."""
    if not isinstance(output, str | os.PathLike) or not os.path.isfile(output):
        return
    for source in sources:
        for path in source if isinstance(source, list | tuple) else [source]:
            path = "/dev/stdin" if isinstance(path, str) and path == "-" else path
            if isinstance(path, str | os.PathLike) and os.path.isdir(path):
                refuse_overwriting(output, [files_in(path, SEQUENCE_FILES), files_in(path, ALIGNMENT_FILES)])
            if isinstance(path, str | os.PathLike) and os.path.isfile(path) and os.path.samefile(path, output):
                raise OptionError(f"{output}: the output would replace an input")


def refuse_one_file_twice(outputs: Iterable[Destination | None]) -> None:
    """Refuse outputs of which two are the same file."""
    paths = [os.path.realpath(path) for path in outputs if isinstance(path, str | os.PathLike)]
    if len(set(paths)) < len(paths):
        raise OptionError("each output needs a file of its own")
