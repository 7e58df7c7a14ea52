"""Exact log-odds scores for DNA and protein sequences under hidden Markov models."""

import gc
from importlib import import_module
from typing import TYPE_CHECKING, Any

from seqhmm.errors import InputError, ModelError, OptionError, SeqhmmError

if TYPE_CHECKING:
    from seqhmm.decoding import decode
    from seqhmm.hmm import HMM
    from seqhmm.library import Library, load
    from seqhmm.profile import Profile
    from seqhmm.reporting import report
    from seqhmm.results import Path, Posterior, StateMatrix
    from seqhmm.sampling import Sample, sample
    from seqhmm.scoring import ScoreOptions, score, score_batches
    from seqhmm.showing import show
    from seqhmm.splitting import split
    from seqhmm.training import TrainOptions, train
    from seqhmm.workflow_copy import workflow

# Imported on first use, so that `seqhmm --help` does not wait for numba.
_MODULES = {
    "decoding": ("decode",),
    "hmm": ("HMM",),
    "library": ("Library", "load"),
    "profile": ("Profile",),
    "reporting": ("report",),
    "results": ("Path", "Posterior", "StateMatrix"),
    "sampling": ("Sample", "sample"),
    "scoring": ("ScoreOptions", "score", "score_batches"),
    "showing": ("show",),
    "splitting": ("split",),
    "training": ("TrainOptions", "train"),
    "workflow_copy": ("workflow",),
}

__all__ = ["InputError", "ModelError", "OptionError", "SeqhmmError"]
__all__ += [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            collecting = gc.isenabled()
            gc.disable()  # importing numba makes many objects and no garbage, so collecting only slows it
            try:
                globals()[name] = getattr(import_module(f"seqhmm.{module}"), name)
            finally:
                if collecting:
                    gc.enable()
            return globals()[name]
    raise AttributeError(f"module 'seqhmm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
