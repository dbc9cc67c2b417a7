"""Cells in their tissue's outline."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from tissuedyn._data import checks
from tissuedyn._data.checks import refuse_given
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results import simulated
from tissuedyn.pl._common import cells, figure, thinning
from tissuedyn.pl._common.coloring import ByNumber
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.scenes import is_simulation, simulated_scenes, snapshot_scenes

_DEFAULT_KEY = "neighborhood"
_MAX_PANELS = 48  # more are too small to read on a page
_N_COLUMNS = 4  # also the default number of times, which so fill one row
_MAX_TIMES_IN_ROW = 6  # up to here, each image gets a row with all its times


@plot_docs
def tissue(
    data: Data,
    images: str | Sequence[str] | None = None,
    *,
    times: int | Sequence[int] | None = None,
    replicate: int = 0,
    color: str = "cell_type",
    hours_per_step: float | None = None,
    palette: Palette = None,
    key: str = _DEFAULT_KEY,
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
    {cell_colors}
    {hours}
    {palette}
    key
        The neighbourhoods of your own cells, which know the images, their unit and their outlines.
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
    adata = table(data, table_key)
    if is_simulation(adata):
        refuse_given("a simulation has its own outlines", "pass your own cells", key=key != _DEFAULT_KEY)
        frames = simulated.Frames.read(adata, "data")
        scenes, coloring = simulated_scenes(frames, images, _choose_times(frames, times), replicate, color, palette)
    else:
        refuse_given(
            "these cells are a snapshot",
            "pass a result of sim.tissue",
            times=times is not None,
            replicate=replicate != 0,
            hours_per_step=hours_per_step is not None,
        )
        scenes, coloring = snapshot_scenes(adata, images, color, key, palette)
    checks.within_limit(len(scenes), _MAX_PANELS, "panels", "Choose fewer images or times.")
    n_times = len({scene.time for scene in scenes})
    n_columns = n_times if 1 < n_times <= _MAX_TIMES_IN_ROW else _N_COLUMNS
    size = cells.SIZE_ALONE if len(scenes) == 1 else cells.SIZE_AMONG_OTHERS
    with figure.panels(ax, len(scenes), size, n_columns=n_columns) as axes:
        for panel, scene in zip(axes, scenes, strict=True):
            dots = cells.prepare(panel, [other for other in scenes if other.image == scene.image])
            cells.show(panel, dots, scene, coloring, hours_per_step)
        cells.add_legend(figure.top_right(axes), scenes, coloring, color)
        if is_simulation(adata):
            notes(axes[0], *simulated.caveats(adata))
        elif isinstance(coloring, ByNumber):
            notes(axes[0], caveats=coloring.caveats)
    return axes[0] if len(axes) == 1 else axes


def _choose_times(frames: simulated.Frames, wanted: int | Sequence[int] | None) -> list[int]:
    """Check the wanted times of a simulation, or pick a few from the first to the last."""
    if wanted is None:
        with_cells = frames.times
        return [with_cells[i] for i in thinning.evenly(len(with_cells), _N_COLUMNS)]
    # A time at which every cell had died has no rows, but is there to be shown.
    saved = [str(time) for time in frames.saved_times]
    times = [int(time) for time in checks.known_names(wanted, saved, "saved times")]
    if not times:
        raise ValueError("times is empty. Name at least one saved time.")
    return times
