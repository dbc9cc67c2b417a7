"""Find the negative probes and the cells' depth in a table of transcript counts."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData

from tissuedyn._core.base.parallel import chunks
from tissuedyn._core.labels import counts
from tissuedyn._core.labels.levels import Levels
from tissuedyn._data.read import columns
from tissuedyn._data.read.lazy import in_memory

_PROBES = r"NegPrb|NegControlProbe|Neg(?:ative)?[-_ ]?(?:Probe|\d)"
_BLANKS = r"Blank[-_ \d]|NegControlCodeword"  # codes that no probe has, which show less of the background
_PROBE_TABLES = ("blank", "blank_genes")  # in obsm, from the MERSCOPE readers of spatialdata-io and squidpy
_PROBE_SUMS = {"control_probe_counts": 20, "nCount_negprobes": 10}  # in obs, with Xenium's and CosMx's fewest probes
_DEPTHS = ("total_counts", "transcript_counts", "nCount_RNA")
_FEWEST_GENES = 100  # whose sum is a cell's depth; an antibody panel has fewer
_FEWEST_ZEROS = 0.2  # whole numbers with fewer zeros are intensities, or have a background of their own


def levels(adata: AnnData, names: Sequence[str], layer: str | None, ordered: np.ndarray, step: float) -> Levels | None:
    """Give each cell a noise level and a gain, if the marker is a count in a table with probes or depths."""
    matrix, genes = columns.matrix(adata, layer)
    if ordered[0] != 0 or ordered[int(_FEWEST_ZEROS * len(ordered))] != 0 or not set(names) <= set(genes):
        return None
    probes = np.flatnonzero(genes.str.match(_PROBES, case=False))
    if not len(probes) and len(genes) >= _FEWEST_GENES:  # an antibody panel has blank channels of another kind
        probes = np.flatnonzero(genes.str.match(_BLANKS, case=False))
    if not step:
        if len(probes):
            raise ValueError(
                f"The table has negative probes, but {' + '.join(names)!r} holds no whole counts to compare them "
                "with. Pass the raw counts with layer=."
            )
        return None
    if len(probes):
        stray_counts = counts.sticky_rate(np.ravel(in_memory(matrix[:, probes]).sum(axis=0)))
    else:
        stray_counts = _strays_beside_the_table(adata)
    depth = _depth(adata, matrix)
    if depth is None and not stray_counts:
        return None
    return counts.count_levels(np.ones(adata.n_obs) if depth is None else depth, len(names) * stray_counts)


def _strays_beside_the_table(adata: AnnData) -> float:
    for key in _PROBE_TABLES:
        if key in adata.obsm and adata.obsm[key].shape[1]:
            return counts.sticky_rate(np.ravel(in_memory(adata.obsm[key]).sum(axis=0)))
    for key, n_probes in _PROBE_SUMS.items():
        if key in adata.obs.columns:
            return counts.sticky_rate_of_sum(np.nansum(columns.marker(adata, [key], None)), n_probes)
    return 0.0


def _depth(adata: AnnData, matrix: np.ndarray) -> np.ndarray | None:
    """Read each cell's total counts: from ``obs``, where they outlast a subset of the genes, or else from the table."""
    for key in _DEPTHS:
        if key in adata.obs.columns:
            depth = columns.marker(adata, [key], None)
            if depth.min() >= 0 and depth.any():  # false of NaN
                return depth
    if matrix.shape[1] < _FEWEST_GENES:
        return None
    if hasattr(matrix, "sum"):
        return np.nan_to_num(np.ravel(in_memory(matrix.sum(axis=1))).astype(float))
    return np.concatenate([np.ravel(matrix[rows].sum(axis=1)) for rows in chunks(adata.n_obs)]).astype(float)  # on disk
