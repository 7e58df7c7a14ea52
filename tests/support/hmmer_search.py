"""Small searches, and what HMMER makes of them."""

import io

import numpy as np
import pyhmmer
from Bio.Seq import reverse_complement

import seqhmm
from tests.support.models import random_sequence
from tests.support.profiles import MADE1, SEVENLESS, consensus

PIECES = {f"piece{start}": SEVENLESS[start : start + 300] for start in range(0, 2500, 100)}


def protein_fasta(seed=0):
    """Pieces of a protein with many domains: as they are, reversed and shuffled. Every second one ends in a stop."""
    rng = np.random.default_rng(seed)
    records = {"whole_protein_with_a_rather_long_name": SEVENLESS}
    for number in range(30):
        start = rng.integers(300, len(SEVENLESS) - 100)
        piece = SEVENLESS[start : start + rng.integers(40, 600)]
        stop = "*" * (number % 2)
        records[f"real{number} from {start}; a=b"] = piece + stop
        records[f"reversed{number}"] = piece[::-1] + stop
        records[f"shuffled{number}"] = "".join(rng.permutation(list(piece))) + stop
    return "".join(f">{header}\n{sequence}\n" for header, sequence in records.items())


def dna_fasta(seed=0):
    """Random records with parts of a repeat on either strand."""
    rng = np.random.default_rng(seed)
    repeat = consensus(seqhmm.load(MADE1))
    text = ""
    for number in range(8):
        copies = [repeat[rng.integers(20) : rng.integers(45, 80)] for _ in range(number % 4)]
        copies[1::2] = map(reverse_complement, copies[1::2])
        sequence = "".join(random_sequence(rng, rng.integers(300, 2000)) + copy for copy in [*copies, ""])
        text += f">contig{number} with {len(copies)}\n{sequence}\n"
    return text


def hmmer_hits(program, profile_paths, sequence_path, **options):
    """Run one of pyhmmer's searches, and give its hits for each query."""
    profiles = []
    for path in profile_paths:
        with pyhmmer.plan7.HMMFile(path) as file:
            profiles += file
    with pyhmmer.easel.SequenceFile(sequence_path, "fasta", digital=True, alphabet=profiles[0].alphabet) as file:
        sequences = file.read_block()
    arguments = (sequences, profiles) if program is pyhmmer.hmmscan else (profiles, sequences)
    return list(program(*arguments, cpus=1, **options))


def hmmer_text(all_hits, format):
    """Write hits as HMMER's table of "targets" or "domains"."""
    stream = io.BytesIO()
    for number, hits in enumerate(all_hits):
        hits.write(stream, format=format, header=number == 0)
    return stream.getvalue().decode()
