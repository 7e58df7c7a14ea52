"""The ids and letters of GenBank, EMBL and Swiss-Prot records."""

import io
from random import Random

import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from seqhmm import InputError
from seqhmm.formats.sequences.genbank import read_flatfile

LETTERS = "gggcggcgacctcgcgggtt"
ORIGIN = "FEATURES             Location/Qualifiers\nORIGIN\n        1 gggcggcgac ctcgcgggtt\n//\n"
SQ = "SQ   Sequence 20 BP;\n     gggcggcgac ctcgcgggtt        20\n//\n"
LONG_LOCUS = "LOCUS       NODE_1_length_20_cov_11.52000020 bp   DNA linear\n01-JAN-2020\nACCESSION   \nVERSION     \n"
TEMPLATE = "ID   XXX; SV XXX; linear; XXX; XXX; XXX; 20 BP.\nAC   XXX;\n"


def records(text):
    return [(name, entry.sequence.decode()) for name, entry in read_flatfile(io.BytesIO(text.encode()))]


@pytest.mark.parametrize(
    ("text", "identifier"),
    [
        ("LOCUS       pAAA   20 bp    DNA\nACCESSION   .\nVERSION     .\n" + ORIGIN, "pAAA"),
        ("LOCUS       c1   20 bp    DNA\nACCESSION   unknown\nVERSION     unknown.1\n" + ORIGIN, "c1"),
        ("LOCUS       c1   20 bp    DNA\nACCESSION   <unknown id>\nVERSION     <unknown id>\n" + ORIGIN, "c1"),
        ("LOCUS       c1   20 bp    DNA\nACCESSION   U1 U2\n" + ORIGIN, "U1"),
        ("LOCUS       c1   20 bp    DNA\nACCESSION   U1\nVERSION     U1.2  GI:5\n" + ORIGIN, "U1.2"),
        ("LOCUS       Exported   20 bp ds-DNA\nACCESSION   .\n" + ORIGIN, "record_1"),
        ("LOCUS              20 bp DNA\n" + ORIGIN, "record_1"),
        ("LOCUS\t7\t20 bp\n" + ORIGIN, "7"),
        (LONG_LOCUS + ORIGIN, "NODE_1_length_20_cov_11.520000"),
        (TEMPLATE + "AC * _contig1\n" + SQ, "contig1"),
        (TEMPLATE.replace("SV XXX", "SV 1") + SQ, "record_1"),
        ("ID   c1; SV 1; linear; DNA; STD; UNC; 20 BP.\nAC   XXX;\n" + SQ, "c1.1"),
        ("ID   OLD  standard; DNA; SYN; 20 BP.\nAC   U1;\nSV   U1.3\n" + SQ, "U1.3"),
        ("ID   HBB_HUMAN     Reviewed;    20 AA.\nAC   P68871; A4GX73;\nAC   Q1;\n" + SQ, "P68871"),
    ],
)
def test_ids(text, identifier):
    assert records(text) == [(identifier, LETTERS)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LOCUS       T1   20 bp    DNA\nCONTIG      join(U1.1:1..20)\n//\n", "only the CONTIG.*gbwithparts"),
        ("LOCUS       T1   20 bp    DNA\nORIGIN\nCONTIG      join(U1.1:1..20)\n//\n", "only the CONTIG"),
        ("LOCUS       T1   20 rc    DNA\nWGS         U1-U20\n//\n", "master"),
        ("ID   T1; SV 1; linear; DNA; CON; UNC; 20 BP.\nCO   join(U1.1:1..20)\n//\n", "only the CONTIG"),
        ("LOCUS       T1   20 bp    DNA\nORIGIN\n//\n", "no sequence, only annotations"),
        (LONG_LOCUS + ORIGIN.replace("ggtt", "ggt"), "but has 19"),
        ("ID   HBB_HUMAN     Reviewed;    21 AA.\n" + SQ, "declares 21 residues, but has 20"),
    ],
)
def test_a_record_without_all_its_letters(text, message):
    with pytest.raises(InputError, match=f"line 1, record 1.*{message}"):
        records(text)


@pytest.mark.parametrize("name", ["genbank", "embl"])
def test_what_biopython_writes_is_read_as_it_reads_it(name):
    rng = Random(0)
    text = ""
    for number in range(40):
        letters = Seq("".join(rng.choices("acgtn", k=rng.randint(1, 200))))
        identifier = rng.choice([f"U{number}", f"U{number}.2", f"contig_{number}"])
        text += SeqRecord(letters, identifier, f"n{number}", annotations={"molecule_type": "DNA"}).format(name)
    assert records(text) == [(record.id, str(record.seq).lower()) for record in SeqIO.parse(io.StringIO(text), name)]
