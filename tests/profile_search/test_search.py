"""Profile search and domains, against HMMER and against plain versions of each stage."""

import dataclasses

import numpy as np
import pyarrow as pa
import pyhmmer
import pytest
from Bio import SeqIO
from Bio.Seq import reverse_complement
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import seqhmm
from seqhmm.engines.profile import domains
from seqhmm.kernels.profile import ssv
from seqhmm.profile_search import pipeline, prefilter
from seqhmm.sequences import batch as sequences
from seqhmm.sequences.alphabet import DNA, PROTEIN
from tests.support.command import parse, run
from tests.support.models import random_sequence
from tests.support.paths import DATA, SHARED, needs_shared
from tests.support.profiles import FN3, MADE1, PKINASE, SEVENLESS, consensus, random_profile

CHR1 = DATA / "human_chr1_fragment.fa.gz"
BOTH = [FN3, PKINASE]


def pieces_of_sevenless():
    return {f"piece{start}": SEVENLESS[start : start + 300] for start in range(0, 2500, 100)}


@given(
    st.integers(0, 2**32),
    st.integers(1, 70) | st.sampled_from([126, 127, 128, 190, 255, 330]),
    st.sampled_from([DNA, PROTEIN]),
)
def test_the_prefilter_finds_the_best_diagonal(seed, nodes, alphabet):
    rng = np.random.default_rng(seed)
    profile = random_profile(rng, nodes, alphabet, 0.1)
    hit, noise = consensus(profile), random_sequence(rng, rng.integers(400), alphabet.name, 0.02)
    codes = alphabet.codes(noise + hit[-9:] + "X" * (seed % 70) + hit[:9] + hit * (seed % 5 == 0))
    with np.errstate(divide="ignore"):
        scores = np.maximum(np.round(3 * np.log2(profile.odds)), -128)
    row, expected, found = np.zeros(nodes + 1), 0, np.empty(1, np.int64)
    for code in codes:
        row[1:] = np.clip(row[:-1] + scores[:, code], 0, 255)
        expected = max(expected, row.max())
    ssv.best_ungapped(prefilter._table(profile), codes, np.array([[0, 0, len(codes)]]), found)
    assert found[0] == expected


def test_hits_are_rows_of_the_full_table():
    pieces = pieces_of_sevenless()
    full = seqhmm.score(BOTH, pieces, p_values=True).to_pylist()
    hits = seqhmm.score(BOTH, pieces, p_values=True, max_evalue=1e-3).to_pylist()
    assert [(hit["id"], hit["model"]) for hit in hits] == [
        (row["id"], row["model"]) for row in full if row["p_value"] * 25 < 1e-3
    ]
    for hit in hits:
        row = full[2 * hit["record"] - 2 + (hit["model"] == "Pkinase")]
        assert all(hit[name] == (approx(x, rel=1e-9) if isinstance(x, float) else x) for name, x in row.items())
        p = seqhmm.load(DATA / "models" / f"{hit['model']}.hmm").p_values(hit["bits"] - hit["bias"])
        assert hit["e_value"] == approx(25 * p, abs=0)
    best = seqhmm.score(BOTH, pieces, max_evalue=1e-3, best=True, min_bits=40).to_pylist()
    assert [row["bits"] for row in best] == approx(
        [top for name in pieces if (top := max((hit["bits"] for hit in hits if hit["id"] == name), default=0)) >= 40]
    )


def test_cutoffs():
    hits = seqhmm.score(BOTH, pieces_of_sevenless(), max_evalue=10).to_pylist()
    for cutoff in "ga", "tc", "nc":
        limits = {profile.name: profile.cutoffs[cutoff][0] for profile in map(seqhmm.load, BOTH)}
        expected = [hit for hit in hits if hit["bits"] - hit["bias"] >= limits[hit["model"]]]
        assert 0 < len(expected) < len(hits)
        assert seqhmm.score(BOTH, pieces_of_sevenless(), cutoff=cutoff).to_pylist() == expected


@pytest.mark.parametrize(
    "options", [{}, {"window": 150, "step": 50}, {"regions": [("piece400", 0, 200), ("piece2200", 0, 300)]}]
)
def test_e_values_count_the_whole_input(tmp_path, monkeypatch, options):
    expected = seqhmm.score(BOTH, pieces_of_sevenless(), max_evalue=1e-6, **options)
    monkeypatch.setattr(sequences, "BATCH_RECORDS", 2)
    assert seqhmm.score(BOTH, pieces_of_sevenless(), max_evalue=1e-6, threads=3, **options) == expected
    shards = seqhmm.split(FN3, pieces_of_sevenless(), shards=4, output=tmp_path, **options)
    assert pa.concat_tables(seqhmm.score(BOTH, shard, max_evalue=1e-6, **options) for shard in shards) == expected
    with pytest.raises(seqhmm.InputError, match="other windows"):
        seqhmm.score(BOTH, shards[0], max_evalue=1e-6, window=99)


