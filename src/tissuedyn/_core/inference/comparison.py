"""Test whether groups follow the same rules, by permuting their samples' pulls on one fit of them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.all_rates import LIGHT_PENALTY, Fit, fit
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.samples import Settings
from tissuedyn._core.inference.pulls import Pulls, Rule
from tissuedyn._core.inference.strata import Relabelings, Stratum

_WEIGHTS = np.array([0.4, 0.5, 0.1])  # in the test of a whole rule: its level, its slopes, its higher terms
_FIRST_PERMUTATIONS = 1_999
_FEWEST_AS_LARGE = 10  # permutations, below which a p-value is measured again with more
_PER_TEST = 100  # permutations, so that a q-value can fall to 0.01
_MOST_PERMUTATIONS = 50_000
_LEAST_SHARE = 1e-3  # of the information, below which a group has nothing to say
_TIE = 1e-9


def pooled_fit(cohort: Cohort, settings: Settings, n_jobs: int | None, strongest: float = LIGHT_PENALTY) -> Fit:
    """Fit all patients without their groups, to fix the forms, penalties and maximal densities for every group.

    Opposite effects in two groups cancel when pooled, so the pooled fit's own penalty could erase both.
    """
    return fit(cohort, settings, n_jobs).lightly_penalized(strongest)


class Outcome(NamedTuple):
    """The test of all rules together."""

    statistics: np.ndarray  # as observed, and in each permutation
    pvalue: float
    smallest_pvalue: float
    coefficient_pvalues: np.ndarray  # alone, and adjusted for all; by the rules' terms end to end


def compare_rules(rules: Sequence[Rule], weights: np.ndarray, relabelings: Relabelings) -> Outcome:
    """Test rules together, each with its weight.

    The statistic is a soft maximum of the chi-squares, ``2 log sum(weight * exp(chi_square / 2))``. It finds one large
    difference nearly as well as their maximum would, and many small ones nearly as well as their sum.
    """
    groups = relabelings.groups
    evidence, largest = np.full(len(groups), -np.inf), np.zeros(len(groups))
    observed, alone = [], []
    for rule, weight in zip(rules, weights / weights.sum(), strict=True):
        level, slopes, coefficients = (own.between(groups) for own in (rule.level, rule.slopes, rule.coefficients))
        sizes = np.array([1, len(rule.neighbors), rule.is_higher.sum()])
        shares = np.repeat(_WEIGHTS / np.maximum(sizes, 1), sizes)
        halves = np.hstack((level, slopes, coefficients[:, rule.is_higher])) / 2
        top = halves.max(axis=1)
        evidence = np.logaddexp(evidence, top + np.log(np.exp(halves - top[:, None]) @ shares * weight / shares.sum()))
        largest = np.maximum(largest, coefficients.max(axis=1))
        observed.append(coefficients[0])
        alone.append(relabelings.pvalue(coefficients))

    statistics = np.maximum(2 * evidence, 0)
    pvalue = float(relabelings.pvalue(statistics))
    # Westfall and Young: each coefficient is set against the largest of all in every permutation.
    n_as_large = len(groups) - np.searchsorted(np.sort(largest), np.concatenate(observed) * (1 - _TIE))
    adjusted = np.maximum(np.maximum(n_as_large / len(groups), np.concatenate(alone)), pvalue)
    return Outcome(statistics, pvalue, relabelings.smallest_pvalue, np.array([np.concatenate(alone), adjusted]))


def pvalues_of_each(parts: Sequence[Pulls], stratum: Stratum, n_tests: int, rng: np.random.Generator) -> np.ndarray:
    """Test each quantity alone, finely enough to be adjusted for `n_tests`. One that a group lacks has NaN."""
    coarse = stratum.relabeled(_FIRST_PERMUTATIONS, rng)
    by_part = [coarse.pvalue(pulls.between(coarse.groups)) for pulls in parts]
    smallest = [np.flatnonzero(pvalues * _FIRST_PERMUTATIONS < _FEWEST_AS_LARGE) for pvalues in by_part]
    n_needed = min(_PER_TEST * n_tests, _MOST_PERMUTATIONS)
    if n_needed > _FIRST_PERMUTATIONS and any(map(len, smallest)):
        fine = stratum.relabeled(n_needed, rng)
        for pulls, pvalues, columns in zip(parts, by_part, smallest, strict=True):
            if len(columns):
                pvalues[columns] = fine.pvalue(pulls.take(columns).between(fine.groups))
    variance = np.hstack([pulls.variance for pulls in parts])
    shares = np.array([variance[samples].sum(axis=0) for samples in stratum.members])
    return np.where(shares.min(axis=0) > _LEAST_SHARE * shares.sum(axis=0), np.concatenate(by_part), np.nan)
