"""What `seqhmm show` shows."""

import os

from seqhmm.errors import OptionError, located
from seqhmm.formats import diagram, model_file, overview, table
from seqhmm.formats.outputs import open_output, refuse_overwriting
from seqhmm.formats.paths import Destination, format_suffix
from seqhmm.hmm import HMM
from seqhmm.library import Library, Model, Models, as_library, model_files, one_general_model


def _builtin_list() -> str:
    summaries = {name: path.read_text("utf-8").splitlines()[0] for name, path in model_file.builtin_models().items()}
    return "".join(f"{name:<12}{summary.removeprefix('# ')}\n" for name, summary in sorted(summaries.items()))


def _forward_table(model: HMM, sequence: object) -> str:
    with located("--forward"):
        matrix = model.forward(sequence)
    lines = [["state", *map(str, range(matrix.shape[1]))]]
    lines += [[table.quoted(row), *(f"{value:z.6f}" for value in matrix[row])] for row in matrix.rows]
    return "".join("\t".join(line) + "\n" for line in lines)


def _library_list(library: Library) -> str:
    def row(name: str, model: Model) -> list[str]:
        if isinstance(model, HMM):
            return [name, f"states: {len(model.states):,}", f"order: {model.order}", ""]
        return [name, f"nodes: {model.nodes:,}", model.accession, model.description]

    heading = f"{len(library):,} model{'s' * (len(library) > 1)} for {library.alphabet}\n\n"
    return heading + overview.aligned(list(map(row, library.names, library)))


def show(model: Models | None = None, *, forward: object = None, output: Destination = "-") -> None:
    """Write the list of built-in models, a model's summary, or with `forward` its Forward matrix for that sequence.

    An `output` that ends in `.svg` or `.dot` gets the state diagram, and one in `.toml` or `.npz` the model itself.
    """
    suffix = format_suffix(output)
    refuse_overwriting(output, model_files(model))
    if suffix in (".png", ".pdf", ".jpg", ".html"):
        raise OptionError(f"{output}: a diagram is written as .svg or .dot")
    drawn = {".svg": diagram.to_svg, ".dot": diagram.to_dot}
    if (suffix in (*drawn, ".toml", ".npz") or forward is not None) and model is None:
        raise OptionError("name a model to show")
    if suffix in (*drawn, ".toml", ".npz") and forward is not None:
        raise OptionError(f"--forward writes a table, not {suffix}")
    if model is None:
        text = _builtin_list()
    elif suffix in (".toml", ".npz"):
        saved = as_library(model) if suffix == ".npz" else one_general_model(model, "a .toml file")
        return saved.save(os.fspath(output))  # type: ignore[arg-type]
    elif suffix in drawn:
        text = drawn[suffix](one_general_model(model, f"a {suffix} file"))
    elif forward is not None:
        text = _forward_table(one_general_model(model, "--forward"), forward)
    else:
        library = as_library(model)
        is_one = len(library) == 1 and isinstance(library[0], HMM)
        text = overview.model_text(one_general_model(library, "show")) if is_one else _library_list(library)
    with open_output(output) as stream:
        stream.write(text.encode())
    return None
