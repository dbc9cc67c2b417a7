"""Draw scenes: cells as dots in their outline, with a scale bar and a legend."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba

from tissuedyn.pl._common import forecasts, style, text
from tissuedyn.pl._common.coloring import MISSING, ByNumber, Coloring
from tissuedyn.pl._common.legends import colorbar, legend, legend_entry
from tissuedyn.pl._common.scenes import Scene, rows_of

SIZE_AMONG_OTHERS = (2.9, 2.9)
SIZE_ALONE = (1.5 * 2.9, 1.5 * 2.9)

_MAX_DOTS = 150_000  # more would be finer than the pixels, and slow
_MAX_VECTOR_DOTS = 2_000  # more make a PDF large and slow to open
_COVERED = 0.3  # share of a panel that the dots fill, so that they seldom overlap
_POINTED_ENDS = {(False, False): "neither", (True, False): "min", (False, True): "max", (True, True): "both"}
_RIM = 0.06  # of a dot's width; it shows the palest colours of a scale on white


def prepare(ax: Axes, scenes: list[Scene]) -> PathCollection:
    """Draw the outline and scale bar of one image's scenes, and return empty dots of a size that suits them all."""
    edges = scenes[0].edges.reshape(-1, 2, 2)
    ax.add_collection(LineCollection(list(edges), color="#777777", linewidth=0.8, label="_outline"))
    points = np.vstack((edges.reshape(-1, 2), scenes[0].xy))
    low, high = points.min(axis=0), points.max(axis=0)
    _scale_bar(ax, low, high)
    ax.update_datalim([low, high])
    ax.margins(0.03)
    ax.set_aspect("equal", adjustable="datalim")
    ax.yaxis.set_inverted(True)
    ax.set_axis_off()
    n_dots = min(max(len(scene.rows) for scene in scenes), _MAX_DOTS)
    points_per_pixel = 72 / ax.figure.dpi
    dot_area = _COVERED * ax.bbox.width * ax.bbox.height * points_per_pixel**2 / max(n_dots, 1)
    size = np.clip(dot_area, 0.3, 16)
    return ax.scatter([], [], s=size, linewidths=0, rasterized=n_dots > _MAX_VECTOR_DOTS, label=style.CELL_DOTS)


def _scale_bar(ax: Axes, low: np.ndarray, high: np.ndarray) -> None:
    """Draw a bar under the box from `low` to `high`: the longest round length within a quarter of its longer side."""
    span = max((high - low).max(), 10)
    round_lengths = np.outer(10.0 ** np.arange(7), [1, 2, 5]).ravel()
    length = round_lengths[round_lengths <= span / 4][-1]
    y = high[1] + 0.04 * span
    ax.plot([low[0], low[0] + length], [y, y], color=style.INK, linewidth=2.5, solid_capstyle="butt")
    label = f"{length:g} µm" if length < 1000 else f"{length / 1000:g} mm"
    ax.annotate(label, (low[0] + length, y), (4, 1), textcoords="offset points", va="top", fontsize="small")


def show(ax: Axes, dots: PathCollection, scene: Scene, coloring: Coloring, hours_per_step: float | None) -> None:
    """Move the dots to a scene's cells, and title the axes with its image and time."""
    # In random order, so that the type listed last does not cover the others.
    shown = np.random.default_rng(0).permutation(len(scene.rows))[:_MAX_DOTS]
    if isinstance(coloring, ByNumber):
        has_value = ~np.isnan(coloring.values[scene.rows])
        shown = shown[np.argsort(has_value[shown], kind="stable")]  # the missing ones beneath
        rims = np.where(has_value[shown, None], to_rgba(style.INK, 0.4), 0)
        dots.set(edgecolor=rims, linewidth=_RIM * np.sqrt(dots.get_sizes()[0]))
    dots.set_offsets(scene.xy[shown])
    dots.set_facecolor(coloring.of(scene.rows[shown]))  # type: ignore[arg-type]
    title = scene.image
    if scene.time is not None:
        time = forecasts.shown_times(scene.time, hours_per_step)
        title += f", {forecasts.time_unit(hours_per_step)} {text.number(time, 6)}"
    if len(shown) < len(scene.rows):
        title += f"\n{len(shown):,} of {len(scene.rows):,} cells"
    style.label(ax, title=title)


def add_legend(ax: Axes, scenes: list[Scene], coloring: Coloring, color: str) -> None:
    """List the labels that occur in the scenes, under the name of their column unless they are types or states.

    Numbers get a colour bar.
    """
    if isinstance(coloring, ByNumber):
        _add_scale(ax, coloring.values[rows_of(scenes)], coloring)
        return
    codes = np.unique(coloring.labels.codes[rows_of(scenes)])
    names = [coloring.labels.names[code] for code in codes[codes >= 0]]
    colors = {name: coloring.colors[name] for name in names}
    if (codes < 0).any():
        colors["No label"] = MISSING
    entries = [legend_entry(name, marker="o", linestyle="", color=colors[name]) for name in colors]
    legend(ax, entries, None if color in ("cell_type", "state") else color)


def _add_scale(ax: Axes, values: np.ndarray, coloring: ByNumber) -> None:
    """Add a colour bar, pointed at an end that some of the `values` lie beyond."""
    norm = coloring.scale.norm
    beyond = bool((values < norm.vmin).any()), bool((values > norm.vmax).any())
    colorbar(ax, coloring.scale, coloring.label, extend=_POINTED_ENDS[beyond], format="%.3g")
    if np.isnan(values).any():
        legend(ax, [legend_entry("No value", marker="o", linestyle="", color=MISSING)])
