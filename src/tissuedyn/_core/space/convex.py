"""Distances among convex hulls, and from them to points. Candidates come from a sweep along x."""

import numpy as np

from tissuedyn._core.base.parallel import kernel
from tissuedyn._core.space.outlines import Outlines


def near_hulls(hulls: Outlines, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List the pairs of hulls that lie within the `reach` of either."""
    boxes = hulls.boxes
    return _near_hulls(hulls.edges, hulls.starts, boxes, np.argsort(boxes[:, 0]), reach)


def near_points(hulls: Outlines, xy: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pair each hull with the points within its `reach`, and give two rows: their distance, and the area added."""
    boxes = hulls.boxes + reach[:, None] * np.array([-1, -1, 1, 1])
    order = np.argsort(xy[:, 0])
    ordered = xy[order]
    first, stop = ordered[:, 0].searchsorted(boxes[:, 0]), ordered[:, 0].searchsorted(boxes[:, 2], "right")
    hull, point, measures = _near_points(hulls.edges, hulls.starts, boxes, ordered, first, stop, reach)
    return hull, order[point], measures.reshape(-1, 2).T


@kernel
def _from_point(edges: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """Measure a point's distance from a hull, and the area that it would add to it."""
    squared, added = np.inf, 0.0
    is_flat = len(edges) < 3
    for e in range(len(edges)):
        dx, dy, px, py = edges[e, 2] - edges[e, 0], edges[e, 3] - edges[e, 1], x - edges[e, 0], y - edges[e, 1]
        beyond = px * dy - py * dx
        if beyond > 0 or is_flat:  # only an edge that faces the point can be its nearest
            added += max(beyond, 0.0) / 2
            along = min(max((px * dx + py * dy) / max(dx * dx + dy * dy, 1e-300), 0.0), 1.0)
            squared = min(squared, (px - along * dx) ** 2 + (py - along * dy) ** 2)
    return np.sqrt(squared) if squared < np.inf else 0.0, added


@kernel
def _from_corners(edges: np.ndarray, other: np.ndarray) -> tuple[float, bool]:
    """Measure the nearest of another hull's corners, and tell whether some edge has all of them beyond it."""
    nearest, is_parted = np.inf, False
    for corner in range(len(other)):
        nearest = min(nearest, _from_point(edges, other[corner, 0], other[corner, 1])[0])
    for e in range(len(edges)):
        dx, dy, least = edges[e, 2] - edges[e, 0], edges[e, 3] - edges[e, 1], np.inf
        for corner in range(len(other)):
            least = min(least, (other[corner, 0] - edges[e, 0]) * dy - (other[corner, 1] - edges[e, 1]) * dx)
        is_parted |= least > 0
    return nearest, is_parted


@kernel
def _near_hulls(
    edges: np.ndarray, starts: np.ndarray, boxes: np.ndarray, order: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    firsts, seconds = [0][:0], [0][:0]  # empty, but typed
    most = reach.max()
    for position, a in enumerate(order):
        for b in order[position + 1 :]:
            if boxes[b, 0] > boxes[a, 2] + most:
                break
            limit = max(reach[a], reach[b])
            if boxes[b, 1] > boxes[a, 3] + limit or boxes[a, 1] > boxes[b, 3] + limit:
                continue
            own, other = edges[starts[a] : starts[a + 1]], edges[starts[b] : starts[b + 1]]
            (there, parted_there), (back, parted_back) = _from_corners(own, other), _from_corners(other, own)
            if min(there, back) <= limit or not (parted_there or parted_back):  # hulls can cross between corners
                firsts.append(a)
                seconds.append(b)
    return np.array(firsts), np.array(seconds)


@kernel
def _near_points(
    edges: np.ndarray,
    starts: np.ndarray,
    boxes: np.ndarray,
    xy: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    reach: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    hulls, points, measures = [0][:0], [0][:0], [0.0][:0]  # empty, but typed
    for hull in range(len(boxes)):
        own = edges[starts[hull] : starts[hull + 1]]
        for point in range(first[hull], stop[hull]):
            if boxes[hull, 1] <= xy[point, 1] <= boxes[hull, 3]:
                distance, added = _from_point(own, xy[point, 0], xy[point, 1])
                if distance <= reach[hull]:
                    hulls.append(hull)
                    points.append(point)
                    measures.append(distance)
                    measures.append(added)
    return np.array(hulls), np.array(points), np.array(measures)
