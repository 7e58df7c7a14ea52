"""Finding and reading models, one or many."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, overload

from seqhmm.api.hmm import HMM
from seqhmm.api.profile import Profile
from seqhmm.errors import ModelError, SeqhmmError, located, unknown
from seqhmm.formats.files.foreign import HMMER3, kind_of, refuse_foreign, unknown_kind
from seqhmm.formats.files.paths import COMPRESSION_SUFFIXES, PathLike, format_suffix, stem
from seqhmm.formats.files.reading import open_input
from seqhmm.formats.models import hmmer, npz, toml
from seqhmm.formats.models.npz import MAX_MODELS
from seqhmm.formats.output_formats import Content, choose_output
from seqhmm.sequences.strings import distinct_names
from seqhmm.support.memo import Memoized

SUFFIXES = (".toml", ".npz", ".hmm")
_PRESSED_SUFFIXES = (".h3m", ".h3f", ".h3i", ".h3p")
_BACKUP = re.compile(r"(~|\.bak|\.old|\.orig)$", re.IGNORECASE)
_MOST_SKIPPED_NAMES = 10
_TOML_LINE = re.compile(rb"""(?m)^(?:\xef\xbb\xbf)?[ \t]*+(?:\[states|[\w"'-][\w"'. \t-]*+=)""")

_log = logging.getLogger("seqhmm")

Model = HMM | Profile


class Library(Sequence[Model], Memoized):
    """Models of one alphabet, in order, to be scored in one pass. Index it by position or by name.

    Attributes:
        names: What the `model` column shows. A name's second holder is `name#2`, and so on.
    """

    def __init__(self, models: Iterable[Model]) -> None:
        self._models = tuple(models)
        if not 1 <= len(self._models) <= MAX_MODELS:
            raise ModelError(f"a library holds from 1 to {MAX_MODELS:,} models, not {len(self._models):,}")
        first = self._models[0]
        self.alphabet = first.alphabet
        for model in self._models:
            model.alphabet.check_same(model.name, self.alphabet, first.name)
        self.names = tuple(distinct_names([model.name for model in self._models]))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self._models)

    def __contains__(self, item: object) -> bool:
        return item in (self._positions if isinstance(item, str) else self._models)

    def __iter__(self) -> Iterator[Model]:
        return iter(self._models)

    @overload
    def __getitem__(self, key: int | str) -> Model: ...
    @overload
    def __getitem__(self, key: slice) -> "Library": ...
    def __getitem__(self, key: int | str | slice) -> "Model | Library":
        if isinstance(key, str):
            if key not in self._positions:
                raise KeyError(unknown("model", key, self.names))
            key = self._positions[key]
        return Library(self._models[key]) if isinstance(key, slice) else self._models[key]

    def __repr__(self) -> str:
        return f"<Library of {len(self):,} model{'s' * (len(self) > 1)}, {self.alphabet}>"

    def save(self, path: PathLike) -> None:
        """Write all the models to one binary file, whose name must end in `.npz`."""
        if format_suffix(path) != ".npz":
            raise ModelError(f"{path}: a library is saved as .npz")
        choose_output(path, Content.MODEL).write(general_models(self))


Models = Model | Library | PathLike | Iterable[Model | Library | PathLike]


def _read_file(path: PathLike) -> list[Model]:
    with open_input(path) as stream:
        head = stream.peek(1)
        refuse_foreign(head, "model")
        if not head.strip():
            raise ModelError("the file is empty")
        if kind_of(head) is HMMER3:
            return [Profile(**arguments) for arguments in hmmer.read_hmmer(stream)]
        if head.startswith(npz.MAGIC):
            documents = npz.read_archive(npz.seekable(path, stream))
        elif _TOML_LINE.search(text := stream.read(toml.MAX_BYTES + 1)):
            documents = [toml.parse_toml(text)]
        else:
            raise ModelError(unknown_kind(head, "model"))
    models: list[Model] = []
    for number, document in enumerate(documents, 1):
        with located(f"model {number}" if len(documents) > 1 else None):
            models.append(HMM(**{"name": stem(path), **document}))
    return models


def _is_model_file(file: Path, skip: Callable[[str], object]) -> bool:
    """Whether an entry of a folder is to be read. `skip` is told of one that is not, yet may hold models."""
    is_named_as_model = format_suffix(file) in SUFFIXES
    if file.is_dir():
        skip(f"{file.name} (a folder)")
        return False
    if file.suffix in _PRESSED_SUFFIXES:
        has_source = any(file.with_name(file.stem + suffix).exists() for suffix in ("", *COMPRESSION_SUFFIXES))
        return not has_source  # reading it then says how to convert it
    if not file.is_file():  # a pipe can be opened only once
        return is_named_as_model
    try:
        with open_input(file) as stream:
            head = stream.peek(1)
    except SeqhmmError as error:
        if not is_named_as_model:
            skip(f"{file.name} ({error})")
        return is_named_as_model
    if is_named_as_model:
        if not head.strip():
            skip(f"{file.name} (empty)")
        return bool(head.strip())
    kind = kind_of(head)
    if not kind or not kind.holds_models:
        return False
    if _BACKUP.search(file.name):
        skip(f"{file.name} (a backup)")
        return False
    if "model" not in kind.suits:
        skip(f"{file.name} ({kind.name})")
        return False
    return True


def _folder_files(folder: PathLike, warn: bool) -> list[PathLike]:
    """The model files in a folder, told by suffix or by content, in the order of their names."""
    skipped: list[str] = []
    entries = [entry for entry in sorted(Path(folder).iterdir()) if not entry.name.startswith(".")]
    files: list[PathLike] = [entry for entry in entries if _is_model_file(entry, skipped.append)]
    listed = ", ".join(skipped[:_MOST_SKIPPED_NAMES])
    if len(skipped) > _MOST_SKIPPED_NAMES:
        listed += f" and {len(skipped) - _MOST_SKIPPED_NAMES:,} more"
    if not files:
        remark = f"; skipped {listed}" if skipped else ""
        raise ModelError(f"{folder}: the folder holds no file with a TOML, .npz or HMMER3 model{remark}")
    if skipped and warn:
        _log.warning("warning: %s: no models were read from %s", folder, listed)
    return files


def _files(source: PathLike, warn: bool = False) -> list[PathLike]:
    builtin = toml.builtin_models()
    path = builtin.get(source, source) if isinstance(source, str) else source
    if warn and source in builtin and os.path.exists(source):
        _log.warning("warning: %s is the built-in model; write ./%s for the file or folder here", source, source)
    if os.path.isdir(path):
        return _folder_files(path, warn)
    if path == "-" or os.path.exists(path):
        return [path]
    if os.path.exists(pressed := f"{path}.h3m"):
        raise ModelError(
            f"{source}: only the pressed files of this library are here;"
            f" make its text with `hmmconvert {pressed} > {source}`"
        )
    if isinstance(source, str) and "," in source:
        return [file for part in source.split(",") for file in _files(part, warn)]
    raise ModelError(f"{source}: no such file, and {unknown('built-in model', os.fspath(source), builtin)}")


def model_files(*given: object) -> Iterator[PathLike]:
    """The files that these model arguments stand for, those in folders and comma lists too."""
    for item in given:
        if isinstance(item, list | tuple):
            yield from model_files(*item)
        elif isinstance(item, str | os.PathLike):
            with suppress(ModelError):  # a word such as `background`, or a mistake that loading reports
                yield from _files(item)


def _read_located(path: PathLike) -> list[Model]:
    try:
        return _read_file(path)
    except SeqhmmError as error:  # also what opening any file can raise
        raise ModelError(f"{path}: {error}", path=path, line=error.line, record=error.record) from None


def load(source: PathLike) -> Any:
    """Read a built-in model, a model file, a HMMER3 file, a folder of them, or several of these joined by commas.

    One model comes back as it is; several, or a folder, as a `Library`.

    >>> round(load("splice").log_prob("CTTCATGTGAAAGCAGACGTAAGTCA"), 6)
    -40.447426
    >>> load("cpg-plus,cpg-minus").names
    ('cpg-plus', 'cpg-minus')
    """
    models = [model for file in _files(source, warn=True) for model in _read_located(file)]
    is_folder = os.path.isdir(source) and source not in toml.builtin_models()
    with located(source):
        return models[0] if len(models) == 1 and not is_folder else Library(models)


def as_library(given: Models) -> Library:
    if isinstance(given, str | os.PathLike):
        given = load(given)
    if isinstance(given, Library):
        return given
    if isinstance(given, Model):
        return Library([given])
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise ModelError(f"expected a model, a name, a path or a list of them, found {type(given).__name__}")
    return Library(model for item in given for model in ([item] if isinstance(item, Model) else as_library(item)))


def general_models(library: Library) -> list[HMM]:
    """The models of a library that is to be saved, which profiles cannot be."""
    general = [model for model in library if isinstance(model, HMM)]
    if len(general) < len(library):
        raise ModelError("profiles cannot be saved; keep their HMMER3 file")
    return general


def one_general_model(given: Models, task: str) -> HMM:
    library = as_library(given)
    if len(library) > 1 or not isinstance(model := library[0], HMM):
        raise ModelError(f"{task} needs one general model, not {library if len(library) > 1 else library[0]!r}")
    return model
