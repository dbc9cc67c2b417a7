"""What all plots share: plain text, legends, notes, and axes with units."""

from collections.abc import Iterable, Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter
from matplotlib.transforms import ScaledTranslation, Transform, blended_transform_factory

from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._core.model.basis import term_names
from tissuedyn._data import checks
from tissuedyn._data.docs import shared_docs

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which users' labels show as typed."""

INK = "#222222"
DOUBT = "#999999"
ALERT = "#a50f15"
NO_DATA = "#d4d4d4"
DIVERGING = "RdBu_r"
UNIT = "cells per neighbourhood"

_LEGEND_ROWS = 16
_LETTERS_PER_INCH = 15

plot_docs = shared_docs(
    axes="ax\n    As many axes as there are panels, by default those of a new figure.",
    analysed="data\n    An AnnData or a SpatialData on which the tool of the same name has run.",
    subjects="cell_types\n    The types or states to show, by default all.",
    hours="hours_per_step\n    How long the division marker stays on. If given, time is in days, else in steps.",
    plane="x, y\n    The types on the axes, by default the first two that are not held.\n"
    "hold\n    Cells per neighbourhood at which to hold other types or covariates. By default they are held at their\n"
    "    median, or at zero in a model without data.",
)


def label(ax: Axes, x: str | None = None, y: str | None = None, title: str | None = None) -> None:
    """Name the axes, and drop the box around them."""
    for set_text, text in ((ax.set_xlabel, x), (ax.set_ylabel, y)):
        if text is not None:
            set_text(text, **PLAIN)
    if title is not None:
        ax.set_title(title, fontsize="medium", **PLAIN)
    ax.spines[["top", "right"]].set_visible(False)


def name_ticks(axis: Axis, names: Sequence[str], doubtful: Iterable[bool] = ()) -> None:
    """Put a name at each whole number, in grey where it is in doubt."""
    inches = axis.axes.bbox.width / axis.axes.figure.dpi
    slanted = axis is axis.axes.xaxis and len(names) * max(map(len, names)) > _LETTERS_PER_INCH * 0.75 * inches
    turn: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(range(len(names)), names, fontsize="small", **turn, **PLAIN)
    for text, doubt in zip(axis.get_ticklabels(), doubtful, strict=False):
        text.set_color("#777777" if doubt else INK)


def density_ticks(axis: Axis, top: float) -> None:
    """Label an axis of ``log2(1 + n)`` in cells."""
    steps = (1, 2, 5) if top < 7.5 else (1, 3) if top < 11 else (1,)
    ticks = log_counts(np.array([0, *np.outer(10 ** np.arange(8), steps).ravel()]))
    axis.set_ticks(ticks[ticks <= top])
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(raw_counts(value))))


def number(value: Any, digits: int = 3) -> str:
    """Round to significant digits, without an exponent for large values."""
    return f"{float(f'{value:.{digits}g}'):g}"


def effect(value: float) -> str:
    """Write a signed number in few characters."""
    return (f"{value:+.2f}" if abs(value) >= 0.01 else f"{value:+.1g}" if value else "0").replace("-", "−")


def terms(inputs: Sequence[str], degree: int) -> list[str]:
    """Name a polynomial's terms with a sign between factors, since types' names can have spaces of their own."""
    templates = term_names([f"{{{i}}}" for i in range(len(inputs))], degree)[1:]
    return ["Intercept", *(template.replace(" ", " × ").format(*inputs) for template in templates)]


def pvalue(value: float) -> str:
    """Write a p-value."""
    return "not tested" if np.isnan(value) else f"p = {value:.2g}"


def held(densities: Mapping[str, float]) -> list[str]:
    """Say at which densities types are held."""
    parts = [f"{name} {number(density)}" for name, density in densities.items()]
    listed = ", ".join(parts[:8]) + (f" and {len(parts) - 8} more" if len(parts) > 8 else "")
    return [f"Held fixed ({UNIT}): {listed}."] if parts else []


