"""Sequences that are already Python objects."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from seqhmm import sequences
from seqhmm.alphabet import Alphabet
from seqhmm.errors import InputError
from seqhmm.sequences import Batch, Names, place
from seqhmm.strings import Strings, offsets_of


class _Encoded(NamedTuple):
    codes: bytes
    gapped: bool


def _encoded(sequence: object, alphabet: Alphabet, number: int, identifier: object) -> _Encoded:
    try:
        codes = alphabet.encode(sequence)
    except InputError as error:
        separator = "," if str(error).startswith("position") else ":"
        raise InputError(f"{place(number, str(identifier))}{separator} {error}") from None
    return _Encoded(codes, alphabet.dropped_gaps(sequence, codes))


def _encoded_together(held: list[Any], alphabet: Alphabet) -> bytes | None:
    """The codes of strings end to end, if each character is a residue. That spares short ones a call each."""
    if len(held) > 1 and alphabet.is_text and set(map(type, held)) in ({str}, {bytes}):
        text = held[0][:0].join(held)
        with suppress(InputError):  # to be raised again, with the record's name
            codes = alphabet.encode(text)
            if len(codes) == len(text) and (alphabet.stop < 0 or alphabet.stop not in codes):
                return codes
    return None


def _batch(ids: list[object], held: list[Any], alphabet: Alphabet, file: str, first_record: int) -> Batch:
    """Empties `held`, or a chromosome would be in memory three times over."""
    gapped = np.zeros(len(held), bool)
    if (together := _encoded_together(held, alphabet)) is not None:
        codes, offsets = bytearray(together), offsets_of(held)
    else:
        for i, item in enumerate(held):
            held[i], gapped[i] = item if type(item) is _Encoded else _encoded(item, alphabet, first_record + i, ids[i])
        codes, offsets = bytearray().join(held), offsets_of(held) // alphabet.dtype.itemsize
    held.clear()
    names = Names.of_file(Strings.of(map(str, ids)), file, first_record)
    return Batch(np.frombuffer(codes, alphabet.dtype), offsets, names, gapped)


def read_objects(
    records: Iterable[tuple[object, Any]], alphabet: Alphabet, file: str = "", own_ids: bool = False
) -> Iterator[Batch]:
    """Batch (id, sequence) pairs. With `own_ids`, a sequence's attribute `id` goes before the pair's."""
    ids: list[object] = []
    held: list[Any] = []
    first_record, size = 1, 0
    for identifier, sequence in records:
        if type(sequence) is str or type(sequence) is bytes:
            size += len(sequence)
        else:  # it cannot wait, since its owner may change it
            identifier = getattr(sequence, "id", identifier) if own_ids else identifier
            sequence = _encoded(sequence, alphabet, first_record + len(ids), identifier)
            size += len(sequence.codes)
        ids.append(identifier)
        held.append(sequence)
        if size >= sequences.BATCH_RESIDUES or len(ids) == sequences.BATCH_RECORDS:
            del sequence
            yield _batch(ids, held, alphabet, file, first_record)
            first_record, size, ids = first_record + len(ids), 0, []
    if ids:
        yield _batch(ids, held, alphabet, file, first_record)