def test_a_pipe_and_a_given_count(cli):
    text = (DATA / "7LESS_DROME.faa").read_bytes() + (DATA / "globins45.faa").read_bytes()
    (piped,) = parse(run("score", FN3, "-", "--max-evalue", 1e-5, input=text).stdout.decode())
    (given_count,) = cli.rows(FN3, DATA / "7LESS_DROME.faa", "--max-evalue", 1e-5, "--targets", 46)
    assert piped["e_value"] == given_count["e_value"]
    assert cli.text("score", FN3, DATA / "globins45.faa", "--cutoff", "ga").endswith("record\tbias\te_value\n")


def test_low_complexity_is_not_significant():
    rng = np.random.default_rng(0)
    profile = seqhmm.load(FN3)
    odds = profile.odds[:, : PROTEIN.size].copy()
    odds[:, PROTEIN.letter("Q")], odds[:, PROTEIN.letter("P")] = 6, 4
    biased, repeat = (
        dataclasses.replace(profile, match_emissions=odds * PROTEIN.background[: PROTEIN.size]),
        "".join(rng.choice(list("QP"), 85)),
    )
    assert seqhmm.score(biased, [repeat], p_values=True)["p_value"][0].as_py() < 1e-20
    assert len(seqhmm.score(biased, [repeat], max_evalue=1e-5)) == 0
    assert all(e < 1 for e in seqhmm.score(biased, [repeat * 9], max_evalue=10)["e_value"].to_pylist())


def hmmsearch(profile, proteins):
    with (
        pyhmmer.easel.SequenceFile(proteins, digital=True, format="fasta") as file,
        pyhmmer.plan7.HMMFile(profile) as profiles,
    ):
        return list(pyhmmer.hmmsearch(profiles, file.read_block(), cpus=1))


@pytest.mark.parametrize("profile", BOTH, ids=lambda path: path.stem)
def test_the_domains_of_sevenless(profile):
    ((hit,),) = hmmsearch(profile, DATA / "7LESS_DROME.faa")
    found = seqhmm.decode(profile, DATA / "7LESS_DROME.faa").to_pylist()
    for ours, theirs in zip(found, hit.domains.included, strict=True):
        assert (ours["start"] + 1, ours["end"], ours["bits"]) == approx(
            (theirs.env_from, theirs.env_to, theirs.score), abs=1
        )
        assert (ours["profile_start"] + 1, ours["profile_end"]) == approx(
            (theirs.alignment.hmm_from, theirs.alignment.hmm_to), abs=2
        )
    (row,) = seqhmm.score(profile, DATA / "7LESS_DROME.faa", max_evalue=1).to_pylist()
    assert row["bits"] - row["bias"] == approx(hit.score, abs=1)


def test_adjoining_domains_are_told_apart_in_blocks_of_any_size(monkeypatch):
    tandem = [consensus(seqhmm.load(FN3)) * 6]
    found = seqhmm.decode(FN3, tandem).to_pydict()
    assert found["start"] == approx(list(range(0, 516, 86)), abs=2)
    monkeypatch.setattr(domains, "_BLOCK_ROWS", 37)
    assert seqhmm.decode(FN3, tandem).to_pydict() == found


def test_made1_on_both_strands(cli, tmp_path):
    rows = [line.split("\t") for line in cli.text("decode", MADE1, CHR1).splitlines()]
    # Where nhmmer places its four significant hits.
    expected = [(174_455, 174_498, "+"), (174_455, 174_493, "-"), (302_389, 302_466, "+"), (302_389, 302_466, "-")]
    for row, (start, end, strand) in zip(rows, expected, strict=True):
        assert (row[3], row[5], int(row[1])) == ("MADE1", strand, approx(start, abs=4))
        assert end <= int(row[2]) < start + 130
    cli.text("decode", MADE1, CHR1, "-o", tmp_path / "x.gff3")
    third = (tmp_path / "x.gff3").read_text().splitlines()[3].split("\t")
    assert third[2:7] == ["match", str(int(rows[2][1]) + 1), rows[2][2], rows[2][4], "+"]
    assert third[8].startswith("Name=MADE1;Target=MADE1 2 80;evalue=")


@pytest.mark.parametrize("seed", range(4))
def test_windows_of_long_records_give_the_domains_and_hits_of_the_whole(seed, monkeypatch):
    rng, hit = np.random.default_rng(seed), consensus(seqhmm.load(MADE1))
    copies = [hit, hit * 2, hit[:45], hit[:30] + random_sequence(rng, 40) + hit[30:], reverse_complement(hit[:50])]
    gaps = [random_sequence(rng, n, ambiguous=0.01) for n in rng.integers(0, 9000, 16)]
    sequences = [
        hit + "".join(gap + str(rng.choice(copies)) for gap in gaps),
        "".join(gaps),
        gaps[0][:99] + hit,
        "N" * 6000,
    ]

    def found():
        hits = seqhmm.score(MADE1, sequences, max_evalue=1e-3, strand="both").to_pydict()
        return seqhmm.decode(MADE1, sequences).to_pydict(), hits

    domains, hits = found()
    monkeypatch.setattr(pipeline, "shortest_windowed", lambda _: np.inf)
    all_domains, all_hits = found()
    assert len(domains["start"]) > 16
    assert domains == all_domains
    assert (hits["record"], hits["strand"], hits["bits"]) == (all_hits["record"], all_hits["strand"], all_hits["bits"])
    assert np.subtract(hits["bias"], all_hits["bias"]) == approx(2, abs=2.01)  # faint matches count as bias


