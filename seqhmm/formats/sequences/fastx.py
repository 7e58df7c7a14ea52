"""FASTA and FASTQ: feed the tokenizer, cut its output into batches, and explain its faults."""

import io
import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from seqhmm.errors import InputError
from seqhmm.kernels.text import fastx
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.sequences.batch import BATCH_RECORDS, BATCH_RESIDUES, Batch, RecordIds, place
from seqhmm.sequences.strings import StringArray

CHUNK = 1 << 18  # bytes read at a time; they and their codes stay in the cache
LINE = 60  # residues, when writing
MAX_ID = 1 << 20

# Pages cost nothing until they are written, so a long record is given room for any human chromosome at once.
_LONG_RECORD = 1 << 28
_SLACK = 2 * fastx.WIDTH + fastx.MAX_UNREAD
_BATCH_ROOM = BATCH_RESIDUES + 2 * (CHUNK + _SLACK)

_ALIGNMENT_NAME = re.compile(r"\.(a2m|a3m|afa|aln)(\.(gz|bgz|bz2|xz|zst))?$", re.IGNORECASE)
_PIR_RECORD = re.compile(rb"^>(?:[PFD]1|[DR][LC]|N[13]|XX);.*\n(?P<title>[^>\n].*|)\n(?P<rest>[^>]+)(?P<next>>?)", re.M)
_DELETE = 0x7F
_MAX_PADDING = 4096  # more control bytes than fill a disk block are what an unfinished download leaves

_log = logging.getLogger("seqhmm")


def _check_fits_a_file(alphabet: Alphabet) -> None:
    if alphabet.dtype != np.uint8:
        raise InputError(f"the alphabet has {alphabet.size:,} symbols; the limit in sequence files is {fastx.GAP - 1}")
    if not alphabet.is_text or {">", "\n", "\r"} & set(alphabet.symbols):
        raise InputError(f"a sequence file cannot hold {alphabet}: it needs one character other than '>' per symbol")


@lru_cache(maxsize=8)
def _letters(alphabet: Alphabet) -> fastx.Letters:
    _check_fits_a_file(alphabet)
    characters = {ord(character): code for character, code in alphabet.characters.items()}
    fold = 0x20 if alphabet.name else 0
    expected, codes = np.arange(32, dtype=np.uint8) ^ 1, np.zeros(32, np.uint8)  # no byte matches these
    for point, code in characters.items():
        is_common = chr(point).islower() if fold else code < alphabet.size
        if 32 < point < 128 and is_common:
            expected[point & 31], codes[point & 31] = point, code
    return fastx.Letters(
        ascii=np.array([characters.get(point, fastx.FOREIGN) for point in range(128)], np.uint8),
        others=np.array([item for item in characters.items() if item[0] >= 128], np.int64),
        fold=np.uint8(fold),
        expected=expected,
        codes=codes,
        stop=alphabet.stop,
        any=alphabet.any,
        dot=alphabet.dot,
    )


