"""Domain architectures: the profiles along a sequence, in order."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from seqhmm.support.arrays import run_starts


class Repeat(NamedTuple):
    """Neighbouring domains of one profile."""

    model: int
    copies: int


class Architecture(NamedTuple):
    """An order of domains, and the number of sequences that have it."""

    repeats: list[Repeat]
    sequences: int


def commonest_architectures(
    records: np.ndarray, starts: np.ndarray, models: np.ndarray, most: int
) -> list[Architecture]:
    """Count the architectures among domains, given as columns. Of equally common ones, the first seen goes first."""
    order = np.lexsort((starts, records))
    in_order = models[order].astype(np.int64)
    bounds = np.append(run_starts(records[order]), len(order))
    # As strings of bytes, which Arrow can count.
    buffers = [None, pa.py_buffer(bounds * in_order.itemsize), pa.py_buffer(in_order)]
    counted = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers).value_counts()
    counts = counted.field("counts").to_numpy()

    def architecture(number: int) -> Architecture:
        own = np.frombuffer(counted.field("values")[number].as_py(), in_order.dtype).tolist()
        return Architecture([Repeat(model, len(list(run))) for model, run in groupby(own)], int(counts[number]))

    return [architecture(number) for number in np.argsort(-counts, kind="stable")[:most].tolist()]
