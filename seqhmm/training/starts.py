"""Starting points for Baum-Welch when there is no model to start from."""

import numpy as np

from seqhmm.alphabet import Alphabet
from seqhmm.engines.stretches import whole
from seqhmm.hmm import HMM
from seqhmm.kernels import letters
from seqhmm.training.counting import count_kmers, emit_keys, to_probabilities, zero_counts
from seqhmm.training.labels import Labelled

_LONGEST_WINDOW = 1000


def _windows(data: list[Labelled], alphabet: Alphabet, size: int) -> list[np.ndarray]:
    """For each batch, where each window lies on the axis along which compositions differ most: for DNA, GC content."""
    shares = []
    for item in data:
        starts = np.arange(0, len(item.batch.codes), size)
        counts = np.zeros((len(starts), len(alphabet.members)), np.int64)
        letters.count_codes(item.batch.codes, whole(starts, np.minimum(starts + size, len(item.batch.codes))), counts)
        shares.append(to_probabilities(counts[:, : alphabet.size], np.full(alphabet.size, np.nan)))
    if alphabet.complement is not None:
        axis = np.array([0, 1, 1, 0])
    else:
        known = np.concatenate(shares)
        known = known[~np.isnan(known[:, 0])]
        axis = np.linalg.svd((known - known.mean(axis=0))[:: len(known) // 5000 + 1], full_matrices=False)[2][0]
        axis *= np.sign(axis[np.abs(axis).argmax()])
    return [share @ axis for share in shares]


def _binned(data: list[Labelled], alphabet: Alphabet, sizes: list[int], order: int) -> tuple[np.ndarray, np.ndarray]:
    """Emission and transition counts if the states of each label took its windows by rising composition."""
    states, firsts = sum(sizes), np.cumsum([0, *sizes])
    residues = sum(len(item.batch.codes) for item in data)
    size = int(np.clip(residues // (100 * states), 10, _LONGEST_WINDOW))
    places = _windows(data, alphabet, size)
    labels = [np.zeros(len(item.batch.codes), np.uint8) if item.labels is None else item.labels for item in data]
    everywhere, label_at = np.concatenate(places), np.concatenate([own[::size] for own in labels])
    cuts = []
    for label, count in enumerate(sizes):
        own = everywhere[(label_at == label) & ~np.isnan(everywhere)]
        # Bins of equal width, not of equal size, so that rare compositions get a state of their own.
        low, high = np.quantile(own if len(own) else [0], [0.001, 0.999])
        cuts.append(np.linspace(low, high, count + 1)[1:-1])
    emissions, moves = zero_counts(states, alphabet, order), np.zeros((states, states))
    for item, at, own in zip(data, places, labels, strict=True):
        path = np.zeros(len(own), np.uint16)
        for label in np.flatnonzero(sizes).tolist():
            by_window = (firsts[label] + np.searchsorted(cuts[label], at)).astype(np.uint16)
            np.copyto(path, np.repeat(by_window, size)[: len(own)], where=own == label)
        count_kmers(item.batch, path, order, emissions)
        changes = np.flatnonzero(path[1:] != path[:-1])
        np.add.at(moves, (path[changes], path[changes + 1]), 1)
    emissions = emissions[:, -(alphabet.size**order) :]
    return emissions, moves + np.diag(emissions.sum(axis=(1, 2)))


def starting_models(
    data: list[Labelled], alphabet: Alphabet, labels: dict[str, int], order: int, count: int, seed: int, name: str
) -> list[HMM]:
    """The first start bins the data by composition; the others are drawn around its mean. `labels` counts states."""
    counts, moves = _binned(data, alphabet, list(labels.values()), order)
    names = [(f"{label}{k + 1}" if n > 1 else label, label) for label, n in labels.items() for k in range(n)]
    if len(set(dict(names)) | {"begin", "end"}) < len(names) + 2:  # labels such as `end`, or `x` beside `x1`
        names = [(f"{label} ({k + 1})", label) for label, n in labels.items() for k in range(n)]
    supervised, rng, models = data[0].labels is not None, np.random.default_rng(seed), []
    for attempt in range(count):
        emissions, transitions = counts + 1, moves + 1
        if attempt:
            emissions = emissions.sum(axis=0) * rng.gamma(4, size=counts.shape)
            transitions = rng.dirichlet(np.ones(len(names)), len(names)) + np.eye(len(names)) * 10 ** rng.uniform(-1, 2)
        emissions, transitions = (table / table.sum(axis=-1, keepdims=True) for table in (emissions, transitions))
        states = {
            state: emit_keys(emissions[k], order) | {"next": transitions[k], "label": label if supervised else state}
            for k, (state, label) in enumerate(names)
        }
        models.append(HMM(name=name, alphabet=alphabet, begin=np.full(len(names), 1 / len(names)), states=states))
    return models
