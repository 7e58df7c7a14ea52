"""Which engine runs Forward for a general model. The choice depends on the model alone."""

from seqhmm.engines.chains import Chains, is_chain
from seqhmm.engines.edges import WideEdges, edge_cost
from seqhmm.engines.emissions import smallest_emission, without_context
from seqhmm.engines.engine import Engine
from seqhmm.engines.letters import IndependentLetters
from seqhmm.engines.scaled import Rescaled
from seqhmm.engines.steps import WIDTHS, dense_cost, safe_steps
from seqhmm.models.definition import MAX_TRANSITIONS, Definition


def engine_for(model: Definition) -> Engine:
    states = len(model.emitting)
    if is_chain(model):
        return Chains([model])
    if states == 1 and not model.has_end:
        return IndependentLetters(without_context(model)[:, 0].copy())
    graph = model.graph
    if states * graph.end <= MAX_TRANSITIONS and (states <= WIDTHS[-1] or dense_cost(states) < edge_cost(graph)):
        log_a = graph.without_silent_states()
        if steps := safe_steps(log_a, smallest_emission(model)):
            return Rescaled(model, log_a, steps)
    return WideEdges(model)
