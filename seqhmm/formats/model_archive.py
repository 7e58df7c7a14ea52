"""The binary form of models and libraries: a NumPy `.npz` file without pickles.

It holds `format`; `models`, UTF-8 JSON with one model file's worth of keys per model; and `emissions`, the emission
tables end to end. In the JSON each `emit` is the offset at which its table starts.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from seqhmm.alphabet import as_alphabet
from seqhmm.errors import ModelError, SeqhmmError
from seqhmm.formats.files import Destination, PathLike, open_output
from seqhmm.formats.model_file import check_document, describe
from seqhmm.models.definition import Definition
from seqhmm.models.emission_tables import table_size

FORMAT = 1
MAGIC = b"PK\x03\x04"
MAX_BYTES = 1 << 33


class _Onward(io.RawIOBase):
    """A stream that cannot seek. Compressors claim that they can, and zipfile would go back to mend its headers."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, data: Any) -> int:
        return self._stream.write(data)


def _emitting_states(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for part in filter(None, (document, document.get("null"))):
        yield from (state for state in part["states"].values() if "emit" in state)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ModelError(f"the models take {size:,} bytes; the limit for one file is {MAX_BYTES:,}")


def write_archive(models: Sequence[Definition], path: Destination) -> None:
    documents = [describe(model) for model in models]
    tables, offset = [], 0
    for document in documents:
        for state in _emitting_states(document):
            tables.append(state["emit"].ravel())
            state["emit"], offset = offset, offset + len(tables[-1])
    text = np.frombuffer(json.dumps(documents).encode(), np.uint8)
    _check_size(8 * offset + len(text) + 1024)
    with open_output(path) as stream:
        np.savez(_Onward(stream), format=FORMAT, models=text, emissions=np.concatenate(tables))


def read_archive(file: PathLike | BinaryIO) -> list[dict[str, Any]]:
    """The arguments of each model in the file."""
    try:
        with np.load(file, allow_pickle=False) as archive:
            _check_size(sum(member.file_size for member in archive.zip.infolist()))
            if "format" not in archive:
                raise ModelError("this archive is not a seqhmm model file")
            if (version := archive["format"].tolist()) != FORMAT:
                raise ModelError(f"binary format {version!r} is not known; this version of seqhmm reads {FORMAT}")
            documents, emissions = json.loads(archive["models"].tobytes()), archive["emissions"]
        for document in documents:
            check_document(document)
            alphabet = document["alphabet"] = as_alphabet(document["alphabet"])
            for state in _emitting_states(document):
                table = emissions[state["emit"] :][: table_size(alphabet, state.get("order", 0))]
                state["emit"] = table.reshape(-1, alphabet.size) if state.get("order") else table
    except SeqhmmError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
    ) as error:
        raise ModelError(f"the binary model file is damaged or truncated ({error})") from None
    return documents
