"""Log-odds scores for every sequence of an input."""

import math
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack, overload

import numpy as np

from seqhmm.engines.letters import IndependentLetters, OwnComposition
from seqhmm.engines.stretches import Engine, whole
from seqhmm.errors import ModelError, located, unknown
from seqhmm.formats import table
from seqhmm.formats.files import Destination, PathLike, Progress, format_suffix, open_output, refuse_overwriting
from seqhmm.formats.inputs import read_inputs
from seqhmm.formats.model_file import builtin_models
from seqhmm.formats.table import Rows, Text
from seqhmm.hmm import HMM, load
from seqhmm.parallel import ALONE, Workers
from seqhmm.sequences import Batch, Strings

if TYPE_CHECKING:
    import pyarrow as pa

Part = TypeVar("Part")

_READ_AHEAD = 1 << 26  # residues that may wait for the threads while more are read


class ScoreOptions(TypedDict, total=False):
    """The options of `score` and `score_batches`; the command has the same."""

    null: HMM | PathLike | None
    threads: int | None
    force_alphabet: bool
    progress: Progress | None


class _Job:
    def __init__(self, model: HMM | PathLike, inputs: tuple[Any, ...], options: ScoreOptions) -> None:
        for name in options.keys() - ScoreOptions.__annotations__.keys():
            raise TypeError(unknown("option", name, ScoreOptions.__annotations__))
        if not inputs:
            raise TypeError("nothing to score: give a path or an iterable of sequences")
        self.model = model = model if isinstance(model, HMM) else load(model)
        self.threads, null = options.get("threads"), options.get("null")
        self.batches = read_inputs(
            inputs, model.alphabet, options.get("force_alphabet", False), options.get("progress")
        )
        null = model.null or "background" if null is None else null
        self.null: Engine
        self.null_has_end = False
        if null == "background":
            self.null = IndependentLetters(model.alphabet.background)
        elif null == "composition":
            self.null = OwnComposition(model.alphabet)
        else:
            with located("null"):
                if isinstance(null, str) and not os.path.exists(null) and null not in (known := builtin_models()):
                    raise ModelError(
                        f"no such file, and {unknown('name', null, ['background', 'composition', *known])}"
                    )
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

    def parts(self, convert: Callable[[Rows], Part]) -> Generator[Part, None, None]:
        with closing(Workers(self.threads)) as workers:
            yield from workers.in_order(
                lambda batch: convert(self.rows(batch, workers)), self.batches, lambda b: len(b.codes), _READ_AHEAD
            )


def score_batches(model: HMM | PathLike, *inputs: Any, **options: Unpack[ScoreOptions]) -> Iterator["pa.RecordBatch"]:
    """Yield the table of `score` piece by piece, in memory that does not grow with the input."""
    return _Job(model, inputs, options).parts(table.to_arrow)


@overload
def score(model: HMM | PathLike, *inputs: Any, output: None = None, **options: Unpack[ScoreOptions]) -> "pa.Table": ...
@overload
def score(model: HMM | PathLike, *inputs: Any, output: Destination, **options: Unpack[ScoreOptions]) -> None: ...
def score(
    model: HMM | PathLike, *inputs: Any, output: Destination | None = None, **options: Unpack[ScoreOptions]
) -> "pa.Table | None":
    """Score every sequence: an Arrow table with one row each, in input order. Logs are in nats, `bits` in bits.

    >>> score("cpg", ["CGCGCGCG", "ATATATAT"])["bits"].to_numpy().round(2)
    array([ 7.63, -0.98])

    Args:
        model: A model, a built-in name or a model file.
        inputs: Paths; iterables of str, bytes, Seq, SeqRecord or token lists; or mappings from ids to those.
        output: Stream the table to this path (TSV, or Parquet by its suffix) or binary file, and return nothing.
        null: "background", "composition" or a model. Default: the model's own, else the background.
        threads: Default: the cores that this process may use. The scores do not depend on it.
        force_alphabet: Score input that looks like DNA under a protein model.
        progress: Called with the size of each piece read from a file.

    Raises:
        SeqhmmError: For bad input. A file at `output` is then left as it was.
    """
    job = _Job(model, inputs, options)
    if output is None:
        return table.to_table(job.template(), job.parts(table.to_arrow))
    refuse_overwriting(output, [model, options.get("null"), *inputs])
    parquet = format_suffix(output) in (".parquet", ".pq")
    convert, write = (table.to_arrow, table.write_parquet) if parquet else (table.to_tsv, table.write_tsv)
    with open_output(output) as stream, closing(job.parts(convert)) as parts:
        write(stream, job.template(), parts)
    return None
