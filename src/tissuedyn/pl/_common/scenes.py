"""Pick cells in their outlines, from the user's images or from a simulation."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.results import simulated
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn.pl._common.coloring import Coloring, read_coloring
from tissuedyn.pl._common.palette import Palette


class Scene(NamedTuple):
    """One image at one time, in um."""

    image: str
    time: int | None
    rows: np.ndarray  # of the AnnData
    xy: np.ndarray
    edges: np.ndarray  # of the outline


def is_simulation(adata: AnnData) -> bool:
    """Tell simulated cells from a snapshot, and refuse a simulation that has no cells."""
    if simulated.kind(adata) == "compositions":
        raise ValueError("These are compositions, without cells. Use pl.trajectories, or simulate with sim.tissue.")
    return simulated.kind(adata) == "cells"


def snapshot_scenes(
    adata: AnnData, images: Any, color: str, key: str, palette: Palette
) -> tuple[list[Scene], Coloring]:
    """Give a scene for each of the user's images, by default for the first, and the cells' colours."""
    neighborhoods = Neighborhoods.read(adata, key)
    image = neighborhoods.image
    xy = neighborhoods.positions()
    scenes = []
    for i in _choose_images(images, neighborhoods.image_names, image):
        rows = np.flatnonzero(image == i)
        scenes.append(Scene(neighborhoods.image_names[i], None, rows, xy[rows], neighborhoods.outlines.take([i]).edges))
    params = neighborhoods.params
    keys = {"cluster_key": params.cluster_key, "state_key": params.state_key}
    return scenes, read_coloring(adata, color, rows_of(scenes), **keys, palette=palette)


def simulated_scenes(
    frames: simulated.Frames, images: Any, times: list[int], replicate: int, color: str, palette: Palette
) -> tuple[list[Scene], Coloring]:
    """Give a scene for each simulated image, by default the first, at each time, and the cells' colours."""
    adata = frames.adata
    replicates = columns.column(adata, "replicate").to_numpy()
    checks.require_known(replicate, pd.unique(replicates).tolist(), "replicates")
    image = frames.image
    time = frames.time
    xy = np.asarray(adata.obsm["spatial"])
    scenes = []
    for i in _choose_images(images, frames.images, image):
        at_any_time = np.flatnonzero((image == i) & (replicates == replicate))
        for step in times:
            rows = at_any_time[time[at_any_time] == step]
            scenes.append(Scene(frames.images[i], step, rows, xy[rows], frames.outlines.take([i]).edges))
    state_key = "state" if "state" in adata.obs.columns else None
    return scenes, read_coloring(
        adata, color, rows_of(scenes), cluster_key="cell_type", state_key=state_key, palette=palette
    )


def rows_of(scenes: list[Scene]) -> np.ndarray:
    """List the cells of all scenes."""
    return np.concatenate([scene.rows for scene in scenes])


def _choose_images(wanted: Any, names: list[str], image: np.ndarray) -> list[int]:
    """Find the wanted images' positions in `names`, given each cell's `image`. Only those with cells count."""
    present = [names[i] for i in np.flatnonzero(np.bincount(image))]
    chosen = checks.known_names(present[:1] if wanted is None else wanted, present, "images")
    if not chosen:
        raise ValueError("There is no image to draw. Name at least one that has cells.")
    return [names.index(name) for name in chosen]
