"""Read one element of a SpatialData: its centroids or its shapes, in a coordinate system."""

from itertools import pairwise, product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tissuedyn._data.checks import listing, require_known

if TYPE_CHECKING:
    from spatialdata import SpatialData

_XYZ = ["x", "y", "z"]
_CIRCLE_SEGMENTS = 128  # per quarter, which leaves the area 0.003% short


def coordinate_system(sdata: "SpatialData", name: str, chosen: str | None) -> str:
    """Return the chosen coordinate system, by default the element's only one, if the element lies in it."""
    from spatialdata.transformations import get_transformation

    systems = list(get_transformation(sdata[name], get_all=True))
    if chosen is None and len(systems) != 1:
        raise ValueError(
            f"{name!r} lies in the coordinate systems {listing(systems)}. Choose one with coordinate_system, and give "
            "its unit as um_per_unit."
        )
    chosen = systems[0] if chosen is None else chosen
    require_known(chosen, systems, f"coordinate systems of {name!r}")
    return chosen


def _transformed(points: pd.DataFrame, element: Any, system: str) -> np.ndarray:
    """Map points from an element's own axes to x, y and z in a coordinate system."""
    from spatialdata.transformations import get_transformation

    matrix = get_transformation(element, system).to_affine_matrix(tuple(points.columns), tuple(_XYZ))
    return points.to_numpy(float) @ matrix[:-1, :-1].T + matrix[:-1, -1]


def own_scale(sdata: "SpatialData", name: str, system: str) -> float:
    """Give the length in a coordinate system of an element's own unit; NaN for labels, whose unit is a pixel."""
    if name in sdata.labels:
        return np.nan
    origin, *ends = _transformed(pd.DataFrame([[0, 0], [1, 0], [0, 1]], columns=_XYZ[:2]), sdata[name], system)[:, :2]
    return float(np.sqrt(abs(np.linalg.det(ends - origin))))


def centroids(sdata: "SpatialData", name: str, system: str) -> tuple[pd.Index, np.ndarray]:
    """Give the ids of an element's instances, and their x, y and z.

    spatialdata's ``get_centroids`` holds a whole label image in memory several times over, which a slide cannot.
    """
    element = sdata[name]
    if name in sdata.shapes:
        points = _of_shapes(element)
    elif name in sdata.points:
        points = element[[axis for axis in _XYZ if axis in element.columns]].compute()
    else:
        points = _of_labels(element)
    return points.index, _transformed(points, element, system)


def _of_shapes(shapes: Any) -> pd.DataFrame:
    """Find the centroid of each shape, indexed by its id."""
    import shapely

    geometry = shapes.geometry.to_numpy()
    centres = geometry.copy()
    has_extent = shapely.get_type_id(geometry) != shapely.GeometryType.POINT
    centres[has_extent] = shapely.centroid(geometry[has_extent])  # a circle is stored as its centre
    centres[shapely.is_empty(centres)] = None  # these become NaN
    points = pd.DataFrame({"x": shapely.get_x(centres), "y": shapely.get_y(centres)}, shapes.index)
    if shapely.has_z(geometry).any():  # a centroid has no z, and 3D data must not pass for flat
        corners, owner = shapely.get_coordinates(geometry, include_z=True, return_index=True)
        points["z"] = pd.Series(corners[:, 2]).groupby(owner).median().reindex(range(len(points))).to_numpy()
    return points


def _of_labels(labels: Any) -> pd.DataFrame:
    """Find the mean position of each id's pixels in a label image, reading one block at a time."""
    from spatialdata import get_pyramid_levels

    if hasattr(labels, "children"):  # a pyramid, whose first level is the finest
        labels = get_pyramid_levels(labels, n=0)
    cuts_per_axis = [np.cumsum([0, *sizes]) for sizes in labels.chunks]
    slices_per_axis = [[slice(start, stop) for start, stop in pairwise(cuts)] for cuts in cuts_per_axis]
    sums = []
    for block in product(*slices_per_axis):
        part = labels[block]
        ids = part.to_numpy()
        pixels = np.nonzero(ids)
        where = {axis: part[axis].to_numpy()[index] for axis, index in zip(part.dims, pixels, strict=True)}
        sums.append(pd.DataFrame({**where, "area": 1}).groupby(ids[pixels].astype(np.int64)).sum())
    total = pd.concat(sums).groupby(level=0).sum()
    return total[[axis for axis in _XYZ if axis in total.columns]].div(total["area"], axis=0)


def polygons(sdata: "SpatialData", name: str, system: str) -> np.ndarray:
    """Give the shapes of an element as polygons."""
    import shapely

    require_known(name, sdata.shapes, "shapes elements (tissue can also be 'hull' or 'box')")
    element = sdata.shapes[name]
    system = coordinate_system(sdata, name, system)
    shapes = element.geometry.to_numpy()
    if (element.geom_type == "Point").all():
        shapes = shapely.buffer(shapes, element["radius"].to_numpy(float), quad_segs=_CIRCLE_SEGMENTS)
    invalid = shapes[~shapely.is_valid(shapes)]
    if len(invalid):
        raise ValueError(
            f"A shape of {name!r} is invalid: {shapely.is_valid_reason(invalid[0])}. See shapely.make_valid."
        )
    return shapely.transform(
        shapes, lambda xy: _transformed(pd.DataFrame(xy, columns=_XYZ[:2]), element, system)[:, :2]
    )
