"""The sections that every report has, in the order in which they are read."""

from functools import partial
from typing import Any

import pandas as pd
from anndata import AnnData

from tissuedyn import get, pl
from tissuedyn._analyses.diagnose.table import NO_EFFECT
from tissuedyn._data.store.format import holds
from tissuedyn._model.caveats import label_caveats
from tissuedyn._model.parts import is_trusted
from tissuedyn._report import portraits
from tissuedyn._report.analysis import Analysis
from tissuedyn._report.blocks import Block, Section, Table, Text
from tissuedyn._report.pictures import captioned
from tissuedyn._report.wording import cells_of, percent, probability
from tissuedyn.pl._common.text import with_interval

_MOST_ROWS = 30  # of a table on the page; the workbook has all
_MOST_OPEN = 3  # types whose diagnosis is shown unfolded


def labels(analysis: Analysis) -> Section:
    """Show how the dividing cells were told from the others."""
    adata, params = analysis.adata, analysis.fit.params
    keys: dict[str, Any] = {"key": params.division_key, "neighborhood_key": params.neighborhood_key}
    overall = get.quality(adata, "summary", **keys).iloc[0]
    faults = label_caveats(analysis.fit.evidence.label_faults)
    intro = f"Everything here rests on which cells count as dividing, and {percent(overall['share_positive'])} do."
    if not faults and pd.notna(overall["contact_excess"]):
        mended = ", once the measured bleed is taken out" if overall["bleed"] else ""
        intro += f" There is no clear sign that the marker bleeds between touching cells{mended}."
    blocks: list[Block] = [Text(intro), *(Text(fault.text, is_alert=True) for fault in faults)]
    if holds(adata, params.division_key, "call_divisions"):
        blocks += [
            Text("Each type's cutoff should lie past the bulk of dim cells, and before the bright ones."),
            captioned("cutoffs", "The marker in each type", partial(pl.divisions, adata, key=params.division_key)),
        ]
    blocks += [
        Text(
            "Each dot below is an image. Look for one that stands apart, and for a share of positive cells that "
            "follows the background. The contact excess is about 1 unless the marker bleeds between touching cells."
        ),
        captioned("quality", "The labels in each image", partial(pl.quality, adata, **keys)),
    ]
    return Section("labels", "Are the labels sound?", blocks)


def interactions(analysis: Analysis) -> Section:
    """Show every pair, and list those that pass."""
    blocks: list[Block] = [
        Text(
            "Each square tells whether the type in its row divides more (red) or less (blue) where the type in its "
            "column is more common. It compares cells of one image that have the same other neighbours. A q-value is a "
            "p-value that allows for the number of pairs. The workbook has the table of all pairs."
        ),
        captioned("interactions", "Each neighbour's effect on division", partial(pl.interactions, analysis.adata)),
    ]
    shown = analysis.passing_pairs
    if len(shown):
        rows = [
            {
                "Dividing type": pair.cell_type,
                "Neighbour": pair.neighbor,
                "Log-odds per doubling": with_interval(pair.effect, pair.lower, pair.upper),
                "Test": probability(pair.qvalue, "q"),
                "Divisions": f"{pair.n_dividing:,}",
            }
            for pair in shown.head(_MOST_ROWS).itertuples()
        ]
        which = "The pairs that pass" if len(shown) <= _MOST_ROWS else f"The {_MOST_ROWS} surest pairs"
        blocks.append(Table(pd.DataFrame(rows), which))
    return Section("interactions", "Who affects whom?", blocks)


def trust(analysis: Analysis) -> Section:
    """Give each modelled type's diagnosis."""
    model = analysis.model
    held = f" It also counts {cells_of(list(model.held))} as neighbours, and holds them fixed." if model.held else ""
    blocks: list[Block] = [
        Text(
            f"The portraits and forecasts come from one model of {cells_of(model.cell_types)}.{held} Such a model "
            "draws a flow from any data, so these checks say how far to trust it. The first “no” names the fault, "
            "and “cannot tell” is no evidence either way."
        )
    ]
    diagnosis = get.diagnose(analysis.adata, key=analysis.key)
    for name, own in diagnosis.groupby("cell_type", sort=False, observed=True):
        asked = own[own["figure"] != NO_EFFECT.figure]
        rows = pd.DataFrame(
            {
                "Question": asked["question"],
                "Answer": asked["answer"].str.capitalize(),
                "Why": asked["figure"],
                "What to do next": asked["next_step"],
            }
        )
        tally = ", ".join(f"{n} {answer}" for answer, n in asked["answer"].astype(object).value_counts().items())
        verdict = "no effect shown" if len(asked) < len(own) else tally
        blocks.append(Table(rows, f"{name}: {verdict}", is_open=len(model.cell_types) <= _MOST_OPEN))
    return Section("trust", "Can the model be trusted?", blocks)


def phase_portraits(analysis: Analysis) -> Section:
    """Draw the pairs that the data support or, where there is none, one portrait that says so."""
    pairs = portraits.shown_pairs(analysis)
    if len(pairs[0]) == 2:
        how_to_read = (
            "Each place in a portrait is one mix of neighbours, and the arrows show how that mix would change. Along "
            "a coloured line, a nullcline, that type neither grows nor shrinks. Where all change stops there is a "
            "fixed point, and the tissue settles at the stable ones. Pale arrows, dotted lines and grey diamonds are "
            "no finding."
        )
    else:
        how_to_read = (
            "The curve shows how fast the cells grow in number at each density. Where it falls through zero there is a "
            "stable fixed point, at which the tissue settles. A dotted curve and grey diamonds are no finding."
        )
    blocks: list[Block] = []
    if not is_trusted(analysis.model):
        alert = "The data do not support this model, so where it settles is no finding."
        blocks.append(Text(alert, is_alert=True))
    blocks += [Text(how_to_read), Text(portraits.slider_text(analysis))]
    blocks += [portraits.with_slider(analysis, names, f"portrait_{i}") for i, names in enumerate(pairs, start=1)]
    return Section("portraits", "Where does the tissue settle?", blocks)


def forecasts(analysis: Analysis, forecast: AnnData) -> Section:
    """Draw the images' forecasts, unless they are noise."""
    title = "What happens next?"
    if not analysis.fit.evidence.has_effect.any():
        return Section("forecasts", title, [Text("With no effect shown, no forecast is drawn.")])
    blocks: list[Block] = []
    if not is_trusted(analysis.model):
        blocks.append(Text("The data do not support this model, so its forecasts are no finding.", is_alert=True))
    blocks += [
        Text(
            "Each image is followed from its own mix of cells. A step is the time for which the division marker "
            "stays on, which the papers take to be six hours."
        ),
        captioned("forecast", "The images' densities over time", partial(pl.trajectories, forecast)),
    ]
    return Section("forecasts", title, blocks)
