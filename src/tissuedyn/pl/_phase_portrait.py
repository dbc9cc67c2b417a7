"""The phase portrait."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from anndata import AnnData
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._core.base.scales import log_counts
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.simulated import Paths
from tissuedyn._data.results.simulated import caveats as simulated_caveats
from tissuedyn._model import Model
from tissuedyn._model.caveats import state_caveats
from tissuedyn._model.wording import Caveat
from tissuedyn.pl._common import figure
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import attractors, overlays, portrait
from tissuedyn.pl._portrait.plane import Plane


@plot_docs
def phase_portrait(
    data: "Data | Model",
    x: str | None = None,
    y: str | None = None,
    *,
    hold: Mapping[str, float] | None = None,
    color: str | None = None,
    paths: AnnData | None = None,
    cells: AnnData | None = None,
    limits: float | Sequence[float] | None = None,
    palette: Palette = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the flow of two types' densities, with nullclines, fixed points and the cells behind them.

    Only what is dark, solid or round is a finding. The flow is pale outside the data. A nullcline is dotted
    there, where the density correction makes it, and everywhere if its type shows no neighbourhood effect across
    patients or is not at rest. Unsupported fixed points are small grey diamonds. A supported one is a dot if its
    interval is at most a doubling wide, and else a region. Nullclines have bands, which are
    outlined and hatched instead of shaded where they are wide. After
    :func:`tissuedyn.tl.bootstrap` those come from its resamples, and points have the share of them that has them.

    With more than two types the plot is a section, and its fixed points are those of the section. With one, it
    shows growth against density. The axes' coordinates are ``log2(1 + density)``; their ticks are in cells.

    Parameters
    ----------
    {fitted_or_model}
    {plane}
    color
        ``"basins"`` to colour each start by the point at which it settles, or a state, named
        ``"<type>: <state>"``, for its share. The nullclines' bands are then left out.
    paths
        A result of :func:`tissuedyn.sim.ode` or :func:`tissuedyn.sim.population` to lay over the portrait. A path
        is dashed and pale from where it leaves the data, even if it comes back.
    cells
        A result of :func:`tissuedyn.sim.tissue`: the cells of its last time are drawn at their neighbourhoods'
        compositions. Subset it for an earlier time.
    limits
        The largest density to show, on both axes or on each. By default the data and all fixed points are in view.
    {palette}
    {key}
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.pl.phase_portrait(adata).get_xlabel()
    'Fibroblast (cells per neighbourhood)'
    >>> ax = td.pl.phase_portrait(td.datasets.circuit("threshold"), color="basins")
    """
    plane = Plane.of(Source.read(data, key, table_key), x, y, hold)
    if len(plane.names) == 1 and any(extra is not None for extra in (color, paths, cells)):
        raise ValueError("color, paths and cells need two types that change. Leave them out, or model a second type.")
    if color is not None:
        checks.require_known(color, ["basins", *plane.model.states], "options for color")
    forecast = None if paths is None else Paths.read(paths, "paths")
    simulated = None if cells is None else overlays.SimulatedCells.read(cells, plane.names)

    plane, points = portrait.with_fixed_points(plane)
    plane = replace(plane, source=plane.source.colored(palette, attractors.names(points, plane.model.cell_types)))
    if forecast is not None:
        plane = plane.reaching(log_counts(forecast.of(plane.names)))
    if simulated is not None:
        for positions in simulated.points:
            plane = plane.reaching(positions)
    if limits is not None:
        plane = replace(plane, top=log_counts(checks.per_name(limits, plane.names, "limits", low=1)))

    remarks = []
    if plane.model.held and (paths is not None or cells is not None):
        remarks.append("The simulation is projected onto this section, and need not follow its flow.")
    caveats = []
    if color in plane.model.states:
        caveats += state_caveats(plane.model, plane.source.layout.type_name(color))
    for simulation in (paths, cells):
        if simulation is not None:
            caveats += _caveats_of_another_model(simulation, plane.source.model)
    with figure.panel(ax, figure.SQUARE if len(plane.names) == 2 else figure.SIZE) as ax:
        overlay_entries: list[Artist] = []
        if color == "basins":
            overlay_entries += overlays.basins(ax, plane, points)
        elif color is not None:
            remarks += overlays.state_share(ax, plane, color)
        if forecast is not None:
            overlay_entries += overlays.paths(ax, log_counts(forecast.of(plane.names)), forecast.in_data)
        if simulated is not None:
            overlay_entries += overlays.simulated_cells(ax, plane, simulated)
        entries = portrait.draw(ax, plane, points, remarks, caveats, bands=color is None)
        legend(ax, entries + overlay_entries)
    return ax


def _caveats_of_another_model(simulation: AnnData, model: Model) -> list[Caveat]:
    """List those of a simulation's caveats that the portrait's own model does not have."""
    remarks, alerts = simulated_caveats(simulation)
    others = [text for text in (*alerts, *remarks) if text not in model.caveats]
    return [Caveat(f"Simulation: {text}", text, is_alert=text in alerts) for text in others]
