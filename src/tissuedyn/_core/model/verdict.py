"""The one rule by which a fitted rate counts as showing an effect of the neighbourhood."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.layout import RateKey

ALPHA = 0.05

EVENTS_PER_TERM = 10
"""The usual rule for a logistic regression."""

FEWEST_TERMS = 5
"""Terms whose events any rate needs. A rate of two types has so many."""

# The reasons to doubt a rate, in the order in which they are checked.
TOO_FEW = "too few events"
NO_EFFECT = "no neighbourhood effect"
NO_GAIN = "no gain in held-out patients"
DOUBTS = (TOO_FEW, NO_EFFECT, NO_GAIN)

_CLEARLY_DIFFERENT = 2.5  # standard errors between two slopes


class Slopes(NamedTuple):
    """Observed against predicted differences in a rate, in held-out patients; one means that they agree."""

    within: float = np.nan  # images
    between: float = np.nan
    error: float = np.nan  # of their difference

    @property
    def are_far_apart(self) -> bool:
        """Whether one slope is under half the other."""
        return bool(min(self.within, self.between) < max(self.within, self.between) / 2)

    @property
    def disagree(self) -> bool:
        """Whether they are that, and by more than chance."""
        return self.are_far_apart and bool(abs(self.within - self.between) > _CLEARLY_DIFFERENT * self.error)


class RateTest(NamedTuple):
    """How one fitted rate fared; a figure that could not be had is NaN."""

    n_events: int  # of the rarer outcome
    n_terms: int  # beside the intercept
    pvalue: float = np.nan  # for an effect within images, with the patient as the unit
    heldout_gain: float = np.nan
    heldout_error: float = np.nan
    slopes: Slopes = Slopes()

    @property
    def n_needed(self) -> int:
        """The number of events that its terms take."""
        return EVENTS_PER_TERM * max(self.n_terms, FEWEST_TERMS)


class Verdict(NamedTuple):
    """Whether a rate shows an effect."""

    pvalue_adjusted: float  # for all of a model's rates that have events enough; NaN for the others
    doubt: str  # the first of `DOUBTS` that holds, or ""


def judge(tests: Mapping[RateKey, RateTest]) -> dict[RateKey, Verdict]:
    """Judge a model's rates together, so that chance shows an effect in any of them at most once in twenty models.

    The test needs no fitted rate, so it can pass while the rate has not caught the effect. The held-out gain must
    therefore exceed its standard error too, where there is one.
    """
    enough = [key for key, test in tests.items() if test.n_events >= test.n_needed]
    tested = [key for key in enough if not np.isnan(tests[key].pvalue)]
    adjusted = dict(zip(tested, hochberg(np.array([tests[key].pvalue for key in tested])).tolist(), strict=True))
    verdicts = {}
    for key, test in tests.items():
        pvalue = adjusted.get(key, np.nan)
        holds = (key not in enough, not pvalue < ALPHA, test.heldout_gain <= test.heldout_error)
        verdicts[key] = Verdict(pvalue, DOUBTS[holds.index(True)] if any(holds) else "")
    return verdicts


def hochberg(pvalues: np.ndarray) -> np.ndarray:
    """Adjust p-values for their number: each counts once for every one that is at least as large."""
    largest_first = np.argsort(-pvalues)
    adjusted = np.empty(len(pvalues))
    adjusted[largest_first] = np.minimum.accumulate(pvalues[largest_first] * np.arange(1, len(pvalues) + 1))
    return adjusted


def qvalues(pvalues: np.ndarray) -> np.ndarray:
    """Adjust by Benjamini and Hochberg's rule, over the p-values that are not NaN.

    scipy.stats has it too, but takes longer to import than a large cohort takes to test.
    """
    n_tested = np.count_nonzero(~np.isnan(pvalues))
    largest_first = np.argsort(pvalues)[:n_tested][::-1]
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[largest_first] = np.minimum.accumulate(pvalues[largest_first] * n_tested / np.arange(n_tested, 0, -1))
    return adjusted
