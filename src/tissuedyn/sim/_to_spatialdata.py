"""Simulated tissues as SpatialData."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.space.outlines import Outlines
from tissuedyn._data import checks
from tissuedyn._data.read import columns, geometry
from tissuedyn._data.results import simulated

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
        from spatialdata import SpatialData
        from spatialdata.models import TableModel
    except ImportError as error:
        raise ImportError("sim.to_spatialdata needs spatialdata: pip install 'tissuedyn[spatialdata]'") from error

    if simulated.kind(cells) != "cells" or not cells.n_obs:
        raise ValueError("sim.to_spatialdata converts the cells that sim.tissue returns, and these data have none.")
    cell_radius = checks.number(cell_radius, "cell_radius", strict=True)
    frames = simulated.Frames.read(cells, "cells")
    xy = geometry.coordinates(cells, "spatial")
    obs = pd.DataFrame({key: columns.column(cells, key).to_numpy() for key in ("trajectory", "time", "cell_id")})
    image = frames.image

    shapes = {}
    region = np.empty(cells.n_obs, object)
    for trajectory, history in obs.groupby("trajectory"):
        systems = []
        for time, frame in history.groupby("time"):
            name = f"cells_{trajectory}_{time}"
            systems.append(f"frame_{trajectory}_{time}")
            shapes[name] = _circles(xy[frame.index], frame["cell_id"].to_numpy(), cell_radius, systems[-1])
            region[frame.index] = name
        shapes[f"tissue_{trajectory}"] = _outline(frames.outlines.take([image[history.index[0]]]), systems)

    names = pd.unique(region).tolist()
    table = cells.copy()
    table.obs["region"] = pd.Categorical(region, pd.Index(names, dtype=object))
    table = TableModel.parse(table, region=names, region_key="region", instance_key="cell_id")
    return SpatialData(shapes=shapes, tables={"table": table})


def _circles(xy: np.ndarray, ids: np.ndarray, radius: float, system: str) -> Any:
    import shapely

    return _shapes({"radius": radius, "geometry": shapely.points(xy)}, ids, [system])


def _outline(outline: Outlines, systems: list[str]) -> Any:
    import shapely

    area = shapely.build_area(shapely.multilinestrings(outline.edges.reshape(-1, 2, 2)))
    return _shapes({"geometry": [area]}, None, systems)


def _shapes(columns: dict[str, Any], index: np.ndarray | None, systems: list[str]) -> Any:
    """Make a shapes element that lies, as it is, in each of some coordinate systems."""
    from geopandas import GeoDataFrame
    from spatialdata.models import ShapesModel
    from spatialdata.transformations import Identity

    return ShapesModel.parse(GeoDataFrame(columns, index), transformations={name: Identity() for name in systems})
