"""Writing FASTA and FASTQ records as they came."""

import numpy as np

from seqhmm.kernels.constants import LETTERS_END, RECORD_END, RECORD_START
from seqhmm.kernels.text.records import copy_records
from seqhmm.kernels.text.scanning import AT, GREATER, WIDTH
from seqhmm.sequences.record_texts import RecordTexts


def _copied(records: RecordTexts, end: int, sign: int, lacks_a_line: np.ndarray) -> memoryview:
    starts = records.extents[:, RECORD_START].copy()
    stops = records.extents[:, end].copy()
    out = np.empty((stops - starts).sum() + len(b"\r\n") * lacks_a_line.sum() + WIDTH, np.uint8)
    size = copy_records(records.text, starts, stops, sign, lacks_a_line, out)
    return out[:size].data


def to_fasta(records: RecordTexts) -> memoryview:
    """Give the records' headers and letters, without any qualities."""
    return _copied(records, LETTERS_END, GREATER, lacks_a_line=np.zeros_like(records.is_empty))


def to_fastq(records: RecordTexts) -> memoryview:
    """Give whole FASTQ records. The tokenizer ends an empty one at its `+`, before its empty line of qualities."""
    return _copied(records, RECORD_END, AT, lacks_a_line=records.is_empty)
