"""Cells in their outlines, from the user's images or from a simulation."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.layout import state_name
from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.results import palettes, simulated
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn.pl._common.source import state_colors

_DEFAULT_TIMES = 4
_MAX_CATEGORIES = 100
_FLAGS = {"False": "#b9c4cc", "True": "#a50f15"}


class Scene(NamedTuple):
    """One image at one time, in um."""

    image: str
    time: int | None
    rows: np.ndarray
    xy: np.ndarray
    edges: np.ndarray


class Coloring(NamedTuple):
    """Each cell's label, and each label's colour."""

    labels: columns.Labels
    colors: dict[str, str]


def read(
    adata: AnnData, images: Any, times: Any, replicate: int, color: str, key: str, *, every_time: bool = False
) -> tuple[list[Scene], Coloring]:
    """Pick images, by default the first, and for a simulation times, by default a few from first to last."""
    if simulated.kind(adata) == "compositions":
        raise ValueError("These are compositions, without cells. Use pl.trajectories, or simulate with sim.tissue.")
    if simulated.kind(adata) == "cells":
        scenes = _simulated(simulated.Frames.read(adata, "data"), images, times, replicate, every_time)
        return scenes, _coloring(adata, color, "cell_type", "state" if "state" in adata.obs.columns else None)
    if times is not None or every_time:
        raise ValueError("These cells are a snapshot, without times. Run sim.tissue first, and pass its result.")
    counted = Neighborhoods.read(adata, key)
    image = counted.image()
    xy = counted.positions(image)
    scenes = []
    for i in _chosen(images, counted.image_names, image):
        rows = np.flatnonzero(image == i)
        scenes.append(Scene(counted.image_names[i], None, rows, xy[rows], counted.outlines.take([i]).edges))
    return scenes, _coloring(adata, color, counted.params.cluster_key, counted.params.state_key)


def _chosen(wanted: Any, names: list[str], image: np.ndarray) -> list[int]:
    present = [names[i] for i in np.flatnonzero(np.bincount(image))]
    chosen = checks.known_names(present[:1] if wanted is None else wanted, present, "images")
    if not chosen:
        raise ValueError("There is no image to draw. Name at least one that has cells.")
    return [names.index(name) for name in chosen]


def _simulated(frames: simulated.Frames, images: Any, times: Any, replicate: int, every_time: bool) -> list[Scene]:
    saved = frames.times
    if times is None:
        spread = np.unique(np.linspace(0, len(saved) - 1, _DEFAULT_TIMES).round().astype(int))
        times = saved if every_time else [saved[i] for i in spread]
    else:
        # A time at which every cell had died has no rows, but is there to be shown.
        known = [str(time) for time in frames.saved_times]
        times = [int(time) for time in checks.known_names(times, known, "saved times")]
    if not times:
        raise ValueError("times is empty. Name at least one saved time.")
    replicates = columns.column(frames.adata, "replicate").to_numpy()
    checks.require_known(replicate, pd.unique(replicates).tolist(), "replicates")
    image, time, xy = frames.image, frames.time, np.asarray(frames.adata.obsm["spatial"])
    scenes = []
    for i in _chosen(images, frames.images, image):
        own = np.flatnonzero((image == i) & (replicates == replicate))
        for step in times:
            rows = own[time[own] == step]
            scenes.append(Scene(frames.images[i], step, rows, xy[rows], frames.outlines.take([i]).edges))
    return scenes


def _coloring(adata: AnnData, color: str, cluster_key: str | None, state_key: str | None) -> Coloring:
    if color == "state" and state_key is not None:
        return _by_state(adata, cluster_key, state_key)
    if color == "state" and color not in adata.obs.columns:
        raise ValueError("These cells have no states. Count them with tl.neighborhoods(..., state_key=...) first.")
    column = cluster_key if color == "cell_type" else color
    labels = columns.labels(adata, column)
    remedy = "Colour by a column of labels; squidpy's spatial_scatter draws numbers."
    checks.within_limit(
        len(labels.names), _MAX_CATEGORIES if column != cluster_key else checks.MAX_TYPES, "colours", remedy
    )
    if column != cluster_key and set(labels.names) <= set(_FLAGS):
        return Coloring(labels, columns.colors(adata, column) or _FLAGS)
    return Coloring(labels, palettes.colors(adata, column))


def _by_state(adata: AnnData, cluster_key: str | None, state_key: str) -> Coloring:
    """Show states in scanpy's colours for them or else in shades of their type's, and other cells by type."""
    types, states = columns.labels(adata, cluster_key), columns.labels(adata, state_key)
    type_colors, given = palettes.colors(adata, cluster_key), columns.colors(adata, state_key)
    codes = np.full(adata.n_obs, -1)
    colors: dict[str, str] = {}
    for i, name in enumerate(types.names):
        rows = np.flatnonzero(types.codes == i)
        found, position = np.unique(states.codes[rows], return_inverse=True)
        own = {state_name(name, states.names[j]): states.names[j] for j in found if j >= 0}
        shades = state_colors(type_colors[name], list(own))
        codes[rows] = len(colors) + position
        colors |= {name: type_colors[name]} if (found < 0).any() else {}
        colors |= {full: given.get(state, shades[full]) for full, state in own.items()}
    return Coloring(columns.Labels(codes, list(colors)), colors)
