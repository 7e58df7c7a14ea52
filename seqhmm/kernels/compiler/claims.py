"""Letting one process compile a kernel while the others wait for its result.

A claim is a plain file, since a lock can hang on a network file system. It only saves work: nothing is wrong if two
processes hold one.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PATIENCE_SECONDS = 15.0  # above the time that a kernel takes; an older claim is left from a process that was killed
_POLL_SECONDS = 0.05


def _take(path: Path) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS  # the file's time may be from another machine's clock
    while time.monotonic() < deadline:
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            return
        if time.time() - path.stat().st_mtime > PATIENCE_SECONDS:
            return
        time.sleep(_POLL_SECONDS)


@contextmanager
def claim(path: Path) -> Iterator[None]:
    """Hold the claim at this path, after waiting at most PATIENCE_SECONDS for another holder."""
    with suppress(OSError):
        _take(path)
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
