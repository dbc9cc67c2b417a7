"""Where each patient is heading."""

from collections.abc import Sequence

import numpy as np

from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results import leaving
from tissuedyn._data.store.names import escape
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend, legend_entry
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.palette import Palette, checked
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import attractors
from tissuedyn.pl._portrait.plane import density_axes
from tissuedyn.pl._portrait.points import log_columns

_SMALLEST_VIEW = 0.5  # doublings up and down, so that a negligible change looks negligible


@plot_docs
def patient_table(
    data: Data,
    cell_types: str | Sequence[str] | None = None,
    *,
    palette: Palette = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw each patient's forecast change against their density, coloured by attractor: a panel per type.

    Each has its interval, and a ring if the forecast leaves the data.
    For survival curves, pass the table itself to lifelines.

    Parameters
    ----------
    {analysed}
    cell_types
        The types to show, by default all.
    palette
        Colours for the supported fixed points: a mapping from their names in the table, a list, or a colormap's name.
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.patient_table(adata)
    >>> td.pl.patient_table(adata).shape
    (2,)
    """
    source, patients = Source.with_analysis(data, "patient_table", key, table_key)
    types = source.model.cell_types
    names = checks.known_names(types if cell_types is None else cell_types, types, "modelled types")
    color_of = _attractor_colors(source, palette)
    colors = [color_of.get(attractor, attractors.UNSETTLED_COLOR) for attractor in patients["attractor"]]
    is_split = "patient" in patients and not patients["patient"].is_unique
    rows = "samples" if is_split else "patients"
    with figure.panels(ax, len(names), (2.8, 2.8)) as axes:
        for panel, name in zip(axes, names, strict=True):
            density = log_columns(patients, [f"{name}_density"])
            change = patients[escape(f"{name}_change")]
            entries = attractors.scatter(panel, np.column_stack((density, change)), patients, colors)
            bounds = patients.reindex(columns=[escape(f"{name}_change_{end}") for end in ("lower", "upper")])
            panel.vlines(density[:, 0], *bounds.to_numpy(float).T, color="#cccccc", linewidth=0.7, zorder=1)
            if bounds.notna().any(axis=None):  # format 1 has none
                entries.append(legend_entry("95% interval", color="#cccccc"))
            panel.axhline(0, color=style.DOUBT, linewidth=0.8, linestyle="--")
            panel.update_datalim([(0, -_SMALLEST_VIEW), (0, _SMALLEST_VIEW)], updatex=False)
            panel.autoscale_view()
            density_axes(panel, [name], density.max(axis=0) + 0.5)
            style.label(panel, y="Forecast change (doublings)")
            alerts = leaving.table_alerts(patients, rows) if panel is axes[0] else []
            notes(panel, alerts=alerts, caveats=source.caveats([name], with_remarks=panel is axes[0]))
        legend(figure.top_right(axes), entries, rows.capitalize())
    return axes


def _attractor_colors(source: Source, palette: Palette) -> dict[str, str]:
    """Map each fixed point's name to the colour that it has in other plots."""
    points = source.fixed_points()
    names = attractors.names(points, source.model.cell_types)
    return dict(zip(names, attractors.colors(points, names, checked(palette, names)), strict=True))
