"""The label of every residue, from BED regions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqhmm.errors import InputError, unknown
from seqhmm.formats.tables.bed import MINUS, RegionTable
from seqhmm.sequences.batch import Batch
from seqhmm.targets.regions import RegionFinder

BACKGROUND = "background"
MAX_LABELS = 100


class Kind(NamedTuple):
    """What is known of a residue: its label, and whether its region lies on the minus strand."""

    label: str
    minus: bool = False


@dataclass(frozen=True)
class Labelled:
    """A batch to train on."""

    batch: Batch
    labels: np.ndarray | None  # uint8: each residue's position among the kinds


def label_names(regions: RegionTable, label: str | None, known: Iterable[str] | None) -> list[str]:
    """BACKGROUND, for what no region covers, then the regions' names. `known` are the labels of a given model."""
    if not len(regions.lines):
        raise InputError("--labels holds no region")
    names = {BACKGROUND: None}
    for number, name in enumerate([label] if label else regions.name_list):
        names[name], problem = None, None
        if name in ("", "."):
            problem = "no label in column 4; --label gives every region the same one"
        elif known is not None and name not in known:
            problem = f"the model has no such label: {unknown('label', name, known)}"
        elif len(names) > MAX_LABELS:
            problem = f"more than the limit of {MAX_LABELS} labels; --label gives all the same one"
        if problem:
            raise InputError(f"{regions.place(int(np.argmax(regions.names == number)))}: {problem}")
    return list(names)


def label_kinds(regions: RegionTable, names: list[str], label: str | None) -> list[Kind]:
    """One kind for each label, then another for each label that has a region on the minus strand."""
    stranded = {label or regions.name_list[number] for number in np.unique(regions.names[regions.strands == MINUS])}
    return [*map(Kind, names), *(Kind(name, minus=True) for name in names if name in stranded)]


def opposite_kinds(kinds: list[Kind]) -> np.ndarray:
    """The position of each kind as seen from the other strand. A label without strands stays as it is."""
    positions = {kind: i for i, kind in enumerate(kinds)}
    return np.array([positions.get(Kind(kind.label, not kind.minus), i) for i, kind in enumerate(kinds)], np.uint8)


def _painted(batch: Batch, finder: RegionFinder, label_of_name: np.ndarray, opposite: np.ndarray) -> np.ndarray:
    records, rows = finder.find(batch)
    found, origins = finder.regions.take(rows), batch.offsets[records]
    order = np.argsort(origins + found.starts, kind="stable")
    order = order[(found.ends > found.starts)[order]]
    starts, ends = (origins + found.starts)[order], (origins + found.ends)[order]
    own = label_of_name[found.names[order]]
    # Of the regions up to each, the one that reaches furthest.
    furthest = np.maximum.accumulate(np.where(ends == np.maximum.accumulate(ends), np.arange(len(ends)), 0))[:-1]
    clashes = (starts[1:] < ends[furthest]) & (own[1:] != own[furthest])
    if clashes.any():
        i = clashes.argmax()
        later, earlier = found.place(order[i + 1]), found.place(order[furthest[i]])
        raise InputError(f"{later}: overlaps {earlier}, which has another label")
    labels = np.zeros(len(batch.codes), np.uint8)
    kinds = np.where(found.strands[order] == MINUS, opposite[own], own)
    for start, end, kind in zip(starts, ends, kinds, strict=True):
        labels[start:end] = kind
    return labels


def label_residues(
    batches: Iterable[Batch], regions: RegionTable, kinds: list[Kind], label: str | None
) -> list[Labelled]:
    """The batches with the kind of every residue."""
    finder = RegionFinder(regions)
    label_of_name = np.array([kinds.index(Kind(label or name)) for name in regions.name_list])
    opposite = opposite_kinds(kinds)
    labelled = [Labelled(batch, _painted(batch, finder, label_of_name, opposite)) for batch in batches]
    finder.check_all_found()
    return labelled
