"""The sequence files that a folder stands for."""

import logging
import os
from collections.abc import Iterable, Iterator

from seqhmm.errors import InputError
from seqhmm.formats.files.paths import FASTA_SUFFIXES, FASTQ_SUFFIXES, PathLike, format_suffix

_FLAT_FILE_SUFFIXES = ".gb", ".gbk", ".gbff", ".genbank", ".gp", ".gpff", ".embl"
_SUFFIXES = frozenset([*FASTA_SUFFIXES, *FASTQ_SUFFIXES, *_FLAT_FILE_SUFFIXES, ".shard"])
_INDEX_SUFFIXES = ".fai", ".gzi", ".ssi"  # left out without a word
_MOST_SKIPPED_NAMES = 10

_log = logging.getLogger("seqhmm")


def _entries(folder: PathLike) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}", path=os.fspath(folder)) from None
    return [os.path.join(folder, name) for name in names if not name.startswith(".")]


def _is_sequence_file(path: str) -> bool:
    return format_suffix(path) in _SUFFIXES and not os.path.isdir(path)


def sequence_files(folder: PathLike) -> list[str]:
    """List the files that their suffixes show to hold sequences, by name. Hidden files and subfolders are left out."""
    return list(filter(_is_sequence_file, _entries(folder)))


def _report_skipped(folder: PathLike, files: list[str]) -> None:
    others = sorted(set(_entries(folder)) - set(files))
    skipped = [os.path.basename(path) for path in others if format_suffix(path) not in _INDEX_SUFFIXES]
    listed = ", ".join(skipped[:_MOST_SKIPPED_NAMES])
    if len(skipped) > _MOST_SKIPPED_NAMES:
        listed += f" and {len(skipped) - _MOST_SKIPPED_NAMES:,} more"
    if not files:
        problem = "the folder holds no file that is named as FASTA, FASTQ, GenBank or EMBL"
        raise InputError(f"{folder}: {problem}{f'; skipped {listed}' if skipped else ''}", path=os.fspath(folder))
    if skipped:
        _log.warning("warning: %s: no sequences were read from %s", folder, listed)


def without_folders(paths: Iterable[PathLike]) -> Iterator[str]:
    """Yield the paths, with each folder's sequence files in its place. Warn of what else a folder holds."""
    for given in paths:
        path = os.fspath(given)
        if path != "-" and os.path.isdir(path):
            files = sequence_files(path)
            _report_skipped(path, files)
            yield from files
        else:
            yield path
