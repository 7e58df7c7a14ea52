"""What a report says of one table."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

EXTREMES = 10
PLOTTED_MODELS = 8
TRACKED_RECORDS = 3


class ModelSummary(NamedTuple):
    """The mean and the five quartile points are over finite scores, and NaN without any."""

    sample: str
    model: str
    rows: int
    residues: int
    impossible: int
    mean_bits: float
    min_bits: float
    q1_bits: float
    median_bits: float
    q3_bits: float
    max_bits: float


@dataclass
class SampleSummary:
    name: str
    table: pa.Table

    def numbers(self, column: str) -> np.ndarray:
        """A column as an array: names as their numbers, and zeros if it is absent."""
        if column not in self.table.column_names or not len(self.table):
            return np.zeros(len(self.table), np.int64)
        values = self.table[column].combine_chunks()
        return (values.indices if pa.types.is_dictionary(values.type) else values).to_numpy()

    @cached_property
    def bits(self) -> np.ndarray:
        return self.numbers("bits")

    @cached_property
    def models(self) -> list[str]:
        return self.table["model"].chunk(0).dictionary.to_pylist() if len(self.table) else []

    @cached_property
    def rows_by_model(self) -> list[np.ndarray]:
        models = self.numbers("model")
        order = np.argsort(models.astype(np.uint16) if len(self.models) < 1 << 16 else models, kind="stable")
        return np.split(order, np.cumsum(np.bincount(models, minlength=len(self.models))))[:-1]

    @cached_property
    def summaries(self) -> list[ModelSummary]:
        lengths, found = self.numbers("length"), []
        for model, rows in zip(self.models, self.rows_by_model, strict=True):
            bits = self.bits[rows]
            finite = bits[np.isfinite(bits)]
            centre = [finite.mean(), *np.percentile(finite, [0, 25, 50, 75, 100])] if len(finite) else [np.nan] * 6
            counts = len(rows), int(lengths[rows].sum()), int((bits == -np.inf).sum())
            found.append(ModelSummary(self.name, model, *counts, *map(float, centre)))
        return found

    def totals(self) -> dict[str, float]:
        """The counts of the whole table and, if any score is finite, the highest and the median of those."""
        totals: dict[str, float] = {"rows": len(self.bits), "impossible": int((self.bits == -np.inf).sum())}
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

    def extremes(self, best: bool) -> list[dict]:
        keys = -self.bits if best else self.bits
        rows = np.argpartition(keys, EXTREMES)[:EXTREMES] if len(keys) > EXTREMES else np.arange(len(keys))
        return [self.table.slice(row, 1).to_pylist()[0] for row in rows[np.lexsort((rows, keys[rows]))]]

    def _grouped(self, *columns: str) -> np.ndarray:
        """Each row's number among the distinct values of these columns."""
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
        """For each model, the sequences or windows at which it scores highest; the first model takes a tie."""
        places, models = self._grouped("file", "record", "start", "end"), self.numbers("model")
        best, winner = np.full(places.max() + 1, -np.inf), np.full(places.max() + 1, len(self.models), models.dtype)
        np.fmax.at(best, places, self.bits)
        leading = (self.bits == best[places]) & (self.bits > -np.inf)
        np.minimum.at(winner, places[leading], models[leading])
        return np.bincount(winner, minlength=len(self.models) + 1)[:-1]

    def tracks(self) -> list[tuple[str, np.ndarray]]:
        """The ids and rows of the records with the most windows."""
        if "start" not in self.table.column_names or not len(self.table):
            return []
        records = self._grouped("file", "record")
        longest = np.argsort(-np.bincount(records), kind="stable")[:TRACKED_RECORDS]
        chosen = [np.flatnonzero(records == record) for record in longest]
        starts = self.numbers("start")
        return [(self.table["id"][rows[0]].as_py(), rows) for rows in chosen if np.ptp(starts[rows])]
