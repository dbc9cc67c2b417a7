"""Objects as they come."""

import anndata as ad
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
from anndata.experimental import read_lazy
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from scipy import sparse
from small_cohorts import assert_same, categorical, cells_at, growth, main_job, names, small_cohort, written_and_read

import tissuedyn as td


@pytest.fixture(scope="module")
def expected():
    return main_job(small_cohort())


def assert_same_results(adata, expected):
    assert_same(adata.obsm["neighborhood"].to_numpy(), expected.obsm["neighborhood"].to_numpy())
    assert_same(adata.obs["osdr_growth"], expected.obs["osdr_growth"])
    assert_same(growth(adata), growth(expected))


@pytest.mark.parametrize("dtype", ["float32", "int16", "uint32", "Int64", "Float32"])
@pytest.mark.parametrize("place", ["obs", "obsm"])
def test_coordinates_in_columns_of_any_kind(expected, dtype, place):
    adata = small_cohort()
    table = pd.DataFrame(2 * adata.obsm.pop("spatial"), adata.obs_names, ["x", "y"]).astype(dtype)
    adata.obs[["x", "y"]], adata.obsm["table"] = table, table
    assert_same_results(
        main_job(adata, spatial_key=("x", "y") if place == "obs" else "table", um_per_unit=0.5), expected
    )


@pytest.mark.parametrize("form", ["column", "dict", "series"])
def test_a_unit_per_image(expected, form):
    adata = small_cohort()
    adata.obs["image"] = adata.obs["image"].cat.codes.astype(float)
    adata.obs["unit"] = 2 ** -adata.obs["image"]
    adata.obsm["spatial"] /= adata.obs[["unit"]].to_numpy()
    units = adata.obs.groupby("image")["unit"].first()
    given = {"column": "unit", "dict": units.to_dict(), "series": units}[form]
    assert_same_results(main_job(adata, um_per_unit=given), expected)


def test_a_third_column_that_is_constant_in_each_image(expected):
    adata = small_cohort()
    adata.obsm["spatial"] = np.column_stack((adata.obsm["spatial"], 5 * adata.obs["image"].cat.codes))
    assert_same_results(main_job(adata), expected)


@pytest.mark.parametrize(
    "convert",
    [
        lambda codes: codes,
        lambda codes: codes.astype(float),
        lambda codes: codes.astype("Int8"),
        lambda codes: codes.astype(str).astype(object),
        lambda codes: codes.astype("string"),
        lambda codes: pd.Categorical(codes, [7, 2, 0, 1], ordered=True),
        lambda codes: codes.astype(object).where(np.arange(len(codes)) % 2 > 0, codes.astype(str)),
    ],
)
def test_labels_of_any_kind(expected, convert):
    adata = small_cohort()
    adata.obs["cell_type"] = convert(adata.obs["cell_type"].cat.codes)
    td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type")
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(adata, [0, "1"], penalty=1)
    assert_same(adata.obsm["neighborhood"][["0", "1", "2"]].to_numpy(), expected.obsm["neighborhood"].to_numpy())
    assert_same(growth(adata), growth(expected))


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_duplicate_names(expected):
    adata = small_cohort()
    adata.obs_names = names(np.arange(adata.n_obs) % 7)
    assert_same_results(main_job(adata), expected)


@pytest.mark.parametrize("uns_merge", [None, "same", "first"])
def test_joined_cohorts_must_be_counted_again(expected, uns_merge):
    adata = small_cohort()
    joined = ad.concat([main_job(adata[:1000].copy()), main_job(adata[1000:].copy())], uns_merge=uns_merge)
    with pytest.raises((KeyError, ValueError), match=r"Run tl\.neighborhoods"):
        td.tl.fit(joined, ["A", "B"])
    assert_same_results(main_job(joined), expected)


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_joined_cohorts_whose_images_share_names_are_noticed():
    joined = ad.concat([small_cohort(2), small_cohort(2, seed=1)], label="cohort")
    with pytest.warns(UserWarning, match=r"\['image_0', 'image_1'\].*now count as one"):
        main_job(joined)
    joined.obs["image"] = joined.obs["image"].astype(str) + joined.obs["cohort"].astype(str)
    assert len(main_job(joined[np.argsort(joined.X[:, 0])].copy()).uns["neighborhood"]["images"]) == 4


@pytest.mark.parametrize("tissue", ["hull", "box"])
def test_images_without_an_area_are_left_out(expected, tissue):
    line = np.arange(30)[:, None] * [3.0, 4.0 * (tissue == "hull")]
    images = categorical(["one", "two", "two", *["line"] * 30])
    slivers = cells_at([[0, 0], [1, 1], [9, 9], *line], cell_type="A", image=images, dividing=False)
    adata = ad.concat([ad.AnnData(obs=expected.obs, obsm=expected.obsm), slivers], index_unique="-")
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, tissue=tissue)
    td.tl.fit(adata, ["A", "B"], penalty=1)
    assert adata.obsm["neighborhood"].isna().all(axis=1).tolist() == [False] * expected.n_obs + [True] * 33
    assert_same(growth(adata), growth(main_job(small_cohort(), tissue=tissue)))
    assert td.sim.tissue(adata, n_steps=1, rng=0).obs["image"].nunique() == 8


