"""Look for a bend in a type's response to its own count, which may pass for a neighbour's effect.

A line holds a count fixed only in part if the response to it is curved, and the types that lie where it is high or low
take up the rest. A type's own count is the one that most often acts so, as a threshold or a limit.
"""

from dataclasses import replace

import numpy as np

from tissuedyn._core.fit.intercepts import FREE
from tissuedyn._core.fit.regression import Regression
from tissuedyn._core.fit.scoring import without_terms
from tissuedyn._core.fit.significance import patient_pvalue
from tissuedyn._core.inference.interactions.pairs import Subjects
from tissuedyn._core.inference.interactions.slopes import Slope
from tissuedyn._core.model.verdict import ALPHA

_CLEAR_SHIFT = 0.5  # errors; a smaller one carries a p-value over the line by chance


def with_own_curve(subjects: Subjects, radius: int) -> Subjects:
    """Adjust also for the square of the own log count, at one of the radii."""
    own = subjects.inputs[radius][subjects.own]
    return replace(subjects, adjusters=np.vstack((subjects.adjusters, np.square(own - own.mean()))))


def fades(straight: Slope, curved: Slope | None) -> bool:
    """Tell whether an effect moves clearly towards zero beside the curve, and no longer shows."""
    if curved is None:
        return False
    shift = np.sign(straight.effect) * (straight.effect - curved.effect)
    return bool(shift > _CLEAR_SHIFT * straight.error and curved.pvalue() >= ALPHA)


def responds_to_own_count(subjects: Subjects) -> bool:
    """Test the own count and its square together, as a fit would. A response that rises and falls has no slope."""
    if not 0 < np.count_nonzero(subjects.labels) < len(subjects.labels):
        return False
    pvalues = []
    for inputs in subjects.inputs:
        within = Regression(subjects.design(np.ascontiguousarray(inputs[[subjects.own]]), 2), FREE)
        pvalues.append(patient_pvalue(within, without_terms(within)))
    return min(pvalues) * len(pvalues) < ALPHA