def test_composition_over_a_long_record_is_no_hit():
    rng = np.random.default_rng(0)
    records = [
        rng.choice(np.frombuffer(b"ACGT", np.uint8), 1_000_000, p=[0.34, 0.16, 0.16, 0.34]).tobytes() for _ in range(3)
    ]
    assert seqhmm.score(MADE1, records, p_values=True)["p_value"].to_numpy().max() < 1e-3
    assert len(seqhmm.score(MADE1, records, max_evalue=0.01)) == 0


@pytest.mark.parametrize("tracts", [0, 1, 10])
def test_biased_repeats_do_not_pull_down_the_domains_of_a_long_record(tracts):
    rng, parts = np.random.default_rng(0), [consensus(seqhmm.load(MADE1))] * 3 + ["GCAAAAGTAATT" * 50] * tracts
    record = "".join(random_sequence(rng, 2000) + part for part in parts)
    (row,) = seqhmm.score(MADE1, [record], max_evalue=1e-5).to_pylist()
    assert row["bits"] - row["bias"] > 2.5 * max(seqhmm.decode(MADE1, [record])["bits"].to_pylist()) > 200


def test_a_nucleotide_search_takes_the_better_strand():
    hit = consensus(seqhmm.load(MADE1))[:40]
    assert seqhmm.score(MADE1, [hit, reverse_complement(hit), ""], max_evalue=1e-3)["strand"].to_pylist() == ["+", "-"]
    assert "strand" not in seqhmm.score(MADE1, [hit], max_evalue=1e-3, strand="forward").column_names


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("cpg", ["--max-evalue", 1], "needs HMMER3 profiles"),
        (FN3, ["--max-evalue", -1], "at least 0"),
        (FN3, ["--max-evalue", 1, "--cutoff", "ga"], "exclude each other"),
        (FN3, ["--cutoff", "GA1"], "did you mean 'ga'"),
        (FN3, ["--cutoff", "ga", "--mode", "glocal"], "cannot be computed"),
        (FN3, ["--targets", 5], "needs --max-evalue"),
        (MADE1, ["--cutoff", "ga"], "has no GA line"),
    ],
)
def test_bad_options(cli, model, options, message):
    assert message in cli.error(model, DATA / "globins45.faa", *options)


@needs_shared
def test_agreement_with_hmmsearch_on_a_proteome():
    library, proteome = SHARED / "profiles" / "pfam_subset.hmm.gz", SHARED / "proteins" / "ecoli_k12_proteome.faa.gz"
    theirs = {
        (hit.name, hits.query.name) for hits in hmmsearch(library, proteome) for hit in hits if hit.evalue <= 1e-5
    }
    found = seqhmm.score(library, proteome, max_evalue=1e-5).to_pydict()
    ours = set(zip(found["id"], found["model"], strict=True))
    assert len(ours & theirs) >= max(0.99 * len(theirs), 0.95 * len(ours))


@needs_shared
def test_coiled_coils_are_no_smc_proteins():
    found = seqhmm.score(
        SHARED / "profiles" / "SMC_N.hmm.gz", SHARED / "proteins" / "uniprot_20k.faa.gz", max_evalue=1e-5
    )
    assert not any("A0A096N0N1" in name for name in found["id"].to_pylist())  # MACF1: 387 bits, all of them composition
    assert 90 < len(found) < 115  # hmmsearch finds 97


@given(st.integers(0, 400), st.integers(100, 300), st.integers(20, 100))
def test_the_windows_of_a_search_reach_the_end_of_the_record(before, window, step):
    record = "A" * before + consensus(seqhmm.load(FN3))[:70]
    hits = seqhmm.score(FN3, [record], max_evalue=1e-3, window=window, step=min(step, window - 70))
    assert hits["end"][-1].as_py() == len(record)


def test_a_search_takes_no_step_that_skips_residues(cli):
    assert "every residue" in cli.error(FN3, DATA / "globins45.faa", "--cutoff", "ga", "--window", 50, "--step", 51)


def test_the_short_last_window_of_a_track_overlaps_no_other(tmp_path):
    protein = str(next(SeqIO.parse(DATA / "7LESS_DROME.faa", "fasta")).seq)[2208:2482] * 4
    track = tmp_path / "x.bedgraph"
    seqhmm.score(DATA / "models" / "Pkinase.hmm", [protein], max_evalue=1, window=600, step=200, output=track)
    places = [line.split("\t")[1:3] for line in track.read_text().splitlines()[1:]]
    assert places == [["200", "400"], ["400", "600"], ["600", "800"], ["800", "1096"]]
