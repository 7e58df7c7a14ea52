"""However records are cut into batches or joined, each keeps its own score and name."""

import numpy as np
import pytest
from Bio.Seq import Seq
from hypothesis import given
from hypothesis import strategies as st

import seqhmm
from seqhmm.engines.general.by_model import posterior_engine
from seqhmm.formats.sequences import inputs
from seqhmm.sequences import batch
from tests.support.models import one_state, random_model, toy
from tests.support.paths import DATA
from tests.support.profiles import FN3, SEVENLESS

CPG = seqhmm.load("cpg")
MEMBRANE = seqhmm.load("membrane")


@given(st.lists(st.lists(st.text("ACGTN", max_size=30), max_size=4), min_size=1, max_size=8), st.integers(4, 200))
@pytest.mark.slow
def test_many_files_give_the_rows_of_each_alone(tmp_path_factory, files, residues):
    paths = [tmp_path_factory.mktemp("files") / "x.fa" for _ in files]
    for path, records in zip(paths, files, strict=True):
        path.write_text("".join(f">r{i}\n{record}\n" for i, record in enumerate(records)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inputs, "BATCH_RESIDUES", residues)
        for task, options in (seqhmm.score, {"window": 9, "strand": "both"}), (seqhmm.decode, {}):
            alone = [row for path in paths for row in task(CPG, path, threads=1, **options).to_pylist()]
            assert task(CPG, paths, threads=2, **options).to_pylist() == alone


def test_hits_and_messages_name_their_own_file(write, tmp_path):
    paths = [DATA / "globins45.faa", write(f">x\nMKV\n>y\n{SEVENLESS}\n"), DATA / "7LESS_DROME.faa"]
    for task in seqhmm.score, seqhmm.decode:
        found = {(row["id"], row["file"], row["record"]) for row in task(FN3, paths, max_evalue=1e-5).to_pylist()}
        assert found == {("y", str(paths[1]), 2), ("7LESS_DROME", str(paths[2]), 1)}
    first, second = write(">a\nAC\n", "1.fa"), write(">a\nAC\n>\nA\n", "2.fa")
    with pytest.raises(seqhmm.InputError, match=r"2\.fa: record 1 repeats the id"):
        seqhmm.score("cpg", first, second, output=tmp_path / "x.bedgraph")
    with pytest.raises(seqhmm.InputError, match=r"2\.fa: record 2 has no id"):
        seqhmm.decode("cpg", first, second, output=tmp_path / "x.bed")


@given(
    st.lists(st.text("MKVx* -", max_size=6) | st.text("MKVx", max_size=6), max_size=9),
    st.sampled_from([str, str.encode, Seq]),
    st.integers(1, 9),
)
def test_strings_score_together_as_they_do_alone(texts, kind, at_once):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "BATCH_RECORDS", at_once)
        table = seqhmm.score(MEMBRANE, list(map(kind, texts)), threads=1).to_pydict()
    assert table["log_p"] == list(map(MEMBRANE.log_prob, texts))
    assert table["id"] == [str(number) for number in table["record"]] == [str(i + 1) for i in range(len(texts))]


def test_a_bad_string_among_good_ones_is_named():
    with pytest.raises(seqhmm.InputError, match=r"record 3 \('3'\), position 2: found 'E'"):
        seqhmm.score("cpg", ["AC", "GT", "AE", "A"])


def test_a_generator_may_use_its_buffer_again():
    def reused():
        buffer = bytearray()
        for text in b"A", b"ACGT":
            buffer[:] = text
            yield buffer

    assert seqhmm.score(toy(), reused())["log_p"].to_pylist() == pytest.approx([-3.506558, -8.154218])


def test_posteriors_on_the_edges_for_records_with_others_between():
    rng = np.random.default_rng(0)
    model = random_model(rng, 2, shape="left-to-right")  # only long records trip the guard
    texts = ["".join(rng.choice(list("ACGT"), length)) for length in (40_000, 9, 0, 30_000, 50_000, 20)]
    table = seqhmm.decode(model, texts, method="posterior").to_pylist()
    for record, text in enumerate(texts, 1):
        labels = [row["label"] for row in table if row["record"] == record for _ in range(row["start"], row["end"])]
        assert labels == [f"s{k}" for k in model.posterior(text).values.argmax(axis=1)]
    assert "_sparse" in vars(posterior_engine(model))


@pytest.mark.parametrize(
    "symbols", [[3, 0, 7], ["3", "0", "7"], [3, 0, 7, *range(10, 300)], [3, 0, 7, -1, 4096, 10**6]]
)
def test_whole_numbers_are_symbols_and_not_positions(symbols):
    model = one_state([0.5, 0.3, 0.2, *[0] * (len(symbols) - 3)], symbols)
    for kind in list, tuple, iter, np.array, np.uint8, np.uint64:
        assert model.log_prob(kind([0, 3, 7, 3])) == pytest.approx(np.log(0.3 * 0.5 * 0.2 * 0.5))
    with pytest.raises(seqhmm.InputError, match="position 2"):
        model.log_prob(np.ma.array([0, 3], mask=[0, 1]))
    for wrong in 1, -2, 5000:
        with pytest.raises(seqhmm.InputError, match="position 2"):
            model.log_prob(np.array([0, wrong]))
