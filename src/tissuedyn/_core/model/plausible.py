"""The models that a fit cannot tell from its own. Every interval of a point or a forecast is their envelope."""

import numpy as np

from tissuedyn._core.base.scales import spread_points
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._core.model.refutation import by_type, is_carried_away
from tissuedyn._core.model.resamples import N_HALVES, half_samples

UNBOUNDED = 8.0
"""The factor, either way, that stands for an assumed death which the data do not bound."""

_SPREADS = 4.0  # SDs over images of log division by which the true death may lie from the mean
_LEAST_RANGE = 0.1  # in logs: images that all grow alike do not spread
_MAX_CORNER_TYPES = 4  # up to which every corner of the ranges is tried


def is_unbounded(model: Dynamics, evidence: Evidence) -> np.ndarray:
    """Tell which modelled types have an assumed death that nothing bounds.

    Only a rate that responds to the neighbours can show that images are near rest.
    """
    is_too_wide = by_type(model, ~(_SPREADS * evidence.death.spread < np.log(UNBOUNDED)))  # or not measured
    return by_type(model, model.death.assumed) & (is_too_wide | ~evidence.has_effect | is_carried_away(model, evidence))


def assumed_factors(model: Dynamics, evidence: Evidence) -> np.ndarray:
    """Give the factor, either way, by which each population's assumed death may be off; one for any other death."""
    factor = np.exp(np.hypot(_SPREADS * evidence.death.spread, _LEAST_RANGE))
    factor[is_unbounded(model, evidence)[model.layout.type_of[: len(factor)]]] = UNBOUNDED
    return np.where(model.death.assumed, factor, 1)


def death_range(model: Dynamics, evidence: Evidence) -> np.ndarray:
    """Give the lowest and the highest mean death that each population of an unedited model may have."""
    means, factor, margin = model.death.means, assumed_factors(model, evidence), _timed_margins(model, evidence)
    return np.clip([means / factor - margin, means * factor + margin], 0, 1)


def death_interval(model: Dynamics, evidence: Evidence) -> np.ndarray:
    """Widen `death_range` by the error of the labels' mean, which moves every death that is not given."""
    edited, model = model.death.means, evidence.fitted(model)
    death = model.death
    kind = "death" if death.has_marker else "division"
    deviations = [evidence.deviations.get((kind, population)) for population in range(len(death.means))]
    error = np.array([0 if own is None else np.linalg.norm(own.log_mean) for own in deviations]) * ~death.given
    factor = np.exp(np.hypot(np.log(assumed_factors(model, evidence)), 2 * error))
    gaps = np.hypot(death.means * [1 - 1 / factor, factor - 1], _timed_margins(model, evidence))
    gaps *= np.divide(edited, death.means, out=np.ones(len(edited)), where=death.means > 0)
    return np.clip(edited + [[-1], [1]] * gaps, 0, 1)


def _timed_margins(model: Dynamics, evidence: Evidence) -> np.ndarray | float:
    timing, timed = evidence.death.timing, model.death.timed
    return 0 if timing is None else np.where(timed, timing.margin[model.layout.type_of[: len(timed)]], 0)


def plausible_models(model: Dynamics, evidence: Evidence) -> Dynamics:
    """Stack the models of halves of the patients, each with another death from within its range."""

    def vary(fitted: Dynamics) -> Dynamics:
        halves = half_samples(fitted, evidence.deviations) if evidence.deviations else fitted.repeated(N_HALVES)
        return halves.with_death_moved(death_changes(fitted, evidence, N_HALVES))

    return evidence.varied(model, vary)


def death_changes(model: Dynamics, evidence: Evidence, n_members: int) -> np.ndarray:
    """Spread some members' deaths evenly over their ranges, and give the changes by members and populations."""
    ranks = spread_points(n_members, len(model.layout.modelled)).argsort(axis=0).argsort(axis=0)
    return _changes_to(np.linspace(-1, 1, n_members)[ranks], model, evidence)


def at_ends_of_range(model: Dynamics, evidence: Evidence) -> Dynamics:
    """Stack the model with every type's death at one end of its range or the other."""
    from scipy.linalg import hadamard

    n_types = len(model.free)
    if n_types <= _MAX_CORNER_TYPES:
        signs = 2.0 * np.indices((2,) * n_types).reshape(n_types, -1).T - 1
    else:
        half = hadamard(2 ** n_types.bit_length())[:, :n_types]
        signs = np.vstack((half, -half))
    places = np.zeros((len(signs), len(model.layout.types)))
    places[:, model.free] = signs
    return evidence.varied(
        model, lambda own: own.repeated(len(signs)).with_death_moved(_changes_to(places, own, evidence))
    )


def with_death_at(model: Dynamics, evidence: Evidence, place: float) -> Dynamics:
    """Move an unedited model's deaths within their ranges: to the lowest at a `place` of -1, and the highest at 1."""
    means = model.death.means
    moved = means * assumed_factors(model, evidence) ** place + place * _timed_margins(model, evidence)
    return model.with_death_moved(np.minimum(moved, 1) - means)


def _changes_to(places: np.ndarray, model: Dynamics, evidence: Evidence) -> np.ndarray:
    """Give the changes that take each type's death towards its lowest, at a place of -1, or its highest, at 1."""
    down, up = np.abs(death_range(model, evidence) - model.death.means)
    by_population = places[:, model.layout.type_of[: model.layout.n_modelled]]
    return by_population * np.where(by_population < 0, down, up)
