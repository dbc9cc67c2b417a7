"""The marker behind the division labels."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.read.lazy import in_memory
from tissuedyn._data.results import palettes
from tissuedyn._data.results.labels import are_edited
from tissuedyn._data.results.marked import read_marked
from tissuedyn._data.store.format import holds
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend, legend_entry
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.palette import Palette, with_palette

_N_BINS = 90
_FAINT = 0.1  # quantile of the values that are not zero
_HEIGHT = 0.85  # share of its row that a histogram fills
_MAX_TALL_ROWS = 12  # more have no room for labels of two lines
_MAX_FINE_RANGE = 300  # highest intensity over the linear width, up to which two ticks per decade fit


@plot_docs
def divisions(
    data: Data,
    *,
    palette: Palette = None,
    key: str = "dividing",
    cell_type: str | None = None,
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each type's marker intensities with the noise level and the cutoff above which a cell is positive.

    Heights are the logarithm of the number of cells, so that a few bright cells show beside the background. The
    intensity axis is linear up to about the noise level, and logarithmic beyond. Where images have their own
    levels, or bleed was taken out, the intensities are those that the cells would have in a usual image without bleed.

    Parameters
    ----------
    data
        An AnnData or a SpatialData on which :func:`tissuedyn.tl.call_divisions` or
        :func:`tissuedyn.tl.call_states` has run.
    {palette}
    key
        The labels, or the states.
    cell_type
        The one type to draw; for states, the type that was split.
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.pl.divisions(adata).get_xlabel()
    'Ki67 (intensity)'
    """
    adata = table(data, table_key)
    called, cell_type = read_marked(adata, key, cell_type)
    call, values, types = called.call, called.on_one_scale(), called.types
    measured = np.isfinite(values)
    names = [name for name in types.present() if cell_type in (None, name)]
    if not names or not measured.any():
        raise ValueError(f"No cell has a type and a value that {key!r} was called on. Run tl.call_divisions again.")
    values = values[measured]
    row = types.coded_by(names)[measured]
    cutoffs = called.cutoffs[names].to_numpy()
    positive = called.positive[measured]
    linear_width = _linear_width(values, call.noise)
    edges = _bin_edges([values.min(), values.max(), call.noise, *cutoffs[np.isfinite(cutoffs)]], linear_width)
    colors = with_palette(palettes.colors(adata, call.cluster_key), palette, types.names)
    separator = "\n" if len(names) <= _MAX_TALL_ROWS else ", "
    height = max(1.8, min(0.6 * len(names), 3 + 0.2 * len(names)))

    with figure.panel(ax, (4.2, height)) as ax:
        labels = []
        for i, (name, cutoff) in enumerate(zip(names, cutoffs, strict=True)):
            own = values[row == i]
            _draw_histogram(ax, i, own, edges, cutoff, colors[name], name)
            share = positive[row == i].sum() / max(len(own), 1)
            labels.append(f"{name}{separator}{share:.1%} of {len(own):,}")
        entries = [
            ax.axvline(call.noise, color=style.INK, linestyle="--", linewidth=0.8, label="Noise level", clip_on=False),
            legend_entry("Cutoff", color=style.INK, linewidth=1.3),
            Patch(color="#555555", label="Positive" if holds(adata, key, "call_states") else f"Called {key}"),
        ]
        _intensity_axis(ax, linear_width, min(edges[0], 0), edges[-1])
        style.name_ticks(ax.yaxis, labels)
        ax.set_ylim(len(names) - 0.5, -0.5)
        unit = "intensity" if called.count_levels is None else "counts"
        style.label(ax, f"{' + '.join(call.marker)} ({'corrected ' if called.is_corrected else ''}{unit})")
        legend(ax, entries)
        notes(ax, ["Heights: number of cells, on a log scale for each type."], _alerts(adata, key, names))
    return ax


def _alerts(adata: AnnData, key: str, names: list[str]) -> list[str]:
    """Name the drawn types that merely encode the marker, and say if the labels are no longer those drawn."""
    encodes = in_memory(adata.uns[key]["summary"]).get("encodes_marker")
    found = [] if encodes is None else [name for name in names if encodes[name]]
    alerts = [f"These types merely encode the marker: {', '.join(found)}."] if found else []
    if holds(adata, key, "call_divisions") and are_edited(adata, key):
        alerts.append("The labels were edited since. This shows them as they were called.")
    return alerts


def _linear_width(values: np.ndarray, noise: float) -> float:
    """Choose the intensity up to which the axis is linear: half the noise level, or without noise a faint value."""
    if noise:
        return abs(noise) / 2
    signal = np.abs(values[values != 0])
    return float(np.quantile(signal, _FAINT)) if len(signal) else 1.0


def _bin_edges(in_view: list[float], linear_width: float) -> np.ndarray:
    """Give the edges of bins that look equally wide on the intensity axis, and span the intensities `in_view`."""
    low, high = min(in_view), max(in_view)
    on_axis = np.linspace(np.arcsinh(low / linear_width), np.arcsinh(high / linear_width), _N_BINS + 1)
    edges = linear_width * np.sinh(on_axis)
    edges[[0, -1]] = low, high  # rounding must not drop the faintest or the brightest cell
    return edges


def _draw_histogram(
    ax: Axes, row: int, values: np.ndarray, edges: np.ndarray, cutoff: float, color: str, label: str
) -> None:
    """Draw one type's intensities in its row, pale below the cutoff and in full colour above."""
    baseline = row + _HEIGHT / 2  # the y axis points down
    heights = np.log1p(np.histogram(values, edges)[0])
    tops = baseline - _HEIGHT * heights / max(heights.max(), 1)
    ax.stairs(tops, edges, baseline=baseline, fill=True, color=color, alpha=0.35, linewidth=0, label=label)
    if np.isfinite(cutoff):
        cutoff_bin = np.searchsorted(edges[1:-1], cutoff, "right")
        edges_above = np.append(cutoff, edges[cutoff_bin + 1 :])
        ax.stairs(tops[cutoff_bin:], edges_above, baseline=baseline, fill=True, color=color, linewidth=0)
        ax.plot([cutoff, cutoff], [baseline, baseline - _HEIGHT], color=style.INK, linewidth=1.3, label="Cutoff")


def _intensity_axis(ax: Axes, linear_width: float, low: float, high: float) -> None:
    """Make the x axis linear near zero and logarithmic beyond, with round ticks from `low` to `high`."""
    ax.set_xscale("asinh", linear_width=linear_width)
    per_decade = (1, 3) if high / linear_width < _MAX_FINE_RANGE else (1,)
    positive = np.outer(10.0 ** np.arange(-8, 12), per_decade).ravel()
    positive = positive[positive >= linear_width / 2]  # smaller ones would crowd around zero
    ticks = np.concatenate((-positive[::-1], [0], positive))
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.set_xticks([], minor=True)
    ax.set_xlim(low, high)
