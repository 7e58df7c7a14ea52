"""Fitting models to sequences."""

import os
from contextlib import nullcontext
from typing import Any

from seqhmm.errors import OptionError, check_keywords
from seqhmm.formats import model_archive, model_file
from seqhmm.formats.outputs import open_output, refuse_overwriting
from seqhmm.formats.paths import Destination, format_suffix, stem
from seqhmm.library import Library
from seqhmm.parallel import Workers
from seqhmm.training.options import TrainOptions
from seqhmm.training.trainer import Trainer

__all__ = ["TrainOptions", "train"]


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
    with Workers(settings.threads) as workers:
        trainer = Trainer(settings, workers)
        if output is not None:
            refuse_overwriting(output, [settings.labels, *inputs])
            if not is_binary and (settings.per_file or trainer.emissions > model_file.MAX_EMISSIONS):
                result = "the library of --per-file" if settings.per_file else "a table this large"
                raise OptionError(f"{output}: {result} must be saved as .npz")
        # Opened first, so that a place that cannot be written is known before the work.
        with nullcontext() if output is None else open_output(output) as stream:
            if settings.per_file:
                paths = [path for item in inputs for path in (item if isinstance(item, list | tuple) else [item])]
                if not all(isinstance(path, str | os.PathLike) for path in paths):
                    raise OptionError("--per-file needs files")
                models = [trainer.train((path,), stem(path)) for path in paths]
            else:
                named = stem(output) if isinstance(output, str | os.PathLike) and output != "-" else None
                name = settings.name or named or (trainer.start.name if trainer.start else "model")
                models = [trainer.train(inputs, name)]
            if stream and is_binary:
                model_archive.write_archive(models, stream)
            elif stream:
                model_file.write_toml(models[0], stream)
    return Library(models) if settings.per_file else models[0]
