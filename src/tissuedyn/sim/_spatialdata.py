"""Simulated tissues as SpatialData."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.space.outlines import Outlines
from tissuedyn._data import checks
from tissuedyn._data.read import columns, geometry
from tissuedyn._data.results import simulations
from tissuedyn._data.store.entries import holds, stored

if TYPE_CHECKING:
    from spatialdata import SpatialData


def to_spatialdata(cells: AnnData, *, cell_radius: float = 5) -> "SpatialData":
    """Convert simulated tissues to SpatialData. This needs the ``spatialdata`` extra.

    Parameters
    ----------
    cells
        The result of :func:`tissue`, or some of its rows.
    cell_radius
        The radius in um of the circle that stands for a cell.

    Returns
    -------
    For each trajectory and saved time, a coordinate system ``"frame_<trajectory>_<time>"`` in um with the circles
    ``"cells_<trajectory>_<time>"``. Each trajectory's outline, ``"tissue_<trajectory>"``, lies in all of its
    frames. The table ``"table"`` is a copy of `cells` that annotates the circles by ``region`` and ``cell_id``.

    Examples
    --------
    >>> cells = td.sim.tissue(adata, n_steps=10, images=["image_0"], save_every=10, rng=0)
    >>> sorted(td.sim.to_spatialdata(cells).shapes)
    ['cells_0_0', 'cells_0_10', 'tissue_0']
    """
    try:
        from geopandas import GeoDataFrame
        from spatialdata import SpatialData
        from spatialdata.models import ShapesModel, TableModel
        from spatialdata.transformations import Identity
    except ImportError as error:
        raise ImportError("sim.to_spatialdata needs spatialdata: pip install 'tissuedyn[spatialdata]'") from error
    import shapely

    if not (isinstance(cells, AnnData) and holds(cells, simulations.KEY, "cells") and cells.n_obs):
        raise ValueError("sim.to_spatialdata converts the cells that sim.tissue returns, and these data have none.")
    cell_radius = checks.number(cell_radius, "cell_radius", strict=True)
    entry, xy = stored(cells, simulations.KEY, "cells"), geometry.coordinates(cells, "spatial")
    obs = pd.DataFrame({key: columns.column(cells, key).to_numpy() for key in ("trajectory", "time", "cell_id")})
    outlines, shapes, regions = Outlines(**entry["outlines"]), {}, np.empty(cells.n_obs, object)
    for trajectory, history in obs.groupby("trajectory"):
        frames = {}
        for time, frame in history.groupby("time"):
            name, system = f"cells_{trajectory}_{time}", f"frame_{trajectory}_{time}"
            circles = GeoDataFrame(
                {"radius": cell_radius}, frame["cell_id"].to_numpy(), geometry=shapely.points(xy[frame.index])
            )
            shapes[name] = ShapesModel.parse(circles, transformations={system: Identity()})
            regions[frame.index], frames[system] = name, Identity()
        edges = outlines.take([trajectory // entry["n_replicates"]]).edges
        outline = shapely.build_area(shapely.multilinestrings(edges.reshape(-1, 2, 2)))
        shapes[f"tissue_{trajectory}"] = ShapesModel.parse(GeoDataFrame(geometry=[outline]), transformations=frames)
    table, names = cells.copy(), pd.unique(regions).tolist()
    table.obs["region"] = pd.Categorical(regions, pd.Index(names, dtype=object))
    table = TableModel.parse(table, region=names, region_key="region", instance_key="cell_id")
    return SpatialData(shapes=shapes, tables={"table": table})
