"""Tissues as pictures and as films."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba_array

from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, table
from tissuedyn.pl import _scenes
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._scenes import Coloring, Scene

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation

_MAX_PANELS = 48
_MAX_DOTS = 150_000
_UNLABELLED = "#cccccc"
_SIDE = 2.9  # inches


@style.plot_docs
def tissue(
    data: Data,
    images: str | Sequence[str] | None = None,
    *,
    times: int | Sequence[int] | None = None,
    replicate: int = 0,
    color: str = "cell_type",
    hours_per_step: float | None = None,
    key: str = "neighborhood",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> Axes | np.ndarray:
    """Draw cells in their tissue's outline, with a scale bar: a panel per image and time.

    The y axis points down, as in images and in squidpy.

    Parameters
    ----------
    data
        A result of :func:`tissuedyn.sim.tissue`, or your own cells after :func:`tissuedyn.tl.neighborhoods`.
    images
        The images, by default the first.
    times
        Saved steps of a simulation, by default four from the first to the last.
    replicate
        The replicate of a simulation.
    color
        ``"cell_type"``, ``"state"``, or a column of labels in ``obs``, such as ``"dividing"``.
    {hours}
    key
        The neighbourhoods, which know the images, their unit and their outlines.
    {table_key}
    {axes}

    Returns
    -------
    The axes, as an array if there are several.

    Examples
    --------
    >>> td.pl.tissue(adata, "image_3").get_title()
    'image_3'
    >>> cells = td.sim.tissue(adata, n_steps=20, images=["image_0"], rng=0)
    >>> [ax.get_title() for ax in td.pl.tissue(cells, times=[0, 20], hours_per_step=6)]
    ['image_0, day 0', 'image_0, day 5']
    """
    scenes, coloring = _scenes.read(table(data, table_key), images, times, replicate, color, key)
    checks.within_limit(len(scenes), _MAX_PANELS, "panels", "Choose fewer images or times.")
    n_times = len({scene.time for scene in scenes})
    n_columns = min(len(scenes), n_times if 1 < n_times <= 6 else 4)
    side = _SIDE if len(scenes) > 1 else 1.5 * _SIDE
    with figure.panels(ax, len(scenes), (side, side), n_columns=n_columns) as axes:
        for one, scene in zip(axes, scenes, strict=True):
            alike = [other for other in scenes if other.image == scene.image]
            _show(one, _stage(one, alike), scene, coloring, hours_per_step)
        _legend(figure.top_right(axes), scenes, coloring, color)
    return axes[0] if len(axes) == 1 else axes


@style.plot_docs
def animate(
    data: Data,
    image: str | None = None,
    *,
    replicate: int = 0,
    color: str = "cell_type",
    hours_per_step: float | None = None,
    fps: float = 5,
    table_key: str | None = None,
    ax: Axes | None = None,
) -> "FuncAnimation":
    """Play a simulated tissue, a frame per saved time.

    Parameters
    ----------
    data
        A result of :func:`tissuedyn.sim.tissue`.
    image
        The image, by default the first.
    replicate
        The replicate.
    color
        ``"cell_type"``, ``"state"``, or a column of labels in ``obs``.
    {hours}
    fps
        Frames per second.
    {table_key}
    {ax}

    Returns
    -------
    A matplotlib animation. Write it with ``.save("tissue.gif")``, or show it in a notebook with
    ``IPython.display.HTML(animation.to_jshtml())``.

    Examples
    --------
    >>> cells = td.sim.tissue(adata, n_steps=2, images=["image_0"], rng=0)
    >>> html = td.pl.animate(cells).to_jshtml()
    """
    from matplotlib.animation import FuncAnimation

    interval = 1000 / checks.number(fps, "fps", strict=True)
    chosen = None if image is None else [image]
    scenes, coloring = _scenes.read(table(data, table_key), chosen, None, replicate, color, "", every_time=True)
    with figure.panel(ax, (1.5 * _SIDE, 1.5 * _SIDE)) as axes:
        dots = _stage(axes, scenes)

        def show(scene: Scene) -> Any:
            _show(axes, dots, scene, coloring, hours_per_step)

        show(scenes[0])
        _legend(axes, scenes, coloring, color)
    return FuncAnimation(axes.figure, show, scenes, interval=interval)


def _stage(ax: Axes, scenes: list[Scene]) -> PathCollection:
    """Draw an image's outline and scale bar, and make empty dots of one size for all its times."""
    edges = scenes[0].edges.reshape(-1, 2, 2)
    ax.add_collection(LineCollection(list(edges), color="#777777", linewidth=0.8, label="_outline"))
    corners = np.vstack((edges.reshape(-1, 2), scenes[0].xy))
    low, high = corners.min(axis=0), corners.max(axis=0)
    span = max((high - low).max(), 10)
    lengths = np.outer(10.0 ** np.arange(7), [1, 2, 5]).ravel()
    length, level = lengths[lengths <= span / 4][-1], high[1] + 0.04 * span
    ax.plot([low[0], low[0] + length], [level, level], color=style.INK, linewidth=2.5, solid_capstyle="butt")
    text = f"{length:g} µm" if length < 1000 else f"{length / 1000:g} mm"
    ax.annotate(text, (low[0] + length, level), (4, 2), textcoords="offset points", va="top", fontsize="small")
    ax.update_datalim([low, high])
    ax.margins(0.03)
    ax.set_aspect("equal", adjustable="datalim")
    ax.yaxis.set_inverted(True)
    ax.set_axis_off()
    most = min(max(len(scene.rows) for scene in scenes), _MAX_DOTS)
    area = 0.3 * ax.bbox.width * ax.bbox.height * (72 / ax.figure.dpi) ** 2 / max(most, 1)
    return ax.scatter([], [], s=np.clip(area, 0.3, 16), linewidths=0, rasterized=most > 2_000)


def _show(ax: Axes, dots: PathCollection, scene: Scene, coloring: Coloring, hours_per_step: float | None) -> None:
    # In random order, so that the type listed last does not cover the others.
    shown = np.random.default_rng(0).permutation(len(scene.rows))[:_MAX_DOTS]
    palette = to_rgba_array([*(coloring.colors[name] for name in coloring.labels.names), _UNLABELLED])
    dots.set_offsets(scene.xy[shown])
    dots.set_facecolor(palette[coloring.labels.codes[scene.rows[shown]]])  # type: ignore[arg-type]
    title = scene.image
    if scene.time is not None:
        time, unit = style.clock(scene.time, hours_per_step)
        title += f", {unit[:-1]} {style.number(time, 6)}"
    if len(shown) < len(scene.rows):
        title += f"\n{len(shown):,} of {len(scene.rows):,} cells"
    style.label(ax, title=title)


def _legend(ax: Axes, scenes: list[Scene], coloring: Coloring, color: str) -> None:
    codes = np.unique(np.concatenate([coloring.labels.codes[scene.rows] for scene in scenes]))
    colors = {coloring.labels.names[i]: coloring.colors[coloring.labels.names[i]] for i in codes[codes >= 0]}
    colors |= {"No label": _UNLABELLED} if (codes < 0).any() else {}
    entries = [style.key(name, marker="o", linestyle="", color=shade) for name, shade in colors.items()]
    style.legend(ax, entries, None if color in ("cell_type", "state") else color)
