"""A model's coefficients, and each rate summed up as the mean change in log-odds per doubling of each neighbour.

A doubling is one unit of ``log2(1 + count)``. The mean is over the stored sample of the responding type's cells,
with the states around a cell, and its own, taken at their fitted shares.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from tissuedyn._core.base.layout import RATE_KINDS
from tissuedyn._core.base.scales import log_counts, raw_counts, spread_points
from tissuedyn._core.model.rates import Polynomial, Rate, as_polynomial
from tissuedyn._data.results.fit_tables import coefficient_table
from tissuedyn._data.results.resamples import Resamples

if TYPE_CHECKING:
    from tissuedyn._model.model import Model

WRITTEN_RANGE = (1, 63)
"""Cells per neighbourhood over which a model that has seen no data is averaged."""

_N_WRITTEN = 500  # neighbourhoods within that range
_LEAST_CHANCE = 1e-9  # keeps log-odds finite


class _Sample(NamedTuple):
    """Neighbourhoods by a rate's inputs, with weights that sum to one."""

    counts: np.ndarray
    weights: np.ndarray


def coefficients(model: "Model") -> pd.DataFrame:
    """Tabulate the coefficients of those of a model's rates that have any, a row per rate, population and term."""
    dynamics, evidence = model._dynamics, model._evidence
    layout = dynamics.layout
    tables = []
    for kind in RATE_KINDS:
        rate = dynamics.rate_of(kind)
        if not isinstance(rate, Polynomial):
            continue
        populations = layout.stateful.tolist() if kind == "state" else range(layout.n_modelled)
        by_name = {
            layout.populations[population]: row
            for population, row in zip(populations, rate.coefficients, strict=True)
            if evidence is None or (kind, population) in evidence.tests  # a fit's reference state has none
        }
        tables.append(coefficient_table(rate.basis, layout.inputs(kind), by_name).assign(rate=kind))
    columns = ["rate", "cell_type", "term", "estimate"]
    return pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)


def references(model: "Model", kind: str) -> dict[int, int | None]:
    """Map each population that has a rate of this kind to the state that it is set against, if any."""
    layout = model._dynamics.layout
    if kind != "state":
        return dict.fromkeys(range(layout.n_modelled))
    found: dict[int, int | None] = {}
    for cell_type in np.unique(layout.type_of[layout.stateful]):
        states = layout.populations_of(cell_type).tolist()
        if model._evidence is None:
            shares = model._dynamics.shares(_sample(model, kind, states[0]).counts)
            commonest = states[shares[:, states].sum(axis=0).argmax()]
        else:  # a fit has a rate for every state but the commonest
            commonest = next(state for state in states if (kind, state) not in model._evidence.tests)
        found |= {state: commonest for state in states if state != commonest}
    return found


def estimates(
    model: "Model", kind: str, population: int, reference: int | None, resamples: Resamples | None, *, terms: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Give a rate's effect per neighbour, or with `terms` its coefficients, and bounds: NaN without resamples."""
    rate = model._dynamics.rate_of(kind)
    assert rate is not None
    output = population
    if reference is not None:  # the rate of states has outputs for these alone
        states = model._dynamics.layout.stateful.tolist()
        output, reference = states.index(population), states.index(reference)
    cells = _sample(model, kind, population)
    if not isinstance(rate, Polynomial):
        values = _probed_effects(rate, cells, output, reference)
        return values, np.full((2, len(values)), np.nan)

    row = rate.coefficients[output]
    if reference is not None:
        row = row - rate.coefficients[reference]
    to_values = np.eye(len(row)) if terms else rate.basis.mean_slopes(*cells)
    values = row @ to_values
    if resamples is None:
        return values, np.full((2, len(values)), np.nan)
    # In a fit, the reference state's coefficients are zero.
    draws = as_polynomial(resamples.models.rate_of(kind)).coefficients.reshape(resamples.n, -1, len(row))
    return values, resamples.interval(draws[:, output] @ to_values, values)


def _sample(model: "Model", kind: str, population: int) -> _Sample:
    """Gather the neighbourhoods of one type or state."""
    layout = model._dynamics.layout
    if model._evidence is None:
        low, high = log_counts(np.array(WRITTEN_RANGE))
        totals = raw_counts(low + (high - low) * spread_points(_N_WRITTEN, len(layout.types)))
    else:
        totals = model._evidence.cells_of(layout.type_of[population])
    if kind == "state":
        return _Sample(totals, np.full(len(totals), 1 / max(len(totals), 1)))
    shares = model._dynamics.shares(totals)
    own_share = shares[:, population]
    return _Sample(shares * totals[:, layout.type_of], own_share / (own_share.sum() or 1))


def _probed_effects(rate: Rate, cells: _Sample, output: int, reference: int | None) -> np.ndarray:
    """Measure the effects of a rate that has no coefficients, by doubling each input in turn.

    The odds are against the event's absence, or for a state against the `reference` output.
    """
    logs = log_counts(cells.counts)
    if not len(logs):
        return np.zeros(logs.shape[1])
    which = np.array([[output, output if reference is None else reference]])

    def log_odds(column: int, values: np.ndarray) -> np.ndarray:
        moved = logs.copy()
        moved[:, column] = values
        own, other = rate(raw_counts(moved), which).T
        against = 1 - own if reference is None else other
        return np.log(np.maximum(own, _LEAST_CHANCE) / np.maximum(against, _LEAST_CHANCE))

    halfway_down = np.maximum(logs - 0.5, 0).T  # so that each doubling is centred on the cell's own count
    return np.array([cells.weights @ (log_odds(i, low + 1) - log_odds(i, low)) for i, low in enumerate(halfway_down)])
