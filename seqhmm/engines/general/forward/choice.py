"""Which engine runs Forward for a general model. It depends on the model alone: the first row that fits wins.

Model                                     Engine                 Why
----------------------------------------  ---------------------  ------------------------------------------------------
one state of a higher order, no end       MarkovChains           ln P is a sum over k-mers
one state of order 0, no end              IndependentLetters     ln P is a sum over letters
many states with few transitions each     SparseForward          a matrix would be mostly zeros
a step so improbable that it is unsafe    SparseForward          it cannot underflow
few states, of a low order                ScaledForward, Words   one product takes several residues
any other                                 ScaledForward, Dense   several sequences share each load of the matrix

A sequence on which ScaledForward would underflow is run again by an engine that cannot: ExtendedWordForward after
Words, and SparseForward after Dense.
"""

from seqhmm.engines.engine import Engine
from seqhmm.engines.general.emissions import smallest_emission, without_context
from seqhmm.engines.general.forward.markov import MarkovChains, is_chain
from seqhmm.engines.general.forward.scaled import ScaledForward
from seqhmm.engines.general.forward.sparse import SparseForward, sparse_cost
from seqhmm.engines.general.forward.steps import WIDTHS, Dense, Words, dense_cost, safe_steps, word_width
from seqhmm.engines.general.words import longest_word
from seqhmm.engines.iid import IndependentLetters
from seqhmm.models.general import MAX_TRANSITIONS, GeneralModel, graph_of

_MOST_STATES_FOR_PAIRS = 24  # with more, Dense is faster than words of two residues
_MOST_LETTERS_FOR_DENSE_PAIRS = 4  # with more, too few streams need the same matrix
_STATES_FOR_DENSE_PAIRS = range(WIDTHS[-1] + 1, 513)  # above, the matrices outgrow the caches


def engine_for(model: GeneralModel) -> Engine:
    """Make the engine that suits a model, by the table above."""
    if is_chain(model):
        return MarkovChains([model])
    if len(model.emitting_states) == 1 and not model.has_end:
        return IndependentLetters(without_context(model)[:, 0].copy())
    if _is_sparse(model):
        return SparseForward(model)
    log_a = graph_of(model).without_silent_states()
    safe = safe_steps(log_a, smallest_emission(model))
    if not safe:
        return SparseForward(model)
    word_length = _word_length(model, safe)
    if word_length:
        return ScaledForward(model, log_a, Words(model, log_a, word_length), safe)
    return ScaledForward(model, log_a, Dense(model, log_a, pairs=_takes_pairs(model, safe)), safe)


def _is_sparse(model: GeneralModel) -> bool:
    """Whether a matrix of the emitting states would be too large to make, or slower than the transitions alone."""
    states = len(model.emitting_states)
    if states * graph_of(model).end > MAX_TRANSITIONS:
        return True
    return states > WIDTHS[-1] and dense_cost(states) >= sparse_cost(graph_of(model))


def _takes_pairs(model: GeneralModel, safe: int) -> bool:
    """Whether Dense can take two residues a step, and is the faster for it."""
    if model.order or safe < 2:
        return False
    return (
        model.alphabet.size <= _MOST_LETTERS_FOR_DENSE_PAIRS and len(model.emitting_states) in _STATES_FOR_DENSE_PAIRS
    )


def _word_length(model: GeneralModel, safe: int) -> int:
    """Residues per step of a word table, at most `safe`; 0 if the model can have none that is faster than Dense."""
    states = len(model.emitting_states)
    if states > WIDTHS[-1]:
        return 0
    length = longest_word(model, states * word_width(states), limit=safe)
    shortest_that_pays = 2 if states <= _MOST_STATES_FOR_PAIRS else 3
    return length if length >= shortest_that_pays else 0
