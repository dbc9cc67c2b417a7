"""Read maps over densities, a row per point."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from tissuedyn._core.base.scales import raw_counts
from tissuedyn._data.read.containers import Data
from tissuedyn._data.store.names import frame
from tissuedyn._model.caveats import annotated, caveats_of, with_caveats
from tissuedyn._model.model import model_of
from tissuedyn.get._common import open_fit, pick, reader_docs


@reader_docs
def division_map(
    data: Data, table: Literal["map"] = "map", *, key: str = "osdr", table_key: str | None = None
) -> pd.DataFrame:
    """Read the smoothed division labels.

    Parameters
    ----------
    {analysed}
    {only_table}
    {key}
    {table_key}

    Returns
    -------
    A row per ``cell_type`` and point of the grid: ``"<type>_density"`` for each axis, in cells per neighbourhood, the
    ``rate``, and the kernel-weighted ``n_cells`` behind it.

    Examples
    --------
    >>> td.tl.division_map(adata)
    >>> td.get.division_map(adata).columns.tolist()
    ['cell_type', 'Fibroblast_density', 'Macrophage_density', 'rate', 'n_cells', 'caveats']
    """
    fit = open_fit(data, key, table_key)
    result = fit.analysis("division_map")
    points = _grid_points(result)
    maps = {
        name: points.assign(rate=np.ravel(rate), n_cells=np.ravel(n_cells))
        for name, rate, n_cells in zip(result["cell_types"], result["rate"], result["n_cells"], strict=True)
    }
    joined = pd.concat(maps, names=["cell_type"]).reset_index(level=0).reset_index(drop=True)
    return with_caveats(pick({"map": joined}, table), model_of(fit), uses_death=False)


@reader_docs
def fokker_planck(
    data: Data, table: Literal["summary", "map"] = "summary", *, key: str = "osdr", table_key: str | None = None
) -> pd.DataFrame:
    """Read how much of the fitted flow plain noise can balance.

    Parameters
    ----------
    {analysed}
    table
        Which of the tables below.
    {key}
    {table_key}

    Returns
    -------
    ``summary``
        One row: ``sigma``, ``explained`` and ``sampling_noise``.
    ``map``
        A row per point of the grid: ``"<type>_density"`` for each axis, in cells per neighbourhood, and the
        images' ``density``, the ``drift`` and the ``residual``.

    Examples
    --------
    >>> td.tl.fokker_planck(adata)
    >>> td.get.fokker_planck(adata).columns.tolist()
    ['sigma', 'explained', 'sampling_noise', 'caveats']
    """
    fit = open_fit(data, key, table_key)
    result = fit.analysis("fokker_planck")
    maps = {name: np.ravel(result[name]) for name in ("density", "drift", "residual")}
    points = _grid_points(result)
    tables = {
        "summary": pd.DataFrame({name: [result[name]] for name in ("sigma", "explained", "sampling_noise")}),
        "map": points.assign(**maps)[(points >= 0).all(axis=1)].reset_index(drop=True),  # the kernel reaches below zero
    }
    return annotated(pick(tables, table), caveats_of(model_of(fit), result["cell_types"]))


def _grid_points(result: Any) -> pd.DataFrame:
    """List the points of a stored grid in cells per neighbourhood, in the order of its maps' values."""
    logs = np.stack(np.meshgrid(*result["grid"], indexing="ij"), axis=-1).reshape(-1, len(result["grid"]))
    return frame(raw_counts(logs), [f"{name}_density" for name in result["cell_types"]])
