"""State diagrams: in Graphviz's language for any model, and as SVG for a small one."""

import cmath
import math
from html import escape

from seqhmm.errors import ModelError
from seqhmm.models.general import GeneralModel

MAX_SVG_STATES = 40
_MOST_LABELLED_EDGES = 30
_RADIUS = 30
_COLOURS = ("#cfe3f5", "#fde0c2", "#d3ecd0", "#f6d0d0", "#e3d7ef", "#f3efc0", "#d2eeee", "#ecd9cf")


def _nodes(model: GeneralModel) -> dict[int, tuple[str, str]]:
    """The name and the colour of each node from begin to end. States of one label share a colour."""
    nodes = {len(model.states) + 1: ("begin", "#e4e4e4")}
    for i, state in enumerate(model.states):
        nodes[i] = state.name, "#ffffff"
    for i, label in zip(model.emitting.tolist(), model.labels[1], strict=True):
        nodes[i] = model.states[i].name, _COLOURS[label % len(_COLOURS)]
    return nodes | ({len(model.states): ("end", "#e4e4e4")} if model.has_end else {})


def to_dot(model: GeneralModel) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n") + '"'

    lines = [f"digraph {quoted(model.name)} {{", "  rankdir=LR;", "  node [style=filled];"]
    lines += [f'  n{i} [label={quoted(name)}, fillcolor="{colour}"];' for i, (name, colour) in _nodes(model).items()]
    lines += [f'  n{source} -> n{target} [label="{p:.3g}"];' for source, target, p in zip(*model.edges, strict=True)]
    return "\n".join([*lines, "}\n"])


def _at(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _text(point: complex, text: str, size: float) -> str:
    return f'<text x="{point.real:.1f}" y="{point.imag:.1f}" font-size="{size:.1f}" dy="0.35em">{escape(text)}</text>'


def _arrow(start: complex, end: complex, p: float, title: str, labelled: bool) -> str:
    if start == end:  # a loop on the side away from the centre
        out = start / abs(start)
        tail, first, second, tip = (
            start + out * cmath.rect(_RADIUS * r, a) for r, a in ((1, -0.4), (2.5, -0.5), (2.5, 0.5), (1, 0.4))
        )
        curve, middle = f"M{_at(tail)} C{_at(first)} {_at(second)} {_at(tip)}", start + out * _RADIUS * 2.6
        heading = tip - second
    else:  # bent to the left, so that the way back is a line of its own
        bend = (start + end) / 2 - (end - start) * 0.12j
        tail, tip = (point + (bend - point) / abs(bend - point) * _RADIUS for point in (start, end))
        curve = f"M{_at(tail)} Q{_at(bend)} {_at(tip)}"
        middle, heading = bend - (end - start) / abs(end - start) * 4j, tip - bend
    head = " ".join(_at(tip - heading / abs(heading) * side) for side in (0, 9 + 3.5j, 9 - 3.5j))
    return (
        f'<g opacity="{0.2 + 0.8 * p**0.5:.2f}"><title>{escape(title)}</title><polygon points="{head}"/>'
        f'<path d="{curve}" fill="none" stroke="#222" stroke-width="{0.8 + 1.4 * p:.1f}"/></g>'
    ) + _text(middle, f"{p:.3g}", 11) * labelled


def to_svg(model: GeneralModel) -> str:
    """The nodes stand in a ring. Likelier moves are darker, and each shows its probability on hovering."""
    if len(model.states) > MAX_SVG_STATES:
        raise ModelError(f"an SVG diagram is limited to {MAX_SVG_STATES} states; write a .dot file for Graphviz")
    nodes = {i: ("".join(filter(str.isprintable, name)), colour) for i, (name, colour) in _nodes(model).items()}
    ring = max(100, 22 * len(nodes))
    places = {i: -cmath.rect(ring, 2 * math.pi * rank / len(nodes)) for rank, i in enumerate(nodes)}
    labelled, half = len(model.edges.sources) <= _MOST_LABELLED_EDGES, ring + 110
    parts = [
        _arrow(places[source], places[target], p, f"{nodes[source][0]} to {nodes[target][0]}: {p:.6g}", labelled)
        for source, target, p in zip(*model.edges, strict=True)
    ]
    for i, (name, colour) in nodes.items():
        parts.append(
            f'<circle cx="{places[i].real:.1f}" cy="{places[i].imag:.1f}" r="{_RADIUS}" fill="{colour}" stroke="#222"/>'
        )
        parts.append(_text(places[i], name, max(7, min(14, 100 / max(len(name), 1)))))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{-half} {-half} {2 * half} {2 * half}"'
        f' width="{min(2 * half, 700)}" font-family="sans-serif" text-anchor="middle" style="background:#fff">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
