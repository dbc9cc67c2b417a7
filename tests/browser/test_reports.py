"""Open the reports of three cohorts in Chromium, without a network.

Run `pytest -n0 tests/browser`. It needs the extra `browser`, and `chromium` on the PATH.
With `--basetemp=FOLDER`, the reports and their screenshots can be found there afterwards.
"""

import shutil
import subprocess
import sys

import openpyxl
import pytest
from playwright.sync_api import sync_playwright

import tissuedyn as td

HEADLINES = {
    "demo": "The neighbourhood predicts the division of Fibroblast and Macrophage cells.",
    "melanoma": "These data show no effect of the neighbourhood on division.",
    "risom": "The neighbourhood predicts the division of Epithelial cells.",
}
STICKING_OUT = """() => [...document.body.querySelectorAll("*")]
    .filter(one => one.getBoundingClientRect().right > innerWidth + 0.5 || one.getBoundingClientRect().left < -0.5
        || (one.clientWidth && one.scrollWidth > one.clientWidth + 1))
    .map(one => one.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module", params=HEADLINES)
def report(request, tmp_path_factory):
    name = request.param
    path = tmp_path_factory.mktemp(name, numbered=False) / f"{name}.html"
    command = [sys.executable, "-m", "tissuedyn", "report", "-o", path]
    if name == "demo":
        subprocess.run([*command, "--demo"], check=True)
    elif name == "risom":
        file = request.getfixturevalue("data_folder") / "risom2022_dcis.h5ad"
        flags = "--marker Ki67 --cell-type cell_type --image image --patient patient --um-per-unit 1"
        subprocess.run([*command, file, *flags.split()], check=True)
    else:
        options = {"cluster_key": "cell_type", "library_key": "image", "patient_key": "patient", "um_per_unit": 1}
        td.report(request.getfixturevalue("_melanoma"), path, marker="MKI67", **options)
    return path


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "Install Chromium, and put it on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(params=[1280, 400])
def page(request, browser, report):
    context = browser.new_context(viewport={"width": request.param, "height": 900}, offline=True)
    page, faults = context.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: sent.url == report.as_uri() or faults.append(sent.url[:80]))
    page.goto(report.as_uri())
    yield page
    context.close()
    assert not [fault for fault in faults if not str(fault).startswith("data:")]


def test_the_page_shows_whole_and_nothing_overflows(page, report):
    assert page.inner_text(".headline") == HEADLINES[report.stem]
    assert page.evaluate("[...document.images].every(image => image.complete && image.naturalWidth > 0)")
    page.screenshot(path=report.with_name(f"{page.viewport_size['width']}.png"), full_page=True)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate(STICKING_OUT) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_each_stop_of_the_slider_shows_another_picture(page):
    slider = page.locator(".slider").first
    slider.locator("input").press("Home")
    seen = []
    for _ in range(int(slider.locator("input").get_attribute("max")) + 1):
        seen.append((slider.locator(".pictures").screenshot(), slider.locator(".readings").inner_text()))
        slider.locator("input").press("ArrowRight")
    pictures, readings = zip(*seen, strict=True)
    assert len(set(readings)) == len(seen)
    assert len(set(pictures)) == len(seen)


def test_the_workbook_downloads(page, tmp_path):
    with page.expect_download() as download:
        page.click("text=All tables")
    download.value.save_as(tmp_path / "tables.xlsx")
    assert "Interactions" in openpyxl.load_workbook(tmp_path / "tables.xlsx").sheetnames
