"""The domains of a profile's hit, by posterior decoding, and what their composition alone would score (null2)."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqhmm.engines.profile.forward import CALL_CELLS, SMALLEST_TRANSITION, lay_out, local_ends
from seqhmm.kernels.compiler.simd import aligned_zeros
from seqhmm.kernels.profile import domains
from seqhmm.kernels.profile import forward as striped
from seqhmm.kernels.profile.forward import DD, DM, II, IM, MD, MI, MM, W
from seqhmm.models.profile import ProfileDefinition
from seqhmm.sequences.strings import offsets_of
from seqhmm.support.parallel import Workers

_BLOCK_ROWS = 1 << 18
_BLOCK_MATCHES = 1 << 22  # cells


class Domain(NamedTuple):
    """Positions are 0-based and half-open, along the strand that was searched."""

    start: int
    end: int
    profile_start: int
    profile_end: int
    log_odds: float  # Forward of the envelope as the sequence's only domain, the rest of the sequence left out
    log_null2: float


class _Pass:
    """One direction over one piece of sequence, which can be set back to an earlier row."""

    def __init__(self, layout: tuple[np.ndarray, np.ndarray], codes: np.ndarray, length: int) -> None:
        self._model = *layout, True, (0,), (0,) * W
        self._sequence = codes, np.zeros(1, np.int64), np.array([length])
        self.state = aligned_zeros((len(layout[0]) * 2, W), np.float32), np.array([[1.0], [0], [0], [0]])
        self.log_odds = np.empty(1)

    def run(self, start: int, stop: int, matches: np.ndarray | None = None) -> np.ndarray:
        """The trace of these rows, after that of the row before."""
        trace, specials = np.empty((stop - start + 1, 4)), self.state[1]
        trace[0] = specials[0, 0], specials[1, 0], 0, specials[2, 0]
        striped.forward(*self._model, *self.state, trace[1:], matches, *self._sequence, (start, stop), self.log_odds)
        return trace


class DomainFinder:
    def __init__(self, profile: ProfileDefinition) -> None:
        # Places and composition do not hang on probabilities this small, and the kernel divides by them.
        t, ends = (np.maximum(table, SMALLEST_TRANSITION) for table in (profile.transitions, local_ends(profile)))
        turned = np.ascontiguousarray(t[::-1, [MM, IM, DM, MI, II, MD, DD]])
        self._layouts = (
            lay_out(t, ends, profile.odds),
            lay_out(turned, ends[::-1, ::-1].copy(), profile.odds[::-1].copy()),
        )
        q, nodes = len(self._layouts[0][0]) - 1, np.arange(profile.nodes)
        self._cells, self._ends, self._odds = nodes % q * W + nodes // q, ends[0] * ends[1], profile.odds
        self._mirror, self._inverse_odds = np.zeros(q * W, np.int32), np.zeros((profile.odds.shape[1], q * W))
        self._mirror[self._cells] = self._cells[::-1]
        self._inverse_odds[:, self._cells] = np.divide(
            1, profile.odds, out=np.zeros(profile.odds.shape), where=profile.odds > 1e-30
        ).T
        self._stop = profile.alphabet.stop

    def _blocks(
        self, codes: np.ndarray, length: int, log_p: np.ndarray, with_matches: bool, workers: Workers
    ) -> Iterator[tuple]:
        """Yield each block's start, its two traces, and its match cells. Before the first, log_p[0] gets ln P."""
        rows, cells = len(codes), len(self._mirror)
        size = min(_BLOCK_ROWS, (_BLOCK_MATCHES if with_matches else CALL_CELLS) // cells)
        bounds = [(start, min(start + size, rows)) for start in range(0, rows, size)]
        forward, backward = _Pass(self._layouts[0], codes, length), _Pass(self._layouts[1], codes[::-1].copy(), length)
        checkpoints = []
        for start, stop in bounds[:0:-1]:
            workers.raise_if_cancelled()
            checkpoints.append([array.copy() for array in backward.state])
            backward.run(rows - stop, rows - start)
        for start, stop in bounds:
            workers.raise_if_cancelled()
            for array, saved in zip(backward.state, checkpoints.pop(), strict=True) if start else ():
                array[:] = saved
            matches = tuple(np.empty((2, stop - start, cells), np.float32)) if with_matches else (None, None)
            behind = backward.run(rows - stop, rows - start, matches[1])[::-1].copy()
            log_p[0] = log_p[0] if start else backward.log_odds[0]
            yield start, forward.run(start, stop, matches[0]), behind, matches

    def _envelopes(self, codes: np.ndarray, length: int, workers: Workers) -> tuple[np.ndarray, float]:
        """Rows (start, end), and the log-odds. `codes` may be only parts of a sequence of this length."""
        state, log_p, found = np.full(4, -1.0), np.empty(1), [np.empty((0, 2), np.int64)]
        for start, forward, backward, _ in self._blocks(codes, length, log_p, False, workers):
            out = np.empty((len(forward) + 1, 2), np.int64)
            if log_p[0] > -np.inf:
                count = domains.find_envelopes(forward, backward, start, len(codes), length, log_p[0], state, out)
                found.append(out[:count].copy())
        return np.concatenate(found), log_p[0] - (length - len(codes)) * math.log1p(3 / length)

    def _envelopes_within(self, codes: np.ndarray, windows: np.ndarray, workers: Workers) -> tuple[np.ndarray, float]:
        """The windows are decoded end to end, and an envelope stays in the one that holds its middle."""
        parts = [codes[start:stop] for start, stop in windows]
        envelopes, log_odds = self._envelopes(np.concatenate(parts), len(codes), workers)
        offsets = offsets_of(parts)
        own = np.searchsorted(offsets, envelopes.sum(axis=1, keepdims=True) // 2, "right") - 1
        return np.minimum(np.maximum(envelopes - offsets[own], 0) + windows[own, 0], windows[own, 1]), log_odds

    def _domain(self, codes: np.ndarray, start: int, end: int, adjoins: bool, workers: Workers) -> Domain | None:
        piece, length, usage, log_p = codes[start:end], len(codes), np.zeros(len(self._mirror)), np.empty(1)
        for first, forward, backward, matches in self._blocks(piece, length, log_p, True, workers):
            if log_p[0] == -np.inf:
                return None
            block = piece[first : first + len(forward) - 1]
            domains.add_usage(forward, backward, matches, self._mirror, self._inverse_odds, block, log_p[0], usage)
        usage = usage[self._cells] / self._ends
        # Each residue's odds under the states' mean emissions; every state but a match has odds 1. Where domains
        # adjoin the alignment is in doubt, as in coiled coils, and the matches alone may explain more of the score.
        others = np.array([max(len(piece) - usage.sum(), 0), *[0] * adjoins])[:, None] + 1e-9
        null2 = (np.einsum("k,kx->x", usage, self._odds) + others) / (usage.sum() + others)
        if self._stop >= 0:
            null2[:, self._stop] = 1
        used = np.flatnonzero(usage >= usage.max() / 2)
        as_one_hit = 2 * math.log(2 * (length + 3) / (3 * (length + 2))) + math.log(2)
        return Domain(
            start, end, used[0], used[-1] + 1, log_p[0] + as_one_hit, np.log(null2)[:, piece].sum(axis=1).max()
        )

    def find(self, codes: np.ndarray, windows: np.ndarray | None, workers: Workers) -> tuple[list[Domain], float]:
        """The domains, and Forward's log-odds. With `windows`, rows (start, stop), both leave out any other domains."""
        places, log_odds = (
            self._envelopes(codes, len(codes), workers)
            if windows is None
            else self._envelopes_within(codes, windows, workers)
        )
        envelopes = places.tolist()
        cuts = {start for start, _ in envelopes} & {end for _, end in envelopes}
        found = (self._domain(codes, start, end, start in cuts or end in cuts, workers) for start, end in envelopes)
        return list(filter(None, found)), log_odds
