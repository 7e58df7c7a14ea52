"""The writers of `aligned_text`, which is imported only when one is called, so that loading a model needs no numba."""

from collections.abc import Iterator

from seqhmm.sequences.aligned_rows import AlignedRows


def stockholm(rows: AlignedRows) -> Iterator[bytes]:
    """Yield Stockholm in blocks."""
    from seqhmm.formats.sequences import aligned_text

    return aligned_text.stockholm(rows)


def pfam(rows: AlignedRows) -> Iterator[bytes]:
    """Yield Stockholm in one block."""
    from seqhmm.formats.sequences import aligned_text

    return aligned_text.pfam(rows)


def aligned_fasta(rows: AlignedRows) -> Iterator[bytes]:
    """Yield FASTA whose rows are all of one length."""
    from seqhmm.formats.sequences import aligned_text

    return aligned_text.aligned_fasta(rows)


def a2m(rows: AlignedRows) -> Iterator[bytes]:
    """Yield A2M."""
    from seqhmm.formats.sequences import aligned_text

    return aligned_text.a2m(rows)


def plain_fasta(rows: AlignedRows) -> Iterator[bytes]:
    """Yield FASTA of the residues alone."""
    from seqhmm.formats.sequences import aligned_text

    return aligned_text.plain_fasta(rows)
