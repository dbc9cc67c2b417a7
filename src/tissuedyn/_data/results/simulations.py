"""The AnnData objects that simulations return."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.simulate.batches import Run
from tissuedyn._core.simulate.cells import Cells
from tissuedyn._data import checks
from tissuedyn._data.read.columns import Labels
from tissuedyn._data.results import leaving
from tissuedyn._data.store.format import as_entry
from tissuedyn._data.store.lineage import Lineage
from tissuedyn._data.store.names import frame, text_index

KEY = "simulation"
SUPPORTED = "supported"
BOUNDS = ("lower", "upper")


class Provenance(NamedTuple):
    """What a simulation passes on from its model to its plots."""

    colors: Mapping[str, str]
    remarks: list[str]  # the model's caveats
    alerts: list[str]
    lineage: Lineage
    is_trusted: bool | None  # whether every type's growth passes the checks; None for a written model

    def with_leaving(self, times: np.ndarray, in_data: np.ndarray) -> "Provenance":
        """Add the alert for trajectories by times that leave the data, if any do."""
        return self._replace(alerts=self.alerts + leaving.alerts(times, in_data.mean(axis=0), len(in_data)))


def saved_times(n_steps: int, save_every: int, rows_per_time: float, n_columns: int) -> np.ndarray:
    """List the times to save, the first and last among them, and refuse an output that could not fit."""
    n_steps = checks.whole_number(n_steps, "n_steps", low=0)
    save_every = checks.whole_number(save_every, "save_every")
    check_size(rows_per_time * (n_steps // save_every + 1), n_columns)
    return np.unique(np.append(np.arange(0, n_steps, save_every), n_steps))


def check_size(n_rows: float, n_columns: int) -> None:
    """Refuse an output that could not fit."""
    remedy = "Raise save_every, or run fewer or smaller starts."
    checks.within_limit(n_rows, checks.MAX_ROWS, "rows of output", remedy)
    checks.within_limit(n_rows * n_columns, checks.MAX_VALUES, "numbers of output", remedy)


def _origins(trajectory: np.ndarray, images: Sequence[str], n_replicates: int) -> dict:
    return {
        "trajectory": trajectory,
        "image": Labels(trajectory // n_replicates, list(images)).categorical(),
        "replicate": trajectory % n_replicates,
    }


def _row_names(n_rows: int) -> pd.Index:
    """Name rows by their number, in bulk: for a million of them, names cost more than solving the ODE."""
    width = len(str(n_rows))
    digits = np.frombuffer(b"0123456789", np.uint8)
    text = np.full((n_rows, width + 1), ord(" "), np.uint8)  # a row per name, with a space to split on
    for place in range(width):
        text[:, width - 1 - place] = np.resize(digits.repeat(10**place), n_rows)
    return pd.Index(np.fromiter(text.tobytes().decode().split(), object, n_rows), dtype=object, copy=False)


def _label_columns(layout: Layout, population: np.ndarray) -> dict[str, pd.Categorical]:
    """Turn populations into the columns ``cell_type`` and, if there are states, ``state``."""
    obs = {"cell_type": Labels(layout.type_of[population], list(layout.types)).categorical()}
    if layout.state_names:
        states = [state for own in layout.states for state in own]
        names = list(dict.fromkeys(states))
        code_of = np.full(len(layout.populations), -1)
        code_of[layout.stateful] = [names.index(state) for state in states]
        obs["state"] = Labels(code_of[population], names).categorical()
    return obs


def _describe(adata: AnnData, kind: str, provenance: Provenance, types: Sequence[str], **parts: object) -> AnnData:
    if all(name in provenance.colors for name in types):
        adata.uns["cell_type_colors"] = np.array([provenance.colors[name] for name in types], object)
    caveats = {"alerts": provenance.alerts, "remarks": provenance.remarks}
    adata.uns[KEY] = as_entry(kind, {**parts, "caveats": caveats, "lineage": provenance.lineage.entry()})
    return adata


def compositions(
    model: Dynamics,
    densities: np.ndarray,
    bounds: np.ndarray | None,
    in_data: np.ndarray,
    times: np.ndarray,
    images: Sequence[str],
    provenance: Provenance,
) -> AnnData:
    """Wrap trajectories by times by the free types and then states, their bounds, and whether they are in the data."""
    n_rows, n_types = len(densities) * len(times), len(model.cell_types)
    origins = _origins(np.arange(len(densities)), images, len(densities) // len(images))
    obs = {"time": np.tile(times, len(densities))} | {name: own.repeat(len(times)) for name, own in origins.items()}
    obs[leaving.IN_DATA] = in_data.ravel()
    if provenance.is_trusted is not None:
        obs[SUPPORTED] = in_data.ravel() & provenance.is_trusted
    by_row = densities.reshape(n_rows, -1)
    adata = AnnData(
        np.ascontiguousarray(by_row[:, :n_types]),
        pd.DataFrame(obs, _row_names(n_rows), copy=False),
        pd.DataFrame(index=text_index(model.cell_types)),
    )
    states = {"states": by_row[:, n_types:]}
    if bounds is not None:
        for name, values in zip(BOUNDS, bounds.reshape(2, n_rows, -1), strict=True):
            adata.layers[name], states[f"states_{name}"] = (
                np.ascontiguousarray(values[:, :n_types]),
                values[:, n_types:],
            )
    if model.layout.state_names:
        for key, values in states.items():
            adata.obsm[key] = frame(values, model.layout.state_names, adata.obs_names)
    return _describe(adata, "compositions", provenance.with_leaving(times, in_data), model.cell_types)


def frames(
    run: Run, cells: Cells, time: np.ndarray, in_data: np.ndarray, images: Sequence[str], provenance: Provenance
) -> AnnData:
    """Wrap the cells of all saved times; `time` gives each cell its position in the run's times.

    `in_data` is trajectories by times.
    """
    layout, times, n_replicates = run.sites.layout, run.times, run.n_replicates
    names = [f"{image}_{replicate}_{t}" for image in images for replicate in range(n_replicates) for t in times]
    obs = {
        "time": times[time],
        **_label_columns(layout, cells.population),
        **_origins(cells.tissue, images, n_replicates),
        "frame": Labels(cells.tissue * len(times) + time, names).categorical().remove_unused_categories(),
        "cell_id": cells.identity,
        "parent_id": cells.parent,
        leaving.IN_DATA: in_data[cells.tissue, time],
    }
    return _describe(
        AnnData(obs=pd.DataFrame(obs, _row_names(len(time)), copy=False), obsm={"spatial": cells.xy}),
        "cells",
        provenance.with_leaving(times, in_data),
        layout.types,
        radius=run.radius,
        times=times,
        images=list(images),
        n_replicates=n_replicates,
        outlines=run.sites.outlines._asdict(),
    )


def snapshot(
    layout: Layout, cells: Cells, image_patient: np.ndarray, provenance: Provenance, **flags: np.ndarray
) -> AnnData:
    """Wrap one time of many tissues as a cohort."""
    images = [f"image_{i}" for i in range(len(image_patient))]
    patients = [f"patient_{i}" for i in range(image_patient[-1] + 1)]
    obs = {
        **_label_columns(layout, cells.population),
        "image": Labels(cells.tissue, images).categorical(),
        "patient": Labels(image_patient[cells.tissue], patients).categorical(),
        **flags,
    }
    adata = AnnData(obs=pd.DataFrame(obs, _row_names(len(cells.xy))), obsm={"spatial": cells.xy.copy()})
    return _describe(adata, "cohort", provenance, layout.types)
