"""The models that other samples of the patients would give, without refitting and without random numbers.

Each fold's influence on the coefficients is added or taken away, in a balanced pattern of signs. That is what
fitting half of the patients does, and the halves vary as much as new cohorts would.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.layout import RateKey
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.rates import Polynomial, as_polynomial

N_FOLDS = 20
_N_PATTERNS = 32  # the first power of two above that; each is used with both signs
N_HALVES = 2 * _N_PATTERNS


class Deviations(NamedTuple):
    """One rate's jackknife: a row per fold, scaled so that the squares sum to the variance."""

    coefficients: np.ndarray
    log_mean: np.ndarray  # of the labels


def half_samples(model: Dynamics, deviations: Mapping[RateKey, Deviations]) -> Dynamics:
    """Stack the models of balanced halves of the patients. An assumed or timed death follows the mean division."""
    from scipy.linalg import hadamard

    layout, stack = model.layout, model.repeated(N_HALVES)
    patterns = hadamard(_N_PATTERNS)[:, 1 : N_FOLDS + 1]
    signs = np.vstack((patterns, -patterns)).astype(float)

    def changes(kind: str, populations: list[int], n_terms: int) -> tuple[np.ndarray, np.ndarray]:
        """Give the change in the coefficients and the factor on the mean, a row per member and population."""
        none = Deviations(np.zeros((N_FOLDS, n_terms)), np.zeros(N_FOLDS))
        own = [deviations.get((kind, population), none) for population in populations]
        steps = np.stack([signs @ one.coefficients for one in own], axis=1)
        return steps.reshape(-1, n_terms), np.exp(np.column_stack([signs @ one.log_mean for one in own])).ravel()

    def varied(kind: str, populations: list[int]) -> tuple[Polynomial, np.ndarray]:
        rate = as_polynomial(stack.rate_of(kind))
        steps, factors = changes(kind, populations, rate.basis.n_terms)
        cap = None if rate.cap is None else np.minimum(rate.cap * factors, 1)
        return replace(rate, coefficients=rate.coefficients + steps, cap=cap), factors

    modelled = list(range(layout.n_modelled))
    division, factors = varied("division", modelled)
    death = stack.death
    if death.has_marker:
        death = replace(death, rate=varied("death", modelled)[0])
    death = replace(death, means=np.where(death.assumed | death.timed, death.means * factors, death.means))
    # The density correction has to stop whatever growth a member has gained.
    gained = np.fmax((division.largest - death.least) - (stack.division.largest - stack.death.least), 0)
    return replace(
        stack,
        division=division,
        death=death,
        state_weights=varied("state", layout.stateful.tolist())[0] if layout.state_names else None,
        crowding=stack.crowding + gained.reshape(stack.crowding.shape) * (model.rule is not None),
    )