def refuse_pir(head: bytes) -> None:
    """Refuse NBRF/PIR, whose title lines would pass for letters. A FASTA id can start like PIR's: `>P1;size=9`."""
    record = _PIR_RECORD.search(b"\n".join(head.removeprefix(b"\xef\xbb\xbf").splitlines()))
    if not record:
        return
    title = record["title"].strip()
    letters = record["rest"].strip()
    if not letters or (b"*" not in letters and (record["next"] or len(letters) < len(head) // 2)):
        return
    first_line = letters.splitlines()[0].strip()
    has_words = re.search(rb"[^A-Za-z*.-]", title) or (first_line.isupper() and not title.isupper())
    if has_words or len(title) < len(first_line):  # wrapped letters never start with a short line
        raise InputError(
            "the file is in NBRF/PIR format, which seqhmm does not read; convert it to FASTA, as with"
            " Bio.SeqIO.convert('in.pir', 'pir', 'out.fa', 'fasta')"
        )


class _Unpadded:
    """A stream without the control bytes at its very end, such as a C string's NUL or DOS's Ctrl-Z."""

    def __init__(self, stream: io.BufferedIOBase, alphabet: Alphabet) -> None:
        self._stream = stream
        self._ahead = io.BytesIO()
        invisible = map(chr, [*range(fastx.SPACE + 1), _DELETE])
        self._invisible = "".join(set(invisible) - set(alphabet.symbols)).encode()
        self.dropped = 0

    def _padding(self, text: bytes) -> int:
        """The size of the text's invisible end, if that holds more than blanks."""
        end = text[len(text.rstrip(self._invisible)) :]
        return len(end) if end.strip() else 0

    def readinto(self, buffer: memoryview) -> int:
        if size := self._ahead.readinto(buffer):
            return size
        size = self._stream.readinto(buffer)
        last = bytes(buffer[:size][-fastx.WIDTH :])
        if last.strip() and not self._padding(last):
            return size
        text = bytes(buffer[:size])
        while (padding := self._padding(text)) and (more := self._stream.read(padding)):
            text += more
        self.dropped += padding
        self._ahead = io.BytesIO(text[: len(text) - padding])
        return self._ahead.readinto(buffer)


class _Reader:
    """The tokenizer's state and output, for one file."""

    def __init__(self, alphabet: Alphabet, file: str) -> None:
        self.alphabet = alphabet
        self.file = file
        self.letters = _letters(alphabet)
        if _ALIGNMENT_NAME.search(file):
            self.letters = self.letters._replace(dot=fastx.GAP)
        self.states = np.zeros(1, fastx.STATE)
        self.state = self.states[0]
        self.first_record = 1
        records = BATCH_RECORDS + CHUNK // 2 + _SLACK  # a record takes at least two bytes
        self.out = fastx.Output(
            codes=np.empty(_BATCH_ROOM, np.uint8),
            offsets=np.empty(records, np.int64),
            ids=np.empty(_BATCH_ROOM + MAX_ID, np.uint8),
            id_offsets=np.empty(records, np.int64),
            gaps=np.empty(records, np.bool_),
        )
        self.out.offsets[0] = self.out.id_offsets[0] = 0

    def feed(self, text: np.ndarray, size: int, last: bool) -> int:
        used = int(self.state["residues"])
        if used + size + _SLACK > len(self.out.codes):
            codes = np.empty(max(_LONG_RECORD, 2 * used), np.uint8)
            codes[:used] = self.out.codes[:used]
            self.out = self.out._replace(codes=codes)
        reached = fastx.tokenize(text, size, last, self.letters, self.states, self.out)
        if self.state["outcome"] or self.state["id_bytes"] - self.out.id_offsets[self.state["records"]] > MAX_ID:
            raise InputError(self._explain(text[reached : min(size, reached + 40)].tobytes()))
        return reached

    def is_full(self) -> bool:
        size = max(self.state["residues"], self.state["id_bytes"])
        return size >= BATCH_RESIDUES or self.state["records"] >= BATCH_RECORDS

    def take_batch(self) -> Batch:
        """Hand over the finished records; the open one moves to fresh arrays."""
        old, state, records = self.out, self.state, int(self.state["records"])
        residues, id_bytes = old.offsets[records], old.id_offsets[records]
        ids = StringArray(old.ids[:id_bytes].tobytes(), old.id_offsets[: records + 1].copy())
        if not ids.data.isascii():
            ids = StringArray.of(ids)
        offsets, gapped = old.offsets[: records + 1].copy(), old.gaps[:records].copy()
        batch = Batch(old.codes[:residues], offsets, RecordIds.of_file(ids, self.file, self.first_record), gapped)
        self.out = old._replace(codes=np.empty(_BATCH_ROOM, np.uint8))
        for field, source, target, taken in (
            ("residues", old.codes, self.out.codes, residues),
            ("id_bytes", old.ids, old.ids, id_bytes),
        ):
            target[: state[field] - taken] = source[taken : state[field]]
            state[field] -= taken
        self.first_record += records
        state["records"] = 0
        return batch

    def _explain(self, ahead: bytes) -> str:
        state, records = self.state, int(self.state["records"])
        line = f"line {max(state['line_feeds'], state['returns']) + 1}"
        text = ahead.decode(errors="surrogateescape")
        identifier = self.out.ids[self.out.id_offsets[records] : state["id_bytes"]].tobytes()
        record = place(self.first_record + records, identifier.decode(errors="backslashreplace"))
        length = state["residues"] - self.out.offsets[records]
        if state["dashes"]:
            length -= state["dots"]
        match state["outcome"]:
            case fastx.NO_HEADER:
                found = ahead.splitlines()[0].decode(errors="replace")
                before = self.first_record + records - 1
                after = f", after record {before}" if before else ""
                return f"{line}{after}: expected a header starting with '>' (FASTA) or '@' (FASTQ), found {found!r}"
            case fastx.FOREIGN_LETTER if text[0] == "@" and state["section"] == fastx.FASTQ:
                return f"{line}, {record}: found '@' before the record's '+' line and qualities"
            case fastx.FOREIGN_LETTER:
                return f"{line}, {record}, position {length + 1}: {self.alphabet.complaint(text[0])}"
            case fastx.HASH_IN_RECORD:
                return f"line {state['hash_line']}, {record}, position {length + 1}: {self.alphabet.complaint('#')}"
            case fastx.OTHER_ID:
                return f"{line}, {record}: the '+' line names another id than the header"
            case fastx.TOO_MANY_QUALITIES:
                return f"{line}, {record}: the number of qualities differs from the {length} letters"
            case fastx.SWALLOWED_RECORD:
                return (
                    f"{line}, {record}: its qualities seem too few, as their uneven lines hold what reads as a record"
                )
            case fastx.CUT_SHORT:
                return f"{record}: the file ends before the record's qualities do; it may be truncated"
        return f"{line}, {record}: the id is longer than the limit of {MAX_ID:,} bytes"


def read_fastx(stream: io.BufferedIOBase, alphabet: Alphabet, file: str) -> Iterator[Batch]:
    """Stream the records of a FASTA or FASTQ file. Memory is one batch, which is at least one whole record."""
    reader = _Reader(alphabet, file)
    content = _Unpadded(stream, alphabet)
    text = np.zeros(CHUNK + _SLACK, np.uint8)
    kept, last = 0, False
    while not last:
        size = kept + content.readinto(text[kept : kept + CHUNK].data)
        if last := size == kept:
            text[size] = fastx.LF
            size += 1
        reached = reader.feed(text, size, last)
        kept = size - reached
        text[:kept] = text[reached:size]
        if reader.state["records"] and (last or reader.is_full()):
            yield reader.take_batch()
    if content.dropped > _MAX_PADDING:
        if reader.first_record == 1:
            raise InputError(f"the file holds no record, but {content.dropped:,} control bytes; was it fully written?")
        _log.warning("%s ends in %s control bytes; was it fully written?", file, f"{content.dropped:,}")
    if reader.state["dotted_records"]:
        report_dots(int(reader.state["dotted_records"]), alphabet, file)


def report_dots(records: int, alphabet: Alphabet, file: str) -> None:
    """Say that so many records had `.` read as a residue."""
    meaning = {"protein": "a stop", "dna": "N", "rna": "N"}.get(alphabet.name, "any symbol")
    count = "1 record" if records == 1 else f"{records:,} records"
    message = f"'.' was read as {meaning} in {count}; it is a gap only beside '-', or in .a2m, .a3m, .afa or .aln files"
    _log.warning("%s", f"{file}: {message}" if file else message)


def write_fasta(stream: BinaryIO, batch: Batch, alphabet: Alphabet) -> None:
    """Write a batch without ambiguity codes."""
    _check_fits_a_file(alphabet)
    symbols, at_once = list(map(str, alphabet.symbols)), LINE << 12
    for name, (start, stop) in zip(batch.names.ids, pairwise(batch.offsets.tolist()), strict=True):
        stream.write(f">{name}\n".encode())
        for first in range(start, stop, at_once):
            text = str(batch.codes.data[first : min(first + at_once, stop)], "latin-1").translate(symbols)
            stream.write("".join([text[i : i + LINE] + "\n" for i in range(0, len(text), LINE)]).encode())
