"""td.report: the page, its downloads and its file."""

import io
import zipfile
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from report.pages import Page
from small_cohorts import assert_same

import tissuedyn as td

SCRIPT, FORMULA, MATH = "<script>alert(1)</script>", "=SUM(A1)", "$x$ & T/NK"
IMAGES = {"image_0": "#N/A", "image_1": "{=A1}", "image_2": "</td><img src=x>"}


@pytest.fixture(scope="module")
def written(_demo, tmp_path_factory):
    """The demo under awkward labels with a fit of its own, the same before its report, and the report."""
    adata = _demo.copy()
    adata.obs["cell_type"] = adata.obs["cell_type"].cat.rename_categories([SCRIPT, FORMULA, MATH])
    adata.obs["image"] = adata.obs["image"].cat.rename_categories(IMAGES)
    td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type", threshold=0.4)
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, radius=75)
    td.tl.fit(adata, [SCRIPT, FORMULA], patient_key="patient")
    td.tl.compare(adata, "response", target=FORMULA, n_permutations=19, n_resamples=5, n_steps=50)
    before, path = adata.copy(), tmp_path_factory.mktemp("report") / "report.html"
    open_figures = plt.get_fignums()
    td.report(adata, path, title=SCRIPT, progress=False)
    assert plt.get_fignums() == open_figures
    return adata, before, Page(path)


def test_the_data_are_left_as_they_were(written):
    adata, before, _ = written
    assert_same(adata, before)


def test_the_findings_come_first_and_every_link_stays_in_the_file(written):
    *_, page = written
    order = ["findings", "labels", "interactions", "trust", "portraits", "forecasts", "groups", "methods", "downloads"]
    assert page.sections == order
    links = [own[name] for _, own in page.elements for name in ("src", "href") if name in own]
    assert {link[1:] for link in links if not link.startswith("data:")} == set(order)


def test_the_methods_have_the_settings_that_were_used(written):
    methods = written[-1].text("methods")
    for phrase in ("by 0.4 standard", "within 75 µm", "19 permutations", f"tissuedyn {td.__version__}", "doi 10.1101"):
        assert phrase in methods


def test_labels_stay_text_in_the_page_and_its_pictures(written):
    *_, page = written
    assert [tag for tag, _ in page.elements].count("script") == 1
    assert f"predicts the division of {SCRIPT} and {FORMULA} cells" in page.text("findings")
    drawn = {text for svg in page.pictures() for text in ElementTree.fromstring(svg).itertext()}
    assert {SCRIPT, FORMULA, MATH} <= drawn


def test_the_workbook_has_the_tables_with_labels_as_text(written):
    adata, _, page = written
    book = page.workbook()
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {cell.data_type for cell in cells} <= {"s", "n", "b", "inlineStr"}
    assert {SCRIPT, FORMULA, MATH, *IMAGES.values()} <= {cell.value for cell in cells}
    assert [row[0] for row in book["Contents"].values][1:] == book.sheetnames[1:]
    header, *rows = book["Coefficients"].values
    np.testing.assert_allclose(pd.DataFrame(rows, columns=header)["estimate"], td.get.coefficients(adata)["estimate"])


def test_a_downloaded_figure_carries_its_caveats(written):
    *_, page = written
    archive = zipfile.ZipFile(io.BytesIO(page.download("figures.zip")))
    assert all(archive.read(name) == page.download(name) for name in archive.namelist())
    portrait = " ".join(" ".join(ElementTree.fromstring(archive.read("portrait_1.svg")).itertext()).split())
    assert "Assumes a steady state" in portrait


@pytest.mark.parametrize("step", ["tissuedyn._report.job.page", "pathlib.Path.write_text"])
def test_a_failure_leaves_an_earlier_report_whole(fitted, tmp_path, monkeypatch, step):
    def fail(target, *_, **__):
        if step.endswith("write_text"):
            target.write_bytes(b"half")
        raise OSError("No space left on device")

    path = tmp_path / "report.html"
    path.write_text("earlier")
    monkeypatch.setattr("tissuedyn._report.job.analyse", lambda *_: None)
    monkeypatch.setattr("tissuedyn._report.job.page", lambda *_: "new")
    monkeypatch.setattr(step, fail)
    with pytest.raises(OSError, match="No space"):
        td.report(fitted, path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("report.html", "earlier")]


@pytest.mark.parametrize(
    ("name", "message"),
    [("cells.csv", "does not end in .html"), ("no/report.html", "does not exist"), ("", "a folder")],
)
def test_a_bad_path_is_refused_before_any_work(tmp_path, name, message):
    with pytest.raises((ValueError, OSError), match=message):
        td.report(None, tmp_path / name)
