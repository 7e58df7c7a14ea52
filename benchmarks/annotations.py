"""Annotations: telling genes from the rest of a genome, and reading a GTF of a human's size."""

from functools import partial

import numpy as np
import pyarrow as pa

import seqhmm
from benchmarks.inputs import Inputs
from benchmarks.measure import fastest, header, row
from seqhmm.formats.sequences.inputs import read_inputs
from seqhmm.formats.tables.region_table import STRANDS, RegionTable
from seqhmm.formats.tables.regions import read_regions
from seqhmm.sequences.alphabet import DNA

_ORDER = 4
_WINDOW = 200  # of one size, since length alone tells most whole genes from gaps
_TRANSCRIPTS = 120_000
_EXONS = 12
_OTHER_ATTRIBUTES = ' tag "a filler as long as the attributes of GENCODE";' * 7


def _auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    return float(((positives[:, None] > negatives).mean() + (positives[:, None] >= negatives).mean()) / 2)


def _whole_windows(table: pa.Table) -> np.ndarray:
    return table["bits"].to_numpy()[table["length"].to_numpy() == _WINDOW]


def _between_genes(gaps: pa.Table, records: dict[str, str]) -> list[tuple]:
    """The gaps that touch no end of a contig, where a gene that is cut short may have no annotation."""
    spans = [(gap["id"], gap["start"], gap["end"]) for gap in gaps.to_pylist()]
    return [(record, start, end) for record, start, end in spans if start > 0 and end < len(records[record])]


def _on(records: dict[str, str], genes: RegionTable) -> list[tuple]:
    columns = zip(genes.ids, genes.starts, genes.ends, genes.strands, strict=True)
    regions = [(genes.id_names[i], start, end, "", 0, STRANDS[strand]) for i, start, end, strand in columns]
    return [region for region in regions if region[0] in records]


def coding(inputs: Inputs) -> None:
    """Train on every second contig of each genome, and judge the genes and gaps of the others."""
    header("Genome (needs `--annotated`)", "Judged", "Of genes", "Of gaps", "AUC")
    letters = np.array([*DNA.symbols, "N"])
    for path in inputs.annotated:
        contigs = [
            (batch.names.ids[i], "".join(letters.take(batch.part(i, i + 1).codes, mode="clip")))
            for batch in read_inputs([path], DNA)
            for i in range(batch.records)
        ]
        genes = read_regions(path, "CDS")
        seen, unseen = dict(contigs[::2]), dict(contigs[1::2])
        model = seqhmm.train(seen, regions=_on(seen, genes), order=_ORDER, period=3, name="coding")
        null = seqhmm.train(seen, regions=_on(seen, genes), outside=True, order=_ORDER, strand="both", name="rest")
        score = partial(seqhmm.score, model, unseen, null=null)
        known = _on(unseen, genes)
        whole_genes, gaps = score(regions=known), score(regions=known, outside=True)
        in_genes = _whole_windows(score(regions=known, window=_WINDOW))
        in_gaps = _whole_windows(score(regions=known, outside=True, window=_WINDOW))
        in_inner_gaps = _whole_windows(score(regions=_between_genes(gaps, unseen), window=_WINDOW))
        judged = {
            f"Windows of {_WINDOW}, gaps between genes": (in_genes, in_inner_gaps),
            f"Windows of {_WINDOW}, all gaps": (in_genes, in_gaps),
            "Whole genes and gaps": (whole_genes["bits"].to_numpy(), gaps["bits"].to_numpy()),
            "Their lengths alone": (whole_genes["length"].to_numpy(), gaps["length"].to_numpy()),
        }
        for what, sides in judged.items():
            row(path.name, what, *(f"{len(side):,}" for side in sides), f"{_auc(*sides):.3f}")


def human_sized_gtf(inputs: Inputs) -> None:
    """Time the reader on a made-up GTF of 3 million lines."""
    path = inputs.folder / "human.gtf"
    with path.open("w") as file:
        for number in range(_TRANSCRIPTS):
            attributes = f'gene_id "ENSG{number // 4:011}"; transcript_id "ENST{number:011}";{_OTHER_ATTRIBUTES}'
            starts = range(1000 * number + 1, 1000 * number + 300 * _EXONS, 300)
            lines = [("transcript", starts[0], starts[-1] + 149)]
            lines += [(kind, start, start + 149) for start in starts for kind in ("exon", "CDS")]
            strand = STRANDS[number % 2]
            for kind, start, end in lines:
                file.write(f"chr{number // 5000}\tHAVANA\t{kind}\t{start}\t{end}\t.\t{strand}\t0\t{attributes}\n")
    header(f"A GTF of {_TRANSCRIPTS * (2 * _EXONS + 1):,} lines, {path.stat().st_size / 1e9:.1f} GB", "Seconds")
    for feature in "CDS", "transcript", None:
        (seconds,) = fastest(lambda feature=feature: read_regions(path, feature), rounds=1, warm_up=False)
        row(f"`--feature {feature}`" if feature else "Every line", seconds)
    path.unlink()
