"""Alignments as HMMER makes them, and Stockholm text as lines by label."""

import io

import pyhmmer


def stockholm_lines(text):
    """Join the blocks of one alignment: the text of each row, PP line and `#=GC` line, by its label."""
    lines = {}
    for line in text.splitlines():
        if line and not line.startswith(("# ", "#=GS", "#=GF", "//")):
            *label, columns = line.split()
            lines[" ".join(label)] = lines.get(" ".join(label), "") + columns
    return lines


def as_text(msa, format="stockholm"):
    stream = io.BytesIO()
    msa.write(stream, format)
    return stream.getvalue().decode()


def hmm_and_sequences(model, path):
    with pyhmmer.plan7.HMMFile(model) as file:
        hmm = file.read()
    with pyhmmer.easel.SequenceFile(path, "fasta", digital=True, alphabet=hmm.alphabet) as file:
        return hmm, file.read_block()


def hmmalign(model, path, format="stockholm", trim=False):
    return as_text(pyhmmer.hmmer.hmmalign(*hmm_and_sequences(model, path), trim=trim, all_consensus_cols=True), format)
