"""Synthetic tables as users save them give the same cells as a clean one, or a message that names the cause."""

import csv
import gzip
import io
import zipfile

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import tissuedyn as td
from tissuedyn._data.read.headers import find_column

X, Y = "Centroid X µm", "Centroid Y µm"
LABELS = ["<script>", "=SUM(A1)", "$x$", "NA", "None", 'a, "b"; c']


def synthetic(n=12, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(0, 300, (n, 3)).round(4), columns=[X, Y, "Ki67"])
    table.loc[1, "Ki67"] = np.nan
    return table.assign(Class=np.resize(LABELS, n), patient=np.resize(["007", "7"], n), id=np.arange(n))


def assert_same(adata, table):
    np.testing.assert_array_equal(adata.obsm["spatial"], table[[X, Y]])
    assert adata.obs.columns.tolist() == ["Ki67", "Class", "patient", "id"]
    np.testing.assert_array_equal(adata.obs["Ki67"], table["Ki67"])
    for name in ("Class", "patient", "id"):
        assert adata.obs[name].tolist() == table[name].tolist()


@pytest.fixture
def save(tmp_path):
    def save(content, name="cells.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("seed", range(24))
def test_any_way_of_saving_gives_the_same_cells(seed, save):
    rng = np.random.default_rng(seed)

    def one_of(*options):
        return options[rng.integers(len(options))]

    table = synthetic(one_of(12, 1500), seed)  # long columns take a faster path
    separator, end = one_of(*",;\t|"), one_of("\n", "\r\n", "\r")
    text = table.to_csv(
        sep=separator,
        decimal=one_of(*".,"),
        na_rep=one_of("", "#N/A", "NA", "NaN"),
        index=one_of(True, False),
        quoting=one_of(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        lineterminator="\n",
    )
    lines = text.splitlines()
    lines.insert(rng.integers(1, 12), one_of("", "  ", separator * 5))
    lines = one_of([], ["Cells, by x; 2024", ""], [f"sep={separator}"]) + lines
    content = end.join(lines).encode(one_of("utf-8", "utf-8-sig"))
    assert_same(td.read_table(save(one_of(bytes, gzip.compress)(content))), table)


def test_a_dataframe_and_parquet(tmp_path):
    table = synthetic().set_index("id", drop=False)
    assert_same(adata := td.read_table(table), table)
    adata.obs.loc["0", "Ki67"] = -1
    pd.testing.assert_frame_equal(table, synthetic().set_index("id", drop=False))
    synthetic().to_parquet(tmp_path / "cells.parquet")
    assert_same(td.read_table(tmp_path / "cells.parquet"), table)


def workbook(path, sheets, dimension="A1:F20"):
    """Write the least that makes a workbook, with each table below a title."""

    def field(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value.replace("<", "&lt;")}</t></is></c>'
        return '<c t="e"><v>#N/A</v></c>' if np.isnan(value) else f"<c><v>{value}</v></c>"

    with zipfile.ZipFile(path, "w") as archive:
        for name, table in sheets.items():
            rows = [["A title"], table.columns, *table.to_numpy()]
            body = "".join(f"<row>{''.join(map(field, row))}</row>" for row in rows)
            sheet = f'<worksheet><dimension ref="{dimension}"/><sheetData>{body}</sheetData></worksheet>'
            archive.writestr(f"xl/worksheets/{name}.xml", sheet)
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        links = "".join(f'<Relationship Id="{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>' for n in sheets)
        book = f'<Relationship Id="book" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        names = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr("_rels/.rels", f"<Relationships>{book}</Relationships>")
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>')
    return path


def test_excel(tmp_path):
    path, table = tmp_path / "cells.xlsx", synthetic()
    assert_same(td.read_table(workbook(path, {"Notes": table[["id"]], "Cells": table})), table)
    with pytest.raises(ValueError, match=r"'One', 'Two'.*sheet="):
        td.read_table(workbook(path, {"One": synthetic(seed=1), "Two": table}))
    assert_same(td.read_table(path, sheet="two"), table)
    with pytest.raises(ValueError, match="XFD1048576, past the limit"):
        td.read_table(workbook(path, {"Cells": table}, "A1:XFD1048576"))


@pytest.mark.parametrize(
    "content",
    [
        "centroid-0,centroid-1\n2,1",
        "XMin,XMax,YMin,YMax\n0,2,1,3",
        "XMin,XMax,YMin,YMax, X ,y\n0,0,0,0,1,2",
        "Centroid X px,Centroid Y px,CENTROID X \u039cM,Centroid Y \u03bcm\n5,6,1,2",
        f"{X};{Y}\n1;2".encode("cp1252"),
        f"{X},{Y}\n1,2".encode().decode("cp1252"),
        "Location_Center_X Location_Center_Y\n1 2",
        "fov,cell_ID,CenterX_local_px,CenterY_local_px,CenterX_global_px,CenterY_global_px\n1,0,0,0,0,0\n1,1,5,6,1,2",
        'x\ty\n"first"\t1\t2',
        "x,y\n1,2,",
    ],
)
def test_known_positions(content, save):
    assert td.read_table(save(content)).obsm["spatial"].tolist() == [[1, 2]]


@pytest.mark.parametrize(
    "labels", [["1.1", "1.10"], ["12345678901234567890", "12345678901234567891"], ["1E5", "2E3"], ["NA"], ["1", "None"]]
)
def test_labels_that_look_like_numbers_stay_text(labels, save):
    adata = td.read_table(save("x,y,label\n" + "".join(f"1.5,2,{label}\n" for label in labels * 2)))
    assert adata.obs["label"].tolist() == labels * 2


def test_percent_signs_thousands_and_booleans(save):
    path = save("x;y;share;flag\n1.234,5;1 000,5;0,17 %;TRUE\n2,5;−3;#DIV/0!;false")
    adata = td.read_table(path, markers="SHARE ")
    assert adata.obsm["spatial"].tolist() == [[1234.5, 1000.5], [2.5, -3]]
    np.testing.assert_array_equal(adata.to_df()["share"], [0.17, np.nan])
    assert adata.obs["flag"].tolist() == [True, False]


def test_an_ambiguous_mark_is_asked_for(save):
    path = save("x;y;Ki67\n1;2;1,234")
    with pytest.raises(ValueError, match=r"row 2: 'Ki67' is '1,234'.*decimal="):
        td.read_table(path)
    assert [td.read_table(path, decimal=mark).obs["Ki67"].item() for mark in ",."] == [1.234, 1234]


@pytest.mark.parametrize(
    ("row", "message"),
    [("3,,4", "1 row without a position"), ("id,x,y", "repeats its header"), ("Total,4,6", "row 4 sums up")],
)
def test_rows_that_are_no_cells(row, message, save):
    with pytest.warns(UserWarning, match=message):
        assert td.read_table(save(f"id,x,y\n1,1,2\n2,3,4\n{row}")).obs["id"].tolist() == [1, 2]


def test_a_word_among_measurements_is_pointed_out(save):
    with pytest.warns(UserWarning, match="'Ki67' is read as text, because 'about 3'"):
        td.read_table(save("x,y,Ki67\n1,2,0.5\n3,4,1.5\n5,6,about 3"))


def test_labels_in_two_spellings_are_kept_apart_with_a_warning(save):
    with pytest.warns(UserWarning, match=r"\['Tumor', 'tumor'\]"):
        adata = td.read_table(save('x,y,type\n1,2, "Tumor"\n3,4, Tumor \n5,6,tumor'))
    assert adata.obs["type"].tolist() == ["Tumor", "Tumor", "tumor"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n\n,,\n", {}, "is empty"),
        ("x,y\n", {}, "no rows"),
        ("A title\nleft;top;type\n1;2;T\n3;4;T", {}, r"x= and y=, from \['left', 'top', 'type'\]"),
        ("left,top\n1,2", {"x": "lef", "y": "top"}, "Did you mean 'left'"),
        ("x,y\n1,2", {"x": "x"}, "both x and y"),
        ("x,y\n1,2", {"x": "x", "y": "X"}, "both 'x'"),
        ("x,y,X_centroid,Y_centroid\n1,2,3,4", {}, "several sets of positions"),
        ("x,y,K,K\n1,2,3,4", {"markers": "K"}, r"'K \(1\)', 'K \(2\)'"),
        ("x,y,K\n1,2,3\n \n1,2,high", {"markers": "K"}, "row 4: 'K' is 'high'"),
        ("x,y\nµm,µm\n1,2", {}, "row 2: 'x' is 'µm'"),
        ("x,y,K\n1,2,0,5\n3,4,0,7", {}, "row 2 has 4 fields under a header of 3"),
        ("x,y,K\n1,2,3\n1,2", {}, "row 3 has 2 fields.*cut short"),
        ('x,y,type\n1,2,"T\n3,4,B\n', {}, "row 2: a quotation mark is left open"),
        ("x,y\n1,2\ny,x\n3,4", {}, "row 3"),
        ("x,y,type\n1,2,Hépatocyte".encode("cp1252"), {}, "CSV UTF-8"),
        ("x,y\n1,2".encode("utf-16"), {}, "CSV UTF-8"),
        (gzip.compress(b"x,y\n1,2\n" * 99)[:-12], {}, "cut short"),
        (b"PK\x03\x04 and no more", {}, "Excel workbook"),
        (b"PAR1 and no more", {}, "damaged Parquet"),
        (b"\x89HDF", {}, "read_h5ad"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_the_cause(content, options, message, save):
    with pytest.raises((ValueError, KeyError), match=message):
        td.read_table(save(content), **options)


def test_bad_sources(save, tmp_path):
    for source in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(FileNotFoundError, match=tmp_path.name):
            td.read_table(source)
    path = save("x,y\n1,2")
    for source, message in [([], "empty"), ([path, tmp_path], "twice"), (path.as_uri(), "only local files")]:
        with pytest.raises(ValueError, match=message):
            td.read_table(source)
    with pytest.raises(TypeError, match="not StringIO"):
        td.read_table(io.StringIO())
    for data in (synthetic(), path, str(path)):
        with pytest.raises(TypeError, match=r"td\.read_table"):
            td.tl.fit(data)


def test_limits(save, monkeypatch):
    monkeypatch.setattr("tissuedyn._data.read.tables.delimited._HARMLESS_BYTES", 10**6)
    with pytest.raises(ValueError, match="times its size"):
        td.read_table(save(gzip.compress(b"x,y\n" + b"1,2\n" * 10**6)))
    monkeypatch.setattr("tissuedyn._data.read.tables.table.MAX_CELLS", 11)
    for source in (synthetic(), save(synthetic().to_csv())):
        with pytest.raises(ValueError, match="over 11 rows"):
            td.read_table(source)


def test_several_files_are_several_images(save):
    first = save("x,y,patient,Ki67,area\n1,2,7,0.5,3", "a/cells.csv")
    second = save("KI67;Y;X;Patient\n1,5;4;3;007", "b/cells.csv")
    with pytest.warns(UserWarning, match=r"lack some of the columns \['area'\]"):
        adata = td.read_table([first, second.parent], markers=["ki67"])
    assert adata.obs["image"].tolist() == ["a/cells", "b/cells"]
    assert adata.obs["patient"].tolist() == ["7", "007"]
    assert (adata.X.tolist(), adata.obsm["spatial"].tolist()) == ([[0.5], [1.5]], [[1, 2], [3, 4]])
    with pytest.raises(ValueError, match="units may differ"):
        td.read_table([first, save(f"{X},{Y}\n1,2")])


@pytest.mark.parametrize(("last", "images"), [(3, ["1", "2", "3"]), (1, ["a: 1", "a: 2", "b: 1"])])
def test_no_two_files_share_an_image(last, images, save, tmp_path):
    save("x,y,image\n1,2,1\n3,4,2", "a.csv")
    save(f"x,y,image\n1,2,{last}", "b.csv")
    assert td.read_table(tmp_path).obs["image"].tolist() == images


def test_markers_from_a_second_table(save):
    cells = save("fov,cell,x,y\n1,1,0,0\n2,1,5,5")
    adata = td.read_table(cells, markers_from=save("Cell;fov;A/B\n1;2;2,5\n0;1;9\n1;1;1,5\n;;", "markers.csv"))
    assert adata.to_df()["A/B"].tolist() == [1.5, 2.5]
    for content, message in [
        ("fov,K\n1,1", "no row for 1 cell"),
        ("cell,K\n1,1", "several rows"),
        ("K,L\n1,1", "share"),
    ]:
        with pytest.raises(ValueError, match=message):
            td.read_table(cells, markers_from=save(content, "markers.csv"))


def test_any_column_can_be_saved(tmp_path):
    odd = {"a/b": [1, 2], "_index": ["a", None], "": [1, "x"], "empty": None, "µ" * 200: [True, None], 3: "a\0"}
    adata = td.read_table(pd.DataFrame({"x": [0, 1], "y": [0, 1], "day": pd.Timestamp(0), **odd}))
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata.write_zarr(tmp_path / "cells.zarr")
    for saved in (ad.read_h5ad(tmp_path / "cells.h5ad"), ad.read_zarr(tmp_path / "cells.zarr")):
        assert saved.obs.shape == (2, 7)
        assert saved.obs.to_csv() == adata.obs.to_csv()


def test_the_tools_take_headers_with_a_slash(demo, fitted, tmp_path):
    table = demo.obs[["cell_type", "image", "patient"]].set_axis(["a/type", "an/image", "a/patient"], axis=1)
    table[["x", "y"]] = demo.obsm["spatial"]
    adata = td.read_table(table.assign(**{"Ki/67": demo.to_df()["Ki67"]}))
    td.tl.call_divisions(adata, "Ki/67", cluster_key="a/type")
    td.tl.neighborhoods(adata, "a/type", library_key="an/image", um_per_unit=1)
    td.tl.fit(adata, ["Fibroblast", "Macrophage"], patient_key="a/patient")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    saved = ad.read_h5ad(tmp_path / "cells.h5ad")
    np.testing.assert_allclose(*(td.get.coefficients(own).select_dtypes("number") for own in (saved, fitted)), 1e-3)


def test_typed_names():
    columns = ["CD4", "cd4", "Cell type", "N%2FC"]
    assert [find_column(name, columns) for name in ("cd4", " cell  TYPE", "n/c")] == columns[1:]
    with pytest.raises(KeyError, match="could be any of"):
        find_column("Cd4", columns)
