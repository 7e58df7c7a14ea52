"""Log-odds scores for every sequence of an input."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any, overload

from seqhmm.api.library import Models, model_files
from seqhmm.errors import OptionError, check_keywords
from seqhmm.formats.files.paths import Destination
from seqhmm.formats.files.writing import refuse_overwriting
from seqhmm.formats.output_formats import BEDGRAPH, Content, choose_optional_output
from seqhmm.formats.tables import bedgraph, table
from seqhmm.tasks.score.all_pairs import FullJob
from seqhmm.tasks.score.hits import SearchJob
from seqhmm.tasks.score.job import Job
from seqhmm.tasks.score.options import ScoreOptions

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["ScoreOptions", "score", "score_batches"]


def _job(model: Models, inputs: tuple[Any, ...], options: dict[str, Any], track: bool = False) -> Job:
    check_keywords(options, ScoreOptions)
    settings = ScoreOptions(**options)
    return (SearchJob if settings.is_search else FullJob)(model, inputs, settings, track)


def _track_parts(job: Job) -> Generator[table.Rows, None, None]:
    if job.strand == "both" or (len(job.library) > 1 and not job.options.best):
        raise OptionError("a bedGraph holds one value per place: use one model or --best, and not --strand both")
    return job.parts(lambda rows: bedgraph.score_track(rows, job.selection.window, job.selection.step))


def score_batches(model: Models, *inputs: Any, **options: Any) -> Iterator["pa.RecordBatch"]:
    """Yield the table of `score` piece by piece, in memory that does not grow with the input."""
    return _job(model, inputs, options).parts(table.to_arrow)


@overload
def score(model: Models, *inputs: Any, output: None = None, **options: Any) -> "pa.Table": ...
@overload
def score(model: Models, *inputs: Any, output: Destination, format: str | None = None, **options: Any) -> None: ...
def score(
    model: Models, *inputs: Any, output: Destination | None = None, format: str | None = None, **options: Any
) -> "pa.Table | None":
    """Score every sequence under every model: an Arrow table in input order. Logs are in nats, `bits` in bits.

    >>> score("cpg", ["CGCGCGCG", "ATATATAT"])["bits"].to_numpy().round(2)
    array([ 7.63, -0.98])

    Args:
        model: A model, a library, anything that `load` takes, or a list of these.
        inputs: Paths; iterables of str, bytes, Seq, SeqRecord or token lists; or mappings from ids to those.
        output: Stream to this path or binary file, and return nothing: TSV, or the format that the suffix names.
        format: The format of an output whose name says none: tsv, csv, parquet, feather or bedgraph.
        options: See `ScoreOptions`.

    Raises:
        SeqhmmError: For bad input. A file at `output` is then left as it was.
    """
    if output is not None:
        refuse_overwriting(output, [*model_files(model, options.get("null")), options.get("regions"), *inputs])
    target = choose_optional_output(output, Content.SCORES, name=format)
    is_track = target is not None and target.format is BEDGRAPH
    job = _job(model, inputs, options, is_track)
    if target is None:
        return table.to_table(job.template, job.parts(table.to_arrow))
    parts = _track_parts(job) if is_track else job.parts(target.format.convert)
    name = job.library.names[0] if len(job.library) == 1 else "best model"
    target.write_parts(parts, job.template(), title=f"{name} bits", value_column="bits")
    return None
