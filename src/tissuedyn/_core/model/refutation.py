"""What the data hold against a fitted model's death. Each check gives a truth value per modelled type."""

import numpy as np

from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence

_CARRIED_AWAY = 0.1  # the share of the images
_VANISHED = 0.1  # the share of a type's cells
_TOLERATED = 0.1  # the share by which a death may lie beyond the interval of a time course


def by_type(model: Dynamics, holds: np.ndarray) -> np.ndarray:
    """Tell of which modelled types some population is in a mask."""
    return np.bincount(model.layout.type_of[: len(holds)], holds) > 0


def is_carried_away(model: Dynamics, evidence: Evidence) -> np.ndarray:
    """Tell where the flow refutes the rest that death assumes."""
    return by_type(model, model.death.assumed) & (evidence.death.carried_away > _CARRIED_AWAY)


def time_course_faults(model: Dynamics, evidence: Evidence) -> np.ndarray:
    """Give three rows that tell where a time course speaks against the model.

    The flow carries away images that showed no net change; a given or marked death is not the measured one; or the
    measured one misses that the type was wiped out in some patients.
    """
    timing, death = evidence.death.timing, evidence.fitted(model).death
    if timing is None:
        return np.zeros((3, len(model.layout.modelled)), bool)
    is_timed = by_type(model, death.timed)
    stays = np.abs(timing.growth) <= timing.margin
    type_of = model.layout.type_of[: len(death.means)]
    fits = np.abs(death.means - timing.death[type_of]) <= timing.margin[type_of] + _TOLERATED * death.means
    is_too_high = death.means > timing.death[type_of]
    # States may differ, as long as the type's death lies between theirs.
    is_between = by_type(model, is_too_high) & by_type(model, ~is_too_high)
    is_other = ~(is_timed | np.isnan(timing.death) | by_type(model, fits) | is_between)
    return np.array(
        [
            is_timed & stays & (evidence.death.carried_away > _CARRIED_AWAY),
            is_other & ~by_type(model, death.assumed),
            is_timed & (timing.vanished > _VANISHED),
        ]
    )


def is_contradicted(model: Dynamics, evidence: Evidence) -> np.ndarray:
    """Tell where a time course speaks against the model in any way."""
    return np.logical_or.reduce(time_course_faults(model, evidence))
