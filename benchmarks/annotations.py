"""Annotations: telling genes from the rest of a genome, and reading a GTF of a human's size."""

import numpy as np

import seqhmm
from benchmarks.inputs import Inputs
from benchmarks.measure import fastest, header, row
from seqhmm.formats.sequences.inputs import read_inputs
from seqhmm.formats.tables.region_table import STRANDS, RegionTable
from seqhmm.formats.tables.regions import read_regions
from seqhmm.sequences.alphabet import DNA

_ORDER = 4
_SHORTEST = 1, 200, 300  # bases of the genes and gaps that are judged
_TRANSCRIPTS = 120_000
_EXONS = 12
_OTHER_ATTRIBUTES = ' tag "a filler as long as the attributes of GENCODE";' * 7


def _auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    return float((positives[:, None] > negatives).mean())


def _on(records: dict[str, str], genes: RegionTable) -> list[tuple]:
    columns = zip(genes.ids, genes.starts, genes.ends, genes.strands, strict=True)
    regions = [(genes.id_names[i], start, end, "", 0, STRANDS[strand]) for i, start, end, strand in columns]
    return [region for region in regions if region[0] in records]


def coding(inputs: Inputs) -> None:
    """Train on every second contig of each genome, and judge the genes and gaps of the others."""
    header("Genome (needs `--annotated`)", "Least length", "Genes", "Gaps", "AUC of `bits`")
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
        tables = [seqhmm.score(model, unseen, null=null, regions=_on(unseen, genes), outside=x) for x in (False, True)]
        for shortest in _SHORTEST:
            bits = [table["bits"].to_numpy()[table["length"].to_numpy() >= shortest] for table in tables]
            row(path.name, str(shortest), *(f"{len(scores):,}" for scores in bits), f"{_auc(*bits):.3f}")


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
