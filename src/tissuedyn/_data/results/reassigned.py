"""Store the cell types after a reassignment, and how many cells moved."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.grouping import cross_count
from tissuedyn._data.read.columns import Labels
from tissuedyn._data.store.inputs import Input
from tissuedyn._data.store.lineage import trace, with_values
from tissuedyn._data.store.update import Update


class Reassignment(NamedTuple):
    """Which cells were moved, and by which markers."""

    cluster_key: str
    clusters: list[str]
    exclude: list[str]
    layer: str | None


def write(adata: AnnData, key: str, how: Reassignment, markers: list[str], before: Labels, after: Labels) -> None:
    """Store each cell's type `after` the move, under the same names as `before`."""
    sources = [Input("cell types", "labels", how.cluster_key), Input("marker profiles", "profile", markers, how.layer)]
    inputs = with_values(adata, sources)
    lineage, stamps = trace("tl.reassign", settings=how._asdict(), inputs=inputs, n_cells=adata.n_obs)
    update = Update(adata, [how.cluster_key])
    update.cells(key, stamps, {key: after.without_unused().categorical()})
    update.entry(key, "reassign", {"summary": _moves(how.clusters, before, after)}, lineage)
    update.apply()


def _moves(clusters: list[str], before: Labels, after: Labels) -> pd.DataFrame:
    """Count the cells that went from each cluster to each type, and last those that got none."""
    n_types = len(after.names)
    destination = np.where(after.codes < 0, n_types, after.codes)
    n_cells = cross_count(before.coded_by(clusters), destination, (len(clusters), n_types + 1))
    cluster, cell_type = np.nonzero(n_cells)
    types = Labels(np.where(cell_type < n_types, cell_type, -1), after.names).without_unused()
    return pd.DataFrame(
        {
            "cluster": Labels(cluster, clusters).categorical(),
            "cell_type": types.categorical(),
            "n_cells": n_cells[cluster, cell_type],
        }
    )
