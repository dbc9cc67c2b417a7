"""Images that are unlike the rest."""

import numpy as np
from matplotlib.axes import Axes

from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.store.entries import stored
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.notes import notes

_MAX_NAMED = 8  # each takes a line under the axes


@plot_docs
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
    result, _ = stored(table(data, table_key), key, "outliers")
    images = result["images"]
    n_sd = float(result["n_sd"])
    scores = images[["density_z", "dividing_z"]].to_numpy(float)
    is_outlier = images["outlier"].to_numpy(bool)
    distances = np.abs(scores[is_outlier]).sum(axis=1)
    farthest = np.flatnonzero(is_outlier)[np.argsort(-distances)][:_MAX_NAMED]
    remarks = [f"An outlier lies past {n_sd:g} SD on both axes."]
    alerts = []
    if len(images) - 1 <= n_sd**2:  # among n values, none lies more than sqrt(n - 1) SD from their mean
        alerts.append(f"Among so few images, none can lie {n_sd:g} SD from the mean.")
    with figure.panel(ax, (3.4, 3.4)) as ax:
        ax.scatter(*scores[~is_outlier].T, s=14, color="#555555", alpha=0.7, linewidths=0)
        ax.scatter(*scores[is_outlier].T, s=30, color=style.ALERT, linewidths=0)
        for draw_line, values in zip((ax.axvline, ax.axhline), scores.T, strict=True):
            draw_line(n_sd, color=style.DOUBT, linestyle="--", linewidth=0.8)
            if values.min() < -n_sd / 2:  # the lower limit would otherwise only widen the view
                draw_line(-n_sd, color=style.DOUBT, linestyle="--", linewidth=0.8)
        # Numbers mark the points, since names would overlap.
        for rank, i in enumerate(farthest, start=1):
            ax.annotate(str(rank), scores[i], (-4, 2), textcoords="offset points", ha="right", fontsize="small")
            remarks.append(f"{rank}: {images.index[i]}")
        title = f"Outliers: {is_outlier.sum():,} of {len(images):,} images"
        style.label(ax, "Cell density (SD from the mean)", "Dividing cells (SD from the mean)", title)
        notes(ax, remarks, alerts)
    return ax
