"""Exact log-odds scores for DNA and protein sequences under hidden Markov models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seqhmm.errors import InputError, ModelError, OptionError, SeqhmmError

if TYPE_CHECKING:
    from seqhmm.hmm import HMM, ForwardMatrix
    from seqhmm.library import Library, load
    from seqhmm.profile import Profile
    from seqhmm.scoring import ScoreOptions, score, score_batches

# Imported on first use, so that `seqhmm --help` does not wait for numba.
_MODULES = {
    "hmm": ("HMM", "ForwardMatrix"),
    "library": ("Library", "load"),
    "profile": ("Profile",),
    "scoring": ("ScoreOptions", "score", "score_batches"),
}

__all__ = [
    "HMM",
    "ForwardMatrix",
    "InputError",
    "Library",
    "ModelError",
    "OptionError",
    "Profile",
    "ScoreOptions",
    "SeqhmmError",
    "load",
    "score",
    "score_batches",
]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"seqhmm.{module}"), name)
    raise AttributeError(f"module 'seqhmm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
