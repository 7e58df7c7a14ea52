"""Cutting an input into shards for separate jobs."""

import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from seqhmm.api.library import Models, as_library
from seqhmm.errors import OptionError, check_number
from seqhmm.formats.files.paths import PathLike
from seqhmm.formats.files.reading import Progress
from seqhmm.formats.files.writing import blamed_on, open_output, refuse_overwriting
from seqhmm.formats.sequences import shards as shard_files
from seqhmm.formats.sequences.inputs import read_inputs
from seqhmm.formats.tables.bed import Regions
from seqhmm.sequences.batch import Batch, Shard
from seqhmm.targets.selection import Selection

MAX_SHARDS = 10_000


def _assigned(batches: Iterable[Batch], work: int, shards: int) -> Iterator[tuple[int, Batch]]:
    """Give each record to the shard in which its middle falls. Work is residues, plus one for each record."""
    done = 0
    for batch in batches:
        bounds = done + batch.offsets + np.arange(len(batch.offsets))
        homes = ((bounds[:-1] + bounds[1:]) / 2 / max(work, 1) * shards).astype(int)
        for home, first, count in np.transpose(np.unique(homes, return_index=True, return_counts=True)).tolist():
            yield home, batch.part(first, first + count)
        done = bounds[-1]


def split(
    model: Models,
    *inputs: Any,
    output: PathLike,
    shards: int,
    regions: Regions | None = None,
    window: int | None = None,
    step: int | None = None,
    force_alphabet: bool = False,
    progress: Progress | None = None,
) -> list[Path]:
    """Read the input once, and write it as `0.shard`, `1.shard`, ... in the folder `output`. Return their paths.

    Each shard is a run of whole records with about the same number of residues. `score` and `decode` take shards like
    any input, and their rows, in order, are those of the whole. So what concerns the whole is checked here: the
    model's alphabet, and that every one of the `regions` is in the input. Regions and windows are counted for
    E-values.
    """
    check_number("shards", shards, 1, MAX_SHARDS)
    selection = Selection(window, step, regions, to_the_end=True)  # only a search needs the count
    alphabet, paths = as_library(model).alphabet, [Path(output, f"{number}.shard") for number in range(shards)]
    for path in paths:
        refuse_overwriting(path, inputs)
    for stale in sorted(set(Path(output).glob("*.shard")) - set(paths)):
        raise OptionError(
            f"{stale} is left from another split, and would mix with these; remove it or name a new folder"
        )
    os.makedirs(output, exist_ok=True)
    # The total must be known before the first cut, and a pipe cannot be read twice.
    with blamed_on(output), tempfile.TemporaryFile(dir=output) as spool:
        shard_files.write_start(spool, alphabet, Shard(records=0, parts=0, selection="", split="", number=0, shards=1))
        records = selected = work = 0
        for batch in read_inputs(inputs, alphabet, force_alphabet, progress, descriptions=True):
            if batch.records:
                shard_files.write_batch(spool, batch)
            records, selected = records + batch.records, selected + selection.count(batch)
            work += len(batch.codes) + batch.records
        selection.check_all_found()
        shard_files.write_end(spool)
        spool.seek(0)
        split_id = uuid.uuid4().hex

        parts = groupby(_assigned(shard_files.read_shard(spool, alphabet), work, shards), itemgetter(0))
        home, batches = next(parts, (shards, iter(())))
        for number, path in enumerate(paths):
            with open_output(path) as stream:
                shard_files.write_start(
                    stream, alphabet, Shard(records, selected, selection.key, split_id, number, shards)
                )
                if number == home:
                    for _, batch in batches:
                        shard_files.write_batch(stream, batch)
                    home, batches = next(parts, (shards, iter(())))
                shard_files.write_end(stream)
    return paths
