"""Read back what the simulations return, whole or subset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.space import neighborhoods
from tissuedyn._core.space.outlines import Outlines
from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.results import leaving, palettes
from tissuedyn._data.results.simulations import BOUNDS, KEY, SUPPORTED
from tissuedyn._data.store.entries import stored
from tissuedyn._data.store.format import kind_of
from tissuedyn._data.store.names import unescape


def kind(adata: AnnData) -> str | None:
    """Tell whether an object holds simulated ``"compositions"`` or ``"cells"`` over time, or something else."""
    return kind_of(getattr(adata, "uns", {}).get(KEY))


def caveats(adata: AnnData, step_length: float = 1, unit: str = "step") -> tuple[list[str], list[str]]:
    """Give a simulation's remarks and alerts. That on leaving the data is about the rows at hand, in any `unit`."""
    found = stored(adata, KEY, str(kind(adata)))[0].get("caveats", {})
    alerts = list(found.get("alerts", ()))
    if leaving.IN_DATA in adata.obs.columns and adata.n_obs:
        alerts = [text for text in alerts if not leaving.is_alert(text)] + _leaving_alerts(adata, step_length, unit)
    return list(found.get("remarks", ())), alerts


def _leaving_alerts(adata: AnnData, step_length: float, unit: str) -> list[str]:
    time, trajectory = columns.column(adata, "time"), columns.column(adata, "trajectory")
    outside = ~leaving.in_data(adata.obs)
    if not outside.any():
        return []
    left_at = np.sort(time[outside].groupby(trajectory[outside].to_numpy()).min().to_numpy())
    n_forecasts = trajectory.nunique()
    shares = 1 - np.arange(1, len(left_at) + 1) / n_forecasts
    return leaving.alerts(left_at * step_length, shares, n_forecasts, unit)


def _open(adata: AnnData, wanted: str, name: str, makers: str) -> Mapping[str, Any]:
    if kind(adata) != wanted:
        raise ValueError(f"{name} holds no simulated {wanted}. Pass the result of {makers}.")
    if not adata.n_obs:
        raise ValueError(f"{name} has no rows. Check how it was subset.")
    return stored(adata, KEY, wanted)[0]


def densities(adata: AnnData, name: str) -> tuple[list[str], np.ndarray]:
    """Read the names of the simulated types and then states, and each row's densities of them."""
    _open(adata, "compositions", name, "sim.ode or sim.population")
    states: Any = adata.obsm.get("states", pd.DataFrame(index=adata.obs_names))
    names = adata.var_names.tolist() + [unescape(state) for state in states.columns]
    return names, np.hstack((np.asarray(adata.X), states.to_numpy(float)))


def bounds(adata: AnnData) -> np.ndarray | None:
    """Read the lower and upper bounds of `densities`, if the simulation has any."""
    if not all(name in adata.layers for name in BOUNDS):
        return None
    states = [adata.obsm.get(f"states_{name}", np.empty((adata.n_obs, 0))) for name in BOUNDS]
    return np.array([np.hstack((adata.layers[name], own)) for name, own in zip(BOUNDS, states, strict=True)], float)


