"""Everything that can be scored, as one stream of batches."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from seqhmm.errors import InputError, located
from seqhmm.formats.files.foreign import refuse_foreign
from seqhmm.formats.files.reading import Progress, open_input
from seqhmm.formats.sequences import shards
from seqhmm.formats.sequences.fastx import read_fastx, refuse_pir
from seqhmm.formats.sequences.genbank import is_flatfile, read_flatfile
from seqhmm.formats.sequences.objects import is_one_sequence, read_objects
from seqhmm.sequences.alphabet import PROTEIN, Alphabet
from seqhmm.sequences.batch import BATCH_RECORDS, BATCH_RESIDUES, Batch

# "genome.faa" is also a valid protein with a gap, so in a list a string that looks like a file is taken for one.
_FILE_NAME = re.compile(
    r"/|\.(f[anrs]?a|fas|fasta|a[23]m|afa|aln|fq|fastq|seq|gb|gbk|gbff|embl|txt|gz|bgz|bz2|xz|zst)$"
)
_PROTEIN_FILE_NAME = re.compile(r"[^.]{1,100}\.[a-z]{2,5}")


def _is_path(alphabet: Alphabet, item: object) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    if ("." not in item and "/" not in item) or "/" in alphabet.symbols or len(item) > 4096:
        return False
    return bool(
        _FILE_NAME.search(item) or (alphabet is PROTEIN and _PROTEIN_FILE_NAME.fullmatch(item))
    ) or os.path.isfile(item)


def _refuse_nucleotides(batch: Batch) -> None:
    head = batch.codes[:10_000].tobytes()
    if len(head) >= 1000 and len(head.translate(None, PROTEIN.encode("ACGTUN"))) <= 0.05 * len(head):
        raise InputError(
            f"the first {len(head):,} residues are nearly all A, C, G, T, U or N, but the model expects protein."
            " Choose a DNA model, or insist with --force-alphabet."
        )


def _checked(batches: Iterator[Batch], alphabet: Alphabet, force_alphabet: bool) -> Iterator[Batch]:
    if alphabet is PROTEIN and not force_alphabet and (first := next(batches, None)):
        _refuse_nucleotides(first)
        yield first
        del first
    yield from batches


def _read_file(path: str, alphabet: Alphabet, progress: Progress | None) -> Iterator[Batch]:
    with open_input(path, progress) as stream:
        head = stream.peek(1)
        refuse_foreign(head, "sequences")
        if head.startswith(shards.MAGIC):
            yield from shards.read_shard(stream, alphabet)
        elif is_flatfile(head):
            yield from read_objects(read_flatfile(stream), alphabet, path)
        else:
            refuse_pir(head)
            yield from read_fastx(stream, alphabet, path)


def read_inputs(
    inputs: Iterable[Any], alphabet: Alphabet, force_alphabet: bool = False, progress: Progress | None = None
) -> Iterator[Batch]:
    """Read each input: a path, a sequence object, a mapping from ids to sequences, or an iterable of either kind."""

    def files(paths: Iterable[Any]) -> Iterator[Batch]:
        for path in map(os.fspath, paths):
            with located("standard input" if path == "-" else path):
                yield from _checked(_read_file(path, alphabet, progress), alphabet, force_alphabet)

    def objects(records: Iterable[tuple[object, object]], own_ids: bool = True) -> Iterator[Batch]:
        return _checked(read_objects(records, alphabet, own_ids=own_ids), alphabet, force_alphabet)

    for source in shards.in_split_order(inputs):
        if isinstance(source, str | os.PathLike):
            if isinstance(source, str) and source.isalpha() and source.isupper() and not os.path.exists(source):
                raise InputError(f"{source[:50]}: no such file; in Python, to score a string itself, put it in a list")
            yield from files([source])
        elif is_one_sequence(source):
            yield from objects([(1, source)])
        elif isinstance(source, Mapping):
            yield from objects(source.items(), own_ids=False)
        elif hasattr(source, "readline") or hasattr(source, "columns") or not isinstance(source, Iterable):
            raise InputError(f"expected a path or an iterable of sequences, found {type(source).__name__}")
        else:
            for number, (are_paths, items) in enumerate(groupby(source, partial(_is_path, alphabet))):
                if number:
                    raise InputError("one list holds both file names and sequences; pass them as two arguments")
                yield from files(shards.in_split_order(items)) if are_paths else objects(enumerate(items, 1))


def coalesced(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join the small batches that many small files give, since every model pays some Python for every batch."""
    waiting: list[Batch] = []
    residues = records = 0
    for batch in batches:
        is_small = len(batch.codes) < BATCH_RESIDUES // 4 and batch.records < BATCH_RECORDS // 4 and not batch.shard
        if is_small:
            waiting.append(replace(batch, codes=batch.codes.copy()))  # without the reader's spare room
            residues, records = residues + len(batch.codes), records + batch.records
        if waiting and (not is_small or residues >= BATCH_RESIDUES or records >= BATCH_RECORDS):
            yield Batch.joined(waiting)
            waiting, residues, records = [], 0, 0
        if not is_small:
            yield batch
        del batch  # or it would stay in memory while the next one is read
    if waiting:
        yield Batch.joined(waiting) if len(waiting) > 1 else waiting[0]
