"""pyhmmer's profiles, known without importing pyhmmer."""

import io
from typing import Any

from seqhmm.errors import located
from seqhmm.formats.models.hmmer.reader import read_hmmer


def is_pyhmmer_hmm(given: object) -> bool:
    """Tell whether this is a `pyhmmer.plan7.HMM`."""
    return any(kind.__module__ == "pyhmmer.plan7" and kind.__name__ == "HMM" for kind in type(given).__mro__)


def read_pyhmmer_hmm(hmm: Any) -> dict[str, Any]:
    """Give the arguments of a profile from a `pyhmmer.plan7.HMM`, by way of its text, so that it scores as its file."""
    text = io.BytesIO()
    hmm.write(text, binary=False)
    text.seek(0)
    with located("pyhmmer's HMM, as text"):
        (arguments,) = read_hmmer(text)
    return arguments
