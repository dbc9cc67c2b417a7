"""Draw a whole portrait: its layers, its fixed points and its notes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tissuedyn._model.caveats import caveats_of
from tissuedyn._model.parts import stored_fixed_points
from tissuedyn._model.wording import Caveat
from tissuedyn.pl._common import text
from tissuedyn.pl._common.notes import bootstrap_notes, held_remarks, notes
from tissuedyn.pl._portrait import layers, uncertainty
from tissuedyn.pl._portrait.plane import Plane
from tissuedyn.pl._portrait.points import as_xy, log_bounds, mark_points, unsupported_remarks

_FLAT = 0.05  # of the division rate; growth that varies less than this places no nullcline
_SMALLEST_WRITTEN_VIEW = 5  # log2 units, or 31 cells, for a model whose only fixed points lie near zero


def with_fixed_points(plane: Plane) -> tuple[Plane, pd.DataFrame]:
    """Give a plane widened to its fixed points, and their table. Without data, they are all that sets the scale."""
    points = stored_fixed_points(plane.model)
    positions = plane.locate(points)
    if not plane.has_data:
        corner = np.full(len(plane.names), max(positions.max(), _SMALLEST_WRITTEN_VIEW))
        return plane.reaching(corner, margin=1.5), points
    return plane.reaching(np.vstack((positions, _bounds(plane, points[points["supported"]])[1]))), points


def _bounds(plane: Plane, points: pd.DataFrame) -> np.ndarray:
    return log_bounds(points, plane.model.cell_types, plane.names)


def draw(
    ax: Axes,
    plane: Plane,
    points: pd.DataFrame,
    remarks: Sequence[str] = (),
    caveats: Sequence[Caveat] = (),
    *,
    bands: bool = True,
) -> list[Artist]:
    """Draw a portrait with its own notes and the given ones, and return the entries of its legend."""
    source = plane.source
    in_view = (plane.locate(points) <= plane.top).all(axis=1)
    shown = points[in_view]
    alerts = _flat_rate_alerts(plane)
    remarks = [*held_remarks(plane.model.held), *remarks, *unsupported_remarks(shown)]

    if len(plane.names) == 1:
        entries = layers.growth_curve(ax, plane) + layers.cell_histogram(ax, plane)
    else:
        entries = layers.cells(ax, plane) + layers.flow(ax, plane)
        entries += layers.nullcline(ax, plane, 0) + layers.nullcline(ax, plane, 1)
        remarks.append(_speed_remark(plane))
    entries += mark_points(ax, shown, as_xy(plane.locate(shown)), as_xy(_bounds(plane, shown)))

    if bands and plane.has_data and plane.trusted.any():
        band_entries, band_remarks = uncertainty.bands(ax, plane)
        entries += band_entries
        remarks = band_remarks + remarks
    if source.resamples is not None and plane.trusted.any():
        uncertainty.write_shares(ax, plane, shown[shown["supported"]])
        interval_remarks, interval_alerts = bootstrap_notes(source)
        remarks += interval_remarks
        alerts += interval_alerts
        if points["supported"].any():
            remarks.append("By a point: the share of resamples that have it.")

    if plane.has_data and not plane.backed(plane.grid(24)).any():
        alerts.append("Too few cells lie near this view: all of it is extrapolation.")
    if not in_view.all():
        remarks.append(f"Fixed points beyond the limits: {(~in_view).sum()}.")
    plane.frame(ax)
    notes(ax, remarks, alerts, [*caveats_of(plane.model), *caveats])
    return entries


def _speed_remark(plane: Plane) -> str:
    """Say how fast the flow is, which streamlines do not show: at the cells, or without any over the whole view."""
    cells = plane.cells()
    growth = np.nan_to_num(plane.growth(cells if len(cells) else plane.grid(12)))
    return f"Median net growth or loss: {text.number(100 * np.median(np.abs(growth)), 2)}% per step."


def _flat_rate_alerts(plane: Plane) -> list[str]:
    """Warn of types that pass the test, but whose fitted rates are so flat that their nullcline means little."""
    cells = plane.cells()
    if not len(cells):
        return []
    division, death = plane.dynamics.without_crowding().mean_rates(plane.counts(cells))
    low, high = np.quantile(division - death, [0.05, 0.95], axis=0)
    variation = (high - low) / (division.mean(axis=0) + 1e-300)
    return [
        f"The fitted rates of {name} vary by only {text.number(100 * share, 1)}% over these cells."
        for name, share, trusted in zip(plane.names, variation[plane.order], plane.trusted, strict=True)
        if trusted and share < _FLAT
    ]
