"""Random spliced genes, and their letters."""

from random import Random

from Bio.Seq import reverse_complement


def random_genes(write, seed):
    """A GFF3 file with its sequences; those; and each gene's id and the places and strands of its bases, as read."""
    rng = Random(seed)
    records = {name: "".join(rng.choices("ACGT", k=rng.randrange(40, 90))) for name in "abc"}
    lines = ["##gff-version 3"]
    genes = []
    for number, name in enumerate(sorted(rng.choices("ab", k=6))):
        bounds = sorted(rng.sample(range(len(records[name]) + 1), 2 * rng.randint(1, 3)))
        strand = rng.choice("+-")
        phase = rng.randrange(3)
        exons = list(zip(bounds[::2], bounds[1::2], strict=True))
        lines += [f"{name}\t.\tCDS\t{start + 1}\t{end}\t.\t{strand}\t{phase}\tID=g{number}" for start, end in exons]
        places = [place for start, end in exons for place in range(start, end)]
        genes.append((name, strand, (places if strand == "+" else places[::-1])[phase:]))
    lines += ["##FASTA", *(f">{name}\n{letters}" for name, letters in records.items())]
    return write("\n".join(lines), "x.gff"), records, genes


def letters_at(record, strand, places):
    letters = "".join(record[place] for place in sorted(places))
    return letters if strand == "+" else reverse_complement(letters)
