"""Sequences that are already Python objects."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from seqhmm.errors import InputError
from seqhmm.formats.sequences.fastx import report_dots
from seqhmm.kernels.constants import PLACEHOLDERS
from seqhmm.sequences import batch
from seqhmm.sequences.alphabet import Alphabet, Encoded, is_column, is_record
from seqhmm.sequences.batch import Batch, RecordIds, place
from seqhmm.sequences.strings import StringArray, offsets_of


def is_one_sequence(source: object) -> bool:
    """Whether an input is a single sequence, and not a path or a collection of sequences."""
    if isinstance(source, np.ndarray):
        return is_column(source) or (source.ndim == 1 and source.size > 0 and source.dtype.kind in "biuf")
    if hasattr(source, "columns"):  # a data frame has its columns as attributes, whatever their names
        return False
    return isinstance(source, bytes | bytearray) or hasattr(source, "reverse_complement") or is_record(source)


def _own_id(sequence: Any, default: object) -> object:
    """A record's `id`, or else its `name`."""
    if hasattr(sequence, "id"):
        return sequence.id
    name = getattr(sequence, "name", None) if is_record(sequence) else None
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else name or default


def _encoded(sequence: object, alphabet: Alphabet, number: int, identifier: object) -> Encoded:
    try:
        return alphabet.parse(sequence)
    except InputError as error:
        separator = "," if str(error).startswith("position") else ":"
        raise InputError(f"{place(number, str(identifier))}{separator} {error}") from None


def _encoded_together(held: list[Any], alphabet: Alphabet) -> bytes | None:
    """The codes of strings end to end, if each character is a residue. That spares short ones a call each."""
    if len(held) > 1 and alphabet.is_text and set(map(type, held)) in ({str}, {bytes}):
        text = held[0][:0].join(held)
        if _may_hold_placeholder(text):
            return None
        with suppress(InputError):  # to be raised again, with the record's name
            codes, _, dotted = alphabet.parse(text)
            if len(codes) == len(text) and not dotted and (alphabet.stop < 0 or alphabet.stop not in codes):
                return codes
    return None


def _may_hold_placeholder(text: Any) -> bool:
    # Those with blanks show in the length. Sequences are mostly in one case, so one letter of each rules them out.
    spell: Any = str if isinstance(text, str) else str.encode
    unspaced = (spell(words) for words in PLACEHOLDERS if " " not in words)
    return any(words[:1] in text and words[1:2] in text and words in text for words in unspaced)


def read_objects(
    records: Iterable[tuple[object, Any]], alphabet: Alphabet, file: str = "", own_ids: bool = False
) -> Iterator[Batch]:
    """Batch (id, sequence) pairs. With `own_ids`, a record's own id or name goes before the pair's."""
    ids: list[object] = []
    held: list[Any] = []
    first_record = 1
    size = dotted = 0

    def take_batch() -> Batch:
        """Empty `held` into a batch, or a chromosome would be in memory three times over."""
        nonlocal dotted
        gapped = np.zeros(len(held), bool)
        if (together := _encoded_together(held, alphabet)) is not None:
            codes, offsets = bytearray(together), offsets_of(held)
        else:
            for i, item in enumerate(held):
                encoded = item if type(item) is Encoded else _encoded(item, alphabet, first_record + i, ids[i])
                held[i] = encoded.codes
                gapped[i] = encoded.gapped
                dotted += encoded.dotted
            codes, offsets = bytearray().join(held), offsets_of(held) // alphabet.dtype.itemsize
        held.clear()
        names = RecordIds.of_file(StringArray.of(map(str, ids)), file, first_record)
        return Batch(np.frombuffer(codes, alphabet.dtype), offsets, names, gapped)

    for identifier, sequence in records:
        if type(sequence) is str or type(sequence) is bytes:
            size += len(sequence)
        else:  # it cannot wait, since its owner may change it
            identifier = _own_id(sequence, identifier) if own_ids else identifier
            sequence = _encoded(sequence, alphabet, first_record + len(ids), identifier)
            size += len(sequence.codes)
        ids.append(identifier)
        held.append(sequence)
        if size >= batch.BATCH_RESIDUES or len(ids) == batch.BATCH_RECORDS:
            del sequence
            yield take_batch()
            first_record, size, ids = first_record + len(ids), 0, []
    if ids:
        yield take_batch()
    if dotted:
        report_dots(dotted, alphabet, file)
