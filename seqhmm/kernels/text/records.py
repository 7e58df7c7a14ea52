"""Copying FASTA and FASTQ records out of the text in which the tokenizer found them."""

import numpy as np

from seqhmm.kernels.compiler.jit import kernel
from seqhmm.kernels.compiler.simd import get, put
from seqhmm.kernels.text.scanning import CR, append


@kernel
def copy_records(
    text: np.ndarray, starts: np.ndarray, stops: np.ndarray, sign: int, lacks_a_line: np.ndarray, out: np.ndarray
) -> int:
    """Put records end to end in `out`, each with `sign` as its first byte, and return their size."""
    filled = 0
    for record in range(len(starts)):
        put(out, filled, sign)
        filled = append(text, starts[record] + 1, stops[record], out, filled + 1)
        if lacks_a_line[record]:
            line_break = 2 if get(text, stops[record] - 2) == CR else 1
            filled = append(text, stops[record] - line_break, stops[record], out, filled)
    return filled
