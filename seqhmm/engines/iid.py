"""Models whose letters are independent: one state of order 0, the background, and a sequence's own composition."""

import numpy as np

from seqhmm.engines.engine import Engine
from seqhmm.kernels import residues
from seqhmm.sequences.alphabet import Alphabet


class IndependentLetters(Engine):
    def __init__(self, probabilities: np.ndarray) -> None:
        with np.errstate(divide="ignore"):
            self._log_e = np.log(probabilities)
        alike = int(np.argmax(np.append(probabilities, -1) != probabilities[0]))
        self._alike = alike if alike > 1 else 0
        self.cost = 0.1 if self._alike else 0.5

    def _uncut(self, codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
        log_p = np.empty(len(spans))
        residues.sum_letters(codes, spans, self._log_e, self._alike, log_p)
        return log_p


class OwnComposition(Engine):
    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        self.cost = 1 + alphabet.size / 8

    def _uncut(self, codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
        log_p, members = np.empty(len(spans)), self._alphabet.members
        counts = np.zeros((len(spans), len(members)), np.int64)
        residues.count_codes(codes, spans, counts)
        residues.score_composition(counts, members, self._alphabet.background, log_p)
        return log_p
