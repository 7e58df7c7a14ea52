"""Where in each sequence a model's labels, or a profile's domains, lie."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

from seqhmm.decoding.general import MIN_GAP, LabelDecoder
from seqhmm.decoding.profiles import DomainDecoder
from seqhmm.errors import OptionError
from seqhmm.formats import features, table, tracks
from seqhmm.formats.inputs import coalesced, read_inputs
from seqhmm.formats.outputs import open_output, refuse_overwriting
from seqhmm.formats.paths import Destination, format_suffix
from seqhmm.formats.sources import Progress
from seqhmm.library import Models, as_library, model_files, one_general_model
from seqhmm.profile import Profile

if TYPE_CHECKING:
    import pyarrow as pa


def decode(
    model: Models,
    *inputs: Any,
    output: Destination | None = None,
    method: str | None = None,
    label: str | None = None,
    track: bool = False,
    min_gap: int = MIN_GAP,
    max_evalue: float | None = None,
    cutoff: str | None = None,
    targets: int | None = None,
    threads: int | None = None,
    force_alphabet: bool = False,
    progress: Progress | None = None,
) -> "pa.Table | None":
    """Label every residue, and give the runs of one label as a table: id, start, end, label, file, record.

    >>> decode("splice", ["CTTCATGTGAAAGCAGACGTAAGTCA"]).select(["start", "end", "label"]).to_pydict()
    {'start': [0, 18, 19], 'end': [18, 19, 26], 'label': ['exon', 'site', 'intron']}

    Args:
        model: One general model, or profiles. Those give a row for each domain, which also has its bits, strand,
            profile_start, profile_end and e_value.
        inputs: As for `score`, like `threads`, `force_alphabet` and `progress`.
        output: Stream to this path or binary file, and return nothing: BED; GFF3, bedGraph or Parquet by the suffix.
        method: "viterbi" (the default) for the most probable path, "posterior" for each residue's likeliest label.
        label: Keep only this label.
        track: Give the posterior of `label`, to three decimals, in place of labels. A bedGraph implies it.
        min_gap: A run of so many fully ambiguous residues is left unlabelled.
        max_evalue: For profiles, which sequences are hits; default 0.01. As for `score`, like `cutoff` and `targets`.

    A sequence that the model forbids gets no rows, and a warning through the logger "seqhmm".
    """
    if not inputs:
        raise TypeError("nothing to decode: give a path or an iterable of sequences")
    suffix = "" if output is None else format_suffix(output)
    library, track = as_library(model), track or suffix in tracks.BEDGRAPH_SUFFIXES
    decoder: DomainDecoder | LabelDecoder
    if isinstance(library[0], Profile):
        if track or label is not None or method not in (None, "posterior"):
            raise OptionError("profiles are decoded into domains by their posterior: no --method, --label or track")
        decoder = DomainDecoder(library, max_evalue, cutoff, targets)
    elif (max_evalue, cutoff, targets) != (None, None, None):
        raise OptionError("--max-evalue, --cutoff and --targets are for HMMER3 profiles")
    else:
        decoder = LabelDecoder(one_general_model(library, "decoding"), method or "viterbi", label, track, min_gap)
    batches = coalesced(read_inputs(inputs, library.alphabet, force_alphabet, progress))
    if output is None:
        return table.to_table(decoder.template, decoder.parts(batches, threads, table.to_arrow))
    if track and suffix in (*features.GFF_SUFFIXES, ".bed"):
        raise OptionError(f"{output}: a track is written as bedGraph")
    refuse_overwriting(output, [*model_files(model), *inputs])
    is_gff, is_parquet = suffix in features.GFF_SUFFIXES, suffix in table.PARQUET_SUFFIXES
    convert: Any = table.to_arrow if is_parquet else dict if track else features.to_gff if is_gff else features.to_bed
    with open_output(output) as stream, closing(decoder.parts(batches, threads, convert)) as parts:
        if is_parquet:
            table.write_parquet(stream, decoder.template(), parts)
        elif track:
            tracks.write_bedgraph(stream, f"{library.names[0]} {label}", "posterior", parts)
        else:
            table.write_lines(stream, features.GFF_HEADER * is_gff, parts)
    return None
