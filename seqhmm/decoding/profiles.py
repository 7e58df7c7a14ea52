"""The domains of profiles, with their places in the sequence and in the profile."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from seqhmm import views
from seqhmm.formats.table import Rows, Text
from seqhmm.library import Library
from seqhmm.parallel import Workers
from seqhmm.search import Hit, Search
from seqhmm.sequences import BATCH_RECORDS, Batch, Strings

MAX_EVALUE = 0.01  # hmmsearch's default for including a sequence, and a domain in it

_COLUMNS = {"start": int, "end": int, "label": int, "bits": float, "strand": int}
_COLUMNS |= {"profile_start": int, "profile_end": int, "e_value": float, "record": int}


class DomainDecoder:
    def __init__(self, library: Library, max_evalue: float | None, cutoff: str | None, targets: int | None) -> None:
        self._alphabet, self._names = library.alphabet, Strings.of(library.names)
        self._stranded = library.alphabet.complement is not None
        max_evalue = MAX_EVALUE if max_evalue is None and not cutoff else max_evalue
        self._search = Search(library, max_evalue, cutoff, targets, self._stranded)

    def _views(self, batches: Iterator[Batch]) -> Iterator[views.Views]:
        for batch in batches:
            if batch.whole:
                self._search.use_count_of_whole(batch.whole.records)
            yield from map(self._search.count, views.windows(views.Strands(batch, self._alphabet), 0, 0, BATCH_RECORDS))
            del batch  # or it would stay in memory while the next one is read

    def _found(self, pieces: views.Views, workers: Workers) -> tuple[str, list[Hit], dict]:
        batch, hits = pieces.strands.batch, self._search.hits(pieces, workers)
        records = {hit.view: pieces.records[hit.view] for hit in hits}
        return batch.file, hits, {v: (batch.ids[r], batch.first_record + r, pieces.ends[v]) for v, r in records.items()}

    def _domains(self, hit: Hit, length: int, hit_sequences: int) -> Iterator[tuple]:
        profile, cutoff = self._search.profiles[hit.model], self._search.cutoff
        for domain, bits in hit.domains:
            p = float(profile.p_values(np.array(bits)))
            # A domain is judged among the sequences that are hits, so that a family's weak repeats are kept.
            if bits >= profile.cutoffs[cutoff][1] if cutoff else p * hit_sequences <= MAX_EVALUE:
                place = (length - domain.end, length - domain.start) if hit.minus else domain[:2]
                strand = hit.minus if self._stranded else 2
                yield (
                    *place,
                    hit.model,
                    bits,
                    strand,
                    domain.profile_start,
                    domain.profile_end,
                    self._search.e_values(p),
                )

    def _rows(self, file: str, found: list[tuple]) -> Rows:
        """From tuples of the id and the values of _COLUMNS."""
        rows: dict[str, Any] = {"id": Text(Strings.of(row[0] for row in found), np.arange(len(found)))}
        rows |= {name: np.array([row[i] for row in found], kind) for i, (name, kind) in enumerate(_COLUMNS.items(), 1)}
        rows |= {"label": Text(self._names, rows["label"]), "strand": Text(Strings.of("+-."), rows["strand"])}
        record = rows.pop("record")
        return rows | {"file": Text.constant(file, record), "record": record}

    def template(self) -> Rows:
        return self._rows("", [])

    def parts(self, batches: Iterator[Batch], threads: int | None, convert: Callable[[Rows], Any]) -> Generator:
        with closing(Workers(threads)) as workers:
            searched = workers.in_order(
                lambda v: self._found(v, workers),
                self._views(batches),
                lambda v: 2 * len(v.strands.batch.codes),
                1 << 26,
            )
            found = [part for part in searched if part[1]]
        found = [(file, self._search.significant(hits), records) for file, hits, records in found]
        hit_sequences = Counter(hit.model for _, hits, _ in found for hit in hits)
        for file, hits, records in found:
            rows = [
                (name, *values, record)
                for hit in hits
                for name, record, length in [records[hit.view]]
                for values in self._domains(hit, length, hit_sequences[hit.model])
            ]
            if rows:
                yield convert(self._rows(file, sorted(rows, key=lambda row: (row[-1], row[1:4]))))
