"""Where in each sequence a model's labels, or a profile's domains, lie."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from seqhmm.api.library import Models, as_library, model_files, one_general_model
from seqhmm.api.profile import Profile
from seqhmm.errors import OptionError
from seqhmm.formats.files.paths import Destination
from seqhmm.formats.files.reading import Progress
from seqhmm.formats.files.writing import refuse_overwriting
from seqhmm.formats.output_formats import BEDGRAPH, Content, choose_optional_output
from seqhmm.formats.sequences.inputs import coalesced, read_inputs
from seqhmm.formats.tables import table
from seqhmm.support.options import DEFAULT_METHOD, DEFAULT_MIN_GAP
from seqhmm.tasks.decode.domains import DomainDecoder
from seqhmm.tasks.decode.labels import LabelDecoder

if TYPE_CHECKING:
    import pyarrow as pa


def _label_names(label: str | Iterable[str] | None) -> list[str] | None:
    if label is None:
        return None
    return list(label) if isinstance(label, Iterable) and not isinstance(label, str) else [label]


def decode(
    model: Models,
    *inputs: Any,
    output: Destination | None = None,
    format: str | None = None,
    method: str | None = None,
    label: str | Iterable[str] | None = None,
    track: bool = False,
    min_gap: int = DEFAULT_MIN_GAP,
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
        output: Stream to this path or binary file, and return nothing: BED, or the format that the suffix names.
        format: The format of an output whose name says none: bed, gff3, bedgraph, tsv, csv, parquet or feather.
        method: "viterbi" (the default) for the most probable path, "posterior" for each residue's likeliest label.
        label: Keep only this label, or these.
        track: Give the posterior of `label` (of several, their sum), to three decimals. A bedGraph implies it.
        min_gap: A run of so many fully ambiguous residues is left unlabelled.
        max_evalue: For profiles, which sequences are hits; default 0.01. As for `score`, like `cutoff` and `targets`.

    A sequence that the model forbids gets no rows, and a warning through the logger "seqhmm".
    """
    if not inputs:
        raise TypeError("nothing to decode: give a path or an iterable of sequences")
    library = as_library(model)
    labels = _label_names(label)
    has_profiles = isinstance(library[0], Profile)
    if has_profiles:
        contents = [Content.DOMAINS]
    elif track:
        contents = [Content.TRACK]
    else:
        contents = [Content.LABELS, Content.TRACK]
    if output is not None:
        refuse_overwriting(output, [*model_files(model), *inputs])
    target = choose_optional_output(output, *contents, name=format)
    track = track or (target is not None and target.format is BEDGRAPH)
    decoder: DomainDecoder | LabelDecoder
    if has_profiles:
        if track or label is not None or method not in (None, "posterior"):
            raise OptionError("profiles are decoded into domains by their posterior: no --method, --label or track")
        decoder = DomainDecoder(library, max_evalue, cutoff, targets)
    elif (max_evalue, cutoff, targets) != (None, None, None):
        raise OptionError("--max-evalue, --cutoff and --targets are for HMMER3 profiles")
    else:
        decoder = LabelDecoder(one_general_model(library, "decoding"), method or DEFAULT_METHOD, labels, track, min_gap)
    batches = coalesced(read_inputs(inputs, library.alphabet, force_alphabet, progress))
    if target is None:
        return table.to_table(decoder.template, decoder.parts(batches, threads, table.to_arrow))
    parts = decoder.parts(batches, threads, target.format.convert)
    title = f"{library.names[0]} {'+'.join(labels or [])}"
    target.write_parts(parts, decoder.template(), title, value_column="posterior")
    return None
