"""Check that a neighbour's effect is not the bend in a type's response to its own count.

A line holds a count fixed only in part if the response to it is curved, and the types that lie where it is high or low
take up the rest. A type's own count is the one that most often acts so, as a threshold or a limit.
"""

from dataclasses import replace

import numpy as np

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
