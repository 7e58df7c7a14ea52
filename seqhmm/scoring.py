"""Log-odds scores for every sequence of an input."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from seqhmm.engines.letters import IndependentLetters, OwnComposition
from seqhmm.engines.stretches import Engine, whole
from seqhmm.errors import OptionError, located
from seqhmm.formats import table
from seqhmm.formats.files import PathLike, Progress, format_suffix, open_output
from seqhmm.formats.inputs import read_inputs
from seqhmm.formats.table import Rows, Text
from seqhmm.hmm import HMM, load
from seqhmm.parallel import ALONE, Workers
from seqhmm.sequences import Batch, Strings

if TYPE_CHECKING:
    import pyarrow as pa

Part = TypeVar("Part")

_READ_AHEAD = 1 << 26  # residues that may wait for the threads while more are read


class _Job:
    def __init__(
        self,
        model: HMM | PathLike,
        inputs: tuple[Any, ...],
        null: HMM | PathLike | None = None,
        threads: int | None = None,
        force_alphabet: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self.model = model = model if isinstance(model, HMM) else load(model)
        self.threads = threads
        self.batches = read_inputs(inputs, model.alphabet, force_alphabet=force_alphabet, progress=progress)
        null = model.null or "background" if null is None else null
        self.null: Engine
        self.null_has_end = False
        if null == "background":
            self.null = IndependentLetters(model.alphabet.background)
        elif null == "composition":
            self.null = OwnComposition(model.alphabet)
        else:
            with located("null"):
                null = null if isinstance(null, HMM) else load(null)
                model.check_null(null)
            self.null, self.null_has_end = null.engine, null.has_end

    def rows(self, batch: Batch, workers: Workers) -> Rows:
        stretches, lengths = whole(batch.offsets[:-1], batch.offsets[1:]), np.diff(batch.offsets)
        log_p = self.model.engine.log_probs(batch.codes, stretches, workers)
        log_p_null = self.null.log_probs(batch.codes, stretches, workers)
        if self.model.has_end and not self.null_has_end:
            log_p_null += self.model.length_distribution.log_probs(lengths, workers)
        with np.errstate(all="ignore"):
            bits = np.where(log_p > -np.inf, (log_p - log_p_null) / math.log(2), -np.inf)
            per_residue = np.where(lengths > 0, bits / lengths, np.nan)
        records, same = np.arange(len(lengths)), np.zeros(len(lengths), np.int64)
        return {
            "id": Text(batch.ids, records),
            "length": lengths,
            "model": Text(Strings.of([self.model.name]), same),
            "bits": bits,
            "bits_per_residue": per_residue,
            "log_p": log_p,
            "log_p_null": log_p_null,
            "file": Text(Strings.of([batch.file]), same),
            "record": records + batch.first_record,
        }

    def template(self) -> Rows:
        return self.rows(Batch(np.empty(0, np.uint8), np.zeros(1, np.int64), Strings.of([]), "", 1), ALONE)

    def parts(self, convert: Callable[[Rows], Part]) -> Iterator[Part]:
        with closing(Workers(self.threads)) as workers:
            yield from workers.in_order(
                lambda batch: convert(self.rows(batch, workers)), self.batches, lambda b: len(b.codes), _READ_AHEAD
            )


def score_batches(model: HMM | PathLike, *inputs: Any, **options: Any) -> Iterator["pa.RecordBatch"]:
    return _Job(model, inputs, **options).parts(table.to_arrow)


def score(model: HMM | PathLike, *inputs: Any, **options: Any) -> "pa.Table":
    import pyarrow as pa

    job = _Job(model, inputs, **options)
    return pa.Table.from_batches(list(job.parts(table.to_arrow)) or [table.to_arrow(job.template())])


def write_scores(model: HMM | PathLike, *inputs: Any, output: PathLike, **options: Any) -> None:
    job = _Job(model, inputs, **options)
    with open_output(output) as stream:
        if format_suffix(output) in (".parquet", ".pq"):
            table.write_parquet(stream, job.template(), job.parts(table.to_arrow))
        else:
            table.write_tsv(stream, job.template(), job.parts(table.to_tsv))
