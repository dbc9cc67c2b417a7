"""Read how good labels are."""

from typing import Literal

import pandas as pd

from tissuedyn._analyses.quality import quality as measure_quality
from tissuedyn._data.read import containers
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn.get._common import pick, reader_docs


@reader_docs
def quality(
    data: Data,
    table: Literal["images", "summary"] = "images",
    *,
    key: str = "dividing",
    cell_type: str | None = None,
    neighborhood_key: str = "neighborhood",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Check labels image by image: their background, cutoff, share, contact excess and density.

    The *contact excess* tells how many times more often a cell is positive when it touches a positive cell of
    another type than when it lies two cells away from one. It is about 1 unless the marker bleeds between cells.

    Parameters
    ----------
    {counted}
    table
        Which of the tables below.
    {labels}
    {table_key}

    Returns
    -------
    ``images``
        A row per ``image``: its ``n_cells`` with a label; the centre of its ``background``, the ``noise`` level
        and the ``cutoff``, in the marker's unit; its ``gain``, which is about 1 in a usual image; ``share_positive``;
        ``contact_excess``; and the ``density`` of all its cells per square mm. Where the levels differ by type or by
        cell, these are their means. Your own labels have no levels, and an image with few contacts has no excess.
    ``summary``
        One row for all images: ``share_positive``; the share of a touching cell's signal that was taken out as
        ``bleed``; ``contact_excess_before`` that; and the ``contact_excess`` now, with its standard error.

    Examples
    --------
    >>> td.get.quality(adata).columns.tolist()
    ['n_cells', 'background', 'noise', 'gain', 'cutoff', 'share_positive', 'contact_excess', 'density']
    """
    counted = Neighborhoods.read(containers.table(data, table_key), neighborhood_key)
    return pick(measure_quality(counted, key, cell_type)._asdict(), table)
