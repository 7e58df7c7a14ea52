"""The held input in an order and in batches that depend on its content alone.

Sums of floating-point numbers depend on their order, and Baum-Welch can magnify the difference.
"""

import hashlib
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from seqhmm.sequences.batch import BATCH_RECORDS, BATCH_RESIDUES, Batch, RecordIds
from seqhmm.sequences.strings import offsets_of
from seqhmm.support.arrays import indices_by_key
from seqhmm.tasks.train.labels import Labelled

_DIGEST_BYTES = 16
_RECORD_WEIGHT = BATCH_RESIDUES // BATCH_RECORDS  # residues that a record counts for, so that neither size is passed


def _digests(item: Labelled) -> Iterator[bytes]:
    for start, stop in pairwise(item.batch.offsets.tolist()):
        digest = hashlib.blake2b(item.batch.codes[start:stop].data, digest_size=_DIGEST_BYTES)
        if item.labels is not None:
            digest.update(item.labels[start:stop].data)
        yield digest.digest()


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)  # a chromosome is not copied


def arranged(data: list[Labelled]) -> list[Labelled]:
    """Sort the records, of which there must be some, by a digest of their residues and labels, and batch them anew."""
    data = [item for item in data if item.batch.records]
    batches = [item.batch for item in data]
    digests = np.concatenate([np.fromiter(_digests(item), f"S{_DIGEST_BYTES}") for item in data])
    order = np.argsort(digests, kind="stable")
    batch_numbers = np.repeat(np.arange(len(data)), [batch.records for batch in batches])
    starts = np.concatenate([batch.offsets[:-1] for batch in batches])
    stops = np.concatenate([batch.offsets[1:] for batch in batches])
    gapped = np.concatenate([batch.gapped for batch in batches])
    names = RecordIds.joined([batch.names for batch in batches])
    all_labels = [item.labels for item in data if item.labels is not None]

    def gathered(records: np.ndarray) -> Labelled:
        spans = map(slice, starts[records].tolist(), stops[records].tolist())
        places = list(zip(batch_numbers[records].tolist(), spans, strict=True))
        codes = [batches[source].codes[span] for source, span in places]
        labels = _joined([all_labels[source][span] for source, span in places]) if all_labels else None
        return Labelled(Batch(_joined(codes), offsets_of(codes), names.take(records), gapped[records]), labels)

    weights = (stops - starts)[order] + _RECORD_WEIGHT
    return [gathered(order[group]) for group in indices_by_key(np.cumsum(weights) // BATCH_RESIDUES)]
