"""Starting points for Baum-Welch when there is no model to start from."""

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.engines.residues import count_codes
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.sequences.batch import Batch
from seqhmm.sequences.spans import cut, lengths, records
from seqhmm.sequences.strings import distinct_names
from seqhmm.tasks.train.counting import count_kmers, emit_keys, pooled, to_probabilities, zero_counts
from seqhmm.tasks.train.labels import Kind, Labelled

_SHORTEST_WINDOW = 10
_LONGEST_WINDOW = 1000
_WINDOWS_PER_STATE = 100


def _windows(batch: Batch, size: int) -> np.ndarray:
    """Spans of at most `size` residues that cover the batch. None spans two records."""
    whole = records(batch.offsets)
    return cut(whole, -(-lengths(whole) // size))[0]


def _places(data: list[Labelled], alphabet: Alphabet, size: int) -> list[np.ndarray]:
    """For each batch, where each window lies on the axis along which compositions differ most: for DNA, GC content."""
    shares = []
    for item in data:
        windows = _windows(item.batch, size)
        counts = count_codes(item.batch.codes, windows, alphabet)
        shares.append(to_probabilities(counts[:, : alphabet.size], np.full(alphabet.size, np.nan)))
    if alphabet.complement is not None:
        axis = np.array([0, 1, 1, 0])
    else:
        known = np.concatenate(shares)
        known = known[~np.isnan(known[:, 0])]
        axis = np.linalg.svd((known - known.mean(axis=0))[:: len(known) // 5000 + 1], full_matrices=False)[2][0]
        axis *= np.sign(axis[np.abs(axis).argmax()])
    return [share @ axis for share in shares]


def _count_moves(path: np.ndarray, offsets: np.ndarray, moves: np.ndarray) -> None:
    """Add the path's transitions within each record."""
    changes = np.flatnonzero(path[1:] != path[:-1]) + 1
    runs = np.union1d(changes, offsets)
    states = path[runs[:-1]]
    np.add.at(moves, (states, states), np.diff(runs) - 1)
    changes = np.setdiff1d(changes, offsets)
    np.add.at(moves, (path[changes - 1], path[changes]), 1)


def _binned(data: list[Labelled], alphabet: Alphabet, sizes: list[int], order: int) -> tuple[np.ndarray, np.ndarray]:
    """Emission and transition counts if the states of each kind took its windows by rising composition."""
    states, firsts = sum(sizes), np.cumsum([0, *sizes])
    residues = sum(len(item.batch.codes) for item in data)
    size = int(np.clip(residues // (_WINDOWS_PER_STATE * states), _SHORTEST_WINDOW, _LONGEST_WINDOW))
    places = _places(data, alphabet, size)
    labels = [np.zeros(len(item.batch.codes), np.uint8) if item.labels is None else item.labels for item in data]
    everywhere = np.concatenate(places)
    label_at = np.concatenate([own[_windows(item.batch, size)[:, 1]] for item, own in zip(data, labels, strict=True)])
    cuts = []
    for label, count in enumerate(sizes):
        own = everywhere[(label_at == label) & ~np.isnan(everywhere)]
        # Bins of equal width, not of equal size, so that rare compositions get a state of their own.
        low, high = np.quantile(own if len(own) else [0], [0.001, 0.999])
        cuts.append(np.linspace(low, high, count + 1)[1:-1])
    emissions, moves = zero_counts(states, alphabet, order), np.zeros((states, states))
    for item, at, own in zip(data, places, labels, strict=True):
        path = np.zeros(len(own), np.uint16)
        window_lengths = lengths(_windows(item.batch, size))
        for label in np.flatnonzero(sizes).tolist():
            by_window = (firsts[label] + np.searchsorted(cuts[label], at)).astype(np.uint16)
            np.copyto(path, np.repeat(by_window, window_lengths), where=own == label)
        count_kmers(item.batch, path, order, emissions)
        _count_moves(path, item.batch.offsets, moves)
    return np.array([pooled(own, order) for own in emissions]), moves


def _state_names(sizes: dict[Kind, int]) -> list[str]:
    def name(kind: Kind, number: str) -> str:
        return f"{kind.label}{number} (-)" if kind.minus else f"{kind.label}{number}"

    places = [(kind, k) for kind, count in sizes.items() for k in range(1, count + 1)]
    names = [name(kind, str(k) if sizes[kind] > 1 else "") for kind, k in places]
    if len({*names, "begin", "end"}) < len(names) + 2:  # labels such as `end`, or `x` beside `x1`
        return list(distinct_names([name(kind, f" ({k})") for kind, k in places]))
    return names


def starting_models(
    data: list[Labelled], alphabet: Alphabet, sizes: dict[Kind, int], order: int, count: int, seed: int, name: str
) -> list[HMM]:
    """Models with so many states of each kind. The first bins the data by composition; the others are random."""
    counts, moves = _binned(data, alphabet, list(sizes.values()), order)
    names = _state_names(sizes)
    labels = [kind.label for kind, states in sizes.items() for _ in range(states)]
    supervised, rng, models = data[0].labels is not None, np.random.default_rng(seed), []
    for attempt in range(count):
        emissions, transitions = counts + 1, moves + 1
        if attempt:
            emissions = emissions.sum(axis=0) * rng.gamma(4, size=counts.shape)
            transitions = rng.dirichlet(np.ones(len(names)), len(names)) + np.eye(len(names)) * 10 ** rng.uniform(-1, 2)
        emissions, transitions = (table / table.sum(axis=-1, keepdims=True) for table in (emissions, transitions))
        states = {
            state: emit_keys(emissions[k], order) | {"next": transitions[k], "label": label if supervised else state}
            for k, (state, label) in enumerate(zip(names, labels, strict=True))
        }
        models.append(HMM(name=name, alphabet=alphabet, begin=np.full(len(names), 1 / len(names)), states=states))
    return models
