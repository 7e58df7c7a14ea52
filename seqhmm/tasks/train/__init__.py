"""Fitting models to sequences."""

import os
from contextlib import nullcontext
from typing import Any

from seqhmm.api.library import Library
from seqhmm.errors import OptionError, check_keywords
from seqhmm.formats.files.paths import Destination, stem
from seqhmm.formats.files.writing import refuse_overwriting
from seqhmm.formats.models import toml
from seqhmm.formats.output_formats import NPZ, Content, choose_optional_output
from seqhmm.support.parallel import Workers
from seqhmm.tasks.train.options import TrainOptions
from seqhmm.tasks.train.trainer import Trainer

__all__ = ["TrainOptions", "train"]


def train(*inputs: Any, output: Destination | None = None, format: str | None = None, **options: Any) -> Any:
    """Fit a model and return it: a Markov chain by counting, or with `start`, `states` or `labels` by Baum-Welch.

    >>> train(["AAAC"], pseudocount=0).states[0].emit
    array([[0.75, 0.25, 0.  , 0.  ]])

    Baum-Welch holds the input in memory, reports each iteration through the logger "seqhmm", and leaves its
    log-likelihoods in `model.training`.

    Args:
        inputs: As for `score`.
        output: Also save the result here: TOML, or binary for `.npz`, which a library needs.
        format: The format of an output whose name says none: toml or npz.
        options: See `TrainOptions`.
    """
    check_keywords(options, TrainOptions)
    settings = TrainOptions(**options)
    refuse_overwriting(output, [settings.labels, *inputs])
    target = choose_optional_output(output, Content.MODEL, name=format)
    with Workers(settings.threads) as workers:
        trainer = Trainer(settings, workers)
        needs_archive = settings.per_file or trainer.emissions > toml.MAX_EMISSIONS
        if target is not None and target.format is not NPZ and needs_archive:
            result = "the library of --per-file" if settings.per_file else "a table this large"
            raise OptionError(f"{output}: {result} must be saved as .npz")
        # Opened first, so that a place that cannot be written is known before the work.
        with nullcontext() if target is None else target.open() as save:
            if settings.per_file:
                paths = [path for item in inputs for path in (item if isinstance(item, list | tuple) else [item])]
                if not all(isinstance(path, str | os.PathLike) for path in paths):
                    raise OptionError("--per-file needs files")
                models = [trainer.train((path,), stem(path)) for path in paths]
            else:
                named = stem(output) if isinstance(output, str | os.PathLike) and output != "-" else None
                name = settings.name or named or (trainer.start.name if trainer.start else "model")
                models = [trainer.train(inputs, name)]
            if save:
                save(models)
    return Library(models) if settings.per_file else models[0]
