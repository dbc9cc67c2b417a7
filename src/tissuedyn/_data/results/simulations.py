"""The AnnData objects that simulations return."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.simulate.cells import Cells
from tissuedyn._core.space.outlines import Outlines
from tissuedyn._data import checks
from tissuedyn._data.read.columns import Labels
from tissuedyn._data.store.entries import store
from tissuedyn._data.store.names import frame, text_index

KEY = "simulation"


class Notes(NamedTuple):
    """What a simulation passes on from its source to its plots."""

    colors: Mapping[str, str]
    no_effect: list[str]  # the types whose fitted rates may be noise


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


def _row_names(n_rows: int) -> pd.Index:
    """Name rows by their number, in bulk: for a million of them, names cost more than solving the ODE."""
    width = len(str(n_rows))
    letters = np.full((n_rows, width + 1), ord(" "), np.uint8)
    for place in range(width):
        letters[:, width - 1 - place] = np.resize(np.frombuffer(b"0123456789", np.uint8).repeat(10**place), n_rows)
    return pd.Index(np.fromiter(letters.tobytes().decode().split(), object, n_rows), dtype=object, copy=False)


def _origins(trajectory: np.ndarray, images: Sequence[str], n_replicates: int) -> dict:
    return {
        "trajectory": trajectory,
        "image": Labels(trajectory // n_replicates, list(images)).categorical(),
        "replicate": trajectory % n_replicates,
    }


def _finish(adata: AnnData, kind: str, notes: Notes, types: Sequence[str], **entry: object) -> AnnData:
    if all(name in notes.colors for name in types):
        adata.uns["cell_type_colors"] = np.array([notes.colors[name] for name in types], object)
    store(adata, KEY, kind, {**entry, "no_effect": notes.no_effect})
    return adata


def compositions(
    model: Dynamics,
    totals: np.ndarray,
    states: np.ndarray,
    times: np.ndarray,
    images: Sequence[str],
    notes: Notes,
) -> AnnData:
    """Wrap trajectories by times by the free types, and the same for the states."""
    n_rows = len(totals) * len(times)
    origins = _origins(np.arange(len(totals)), images, len(totals) // len(images))
    obs = {name: values.repeat(len(times)) for name, values in origins.items()}
    adata = AnnData(
        totals.reshape(n_rows, -1),
        pd.DataFrame({"time": np.tile(times, len(totals)), **obs}, _row_names(n_rows), copy=False),
        pd.DataFrame(index=text_index(model.cell_types)),
    )
    if model.layout.state_names:
        adata.obsm["states"] = frame(states.reshape(n_rows, -1), model.layout.state_names, adata.obs_names)
    return _finish(adata, "compositions", notes, model.cell_types)


def label_columns(layout: Layout, population: np.ndarray) -> dict[str, pd.Categorical]:
    """Turn populations into the columns ``cell_type`` and, if there are states, ``state``."""
    obs = {"cell_type": Labels(layout.type_of[population], list(layout.types)).categorical()}
    if len(layout.stateful):
        per_population = [state for states in layout.states for state in states or [None]]
        names = list(dict.fromkeys(state for state in per_population if state is not None))
        codes = np.array([-1 if state is None else names.index(state) for state in per_population])
        obs["state"] = Labels(codes[population], names).categorical()
    return obs


def frames(
    layout: Layout,
    cells: Cells,
    time: np.ndarray,
    times: np.ndarray,
    images: Sequence[str],
    n_replicates: int,
    outlines: Outlines,
    radius: float,
    notes: Notes,
) -> AnnData:
    """Wrap the cells of all saved times; `time` indexes `times`, and `outlines` has one per image."""
    names = [f"{image}_{replicate}_{t}" for image in images for replicate in range(n_replicates) for t in times]
    obs = {
        "time": times[time],
        **label_columns(layout, cells.population),
        **_origins(cells.tissue, images, n_replicates),
        "frame": Labels(cells.tissue * len(times) + time, names).categorical().remove_unused_categories(),
        "cell_id": cells.identity,
        "parent_id": cells.parent,
    }
    adata = AnnData(obs=pd.DataFrame(obs, _row_names(len(time)), copy=False), obsm={"spatial": cells.xy})
    entry = {"times": times, "images": list(images), "n_replicates": n_replicates, "outlines": outlines._asdict()}
    return _finish(adata, "cells", notes, layout.types, radius=radius, **entry)


def snapshot(layout: Layout, cells: Cells, images_per_patient: int, n_images: int, **flags: np.ndarray) -> AnnData:
    """Wrap one time of many tissues as a cohort."""
    n_patients = -(-n_images // images_per_patient)
    obs = {
        **label_columns(layout, cells.population),
        "image": Labels(cells.tissue, [f"image_{i}" for i in range(n_images)]).categorical(),
        "patient": Labels(
            cells.tissue // images_per_patient, [f"patient_{i}" for i in range(n_patients)]
        ).categorical(),
        **flags,
    }
    return AnnData(obs=pd.DataFrame(obs, _row_names(len(cells.xy))), obsm={"spatial": cells.xy.copy()})
