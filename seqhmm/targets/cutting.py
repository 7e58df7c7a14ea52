"""Regions as sequences of their own, for work that takes whole records."""

from collections.abc import Iterable, Iterator

import numpy as np

from seqhmm.kernels.constants import START
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.sequences.batch import BATCH_RECORDS, BATCH_RESIDUES, Batch
from seqhmm.support.arrays import offsets_from, parts_by_size, ranges
from seqhmm.targets.selection import Selection
from seqhmm.targets.targets import MINUS, PLUS, Orientation, Targets


def _copied(targets: Targets, orientation: Orientation, chosen: np.ndarray) -> Batch:
    codes, spans = targets.oriented(orientation, chosen)
    starts = spans[:, START]
    lengths = targets.lengths[chosen]
    # A region may be a chromosome, which is too long to be listed by position.
    own = codes[starts[0] : starts[0] + lengths[0]] if len(chosen) == 1 else codes[ranges(starts, lengths)]
    names = targets.strands.batch.names.take(targets.records[chosen])
    return Batch(own, offsets_from(lengths), names, gapped=np.zeros(len(chosen), bool))


def cut_out(batches: Iterable[Batch], selection: Selection, alphabet: Alphabet) -> Iterator[Batch]:
    """Make a record of each target, read on its strand and named as the record that it lies on. Order is not kept."""
    selection.check_strands(alphabet)
    for targets in selection.targets(batches, alphabet, BATCH_RECORDS):
        is_long = targets.lengths > BATCH_RESIDUES
        for orientation in PLUS, MINUS:
            is_own = targets.minus == orientation.minus
            short = np.flatnonzero(is_own & ~is_long)
            groups = [short[part] for part in parts_by_size(targets.lengths[short], BATCH_RESIDUES)]
            for chosen in [*groups, *np.flatnonzero(is_own & is_long)[:, None]]:
                yield _copied(targets, orientation, chosen)
