"""All of a report's tables, as one Excel workbook."""

import json
import math
from io import BytesIO
from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.utils import get_column_letter

from tissuedyn import get
from tissuedyn._data.store.format import holds
from tissuedyn._report.analysis import Analysis

_COLUMN_WIDTHS = (10, 70)  # letters
_MEASURED_ROWS = 100
_NOT_TEXT = ("=", "#", "+", "-", "@")  # how a formula or an error starts


class Sheet(NamedTuple):
    """One table. Its name is never a user's label, which Excel might refuse."""

    name: str
    about: str
    rows: pd.DataFrame


def sheets(analysis: Analysis, forecast: AnnData) -> list[Sheet]:
    """Gather the tables. None has a row per cell."""
    adata, key, params = analysis.adata, analysis.key, analysis.fit.params
    found = []
    if holds(adata, params.division_key, "call_divisions"):
        cutoffs = get.call_divisions(adata, key=params.division_key)
        found.append(Sheet("Cutoffs", "Each type's cutoff, and its dividing cells", cutoffs))
    quality = get.quality(adata, key=params.division_key, neighborhood_key=params.neighborhood_key)
    first, last = (get.trajectories(forecast[forecast.obs["time"] == time]) for time in (0, forecast.obs["time"].max()))
    last = last.drop(columns=["trajectory", "replicate", "caveats"])  # which the sheet of contents has
    last.insert(last.columns.get_loc("density"), "start", first["density"])
    found += [
        Sheet("Images", "The labels and the density of each image", quality),
        Sheet("Interactions", "Each neighbour's effect, in log-odds of division per doubling", get.interactions(adata)),
        Sheet("Model", "How well each modelled type's rate is known", get.summary(adata, key=key)),
        Sheet("Coefficients", "The terms of the log-odds of division", get.coefficients(adata, key=key)),
        Sheet("Diagnosis", "The checks of the model", get.diagnose(adata, key=key)),
        Sheet("Fixed points", "In cells per neighbourhood", get.fates(adata, "fixed_points", key=key)),
        Sheet("Fates", "The fixed point that each image heads for", get.fates(adata, key=key)),
        Sheet("Forecasts", "Each image's density at the last step; only supported rows are findings", last),
    ]
    if analysis.group_key is not None:
        for table, about in {
            "summary": "The test of whether the groups follow the same rules",
            "contrasts": "The same for each two groups, with their forecasts' difference in doublings",
            "interactions": "Each neighbour's effect in each two groups",
            "levels": "Each rate's mean in each two groups",
            "forecast": "The mean forecast under each group's rules",
        }.items():
            if table in adata.uns[analysis.group_key]["compare"]:
                rows = get.compare(adata, table, key=analysis.group_key)  # type: ignore[arg-type]
                papers = rows.columns[rows.columns.str.startswith("resampled_fits")]  # which pass for p-values
                found.append(Sheet(f"Groups {table}", about, rows.drop(columns=papers)))
    if "backtest" in analysis.fit.entry:
        found += [
            Sheet("Backtest summary", "The forecasts' errors, in doublings", get.backtest(adata, "summary", key=key)),
            Sheet("Backtest", "Forecasts beside later samples", get.backtest(adata, key=key)),
        ]
    if "perturb" in analysis.fit.entry:
        found.append(
            Sheet("Treatments", "Each simulated treatment's effect, in doublings", get.perturb(adata, key=key))
        )
    lineage = get.lineage(adata)
    settings = [json.dumps(own, ensure_ascii=False) for own in lineage["settings"]]
    seeds = [None if pd.isna(seed) else str(seed) for seed in lineage["seed"]]  # Excel would round a long number
    return [*found, Sheet("Settings", "How each result was made", lineage.assign(settings=settings, seed=seeds))]


def workbook(tables: list[Sheet]) -> bytes:
    """Write a sheet of contents, with each table's caveats, and then the tables."""
    contents = pd.DataFrame(
        [(sheet.name, sheet.about, " ".join(sheet.rows.attrs.get("caveats", ()))) for sheet in tables],
        columns=["sheet", "holds", "caveats"],
    )
    book = Workbook(write_only=True)
    for name, _, rows in [Sheet("Contents", "", contents), *tables]:
        _write(book.create_sheet(name), rows.reset_index(drop=rows.index.name is None, allow_duplicates=True))
    file = BytesIO()
    book.save(file)
    return file.getvalue()


def _write(sheet: Any, table: pd.DataFrame) -> None:
    """Fill a sheet, with columns as wide as the text in their first rows."""
    rows = [table.columns.tolist(), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]
    narrowest, widest = _COLUMN_WIDTHS
    for i, column in enumerate(zip(*rows[:_MEASURED_ROWS], strict=True), start=1):
        letters = max(len(value) for value in column if isinstance(value, str))
        sheet.column_dimensions[get_column_letter(i)].width = min(max(letters + 2, narrowest), widest)
    sheet.freeze_panes = "A2"
    for row in rows:
        sheet.append([_cell(sheet, value) for value in row])


def _cell(sheet: Any, value: Any) -> Any:
    """Keep text as text, even where it looks like a formula or an error. A workbook holds no infinity."""
    if isinstance(value, float) and math.isinf(value):
        value = str(value)
    if not isinstance(value, str):
        return value
    text = ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", value)
    if not text.startswith(_NOT_TEXT):
        return text
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    cell.quotePrefix = True
    return cell
