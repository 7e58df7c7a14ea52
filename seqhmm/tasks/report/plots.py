"""The report's pictures, as PNG so that their size does not depend on the number of rows."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from PIL import Image

from seqhmm.tasks.report.architectures import Architecture
from seqhmm.tasks.report.summary import ModelSummary, SampleSummary, Track

_STYLE: Any = {
    "text.parse_math": False,  # names are text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "legend.frameon": False,
}

# In inches.
_WIDTH = 10.5
_PANEL_HEIGHT = 3
_TRACK_HEIGHT = 1.7
_COMPARISON_MARGIN = 0.7
_COMPARISON_ROW = 0.24
_DOMAIN_ROW = 0.3

_DPI = 110
_PALETTE_COLOURS = 96
_LONGEST_NAME = 28
_FEWEST_BINS = 10
_MOST_BINS = 80
_NEGLIGIBLE = 1e-6  # a range of scores, or a share of one
_MOST_POINTS = 3000  # beyond these, densities are drawn
_DENSITY_BINS = 70  # along each axis
_LOG_AXIS_RATIO = 50  # of the longest to the shortest sequence
_TRACK_BINS = 900
_WIDEST_GAP = 2.5  # windows that a line may bridge
_MOST_BARS = 15
_ARCHITECTURE_LETTERS = 80  # the width of their panel, in characters of its font
_BOX_MARGIN = 2  # likewise
_BOX_HEIGHT = 0.7  # of a row
_BOX_COLOURS = [*mpl.colormaps["tab20"].colors[1::2], *mpl.colormaps["Set3"].colors]  # type: ignore[attr-defined]
_DENSITY = LinearSegmentedColormap.from_list("density", ["#c6dbef", "#08306b"])


@contextmanager
def styled() -> Iterator[None]:
    """Apply the report's style to the pictures drawn inside the block."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _short(name: str) -> str:
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def _encoded(figure: Figure) -> str:
    """Render the figure as a PNG with a palette, in base 64."""
    full = io.BytesIO()
    small = io.BytesIO()
    figure.savefig(full, format="png", dpi=_DPI)
    Image.open(full).convert("RGB").quantize(_PALETTE_COLOURS, dither=Image.Dither.NONE).save(small, "png")
    return base64.b64encode(small.getvalue()).decode()


def _legend(axes: Axes, handles: list, sample: SampleSummary) -> None:
    if len(handles) > 1:  # names are given apart, as a leading underscore would hide a label
        axes.legend(handles, [_short(sample.models[model]) for model in sample.plotted], fontsize=8)


def _distribution(axes: Axes, sample: SampleSummary) -> None:
    summaries = [sample.summaries[model] for model in sample.plotted]
    low = min(summary.min_bits for summary in summaries)
    high = max(summary.max_bits for summary in summaries)
    margin = _NEGLIGIBLE * abs(high)
    if high - low < _NEGLIGIBLE:
        margin = max(margin, 0.5)
    rows = max(summary.rows for summary in summaries)
    bins = int(np.clip(2 * rows**0.5, _FEWEST_BINS, _MOST_BINS))
    limits = low - margin, high + margin
    histograms = [np.histogram(sample.bits[sample.rows_by_model[model]], bins, limits) for model in sample.plotted]
    handles = [
        axes.stairs(counts, edges, fill=len(histograms) == 1, color=f"C{i}", linewidth=1.3)
        for i, (counts, edges) in enumerate(histograms)
    ]
    axes.set(title="Distribution of scores", xlabel="bits", ylabel="rows")
    _legend(axes, handles, sample)


def _finite_rows(sample: SampleSummary, rows: np.ndarray) -> np.ndarray:
    return rows[np.isfinite(sample.bits[rows])]


