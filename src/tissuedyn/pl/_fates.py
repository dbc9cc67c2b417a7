"""Where each image is heading."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results import leaving
from tissuedyn._data.results.fixed_points import held_densities
from tissuedyn._data.store.names import unescape
from tissuedyn._model.caveats import caveats_of
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend
from tissuedyn.pl._common.notes import held_remarks, notes
from tissuedyn.pl._common.palette import Palette, checked
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import attractors
from tissuedyn.pl._portrait.plane import density_axes
from tissuedyn.pl._portrait.points import as_xy, log_bounds, log_columns, mark_points, unsupported_remarks


@plot_docs
def fates(
    data: Data,
    x: str | None = None,
    y: str | None = None,
    *,
    palette: Palette = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each image at its composition, coloured by and tied to the fixed point at which it settles.

    An image has a ring if it leaves the data on its way.
    For the basins themselves, use ``phase_portrait(..., color="basins")``.

    Parameters
    ----------
    {analysed}
    x, y
        The types on the axes, by default the first two.
    palette
        Colours for the supported fixed points: a mapping from their names in the table, a list, or a colormap's name.
    {key}
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.tl.fates(adata)
    >>> td.pl.fates(adata).get_ylabel()
    'Macrophage (cells per neighbourhood)'
    """
    source, result = Source.with_analysis(data, "fates", key, table_key)
    types = [unescape(name) for name in result["compositions"].columns]
    names = checks.chosen_axes(types, x, y)
    points, held = result["fixed_points"], held_densities(result)
    fate = result["images"]["point"].to_numpy()  # a row of `points`, or -1 for an image that does not settle
    reached = points.iloc[np.unique(fate[fate >= 0])]
    starts = log_columns(result["compositions"], names)
    bounds = log_bounds(reached, types, names)
    top = np.nanmax([*starts, *log_columns(reached, names), *bounds[1, reached["supported"]]], axis=0) + 0.5
    if len(names) == 1:  # the images are spread out by rank
        starts = np.column_stack((starts, starts[:, 0].argsort().argsort() + 1))
    point_names = attractors.names(points, types)
    point_colors = attractors.colors(points, point_names, checked(palette, point_names))
    colors = [point_colors[i] if i >= 0 else attractors.UNSETTLED_COLOR for i in fate]
    with figure.panel(ax, figure.SQUARE) as ax:
        _draw_ties(ax, starts[fate >= 0], log_columns(points, names)[fate[fate >= 0]])
        entries = attractors.scatter(ax, starts, result["images"], colors)
        entries += mark_points(ax, reached, as_xy(log_columns(reached, names)), as_xy(bounds))
        style.label(ax, y="Images, by density")  # a second type's name replaces this
        density_axes(ax, names, top)
        legend(ax, entries)
        remarks = _remarks(held, len(types)) + unsupported_remarks(reached) + _unsure_remarks(result["images"])
        notes(ax, remarks, leaving.table_alerts(result["images"], "images"), caveats_of(source.model.hold(held)))
    return ax


def _draw_ties(ax: Axes, starts: np.ndarray, ends: np.ndarray) -> None:
    """Draw a line from each start to its end; a level one if the ends have a single type, and so no y."""
    if ends.shape[1] == 1:
        ends = np.column_stack((ends, starts[:, 1]))
    ax.add_collection(LineCollection(list(np.stack((starts, ends), axis=1)), color="#dddddd", linewidth=0.5, zorder=1))


def _unsure_remarks(images: pd.DataFrame) -> list[str]:
    """Count the images whose attractor is supported, but which may end at another."""
    n_unsure = (images["supported"] & ~images.get("certain", images["supported"])).sum()
    return [f"Within the fit's uncertainty, {n_unsure} of {len(images)} images may end elsewhere."] if n_unsure else []


def _remarks(held: dict[str, float], n_types: int) -> list[str]:
    """Say what the lines mean, and which types the plot leaves out."""
    remarks = ["Lines tie each image to its end; they are not its path."]
    remarks += held_remarks(held)
    if n_types > 2:
        remarks.append(f"2 of {n_types} types are shown.")
    return remarks
