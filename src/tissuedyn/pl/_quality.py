"""The verdict on a fit, and odd images."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.store.entries import stored
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.source import Source

_ANSWERS = {"yes": "#c6dbef", "cannot tell": "#f0f0f0", "no": "#fdae6b"}
_MAX_NAMED = 8


@style.plot_docs
def diagnose(data: Data, *, key: str = "osdr", table_key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the answers of :func:`tissuedyn.tl.diagnose` as a table, each with the figure behind it.

    Parameters
    ----------
    {analysed}
    {key}
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.tl.diagnose(adata, n_resamples=5)
    >>> td.pl.diagnose(adata).texts[0].get_text()
    'Yes'
    """
    _, result = Source.with_analysis(data, "diagnose", key, table_key)
    types, questions = (list(dict.fromkeys(result[column])) for column in ("cell_type", "question"))
    shape = (len(types), len(questions))
    answers = np.reshape([list(_ANSWERS).index(answer) for answer in result["answer"]], shape)
    with figure.panel(ax, (1.3 * shape[1], 0.72 * shape[0])) as axes:
        corners = (np.arange(n + 1) - 0.5 for n in shape[::-1])
        colors = ListedColormap(list(_ANSWERS.values()))
        axes.pcolormesh(*corners, answers, cmap=colors, vmin=0, vmax=2, edgecolor="white", linewidth=2)
        scale = min(1, axes.bbox.width / axes.figure.dpi / (1.25 * shape[1]))  # the user's axes may be narrower
        for (i, j), answer, finding in zip(np.ndindex(shape), result["answer"], result["figure"], strict=True):
            axes.text(j, i - 0.12, answer.capitalize(), ha="center", va="bottom", weight="bold", size=9 * scale)
            axes.text(j, i - 0.05, fill(finding, 20), ha="center", va="top", size=7.5 * scale, **style.PLAIN)
        axes.set_xticks(range(shape[1]), [fill(question, 16) for question in questions], size=8.5 * scale)
        style.name_ticks(axes.yaxis, types)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        axes.set_ylim(shape[0] - 0.5, -0.5)
    return axes


@style.plot_docs
def outliers(data: Data, *, key: str = "outlier", table_key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each image's density and divisions in standard deviations from the mean, and name the outliers.

    Parameters
    ----------
    {analysed}
    key
        The result of :func:`tissuedyn.tl.outliers`.
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.tl.outliers(adata)
    >>> td.pl.outliers(adata).get_title()
    'Outliers: 0 of 120 images'
    """
    result = stored(table(data, table_key), key, "outliers")
    images, n_sd = result["images"], float(result["n_sd"])
    scores, odd = images[["density_z", "dividing_z"]].to_numpy(float), images["outlier"].to_numpy(bool)
    with figure.panel(ax, (3.4, 3.4)) as axes:
        axes.scatter(*scores[~odd].T, s=14, color="#555555", alpha=0.7, linewidths=0)
        axes.scatter(*scores[odd].T, s=30, color=style.ALERT, linewidths=0)
        for side, draw in enumerate((axes.axvline, axes.axhline)):
            for limit in [n_sd, -n_sd] if scores[:, side].min() < -n_sd / 2 else [n_sd]:
                draw(limit, color=style.DOUBT, linestyle="--", linewidth=0.8)
        farthest = np.flatnonzero(odd)[np.argsort(-np.abs(scores[odd]).sum(axis=1))][:_MAX_NAMED]
        # Numbers mark the points, since names would overlap.
        for rank, i in enumerate(farthest, start=1):
            axes.annotate(str(rank), scores[i], (-4, 2), textcoords="offset points", ha="right", fontsize="small")
        named = [f"{rank}: {images.index[i]}" for rank, i in enumerate(farthest, start=1)]
        title = f"Outliers: {odd.sum():,} of {len(odd):,} images"
        style.label(axes, "Cell density (SD from the mean)", "Dividing cells (SD from the mean)", title)
        powerless = [f"Among so few images, none can lie {n_sd:g} SD from the mean."] * (len(odd) - 1 <= n_sd**2)
        style.notes(axes, [f"An outlier lies past {n_sd:g} SD on both axes.", *named], powerless)
    return axes
