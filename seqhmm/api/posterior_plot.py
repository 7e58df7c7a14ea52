"""Posterior probabilities along a sequence, as a picture."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from seqhmm.errors import OptionError

MAX_BANDS = 20  # as many as there are colours
_MAX_STEPS = 2000  # more than a figure has pixels
_FIGURE_INCHES = (9, 2.6)
_LEGEND_ROWS = 10


def _new_axes() -> Axes:
    from matplotlib import pyplot  # late, since it chooses a window system

    return pyplot.subplots(figsize=_FIGURE_INCHES, layout="constrained")[1]


def plot_bands(values: np.ndarray, columns: Mapping[str, list[int]], first: int, axes: Axes | None) -> Axes:
    """Stack a band for each name, the sum of its columns. Row 0 of `values` is the residue at position `first`."""
    if len(columns) > MAX_BANDS:
        raise OptionError(f"a plot tells at most {MAX_BANDS} labels apart, not {len(columns):,}; name those to show")
    step = -(-len(values) // _MAX_STEPS)
    bounds = np.append(np.arange(0, len(values), step), len(values))
    means = np.add.reduceat(values, bounds[:-1]) / np.diff(bounds)[:, None]
    paired = colormaps["tab20"](np.arange(MAX_BANDS))
    colours = [*paired[::2], *paired[1::2]]  # the strong ones first
    axes = axes or _new_axes()
    floor = np.zeros(len(means))
    bands = []
    for own, colour in zip(columns.values(), colours, strict=False):
        top = floor + means[:, own].sum(axis=1)
        bands.append(axes.stairs(top, first + bounds, baseline=floor, fill=True, color=colour, linewidth=0))
        floor = top
    position = "Position" if step == 1 else f"Position (means of {step:,} residues)"
    axes.set(xlim=(first, first + len(values)), ylim=(0, 1), xlabel=position, ylabel="Posterior probability")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    names = [name.replace("$", r"\$") for name in columns]  # or they would be read as formulas
    legend_columns = -(-len(bands) // _LEGEND_ROWS)
    axes.legend(bands[::-1], names[::-1], loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=legend_columns)
    return axes
