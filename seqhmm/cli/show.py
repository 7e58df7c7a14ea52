from typing import Annotated

from typer import Argument, Option

from seqhmm.errors import OptionError, located


def show(
    model: Annotated[str | None, Argument(metavar="[MODEL]", help="A built-in name or a model file.")] = None,
    forward: Annotated[
        str | None, Option(metavar="SEQUENCE", help="Print ln f_k(i) for this sequence, begin and end rows included.")
    ] = None,
) -> None:
    """List the built-in models, print one model, or print its Forward matrix for a sequence."""
    from seqhmm.formats import model_file, table
    from seqhmm.formats.files import open_output
    from seqhmm.hmm import HMM
    from seqhmm.library import as_library, load

    if model is None:
        if forward is not None:
            raise OptionError("--forward needs a model")
        summaries = {
            name: path.read_text("utf-8").splitlines()[0] for name, path in model_file.builtin_models().items()
        }
        text = "".join(f"{name:<12}{summary.removeprefix('# ')}\n" for name, summary in summaries.items())
    elif not isinstance(hmm := load(model), HMM):
        if forward is not None:
            raise OptionError(f"--forward needs one general model, not {hmm!r}")
        hmm = as_library(hmm)
        text = "".join(f"{table.quoted(name)}\t{member!r}\n" for name, member in zip(hmm.names, hmm, strict=True))
    elif forward is None:
        text = model_file.to_toml(hmm)
    else:
        with located("--forward"):
            matrix = hmm.forward(forward)
        lines = [["state", *map(str, range(matrix.shape[1]))]]
        lines += [[table.quoted(row), *(f"{value:z.6f}" for value in matrix[row])] for row in matrix.rows]
        text = "".join("\t".join(line) + "\n" for line in lines)
    with open_output("-") as stream:
        stream.write(text.encode())
