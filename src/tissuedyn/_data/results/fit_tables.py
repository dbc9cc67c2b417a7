"""The tables of a fit: its coefficients and its summary."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tissuedyn._core.base.layout import RATE_KINDS
from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.model.basis import Basis
from tissuedyn._core.model.death_evidence import Timing
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.plausible import death_interval
from tissuedyn._core.model.verdict import FEWEST_TERMS, NO_EFFECT, TOO_FEW, RateTest, judge
from tissuedyn._data.store.names import text_index

# For each kind of rate: the column that counts its events, and what a status calls them.
_EVENTS = {"division": ("n_dividing", "divisions"), "death": ("n_dying", "deaths"), "state": ("n_in_state", "cells")}


def table_name(kind: str, table: str) -> str:
    """Name the ``"coefficients"`` or ``"summary"`` of the division, death or state regressions."""
    return table if kind == "division" else f"{kind}_{table}"


def coefficient_table(basis: Basis, inputs: tuple[str, ...], coefficients: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Tabulate some populations' coefficients, a row per population and term."""
    terms = basis.term_names(inputs)
    return pd.DataFrame(
        {
            "cell_type": np.repeat(list(coefficients), len(terms)),
            "term": terms * len(coefficients),
            "estimate": np.concatenate(list(coefficients.values())),
        }
    )


def coefficient_tables(fit: Fit) -> dict[str, pd.DataFrame]:
    """Tabulate a fit's coefficients, by kind of rate."""
    tables = {}
    for kind in RATE_KINDS:
        own = {fit.layout.populations[key[1]]: fit.coefficients(key) for key in fit.estimates if key[0] == kind}
        if own:
            inputs = fit.layout.inputs(kind)
            tables[kind] = coefficient_table(fit.settings.basis(len(inputs)), inputs, own)
    return tables


def summary_table(fit: Fit, kind: str = "division") -> pd.DataFrame:
    """Tabulate the assessments of one kind of rate, each with its verdict."""
    n_events, events = _EVENTS[kind]
    verdicts = judge(fit.tests)
    rows = {}
    for key in (key for key in fit.estimates if key[0] == kind):
        regression, (test, pvalue_cells, notes, _) = fit.regressions[key], fit.assessments[key]
        pvalue_adjusted, doubt = verdicts[key]
        rows[fit.layout.populations[key[1]]] = {
            "n_cells": len(regression.design.labels),
            n_events: regression.design.n_events,
            "penalty": float(fit.estimates[key].penalty),
            "n_terms": test.n_terms,
            "image_sd": np.sqrt(regression.intercepts.patient_variance + regression.intercepts.image_variance),
            "heldout_gain": test.heldout_gain,
            "heldout_error": test.heldout_error,
            "pvalue": test.pvalue,
            "pvalue_adjusted": pvalue_adjusted,
            "pvalue_cells": pvalue_cells,
            "shows_effect": not doubt,
            "status": _status(test, doubt, notes).replace("events", events),
        }
    return pd.DataFrame(list(rows.values()), text_index(list(rows)))


def _status(test: RateTest, doubt: str, notes: tuple[str, ...]) -> str:
    """Give the reason to doubt a rate, and after it the notes on its regression."""
    if np.isnan(test.pvalue) and notes:  # they say why it is constant
        return "; ".join(notes)
    if doubt == TOO_FEW and test.n_terms > FEWEST_TERMS:
        doubt += f" for {test.n_terms + 1} terms"
    elif doubt == NO_EFFECT:
        doubt += " shown"
    return "; ".join([doubt, *notes] if doubt else notes) or "ok"


def stored_tables(fit: Fit, model: Dynamics, evidence: Evidence, *, tiles: bool) -> dict[str, pd.DataFrame]:
    """Make all tables of a fit, under the names by which they are stored."""
    tables = {}
    for kind, coefficients in coefficient_tables(fit).items():
        summary = summary_table(fit, kind)
        if tiles:
            summary["status"] += "; tiles stand in for patients"
        tables[table_name(kind, "coefficients")] = coefficients
        tables[table_name(kind, "summary")] = summary
    tables["summary"] = with_death(tables["summary"], model, evidence)
    if evidence.death.timing is not None:
        tables["time_course"] = _time_course_table(evidence.death.timing, model.layout.modelled)
    return tables


def _time_course_table(timing: Timing, cell_types: Sequence[str]) -> pd.DataFrame:
    """Tabulate what a time course measured of each type, and what it left out."""
    estimate, lower, upper = timing.step_estimate
    columns = {
        "division": timing.death + timing.growth,
        "observed_growth": timing.growth,
        "death": timing.death,
        "design": "paired" if timing.is_paired else "unpaired",
        **{name: getattr(timing, name) for name in ("n_samples", "n_single", "n_with_gap", "n_untimed")},
        "n_absent": timing.n_absent.astype(int),
        "time_per_step": timing.time_per_step,
        "step_estimate": estimate,
        "step_lower": lower,
        "step_upper": upper,
    }
    return pd.DataFrame(columns, text_index(cell_types))


def with_death(summary: pd.DataFrame, model: Dynamics, evidence: Evidence) -> pd.DataFrame:
    """Add to a summary the doubling time, which needs no death, and after all else the columns about death."""
    division = (summary["n_dividing"] / summary["n_cells"]).to_numpy(float)
    with np.errstate(divide="ignore"):
        doubling_steps = np.log(2) / np.log1p(division)
    lower, upper = death_interval(model, evidence)
    summary.insert(2, "doubling_steps", doubling_steps)
    death = model.death
    return summary.assign(death=death.means, death_lower=lower, death_upper=upper, death_source=list(death.sources))
