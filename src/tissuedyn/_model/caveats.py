"""What a model rests on that a reader must know. Every plot, table and simulation takes its caveats from here."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tissuedyn._core.base.layout import RATE_KINDS
from tissuedyn._core.model.evidence import Evidence, LabelFaults
from tissuedyn._core.model.verdict import DOUBTS
from tissuedyn._data.store.names import with_own_labels
from tissuedyn._model.death_caveats import NEEDS_NO_DEATH, death_caveats
from tissuedyn._model.wording import MAX_NAMED, Caveat, listed

if TYPE_CHECKING:
    from tissuedyn._model.model import Model


TILES = Caveat("Tiles stand in for patients, so this holds for these tissues alone.", "tiles stand in for patients")


def caveats_of(model: "Model", about: Iterable[str] | None = None, *, uses_death: bool = True) -> list[Caveat]:
    """List a model's caveats, the alerts first.

    The alerts are those `about` some types or states, by default all that change. With `uses_death` false the result
    is one of division alone, and says so. A written model has none but its edits.
    """
    layout, evidence = model._dynamics.layout, model._evidence
    edits = ", ".join(map(str, model._dynamics.edits))
    edited = [Caveat(f"Edited: {edits}.", edits)] if edits else []
    if evidence is None:
        return edited
    types = set(model.cell_types if about is None else map(layout.type_name, about))
    indices = [i for i, name in enumerate(layout.modelled) if name in types]
    caveats = _weak_types(model, evidence, indices) + label_caveats(evidence.label_faults)
    caveats += death_caveats(model._dynamics, evidence, indices) if uses_death else [NEEDS_NO_DEATH]
    return sorted(edited + caveats + _how_fitted(model, evidence), key=lambda caveat: not caveat.is_alert)


def state_caveats(model: "Model", cell_type: str) -> list[Caveat]:
    """Warn if a type's states are not shown to depend on the neighbourhood."""
    layout, evidence = model._dynamics.layout, model._evidence
    if evidence is None:
        return []
    keys = [("state", state) for state in layout.populations_of(layout.types.index(cell_type))]
    if any(not evidence.verdicts[key].doubt for key in keys if key in evidence.verdicts):
        return []
    return [Caveat(f"No neighbourhood effect shown on the states of {cell_type}.", "no effect shown on states", True)]


def resampling_caveats(unit: str) -> list[Caveat]:
    """Warn of intervals that come from resampling cells."""
    if unit != "cells":
        return []
    text = "Resampling cells ignores that patients differ: the intervals are too narrow."
    return [Caveat(text, "intervals ignore that patients differ", is_alert=True)]


def sentences(caveats: Sequence[Caveat]) -> tuple[list[str], list[str]]:
    """Split caveats into the texts of the remarks, and those of the alerts."""
    remarks = [caveat.text for caveat in caveats if not caveat.is_alert]
    return remarks, [caveat.text for caveat in caveats if caveat.is_alert]


def with_caveats(
    table: pd.DataFrame, model: "Model", *, uses_death: bool = True, more: Sequence[Caveat] = ()
) -> pd.DataFrame:
    """Copy a stored table for the user: under their own labels, and with the model's caveats and any `more`.

    A row that is about one type or state gets the caveats about that.
    """

    def caveats(about: list[str] | None) -> list[Caveat]:
        return [*caveats_of(model, about, uses_death=uses_death), *more]

    table = annotated(table, caveats(None))
    if "cell_type" in (*table.columns, table.index.name):
        names = table.index if table.index.name == "cell_type" else table["cell_type"]
        layout = model._dynamics.layout
        if set(names) <= {*layout.types, *layout.state_names}:  # else it is a column of the user's
            briefs = {name: brief(caveats([name])) for name in set(names)}
            table["caveats"] = [briefs[name] for name in names]
    return table


def annotated(table: pd.DataFrame, caveats: Sequence[Caveat]) -> pd.DataFrame:
    """Copy a stored table under the user's own labels, with caveats in a last column and in full in ``attrs``."""
    table = with_own_labels(table, taken=["caveats"])
    table["caveats"] = brief(caveats)
    table.attrs["caveats"] = [caveat.text for caveat in caveats]
    return table


