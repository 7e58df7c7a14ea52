"""Log-odds scores for every sequence of an input."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any, BinaryIO, overload

from seqhmm.errors import OptionError, check_keywords
from seqhmm.formats import table, tracks
from seqhmm.formats.outputs import open_output, refuse_overwriting
from seqhmm.formats.paths import Destination, format_suffix
from seqhmm.library import Models, model_files
from seqhmm.scoring.full_job import FullJob
from seqhmm.scoring.job import Job
from seqhmm.scoring.options import ScoreOptions
from seqhmm.scoring.search_job import SearchJob

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["ScoreOptions", "score", "score_batches"]


def _job(model: Models, inputs: tuple[Any, ...], options: dict[str, Any], track: bool = False) -> Job:
    check_keywords(options, ScoreOptions)
    settings = ScoreOptions(**options)
    return (SearchJob if settings.is_search else FullJob)(model, inputs, settings, track)


def _write_track(job: Job, stream: BinaryIO) -> None:
    if job.strand == "both" or (len(job.library) > 1 and not job.options.best):
        raise OptionError("a bedGraph holds one value per place: use one model or --best, and not --strand both")
    name = job.library.names[0] if len(job.library) == 1 else "best model"
    with closing(job.parts(lambda rows: tracks.score_track(rows, job.selection.window, job.selection.step))) as parts:
        tracks.write_bedgraph(stream, f"{name} bits", "bits", parts)


def _write_table(job: Job, stream: BinaryIO, parquet: bool) -> None:
    with closing(job.parts(table.to_arrow if parquet else table.to_tsv)) as parts:
        if parquet:
            table.write_parquet(stream, job.template(), parts)
        else:
            table.write_lines(stream, table.tsv_header(job.template()), parts)


def score_batches(model: Models, *inputs: Any, **options: Any) -> Iterator["pa.RecordBatch"]:
    """Yield the table of `score` piece by piece, in memory that does not grow with the input."""
    return _job(model, inputs, options).parts(table.to_arrow)


@overload
def score(model: Models, *inputs: Any, output: None = None, **options: Any) -> "pa.Table": ...
@overload
def score(model: Models, *inputs: Any, output: Destination, **options: Any) -> None: ...
def score(model: Models, *inputs: Any, output: Destination | None = None, **options: Any) -> "pa.Table | None":
    """Score every sequence under every model: an Arrow table in input order. Logs are in nats, `bits` in bits.

    >>> score("cpg", ["CGCGCGCG", "ATATATAT"])["bits"].to_numpy().round(2)
    array([ 7.63, -0.98])

    Args:
        model: A model, a library, anything that `load` takes, or a list of these.
        inputs: Paths; iterables of str, bytes, Seq, SeqRecord or token lists; or mappings from ids to those.
        output: Stream to this path (TSV; Parquet or bedGraph by its suffix) or binary file, and return nothing.
        options: See `ScoreOptions`.

    Raises:
        SeqhmmError: For bad input. A file at `output` is then left as it was.
    """
    is_track = output is not None and format_suffix(output) in tracks.BEDGRAPH_SUFFIXES
    job = _job(model, inputs, options, is_track)
    if output is None:
        return table.to_table(job.template, job.parts(table.to_arrow))
    refuse_overwriting(output, [*model_files(model, job.options.null), job.options.regions, *inputs])
    with open_output(output) as stream:
        if is_track:
            _write_track(job, stream)
        else:
            _write_table(job, stream, format_suffix(output) in table.PARQUET_SUFFIXES)
    return None
