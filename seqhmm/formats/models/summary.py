"""Summaries of models and matrices, for a terminal and for a notebook."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from html import escape

import numpy as np

from seqhmm.errors import ModelError
from seqhmm.formats.models import diagram
from seqhmm.models import stationary
from seqhmm.models.general import GeneralModel, graph_of

_MOST_STATES = 100
_MOST_ENTRIES = 4
_EDGE = 12  # rows or columns shown at each end of a large matrix


def _largest(names: Sequence[object], probabilities: np.ndarray) -> str:
    """The non-zero entries in their order; of many, the largest."""
    kept = np.flatnonzero(probabilities)
    shown = kept if len(kept) <= 2 * _MOST_ENTRIES else np.argsort(-probabilities, kind="stable")[:_MOST_ENTRIES]
    more = f", and {len(kept) - len(shown):,} more" if len(kept) > len(shown) else ""
    return ", ".join(f"{names[i]}: {probabilities[i]:.4g}" for i in shown) + more


def _occupancy(model: GeneralModel) -> tuple[str, np.ndarray | None]:
    """The expected length, and each emitting state's share of the residues where that is defined."""
    if not model.has_end:
        with suppress(ModelError):
            return "any (no end state)", stationary.stationary_distribution(graph_of(model))
        return "any (no end state)", None
    with suppress(np.linalg.LinAlgError):
        if graph_of(model).end <= stationary.MAX_STATES:
            a = np.exp(graph_of(model).without_silent_states()[:, :-1])
            visits = np.linalg.solve(np.eye(a.shape[1]) - a[:-1].T, a[-1])
            return f"{visits.sum():,.6g}", visits / (visits.sum() or 1)
    return "too long or too large a model to compute", None


def _summary(model: GeneralModel) -> tuple[list[list[str]], list[list[str]]]:
    n, (length, shares) = len(model.states), _occupancy(model)
    names = [*(state.name for state in model.states), "end"]
    moves, bounds = model.edges.by_source(n + 2)

    def leaving(source: int) -> str:
        targets, weights = (column[bounds[source] : bounds[source + 1]] for column in moves[1:])
        return _largest([names[target] for target in targets], weights)

    null = f"its own, of {len(model.null.states)} states" if model.null else "the background"
    facts = [
        ["name", model.name],
        ["alphabet", str(model.alphabet)],
        ["states", f"{n:,}" + f" ({n - len(model.emitting):,} silent)" * (n > len(model.emitting))],
        ["begin", "stationary" if model.starts_stationary else leaving(n + 1)],
        ["expected length", length],
        ["null", null + ", with the model's own lengths" * (model.has_end and not (model.null and model.null.has_end))],
    ]
    if shares is None and not model.has_end:
        facts.append(["stationary", "not unique, or too large a model to compute"])
    share_of = dict(zip(model.emitting.tolist(), shares, strict=True)) if shares is not None else {}
    states = [["state", "label", "share" if model.has_end else "stationary", "emits", "next"]]
    for i, state in enumerate(model.states[:_MOST_STATES]):
        if state.emit is None:
            emits = "silent"
        elif state.shorter is not None:
            emits = f"orders 0 to {state.order}"
        else:
            emits = f"order {state.order}" if state.order else _largest(model.alphabet.symbols, state.emit[0])
        states.append([state.name, state.label, f"{share_of[i]:.4g}" if i in share_of else "", emits, leaving(i)])
    return facts, states + [[f"and {n - _MOST_STATES:,} more", "", "", "", ""]] * (n > _MOST_STATES)


def aligned(rows: list[list[str]]) -> str:
    rows = [["".join(c if c.isprintable() else " " for c in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)


def model_text(model: GeneralModel) -> str:
    return "\n".join(map(aligned, _summary(model)))


def _html_table(rows: Iterable[Sequence[str]], has_header: bool) -> str:
    lines = []
    for i, row in enumerate(rows):
        tags = ["th" if j == 0 or (has_header and i == 0) else "td" for j in range(len(row))]
        lines.append(
            "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for tag, cell in zip(tags, row, strict=True)) + "</tr>"
        )
    return f"<table>{''.join(lines)}</table>"


def model_html(model: GeneralModel) -> str:
    facts, states = _summary(model)
    picture = diagram.to_svg(model) if len(model.states) <= diagram.MAX_SVG_STATES // 2 else ""
    return _html_table(facts, False) + _html_table(states, True) + picture


def matrix_html(values: np.ndarray, rows: Sequence[object], columns: Sequence[object]) -> str:
    def shown(size: int) -> list[int | None]:
        return [*range(size)] if size <= 2 * _EDGE + 6 else [*range(_EDGE), None, *range(size - _EDGE, size)]

    def name(names: Sequence[object], i: int | None) -> str:
        return "…" if i is None else str(names[i])

    across = shown(len(columns))
    lines = [["", *(name(columns, j) for j in across)]]
    for i in shown(len(rows)):
        lines.append([name(rows, i), *("…" if i is None or j is None else f"{values[i, j]:z.3f}" for j in across)])
    return _html_table(lines, True)
