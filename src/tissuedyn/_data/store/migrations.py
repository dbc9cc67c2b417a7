"""Bring entries of earlier formats up to date as they are read. The user's object is not changed.

Format 1 has no lineage, so its results get one whose id is `UNKNOWN`, which is never stale.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.layout import RATE_KINDS, Layout, RateKey
from tissuedyn._core.fit.intercepts import POOLED
from tissuedyn._core.model.death import Death
from tissuedyn._core.model.evidence import tests_entry
from tissuedyn._core.model.verdict import RateTest, judge
from tissuedyn._data.store.format import as_entry, plain
from tissuedyn._data.store.lineage import Lineage, stamps_key

_FORMAT_1_RELEASE = "0.1.0"
_FORMAT_1_SIMULATIONS = {"compositions": "sim.ode or sim.population", "cells": "sim.tissue"}
_FORMAT_1_CHECKS = {
    "Enough divisions?": "divisions",
    "Predicts new patients?": "effect",
    "Within = between images?": "images",
    "Attractors in the data?": "in data",
    "Survive resampling?": "resampling",
    "Survive other death?": "death",
    "Unmodelled flux small?": "flux",
}


def up_to_date(entry: Mapping[str, Any]) -> Mapping[str, Any]:
    """Give an entry in the current format."""
    return _from_format_1(entry) if entry["format_version"] == 1 else entry


def was_joined_in_format_1(adata: AnnData) -> bool:
    """Tell whether cells were counted without stamps, and have lost their ``uns`` since, as in ``ad.concat``."""
    matrices = set(adata.obsm)
    return any(
        f"{key}_label" in adata.obs.columns and key not in adata.uns and stamps_key(key) not in matrices
        for key in matrices
    )


def _from_format_1(entry: Mapping[str, Any]) -> dict[str, Any]:
    kind = entry["kind"]
    step = _FORMAT_1_SIMULATIONS.get(kind, f"tl.{kind}")
    parts = {**entry, "lineage": Lineage(step, _FORMAT_1_RELEASE, settings=plain(entry.get("params", {}))).entry()}
    if kind == "fit":
        parts |= _fit_from_format_1(entry)
    elif "no_effect" in entry:
        types = ", ".join(parts.pop("no_effect"))
        parts["caveats"] = {"alerts": [f"The fit shows no neighbourhood effect for {types}."]}
    return as_entry(kind, parts)


def _fit_from_format_1(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Make the stored model whole by itself: format 1 left its death and its tests to the parameters and tables."""
    params, model = plain(entry["params"]), entry["model"]
    layout = Layout.from_entry(model["layout"])
    death = Death.from_params(params, layout.n_modelled)

    def dynamics(old: Mapping[str, Any]) -> dict[str, Any]:
        crowding = np.reshape(old["crowding"], (-1, layout.n_modelled))
        n_members = len(crowding)
        has_rate = old["death"]["form"] != "constant"
        return {
            "layout": model["layout"],
            "division": _rate_from_format_1(old["division"]),
            "death": {
                "sources": death.sources * n_members,
                "means": np.tile(entry["summary"]["death"], n_members) if has_rate else old["death"]["values"],
                "per_step": np.tile(death.per_step, n_members),
                "rate": _rate_from_format_1(old["death"]) if has_rate else None,
            },
            "state_weights": _rate_from_format_1(old["state_weights"]) if "state_weights" in old else None,
            "rule": params.get("max_density"),
            "max_counts": np.tile(model["extent"]["max_counts"], (n_members, 1)),
            "crowding": crowding,
            "limits": model["extent"]["limits"],
            "held": model["extent"]["held"],
        }

    tests, regressions = {}, {}
    tables = zip(RATE_KINDS, ("summary", "death_summary", "state_summary"), strict=True)
    stored_summaries = {kind: table for kind, table in tables if table in entry}
    for kind, table in stored_summaries.items():
        for name, row in entry[table].iterrows():
            population = layout.populations.index(name)
            old = model["regressions"][f"{kind}_{population}"]
            terms = np.arange(len(old["beta"]))
            regressions[f"{kind}_{population}"] = {**old, "shift": 0.0, "terms": terms, **POOLED._asdict()}
            n_cells, n_events = row.iloc[:2]
            figures = row[["pvalue", "heldout_gain", "heldout_error"]]
            tests[kind, population] = RateTest(min(n_events, n_cells - n_events), len(terms) - 1, *figures)
    sample = {name: model["evidence"][name] for name in ("counts", "cell_type")}
    unmeasured = {"spread": np.full(layout.n_modelled, np.nan), "carried_away": np.zeros(len(layout.modelled))}
    summaries = {table: _with_verdicts(entry[table], kind, tests) for kind, table in stored_summaries.items()}
    summaries["summary"]["death_source"] = list(death.sources)
    parts = {
        **summaries,
        "model": {
            "dynamics": dynamics(model["dynamics"]),
            "evidence": {
                **sample,
                "tests": tests_entry(tests),
                "death": unmeasured,
                "pooled": True,
                "tiles": params["tiles"],
            },
            "regressions": regressions,
            "fingerprint": model["fingerprint"],
        },
    }
    if "compare" in entry:
        parts["compare"] = _comparison_from_format_1(entry["compare"])
    if "diagnose" in entry:
        checks = entry["diagnose"]["question"].astype(object).map(_FORMAT_1_CHECKS)
        parts["diagnose"] = entry["diagnose"].assign(check=checks, next_step="Run tl.diagnose again for advice.")
    if "bootstrap" in entry:
        old = entry["bootstrap"]
        parts["bootstrap"] = {
            **old,
            "params": {**old["params"], "n_effective": old["params"]["n_units"]},
            "dynamics": dynamics(old["dynamics"]),
        }
    return parts


def _comparison_from_format_1(old: Mapping[str, Any]) -> dict[str, Any]:
    """Add the columns and the table that plots read. Its statistic was the size of the forecasts' difference."""
    summary = old["summary"].assign(statistic=old["summary"]["difference"].abs(), lower=np.nan, upper=np.nan)
    first, second = old["params"]["groups"]
    return {
        **old,
        "summary": summary,
        "contrasts": summary.assign(first_group=first, second_group=second, pvalue_adjusted=summary["pvalue"]),
        "models": old["models"].assign(n_patients=summary[["n_first", "n_second"]].to_numpy().ravel()),
        "null": old["null"].assign(statistic=old["null"]["difference"].abs()),
    }


def _with_verdicts(summary: pd.DataFrame, kind: str, tests: Mapping[RateKey, RateTest]) -> pd.DataFrame:
    """Add the columns that a summary has gained. Its `status` stays as it was stored."""
    verdicts = judge(tests)
    keys = [key for key in tests if key[0] == kind]
    return summary.assign(
        n_terms=[tests[key].n_terms for key in keys],
        image_sd=0.0,
        pvalue_adjusted=[verdicts[key].pvalue_adjusted for key in keys],
        shows_effect=[not verdicts[key].doubt for key in keys],
    )


def _rate_from_format_1(old: Mapping[str, Any]) -> dict[str, Any]:
    factor = np.full(len(old["coefficients"]), old.get("per_step", 1.0))
    return {name: old.get(name) for name in ("degree", "log", "coefficients", "cap")} | {"factor": factor}
