"""Where in each sequence a model's labels, or a profile's domains, lie."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from seqhmm.api.library import Models, as_library, one_general_model
from seqhmm.api.model_files import model_files
from seqhmm.api.profile import Profile
from seqhmm.engines.devices import open_card
from seqhmm.errors import OptionError
from seqhmm.formats.files.paths import Destination
from seqhmm.formats.files.reading import Progress
from seqhmm.formats.files.writing import refuse_overwriting
from seqhmm.formats.output_formats import BEDGRAPH, Content, choose_optional_output
from seqhmm.formats.sequences.inputs import coalesced, read_inputs
from seqhmm.formats.tables import table
from seqhmm.profile_search.options import ProfileThresholds, SearchOptions
from seqhmm.support.options import DEFAULT_DEVICE, DEFAULT_METHOD, DEFAULT_MIN_GAP, FRAME_MEANING, documented
from seqhmm.targets.selection import Selection
from seqhmm.targets.translation import choose_translation

if TYPE_CHECKING:
    import pyarrow as pa

    from seqhmm.tasks.decode.domains import DomainDecoder
    from seqhmm.tasks.decode.labels import LabelDecoder

    Decoder = DomainDecoder | LabelDecoder

_COLUMNS = {
    "id": "(str) The header's first word.",
    "start": "(int) In residues from 0, along the record as it was given.",
    "end": "(int) One past the last residue.",
    "label": "(str) The states' label. Not in a track, nor for profiles.",
    "posterior": "(float) In a track: the probability of the label, to three decimals.",
    "model": "(str) The profile's name. This and the following, up to `description`, are for profiles only.",
    "score": "(float) HMMER's score of the domain, in bits. `start` and `end` are its envelope.",
    "strand": "(str) + or -, or . for a protein. Labels have it too, with translate or from a model with rings.",
    "model_start": "(int) Where the alignment starts in the profile, in nodes from 0.",
    "model_end": "(int) One past its last node.",
    "e_value": "(float) The independent E-value: the number of such domains that chance would give.",
    "bias": "(float) The bits that were taken off the score for biased composition.",
    "conditional_e_value": "(float) The same number among the profile's hits only; missing if shards were left out.",
    "align_start": "(int) Where the alignment starts, within the envelope.",
    "align_end": "(int) One past its last residue.",
    "accuracy": "(float) The mean posterior probability of the aligned residues.",
    "domain": "(int) Its number among the rows of this sequence and profile, from 1; 1 for nucleotides.",
    "domains": "(int) The number of those rows.",
    "length": "(int) The record's residues, without a final `*`.",
    "model_length": "(int) The profile's nodes.",
    "accession": "(str) The profile's.",
    "sequence_score": "(float) The score of the hit that the domain belongs to.",
    "sequence_e_value": "(float) Its E-value.",
    "description": "(str) The header's text after the id.",
    "file": "(str) The input as it was named.",
    "record": "(int) The record's number in that input, from 1.",
    "frame": f"(int) With translate. {FRAME_MEANING}",
    "phase": "(str) From a model with rings: the residues before the first whole codon, as in GFF3; else a dot.",
}


def _label_names(label: str | Iterable[str] | None) -> list[str] | None:
    if label is None:
        return None
    return list(label) if isinstance(label, Iterable) and not isinstance(label, str) else [label]


@documented(_COLUMNS)
def decode(
    model: Models,
    *inputs: object,
    output: Destination | None = None,
    format: str | None = None,
    method: str | None = None,
    label: str | Iterable[str] | None = None,
    track: bool = False,
    min_gap: int = DEFAULT_MIN_GAP,
    max_evalue: float | None = None,
    cutoff: str | None = None,
    thresholds: ProfileThresholds | None = None,
    targets: int | None = None,
    no_filters: bool = False,
    min_bits: float | None = None,
    domain_evalue: float | None = None,
    domain_bits: float | None = None,
    no_overlap: bool = False,
    threads: int | None = None,
    device: str = DEFAULT_DEVICE,
    translate: bool = False,
    genetic_code: int | None = None,
    force_alphabet: bool = False,
    progress: Progress | None = None,
) -> "pa.Table | None":
    """Label every residue, and give the segments of one label, or the domains of profiles, as a table.

    >>> decode("splice", ["CTTCATGTGAAAGCAGACGTAAGTCA"]).select(["start", "end", "label"]).to_pydict()
    {'start': [0, 18, 19], 'end': [18, 19, 26], 'label': ['exon', 'site', 'intron']}

    Args:
        model: One general model, or profiles.
        inputs: As for `score`.
        output: Stream to this path or binary file, and return nothing: BED (TSV for domains), or what the suffix names.
        format: The format of an output whose name says none: bed, gff3, bedgraph, tsv, csv, parquet, feather,
            tblout or domtblout; for the domains aligned, stockholm, pfam, afa or a2m; for them cut out, fasta.

    A bedGraph implies `track`. Profiles give by default the domains that HMMER includes.
    A sequence that the model forbids gets no rows, and a warning through the logger "seqhmm".
    """
    search = SearchOptions.among(locals())
    if not inputs:
        raise TypeError("nothing to decode: give a path or an iterable of sequences")
    library = as_library(model)
    selection = Selection(translation=choose_translation(library.alphabet, translate, genetic_code))
    labels = _label_names(label)
    has_profiles = isinstance(library[0], Profile)
    if has_profiles:
        contents = [Content.DOMAINS, Content.HITS, Content.DOMAIN_SEQUENCES]
        contents.append(Content.ALIGNMENT if len(library) == 1 else Content.ALIGNMENTS)
        if library.alphabet.complement is None:
            contents.append(Content.PROTEIN_DOMAINS)
    elif track:
        contents = [Content.TRACK]
    else:
        contents = [Content.LABELS, Content.TRACK]
    refuse_overwriting(output, [*model_files(model), thresholds, *inputs])
    destination = choose_optional_output(output, *contents, name=format)
    if destination is not None and destination.format is BEDGRAPH:
        track = True
    card = open_card(device)
    decoder: Decoder  # each is imported late, since it brings the engines of its kind of model
    if has_profiles:
        if track or label is not None or method not in (None, "posterior"):
            raise OptionError("profiles are decoded into domains by their posterior: no --method, --label or track")
        from seqhmm.tasks.decode.domains import DomainDecoder

        table_format = destination.format if destination else None
        decoder = DomainDecoder(library, selection, search, no_overlap, table_format, card)
    elif search != SearchOptions() or no_overlap:
        raise OptionError("--max-evalue, --cutoff and the other options of a search are for HMMER3 profiles")
    else:
        from seqhmm.tasks.decode.labels import LabelDecoder

        general_model = one_general_model(library, "decoding")
        decoder = LabelDecoder(general_model, selection, method or DEFAULT_METHOD, labels, track, min_gap)
    alphabet = selection.input_alphabet(library.alphabet)
    if destination is not None and destination.format.takes_aligned_rows:
        destination.check_alphabet(library.alphabet)
        alphabet = alphabet.verbatim
    batches = coalesced(read_inputs(inputs, alphabet, force_alphabet, progress, descriptions=has_profiles))
    if destination is None:
        return table.to_table(decoder.template, decoder.parts(batches, threads, table.to_arrow))
    parts = decoder.parts(batches, threads, destination.format.convert)
    title = f"{library.names[0]} {'+'.join(labels or [])}"
    destination.write_parts(parts, decoder.template(), title, value_column="posterior")
    return None
