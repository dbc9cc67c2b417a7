import hashlib
import os
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import anndata as ad
import numpy as np
import pandas as pd
import pooch
import pytest
from synthetic_files import write_danenberg, write_moldoveanu, write_wang

from tissuedyn._core.labels.background import background_of
from tissuedyn.datasets import (
    _danenberg,
    _moldoveanu,
    _preparation,
    _tables,
    _wang,
    danenberg2022,
    moldoveanu2022,
    wang2023,
)

DATA = os.environ.get("TISSUEDYN_DATA")
CELLS, CLINICAL = "MBTMEIMCPublic/SingleCells.csv", "MBTMEIMCPublic/IMCClinical.csv"
DERIVED = "NTPublic/data/derived"
POSITION = ["Location_Center_X", "Location_Center_Y"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """One folder with the synthetic files of all three cohorts."""
    folder = tmp_path_factory.mktemp("synthetic")
    write_danenberg(folder, n_patients=4, cells_per_image=200)
    write_wang(folder, n_patients=4, cells_per_image=80)
    return write_moldoveanu(folder)


@pytest.fixture
def folder(files, tmp_path):
    """A copy of the files that a test may change."""
    return shutil.copytree(files, tmp_path / "copy")


@pytest.fixture(scope="module")
def archive(files, tmp_path_factory):
    return Path(shutil.make_archive(tmp_path_factory.mktemp("zip") / "cohort", "zip", files.parent, files.name))


@pytest.fixture(scope="module")
def danenberg(files):
    return danenberg2022(files, survival=files / "survival.tsv")


@pytest.fixture(scope="module")
def wang(files):
    return wang2023(files)


@pytest.fixture
def server(files, archive, tmp_path, monkeypatch):
    """Serve the synthetic files on loopback, and point the loaders at them and at an empty cache."""
    content = {file.name: file.read_bytes() for file in [*files.glob("*.?sv"), archive]}
    state = SimpleNamespace(requests=[], fault=None, cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            body = content[self.path[1:]]
            self.send_response(404 if state.fault == "absent" else 200)
            self.send_header("Content-Length", "0" if state.fault == "absent" else str(len(body)))
            self.end_headers()
            self.wfile.write({None: body, "changed": body[::-1], "cut": body[:20], "absent": b""}[state.fault])

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        url = f"http://127.0.0.1:{http.server_port}"
        names = ["file_manifest.tsv", "samples.tsv", "0.csv", "1.csv"]
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("TISSUEDYN_DATA", str(state.cache))
        monkeypatch.setattr(_moldoveanu, "URL", url)
        monkeypatch.setattr(_moldoveanu, "SHA256", {name: hashlib.sha256(content[name]).hexdigest() for name in names})
        monkeypatch.setattr(_danenberg, "URL", f"{url}/{archive.name}")
        monkeypatch.setattr(_danenberg, "CHECKSUM", f"md5:{hashlib.md5(content[archive.name]).hexdigest()}")
        thread = threading.Thread(target=http.serve_forever, args=[0.01])
        thread.start()
        yield state
        http.shutdown()
        thread.join()


@contextmanager
def editing(file):
    table = pd.read_csv(file, dtype=object)
    yield table
    table.to_csv(file, index=False)


def assert_same(left, right):
    np.testing.assert_array_equal(left.X, right.X)
    np.testing.assert_array_equal(left.obsm["spatial"], right.obsm["spatial"])
    assert left.var_names.tolist() == right.var_names.tolist()
    assert left.obs.to_csv() == right.obs.to_csv()


def brute_force_reassign(labels, values, sources):
    labels = np.array(labels, dtype=object)
    for source in sources:
        means = {name: values[labels == name].mean(axis=0) for name in set(labels) - set(sources)}
        for cell in np.flatnonzero(labels == source):
            scores = {name: np.corrcoef(values[cell], mean)[0, 1] for name, mean in means.items()}
            labels[cell] = max(scores, key=scores.get)
    return labels


def brute_force_cutoffs(values, groups, noise):
    return values.groupby(groups).apply(lambda x: noise + 0.5 * x[x > noise].std(ddof=0)).fillna(np.inf)


def type_of(cohort):
    return {phenotype: name for name, phenotypes in cohort.TYPES.items() for phenotype in phenotypes}


def phenotypes_with(adata, column, value):
    return set(adata.obs["phenotype"][adata.obs[column] == value])


def test_danenberg_follows_the_papers_steps(files, danenberg):
    raw = pd.read_csv(files / CELLS)
    markers = raw.loc[:, "Histone H3":"DNA2"]
    lineage = markers.drop(columns=["Ki-67", "c-Caspase3", "DNA1", "DNA2"]).to_numpy()
    assert (raw["cellPhenotype"] == "Ki67^{+}").sum() > 10
    raw["phenotype"] = brute_force_reassign(raw["cellPhenotype"], lineage, ["Ki67^{+}"])
    raw["cell_type"] = raw["phenotype"].map(type_of(_danenberg))
    raw = raw.dropna()
    cutoffs = brute_force_cutoffs(raw["Ki-67"], raw["cell_type"], 0.5)
    pd1_cutoff = brute_force_cutoffs(raw["PD-1"], raw["cell_type"], background_of(raw["PD-1"].to_numpy()).noise)["T"]
    raw = raw[raw["metabric_id"] != "MB-0340"]

    obs = danenberg.obs
    np.testing.assert_array_equal(danenberg.X, markers.loc[raw.index])
    np.testing.assert_array_equal(danenberg.obsm["spatial"], raw[POSITION])
    np.testing.assert_allclose(danenberg.uns["ki67_cutoffs"]["cutoff"][cutoffs.index], cutoffs)
    assert obs["phenotype"].tolist() == raw["phenotype"].tolist()
    assert obs["cell_type"].tolist() == raw["cell_type"].tolist()
    assert obs["image"].tolist() == raw["ImageNumber"].astype(str).tolist()
    assert obs["patient"].cat.categories.tolist() == ["MB-1000", "MB-1001", "MB-1002", "MB-1003"]
    assert obs["dividing"].tolist() == (raw["Ki-67"] > raw["cell_type"].map(cutoffs)).tolist()
    assert (obs["t_state"] == "PD1+").tolist() == ((raw["cell_type"] == "T") & (raw["PD-1"] > pd1_cutoff)).tolist()
    assert phenotypes_with(danenberg, "fibroblast_state", "CAF") == {"Myofibroblasts", "Myofibroblasts PDPN^{+}"}
    assert phenotypes_with(danenberg, "t_subtype", "CD8") == {"CD8^{+} T cells"}


def test_wang_follows_the_papers_steps(files, wang):
    raw = pd.read_csv(files / DERIVED / "cells.csv")
    lineage = raw.loc[:, "H3":"CA9"].drop(columns=["CA9", "PD-L1 (SP142)", "PD-L1 (73-10)", "Ki67"]).to_numpy()
    raw["Label"] = brute_force_reassign(raw["Label"], lineage, ["CA9^+", "PD-L1^+IDO^+APCs", "PD-L1^+APCs"])
    raw = raw[raw["Label"].isin(type_of(_wang))]
    cutoffs = brute_force_cutoffs(raw["Ki67"], raw["Label"], 0.0002)
    raw = raw[raw["ImageNumber"] != 64].merge(pd.read_csv(files / DERIVED / "clinical.csv"), how="left")

    np.testing.assert_array_equal(wang.X, raw.loc[:, "H3":"CA9"])
    np.testing.assert_array_equal(wang.obsm["spatial"], raw[POSITION])
    np.testing.assert_allclose(wang.uns["ki67_cutoffs"]["cutoff"][cutoffs.index], cutoffs)
    ours = wang.obs[["phenotype", "patient", "phase", "arm", "response"]]
    assert ours.to_numpy().tolist() == raw[["Label", "PatientID", "BiopsyPhase", "Arm", "pCR"]].to_numpy().tolist()
    assert wang.obs["dividing"].tolist() == (raw["Ki67"] > raw["Label"].map(cutoffs)).tolist()
    assert phenotypes_with(wang, "t_state", "PD1+") == {"CD4^+PD1^+T", "CD8^+PD1^+T_{Ex}"}
    assert phenotypes_with(wang, "t_subtype", "CD4") == {"CD4^+TCF1^+T", "CD4^+PD1^+T"}
    assert phenotypes_with(wang, "fibroblast_state", "CAF") == {"Myofibroblasts", "PDPN^+Stromal"}


@pytest.mark.parametrize("cohort", ["danenberg", "wang"])
def test_only_types_with_states_have_them(cohort, request):
    obs = request.getfixturevalue(cohort).obs
    for column, cell_type in [("t_subtype", "T"), ("t_state", "T"), ("fibroblast_state", "Fibroblast")]:
        assert obs[column].notna().equals(obs["cell_type"] == cell_type)
        assert obs[column].nunique() == 2


def test_reassignment_of_pure_noise_equals_brute_force():
    # Without structure, every slip in centring, scaling or order changes some cell's nearest phenotype.
    rng = np.random.default_rng(0)
    labels, values = rng.choice(list("abcdxy"), 200), rng.lognormal(size=(200, 6))
    result = _preparation.reassign(pd.Series(labels, dtype="category"), pd.DataFrame(values), ["y", "x"])
    assert result.tolist() == brute_force_reassign(labels, values, ["y", "x"]).tolist()
    assert result.tolist() != brute_force_reassign(labels, values, ["x", "y"]).tolist()


def test_flat_profiles_correlate_with_nothing():
    labels = pd.Series(["flat", "a", "x", "x"], dtype="category")
    values = pd.DataFrame([[1.0, 1, 1], [1, 2, 3], [3, 2, 1], [0, 0, 0]])
    assert _preparation.reassign(labels, values, ["x"]).cat.codes.tolist() == [1, 0, 0, -1]


def test_clinical_values_reach_their_patients(files, danenberg):
    patients = danenberg.obs["patient"].tolist()
    clinical = pd.read_csv(files / CLINICAL, index_col="metabric_id").loc[patients]
    survival = pd.read_csv(files / "survival.tsv", sep="\t", index_col="Patient ID").loc[patients]
    assert set(clinical) <= set(danenberg.obs)
    for name in ["yearsToStatus", "DeathBreast", "PAM50"]:
        assert danenberg.obs[name].tolist() == clinical[name].tolist()
    assert danenberg.obs["os_months"].tolist() == survival["Overall Survival (Months)"].tolist()
    assert danenberg.obs["os_event"].tolist() == (survival["Overall Survival Status"] == "1:DECEASED").tolist()


def test_survival_from_cbioportals_archive(files, tmp_path):
    (tmp_path / "patients.txt").write_text(
        "#Patient Identifier\tOverall Survival (Months)\tOverall Survival Status\n#STRING\tNUMBER\tSTRING\n#1\t1\t1\n"
        "PATIENT_ID\tOS_MONTHS\tOS_STATUS\nMB-1002\t7.5\t0:LIVING\nmb-1000\t12\t1:DECEASED\nMB-1001\t\t\n"
    )
    obs = danenberg2022(files, survival=tmp_path / "patients.txt").obs.drop_duplicates("patient")
    np.testing.assert_array_equal(obs[["os_months", "os_event"]], [[12, 1], [np.nan] * 2, [7.5, 0], [np.nan] * 2])


@pytest.mark.filterwarnings("ignore:Writing zarr v2 data")
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
@pytest.mark.parametrize("load", [danenberg2022, wang2023, moldoveanu2022])
def test_results_can_be_stored(load, suffix, files, tmp_path):
    adata, file = load(files), tmp_path / f"cohort.{suffix}"
    getattr(adata, f"write_{suffix}")(file)
    stored = getattr(ad, f"read_{suffix}")(file)
    assert_same(stored, adata)
    assert {key: table.to_dict() for key, table in stored.uns.items()} == {
        key: table.to_dict() for key, table in adata.uns.items()
    }


@pytest.mark.parametrize(
    "save",
    [
        lambda table: table.to_csv(sep=";", decimal=",", index=False),
        lambda table: table.to_csv(sep="\t", lineterminator="\r\n"),
        lambda table: "\ufeff" + table.iloc[:, ::-1].to_csv(index=False, quoting=1),
        lambda table: table.to_csv(index=False).lower().replace(",", " , "),
        lambda table: 'The "NeoTRIP cohort,,\n\n' + table.to_csv(index=False).replace("\n", "\n\n,,,\n  \n"),
    ],
    ids=["semicolons", "tabs and row numbers", "BOM, quotes, order", "case and spaces", "title and empty rows"],
)
def test_tables_as_users_save_them(save, folder, wang):
    for file in (folder / DERIVED).iterdir():
        file.write_bytes(save(pd.read_csv(file)).encode())
    adata = wang2023(folder)
    adata.obs["patient"] = adata.obs["patient"].str.upper()
    assert_same(adata, wang)


def test_spellings_of_one_value_are_merged(tmp_path):
    (tmp_path / "table.csv").write_text("grade,group\n1.0,Luminal\u00a0A\n1,luminal a \n", encoding="utf-8")
    table = _tables.read_table(tmp_path / "table.csv", {"group": str, "grade": ["0", "1"]})
    assert table.to_numpy().tolist() == [["Luminal A", "1"], ["Luminal A", "1"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", r"lacks the columns \['id', 'x'\]"),
        (b"unused,id,x\n", "no rows"),
        (b"unused,id,x\n\n,,\n", "no rows"),
        (b"id,x,X\na,1,2\n", r"\['x'\] more than once"),
        (b"id,x\na,1\n\nb\n", "line 4: 'x' has no value"),
        (b"id,x\na,1,5\n", "line 2: 3 fields"),
        (b"title\nid;x\na;1,234\n", "line 3: 'x' is '1,234'.*thousands"),
        (b"id;x\na;1,5\nb;1.234\n", "line 3: 'x' is '1.234'"),
        (b"id,x\na,inf\n", "line 2: 'x' is infinite"),
        (b'id,x\n"a,1\n', "not a well-formed table"),
        ("id,x\na,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_tables_name_the_cause(content, message, tmp_path):
    (tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        _tables.read_table(tmp_path / "table.csv", {"id": str, "x": float})


@pytest.mark.parametrize(
    ("load", "name", "column"),
    [
        (danenberg2022, CELLS, "Ki-67"),
        (danenberg2022, CLINICAL, "PAM50"),
        (wang2023, f"{DERIVED}/cells.csv", "Label"),
        (moldoveanu2022, "1.csv", "CD3 Intensity"),
    ],
)
def test_missing_column(load, name, column, folder):
    with editing(folder / name) as table:
        del table[column]
    with pytest.raises(ValueError, match=rf"{Path(name).name} lacks the columns \['{column}'\]"):
        load(folder)


@pytest.mark.parametrize(
    ("load", "name", "column", "rows", "value", "message"),
    [
        (danenberg2022, CELLS, "cellPhenotype", 3, "Neurons", "line 5: unknown cellPhenotype 'Neurons'.*'B cells'"),
        (danenberg2022, CELLS, "cellPhenotype", slice(None), "Basal", "No cell is left"),
        (wang2023, f"{DERIVED}/cells.csv", "Label", 3, "Neurons", "line 5: unknown Label 'Neurons'.*'M2 Mac'"),
        (wang2023, f"{DERIVED}/clinical.csv", "pCR", 0, "RD", r"lines \[2, 3, 4\]: 'NT000' has conflicting"),
        (wang2023, f"{DERIVED}/cells.csv", "PatientID", slice(None), "P1", "No PatientID in .* matches"),
    ],
)
def test_bad_values(load, name, column, rows, value, message, folder):
    with editing(folder / name) as table:
        table.loc[rows, column] = value
    with pytest.raises(ValueError, match=message):
        load(folder)


def test_sample_without_a_patient(folder):
    file = folder / "samples.tsv"
    file.write_text(file.read_text().replace("sample_1", "another"))
    with pytest.raises(ValueError, match=r"no row for the samples \['sample_1'\]"):
        moldoveanu2022(folder)


def test_any_level_of_the_archive_can_be_named(files, archive, wang):
    for path in [archive, files / "NTPublic", str(files / DERIVED)]:
        assert_same(wang2023(path), wang)


def test_bad_paths(folder):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        wang2023(folder / "nowhere")
    with pytest.raises(FileNotFoundError, match=r"no cells\.csv in"):
        wang2023(folder / "MBTMEIMCPublic")
    with pytest.raises(ValueError, match=r"cannot be read as a zip archive.*Pass the folder"):
        danenberg2022(folder / CELLS)
    shutil.copytree(folder / "NTPublic", folder / "backup/NTPublic")
    with pytest.raises(ValueError, match="more than once"):
        wang2023(folder)


@pytest.mark.parametrize("load", [moldoveanu2022, danenberg2022])
def test_download_is_cached_and_repaired(load, server, files):
    expected = load(files)
    assert_same(load(), expected)
    cached = list((server.cache / load.__name__).iterdir())
    load()
    assert len(server.requests) == len(cached) > 0
    cached[0].write_text("damaged")
    assert_same(load(), expected)
    assert len(server.requests) == len(cached) + 1


@pytest.mark.parametrize("load", [moldoveanu2022, danenberg2022])
@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [("changed", ValueError, "checksum"), ("cut", ConnectionError, "failed"), ("absent", ConnectionError, "404")],
)
def test_bad_download_leaves_no_cache(load, fault, error, message, server):
    server.fault = fault
    with pytest.raises(error, match=rf"{message}.*{load.__name__}\(path\)"):
        load()
    assert not list((server.cache / load.__name__).iterdir())


def test_cache_defaults_to_the_systems(server, tmp_path, monkeypatch):
    monkeypatch.delenv("TISSUEDYN_DATA")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / name)
    moldoveanu2022()
    assert (tmp_path / "tissuedyn/moldoveanu2022/0.csv").is_file()


def test_unwritable_cache(server):
    server.cache.write_text("a file where the folder should be")
    with pytest.raises(OSError, match="Set TISSUEDYN_DATA to a writable folder"):
        moldoveanu2022()


@pytest.mark.skipif(not DATA, reason="TISSUEDYN_DATA is unset")
def test_real_melanoma_cohort():
    adata = moldoveanu2022()
    assert adata.shape == (112_497, 35)
    assert adata.X.dtype == np.float64
    assert adata.obs["cell_type"].value_counts().to_dict() == {
        "B": 4795,
        "Endothelial": 3382,
        "Macrophage": 8990,
        "Stroma": 25798,
        "T": 10596,
        "Tumor": 58936,
    }
    assert (adata.obs.dtypes == "category").all()
    patients = adata.obs.drop_duplicates("image").set_index("patient")
    assert patients["response"].value_counts().to_dict() == {"Non-responder": 16, "Responder": 14}
    assert patients.loc["Mold_subject_04RD", ["response", "treatment"]].tolist() == ["Responder", "anti-PD1"]
    np.testing.assert_allclose(adata.obsm["spatial"][0], [714.148148, 4.629630])
    assert adata[0, "MKI67"].X.item() == 1.4
