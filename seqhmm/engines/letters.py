"""Models whose letters are independent: one state of order 0, the background, and a sequence's own composition."""

import numpy as np

from seqhmm.alphabet import Alphabet
from seqhmm.engines.stretches import tasks
from seqhmm.kernels import letters
from seqhmm.parallel import Workers


class IndependentLetters:
    def __init__(self, probabilities: np.ndarray) -> None:
        with np.errstate(divide="ignore"):
            self._log_e = np.log(probabilities)
        alike = int(np.argmax(np.append(probabilities, -1) != probabilities[0]))
        self._alike = alike if alike > 1 else 0
        self.cost = 0.1 if self._alike else 0.5

    def log_probs(self, codes: np.ndarray, stretches: np.ndarray, workers: Workers) -> np.ndarray:
        log_p = np.empty(len(stretches))
        workers.each(
            lambda task: letters.sum_letters(codes, stretches[task], self._log_e, self._alike, log_p[task]),
            tasks(stretches, self.cost),
        )
        return log_p


class OwnComposition:
    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        self.cost = 1 + alphabet.size / 8

    def log_probs(self, codes: np.ndarray, stretches: np.ndarray, workers: Workers) -> np.ndarray:
        log_p = np.empty(len(stretches))
        members, background = self._alphabet.members, self._alphabet.background

        def run(task: slice) -> None:
            counts = np.zeros((len(log_p[task]), len(members)), np.int64)
            letters.count_codes(codes, stretches[task], counts)
            letters.score_composition(counts, members, background, log_p[task])

        workers.each(run, tasks(stretches, self.cost))
        return log_p
