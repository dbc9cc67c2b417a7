"""The marker behind the division labels."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results import markers, palettes
from tissuedyn.pl._common import figure, style

_BINS = 90
_HEIGHT = 0.85  # of a row


@style.plot_docs
def divisions(data: Data, *, key: str = "dividing", table_key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each type's marker intensities with the noise level and the cutoff above which a cell divides.

    Heights are the logarithm of the number of cells, so that a few bright cells show beside the background. The
    intensity axis is linear up to about the noise level, and logarithmic beyond.

    Parameters
    ----------
    data
        An AnnData or a SpatialData on which :func:`tissuedyn.tl.call_divisions` has run.
    key
        The labels.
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
    call, summary = markers.read_call(adata, key)
    values, types = call.read(adata)
    measured = np.isfinite(values)
    names = [name for name in summary.index if name in types.present()]
    if not names or not measured.any():
        raise ValueError(f"No cell has a type and a value that {key!r} was called on. Run tl.call_divisions again.")
    values, row = values[measured], types.coded_by(names)[measured]
    width = abs(call.noise) / 2 or float(np.abs(values[values != 0]).min(initial=1))
    cutoffs = summary["cutoff"][names].to_numpy()
    marks = [values.min(), values.max(), call.noise, *cutoffs[np.isfinite(cutoffs)]]
    edges = width * np.sinh(np.linspace(np.arcsinh(min(marks) / width), np.arcsinh(max(marks) / width), _BINS + 1))
    edges[[0, -1]] = min(marks), max(marks)
    colors = palettes.colors(adata, call.cluster_key)

    with figure.panel(ax, (4.2, max(1.8, min(0.6 * len(names), 3 + 0.2 * len(names))))) as axes:
        texts = []
        for i, (name, cutoff) in enumerate(zip(names, cutoffs, strict=True)):
            own, floor = values[row == i], i + _HEIGHT / 2
            heights = np.log1p(np.histogram(own, edges)[0])
            tops = floor - _HEIGHT * heights / max(heights.max(), 1)
            axes.stairs(tops, edges, baseline=floor, fill=True, color=colors[name], alpha=0.35, linewidth=0, label=name)
            if np.isfinite(cutoff):
                first = np.searchsorted(edges[1:-1], cutoff, "right")
                above = np.append(cutoff, edges[first + 1 :])
                axes.stairs(tops[first:], above, baseline=floor, fill=True, color=colors[name], linewidth=0)
                axes.plot([cutoff, cutoff], [floor, floor - _HEIGHT], color=style.INK, linewidth=1.3, label="Cutoff")
            texts.append(f"{name}\n{(own > cutoff).sum() / max(len(own), 1):.1%} of {len(own):,}")
        noise = axes.axvline(call.noise, color=style.INK, linestyle="--", linewidth=0.8, label="Noise level")
        _intensity_axis(axes, width, edges[0], edges[-1])
        style.name_ticks(axes.yaxis, [text.replace("\n", ", ") for text in texts] if len(names) > 12 else texts)
        axes.set_ylim(len(names) - 0.5, -0.5)
        style.label(axes, f"{' + '.join(call.marker)} (intensity)")
        cutoff_key = style.key("Cutoff", color=style.INK, linewidth=1.3)
        style.legend(axes, [noise, cutoff_key, Patch(color="#555555", label=f"Called {key}")])
        style.notes(axes, ["Heights: number of cells, on a log scale for each type."])
    return axes


def _intensity_axis(ax: Axes, width: float, low: float, high: float) -> None:
    ax.set_xscale("asinh", linear_width=width)
    steps = (1, 3) if high / width < 300 else (1,)
    ticks = np.outer(10.0 ** np.arange(-8, 12), steps).ravel()
    ticks = ticks[ticks >= width / 2]
    ticks = np.concatenate((-ticks[::-1], [0], ticks))
    ticks = ticks[(ticks >= min(low, 0)) & (ticks <= high)]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.set_xticks([], minor=True)
    ax.set_xlim(min(low, 0), high)
