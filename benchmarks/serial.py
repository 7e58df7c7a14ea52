"""The share of a job that more cores cannot shorten: what one thread does alone, and what may hold the GIL.

It is counted in CPU time, so a small machine can measure it for many threads. All time outside kernels counts as
holding the GIL, although NumPy and decompression often release it, so the share is an upper bound.
"""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

from numba.core.dispatcher import Dispatcher

import seqhmm
from benchmarks.inputs import DATA, Inputs, read_fasta
from benchmarks.measure import header, row
from benchmarks.search import unpacked
from seqhmm.support.parallel import Workers

_THREADS = 16, 128
_COPIES = 3


class Shares(NamedTuple):
    """CPU seconds, and the parts of them that do not spread over cores."""

    seconds: float
    kernels_alone: float  # on the calling thread, outside any work that it shares with the others
    outside_kernels: float


def shares(job: Callable[[], object]) -> Shares:
    """Run a job, whose kernels are loaded already, with a clock around each of them."""
    shared: list[float] = []
    alone: list[float] = []
    depth = threading.local()

    def clocked(kernel: Dispatcher, *arguments: object) -> object:
        start = time.thread_time()
        result = kernel(*arguments)
        is_shared = threading.current_thread() is not threading.main_thread() or getattr(depth, "sharing", 0)
        (shared if is_shared else alone).append(time.thread_time() - start)
        return result

    def work(*arguments: object, own_work: Callable = Workers._work, **options: object) -> None:
        depth.sharing = getattr(depth, "sharing", 0) + 1
        own_work(*arguments, **options)
        depth.sharing -= 1

    with ExitStack() as patches:
        patches.enter_context(patch.object(Workers, "_work", work))
        for module in [module for name, module in sys.modules.items() if name.startswith("seqhmm.")]:
            for name, value in list(vars(module).items()):
                if isinstance(value, Dispatcher) and value.overloads:
                    patches.enter_context(patch.object(module, name, partial(clocked, value)))
        start = time.process_time()
        job()
        seconds = time.process_time() - start
    return Shares(seconds, sum(alone), seconds - sum(alone) - sum(shared))


def serial_shares(inputs: Inputs) -> None:
    """Measure the shares of the main jobs, from files to a table."""
    library = unpacked(inputs.library, inputs.folder)
    source = inputs.search[0] if inputs.search else inputs.fasta("p.faa", inputs.proteins)
    proteins = unpacked(source, inputs.folder, _COPIES)
    some = inputs.fasta("some.faa", read_fasta(source)[:4000])
    chromosome = inputs.fasta("chromosome.fa", [inputs.chromosome])
    jobs = {
        "Protein search": partial(seqhmm.decode, library, proteins, max_evalue=0.01),
        "Profile library, `--best`": partial(seqhmm.score, library, some, best=True),
        "MADE1 on the chromosome": partial(seqhmm.decode, DATA / "models" / "MADE1.hmm", chromosome),
        "`score cpg` on the chromosome": partial(seqhmm.score, "cpg", chromosome),
        "`decode cpg` on the chromosome": partial(seqhmm.decode, "cpg", chromosome),
    }
    header("Work", "Threads", "CPU s", "Kernels on one thread", "Outside kernels", "Both")
    for name, job in jobs.items():
        for threads in _THREADS:
            run = partial(job, output=inputs.folder / "table.tsv", threads=threads)
            if threads == _THREADS[0]:
                run()
            seconds, *parts = shares(run)
            row(name, str(threads), seconds, *(f"{part / seconds:.1%}" for part in (*parts, sum(parts))))
