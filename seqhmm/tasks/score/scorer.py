"""Every model of a library, and its null, on the same spans."""

import os
from collections.abc import Callable, Hashable
from functools import cached_property, partial

import numpy as np

from seqhmm.api.hmm import HMM
from seqhmm.api.library import Library, load
from seqhmm.api.profile import Profile
from seqhmm.engines.general.by_model import forward_engine, log_length_probs, release_tables
from seqhmm.engines.general.forward.markov import WIDTHS, MarkovChains, is_chain
from seqhmm.engines.iid import IndependentLetters, OwnComposition
from seqhmm.engines.profile.forward import ProfileGroup
from seqhmm.errors import ModelError, OptionError, located, unknown
from seqhmm.formats.files.paths import PathLike
from seqhmm.formats.models.toml import builtin_models
from seqhmm.kernels.constants import LN2
from seqhmm.models.general import check_null, fingerprint
from seqhmm.models.profile import log_null1
from seqhmm.sequences.alphabet import Alphabet
from seqhmm.sequences.spans import lengths
from seqhmm.significance.calibration import Calibration
from seqhmm.support.memo import cached
from seqhmm.support.parallel import Workers
from seqhmm.targets.targets import Targets

ScoreFn = Callable[[np.ndarray, np.ndarray, Workers], np.ndarray]
Null = HMM | str

_NULL_WORDS = ("background", "composition")
_KEPT_TABLES = 200  # models; each can have 600 KB, and further ones make theirs again for every batch