def _binned(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each value's bin and the bins' edges. Bins are even, so this is quicker than `histogram2d`'s search."""
    low = values.min() - 0.5
    high = values.max() + 0.5
    bins = ((values - low) * (_DENSITY_BINS / (high - low))).astype(np.int64)
    return np.minimum(bins, _DENSITY_BINS - 1, out=bins), np.linspace(low, high, _DENSITY_BINS + 1)


def _density(axes: Axes, x: np.ndarray, y: np.ndarray, *, in_logs: bool) -> None:
    x_bins, x_edges = _binned(np.log(x) if in_logs else x)
    cells, y_edges = _binned(y)
    cells *= _DENSITY_BINS
    cells += x_bins
    counts = np.bincount(cells, minlength=_DENSITY_BINS**2).reshape(_DENSITY_BINS, _DENSITY_BINS)
    mesh = axes.pcolormesh(np.exp(x_edges) if in_logs else x_edges, y_edges, counts, cmap=_DENSITY, norm=LogNorm(1))
    axes.figure.colorbar(mesh, label="rows", format="{x:,.0f}").minorticks_off()


def _against_length(axes: Axes, sample: SampleSummary) -> None:
    lengths = sample.numbers("length")
    rows_by_model = [_finite_rows(sample, sample.rows_by_model[model]) for model in sample.plotted]
    x = lengths[np.concatenate(rows_by_model)]
    y = sample.bits[np.concatenate(rows_by_model)]
    in_logs = x.min() > 0 and x.max() > _LOG_AXIS_RATIO * x.min()
    if len(x) <= _MOST_POINTS:
        for i, rows in enumerate(rows_by_model):
            axes.scatter(lengths[rows], sample.bits[rows], s=12, alpha=0.6, color=f"C{i}", linewidths=0)
    else:
        _density(axes, x, y, in_logs=in_logs)
    axes.set(title="Score against length", xlabel="residues", ylabel="bits", xscale="log" if in_logs else "linear")
    if in_logs:
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()


def _winners(axes: Axes, sample: SampleSummary) -> None:
    wins = sample.wins()
    most = np.argsort(-wins, kind="stable")[:_MOST_BARS]
    colours = [f"C{sample.plotted.index(model)}" if model in sample.plotted else "0.7" for model in most]
    axes.bar_label(axes.barh(range(len(most)), wins[most], color=colours), fmt="{:,.0f}", padding=2, fontsize=8)
    axes.set_yticks(range(len(most)), [_short(sample.models[model]) for model in most])
    axes.set(title="Winners per model", xlabel="sequences or windows", xticks=[])
    axes.invert_yaxis()


def _track(axes: Axes, sample: SampleSummary, track: Track) -> None:
    """Draw each model's mean score along a record, in a band from the lowest to the highest of each bin."""
    rows = _finite_rows(sample, track.rows)
    starts = sample.numbers("start")[rows]
    ends = sample.numbers("end")[rows]
    models = sample.numbers("model")[rows]
    middles = (starts + ends) / 2
    last_middle = middles.max(initial=0)
    all_bins = (middles * (_TRACK_BINS / (last_middle + 1))).astype(np.int64)
    for i, model in enumerate(sample.plotted):
        windows = np.flatnonzero(models == model)
        bins = all_bins[windows]
        bits = sample.bits[rows[windows]]
        low = np.full(_TRACK_BINS, np.inf)
        high = np.full(_TRACK_BINS, -np.inf)
        np.minimum.at(low, bins, bits)
        np.maximum.at(high, bins, bits)
        counts = np.bincount(bins)
        used = np.flatnonzero(counts)
        x = np.bincount(bins, middles[windows])[used] / counts[used]
        mean = np.bincount(bins, bits)[used] / counts[used]
        width = np.median(ends[windows] - starts[windows]) if len(windows) else 0
        spacing = max(width, last_middle / _TRACK_BINS)
        if len(x) < 2 or np.diff(x).max() > _WIDEST_GAP * spacing:  # a line would claim scores for the gaps
            axes.plot(x, high[used], ".", color=f"C{i}", markersize=3)
        else:
            axes.fill_between(x, low[used], high[used], color=f"C{i}", alpha=0.25, linewidth=0)
            axes.plot(x, mean, color=f"C{i}", linewidth=0.9)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set(title=f"Along {_short(track.record_id)}", ylabel="bits")


def sample_picture(sample: SampleSummary) -> str | None:
    """Draw one sample's panels and tracks, as PNG in base 64; None if no score is finite."""
    if not sample.plotted:
        return None
    panels = [_distribution]
    if np.ptp(sample.numbers("length")) > 0:
        panels.append(_against_length)
    if len(sample.models) > 1:
        panels.append(_winners)
    tracks = sample.tracks()
    heights: list[float] = [_PANEL_HEIGHT]
    if tracks:
        heights.append(_TRACK_HEIGHT * len(tracks))
    figure = Figure((_WIDTH, sum(heights)), layout="constrained")
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).ravel()
    for axes, panel in zip(np.ravel(parts[0].subplots(1, len(panels))), panels, strict=True):
        panel(axes, sample)
    if tracks:
        for axes, track in zip(np.ravel(parts[1].subplots(len(tracks))), tracks, strict=True):
            _track(axes, sample, track)
    return _encoded(figure)


