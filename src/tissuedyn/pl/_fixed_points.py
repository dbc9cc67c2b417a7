"""Fixed points as a table of densities."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.fixed_points import read_bounds, read_points
from tissuedyn._model import Model
from tissuedyn._model.caveats import caveats_of
from tissuedyn._model.parts import dynamics_of, stored_fixed_points
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.notes import held_remarks, notes
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait.points import surest_first
from tissuedyn.pl._portrait.uncertainty import resampled_shares

_MAX_POINTS = 24  # rows that fit a page


@plot_docs
def fixed_points(
    data: "Data | Model",
    *,
    hold: Mapping[str, float] | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the compositions of the fixed points, for any number of types.

    Supported and stable points come first, with their intervals. Unsupported ones are hatched, with the reason. After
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
    points = stored_fixed_points(model) if hold else source.fixed_points()
    shown = points.iloc[surest_first(points)[:_MAX_POINTS]]
    counts = read_points(shown, model.cell_types).counts
    frequency = resampled_shares(source, dynamics_of(model), shown)
    labels = list(map(_label, shown["stability"], frequency, shown["reason"]))
    remarks = held_remarks(model.held)
    bounds = read_bounds(shown, model.cell_types)
    bounds[:, ~shown["supported"].to_numpy()] = np.nan
    if (bounds[1] > bounds[0]).any():
        remarks.append("In brackets: 95% intervals.")
    if len(shown) < len(points):
        remarks.append(f"The first {len(shown)} of {len(points)} points.")
    with figure.panel(ax, charts.matrix_size(counts.shape)) as ax:
        charts.density_matrix(ax, counts, labels, model.cell_types, ~shown["supported"].to_numpy(), bounds)
        style.label(ax, "Composition at the fixed point")
        notes(ax, remarks, caveats=caveats_of(model))
    return ax


def _label(stability: str, frequency: float, reason: str) -> str:
    """Name a point's row by its stability, its share of any resamples, and any reason to doubt it."""
    label = stability.capitalize()
    if not np.isnan(frequency):
        label += f", in {frequency:.0%} of resamples"
    if reason:
        label += f" (unsupported: {reason})"
    return label
