"""Sum a regression up as the mean change in log-odds per doubling of each neighbour.

A doubling is one unit of ``log2(1 + count)``. The mean is over the stored sample of the responding type's cells,
with the states around a cell, and its own, taken at their fitted shares.
"""

from collections import Counter
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.scales import log_counts, raw_counts, spread_points
from tissuedyn._core.model.rates import Rate
from tissuedyn._model import Model

WRITTEN_RANGE = (1, 63)
"""Cells per neighbourhood over which a model that has seen no data is averaged."""

_TINY = 1e-9


class Sample(NamedTuple):
    """Neighbourhoods by a regression's inputs, with weights that sum to one."""

    counts: np.ndarray
    weights: np.ndarray


def sample(model: Model, kind: str, subject: int) -> Sample:
    """Gather the neighbourhoods of one type or state."""
    dynamics, evidence = model._dynamics, model._evidence
    layout = dynamics.layout
    if evidence is None:
        low, high = log_counts(np.array(WRITTEN_RANGE))
        totals = raw_counts(low + (high - low) * spread_points(500, len(layout.types)))
    else:
        totals = evidence.counts[evidence.cell_type == layout.type_of[subject]]
    shares = dynamics.shares(totals)
    if kind == "state":
        return Sample(totals, np.full(len(totals), 1 / max(len(totals), 1)))
    return Sample(shares * totals[:, layout.type_of], shares[:, subject] / (shares[:, subject].sum() or 1))


def term_slopes(cells: Sample, degree: int, log: bool) -> np.ndarray:
    """Compute each term's mean slope per doubling, terms by inputs: coefficients times this are the effects."""
    z, n_inputs = log_counts(cells.counts) if log else cells.counts, cells.counts.shape[1]
    per_doubling = cells.weights[:, None] * (np.ones_like(z) if log else np.log(2) * (1 + z))
    monomials = [m for d in range(degree + 1) for m in combinations_with_replacement(range(n_inputs), d)]
    means = {m: z[:, list(m)].prod(axis=1) @ per_doubling for m in monomials if len(m) < degree}
    slopes = np.zeros((len(monomials), n_inputs))
    for term, monomial in enumerate(monomials):
        for i, power in Counter(monomial).items():
            at = monomial.index(i)
            slopes[term, i] = power * means[monomial[:at] + monomial[at + 1 :]][i]
    return slopes


def probed(rate: Rate, cells: Sample, output: int, reference: int | None) -> np.ndarray:
    """Measure the effects of a rate that has no coefficients, by doubling each input in turn.

    The odds are against the event's absence, or for a state against the `reference` output.
    """
    logs, which = log_counts(cells.counts), np.array([[output, output if reference is None else reference]])

    def log_odds(column: int, values: np.ndarray) -> np.ndarray:
        moved = logs.copy()
        moved[:, column] = values
        own, other = rate(raw_counts(moved), which).T
        return np.log(np.maximum(own, _TINY) / np.maximum(1 - own if reference is None else other, _TINY))

    if not len(logs):
        return np.zeros(logs.shape[1])
    starts = np.maximum(logs - 0.5, 0).T
    return np.array([cells.weights @ (log_odds(i, low + 1) - log_odds(i, low)) for i, low in enumerate(starts)])
