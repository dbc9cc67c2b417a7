"""The quality of labels, image by image."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from tissuedyn._analyses.quality import Quality
from tissuedyn._analyses.quality import quality as measure_quality
from tissuedyn._data.checks import listing
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import legend
from tissuedyn.pl._common.notes import notes

_MAX_NAMED = 40  # images whose names fit under the panels
_WIDE_RANGE = 4  # times the usual cutoff; one so high would flatten the others on a linear axis
_CUTOFF_COLOR = "#0072b2"


@plot_docs
def quality(
    data: Data,
    *,
    key: str = "dividing",
    cell_type: str | None = None,
    neighborhood_key: str = "neighborhood",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw each image's background and cutoff, share of positive cells, contact excess and density.

    The images are in the order of their shares, so a share that follows the background or the density shows as a
    slope. :func:`tissuedyn.get.quality` has the numbers, and explains the contact excess.

    Parameters
    ----------
    {counted}
    {labels}
    {table_key}
    ax
        Four axes to draw on, by default those of a new figure.

    Returns
    -------
    The four axes.

    Examples
    --------
    >>> td.pl.quality(adata)[1].get_ylabel()
    'Positive cells'
    """
    found = measure_quality(Neighborhoods.read(table(data, table_key), neighborhood_key), key, cell_type)
    if found.images.empty:
        raise ValueError(f"No cell has a type and a label in obs[{key!r}]. Check the column, and cell_type.")
    images = found.images.sort_index().sort_values("share_positive", kind="stable")
    with figure.panels(ax, 4, (5.2, 1.15), n_columns=1) as axes:
        levels, share, excess, density = axes
        _draw_levels(levels, images, found.marker)
        _draw_dots(share, images["share_positive"], "Positive cells")
        share.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
        _draw_excess(excess, images, found.summary["contact_excess"].iloc[0])
        _draw_dots(density, images["density"], "Cells per mm²")
        density.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        for one in axes:
            one.set_xlim(-1, len(images))
            one.set_xticks([])
        if len(images) <= _MAX_NAMED:
            style.name_ticks(density.xaxis, images.index.tolist())
            if len(images) > 3:
                for name in density.get_xticklabels():
                    name.set(rotation=90, ha="right", va="center", rotation_mode="anchor")
        style.label(levels, title=key if found.cell_type is None else f"{key} in {found.cell_type}")
        order = f"{len(images):,} images, from the fewest positive cells to the most"
        style.label(density, order if len(images) > 1 else "Image")
        notes(density, *_notes(found))
    return axes


def _draw_dots(ax: Axes, values: pd.Series, label: str | None, color: str = style.INK) -> None:
    size = np.clip(900 / len(values), 3, 18)
    ax.scatter(range(len(values)), values, s=size, color=color, linewidths=0, clip_on=False)
    if not values.min() < 0:
        ax.update_datalim([(0, 0)])
        ax.autoscale_view()
    style.label(ax, y=label)


def _draw_levels(ax: Axes, images: pd.DataFrame, marker: str | None) -> None:
    if marker is None:
        _say_instead(ax, "Your own labels have no background or cutoff.")
        return
    for column, color in (("cutoff", _CUTOFF_COLOR), ("background", style.DOUBT)):
        _draw_dots(ax, images[column].replace(np.inf, np.nan), marker, color)
        ax.collections[-1].set_label(column.capitalize())
    if images["background"].min() > 0 and images["cutoff"].max() > _WIDE_RANGE * images["cutoff"].median():
        ax.set_yscale("log")
        ax.set_ylim(images["background"].min() / 1.5, None)
    legend(ax, ax.collections)


def _draw_excess(ax: Axes, images: pd.DataFrame, overall: float) -> None:
    if np.isnan(overall):
        _say_instead(ax, "No contact excess: it needs two cell types, and enough contacts between them.")
        return
    _draw_dots(ax, images["contact_excess"], "Contact excess")
    lines = [
        ax.axhline(overall, color=_CUTOFF_COLOR, linewidth=1.2, label="All images"),
        ax.axhline(1, color=style.DOUBT, linestyle="--", linewidth=0.8, label="No bleed"),
    ]
    ax.update_datalim([(0, 2)])  # the excess of real bleed, for scale
    ax.autoscale_view()
    legend(ax, lines)


def _say_instead(ax: Axes, sentence: str) -> None:
    ax.text(0.5, 0.5, sentence, transform=ax.transAxes, ha="center", va="center", fontsize="small", color="#555555")
    ax.set_yticks([])
    ax.spines[:].set_visible(False)


def _notes(found: Quality) -> tuple[list[str], list[str]]:
    """Give the remarks and the alerts."""
    overall = found.summary.iloc[0]
    remarks, alerts = [], []
    if len(found.images) > _MAX_NAMED:
        extremes = {"most positive cells": "share_positive", "highest cutoff": "cutoff", "highest density": "density"}
        varying = {text: found.images[column] for text, column in extremes.items()}
        named = [f"{text}, {values.idxmax()}" for text, values in varying.items() if values.round(9).nunique() > 1]
        if named:
            remarks.append(f"The extremes: {'; '.join(named)}.")
    if overall["bleed"]:
        remarks.append(f"Bleed was taken out: {overall['bleed']:.0%} of a brighter touching cell's signal.")
    if not np.isnan(overall["contact_excess"]):
        before = f" ({overall['contact_excess_before']:.2f} before)" if overall["bleed"] else ""
        now = f"{overall['contact_excess']:.2f} ± {overall['contact_excess_error']:.2f}"
        remarks.append(f"Contact excess over all images: {now}{before}.")
        remarks.append("A single image has few contacts, so its excess is rough or missing.")
    usual_cutoff = np.inf if found.marker is None else found.images["cutoff"].median()
    too_bright = found.images.index[found.images["background"] > usual_cutoff]
    if len(too_bright):
        alerts.append(
            f"The background of {listing(too_bright, 3)} lies above most images' cutoff. If all cells there are in "
            "fact positive, call the labels with per_image=False."
        )
    if found.bleeds:
        alerts.append("The marker seems to bleed between touching cells, which looks like an effect of the neighbours.")
    return remarks, alerts
