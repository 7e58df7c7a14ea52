"""The label of every residue, from BED regions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from seqhmm.errors import InputError, unknown
from seqhmm.formats.bed import Region
from seqhmm.sequences import Batch
from seqhmm.views import RegionFinder

BACKGROUND = "background"
MAX_LABELS = 100


@dataclass(frozen=True)
class Labelled:
    batch: Batch
    labels: np.ndarray | None  # uint8: each residue's position among the labels


def label_names(regions: dict[str, list[Region]], label: str | None, known: Iterable[str] | None) -> list[str]:
    """BACKGROUND, for what no region covers, then the regions' names. `known` are the labels of a given model."""
    names = {BACKGROUND: None}
    for region in (region for listed in regions.values() for region in listed):
        name = label or region.name
        if name in ("", "."):
            raise InputError(f"{region.place}: no label in column 4; --label gives every region the same one")
        if known is not None and name not in known:
            raise InputError(f"{region.place}: the model has no such label: {unknown('label', name, known)}")
        names[name] = None
        if len(names) > MAX_LABELS:
            raise InputError(
                f"{region.place}: more than the limit of {MAX_LABELS} labels; --label gives all the same one"
            )
    return list(names)


def label_residues(
    batches: Iterable[Batch], regions: dict[str, list[Region]], names: list[str], label: str | None
) -> list[Labelled]:
    finder, labelled = RegionFinder(regions), []
    for batch in batches:
        labels = np.zeros(len(batch.codes), np.uint8)
        furthest: dict[int, Region] = {}
        for record, region in sorted(finder.find(batch), key=lambda found: (found[0], found[1].start)):
            before = furthest.setdefault(record, region)
            if region.start < min(before.end, region.end) and not label and before.name != region.name:
                raise InputError(f"{region.place}: overlaps {before.place}, which has another label")
            furthest[record] = max(before, region, key=lambda region: region.end)
            origin = batch.offsets[record]
            labels[origin + region.start : origin + region.end] = names.index(label or region.name)
        labelled.append(Labelled(batch, labels))
    finder.check_all_found()
    return labelled
