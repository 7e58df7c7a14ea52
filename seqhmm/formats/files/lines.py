"""The lines of a text file, whichever system saved it."""

import io
from collections.abc import Iterator
from typing import BinaryIO

BYTE_ORDER_MARK = "\N{ZERO WIDTH NO-BREAK SPACE}"


def text_lines(stream: BinaryIO) -> Iterator[str]:
    """Yield lines that end in LF, and close the stream. Any may start with a byte-order mark, as in joined files."""
    with io.TextIOWrapper(stream, "utf-8", "replace") as lines:
        for line in lines:
            yield line.lstrip(BYTE_ORDER_MARK)
