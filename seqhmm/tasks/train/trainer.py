"""From the options and an input to one fitted model."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.api.library import one_general_model
from seqhmm.engines.residues import reverse_complement
from seqhmm.errors import InputError, OptionError, unknown
from seqhmm.formats.sequences.inputs import coalesced, read_inputs
from seqhmm.formats.tables.bed import read_regions
from seqhmm.models.emission_tables import shorter_rows, table_size
from seqhmm.models.general import MAX_EMISSIONS
from seqhmm.sequences.alphabet import Alphabet, as_alphabet
from seqhmm.sequences.batch import Batch
from seqhmm.support.parallel import Workers
from seqhmm.tasks.train.arranging import arranged
from seqhmm.tasks.train.baum_welch import baum_welch
from seqhmm.tasks.train.counting import phase_rings, train_chain
from seqhmm.tasks.train.initial import starting_models
from seqhmm.tasks.train.labels import (
    BACKGROUND,
    Kind,
    Labelled,
    label_kinds,
    label_names,
    label_residues,
    opposite_kinds,
)
from seqhmm.tasks.train.options import TrainOptions

MAX_NEW_STATES = 1000

_log = logging.getLogger("seqhmm")


def _turned(batch: Batch, alphabet: Alphabet) -> Batch:
    codes, offsets = reverse_complement(batch.codes, alphabet), len(batch.codes) - batch.offsets[::-1]
    return replace(batch, codes=codes, offsets=offsets, is_reversed=True)


class Trainer:
    """Checks what it can before any sequence is read, then fits one model to each input that it is given."""

    def __init__(self, options: TrainOptions, workers: Workers) -> None:
        self._options, self._workers, self._order = options, workers, options.order or 0
        self.start = None if options.start is None else one_general_model(options.start, "training")
        self._alphabet = self.start.alphabet if self.start else as_alphabet(options.alphabet or "dna")
        if options.strand == "both" and self._alphabet.complement is None:
            raise OptionError(f"--strand both needs DNA or RNA, not {self._alphabet}")
        self._regions = None if options.labels is None else read_regions(options.labels)
        known = self.start.labels[0] if self.start else None
        if self._regions is None:
            labels = ["state"]
            self._kinds = [Kind("state")]
        else:
            labels = label_names(self._regions, options.label, known)
            self._kinds = label_kinds(self._regions, labels, options.label)
        given = options.states if isinstance(options.states, Mapping) else dict.fromkeys(labels, options.states or 1)
        if strangers := sorted(given.keys() - labels):
            raise OptionError(f"--states: {unknown('label', strangers[0], labels)}")
        self._sizes = {kind: given.get(kind.label, 1) for kind in self._kinds}
        rings = 2 if options.period > 1 and options.strand == "both" else 1
        states = sum(self._sizes.values()) * options.period * rings
        full = states * table_size(self._alphabet, self._order)
        if states > MAX_NEW_STATES or full > MAX_EMISSIONS:
            raise OptionError(
                f"the limits are {MAX_NEW_STATES:,} new states and {MAX_EMISSIONS:,} emission probabilities"
            )
        shorter = states * shorter_rows(self._alphabet.size, self._order) * self._alphabet.size
        self.emissions = self.start.emission_count if self.start else full + shorter

    def _strands(self, item: Labelled) -> Iterator[Labelled]:
        yield item
        if self._options.strand == "both":
            labels = None if item.labels is None else opposite_kinds(self._kinds)[item.labels[::-1]]
            yield Labelled(_turned(item.batch, self._alphabet), labels)

    def train(self, inputs: tuple, name: str) -> HMM:
        options, alphabet = self._options, self._alphabet
        batches = coalesced(read_inputs(inputs, alphabet, options.force_alphabet, options.progress))
        if options.is_chain:
            strands = (strand.batch for batch in batches for strand in self._strands(Labelled(batch, None)))
            rings = phase_rings(options.period, options.strand == "both")
            return train_chain(strands, alphabet, self._order, rings, options.flat_pseudocount or 0, name)
        if self._regions is None:
            data = [Labelled(batch, None) for batch in batches]
        else:
            data = label_residues(batches, self._regions, self._kinds, options.label)
        if not any((item.batch.codes < alphabet.size).any() for item in data):
            raise InputError(f"nothing to train {name!r} on: no unambiguous residue")
        data = arranged(data)
        data = [strand for item in data for strand in self._strands(item)]
        starts, allowed = self._given_start(self.start, data) if self.start else self._new_starts(data, name)
        return self._best_fit(starts, data, allowed, name)

    def _occurs(self, kind: Kind, data: list[Labelled]) -> bool:
        position = self._kinds.index(kind)
        return any(item.labels is not None and (item.labels == position).any() for item in data)

    def _given_start(self, start: HMM, data: list[Labelled]) -> tuple[list[HMM], np.ndarray]:
        """The one start, and which of its states may emit each kind of residue."""
        if self._regions is not None and BACKGROUND not in start.labels[0] and self._occurs(Kind(BACKGROUND), data):
            raise InputError(f"the regions leave residues out, and {start.name!r} has no label {BACKGROUND!r} for them")
        if start.null:
            _log.info("the null of %r is kept, and is not refitted", start.name)
        allowed = [[state.label == kind.label for state in start.emitting_states] for kind in self._kinds]
        return [start], np.array(allowed, float)

    def _new_starts(self, data: list[Labelled], name: str) -> tuple[list[HMM], np.ndarray]:
        """The starting points, and which of their states may emit each kind of residue."""
        sizes = dict(self._sizes)
        for kind in self._kinds:
            # No region may have asked for these, so they get states only if they are needed.
            is_implied = kind.label == BACKGROUND or Kind(kind.label, minus=True) in sizes
            if is_implied and not self._occurs(kind, data):
                sizes[kind] = 0
        restarts = self._options.restarts or (3 if self._regions is None else 1)
        starts = starting_models(data, self._alphabet, sizes, self._order, restarts, self._options.seed, name)
        return starts, np.eye(len(sizes)).repeat(list(sizes.values()), axis=1)

    def _best_fit(self, starts: list[HMM], data: list[Labelled], allowed: np.ndarray, name: str) -> HMM:
        options = self._options
        prefix = f"{name}: " if options.per_file else ""
        fits = []
        for number, start in enumerate(starts, 1):
            heading = f"{prefix}start {number} of {len(starts)}, " if len(starts) > 1 else prefix
            fits.append(baum_welch(start, data, allowed, options, self._workers, heading))
        reached = [training.log_likelihoods[-1] for _, training in fits]
        kept = int(np.argmax(reached))
        best, training = fits[kept]
        if not training.converged:
            _log.warning(
                "warning: not converged after %d iterations; the last changed the log-likelihood by %.3g."
                " Raise --iterations, or go on with --from.",
                options.iterations,
                np.diff(training.log_likelihoods)[-1],
            )
        if len(starts) > 1:
            _log.info("%skept start %d of %d: log-likelihood %.6f", prefix, kept + 1, len(starts), reached[kept])
        best.name = name
        best.training = training
        return best
