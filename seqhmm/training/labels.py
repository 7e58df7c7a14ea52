"""The label of every residue, from BED regions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from seqhmm.errors import InputError, unknown
from seqhmm.formats.bed import RegionTable
from seqhmm.regions import RegionFinder
from seqhmm.sequences import Batch

BACKGROUND = "background"
MAX_LABELS = 100


@dataclass(frozen=True)
class Labelled:
    batch: Batch
    labels: np.ndarray | None  # uint8: each residue's position among the labels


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


def _painted(batch: Batch, finder: RegionFinder, label_of_name: np.ndarray) -> np.ndarray:
    records, rows = finder.find(batch)
    found, origins = finder.regions.take(rows), batch.offsets[records]
    order = np.argsort(origins + found.starts, kind="stable")
    order = order[(found.ends > found.starts)[order]]
    starts, ends = (origins + found.starts)[order], (origins + found.ends)[order]
    own = label_of_name[found.names[order]]
    # Of the regions up to each, the one that reaches furthest.
    furthest = np.maximum.accumulate(np.where(ends == np.maximum.accumulate(ends), np.arange(len(ends)), 0))[:-1]
    for i in np.flatnonzero((starts[1:] < ends[furthest]) & (own[1:] != own[furthest]))[:1]:
        later, earlier = found.place(order[i + 1]), found.place(order[furthest[i]])
        raise InputError(f"{later}: overlaps {earlier}, which has another label")
    labels = np.zeros(len(batch.codes), np.uint8)
    for start, end, label in zip(starts, ends, own, strict=True):
        labels[start:end] = label
    return labels


def label_residues(
    batches: Iterable[Batch], regions: RegionTable, names: list[str], label: str | None
) -> list[Labelled]:
    finder, label_of_name = RegionFinder(regions), np.array([names.index(label or name) for name in regions.name_list])
    labelled = [Labelled(batch, _painted(batch, finder, label_of_name)) for batch in batches]
    finder.check_all_found()
    return labelled
