"""What a report says of one table.

Rows are grouped by sorting, since the hash tables of Arrow's `group_by` take more memory at millions of rows.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute

from seqhmm.formats.tables.reader import DOMAIN_COLUMN
from seqhmm.tasks.report.architectures import Architecture, commonest_architectures

EXTREMES = 10
PLOTTED_MODELS = 8
TRACKED_RECORDS = 3


class ModelSummary(NamedTuple):
    """One model's rows in one sample. The statistics are over finite scores, and NaN without any."""

    sample: str
    model: str
    rows: int
    residues: int
    impossible: int
    mean_bits: float = math.nan
    min_bits: float = math.nan
    q1_bits: float = math.nan
    median_bits: float = math.nan
    q3_bits: float = math.nan
    max_bits: float = math.nan


class Track(NamedTuple):
    """The rows of one record's windows."""

    record_id: str
    rows: np.ndarray


def _count_impossible(bits: np.ndarray) -> int:
    return int((bits == -np.inf).sum())


@dataclass
class SampleSummary:
    """The statistics of one table of scores or domains. Models go by their positions in `models`."""

    name: str
    table: pa.Table

    @property
    def has_domains(self) -> bool:
        """Whether each row is a domain."""
        return DOMAIN_COLUMN in self.table.column_names

    def numbers(self, column: str) -> np.ndarray:
        """Return a column as an array: names as their numbers, and zeros if it is absent."""
        if column not in self.table.column_names or not len(self.table):
            return np.zeros(len(self.table), np.int64)
        values = self.table[column].combine_chunks()
        return (values.indices if pa.types.is_dictionary(values.type) else values).to_numpy()

    @cached_property
    def bits(self) -> np.ndarray:
        """The score of each row."""
        return self.numbers("bits")

    @cached_property
    def models(self) -> list[str]:
        """The models' names."""
        return self.table["model"].chunk(0).dictionary.to_pylist() if len(self.table) else []

    @cached_property
    def rows_by_model(self) -> list[np.ndarray]:
        """The row numbers of each model, rising."""
        models = self.numbers("model")
        fits_radix_sort = len(self.models) <= np.iinfo(np.uint16).max  # which NumPy has for 16 bits
        order = np.argsort(models.astype(np.uint16) if fits_radix_sort else models, kind="stable")
        return np.split(order, np.cumsum(np.bincount(models, minlength=len(self.models))))[:-1]

    @cached_property
    def summaries(self) -> list[ModelSummary]:
        """A summary for each model."""
        lengths = self.numbers("end") - self.numbers("start") if self.has_domains else self.numbers("length")
        return [
            self._summary(model, rows, lengths) for model, rows in zip(self.models, self.rows_by_model, strict=True)
        ]

    def _summary(self, model: str, rows: np.ndarray, lengths: np.ndarray) -> ModelSummary:
        bits = self.bits[rows]
        counts = ModelSummary(
            self.name, model, rows=len(rows), residues=int(lengths[rows].sum()), impossible=_count_impossible(bits)
        )
        finite = bits[np.isfinite(bits)]
        if not len(finite):
            return counts
        lowest, q1, median, q3, highest = np.percentile(finite, [0, 25, 50, 75, 100]).tolist()
        return counts._replace(
            mean_bits=float(finite.mean()),
            min_bits=lowest,
            q1_bits=q1,
            median_bits=median,
            q3_bits=q3,
            max_bits=highest,
        )

    def totals(self) -> dict[str, float]:
        """Count the whole table and, if any score is finite, add the highest and the median of those."""
        totals: dict[str, float] = {"rows": len(self.bits), "impossible": _count_impossible(self.bits)}
        finite = self.bits[np.isfinite(self.bits)]
        if len(finite):
            totals["highest_bits"] = float(finite.max())
            totals["median_bits"] = float(np.median(finite, overwrite_input=True))
        return totals

    @cached_property
    def plotted(self) -> list[int]:
        """The models with the highest finite scores, in the table's order."""
        tops = np.array([summary.max_bits for summary in self.summaries])
        return sorted(i for i in np.argsort(-tops, kind="stable")[:PLOTTED_MODELS].tolist() if not np.isnan(tops[i]))

    def extremes(self, *, best: bool) -> list[dict]:
        """Return the best rows, or the worst, with the most extreme first."""
        keys = -self.bits if best else self.bits
        rows = np.argpartition(keys, EXTREMES)[:EXTREMES] if len(keys) > EXTREMES else np.arange(len(keys))
        return [self.table.slice(row, 1).to_pylist()[0] for row in rows[np.lexsort((rows, keys[rows]))]]

    def _grouped(self, *columns: str) -> np.ndarray:
        """Number the rows by their distinct values in these columns, and by id if there is no record number."""
        keys = [self.numbers(column) for column in columns]
        if "record" not in self.table.column_names:
            keys.append(self.table["id"].combine_chunks().dictionary_encode().indices.to_numpy())
        order = np.lexsort(keys[::-1])
        changes = np.zeros(len(order), bool)
        for key in keys:
            changes[1:] |= np.diff(key[order]) != 0
        groups = np.empty(len(order), np.int64)
        groups[order] = np.cumsum(changes)
        return groups

    def wins(self) -> np.ndarray:
        """Count the sequences or windows at which each model scores highest; the first model takes a tie."""
        places = self._grouped("file", "record", "start", "end")
        models = self.numbers("model")
        nobody = len(self.models)
        best = np.full(places.max() + 1, -np.inf)
        winner = np.full(len(best), nobody, models.dtype)
        np.fmax.at(best, places, self.bits)
        leading = (self.bits == best[places]) & (self.bits > -np.inf)
        np.minimum.at(winner, places[leading], models[leading])
        return np.bincount(winner, minlength=nobody + 1)[:nobody]

    def sequences_by_model(self) -> np.ndarray:
        """Count the sequences in which each model has a row."""
        _, first_rows = np.unique(self._grouped("file", "record", "model"), return_index=True)
        return np.bincount(self.numbers("model")[first_rows], minlength=len(self.models))

    def architectures(self, most: int) -> list[Architecture]:
        """Find the commonest orders of domains. Each strand of a record is read on its own, in its direction."""
        places = self.numbers("start")
        if "strand" in self.table.column_names:
            is_minus = compute.is_in(self.table["strand"], pa.array(["-"])).to_numpy()
            places = np.where(is_minus, -self.numbers("end"), places)
        return commonest_architectures(self._grouped("file", "record", "strand"), places, self.numbers("model"), most)

    def tracks(self) -> list[Track]:
        """Choose the records with the most windows."""
        if "start" not in self.table.column_names or not len(self.table):
            return []
        records = self._grouped("file", "record")
        longest = np.argsort(-np.bincount(records), kind="stable")[:TRACKED_RECORDS]
        chosen = [np.flatnonzero(records == record) for record in longest]
        starts = self.numbers("start")
        return [Track(self.table["id"][rows[0]].as_py(), rows) for rows in chosen if np.ptp(starts[rows])]
