"""One run of scoring: its settings, and the way from scores to the rows of the table."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from seqhmm.api.library import Models, as_library
from seqhmm.errors import OptionError
from seqhmm.formats.sequences.inputs import coalesced, read_inputs
from seqhmm.formats.tables.bed import STRANDS
from seqhmm.formats.tables.table import Rows
from seqhmm.sequences.batch import Batch, RecordIds
from seqhmm.sequences.strings import DictionaryColumn, StringArray
from seqhmm.support.parallel import READ_AHEAD, Workers
from seqhmm.targets.selection import Selection
from seqhmm.tasks.score.options import ScoreOptions
from seqhmm.tasks.score.p_values import PValues
from seqhmm.tasks.score.scorer import Scorer

Part = TypeVar("Part")

_STRAND_NAMES = StringArray.of(STRANDS)


@dataclass(frozen=True)
class Scores:
    """The rows that some views give, as numbers. It holds no codes, so those can be freed."""

    names: RecordIds
    columns: dict[str, np.ndarray]  # "record" is a position in `names`

    def __len__(self) -> int:
        return len(self.columns["bits"])

    def sliced(self, longest_model_name: int) -> Iterator["Scores"]:
        for part in self.names.parts(self.columns["record"], longest_model_name):
            yield Scores(self.names, {name: column[part] for name, column in self.columns.items()})


class Job(ABC):
    def __init__(self, models: Models, inputs: tuple[Any, ...], options: ScoreOptions, track: bool) -> None:
        if not inputs:
            raise TypeError("nothing to score: give a path or an iterable of sequences")
        self.options, self._inputs = options, inputs
        self.selection = selection = Selection(options.window, options.step, options.regions, track, options.is_search)
        self.library = library = as_library(models)
        is_nucleotide = library.alphabet.complement is not None
        takes_best = options.is_search and is_nucleotide and not selection.named_strands
        self.strand = options.strand or ("best" if takes_best else "forward")
        if (self.strand != "forward" or "-" in selection.named_strands) and not is_nucleotide:
            asking = "a region on the minus strand" if self.strand == "forward" else f"--strand {self.strand}"
            raise OptionError(f"{asking} needs DNA or RNA, but the model expects {library.alphabet}")
        self._scorer, self._names = Scorer(library, options.null, options.mode), StringArray.of(library.names)
        if options.best:
            self._scorer.require_one_null()
        self._p_values = PValues(self._scorer, self.strand) if options.p_values else None
        wanted = dict.fromkeys(["start", "end"], selection.takes_parts)
        wanted |= {"strand": self.strand != "forward" or bool(selection.named_strands), "margin": options.best}
        wanted |= {"p_value": options.p_values, "bias": options.is_search, "e_value": options.is_search}
        wanted |= {"p_is_bound": options.p_values}
        self._extra_columns = [name for name in wanted if wanted[name]]

    def _batches(self) -> Iterator[Batch]:
        options = self.options
        return coalesced(read_inputs(self._inputs, self.library.alphabet, options.force_alphabet, options.progress))

    @abstractmethod
    def _all_scores(self, workers: Workers) -> Iterator[Scores]: ...

    def _rows(self, scores: Scores) -> Rows:
        columns: dict[str, Any] = dict(scores.columns)
        lengths = columns["end"] - columns["start"]
        with np.errstate(all="ignore"):
            per_residue = np.where(lengths > 0, columns["bits"] / lengths, np.nan)
        columns["strand"] = DictionaryColumn(_STRAND_NAMES, columns["strand"].astype(np.int64))
        first, late = scores.names.columns(columns["record"])
        return {
            **first,
            "length": lengths,
            "model": DictionaryColumn(self._names, columns["model"]),
            "bits": columns["bits"],
            "bits_per_residue": per_residue,
            "log_p": columns["log_p"],
            "log_p_null": columns["log_p_null"],
            **late,
        } | {name: columns[name] for name in self._extra_columns}

    def template(self) -> Rows:
        """The table without rows."""
        columns = dict.fromkeys(["record", "start", "end", "strand", "model", "p_is_bound"], np.empty(0, np.int64))
        numbers = dict.fromkeys(["bits", "log_p", "log_p_null", "margin", "p_value", "bias", "e_value"], np.empty(0))
        return self._rows(Scores(RecordIds.of([]), columns | numbers))

    def parts(self, convert: Callable[[Rows], Part]) -> Generator[Part, None, None]:
        """The table in order, in parts that the threads have already converted."""

        def slices() -> Iterator[Scores]:
            for scores in self._all_scores(workers):
                if self._p_values:
                    scores.columns.update(self._p_values.of(scores.columns, workers))
                yield from scores.sliced(self._names.sizes.max())

        with Workers(self.options.threads) as workers:
            yield from workers.in_order(lambda s: convert(self._rows(s)), slices(), lambda s: 128 * len(s), READ_AHEAD)
