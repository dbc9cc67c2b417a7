"""Run the steps that a report needs and the data do not hold yet."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn import get, tl
from tissuedyn._analyses.interactions.result import Interactions
from tissuedyn._core.inference.backtest import Plan
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, scratch, table
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store import entries
from tissuedyn._data.store.format import holds
from tissuedyn._data.store.lineage import UNKNOWN
from tissuedyn._model.model import Model, model_of
from tissuedyn._report import choice
from tissuedyn._report.options import Options

Say = Callable[[str], None]

INTERACTIONS = "interactions"

_N_REFITS = 20  # of the diagnosis, where they decide no answer
_OF_THE_CELLS = ("patient_key", "division_key", "adjust")
_OF_THE_FIT = ("time_key", "time_per_step")


@dataclass(frozen=True, eq=False)
class Analysis:
    """Cells that hold every result of a report."""

    adata: AnnData
    key: str
    group_key: str | None  # the fit that holds the comparison of groups
    chose_types: bool  # whether the modelled types were picked from these data

    @cached_property
    def fit(self) -> StoredFit:
        """The fit that the report is about."""
        return StoredFit.read(self.adata, self.key)

    @cached_property
    def model(self) -> Model:
        """Its model."""
        return model_of(self.fit)

    @cached_property
    def interactions(self) -> Interactions:
        """The test of all pairs."""
        return Interactions.read(self.adata, INTERACTIONS)

    @cached_property
    def passing_pairs(self) -> pd.DataFrame:
        """The pairs that pass that test, the surest first."""
        return self.interactions.entry["pairs"].query("significant").sort_values("qvalue", kind="stable")

    @cached_property
    def n_patients(self) -> int:
        """The number of patients in the fit, even where tiles stand in for them."""
        return len(np.unique(self.fit.patients.codes[self.fit.mask]))


def analyse(data: Data, options: Options, say: Say) -> Analysis:
    """Complete the analysis on a stand-in for the user's object."""
    data = scratch(data, options.table_key)
    adata, key = table(data, options.table_key), options.key
    checks.refuse_given("no groups are compared", "give groupby", target=bool(options.target and not options.groupby))
    cells = choice.stored_cells(adata, key, INTERACTIONS)
    options.require_as_stored("an earlier analysis", cells, *_OF_THE_CELLS)
    cells |= options.given(*_OF_THE_CELLS)
    _label(adata, options, cells.get("division_key", "dividing"), say)
    _count(data, options, cells.get("neighborhood_key", "neighborhood"), say)

    shared: dict[str, Any] = cells | {"n_jobs": options.n_jobs, "progress": False}
    if not holds(adata, INTERACTIONS, "interactions"):
        say("Testing which types affect which")
        tl.interactions(adata, **shared)
    pairs = Interactions.read(adata, INTERACTIONS)
    shared.setdefault("patient_key", pairs.params.get("patient_key"))
    shared |= options.given(*_OF_THE_FIT)

    has_fit = holds(adata, key, "fit")
    if has_fit:
        options.require_as_stored("tl.fit", _settings(adata, key, "fit"), "cell_types", *_OF_THE_FIT)
    else:
        say("Fitting the rates")
        if options.cell_types is None:
            choice.fit_suggested(adata, pairs, key, shared)
        else:
            tl.fit(adata, options.cell_types, key_added=key, **shared)
    chose_types = not has_fit and options.cell_types is None
    group_key = _compare(adata, options, shared if chose_types else None, say)
    _check(adata, options, say)
    return Analysis(adata, key, group_key, chose_types)


def _settings(adata: AnnData, key: str, kind: str) -> dict[str, Any]:
    return dict(entries.stored(adata, key, kind)[1].settings)


def _label(adata: AnnData, options: Options, key: str, say: Say) -> None:
    names = ("marker", "layer", "noise", "cluster_key")
    if holds(adata, key, "call_divisions"):
        options.require_as_stored("tl.call_divisions", _settings(adata, key, "call_divisions"), *names)
    elif options.marker is not None:
        say("Calling the dividing cells")
        settings = options.given(*names)
        settings["cluster_key"] = choice.cluster_key(adata, options)
        tl.call_divisions(adata, key_added=key, **settings)
    elif key not in adata.obs.columns:
        raise ValueError(f"The cells have no column {key!r} that says which divide. Name the marker with marker=.")


def _count(data: Data, options: Options, key: str, say: Say) -> None:
    adata = table(data, options.table_key)
    names = ("cluster_key", "library_key", "um_per_unit", "radius", "spatial_key", "coordinate_system")
    if holds(adata, key, "neighborhoods"):
        stored = _settings(adata, key, "neighborhoods")
        if stored.get("unit_key"):
            stored["um_per_unit"] = stored["unit_key"]
        options.require_as_stored("tl.neighborhoods", stored, *names)
        return
    if options.um_per_unit is None:
        raise ValueError(
            "The unit of the positions is not known. Give um_per_unit: 1 for micrometres, or the size of a pixel."
        )
    say("Counting the neighbours")
    settings = options.given(*names)
    settings.update(cluster_key=choice.cluster_key(adata, options), library_key=options.library_key)
    if holds(adata, "state", "call_states"):
        settings["state_key"] = "state"
    tl.neighborhoods(data, key_added=key, table_key=options.table_key, n_jobs=options.n_jobs, **settings)


def _compare(adata: AnnData, options: Options, fit_options: dict[str, Any] | None, say: Say) -> str | None:
    """Find or make the comparison of groups, and give its fit's key. With `fit_options` it gets a fit of its own.

    The types that suit a portrait need not be those in which groups differ.
    """
    own_key = f"{options.key}_groups"
    keys = [key for key in (options.key, own_key) if holds(adata, key, "fit")]
    wanted = options.given("groupby", "target").items()
    for key in keys:
        if "compare" in adata.uns[key] and wanted <= adata.uns[key]["compare"]["params"].items():
            return key
    if options.groupby is None:
        return None
    say("Comparing the groups")
    key = keys[-1]
    if fit_options is not None:
        key = own_key
        types = choice.most_dividing(Interactions.read(adata, INTERACTIONS), options.target)
        tl.fit(adata, types, key_added=key, **fit_options)
    target = options.target or get.summary(adata, key=key)["n_dividing"].idxmax()
    tl.compare(adata, options.groupby, target=target, key=key, n_jobs=options.n_jobs, progress=False)
    return key


def _check(adata: AnnData, options: Options, say: Say) -> None:
    """Add the backtest where there are times, the diagnosis and the images' fates."""
    say("Checking the fit")
    fit = StoredFit.read(adata, options.key)
    quietly: dict[str, Any] = {"key": options.key, "n_jobs": options.n_jobs, "progress": False}
    if "backtest" not in fit.entry and fit.evidence.death.timing is not None and Plan.of(fit.cohort).splits:
        tl.backtest(adata, **quietly)
    # Format 1 stored other verdicts than today's, and a report must have only one.
    is_old = fit.lineage.id == UNKNOWN
    if is_old or "diagnose" not in fit.entry:
        tl.diagnose(adata, n_resamples=_N_REFITS, **quietly)
    if is_old or "fates" not in fit.entry or np.size(fit.entry["fates"].get("held", {}).get("types", ())):
        tl.fates(adata, key=options.key)
