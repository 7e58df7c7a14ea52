"""The kinds of model, as scoring sees them.

To add one, implement `interface.ModelKind` and list it in `KINDS`. Its files are read in `api.library`.
"""

from typing import Any

from seqhmm.api.hmm import HMM
from seqhmm.api.profile import Profile
from seqhmm.kinds.general import GeneralKind
from seqhmm.kinds.interface import ModelKind
from seqhmm.kinds.profile import ProfileKind

KINDS: dict[type, ModelKind[Any]] = {HMM: GeneralKind(), Profile: ProfileKind()}


def kind_of(model: object) -> ModelKind[Any]:
    """Find the kind of a model, by its class or the nearest base class that has one."""
    for base in type(model).__mro__:
        if base in KINDS:
            return KINDS[base]
    raise TypeError(f"{type(model).__name__} is no kind of model")
