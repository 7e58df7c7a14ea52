"""What a file's name says."""

import os
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]
Destination = PathLike | BinaryIO

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


def _uncompressed_name(path: Destination) -> Path:
    name = Path(path if isinstance(path, str | os.PathLike) else "")
    return name.with_suffix("") if name.suffix.lower() in COMPRESSION_SUFFIXES else name


def stem(path: PathLike) -> str:
    """The name without folder, format and compression: `x` for `a/x.fa.gz`."""
    return _uncompressed_name(path).stem


def format_suffix(path: Destination) -> str:
    """The suffix that names the format, under any compression: `.tsv` for `x.TSV.gz`."""
    return _uncompressed_name(path).suffix.lower()
