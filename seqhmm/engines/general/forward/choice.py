"""Which engine runs Forward for a general model. The choice depends on the model alone."""

from seqhmm.engines.engine import Engine
from seqhmm.engines.general.emissions import smallest_emission, without_context
from seqhmm.engines.general.forward.markov import MarkovChains, is_chain
from seqhmm.engines.general.forward.scaled import ScaledForward
from seqhmm.engines.general.forward.sparse import SparseForward, sparse_cost
from seqhmm.engines.general.forward.steps import WIDTHS, dense_cost, safe_steps
from seqhmm.engines.iid import IndependentLetters
from seqhmm.models.general import MAX_TRANSITIONS, GeneralModel, graph_of


def engine_for(model: GeneralModel) -> Engine:
    states = len(model.emitting)
    if is_chain(model):
        return MarkovChains([model])
    if states == 1 and not model.has_end:
        return IndependentLetters(without_context(model)[:, 0].copy())
    graph = graph_of(model)
    if states * graph.end <= MAX_TRANSITIONS and (states <= WIDTHS[-1] or dense_cost(states) < sparse_cost(graph)):
        log_a = graph.without_silent_states()
        if steps := safe_steps(log_a, smallest_emission(model)):
            return ScaledForward(model, log_a, steps)
    return SparseForward(model)
