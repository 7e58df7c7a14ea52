"""Fitting models to sequences."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqhmm.alphabet import Alphabet, as_alphabet
from seqhmm.errors import InputError, OptionError, check_keywords, check_number, unknown
from seqhmm.formats import model_archive, model_file
from seqhmm.formats.bed import Regions, read_regions
from seqhmm.formats.files import Destination, PathLike, Progress, format_suffix, open_output, refuse_overwriting, stem
from seqhmm.formats.inputs import filled, read_inputs
from seqhmm.hmm import HMM
from seqhmm.library import Library, one_general_model
from seqhmm.models.definition import MAX_EMISSIONS
from seqhmm.models.emission_tables import table_size
from seqhmm.parallel import Workers
from seqhmm.sequences import Batch
from seqhmm.training.baum_welch import baum_welch
from seqhmm.training.counting import train_chain
from seqhmm.training.labels import BACKGROUND, Labelled, label_names, label_residues
from seqhmm.training.starts import starting_models
from seqhmm.views import reverse_complement

MAX_NEW_STATES = 1000

_log = logging.getLogger("seqhmm")


@dataclass(frozen=True)
class TrainOptions:
    """The keywords of `train`. The command has the same, with `-` for `_` and `--from` for `start`.

    Attributes:
        start: Run Baum-Welch from this model, keeping its zeros.
        states: Run Baum-Welch on so many new states: in all, or for each label, or as a count by label.
        labels: BED regions whose names label the residues; the rest is "background".
        label: One label for all those regions, in place of their names.
        order: Residues that an emission depends on. Default: 0.
        period: For a Markov chain: a table for each of so many phases, counted from each record's start.
        strand: "forward", or "both" to train on the reverse complements too.
        per_file: One model for each input file, named after it, as a library.
        alphabet: Default: that of `start`, else DNA.
        pseudocount: Added to every count. Default: 1, but 0 with `start`.
        iterations: The most Baum-Welch updates.
        tolerance: Stop once the log-likelihood changes by less than this share of itself.
        restarts: Starting points for new states, of which the best is kept. Default: 3, but 1 with labels.
        seed: For those starting points.
        name: Default: the output's stem, else the name of `start`.
    """

    start: HMM | PathLike | None = None
    states: int | Mapping[str, int] | None = None
    labels: Regions | None = None
    label: str | None = None
    order: int | None = None
    period: int = 1
    strand: str = "forward"
    per_file: bool = False
    alphabet: Any = None
    pseudocount: float | None = None
    iterations: int = 200
    tolerance: float = 1e-7
    restarts: int | None = None
    seed: int = 0
    name: str | None = None
    threads: int | None = None
    force_alphabet: bool = False
    progress: Progress | None = None

    @property
    def is_chain(self) -> bool:
        return self.start is None and self.states is None and self.labels is None

    def __post_init__(self) -> None:
        counts = self.states.values() if isinstance(self.states, Mapping) else [self.states]
        for count in counts:
            check_number("states", count, 1)
        for name, least in ("period", 1), ("restarts", 1), ("iterations", 1), ("seed", 0):
            check_number(name, getattr(self, name), least)
        for name in "pseudocount", "tolerance":
            check_number(name, getattr(self, name), 0, whole=False)
        if self.strand not in ("forward", "both"):
            raise OptionError(unknown("strand", self.strand, ("forward", "both")))
        for name in ("states", "order", "alphabet", "restarts") if self.start is not None else ():
            if getattr(self, name) is not None:
                raise OptionError(f"--{name} cannot change the model given with --from")
        for wrong, message in [
            (
                self.period > 1 and not self.is_chain,
                "--period is for Markov chains, without --from, --states or --labels",
            ),
            (self.label is not None and self.labels is None, "--label needs --labels"),
            (isinstance(self.states, Mapping) and self.labels is None, "--states by label needs --labels"),
            (self.per_file and self.name is not None, "--per-file names each model after its file, so takes no --name"),
            (self.per_file and self.labels is not None, "--per-file and --labels exclude each other"),
        ]:
            if wrong:
                raise OptionError(message)


def _turned(batch: Batch, alphabet: Alphabet) -> Batch:
    codes, offsets = reverse_complement(batch.codes, alphabet), len(batch.codes) - batch.offsets[::-1]
    return replace(batch, codes=codes, offsets=offsets, turned=True)


class _Trainer:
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
        batches = filled(read_inputs(inputs, alphabet, options.force_alphabet, options.progress))
        if options.is_chain:
            strands = (strand.batch for batch in batches for strand in self._strands(Labelled(batch, None)))
            return train_chain(strands, alphabet, self._order, options.period, self._pseudocount, name)
        if self._regions is None:
            data = [Labelled(batch, None) for batch in batches]
        else:
            data = label_residues(batches, self._regions, self._labels, options.label)
        if not any((item.batch.codes < alphabet.size).any() for item in data):
            raise InputError(f"nothing to train {name!r} on: no unambiguous residue")
        sizes = dict(self._sizes)
        if self._regions is not None and not any((item.labels == 0).any() for item in data):  # type: ignore[union-attr]
            sizes[BACKGROUND] = 0
        elif self._regions is not None and self.start and BACKGROUND not in self.start.labels[0]:
            raise InputError(
                f"the regions leave residues out, and {self.start.name!r} has no label {BACKGROUND!r} for them"
            )
        data = [strand for item in data for strand in self._strands(item)]
        restarts = options.restarts or (3 if self._regions is None else 1)
        starts = (
            [self.start]
            if self.start
            else starting_models(data, alphabet, sizes, self._order, restarts, options.seed, name)
        )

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


def train(*inputs: Any, output: Destination | None = None, **options: Any) -> Any:
    """Fit a model and return it: a Markov chain by counting, or with `start`, `states` or `labels` by Baum-Welch.

    >>> train(["AAAC"], pseudocount=0).states[0].emit
    array([[0.75, 0.25, 0.  , 0.  ]])

    Baum-Welch holds the input in memory, reports each iteration through the logger "seqhmm", and leaves its
    log-likelihoods in `model.training`.

    Args:
        inputs: As for `score`.
        output: Also save the result here: TOML, or binary for `.npz`, which a library needs.
        options: See `TrainOptions`.
    """
    check_keywords(options, TrainOptions)
    settings, is_binary = TrainOptions(**options), output is not None and format_suffix(output) == ".npz"
    with closing(Workers(settings.threads)) as workers:
        trainer = _Trainer(settings, workers)
        if output is not None:
            refuse_overwriting(output, [settings.labels, *inputs])
            if not is_binary and (settings.per_file or trainer.emissions > model_file.MAX_EMISSIONS):
                raise OptionError(f"{output}: a library or a table this large must be saved as .npz")
        # Opened first, so that a place that cannot be written is known before the work.
        with nullcontext() if output is None else open_output(output) as stream:
            if settings.per_file:
                paths = [path for item in inputs for path in (item if isinstance(item, list | tuple) else [item])]
                if not all(isinstance(path, str | os.PathLike) for path in paths):
                    raise OptionError("--per-file needs files")
                models = [trainer.train((path,), stem(path)) for path in paths]
            else:
                named = stem(output) if isinstance(output, str | os.PathLike) and output != "-" else None
                models = [
                    trainer.train(inputs, settings.name or named or (trainer.start.name if trainer.start else "model"))
                ]
            if stream and is_binary:
                model_archive.write_archive(models, stream)
            elif stream:
                model_file.write_toml(models[0], stream)
    return Library(models) if settings.per_file else models[0]