STEPS = {
    "call_divisions": lambda data: td.tl.call_divisions(data, "SMA", cluster_key="cell_type"),
    "call_states": lambda data: td.tl.call_states(data, "SMA", "A", cluster_key="cell_type"),
    "neighborhoods": lambda data: td.tl.neighborhoods(data, None, library_key="image", um_per_unit=2),
    "fit": lambda data: td.tl.fit(data, ["B", "C"], penalty=1),
    "fixed_points": td.tl.fixed_points,
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_view_takes_results_and_leaves_its_parent_alone(expected, step):
    parent = expected.copy()
    view, copy = parent[::2], parent[::2].copy()
    with pytest.warns(ad.ImplicitModificationWarning):
        step(view)
    step(copy)
    assert_same(view, copy)
    assert_same(parent, expected)


def test_types_can_be_named_by_the_floats_that_the_column_holds():
    adata = small_cohort()
    adata.obs["cell_type"] = adata.obs["cell_type"].cat.codes.astype(float)
    td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type")
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(adata, adata.obs["cell_type"].unique(), penalty=1)
    assert sorted(adata.uns["osdr"]["summary"].index) == ["0", "1", "2"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("source", ["dask", "backed", "h5ad", "zarr"])
def test_data_on_disk_or_in_dask(tmp_path, tmp_path_factory, expected, form, source):
    adata = small_cohort()
    adata.X = form(adata.X)
    both = td.tl.call_divisions(adata, ["SMA", "Ki67"], cluster_key=None, copy=True).obs["dividing"]
    adata.write_h5ad(tmp_path / "data.h5ad")
    with h5py.File(tmp_path / "data.h5ad") as file:
        if source == "dask":
            adata.X = da.from_array(adata.X, chunks=(500, -1), asarray=False)
        elif source == "backed":
            adata = ad.read_h5ad(tmp_path / "data.h5ad", backed="r")
        elif source == "zarr":
            adata.write_zarr(tmp_path / "data.zarr")
            adata = read_lazy(tmp_path / "data.zarr")
        else:
            adata = read_lazy(file)
        td.tl.call_divisions(adata, ["SMA", "Ki67"], cluster_key=None, key_added="both")
        done = main_job(adata).to_memory()
    assert_same(done.obs["both"], both)
    assert_same_results(written_and_read(done, tmp_path_factory.mktemp("done"), "h5ad"), expected)


def test_a_subset_of_a_backed_object_needs_a_copy(tmp_path):
    small_cohort().write_h5ad(tmp_path / "data.h5ad")
    backed = ad.read_h5ad(tmp_path / "data.h5ad", backed="r")
    with pytest.raises(ValueError, match="copy=True"):
        td.tl.call_divisions(backed[:500], "Ki67", cluster_key="cell_type")
    copy = td.tl.call_divisions(backed[:500], "Ki67", cluster_key="cell_type", copy=True)
    assert_same(copy, td.tl.call_divisions(small_cohort()[:500], "Ki67", cluster_key="cell_type", copy=True))
    backed.file.close()


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
def test_a_subset_of_a_lazy_object(tmp_path):
    small_cohort().write_zarr(tmp_path / "data.zarr")
    lazy = read_lazy(tmp_path / "data.zarr")
    assert_same_results(main_job(lazy[::2]).to_memory(), main_job(small_cohort()[::2].copy()))
    assert_same(lazy.to_memory().obs, small_cohort().obs)
    assert not lazy.uns


def test_only_the_columns_that_the_job_needs_are_read(tmp_path, expected):
    adata = small_cohort()
    adata.obs["unused"], adata.obsm["unused"], adata.layers["unused"] = 1.0, np.ones((adata.n_obs, 2)), adata.X
    adata.write_zarr(tmp_path / "data.zarr")
    chunks = [path for part in tmp_path.glob("*/*/unused") for path in part.rglob("0*") if path.is_file()]
    assert len(chunks) >= 3
    for chunk in chunks:
        chunk.write_bytes(b"unreadable")
    assert_same(growth(main_job(read_lazy(tmp_path / "data.zarr"))), growth(expected))


TRICKY = [
    *("CD4+ T/NK", "$\\alpha$", "$", "γδ T", " ", "", ".", "..", "a\\b", "%2F", "%", "two\nlines", "nan", "None"),
    *("_index", "__categories", "zarr.json", ".zattrs", "cell", "stability", "supported", "time", "A: on", "A^2", "1"),
]  # fmt: skip
label = st.sampled_from(TRICKY) | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=4)
three = st.lists(label, min_size=3, max_size=3, unique=True) | st.just([3, -1, 20]) | st.just([0.5, 1.5, 2.5])


@settings(max_examples=1, deadline=None, derandomize=True, database=None, phases=[Phase.explicit, Phase.generate])
@given(types=three, images=three, states=st.tuples(label, label), missing=st.sampled_from([None, "cell_type", "image"]))
@example(["cell", "_index", ""], ["", "a/b", "."], ("", "/"), None)
@example(["stability", "zarr.json", "CD4+ T/NK"], ["nan", "None", "1"], ("-", "+"), "cell_type")
@example(["to_memory", "to_memory: on", "compute"], [1, 2, 3], ("on", "off"), None)
def test_errors_change_nothing_and_successes_can_be_saved(tmp_path_factory, types, images, states, missing):
    adata = small_cohort(n_images=3)
    adata.obs_names.name = "cell"
    for key, labels in (("cell_type", types), ("image", images)):
        codes = adata.obs[key].cat.codes.where((np.arange(adata.n_obs) > 5) | (key != missing), -1)
        adata.obs[key] = pd.Categorical.from_codes(codes, names(labels) if isinstance(labels[0], str) else labels)
    steps = [
        lambda: td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type"),
        lambda: td.tl.call_states(adata, "SMA", types[0], cluster_key="cell_type", names=states),
        lambda: td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1),
        lambda: td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, state_key="state"),
        lambda: td.tl.fit(adata, types[:2], covariates=types[2:], degree=1, penalty=1),
        lambda: td.tl.fixed_points(adata),
    ]
    for step in steps:
        before = adata.copy()
        try:
            step()
        except (KeyError, ValueError):
            assert_same(adata, before)
    assert ("fixed_points" in adata.uns.get("osdr", {})) == (missing != "image")
    for suffix in ("h5ad", "zarr"):
        read = written_and_read(adata, tmp_path_factory.mktemp("awkward"), suffix)
        assert_same(read, adata)
        if "osdr" in adata.uns:
            assert td.Model.from_adata(read).cell_types == td.Model.from_adata(adata).cell_types
            assert_same(growth(read), growth(adata))


