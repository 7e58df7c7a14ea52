"""From the options and an input to one fitted model."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from seqhmm.alphabet import Alphabet, as_alphabet
from seqhmm.errors import InputError, OptionError, unknown
from seqhmm.formats.bed import read_regions
from seqhmm.formats.inputs import coalesced, read_inputs
from seqhmm.hmm import HMM
from seqhmm.library import one_general_model
from seqhmm.models.definition import MAX_EMISSIONS
from seqhmm.models.emission_tables import table_size
from seqhmm.parallel import Workers
from seqhmm.sequences import Batch
from seqhmm.training.baum_welch import baum_welch
from seqhmm.training.counting import train_chain
from seqhmm.training.labels import BACKGROUND, Labelled, label_names, label_residues
from seqhmm.training.options import TrainOptions
from seqhmm.training.starts import starting_models
from seqhmm.views import reverse_complement

MAX_NEW_STATES = 1000

_log = logging.getLogger("seqhmm")


def _turned(batch: Batch, alphabet: Alphabet) -> Batch:
    codes, offsets = reverse_complement(batch.codes, alphabet), len(batch.codes) - batch.offsets[::-1]
    return replace(batch, codes=codes, offsets=offsets, turned=True)


class Trainer:
    def __init__(self, options: TrainOptions, workers: Workers) -> None:
        self._options, self._workers, self._order = options, workers, options.order or 0
        self.start = None if options.start is None else one_general_model(options.start, "training")
        self._alphabet = self.start.alphabet if self.start else as_alphabet(options.alphabet or "dna")
        self._pseudocount = float(self.start is None) if options.pseudocount is None else options.pseudocount
        if options.strand == "both" and self._alphabet.complement is None:
            raise OptionError(f"--strand both needs DNA or RNA, not {self._alphabet}")
        self._regions = None if options.labels is None else read_regions(options.labels)
        known = self.start.labels[0] if self.start else None
        self._labels = ["state"] if self._regions is None else label_names(self._regions, options.label, known)
        given = (
            options.states if isinstance(options.states, Mapping) else dict.fromkeys(self._labels, options.states or 1)
        )
        for label in given.keys() - self._labels:
            raise OptionError(f"--states: {unknown('label', label, self._labels)}")
        self._sizes = {label: given.get(label, 1) for label in self._labels}
        states = sum(self._sizes.values()) * options.period
        self.emissions = self.start.emission_count if self.start else states * table_size(self._alphabet, self._order)
        if states > MAX_NEW_STATES or self.emissions > MAX_EMISSIONS:
            raise OptionError(
                f"the limits are {MAX_NEW_STATES:,} new states and {MAX_EMISSIONS:,} emission probabilities"
            )

    def _strands(self, item: Labelled) -> Iterator[Labelled]:
        yield item
        if self._options.strand == "both":
            yield Labelled(
                _turned(item.batch, self._alphabet), None if item.labels is None else item.labels[::-1].copy()
            )

    def train(self, inputs: tuple, name: str) -> HMM:
        options, alphabet = self._options, self._alphabet
        batches = coalesced(read_inputs(inputs, alphabet, options.force_alphabet, options.progress))
        if options.is_chain:
            strands = (strand.batch for batch in batches for strand in self._strands(Labelled(batch, None)))
            return train_chain(strands, alphabet, self._order, options.period, self._pseudocount, name)
        if self._regions is None:
            data = [Labelled(batch, None) for batch in batches]
        else:
            data = label_residues(batches, self._regions, self._labels, options.label)
        if not any((item.batch.codes < alphabet.size).any() for item in data):
            raise InputError(f"nothing to train {name!r} on: no unambiguous residue")
        data = [strand for item in data for strand in self._strands(item)]
        return self._best_fit(self._starts(data, name), data, name)

    def _starts(self, data: list[Labelled], name: str) -> list[HMM]:
        has_background = any(item.labels is not None and (item.labels == 0).any() for item in data)
        if self.start and has_background and BACKGROUND not in self.start.labels[0]:
            raise InputError(
                f"the regions leave residues out, and {self.start.name!r} has no label {BACKGROUND!r} for them"
            )
        if self.start:
            return [self.start]
        sizes = self._sizes | ({} if has_background or self._regions is None else {BACKGROUND: 0})
        restarts = self._options.restarts or (3 if self._regions is None else 1)
        return starting_models(data, self._alphabet, sizes, self._order, restarts, self._options.seed, name)

    def _best_fit(self, starts: list[HMM], data: list[Labelled], name: str) -> HMM:
        options = self._options
        fitted = []
        for number, start in enumerate(starts, 1):
            heading = f"{name}: " * options.per_file + f"start {number} of {len(starts)}, " * (len(starts) > 1)
            settings = self._pseudocount, options.iterations, options.tolerance
            fitted.append(baum_welch(start, data, self._labels, *settings, self._workers, heading))
        best = max(fitted, key=lambda model: model.training.log_likelihoods[-1] if model.training else -np.inf)
        if best.training and not best.training.converged:
            change = np.diff(best.training.log_likelihoods)[-1]
            _log.warning(
                "warning: not converged after %d iterations; the last changed the log-likelihood by %.3g."
                " Raise --iterations, or go on with --from.",
                options.iterations,
                change,
            )
        best.name = name
        return best