class Paths(NamedTuple):
    """Densities of types, then of states, over time."""

    times: np.ndarray
    densities: np.ndarray  # trajectories by times by names; NaN where a trajectory has ended
    bounds: np.ndarray | None  # lower and upper, by the same
    in_data: np.ndarray  # trajectories by times
    is_trusted: bool  # false if no forecast of this model is a finding, even in the data
    names: list[str]
    colors: dict[str, str]  # per type
    interventions: list[tuple[int, int]]  # the start and stop of each
    is_edited: bool  # whether its model is

    @classmethod
    def read(cls, adata: AnnData, name: str) -> "Paths":
        """Open the result of ``sim.ode`` or ``sim.population``."""
        names, by_row = densities(adata, name)
        types = adata.var_names.tolist()
        times, time = np.unique(columns.column(adata, "time"), return_inverse=True)
        trajectory, distinct = pd.factorize(columns.column(adata, "trajectory"), sort=True)

        def arranged(values: np.ndarray) -> np.ndarray:
            table = np.full((*values.shape[:-2], len(distinct), len(times), len(names)), np.nan)
            table[..., trajectory, time, :] = values
            return table

        by_trajectory, row_bounds = arranged(by_row), bounds(adata)
        is_trusted = (
            SUPPORTED not in adata.obs.columns or adata.obs[SUPPORTED].sum() == leaving.in_data(adata.obs).sum()
        )
        in_data = np.ones(by_trajectory.shape[:2], bool)
        in_data[trajectory, time] = leaving.in_data(adata.obs)
        in_data = np.logical_and.accumulate(in_data, axis=1)  # for the rows that a subset lacks
        given = list(adata.uns.get("cell_type_colors", ()))
        if len(given) != len(types):  # the types were subset, and colours match by position
            default = palettes.default_colors(types)
            given = [default[name] for name in types]
        colors = dict(zip(types, given, strict=True))
        settings = stored(adata, KEY, "compositions")[1].settings
        return cls(
            times,
            by_trajectory,
            None if row_bounds is None else arranged(row_bounds),
            in_data,
            bool(is_trusted),
            names,
            colors,
            [(action["start"], action["stop"]) for action in settings.get("interventions", ())],
            bool(settings.get("edits")),
        )

    def positions(self, names: list[str] | tuple[str, ...]) -> list[int]:
        """Find types or states among the columns."""
        return [self.names.index(name) for name in checks.known_names(names, self.names, "simulated types and states")]

    def of(self, names: list[str] | tuple[str, ...]) -> np.ndarray:
        """Select types or states."""
        return self.densities[..., self.positions(names)]


@dataclass(frozen=True, eq=False)
class Frames:
    """Simulated cells, by image, replicate and time."""

    adata: AnnData
    images: list[str]
    outlines: Outlines
    radius: float

    @classmethod
    def read(cls, adata: AnnData, name: str) -> "Frames":
        """Open the result of ``sim.tissue``."""
        entry = _open(adata, "cells", name, "sim.tissue")
        outlines = Outlines(np.array(entry["outlines"]["edges"]), np.array(entry["outlines"]["starts"]))
        return cls(adata, [str(image) for image in entry["images"]], outlines, float(entry["radius"]))

    @property
    def time(self) -> np.ndarray:
        """Each row's time."""
        return columns.column(self.adata, "time").to_numpy()

    @property
    def image(self) -> np.ndarray:
        """Each row's image."""
        return columns.labels(self.adata, "image").coded_by(self.images)

    @property
    def times(self) -> list[int]:
        """The times that have cells, in any tissue."""
        return np.unique(self.time).tolist()

    @property
    def saved_times(self) -> list[int]:
        """All times that the simulation saved."""
        return np.asarray(self.adata.uns[KEY]["times"]).tolist()

    def last_neighborhoods(self) -> tuple[int, columns.Labels, np.ndarray]:
        """Count the neighbours at the last time: that time, each cell's type, and cells by types."""
        last = self.time.max()
        rows = np.flatnonzero(self.time == last)
        types = columns.labels(self.adata, "cell_type")
        _, first, tissue = np.unique(
            columns.column(self.adata, "trajectory").to_numpy()[rows], return_index=True, return_inverse=True
        )
        xy = np.asarray(self.adata.obsm["spatial"], float)[rows]
        outlines = self.outlines.take(self.image[rows[first]])
        snapshot = neighborhoods.Snapshot(
            Layout.of(types.names), xy, types.codes[rows], tissue.astype(np.int32), outlines
        )
        counts = neighborhoods.count(snapshot, self.radius, None)
        neighborhoods.correct_edges(counts, snapshot, self.radius, "rescale", None)
        return int(last), columns.Labels(types.codes[rows], types.names), counts