@pytest.mark.filterwarnings("ignore::anndata.OldFormatWarning")
class TestRealFiles:
    @staticmethod
    def run(adata, marker, cluster_key, cell_types, *, noise="auto", **options):
        td.tl.call_divisions(adata, marker, cluster_key=cluster_key, noise=noise)
        td.tl.neighborhoods(adata, cluster_key, um_per_unit=1, **options)
        td.tl.fit(adata, cell_types)
        td.tl.fixed_points(adata)
        assert np.isfinite(td.sim.ode(adata, n_steps=100).X).all()
        return adata.uns["osdr"]["summary"]["status"]

    def test_squidpys_example(self, data_folder):
        adata, types = ad.read_h5ad(data_folder / "containers/squidpy_imc.h5ad"), ["apoptotic tumor cell"]
        with pytest.raises(KeyError, match="Did you mean '1441101Er168Di Ki67'"):
            self.run(adata, "Ki67", "cell type", types, library_key=None)
        with pytest.warns(UserWarning, match=r"\['proliferative tumor cell'\] merely encode"):
            status = self.run(adata, "1441101Er168Di Ki67", "cell type", types, library_key=None)
        assert status.str.contains("tiles").all()
        assert adata.obs["dividing"][adata.obs["cell type"] == "proliferative tumor cell"].mean() > 0.4

    @pytest.mark.filterwarnings("ignore:The cell types ..Tumor CD30. KI67... merely encode")
    def test_scimaps_example(self, data_folder):
        job = ad.read_h5ad(data_folder / "containers/scimap.h5ad"), "KI67", "phenotype", ["ASMA+ cells"]
        with pytest.raises(ValueError, match=r"looks transformed.*noise="):
            td.tl.call_divisions(job[0], "KI67", cluster_key="phenotype", use_raw=False)
        with pytest.raises(KeyError, match=r"spatial_key.*X_position"):
            self.run(*job, library_key="ImageId", noise=0.5)
        status = self.run(*job, library_key="ImageId", noise=0.5, spatial_key=["X_position", "Y_position"])
        assert status.str.contains("tiles").all()

    @pytest.mark.parametrize(
        ("file", "marker"),
        [("qindex_breast_ki67_if.h5ad", "Ki67"), ("tornaas_hnscc_imc_3img.h5ad", "Cell_20_168Er_Ki67")],
    )
    def test_cohorts_without_types(self, data_folder, file, marker):
        adata = ad.read_h5ad(data_folder / file)
        status = self.run(adata, marker, None, None, library_key="image_id")
        assert status["all"].removesuffix("; tiles stand in for patients") == "no neighbourhood effect shown"
        assert adata.obs["osdr_division"].mean() == pytest.approx(adata.obs["dividing"].mean(), rel=0.01)
