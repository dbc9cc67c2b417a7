"""Who lives near whom."""

import numpy as np
from matplotlib.axes import Axes

from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.notes import notes


@plot_docs
def neighborhoods(
    data: Data, *, key: str = "neighborhood", table_key: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw who lives near whom: the mean neighbourhood of each type or state.

    Parameters
    ----------
    data
        An AnnData or a SpatialData on which :func:`tissuedyn.tl.neighborhoods` has run.
    key
        The neighbourhoods.
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.pl.neighborhoods(adata).get_xlabel()
    'Neighbours within 80 µm'
    """
    counted = Neighborhoods.read(table(data, table_key), key)
    n_cells, sums = _sum_by_population(counted)
    present = np.flatnonzero(n_cells)
    if not len(present):
        raise ValueError("No cell has a neighbourhood. With edge='exclude', images must be over two radii wide.")
    means = sums[present] / n_cells[present, None]
    labels = [f"{counted.layout.populations[i]} (n = {n_cells[i]:,})" for i in present]
    with figure.panel(ax, charts.matrix_size(means.shape)) as ax:
        charts.density_matrix(ax, means, labels, counted.layout.types, doubtful=np.zeros(len(means), bool))
        style.label(ax, f"Neighbours within {counted.params.radius:g} µm", "Cell at the centre")
        notes(ax, ["Means; a cell counts itself."])
    return ax


def _sum_by_population(counted: Neighborhoods) -> tuple[np.ndarray, np.ndarray]:
    """Count each population's cells, and sum their neighbours: populations by types."""
    counts = counted.counts()
    # Bin 0 gathers the cells that have no type or no neighbourhood, and is dropped.
    bins = np.where(np.isnan(counts[:, 0]), 0, counted.population + 1)
    n_bins = len(counted.layout.populations) + 1
    n_cells = np.bincount(bins, minlength=n_bins)
    sums = np.column_stack([np.bincount(bins, counts[:, i], n_bins) for i in range(len(counted.layout.types))])
    return n_cells[1:], sums[1:]
