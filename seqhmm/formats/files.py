"""Opening files: any compression on the way in, nothing half-written on the way out."""

import bz2
import io
import lzma
import os
import re
import stat
import sys
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from seqhmm.errors import InputError, OptionError

PathLike = str | os.PathLike[str]
Destination = PathLike | BinaryIO
Progress = Callable[[int], object]

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_DEVICE_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")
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
            # Each back end has an error class of its own, with no common base.
            if not isinstance(error, EOFError | OSError | lzma.LZMAError | zlib.error) and (
                type(error).__name__ not in ("IsalError", "ZstdError", "error")
            ):
                raise
            raise InputError(f"the file is damaged or truncated ({error})") from None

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


@contextmanager
def open_output(path: Destination) -> Iterator[BinaryIO]:
    """Write to `path`, compressed as its suffix says. A file appears, or is replaced, only when the block succeeds."""
    if path == "-":
        sys.stdout.flush()
        path = sys.stdout.buffer
    if not isinstance(path, str | os.PathLike):
        yield path
        path.flush()
        return
    if not os.path.basename(path):
        raise OptionError(f"the output needs a file name, not {os.fspath(path)!r}")
    if (suffix := format_suffix(path)) in (".bw", ".bigwig", ".bb", ".bigbed", ".xlsx"):
        raise OptionError(f"{path}: seqhmm does not write {suffix} files; write text and convert that")
    given, target = Path(path), Path(os.path.realpath(path))
    # Devices and pipes cannot be replaced, and /dev/stdout must not be, even when it leads to a file.
    direct = (given.exists() and not given.is_file()) or str(given.absolute().parent) in _DEVICE_FOLDERS
    written = given if direct else target.with_name(f".{target.name[:50]}.{uuid.uuid4().hex[:12]}.tmp")
    try:
        with ExitStack() as stack:
            stream: BinaryIO = stack.enter_context(open(written, "ab" if direct else "xb"))
            if (suffix := given.suffix.lower()) in COMPRESSION_SUFFIXES:
                stream = stack.enter_context(xopen(stream, "wb", compresslevel=1, threads=0, format=suffix[1:]))
            yield stream
        if not direct:
            if target.exists():
                written.chmod(stat.S_IMODE(target.stat().st_mode))
            written.replace(target)
    except OSError as error:
        if error.filename in (None, str(written)):
            error.filename = os.fspath(path)
        raise
    finally:
        if not direct and written.exists():
            written.unlink()


def refuse_overwriting(output: Destination, sources: Iterable[object]) -> None:
    """Refuse an output that is one of the files to be read. `sources` may hold lists, and things that are no paths."""
    if not isinstance(output, str | os.PathLike) or not os.path.isfile(output):
        return
    for source in sources:
        for path in source if isinstance(source, list | tuple) else [source]:
            path = "/dev/stdin" if isinstance(path, str) and path == "-" else path
            if isinstance(path, str | os.PathLike) and os.path.isfile(path) and os.path.samefile(path, output):
                raise OptionError(f"{output}: the output would replace an input")


def refuse_one_file_twice(outputs: Iterable[Destination | None]) -> None:
    paths = [os.path.realpath(path) for path in outputs if isinstance(path, str | os.PathLike)]
    if len(set(paths)) < len(paths):
        raise OptionError("each output needs a file of its own")


def refuse_utf16(head: bytes) -> None:
    if head[:2] in (b"\xff\xfe", b"\xfe\xff") or re.match(rb"([ -~]\0){2}|(\0[ -~]){2}", head):
        raise InputError("the file is UTF-16 text; save it as UTF-8")


def _uncompressed_name(path: Destination) -> Path:
    name = Path(path if isinstance(path, str | os.PathLike) else "")
    return name.with_suffix("") if name.suffix.lower() in COMPRESSION_SUFFIXES else name


def stem(path: PathLike) -> str:
    """The name without folder, format and compression: `x` for `a/x.fa.gz`."""
    return _uncompressed_name(path).stem


def format_suffix(path: Destination) -> str:
    """The suffix that names the format, under any compression: `.tsv` for `x.TSV.gz`."""
    return _uncompressed_name(path).suffix.lower()
