"""How the fixed points move with a held type's density."""

import numpy as np

from tissuedyn._core.base.scales import log_counts
from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend
from tissuedyn.pl._common.notes import held_remarks, notes
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait.plane import density_axes
from tissuedyn.pl._portrait.points import log_bounds, log_columns, mark_points, unsupported_remarks


@plot_docs
def bifurcation(data: Data, *, key: str = "osdr", table_key: str | None = None, ax: figure.Panels = None) -> np.ndarray:
    """Draw the fixed points against the density of the type that was held: a panel per type that changes.

    Parameters
    ----------
    {analysed}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.bifurcation(adata, "Fibroblast", [8, 16, 32])
    >>> td.pl.bifurcation(adata)[0].get_xlabel()
    'Fibroblast (cells per neighbourhood)'
    """
    source, result = Source.with_analysis(data, "bifurcation", key, table_key)
    covariate = str(result["covariate"])
    points = result["fixed_points"]
    names = [name for name in source.model.cell_types if name != covariate]
    held = {name: density for name, density in source.model.held.items() if name != covariate}
    remarks = held_remarks(held) + unsupported_remarks(points)
    x = log_counts(points["value"].to_numpy())
    with figure.panels(ax, len(names), (3.2, 2.9)) as axes:
        for panel, name in zip(axes, names, strict=True):
            positions = np.column_stack((x, log_columns(points, [name])))
            bounds = np.stack(np.broadcast_arrays(x, log_bounds(points, names, [name])[..., 0]), axis=2)
            entries = mark_points(panel, points, positions, bounds, scale=0.65)
            top = np.nanmax([*positions, *bounds[1, points["supported"]], (2, 2)], axis=0) + 0.3
            density_axes(panel, [covariate, name], top, low=[x.min() - 0.5, 0])
            style.label(panel)
            is_first = panel is axes[0]
            notes(panel, remarks if is_first else [], caveats=source.caveats([name], with_remarks=is_first))
        legend(figure.top_right(axes), entries)
    return axes
