"""The workflow's awk program, which makes BED from a table of domains, against the writer that it stands in for."""

import subprocess

import numpy as np
import pytest

from seqhmm.errors import InputError
from seqhmm.formats.tables import features
from seqhmm.formats.tables.table import to_tsv
from seqhmm.sequences.strings import DictionaryColumn
from tests.support.paths import ROOT

pytestmark = pytest.mark.slow

PROGRAM = ROOT / "workflows" / "rules" / "domains_as_bed.awk"
SCORES = [-3.2, -0.2, 0.5, 1.5, 12.49, 12.51, 999.5, 1000.6, 1e5]
HEADER_IDS = [spell(start.rstrip()) for start in features._HEADER_STARTS for spell in (str, str.upper)]


def domains(identifier="a", start=9, end=10):
    count = len(SCORES)
    return {
        "id": DictionaryColumn.constant(identifier, count),
        "start": np.full(count, start),
        "end": np.full(count, end),
        "model": DictionaryColumn.constant('fn"3', count),
        "score": np.array(SCORES),
        "strand": DictionaryColumn.constant("-", count),
        "file": DictionaryColumn.constant("in.fa", count),
        "record": np.ones(count, np.int64),
    }


def by_awk(rows):
    table = "\t".join(rows).encode() + b"\n" + bytes(to_tsv(rows))
    return subprocess.run(["env", "LC_ALL=C", "awk", "-f", PROGRAM], input=table, capture_output=True)


@pytest.mark.parametrize("identifier", ["a", '"quoted"', "chromosome_1", "backtrack", "HG002#1", "007", "é"])
def test_both_write_the_same_lines(identifier):
    rows = domains(identifier)
    assert by_awk(rows).stdout == bytes(features.to_bed(rows))


@pytest.mark.parametrize("rows", [*map(domains, ["", *HEADER_IDS]), domains(start=10, end=9)])
def test_both_refuse_the_same_rows(rows):
    with pytest.raises(InputError):
        features.to_bed(rows)
    assert by_awk(rows).returncode == 1
