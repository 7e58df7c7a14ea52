"""Tables of thresholds, as people save them."""

import math

import pytest

from seqhmm import InputError
from seqhmm.formats.tables.thresholds import read_thresholds

TABLE = "knum\tthreshold\tscore_type\nfn3\t25.5\tdomain\nPkinase\t100\tfull\nK1\t-\t-\n"
SAVED = {
    "tabs": TABLE,
    "spaces": TABLE.replace("\t", "   "),
    "Excel's CSV": "\ufeff" + TABLE.replace("\t", ",").replace("\n", "\r\n") + ",,\r\n",
    "semicolons": TABLE.replace("\t", ";"),
    "typed": "# mine\n" + TABLE.replace("\t", ", ").replace("domain", "Domain").rstrip(),
    "R's quotes": '"name" "bits" "type"\n"fn3" 25.5 "domain"\n"Pkinase" 100 "full"\n"K1" "-" "-"\n',
    "joined": "\ufefffn3\t25.5\tdomain\n\ufeffPkinase\t100\n\ufeffK1\t-\n",
    "remarks": 'fn3 25.5 domain type 3, in tandem\nPkinase\t100\tfull\t"half quoted\nK1 - - a; b\n',
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_every_layout_gives_the_same_thresholds(write, text):
    assert read_thresholds(write(text)) == {"fn3": (25.5, True), "Pkinase": (100, False), "K1": (math.inf, False)}


def test_a_profile_may_be_named_as_another_kind_of_file_starts(write):
    assert read_thresholds(write("HMMER_1\t5\n")) == {"HMMER_1": (5, False)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE.encode("utf-16"), "this is UTF-16 text; save it as UTF-8"),
        (b"PK\x03\x04" + bytes(26) + b"[Content_Types].xml", "an Excel workbook"),
        (b"knum\tthreshold\n", "no row of a profile and a bit score"),
        (b"a;1\nb;25,5\n", "line 2: expected a profile and a bit score, found 'b;25,5'"),
        (b"a 1\nb 25,5\n", "line 2: expected a profile and a bit score"),
    ],
)
def test_the_cause_is_named(write, content, message):
    with pytest.raises(InputError, match=message):
        read_thresholds(write(content))
