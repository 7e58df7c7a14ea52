"""Random sequences from a model."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from seqhmm.engines.sampler import Sampler
from seqhmm.errors import OptionError, check_number
from seqhmm.formats import features
from seqhmm.formats.fastx import write_fasta
from seqhmm.formats.outputs import open_output, refuse_one_file_twice, refuse_overwriting
from seqhmm.formats.paths import Destination, format_suffix
from seqhmm.formats.table import PARQUET_SUFFIXES
from seqhmm.hmm import HMM
from seqhmm.library import Models, model_files, one_general_model
from seqhmm.parallel import ALONE
from seqhmm.results import Path
from seqhmm.runs import find_runs, to_rows
from seqhmm.sequences import BATCH_RECORDS, BATCH_RESIDUES, Batch, Names, Strings, offsets_of

MAX_LENGTH = 1 << 31


@dataclass(frozen=True)
class Sample:
    """A sequence with its true path. It can be scored, decoded and trained on as it is."""

    id: str
    seq: str | list
    path: Path


def _draw(model: HMM, n: int, length: int | None, seed: int) -> Iterator[tuple[Batch, np.ndarray]]:
    """Batches, with the emitting state of each residue."""
    sampler, rng, done = Sampler(model), np.random.default_rng(seed), 0
    while done < n:
        codes, states, size = [], [], 0
        if length is not None:
            seeds = rng.integers(1 << 63, size=min(n - done, BATCH_RECORDS, BATCH_RESIDUES // max(length, 1) + 1))
            codes, states = map(list, sampler.of_length(seeds, length, ALONE, paths=True))
        while length is None and size < BATCH_RESIDUES and len(codes) < min(n - done, BATCH_RECORDS):
            if not (walk := sampler.to_the_end(int(rng.integers(1 << 63)), MAX_LENGTH)):
                raise OptionError(f"a sample passed the limit of {MAX_LENGTH:,} residues; give a --length")
            codes.append(walk[0])
            states.append(walk[1])
            size += len(walk[0])
        ids = Strings.of(f"sample{number}" for number in range(done + 1, done + len(codes) + 1))
        yield (
            Batch(np.concatenate(codes), offsets_of(codes), Names.of_file(ids, "", done + 1), np.zeros(len(ids), bool)),
            np.concatenate(states),
        )
        done += len(codes)


def sample(
    model: Models,
    n: int = 1,
    *,
    length: int | None = None,
    seed: int = 0,
    output: Destination | None = None,
    path: Destination | None = None,
) -> list[Sample] | None:
    """Draw `n` sequences. The same seed gives the same ones.

    >>> [len(drawn.seq) for drawn in sample("casino", 2, length=5)]
    [5, 5]

    Args:
        length: Needed without an end state. With one, the draws are those that end at this length.
        output: Stream FASTA to this path or binary file, and return nothing.
        path: Also write the true labels to this file, as BED or GFF3.
    """
    hmm = one_general_model(model, "sampling")
    if length is None and not hmm.has_end:
        raise OptionError(f"{hmm.name!r} has no end state, so it needs a --length")
    for name, value in ("count", n), ("seed", seed):
        check_number(name, value, 0)
    check_number("length", length, 0, MAX_LENGTH)
    if length is not None and hmm.log_length_probs(np.array([length]))[0] == -np.inf:
        raise OptionError(f"{hmm.name!r} has no sequence of length {length:,}")
    refuse_one_file_twice([output, path])
    if path is not None and format_suffix(path) in PARQUET_SUFFIXES:
        raise OptionError(f"{path}: the path is written as BED or GFF3")
    samples, is_gff = [], path is not None and format_suffix(path) in features.GFF_SUFFIXES
    with ExitStack() as stack:
        for destination in filter(None, (output, path)):
            refuse_overwriting(destination, model_files(model))
        fasta, truth = (None if file is None else stack.enter_context(open_output(file)) for file in (output, path))
        if truth:
            truth.write(features.GFF_HEADER * is_gff)
        for batch, states in _draw(hmm, n, length, seed):
            for runs in find_runs(hmm.labels[1][states], batch.offsets) if truth else []:
                rows = to_rows(batch, runs, "label", Strings.of(hmm.labels[0]))
                truth.write(features.to_gff(rows) if is_gff else features.to_bed(rows))  # type: ignore[union-attr]
            if fasta:
                write_fasta(fasta, batch, hmm.alphabet)
                continue
            for name, start, stop in zip(batch.names.ids, batch.offsets, batch.offsets[1:], strict=False):
                sequence = hmm.alphabet.decode(batch.codes[start:stop])
                samples.append(Sample(name, sequence, Path(states[start:stop], hmm.emitting_states)))
    return samples if output is None else None
