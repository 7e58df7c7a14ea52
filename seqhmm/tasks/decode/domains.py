"""The domains of profiles, with their places in the sequence and in the profile."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

import numpy as np

from seqhmm.api.library import Library
from seqhmm.errors import InputError
from seqhmm.formats.tables.bed import STRANDS
from seqhmm.formats.tables.table import Rows
from seqhmm.profile_search.pipeline import Hit, Search
from seqhmm.profile_search.threshold import Threshold
from seqhmm.sequences.batch import Batch, RecordIds
from seqhmm.sequences.strings import DictionaryColumn, StringArray
from seqhmm.support.parallel import Workers
from seqhmm.targets.selection import Selection
from seqhmm.targets.targets import Orientation

MAX_EVALUE = 0.01  # hmmsearch's default for including a sequence, and a domain in it


class _Row(NamedTuple):
    start: int
    end: int
    label: int
    bits: float
    strand: int  # a position in STRANDS
    profile_start: int
    profile_end: int
    e_value: float


class DomainDecoder:
    def __init__(self, library: Library, max_evalue: float | None, cutoff: str | None, targets: int | None) -> None:
        self._names = StringArray.of(library.names)
        self._stranded = library.alphabet.complement is not None
        max_evalue = MAX_EVALUE if max_evalue is None and not cutoff else max_evalue
        self._threshold = Threshold(max_evalue, cutoff, targets, self._stranded)
        self._search = Search(library, self._threshold, exact=False)

    def _domains(self, hit: Hit, hit_sequences: int) -> Iterator[_Row]:
        profile, cutoff = self._search.profiles[hit.model], self._threshold.cutoff
        for domain, bits in hit.domains:
            p = float(profile.p_values(np.array(bits)))
            # A domain is judged among the sequences that are hits, so that a family's weak repeats are kept.
            if bits >= profile.cutoffs[cutoff][1] if cutoff else p * hit_sequences <= MAX_EVALUE:
                start, end = Orientation(hit.minus).to_record(
                    domain.start, domain.end, target_start=hit.start, target_end=hit.end
                )
                strand = hit.minus if self._stranded else STRANDS.index(".")
                e_value = float(self._threshold.e_values(p))
                yield _Row(start, end, hit.model, bits, strand, domain.profile_start, domain.profile_end, e_value)

    def _rows(self, found: list[tuple[Hit, _Row]]) -> Rows:
        first, late = RecordIds.of([hit.record for hit, _ in found]).columns(np.arange(len(found)))
        kinds = _Row.__annotations__.items()
        rows = {name: np.array([getattr(row, name) for _, row in found], kind) for name, kind in kinds}
        texts = {
            "label": DictionaryColumn(self._names, rows["label"]),
            "strand": DictionaryColumn(StringArray.of(STRANDS), rows["strand"]),
        }
        return {**first, **rows, **texts, **late}

    def template(self) -> Rows:
        return self._rows([])

    def parts(self, batches: Iterator[Batch], threads: int | None, convert: Callable[[Rows], Any]) -> Generator:
        with Workers(threads) as workers:
            found = self._search.run(batches, Selection(), workers)
        if self._threshold.lacks_shards() and not self._threshold.cutoff:
            raise InputError(
                "which domains are significant depends on the hits in all shards of a split;"
                " decode them in one run, or use --cutoff"
            )
        hit_sequences = Counter(hit.model for hits in found for hit in hits)
        for hits in found:
            if rows := [(hit, row) for hit in hits for row in self._domains(hit, hit_sequences[hit.model])]:
                yield convert(self._rows(sorted(rows, key=lambda pair: (pair[0].view, pair[1][:3]))))
