"""Scoring that reports only a search's hits."""

from collections.abc import Iterable, Iterator

import numpy as np

from seqhmm.api.library import Library
from seqhmm.engines.iid import IndependentLetters
from seqhmm.kernels.constants import LN2
from seqhmm.models.profile import log_null1
from seqhmm.profile_search import hmmer_rows
from seqhmm.profile_search.options import SearchOptions
from seqhmm.sequences.batch import Batch
from seqhmm.sequences.spans import whole
from seqhmm.support.parallel import Workers
from seqhmm.targets.selection import Selection
from seqhmm.tasks.score.options import ScoreOptions
from seqhmm.tasks.score.ranking import Best, best_with_margin
from seqhmm.tasks.score.schema import Scores


def _winners(hits: np.ndarray, rows: np.ndarray, keys: list[str]) -> Best:
    """Find among `rows` the highest score of each group that agrees in the `keys`, and give the groups in order."""
    rows = rows[np.lexsort([hits[key][rows] for key in reversed(keys)])]
    firsts = np.flatnonzero(np.diff([hits[key][rows] for key in keys], prepend=-1).any(axis=0))
    best = best_with_margin(hits["score"][rows], firsts)
    return Best(rows[best.rows], best.margins)


def _on_the_better_strand(hits: np.ndarray) -> np.ndarray:
    """Find the hits on the strand where their profile has its best hit in their target."""
    _, pair = np.unique(np.column_stack([hits["target"], hits["profile"]]), axis=0, return_inverse=True)
    best = _winners(hits, np.arange(len(hits)), ["target", "profile"]).rows
    return np.flatnonzero(hits["minus"] == hits["minus"][best][pair.ravel()])


class HitSearch:
    """Selects, scores and ranks in one, since a search skips most pairs of target and profile."""

    def __init__(self, library: Library, options: ScoreOptions, strand: str) -> None:
        self._options = options
        self._letters = IndependentLetters(library.alphabet.background)
        self._search = SearchOptions(
            max_evalue=options.max_evalue,
            cutoff=options.cutoff,
            thresholds=options.thresholds,
            targets=options.targets,
            no_filters=options.no_filters,
        ).search(library, both_strands=strand != "forward", keeps_residues=True)

    def _ranked(self, hits: np.ndarray) -> Best:
        """Find the rows that `--strand best`, `--best` and `--min-bits` keep."""
        options = self._options
        rows = _on_the_better_strand(hits) if options.strand == "best" else np.arange(len(hits))
        margins = np.full(len(rows), np.nan)
        if options.best:
            contest = ["target", "minus"] if options.strand == "both" else ["target"]
            rows, margins = _winners(hits, _winners(hits, rows, [*contest, "profile"]).rows, contest)
        is_kept = slice(None) if options.min_bits is None else hits["score"][rows] >= options.min_bits
        return Best(rows[is_kept], margins[is_kept])

    def scores(self, batches: Iterable[Batch], selection: Selection, workers: Workers) -> Iterator[Scores]:
        """Yield the hits that the options keep, with their plain Forward scores, once the whole input is read."""
        matches = self._search.run(batches, selection, workers).matches
        rows, margins = self._ranked(matches.hits)
        if not len(rows):
            return
        hits = matches.hits[rows]
        columns = {name: hits[name] for name in ("record", "start", "frame", "score", "bias", "e_value")}
        columns |= {"model": hits["profile"], "strand": hits["minus"], "margin": margins}
        columns["end"] = hits["end"] - hits["ends_in_stop"]
        firsts = hits["first_residue"]
        lengths = columns["length"] = hits["residues"] - hits["ends_in_stop"]
        log_odds = self._search.forward(hits["profile"], matches.residues, firsts, lengths, workers)
        log_letters = self._letters.log_probs(matches.residues, whole(firsts, firsts + lengths), workers)
        null1 = log_null1(lengths)
        columns["log_p"] = log_odds + log_letters
        columns["log_p_null"] = null1 + log_letters
        columns["bits"] = (log_odds - null1) / LN2
        yield Scores(matches.names, columns)

    def hmmer_table(self, batches: Iterable[Batch], selection: Selection, workers: Workers) -> Iterator[bytes]:
        """Yield the same hits in the layout of HMMER's `--tblout`."""
        matches = self._search.run(batches, selection, workers).matches
        yield from hmmer_rows.hit_table(self._search, matches, self._ranked(matches.hits).rows)
        yield hmmer_rows.FOOTER