def _architecture(axes: Axes, row: int, architecture: Architecture, sample: SampleSummary, colours: dict) -> None:
    """Draw a box for each repeat, as far as they fit."""
    left = 1
    for shown, (model, copies) in enumerate(architecture.repeats):
        label = _short(sample.models[model]) + (f" \N{MULTIPLICATION SIGN}{copies:,}" if copies > 1 else "")
        width = len(label) + _BOX_MARGIN
        if left + width > _ARCHITECTURE_LETTERS:
            rest = sum(repeat.copies for repeat in architecture.repeats[shown:])
            axes.text(left, row, f" +{rest:,}", va="center", fontsize=8)
            break
        colour = colours.setdefault(model, _BOX_COLOURS[len(colours) % len(_BOX_COLOURS)])
        axes.barh(row, width, _BOX_HEIGHT, left, color=colour, edgecolor="0.4", linewidth=0.6)
        axes.text(left + width / 2, row, label, ha="center", va="center", fontsize=8, family="monospace")
        left += width + 1
    axes.plot([0, left], [row, row], color="0.4", linewidth=1, zorder=0)


def _architectures(axes: Axes, sample: SampleSummary, architectures: list[Architecture]) -> None:
    colours: dict[int, Any] = {}
    for row, architecture in enumerate(architectures):
        _architecture(axes, row, architecture, sample, colours)
    axes.set_yticks(range(len(architectures)), [f"{architecture.sequences:,}" for architecture in architectures])
    axes.set(title="Commonest architectures", ylabel="sequences", xticks=[], xlim=(0, _ARCHITECTURE_LETTERS * 1.1))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def _hits_per_profile(axes: Axes, sample: SampleSummary) -> None:
    domains = np.array([summary.rows for summary in sample.summaries])
    most = np.argsort(-domains, kind="stable")[:_MOST_BARS]
    domains, sequences = domains[most], sample.sequences_by_model()[most]
    rows = range(len(most))
    labels = [f"{all_of_them:,} in {holders:,}" for all_of_them, holders in zip(domains, sequences, strict=True)]
    axes.bar_label(axes.barh(rows, domains, _BOX_HEIGHT, color="#aec7e8"), labels, padding=2, fontsize=8)
    axes.barh(rows, sequences, _BOX_HEIGHT, color="C0")
    axes.set_yticks(rows, [_short(sample.models[model]) for model in most])
    axes.set(title="Hits per profile", xlabel="domains, in sequences (dark)", xticks=[])
    axes.margins(x=0.3)


def domains_picture(sample: SampleSummary) -> str | None:
    """Draw the commonest architectures and the hits per profile, as PNG in base 64; None without domains."""
    if not sample.models:
        return None
    architectures = sample.architectures(_MOST_BARS)
    rows = max(len(architectures), min(len(sample.models), _MOST_BARS))
    figure = Figure((_WIDTH, _COMPARISON_MARGIN + _DOMAIN_ROW * rows), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[3, 1])
    _architectures(left, sample, architectures)
    _hits_per_profile(right, sample)
    for axes in left, right:
        axes.set_ylim(rows - 0.5, -0.5)
    return _encoded(figure)


def comparison_picture(summaries: Sequence[ModelSummary]) -> str:
    """Draw a box plot for each sample and model, as PNG in base 64."""
    figure = Figure((_WIDTH, _COMPARISON_MARGIN + _COMPARISON_ROW * len(summaries)), layout="constrained")
    axes = figure.subplots()
    for i, summary in enumerate(summaries):
        axes.plot([summary.min_bits, summary.max_bits], [i, i], color="0.6", linewidth=1)
        axes.plot([summary.q1_bits, summary.q3_bits], [i, i], color="C0", linewidth=7, solid_capstyle="butt")
        axes.plot(summary.median_bits, i, "|", color="black", markersize=10)
    axes.set_yticks(
        range(len(summaries)), [f"{_short(summary.sample)} · {_short(summary.model)}" for summary in summaries]
    )
    axes.set(xlabel="bits: range, quartiles and median", ylim=(len(summaries) - 0.4, -0.6))
    return _encoded(figure)
