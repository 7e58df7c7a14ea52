"""What `seqhmm show` shows."""

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.api.library import Library, Model, Models, as_library, general_models, one_general_model, profiles_of
from seqhmm.api.model_files import model_files
from seqhmm.errors import ModelError, OptionError, located
from seqhmm.formats.files.paths import Destination
from seqhmm.formats.files.writing import refuse_overwriting
from seqhmm.formats.models import summary, toml
from seqhmm.formats.output_formats import NPZ, Content, choose_output
from seqhmm.formats.tables.table import Rows
from seqhmm.sequences.strings import DictionaryColumn


def _builtin_list() -> str:
    """List each built-in model with the comment that heads its file."""
    lines = []
    for name, path in sorted(toml.builtin_models().items()):
        heading = path.read_text("utf-8").splitlines()[0].removeprefix("# ")
        lines.append(f"{name:<12}{heading}\n")
    return "".join(lines)


def _forward_table(model: HMM, sequence: object) -> Rows:
    with located("--forward"):
        matrix = model.forward(sequence)
    positions = np.array([matrix[state] for state in matrix.rows]).T
    return {"state": DictionaryColumn.of(matrix.rows), **{str(i): column for i, column in enumerate(positions)}}


def _library_list(library: Library) -> str:
    def row(name: str, model: Model) -> list[str]:
        if isinstance(model, HMM):
            return [name, f"states: {len(model.states):,}", f"order: {model.order}", ""]
        return [name, f"nodes: {model.nodes:,}", model.accession, model.description]

    noun = "models" if len(library) > 1 else "model"
    heading = f"{len(library):,} {noun} for {library.alphabet}\n\n"
    return heading + summary.aligned(list(map(row, library.names, library)))


def _overview(library: Library) -> str:
    model = library[0]
    if len(library) == 1 and isinstance(model, HMM):
        return summary.model_text(model)
    return _library_list(library)


def show(
    model: Models | None = None, *, forward: object = None, output: Destination = "-", format: str | None = None
) -> None:
    """Write the list of built-in models, a model's summary, or with `forward` its Forward matrix for that sequence.

    An `output` that ends in `.svg` or `.dot` gets the state diagram, or `.svg` a profile's logo, and one in `.toml`,
    `.npz` or `.hmm` the model itself. `format` names the format of an output whose name says none.
    """
    refuse_overwriting(output, model_files(model))
    contents = (
        [Content.OVERVIEW, Content.DIAGRAM, Content.MODEL, Content.PROFILES] if forward is None else [Content.MATRIX]
    )
    destination = choose_output(output, *contents, name=format)
    holds = destination.format.holds
    if Content.OVERVIEW in holds:
        destination.write(_builtin_list() if model is None else _overview(as_library(model)))
    elif model is None:
        raise OptionError("name a model to show")
    elif forward is not None:
        destination.write(_forward_table(one_general_model(model, "--forward"), forward))
    elif Content.PROFILES in holds:
        destination.write(profiles_of(as_library(model)))
    elif destination.format is NPZ:
        destination.write(general_models(as_library(model)))
    elif Content.LOGO in holds:
        library = as_library(model)
        if len(library) > 1:
            raise ModelError(f"a .{destination.format.name} file needs one model, not {library!r}")
        destination.write(library[0])
    else:
        single = one_general_model(model, f"a .{destination.format.name} file")
        destination.write([single] if Content.MODEL in holds else single)
