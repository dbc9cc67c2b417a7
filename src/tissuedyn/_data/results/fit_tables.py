"""The tables of a fit: its coefficients and its summary."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tissuedyn._core.base.layout import RATE_KINDS
from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.model.basis import Basis
from tissuedyn._core.model.death import Death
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
    """Tabulate the assessments of one kind of rate."""
    n_events, events = _EVENTS[kind]
    keys = [key for key in fit.estimates if key[0] == kind]
    names = text_index([fit.layout.populations[population] for _, population in keys])
    summary = pd.DataFrame([fit.assessments[key] for key in keys], names).rename(columns={"n_events": n_events})
    summary["status"] = summary["status"].str.replace("events", events)
    summary.insert(2, "penalty", [float(fit.estimates[key].penalty) for key in keys])
    return summary


def stored_tables(fit: Fit, death: Death, *, tiles: bool) -> dict[str, pd.DataFrame]:
    """Make all tables of a fit, under the names by which they are stored."""
    tables = {}
    for kind, coefficients in coefficient_tables(fit).items():
        summary = summary_table(fit, kind)
        if tiles:
            summary["status"] += "; tiles stand in for patients"
        tables[table_name(kind, "coefficients")] = coefficients
        tables[table_name(kind, "summary")] = summary
    tables["summary"].insert(2, "death", death.means)
    tables["summary"]["death_source"] = list(death.sources)
    return tables