def clock(steps: Any, hours_per_step: float | None) -> tuple[np.ndarray, str]:
    """Convert steps to the unit of the time axis, and name it."""
    if hours_per_step is None:
        return np.asarray(steps), "steps"
    return np.asarray(steps) * checks.number(hours_per_step, "hours_per_step", strict=True) / 24, "days"


def shade(color: str, position: int, n_shades: int) -> str:
    """Give one of a type's states a darker or lighter form of its colour."""
    amount, rgb = np.linspace(-0.45, 0.5, max(n_shades, 2))[position], np.array(to_rgb(color))
    return to_hex(tuple(rgb * (1 + amount) if amount < 0 else rgb + (1 - rgb) * amount))


def key(label: str, **look: Any) -> Line2D:
    """Make a legend entry for something that is not one line."""
    return Line2D([], [], label=label, **look)


def _beside(ax: Axes) -> Transform:
    """Measure x in inches right of the axes, so that the room which a layout must leave does not depend on it."""
    inches = ax.figure.dpi_scale_trans + ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    return blended_transform_factory(inches, ax.transAxes)


def legend(ax: Axes, handles: Iterable[Artist], title: str | None = None) -> None:
    """List labelled artists to the right of the axes and of any colour bar, each label once."""
    entries = {str(handle.get_label()): handle for handle in handles}
    if not entries:
        return
    box = ax.legend(
        list(entries.values()),
        [" "] * len(entries),  # matplotlib drops labels that start with an underscore, so they are set afterwards
        loc="upper left",
        bbox_to_anchor=(0, 1) if ax.name == "3d" else (1.1 if ax.child_axes else 0.1, 1),
        bbox_transform=ax.transAxes if ax.name == "3d" else _beside(ax),  # 3D axes have an empty corner
        borderaxespad=0,
        frameon=False,
        fontsize="small",
        ncols=-(-len(entries) // _LEGEND_ROWS),
        alignment="left",
    )
    for text, name in zip(box.get_texts(), entries, strict=True):
        text.set(text=name, **PLAIN)
    box.set_title(fill(title or "", 28))
    box.get_title().set(fontsize="small", **PLAIN)


def colorbar(ax: Axes, image: ScalarMappable, text: str, **options: Any) -> Colorbar:
    """Add a colour bar that belongs to the axes and takes no room from its neighbours."""
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((0.12, 0, 0.14, 1), transform=_beside(ax)), **options)
    bar.set_label(text, fontsize="small", **PLAIN)
    bar.ax.tick_params(labelsize="small")
    return bar


def notes(ax: Axes, remarks: Iterable[str] = (), alerts: Iterable[str] = ()) -> None:
    """Write warnings and remarks under the axes, where a title that the user adds cannot replace them."""
    above: Any = ax.xaxis.label if ax.axison and ax.name != "3d" else "axes fraction"
    width = int(np.clip(_LETTERS_PER_INCH * ax.bbox.width / ax.figure.dpi, 36, 90))
    for lines, color in ((alerts, ALERT), (remarks, "#555555")):
        # Neither a p-value nor a label such as PD-1 is split between lines.
        wrapped = (fill(line.replace("p = ", "p\0=\0"), width, break_on_hyphens=False) for line in lines)
        if text := "\n".join(wrapped).replace("\0", " "):
            above = ax.annotate(
                text, (0, 0), (0, -5), xycoords=("axes fraction", above), textcoords="offset points",
                va="top", fontsize="small", color=color, annotation_clip=False, **PLAIN,
            )  # fmt: skip


def thin(n: int, most: int) -> np.ndarray:
    """Pick at most `most` of `n` rows, always the same ones, so that drawing time does not grow with the data."""
    return np.arange(n) if n <= most else np.sort(np.random.default_rng(0).choice(n, most, replace=False))
