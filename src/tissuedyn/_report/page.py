"""Put a report's page together."""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from anndata import AnnData
from jinja2 import Environment, PackageLoader, StrictUndefined

from tissuedyn import sim
from tissuedyn._data.checks import counted
from tissuedyn._report import findings, sections, workbook
from tissuedyn._report.analysis import Analysis, Say
from tissuedyn._report.blocks import Figure, Finding, Section, Text
from tissuedyn._report.experiments import experiments
from tissuedyn._report.methods import methods
from tissuedyn._report.pictures import report_style

_LIFETIMES = 5  # of a typical cell, which a forecast spans
_HORIZONS = np.array([50, 100, 200, 500, 1000, 2000])  # steps
_N_SAVED = 50  # times of a forecast


def page(analysis: Analysis, title: str, warnings: Sequence[str], n_jobs: int | None, say: Say) -> str:
    """Write the whole report as HTML."""
    say("Forecasting")
    forecast = _forecast(analysis, n_jobs)
    say("Drawing the figures")
    with report_style():
        shown = [
            sections.labels(analysis),
            sections.interactions(analysis),
            sections.trust(analysis),
            sections.phase_portraits(analysis),
            sections.forecasts(analysis, forecast),
        ]
        more_findings, more_sections = experiments(analysis)
    shown += more_sections
    if warnings:
        more_findings.append(Finding("warnings", f"The analysis gave {counted(len(warnings), 'warning')}."))
        shown.append(Section("warnings", "Warnings", [Text(warning, is_alert=True) for warning in warnings]))
    shown.append(methods(analysis, int(forecast.obs["time"].max())))

    environment = Environment(
        loader=PackageLoader("tissuedyn._report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    return environment.get_template("page.html").render(
        title=title,
        cohort=_cohort(analysis),
        headline=findings.headline(analysis),
        findings=[*findings.about_the_model(analysis, forecast), *more_findings],
        sections=shown,
        workbook=workbook.workbook(workbook.sheets(analysis, forecast)),
        archive=_archive(shown),
    )


def _forecast(analysis: Analysis, n_jobs: int | None) -> AnnData:
    """Follow the images for a round number of steps, in which their cells are replaced several times."""
    death = np.median(list(analysis.model.death.values()))
    n_steps = int(next((steps for steps in _HORIZONS if steps * death >= _LIFETIMES), _HORIZONS[-1]))
    images = [analysis.fit.neighborhoods.image_names[i] for i in analysis.fit.images]  # not those that were left out
    return sim.ode(
        analysis.adata, n_steps=n_steps, images=images, save_every=n_steps // _N_SAVED, key=analysis.key, n_jobs=n_jobs
    )


def _cohort(analysis: Analysis) -> str:
    """Say how large the data are."""
    counted_with, patients = analysis.fit.neighborhoods, analysis.fit.patients
    n_images, n_patients = len(np.unique(counted_with.image)), len(np.unique(patients.codes[patients.codes >= 0]))
    return (
        f"{counted(analysis.adata.n_obs, 'cell')} of {counted(len(counted_with.layout.types), 'type')}, "
        f"in {counted(n_images, 'image')} from {counted(n_patients, 'patient')}"
    )


def _archive(shown: list[Section]) -> bytes:
    """Zip the figures' files."""
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for section in shown:
            for block in section.blocks:
                if isinstance(block, Figure):
                    archive.writestr(f"{block.name}.svg", block.download)
    return file.getvalue()
