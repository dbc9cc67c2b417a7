"""The models that other samples of the patients would give, without refitting and without random numbers.

Each fold's influence on the coefficients is added or taken away, in a balanced pattern of signs. That is what
fitting half of the patients does, and the halves vary as much as new cohorts would.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.layout import RateKey
from tissuedyn._core.model.death import Death
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.rates import Polynomial, as_polynomial

N_FOLDS = 20
_N_PATTERNS = 32  # the first power of two above that; each is used with both signs


class Deviations(NamedTuple):
    """One rate's jackknife: a row per fold, scaled so that the squares sum to the variance."""

    coefficients: np.ndarray
    log_mean: np.ndarray  # of the labels


def half_samples(model: Dynamics, deviations: Mapping[RateKey, Deviations]) -> Dynamics:
    """Stack the models of balanced halves of the patients. They keep the model's density correction."""
    from scipy.linalg import hadamard

    layout = model.layout
    patterns = hadamard(_N_PATTERNS)[:, 1 : N_FOLDS + 1]
    signs = np.vstack((patterns, -patterns)).astype(float)

    def changes(kind: str, populations: list[int], n_terms: int) -> tuple[np.ndarray, np.ndarray]:
        """Give the change in the coefficients and the factor on the mean, a row per member and population."""
        none = Deviations(np.zeros((N_FOLDS, n_terms)), np.zeros(N_FOLDS))
        own = [deviations.get((kind, population), none) for population in populations]
        steps = np.stack([signs @ one.coefficients for one in own], axis=1)
        return steps.reshape(-1, n_terms), np.exp(np.column_stack([signs @ one.log_mean for one in own])).ravel()

    def varied(kind: str, populations: list[int]) -> tuple[Polynomial, np.ndarray]:
        rate = Polynomial.stack([as_polynomial(model.rate_of(kind))] * len(signs))
        steps, factors = changes(kind, populations, rate.basis.n_terms)
        cap = None if rate.cap is None else np.minimum(rate.cap * factors, 1)
        return replace(rate, coefficients=rate.coefficients + steps, cap=cap), factors

    modelled = list(range(layout.n_modelled))
    division, factors = varied("division", modelled)
    death = Death.stack([model.death] * len(signs))
    if death.has_marker:
        death = replace(death, rate=varied("death", modelled)[0])
    return replace(
        model,
        division=division,
        death=death.with_mean_division(death.means * factors),
        state_weights=varied("state", layout.stateful.tolist())[0] if layout.state_names else None,
        max_counts=model.max_counts.repeat(len(signs), axis=0),
        crowding=model.crowding.repeat(len(signs), axis=0),
    )
