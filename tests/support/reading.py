"""Reading sequence files into plain lists of ids and codes."""

import io

import pytest

from seqhmm.formats.sequences import fastx, inputs
from seqhmm.formats.sequences.inputs import read_inputs
from seqhmm.sequences.alphabet import DNA

BOM = b"\xef\xbb\xbf"


def unpack(batches):
    return [
        (batch.names.ids[i], batch.codes[batch.offsets[i] : batch.offsets[i + 1]].tobytes())
        for batch in batches
        for i in range(len(batch.names.ids))
    ]


def read(path, alphabet=DNA):
    return unpack(read_inputs([path], alphabet, force_alphabet=True))


def encoded(records, alphabet=DNA):
    return [(name, alphabet.encode(sequence)) for name, sequence in records]


def read_in_chunks(content, chunk, alphabet=DNA):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fastx, "CHUNK", chunk)
        patch.setattr(fastx, "BATCH_RECORDS", 2)
        return unpack(fastx.read_fastx(io.BytesIO(content), alphabet, ""))


def use_small_batches(monkeypatch):
    """Make tasks meet a few records of a file at a time. Both limits must fall, or the batches are joined again."""
    monkeypatch.setattr(fastx, "CHUNK", 50)
    monkeypatch.setattr(fastx, "BATCH_RECORDS", 2)
    monkeypatch.setattr(inputs, "BATCH_RECORDS", 2)
