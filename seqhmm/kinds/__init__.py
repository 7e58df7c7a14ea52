"""The kinds of model, as scoring sees them.

To add one, implement `interface.ModelKind` and list it in `KINDS`. Its files are read in `api.library`.
"""

from typing import Any

from seqhmm.api.hmm import HMM
from seqhmm.api.library import entry_for
from seqhmm.api.motif import Motif
from seqhmm.api.profile import Profile
from seqhmm.kinds.general import GeneralKind
from seqhmm.kinds.interface import ModelKind
from seqhmm.kinds.motif import MotifKind
from seqhmm.kinds.profile import ProfileKind

KINDS: dict[type, ModelKind[Any]] = {HMM: GeneralKind(), Profile: ProfileKind(), Motif: MotifKind()}


def kind_of(model: object) -> ModelKind[Any]:
    """Find the kind of a model, by its class or the nearest base class that has one."""
    return entry_for(model, KINDS)
