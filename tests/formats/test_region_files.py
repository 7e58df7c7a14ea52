"""The tables that bedtools, UCSC and R give as regions."""

from random import Random

import pandas as pd
import pytest

from seqhmm import InputError
from seqhmm.formats.tables.region_table import STRANDS
from seqhmm.formats.tables.regions import read_regions

GFF_ROW = "chr1\tx\tgene\t1\t30\t.\t-\t.\tID=g\n"
GENE_ROW = "NM_1\tchr1\t-\t0\t30\t5\t20\t1\t0,\t30,\n"
REPEAT_ROW = "585\t463\t13\t6\t17\tchr1\t0\t30\t-9\t-\tAluY\tSINE\n"
TABLES = {
    "a dash as the name": ("chr1\t0\t30\t-\n", "-", "."),
    "a dash as the score": ("chr1\t0\t30\tx\t-\n", "x", "."),
    "a count in column 6": ("chr1\t0\t30\tCpG: 111\t1075\t111\t731\t20.7\t68\t0.83\n", "CpG: 111", "."),
    "text in column 6": ("chr1\t0\t30\tx\t0\tBRCA1\n", "x", "."),
    "narrowPeak": ("track type=narrowPeak\nchr1\t0\t30\tx\t0\t.\t5.2\t-1\t-1\t12\n", "x", "."),
    "bin": ("585\tchr1\t0\t30\tx\t0\t-\n", "x", "-"),
    "bin and header": ("#bin\tchrom\tchromStart\tchromEnd\tname\tlength\n585\tchr1\t0\t30\tx\t30\n", "x", "."),
    "genes": (GENE_ROW, "NM_1", "-"),
    "genes after bin": ("585\t" + GENE_ROW, "NM_1", "-"),
    "genes with a header": ("#name\tchrom\tstrand\ttxStart\ttxEnd\n" + GENE_ROW, "NM_1", "-"),
    "repeats": (REPEAT_ROW, "AluY", "-"),
    "a named strand": ("chrom\tstart\tend\tname\tstrand\nchr1\t0\t30\tx\t-\n", "x", "-"),
    "a remark on columns": ("# columns: chrom chromStart chromEnd\nchr1\t0\t30\n", "", "."),
    "GRanges": ("seqnames\tstart\tend\twidth\tstrand\nchr1\t1\t30\t30\t-\n", "", "-"),
    "GFF3": ("##gff-version 3\n" + GFF_ROW.replace("chr1", "chr%31") + "##FASTA\n>chr1\nACGT\n", "gene", "-"),
    "GFF3 from decode": ("chr1\tseqhmm\tbiological_region\t1\t30\t.\t.\t.\tName=a%3Bb\n", "a;b", "."),
    "GTF": ("track name=genes\n" + GFF_ROW, "gene", "-"),
}


def rows(source):
    table = read_regions(source)
    columns = zip(table.ids, table.starts, table.ends, table.names, table.strands, strict=True)
    return [(table.id_names[i], start, end, table.name_list[n], STRANDS[s]) for i, start, end, n, s in columns]


@pytest.mark.parametrize(("text", "name", "strand"), TABLES.values(), ids=TABLES)
def test_tables(write, text, name, strand):
    assert rows(write(text)) == [("chr1", 0, 30, name, strand)]


def test_bed_is_never_taken_for_another_table(write):
    rng = Random(0)
    for _ in range(300):
        identifier, name = rng.choices(["1", "585", "chr1", "track", "-", "+", "start"], k=2)
        strand = rng.choice(STRANDS)
        more = rng.choices(["0", "30", "-", "+", ".", "x"], k=rng.randrange(7))
        line = "\t".join([identifier, "5", "30", name, "0", strand, *more])
        assert rows(write(line)) == [(identifier, 5, 30, name, strand)]


def test_a_data_frame_names_its_strand():
    frame = pd.DataFrame({"Chromosome": ["a"], "Start": [0], "End": [2], "Name": ["x"], "Strand": ["-"]})
    assert rows(frame) == [("a", 0, 2, "x", "-")]


def test_strands_in_an_unnamed_early_column_get_a_warning(write, caplog):
    assert [row[-1] for row in rows(write("a\t0\t1\t+\na\t0\t1\t-\n"))] == [".", "."]
    assert "move it to column 6" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\t0\t2\tx\t0\t-1\n", "line 1: the strand in column 6"),
        (GFF_ROW.replace("\t1\t", "\t0\t"), "counts from 1"),
        ("##fileformat=VCFv4.2\n", "VCF.*bcftools query"),
        (">a\nACGT\n", "sequence file; expected regions"),
    ],
)
def test_tables_that_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_regions(write(text))
