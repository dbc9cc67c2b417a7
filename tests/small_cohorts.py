"""Small inputs, and comparisons of whole objects, for the tests of containers and storage."""

from collections.abc import Mapping

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

import tissuedyn as td

COMPOSITIONS = [[5, 5], [20, 3], [10, 15]]


def names(values):
    return pd.Index([str(value) for value in values], dtype=object)


def categorical(values):
    return pd.Categorical(values, names(sorted(set(values))))


def cells_at(xy, **obs):
    xy = np.asarray(xy)
    table = pd.DataFrame(index=names(range(len(xy))))
    for key, values in obs.items():
        table[key] = values
    return ad.AnnData(obs=table, obsm={"spatial": xy})


def small_cohort(n_images=8, n_cells=250, seed=0):
    """Images 400 um square on a half-pixel grid, with types A, B and C and a bright Ki67 in a fifth of the cells."""
    rng = np.random.default_rng(seed)
    size = n_images * n_cells
    spots = np.concatenate([rng.choice(400 * 400, n_cells, replace=False) for _ in range(n_images)])
    obs = {
        "cell_type": categorical(rng.choice(["A", "B", "C"], size)),
        "image": categorical([f"image_{i}" for i in range(n_images) for _ in range(n_cells)]),
    }
    intensities = rng.gamma(4, 0.05, (size, 2)) + (rng.random((size, 2)) < 0.2) * rng.lognormal(1.5, 0.3, (size, 2))
    return ad.AnnData(
        intensities.astype(np.float32),
        pd.DataFrame(obs, names(range(size))),
        pd.DataFrame(index=names(["Ki67", "SMA"])),
        obsm={"spatial": np.column_stack(np.divmod(spots, 400)) + 0.5},
    )


def main_job(data, **options):
    """Label, count and fit; the penalty is small, so that the fit depends on the counts."""
    td.tl.call_divisions(data, "Ki67", cluster_key="cell_type")
    td.tl.neighborhoods(data, "cell_type", **{"library_key": "image", "um_per_unit": 1, **options})
    td.tl.fit(data, ["A", "B"], penalty=1)
    return data


def growth(data):
    return td.Model.from_adata(data).growth(COMPOSITIONS)


def contents(adata):
    return {part: getattr(adata, part) for part in ("X", "obs", "var", "obsm", "obsp", "uns")}


def as_plain(table):
    """Turn categories into text, which pandas compares far faster."""
    return table.astype(dict.fromkeys(table.select_dtypes("category"), object))


def assert_same(left, right, where=""):
    """Compare nested results by value, as they should be after writing and reading."""
    if isinstance(left, ad.AnnData):
        left, right = contents(left), contents(right)
    if isinstance(left, pd.DataFrame):
        assert list(left.columns) == list(right.columns), where
        assert list(left.index) == list(right.index), where
        for name in left.columns:
            assert_same(left[name], right[name], f"{where}/{name}")
    elif isinstance(left, Mapping):
        assert set(left) == set(right), where
        for key in left:
            assert_same(left[key], right[key], f"{where}/{key}")
    elif sparse.issparse(left):
        assert (left != right).nnz == 0, where
    else:
        left, right = np.asarray(left), np.asarray(right)
        assert left.shape == right.shape, where
        known = ~np.asarray(pd.isna(left))
        np.testing.assert_array_equal(known, ~np.asarray(pd.isna(right)), where)
        np.testing.assert_array_equal(left[known].astype(object), right[known].astype(object), where)


def written_and_read(adata, folder, suffix):
    path = folder / f"data.{suffix}"
    getattr(adata, f"write_{suffix}")(path)
    return getattr(ad, f"read_{suffix}")(path)
