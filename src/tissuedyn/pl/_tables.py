"""Neighbourhoods and fixed points as tables of densities."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.results.tables import read_points
from tissuedyn._model import Model
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import uncertainty

_MAX_POINTS = 24


@style.plot_docs
def neighborhoods(
    data: Data, *, key: str = "neighborhood", table_key: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw who lives near whom: the mean neighbourhood of each type or state.

    Parameters
    ----------
    data
        An AnnData or a SpatialData on which :func:`tissuedyn.tl.neighborhoods` has run.
    key
        The neighbourhoods.
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.pl.neighborhoods(adata).get_xlabel()
    'Neighbours within 80 µm'
    """
    counted = Neighborhoods.read(table(data, table_key), key)
    layout, counts = counted.layout, counted.counts()
    # Row 0 gathers the cells that have no type or no neighbourhood.
    row, size = np.where(np.isnan(counts[:, 0]), 0, counted.population() + 1), len(layout.populations) + 1
    n_cells = np.bincount(row, minlength=size)[1:]
    present = np.flatnonzero(n_cells)
    if not len(present):
        raise ValueError("No cell has a neighbourhood. With edge='exclude', images must be over two radii wide.")
    sums = np.column_stack([np.bincount(row, counts[:, i], size)[1:] for i in range(len(layout.types))])
    means = sums[present] / n_cells[present, None]
    with figure.panel(ax, charts.matrix_size(means.shape)) as axes:
        names = [f"{layout.populations[i]} (n = {n_cells[i]:,})" for i in present]
        charts.density_matrix(axes, means, names, layout.types, np.zeros(len(means), bool))
        style.label(axes, f"Neighbours within {counted.params.radius:g} µm", "Cell at the centre")
        style.notes(axes, ["Means; a cell counts itself."])
    return axes


@style.plot_docs
def fixed_points(
    data: "Data | Model",
    *,
    hold: Mapping[str, float] | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the compositions of the fixed points, for any number of types.

    Supported and stable points come first. Unsupported ones are hatched, with the reason. After
    :func:`tissuedyn.tl.bootstrap`, each has the share of resamples in which it appears.

    Parameters
    ----------
    {fitted_or_model}
    {hold}
    {key}
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.pl.fixed_points(adata).get_yticklabels()[0].get_text()
    'Stable'
    """
    source = Source.read(data, key, table_key)
    model = source.model.hold(hold)
    points = model.fixed_points() if hold else source.fixed_points()
    order = np.lexsort((points["stability"] != "stable", ~points["supported"]))
    shown = points.iloc[order[:_MAX_POINTS]]
    counts = read_points(shown, model._dynamics).counts
    frequency = uncertainty.tracked(source, model._dynamics, shown)[0]
    names = [
        stability.capitalize()
        + ("" if np.isnan(share) else f", in {share:.0%} of resamples")
        + (f" (unsupported: {reason})" if reason else "")
        for stability, reason, share in zip(shown["stability"], shown["reason"], frequency, strict=True)
    ]
    remarks = [f"The first {len(shown)} of {len(points)} points."] if len(shown) < len(points) else []
    with figure.panel(ax, charts.matrix_size(counts.shape)) as axes:
        charts.density_matrix(axes, counts, names, model.cell_types, ~shown["supported"].to_numpy())
        style.label(axes, "Composition at the fixed point")
        style.notes(axes, style.held(model.held) + remarks, source.doubts(model.cell_types))
    return axes
