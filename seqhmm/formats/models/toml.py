"""Model files in TOML."""

import codecs
import re
import tomllib
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from seqhmm.errors import ModelError
from seqhmm.formats.files.paths import Destination
from seqhmm.formats.files.writing import open_output
from seqhmm.models.emission_tables import context_name, shorter_rows
from seqhmm.models.general import GeneralModel, check_keys

FIRST_FORMAT = 1
SHORTER_CONTEXTS_FORMAT = 2
FORMATS = (FIRST_FORMAT, SHORTER_CONTEXTS_FORMAT)
MAX_BYTES = 1 << 28
MAX_EMISSIONS = 1 << 23  # in a file to be written; more would pass MAX_BYTES

# tomllib takes memory by the square of the number of parts in a key.
_MAX_KEY_PARTS = 100
_DEEP_KEY = re.compile(
    rb"""\n[ \t\[]*+(?:(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){%d}""" % _MAX_KEY_PARTS
)


def builtin_models() -> dict[str, Path]:
    folder = Path(str(resources.files("seqhmm.models") / "builtin"))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def parse_toml(data: bytes) -> dict[str, Any]:
    """The arguments of the model that a file describes."""
    if len(data) > MAX_BYTES:
        raise ModelError(f"a TOML model is limited to {MAX_BYTES:,} bytes")
    if _DEEP_KEY.search(b"\n" + data.removeprefix(codecs.BOM_UTF8)):
        raise ModelError(f"a key has more than the limit of {_MAX_KEY_PARTS} dotted parts")
    try:
        document = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ModelError(f"not UTF-8 text (byte {error.start + 1}); save the model as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ModelError(f"not valid TOML: {error}") from None
    check_format(document.pop("format", FIRST_FORMAT))
    check_document(document)
    return document


def check_format(version: object) -> None:
    if version not in FORMATS:
        raise ModelError(f"format {version!r} is not known; this version of seqhmm reads up to format {FORMATS[-1]}")


def format_for(models: Iterable[GeneralModel]) -> int:
    """The oldest format that holds these models, so that as many releases as possible can read the file."""
    parts = (part for model in models for part in (model, model.null) if part)
    return SHORTER_CONTEXTS_FORMAT if any(part.has_shorter_contexts for part in parts) else FIRST_FORMAT


def check_document(document: Any) -> None:
    check_keys(document, ["alphabet", "begin", "states"], ["name", "null", "format"])


def _describe_states(model: GeneralModel) -> dict[str, Any]:
    names = [*(state.name for state in model.states), "end"]
    moves, bounds = model.edges.by_source(len(names) + 1)

    def row(source: int) -> dict[str, float]:
        targets, weights = (column[bounds[source] : bounds[source + 1]].tolist() for column in moves[1:])
        return {names[target]: weight for target, weight in zip(targets, weights, strict=True)}

    states: dict[str, dict[str, Any]] = {}
    for i, state in enumerate(model.states):
        table = states[state.name] = {} if state.label == state.name else {"label": state.label}
        if state.order:
            table["order"] = state.order
        if state.emit is not None:
            table["emit"] = state.all_rows
        table["next"] = row(i)
    return {"name": model.name, "begin": "stationary" if model.starts_stationary else row(len(names)), "states": states}


def describe(model: GeneralModel) -> dict[str, Any]:
    """The arguments that make the model again, with emissions as arrays (contexts, letters)."""
    for symbol in model.alphabet.symbols:
        if not isinstance(symbol, str | int):
            raise ModelError(f"a model file can hold only text and whole numbers as symbols, not {symbol!r}")
    document = {"alphabet": model.alphabet.name or list(model.alphabet.symbols), **_describe_states(model)}
    return document | {"null": _describe_states(model.null)} if model.null else document


def _inline(value: Any) -> str:
    """A value on one line. The library spreads tables and lists over many, which hides a model's rows."""
    import tomli_w

    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return repr(value) if isinstance(value, float) else tomli_w.dumps({"x": value}).removeprefix("x = ").rstrip("\n")


def _key(name: str) -> str:
    return name if name.isascii() and name.replace("_", "a").replace("-", "a").isalnum() else _inline(name)


def to_toml(model: GeneralModel) -> str:
    alphabet, document = model.alphabet, describe(model)
    lines = [f"format = {format_for([model])}"]
    for prefix, part in ("", document), ("null.", document.get("null")):
        if part is None:
            break
        lines += ["", "[null]"] if prefix else []
        lines += [f"{key} = {_inline(part[key])}" for key in ("name", "alphabet", "begin") if key in part]
        for name, state in part["states"].items():
            header, order = f"{prefix}states.{_key(name)}", state.get("order", 0)
            emit: np.ndarray | None = state.get("emit")
            if order:
                del state["emit"]
            elif emit is not None:
                state["emit"] = {
                    str(symbol): p for symbol, p in zip(alphabet.symbols, emit[0].tolist(), strict=True) if p
                }
            lines += ["", f"[{header}]", *(f"{key} = {_inline(value)}" for key, value in state.items())]
            if order and emit is not None:
                lines += ["", f"[{header}.emit]"]
                first = shorter_rows(alphabet.size, order + 1) - len(emit)
                lines += [f"{_key(context_name(alphabet, i))} = {row}" for i, row in enumerate(emit.tolist(), first)]
    return "\n".join(lines) + "\n"


def write_toml(model: GeneralModel, path: Destination) -> None:
    parts = [model, model.null] if model.null else [model]
    if sum(part.emission_count for part in parts) > MAX_EMISSIONS:
        raise ModelError(f"TOML is limited to {MAX_EMISSIONS:,} emission probabilities; save the model as .npz")
    text = to_toml(model).encode()
    if len(text) > MAX_BYTES:
        raise ModelError(f"TOML is limited to {MAX_BYTES:,} bytes; save the model as .npz")
    with open_output(path) as stream:
        stream.write(text)
