"""The pairs that pass as a circuit: an arrow for more division, and a bar for less."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import ArrowStyle, Circle, FancyArrowPatch
from matplotlib.path import Path

from tissuedyn.pl._common import style, text
from tissuedyn.pl._pairs.wording import say_that_none_passes

MORE, LESS = "#b2182b", "#2166ac"  # the ends of the matrix's colours

_NODE = 0.11  # a node's radius, on a ring of radius one
_CLEAR = 1.45  # node radii from a node's centre at which a link ends
_LOOP = 5.2  # node radii to the control points of a type's link to itself
_LOOP_ANGLE = 0.6  # radians between the outward direction and each end of that link
_BESIDE = 1.7  # node radii from that link to its number
_BEND = 0.15  # of a link's length, so that those of opposite directions part
_NAME = 4.0  # node radii from a node with a loop to its name
_FEW_NODES = 8  # more need a larger ring
_MAX_WRITTEN = 12  # links that have room for their numbers
_WIDTHS = (1.0, 3.0)  # points, for no effect and for the largest


def _nodes(pairs: pd.DataFrame) -> list[str]:
    """Name those that have a link, in the table's order."""
    links = pairs[pairs["significant"]]
    linked = {*links["cell_type"], *links["neighbor"]}
    return [name for name in dict.fromkeys(pairs["neighbor"]) if name in linked]


def _crowding(n_nodes: int) -> float:
    return max(n_nodes / _FEW_NODES, 1)


def size(pairs: pd.DataFrame) -> tuple[float, float]:
    """Give the inches that the circuit needs."""
    n_nodes = len(_nodes(pairs))
    side = 4.2 * np.sqrt(_crowding(n_nodes))
    return side, side if n_nodes > 2 else side / 2.5


def draw(ax: Axes, pairs: pd.DataFrame, colors: Mapping[str, str]) -> list[str]:
    """Put the linked types on a ring, and say how to read it."""
    ax.set_axis_off()
    names, links = _nodes(pairs), pairs[pairs["significant"]]
    if not names:
        say_that_none_passes(ax)
        return []
    node = _NODE / _crowding(len(names)) ** 0.75
    angles = dict(zip(names, np.pi - 2 * np.pi * np.arange(len(names)) / len(names), strict=True))
    looped = set(links.loc[links["cell_type"] == links["neighbor"], "cell_type"])
    for name, angle in angles.items():
        ax.add_patch(Circle(tuple(_towards(angle)), node, color=colors[name]))
        _name(ax, name, angle, node * (_NAME if name in looped else _CLEAR))

    largest = links["effect"].abs().max()
    is_written = len(links) <= _MAX_WRITTEN
    for target, source, effect in links[["cell_type", "neighbor", "effect"]].itertuples(index=False):
        path, (x, y) = _loop(angles[source], node) if source == target else _arc(angles[source], angles[target], node)
        color = MORE if effect > 0 else LESS
        head = ArrowStyle("-|>", head_width=0.25) if effect > 0 else ArrowStyle("|-|", widthA=0, widthB=0.4)
        width = float(np.interp(abs(effect), (0, largest), _WIDTHS))
        look: dict[str, Any] = {"color": color, "linewidth": width, "label": f"_{source} on {target}"}
        ax.add_patch(FancyArrowPatch(path=path, arrowstyle=head, mutation_scale=14, **look))
        if is_written:
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            ax.text(x, y, text.signed(effect), color=color, fontsize="small", ha="center", va="center", bbox=box)

    for angle in angles.values():
        ax.update_datalim(_towards(angle) + (_NAME + 1) * node * np.array([[-1, -1], [1, 1]]))
    ax.update_datalim([(-2, 0), (0, 0)] if len(names) == 1 else [(0, 0)])  # so that a lone node is not blown up
    ax.margins(0)
    ax.set_aspect("equal", adjustable="datalim")
    ax.autoscale_view()
    unit = "Numbers are" if is_written else "Width shows"
    remarks = ["Arrow: more division. Bar: less. Only pairs with q < 0.05.", f"{unit} log-odds per doubling."]
    if n_left_out := pairs["neighbor"].nunique() - len(names):
        remarks.append(f"Not drawn, having no such pair: {n_left_out} of {n_left_out + len(names)} types.")
    return remarks


def _towards(angle: float) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])


def _name(ax: Axes, name: str, angle: float, distance: float) -> None:
    """Write a name outside the ring, aligned so that it grows away from its node."""
    x, y = _towards(angle)
    horizontal = ("right", "center", "left")[int(np.digitize(x, (-0.1, 0.1)))]
    vertical = ("top", "center", "bottom")[int(np.digitize(y, (-0.5, 0.5)))]
    ax.text((1 + distance) * x, (1 + distance) * y, name, ha=horizontal, va=vertical, **style.PLAIN)


def _arc(source: float, target: float, node: float) -> tuple[Path, np.ndarray]:
    """Give the curve between two nodes, and a place on it for a number: off its middle, where curves cross."""
    start, end = _towards(source), _towards(target)
    along = end - start
    control = (start + end) / 2 + _BEND * np.array([-along[1], along[0]])
    start, end = (own + _CLEAR * node * (control - own) / np.linalg.norm(control - own) for own in (start, end))
    place = np.array([0.16, 0.48, 0.36]) @ [start, control, end]  # three fifths of the way
    return Path([start, control, end], [Path.MOVETO, Path.CURVE3, Path.CURVE3]), place


def _loop(angle: float, node: float) -> tuple[Path, np.ndarray]:
    """Give the curve from a node to itself, outside the ring, and a place beside it for a number."""
    center, leaving, returning = (_towards(angle + turn) for turn in (0, _LOOP_ANGLE, -_LOOP_ANGLE))
    points = center + node * np.array([_CLEAR * leaving, _LOOP * leaving, _LOOP * returning, _CLEAR * returning])
    place = np.array([27, 27, 9, 1]) @ points / 64  # a quarter of the way
    return Path(points, [Path.MOVETO, *[Path.CURVE4] * 3]), place + _BESIDE * node * _towards(angle + np.pi / 2)
