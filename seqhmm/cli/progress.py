"""A progress bar over the bytes of the input files."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

_DELAY = 0.3  # seconds; a quicker job is done before a bar could be read


@contextmanager
def progress_bar(paths: Sequence[str], output: str) -> Iterator[Callable[[int], None] | None]:
    """Yield a function to call with each number of bytes read, or None where no one would see the bar."""
    if not sys.stderr.isatty():
        yield None
        return
    started, done = time.monotonic(), 0
    bar: Any = None

    def advance(size: int) -> None:
        nonlocal bar, done
        done += size
        if bar is None and time.monotonic() - started > _DELAY:
            from rich import progress
            from rich.console import Console

            columns = progress.BarColumn(), progress.DownloadColumn(), progress.TimeElapsedColumn()
            bar = progress.Progress("scoring", *columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.add_task("", total=sum(map(os.path.getsize, paths)) if all(map(os.path.isfile, paths)) else None)
            stack.enter_context(bar)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield advance
