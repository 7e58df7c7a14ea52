"""Reading a model from matrices: one row per state, given by position or by name."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from seqhmm.errors import ModelError, unknown


def _without_pandas(rows: Any) -> Any:
    if not hasattr(rows, "to_dict"):
        return rows
    return rows.to_dict(orient="index") if rows.ndim == 2 else rows.to_dict()


def _rows_by_name(argument: str, rows: Any, names: Collection[Hashable]) -> Iterable[tuple[Hashable, Any]]:
    if rows is None:
        return ()
    if isinstance(rows, Mapping):
        for name in rows:
            if name not in names:
                raise ModelError(f"{argument}: {unknown('state', name, names)}")
        return rows.items()
    if len(rows) != len(names):
        raise ModelError(f"{argument} has {len(rows)} rows for {len(names)} distinct states")
    return zip(names, rows, strict=True)


def _is_masked(row: object) -> bool:
    return isinstance(row, np.ndarray) and bool(np.all(getattr(row, "mask", False)))


def states_from_matrices(names: Any, transitions: Any, emissions: Any, end: Any) -> dict[Hashable, dict[str, Any]]:
    """Rewrite the matrices as the table of states of a model file."""
    for argument, rows in ("states", names), ("transitions", transitions), ("emissions", emissions), ("end", end):
        if rows is not None and not isinstance(rows, Collection):
            raise ModelError(f"{argument} needs one entry per state, not {rows!r}")
    transitions = _without_pandas(transitions)
    if names is None:
        names = transitions if isinstance(transitions, Mapping) else range(len(transitions))
    states: dict[Hashable, dict[str, Any]] = {name: {} for name in names}
    for name, row in _rows_by_name("transitions", transitions, states):
        states[name]["next"] = row
    for name, row in _rows_by_name("emissions", _without_pandas(emissions), states):
        states[name]["emit"] = None if _is_masked(row) else row
    for name, to_end in _rows_by_name("end", _without_pandas(end), states):
        row = states[name].get("next", {})
        states[name]["next"] = {**row, "end": to_end} if isinstance(row, Mapping) else [*row, to_end]
    return states
