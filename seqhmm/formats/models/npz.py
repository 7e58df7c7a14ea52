"""The binary form of models and libraries: a NumPy `.npz` file without pickles.

It holds `format`; `models`, UTF-8 JSON with one model file's worth of keys per model; and `emissions`, the emission
tables end to end. In the JSON each `emit` is the offset at which its table starts. In format 2, a state
with `shorter` set has a table that starts with the rows of all its shorter contexts.
"""

import io
import json
import math
import os
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from seqhmm.errors import ModelError, SeqhmmError
from seqhmm.formats.files.paths import Destination, PathLike
from seqhmm.formats.files.writing import open_output
from seqhmm.formats.models.toml import FIRST_FORMAT, check_document, check_format, describe, format_for
from seqhmm.models.emission_tables import shorter_rows, split_table, table_size
from seqhmm.models.general import GeneralModel
from seqhmm.sequences.alphabet import Alphabet, as_alphabet

MAGIC = b"PK\x03\x04"
MAX_BYTES = 1 << 33
MAX_MODELS = 1_000_000

_EMISSION_BYTES = 8
_HEADER_BYTES = 1024  # more than those of all members
_CHUNK = 1 << 20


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


def write_archive(models: Sequence[GeneralModel], path: Destination) -> None:
    """Write models into one archive."""
    documents = [describe(model) for model in models]
    tables = []
    offset = 0
    for document in documents:
        for state in _emitting_states(document):
            _, shorter = split_table(state["emit"], state.get("order", 0))
            if shorter is not None:
                state["shorter"] = True
            tables.append(state["emit"].ravel())
            state["emit"] = offset
            offset += len(tables[-1])
    text = np.frombuffer(json.dumps(documents).encode(), np.uint8)
    _check_size(_EMISSION_BYTES * offset + len(text) + _HEADER_BYTES)
    with open_output(path) as stream:
        np.savez(_Onward(stream), format=format_for(models), models=text, emissions=np.concatenate(tables))


def _read_member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Read an array whose header agrees with its size.

    NumPy would allocate whatever a header declares, and stop before the checksum if that is too little.
    """
    member = archive.getinfo(f"{name}.npy")
    with archive.open(member) as stream:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        declared = math.prod(shape) * dtype.itemsize
        held = member.file_size - stream.tell()
        if declared != held:
            raise ValueError(f"{name!r} declares {declared:,} bytes, but holds {held:,}")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


def _attach_tables(documents: Any, emissions: np.ndarray) -> None:
    """Replace each offset by its table."""
    if not isinstance(documents, list) or not documents or emissions.ndim != 1:
        raise ValueError("expected a list of models and one row of emissions")
    if len(documents) > MAX_MODELS:
        raise ModelError(f"the file holds {len(documents):,} models; the limit is {MAX_MODELS:,}")
    alphabets: dict[str, Alphabet] = {}  # shared, since one of thousands of symbols is large
    total = 0
    for document in documents:
        check_document(document)
        check_format(document.pop("format", FIRST_FORMAT))
        spelling = repr(document["alphabet"])
        if spelling not in alphabets:
            alphabets[spelling] = as_alphabet(document["alphabet"])
        alphabet = document["alphabet"] = alphabets[spelling]
        for state in _emitting_states(document):
            offset = state["emit"]
            size = table_size(alphabet, state.get("order", 0))
            if state.pop("shorter", False):
                size += shorter_rows(alphabet.size, state["order"]) * alphabet.size
            if type(offset) is not int or not 0 <= offset <= len(emissions) - size:
                raise ValueError(f"no table of {size:,} emissions starts at {str(offset)[:50]}")
            table = emissions[offset : offset + size]
            total += size
            state["emit"] = table.reshape(-1, alphabet.size) if state.get("order") else table
    _check_size(_EMISSION_BYTES * total)  # states may share a table here, but each gets a copy


def seekable(path: PathLike, stream: BinaryIO) -> PathLike | BinaryIO:
    """The file itself if it is a plain archive; else its content, from a pipe or a decompressor."""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            if file.read(len(MAGIC)) == MAGIC:
                return path
    content = io.BytesIO()
    while content.write(stream.read(_CHUNK)):
        _check_size(content.tell())
    return content


def read_archive(file: PathLike | BinaryIO) -> list[dict[str, Any]]:
    """Read the arguments of each model in the file."""
    try:
        with zipfile.ZipFile(file) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
            if "format.npy" not in archive.namelist():
                raise ModelError("this archive is not a seqhmm model file")
            check_format(_read_member(archive, "format").tolist())
            documents = json.loads(_read_member(archive, "models").tobytes())
            _attach_tables(documents, _read_member(archive, "emissions"))
    except (SeqhmmError, MemoryError):
        raise
    except Exception as error:  # zipfile, its decompressors and NumPy's header parser have no common base
        raise ModelError(f"the binary model file is damaged or truncated ({error})") from None
    return documents