def to_bits(log_p: np.ndarray, log_p_null: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.where(log_p > -np.inf, (log_p - log_p_null) / LN2, -np.inf)


def _run_and_release(model: HMM, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
    log_p = forward_engine(model).log_probs(codes, spans, workers)
    release_tables(model)
    return log_p


def _run_of(model: HMM, column: int) -> ScoreFn:
    return forward_engine(model).log_probs if column < _KEPT_TABLES else partial(_run_and_release, model)


def _passes(library: Library, mode: str) -> list[tuple[list[int], ScoreFn]]:
    """The passes over the input that score every model, each with the columns it fills."""
    passes: list[tuple[list[int], ScoreFn]] = []
    chains: dict[int, dict[int, HMM]] = {}
    profiles: dict[int, Profile] = {}
    for column, model in enumerate(library):
        if isinstance(model, Profile):
            profiles[column] = model
        elif is_chain(model) and len(library) > 1:
            chains.setdefault(model.order, {})[column] = model
        else:
            passes.append(([column], _run_of(model, column)))
    for alike in chains.values():
        for first in range(0, len(alike), WIDTHS[-1]):
            group = list(alike)[first : first + WIDTHS[-1]]
            passes.append((group, MarkovChains([alike[column] for column in group]).log_probs))
    if profiles:
        passes.append((list(profiles), ProfileGroup(list(profiles.values()), mode).log_probs))
    return passes


def _load_null(null: HMM | PathLike) -> Null:
    if isinstance(null, HMM) or (isinstance(null, str) and null in _NULL_WORDS):
        return null
    if isinstance(null, str) and not os.path.exists(null) and null not in (known := builtin_models()):
        raise ModelError(f"no such file, and {unknown('name', null, [*_NULL_WORDS, *known])}")
    loaded = load(null) if isinstance(null, str | os.PathLike) else null
    if not isinstance(loaded, HMM):
        raise ModelError(f"it must be one general model, not {loaded!r}")
    return loaded


def _as_model(null: Null, alphabet: Alphabet) -> HMM:
    if isinstance(null, HMM):
        return null
    return HMM(alphabet=alphabet, begin=[1], transitions=[[1]], emissions=alphabet.background[None, : alphabet.size])


class Scorer:
    def __init__(self, library: Library, null: HMM | PathLike | None, mode: str) -> None:
        self.library, self._mode = library, mode
        if mode != "local" and not any(isinstance(model, Profile) for model in library):
            raise OptionError("--mode is for HMMER3 profiles only")
        with located("null"):
            given = None if null is None else _load_null(null)
            self._nulls: list[Null] = [given or model.null or "background" for model in library]
            for model, its_null in zip(library, self._nulls, strict=True):
                if not isinstance(its_null, str):
                    check_null(model, its_null)  # type: ignore[arg-type]
        self._columns_by_null: dict[Hashable, list[int]] = {}
        for column, its_null in enumerate(self._nulls):
            key = its_null if isinstance(its_null, str) else id(given) if given else fingerprint(its_null)
            self._columns_by_null.setdefault(key, []).append(column)

    def require_one_null(self) -> None:
        if len(self._columns_by_null) > 1:
            first, second, *_ = (self.library.names[columns[0]] for columns in self._columns_by_null.values())
            raise OptionError(f"--best needs one --null, since {first!r} and {second!r} bring different nulls")

    @cached_property
    def _runs(self) -> list[tuple[int, list[int], ScoreFn]]:
        passes = cached(self.library, (_passes, self._mode), lambda: _passes(self.library, self._mode))
        runs = [(0, columns, run) for columns, run in passes]
        alphabet = self.library.alphabet
        for columns in self._columns_by_null.values():
            null = self._nulls[columns[0]]
            if isinstance(null, HMM):
                runs.append((1, columns, _run_of(null, columns[0])))
            elif null == "background":
                runs.append((1, columns, IndependentLetters(alphabet.background).log_probs))
            else:
                runs.append((1, columns, OwnComposition(alphabet).log_probs))
        return runs

    def log_probs(self, codes: np.ndarray, spans: np.ndarray, workers: Workers) -> np.ndarray:
        """(2, models, spans): ln P under each model, and under its null."""
        log_p = np.empty((2, len(self.library), len(spans)))

        def fill(item: tuple[int, list[int], ScoreFn]) -> None:
            side, columns, run = item
            log_p[side, columns] = run(codes, spans, workers).T

        workers.each(fill, self._runs)
        for columns in self._columns_by_length_term:
            model = self.library[columns[0]]
            sizes = lengths(spans)
            log_p[1, columns] += log_length_probs(model, sizes, workers) if isinstance(model, HMM) else log_null1(sizes)
            if isinstance(model, HMM) and columns[0] >= _KEPT_TABLES:
                release_tables(model)
        return log_p

    def of_views(self, views: Targets, both_strands: bool, workers: Workers) -> np.ndarray:
        """(model or null, views, strands, models)."""
        if both_strands:
            strands = [self.log_probs(*views.on_strand(minus), workers) for minus in (False, True)]
            return np.stack(strands, axis=1).transpose(0, 3, 1, 2)
        if not views.minus.any():
            return self.log_probs(*views.on_strand(False), workers)[:, None].transpose(0, 3, 1, 2)
        log_p = np.empty((2, len(views), 1, len(self.library)))
        for minus in False, True:
            chosen = views.minus == minus
            log_p[:, chosen, 0] = self.log_probs(*views.on_strand(minus, chosen), workers).swapaxes(1, 2)
        return log_p

    @cached_property
    def _columns_by_length_term(self) -> list[list[int]]:
        """Where a model has an end state and its null has none. All profiles share one term."""
        groups: dict[int, list[int]] = {}
        for column, (model, null) in enumerate(zip(self.library, self._nulls, strict=True)):
            if model.has_end and (isinstance(null, str) or not null.has_end):
                groups.setdefault(-1 if isinstance(model, Profile) else column, []).append(column)
        return list(groups.values())

    def require_calibration(self, option: str) -> None:
        """A profile's calibration holds for HMMER's own score only."""
        for model, null in zip(self.library, self._nulls, strict=True):
            if isinstance(model, Profile):
                if self._mode != "local" or null != "background":
                    raise OptionError(f"{option} cannot be computed for a profile with another --mode or --null")
                model.calibration()

    def release(self, column: int) -> None:
        """Free the tables of a model and of its null, unless it is among the first, which keep theirs."""
        if column < _KEPT_TABLES:
            return
        for model in self.library[column], self._nulls[column]:
            if isinstance(model, HMM):
                release_tables(model)

    def calibration(self, column: int, best_strand: bool) -> Calibration:
        model, null = self.library[column], self._nulls[column]
        assert isinstance(model, HMM)
        key = Calibration, null if isinstance(null, str) else fingerprint(null), best_strand
        return cached(model, key, lambda: Calibration(model, _as_model(null, model.alphabet), best_strand))
