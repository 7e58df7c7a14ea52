"""Opening a file or a pipe to read it, under any compression."""

import bz2
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from xopen import xopen

from seqhmm.errors import InputError
from seqhmm.formats.paths import PathLike

Progress = Callable[[int], object]

_BGZF_HEADER = re.compile(rb"\x1f\x8b\x08\x04.{6}\x06\0BC\x02\0(..)", re.DOTALL)  # ends with the block's size less 1
_BGZF_MAX_BLOCK = 1 << 16


class _Reads(io.RawIOBase):
    """A nameless stream around a function, so that xopen goes by the content and not by the suffix."""

    def __init__(self, read_into: Callable[[Any], int]) -> None:
        self._read_into = read_into

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._read_into(buffer)


def _check_bgzf_end(tail: bytearray) -> None:
    """BGZF cut between two blocks is still valid gzip; only the lack of its empty last block gives it away."""
    for header in _BGZF_HEADER.finditer(tail):
        is_last = header.start() + int.from_bytes(header[1], "little") + 1 == len(tail)
        if is_last and any(tail[-4:]):  # the size of its content
            raise EOFError("BGZF's end-of-file block is missing")


def _is_damage(error: Exception) -> bool:
    """Each back end has an error class of its own, with no common base, and some may not be installed."""
    is_standard = isinstance(error, EOFError | OSError | lzma.LZMAError | zlib.error)
    return is_standard or type(error).__name__ in ("IsalError", "ZstdError", "error")


@contextmanager
def open_input(path: PathLike, progress: Progress | None = None) -> Iterator[io.BufferedReader]:
    """Open a file, a pipe or `-` once and decompress it. `progress` is told the bytes taken from the file."""
    tail, is_gzip = bytearray(), None  # the tail is kept as it passes, since a pipe cannot seek

    def read_raw(buffer: Any) -> int:
        nonlocal is_gzip
        size = raw.readinto(buffer)
        if is_gzip is None:
            is_gzip = bytes(buffer[:size][:2]) == b"\x1f\x8b"
        if is_gzip:
            tail.extend(buffer[:size][-_BGZF_MAX_BLOCK:])
            del tail[:-_BGZF_MAX_BLOCK]
        if progress:
            progress(size)
        return size

    def read_plain(buffer: Any) -> int:
        try:
            if not (size := plain.readinto(buffer)):
                _check_bgzf_end(tail)
            return size
        except Exception as error:
            if _is_damage(error):
                raise InputError(f"the file is damaged or truncated ({error})") from None
            raise

    with ExitStack() as stack:
        try:
            raw = stack.enter_context(open(0 if path == "-" else path, "rb", closefd=path != "-"))
            compressed = io.BufferedReader(_Reads(read_raw))
            # In this thread: a decompressor of its own would go beyond the thread count.
            plain: Any = stack.enter_context(xopen(compressed, "rb", threads=0))
        except OSError as error:
            raise InputError(error.strerror or str(error)) from None
        if isinstance(plain, bz2.BZ2File | lzma.LZMAFile):
            # These take a damaged stream after the first for trailing rubbish, and would drop it without a word.
            plain._buffer.raw._trailing_error = ()  # type: ignore[union-attr]
        yield io.BufferedReader(_Reads(read_plain))
