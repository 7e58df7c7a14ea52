"""The report's pictures, as PNG so that their size does not depend on the number of rows."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from PIL import Image

from seqhmm.tasks.report.summary import ModelSummary, SampleSummary

_STYLE: Any = {
    "text.parse_math": False,  # names are text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "legend.frameon": False,
}
_WIDTH = 10.5  # inches
_MOST_POINTS = 3000
_TRACK_BINS = 900
_MOST_BARS = 15
_DENSITY = LinearSegmentedColormap.from_list("density", ["#c6dbef", "#08306b"])


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _short(name: str) -> str:
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= 28 else f"{name[:27]}…"


def _encoded(figure: Figure) -> str:
    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png", dpi=110)
    Image.open(full).convert("RGB").quantize(96, dither=Image.Dither.NONE).save(small, "png")
    return base64.b64encode(small.getvalue()).decode()


def _legend(axes: Any, handles: list, digest: SampleSummary) -> None:
    if len(handles) > 1:  # names are given apart, as a leading underscore would hide a label
        axes.legend(handles, [_short(digest.models[model]) for model in digest.plotted], fontsize=8)


def _distribution(axes: Any, digest: SampleSummary) -> None:
    summaries = [digest.summaries[model] for model in digest.plotted]
    low, high = min(summary.min_bits for summary in summaries), max(summary.max_bits for summary in summaries)
    margin, rows = max(1e-6 * abs(high), 0.5 * (high - low < 1e-6)), max(summary.rows for summary in summaries)
    bins, limits = int(np.clip(2 * rows**0.5, 10, 80)), (low - margin, high + margin)
    histograms = [np.histogram(digest.bits[digest.rows_by_model[model]], bins, limits) for model in digest.plotted]
    handles = [
        axes.stairs(*found, fill=len(histograms) == 1, color=f"C{i}", linewidth=1.3)
        for i, found in enumerate(histograms)
    ]
    axes.set(title="Distribution of scores", xlabel="bits", ylabel="rows")
    _legend(axes, handles, digest)


def _against_length(axes: Any, digest: SampleSummary) -> None:
    lengths = digest.numbers("length")
    rows = [rows[np.isfinite(digest.bits[rows])] for rows in (digest.rows_by_model[model] for model in digest.plotted)]
    x, y = (values[np.concatenate(rows)] for values in (lengths, digest.bits))
    in_logs = x.min() > 0 and x.max() > 50 * x.min()
    if len(x) <= _MOST_POINTS:
        for i, own in enumerate(rows):
            axes.scatter(lengths[own], digest.bits[own], s=12, alpha=0.6, color=f"C{i}", linewidths=0)
    else:
        cells, edges = np.zeros(len(x), np.int64), []
        for values in np.log(x) if in_logs else x, y:
            low, high = values.min() - 0.5, values.max() + 0.5
            cells = cells * 70 + np.minimum(((values - low) * (70 / (high - low))).astype(np.int64), 69)
            edges.append(np.linspace(low, high, 71))
        counts = np.bincount(cells, minlength=70 * 70).reshape(70, 70).T
        mesh = axes.pcolormesh(
            np.exp(edges[0]) if in_logs else edges[0], edges[1], counts, cmap=_DENSITY, norm=LogNorm(1)
        )
        axes.figure.colorbar(mesh, label="rows", format="{x:,.0f}").minorticks_off()
    axes.set(title="Score against length", xlabel="residues", ylabel="bits", xscale="log" if in_logs else "linear")
    if in_logs:
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()


def _winners(axes: Any, digest: SampleSummary) -> None:
    wins = digest.wins()
    most = np.argsort(-wins, kind="stable")[:_MOST_BARS]
    colours = [f"C{digest.plotted.index(model)}" if model in digest.plotted else "0.7" for model in most]
    axes.bar_label(axes.barh(range(len(most)), wins[most], color=colours), fmt="{:,.0f}", padding=2, fontsize=8)
    axes.set_yticks(range(len(most)), [_short(digest.models[model]) for model in most])
    axes.set(title="Winners per model", xlabel="sequences or windows", xticks=[])
    axes.invert_yaxis()


def _track(axes: Any, digest: SampleSummary, name: str, rows: np.ndarray) -> None:
    rows = rows[np.isfinite(digest.bits[rows])]
    starts, ends, models = (digest.numbers(column)[rows] for column in ("start", "end", "model"))
    middles = (starts + ends) / 2
    bins = (middles * (_TRACK_BINS / (middles.max(initial=0) + 1))).astype(np.int64)
    for i, model in enumerate(digest.plotted):
        own = np.flatnonzero(models == model)
        at, bits = bins[own], digest.bits[rows[own]]
        counts, low, high = np.bincount(at), np.full(_TRACK_BINS, np.inf), np.full(_TRACK_BINS, -np.inf)
        np.minimum.at(low, at, bits)
        np.maximum.at(high, at, bits)
        used = np.flatnonzero(counts)
        x, mean = (np.bincount(at, values)[used] / counts[used] for values in (middles[own], bits))
        spacing = max(np.median(ends[own] - starts[own]) if len(own) else 0, middles.max(initial=0) / _TRACK_BINS)
        if np.diff(x).max(initial=0) > 2.5 * spacing or len(x) < 2:  # a line would claim scores for the gaps
            axes.plot(x, high[used], ".", color=f"C{i}", markersize=3)
        else:
            axes.fill_between(x, low[used], high[used], color=f"C{i}", alpha=0.25, linewidth=0)
            axes.plot(x, mean, color=f"C{i}", linewidth=0.9)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set(title=f"Along {_short(name)}", ylabel="bits")


def sample_picture(digest: SampleSummary) -> str | None:
    if not digest.plotted:
        return None
    wanted = {
        _distribution: True,
        _against_length: np.ptp(digest.numbers("length")) > 0,
        _winners: len(digest.models) > 1,
    }
    panels, tracks = [panel for panel in wanted if wanted[panel]], digest.tracks()
    figure = Figure((_WIDTH, 3 + 1.7 * len(tracks)), layout="constrained")
    parts: Any = figure.subfigures(1 + bool(tracks), height_ratios=[3, *[1.7 * len(tracks)] * bool(tracks)])
    top, *bottom = np.ravel(parts)
    for axes, panel in zip(np.ravel(top.subplots(1, len(panels))), panels, strict=True):
        panel(axes, digest)
    for axes, track in zip(np.ravel(bottom[0].subplots(len(tracks))) if tracks else [], tracks, strict=True):
        _track(axes, digest, *track)
    return _encoded(figure)


def comparison_picture(summaries: Sequence[ModelSummary]) -> str:
    figure = Figure((_WIDTH, 0.7 + 0.24 * len(summaries)), layout="constrained")
    axes = figure.subplots()
    for i, s in enumerate(summaries):
        axes.plot([s.min_bits, s.max_bits], [i, i], color="0.6", linewidth=1)
        axes.plot([s.q1_bits, s.q3_bits], [i, i], color="C0", linewidth=7, solid_capstyle="butt")
        axes.plot(s.median_bits, i, "|", color="black", markersize=10)
    axes.set_yticks(range(len(summaries)), [f"{_short(s.sample)} · {_short(s.model)}" for s in summaries])
    axes.set(xlabel="bits: range, quartiles and median", ylim=(len(summaries) - 0.4, -0.6))
    return _encoded(figure)
