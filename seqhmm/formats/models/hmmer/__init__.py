"""HMMER3 text files: formats 3/a to 3/f are read, and 3/f is written."""

from seqhmm.formats.models.hmmer.objects import is_pyhmmer_hmm, read_pyhmmer_hmm
from seqhmm.formats.models.hmmer.reader import read_hmmer
from seqhmm.formats.models.hmmer.writer import write_hmmer

__all__ = ["is_pyhmmer_hmm", "read_hmmer", "read_pyhmmer_hmm", "write_hmmer"]
