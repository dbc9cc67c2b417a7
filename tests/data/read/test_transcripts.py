"""Transcript counts, with their negative probes and depths as each platform stores them."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from planted_markers import f1
from scipy import sparse
from small_cohorts import names

import tissuedyn as td


def synthetic_counts(probe="NegPrb{:02}", stray=0.08):
    """Cells whose depths differ tenfold, of which 8% cycle. SILENT is a gene that nothing expresses."""
    rng = np.random.default_rng(0)
    depth, cycling = rng.lognormal(0, 0.6, 6_000), rng.random(6_000) < 0.08
    rates = np.tile(np.concatenate([np.full(22, stray), rng.uniform(0.1, 3, 100)]), (len(depth), 1))
    rates[:, 0] += 8 * cycling
    genes = ["MKI67", "SILENT", *map(probe.format, range(20)), *map("gene_{}".format, range(100))]
    counts = sparse.csr_matrix(rng.poisson(rates * depth[:, None]), dtype=np.float32)
    obs = pd.DataFrame({"cycling": cycling, "size": depth}, names(range(len(depth))))
    return ad.AnnData(counts, obs, pd.DataFrame(index=names(genes)))


def call(adata, marker, **options):
    td.tl.call_divisions(adata, marker, cluster_key=None, **options)
    return adata.obs["dividing"].to_numpy()


@pytest.mark.parametrize("probe", ["NegPrb{:02}", "Negative{}", "NegControlProbe_{:05}", "Blank-{}"])
def test_a_silent_gene_is_called_in_almost_no_cells(probe):
    adata = synthetic_counts(probe)
    assert call(adata, "SILENT").mean() < 0.01 < 0.07 < call(adata, "SILENT", noise=0).mean()
    assert f1(call(adata, "MKI67"), adata.obs["cycling"]) > 0.85


@pytest.mark.parametrize("platform", ["Xenium", "MERSCOPE"])
def test_probes_that_a_reader_has_moved_out_of_the_table(platform):
    adata = synthetic_counts()
    probes = adata[:, 2:22].to_df()
    if platform == "Xenium":
        adata.obs["control_probe_counts"], adata.obs["total_counts"] = probes.sum(axis=1), np.ravel(adata.X.sum(axis=1))
    else:
        adata.obsm["blank"] = probes
    assert call(adata[:, :2].copy(), "SILENT").mean() < 0.01


def test_shallow_cells_are_not_missed_for_their_depth():
    adata = synthetic_counts("other_{}")  # as from Visium HD, which has no probes
    deep, shallow = (adata.obs.query(f"cycling and size {side}").index for side in ("> 1.5", "< 0.7"))

    def gap(**options):
        called = pd.Series(call(adata, "MKI67", **options), adata.obs_names)
        return called[deep].mean() - called[shallow].mean()

    assert gap() < 0.15 < 0.4 < gap(noise=0)


def test_a_table_on_disk_gives_the_same_labels(tmp_path):
    adata = synthetic_counts()
    adata.write_h5ad(tmp_path / "counts.h5ad")
    backed = ad.read_h5ad(tmp_path / "counts.h5ad", backed="r")
    np.testing.assert_array_equal(call(backed, "MKI67"), call(adata, "MKI67"))
    backed.file.close()


def test_normalised_counts_are_refused_unless_raw_has_them():
    adata = synthetic_counts()
    expected, adata.raw = call(adata.copy(), "MKI67"), adata.copy()
    adata.X, adata.uns["log1p"] = adata.X.log1p(), {"base": None}
    np.testing.assert_array_equal(call(adata, "MKI67"), expected)
    np.testing.assert_array_equal(call(adata[:, 2:].copy(), "MKI67"), expected)
    with pytest.raises(ValueError, match=r"negative probes.*layer="):
        call(adata, "MKI67", use_raw=False)
    with pytest.raises(KeyError, match="use_raw=True"):
        call(adata, "MKI67", layer="raw")


def test_cosmx_probes_are_called_in_almost_no_cells(data_folder):
    table = pd.read_csv(data_folder / "exports/cosmx/exprMat_file.csv.gz").query("cell_ID > 0").iloc[:, 2:]
    adata = ad.AnnData(table.set_axis(names(table.index)).astype(float))
    worst = max(call(adata, probe).mean() for probe in table.filter(like="NegPrb"))
    assert worst < 0.01
    assert call(adata, "MKI67").mean() > 2 * worst