def brief(caveats: Iterable[Caveat]) -> str:
    """Join caveats for a table's cell."""
    return "; ".join(caveat.brief for caveat in caveats)


def _weak_types(model: "Model", evidence: Evidence, cell_types: list[int]) -> list[Caveat]:
    """Warn of those among some modelled types whose fitted rates may be noise."""
    names = model._dynamics.layout.modelled
    too_few, no_effect, no_gain = ([i for i in cell_types if evidence.doubts[i] == doubt] for doubt in DOUBTS)

    def named(types: list[int]) -> str:
        return listed([names[i] for i in types], len(cell_types))

    caveats = []
    if too_few:
        text = f"Too few divisions to show a neighbourhood effect: {named(too_few)}."
        caveats.append(Caveat(text, f"no effect shown for {named(too_few)} (too few divisions)", is_alert=True))
    if no_effect:
        tested = [f"{names[i]} ({_adjusted_pvalue(evidence, i)})" for i in no_effect]
        text = f"No neighbourhood effect shown: {listed(tested, len(cell_types))}."
        caveats.append(Caveat(text, f"no effect shown for {named(no_effect)}", is_alert=True))
    if no_gain:
        text = f"Not clearly better than a constant rate in held-out {evidence.unit}: {named(no_gain)}."
        caveats.append(Caveat(text, f"no held-out gain for {named(no_gain)}", is_alert=True))
    if unlike := [i for i in cell_types if evidence.has_effect[i] and evidence.differs_between_images[i]]:
        outcome = "The pooled fit blends the two" if evidence.pooled else "The fit uses the first"
        text = f"The effect differs within and between images: {named(unlike)}. {outcome}."
        caveats.append(Caveat(text, f"{named(unlike)} differs within and between images", is_alert=evidence.pooled))
    return caveats


def _adjusted_pvalue(evidence: Evidence, cell_type: int) -> str:
    """Write the smallest adjusted p-value of a type's divisions."""
    own = [evidence.verdicts["division", i].pvalue_adjusted for i in evidence.layout.populations_of(cell_type)]
    pvalue = np.fmin.reduce(own)
    return "not tested" if np.isnan(pvalue) else f"adjusted p = {pvalue:.2g}"


def label_caveats(faults: LabelFaults) -> list[Caveat]:
    """Warn of labels that can make an effect by themselves."""
    contact_excess, marker_types, unfinished = faults
    caveats = [
        Caveat(
            f"The {kind} labels have a contact excess of {excess:.2f}: their marker seems to bleed between touching "
            "cells, which looks like an effect of the neighbours.",
            f"{kind} labels bleed (contact excess {excess:.2f})",
            is_alert=True,
        )
        for kind, excess in zip(RATE_KINDS, contact_excess, strict=True)
        if not np.isnan(excess)
    ]
    if marker_types:
        names = ", ".join(marker_types[:MAX_NAMED])
        text = f"These cell types merely encode the marker, and hold other types' positive cells: {names}."
        caveats.append(Caveat(text, f"types encode the marker: {names}", is_alert=True))
    for key in unfinished:
        text = f"The labels in {key!r} were never finished: images that differ share one cutoff, or bleed is left in."
        caveats.append(Caveat(text, f"{key!r} was never finished", is_alert=True))
    return caveats


def _how_fitted(model: "Model", evidence: Evidence) -> list[Caveat]:
    """Say what the fit adjusted for, and where its own checks fall short of those across patients."""
    caveats = []
    if model._lineage is not None and (adjusted := model._lineage.settings.get("adjust")):
        caveats.append(Caveat(f"Adjusted for {', '.join(adjusted)}.", f"adjusted for {', '.join(adjusted)}"))
    if evidence.tiles:
        caveats.append(TILES)
    if evidence.has_effect.any() and all(np.isnan(test.heldout_gain) for test in evidence.tests.values()):
        text = f"The rates were not checked on held-out {evidence.unit}, and may overfit."
        caveats.append(Caveat(text, "not checked on held-out data"))
    return caveats
