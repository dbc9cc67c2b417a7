"""Each sample's pull on one fit of all groups together, and how far the groups' pulls lie apart.

That fit has not seen the groups. So a permutation only sums the pulls anew, and a test of them is exact.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.layout import RateKey
from tissuedyn._core.base.parallel import chunks
from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.fit.penalty import TOLERANCE, WEAKEST
from tissuedyn._core.fit.regression import Expansion, Regression
from tissuedyn._core.inference.strata import Stratum

_AT_ONCE = 100_000  # relabellings times sums
_FEWEST_AT_ONCE = 64  # relabellings
_TINY = 1e-100


class Pulls(NamedTuple):
    """What the samples, in rows, say about some quantities."""

    pull: np.ndarray
    variance: np.ndarray  # of that pull, if the cells were independent
    shared: np.ndarray | None = None  # how the pull on a lone quantity moves with each independent error of the fit

    def take(self, columns: np.ndarray) -> "Pulls":
        """Keep some quantities."""
        return self._replace(pull=self.pull[:, columns], variance=self.variance[:, columns])

    def between(self, groups: np.ndarray) -> np.ndarray:
        """Measure how far the groups' estimates lie apart, as Welch's chi-square, for each row of `groups`.

        The variances come from how each group's samples differ, and are no less than independent cells would give.
        """
        labels = np.unique(groups[0][groups[0] >= 0])
        pull, variance, shared = self
        terms = [pull, variance, pull * pull, pull * variance, variance * variance]
        to_sum = np.hstack(terms if shared is None else [*terms, shared])
        squares = np.empty((len(groups), pull.shape[1]))
        for part in chunks(len(groups), max(_AT_ONCE // max(to_sum.shape[1], len(pull)), _FEWEST_AT_ONCE)):
            sums = (groups[part] == labels[:, None, None]).astype(float) @ to_sum
            total, information, pulls, products, variances, moves = np.split(sums, pull.shape[1] * np.arange(1, 6), 2)
            information += _TINY
            estimate = total / information
            error = np.maximum(pulls - estimate * (2 * products - estimate * variances), information) / information**2
            if shared is not None:  # an error of the fit matters as far as the groups' neighbourhoods differ
                moves /= information
                error += len(labels) * np.square(moves - moves.mean(axis=0)).sum(axis=2, keepdims=True)
            mean = (estimate / error).sum(axis=0) / (1 / error).sum(axis=0)
            squares[part] = (np.square(estimate - mean) / error).sum(axis=0)
        # Pairing makes some far smaller than others by chance, so all are brought to a chi-square's mean.
        return squares * (len(labels) - 1) / (squares.mean(axis=0) + _TINY)


class Rule(NamedTuple):
    """The samples' pulls on one rate."""

    level: Pulls
    slopes: Pulls  # of `neighbors`
    coefficients: Pulls  # of the plain `terms`
    neighbors: np.ndarray
    terms: np.ndarray
    is_higher: np.ndarray  # per term

    @classmethod
    def of(cls, pooled: Fit, key: RateKey, stratum: Stratum) -> "Rule":
        """Expand each sample's log-loss at the pooled estimate."""
        design, (beta, penalty, *_) = pooled.regressions[key].design, pooled.estimates[key]
        regression = replace(pooled.regressions[key], design=replace(design, groups=design.groups.each_patient_a_run()))
        at = regression.expand(beta)
        hessian = at.hessian.sum(axis=0)

        def by_sample(values: np.ndarray) -> np.ndarray:
            sums = np.zeros((len(stratum.group), values.shape[1]))
            np.add.at(sums, stratum.unit_sample[design.groups.patients], values)
            return sums

        def along(directions: np.ndarray) -> Pulls:
            variance = np.einsum("uij,ij->uj", at.hessian @ directions, directions)
            return Pulls(by_sample(-at.gradient @ directions), by_sample(np.maximum(variance, 0)))

        # A slope is judged with the level and the other slopes free to differ too, so that none takes another's blame.
        linear = design.term_columns[design.term_degrees == 1]
        free = np.concatenate((linear, [0], np.arange(design.n_columns, len(beta))))
        to_slopes = np.zeros((len(beta), len(linear)))
        inverse = np.linalg.inv((hessian + regression.penalty_matrix(WEAKEST))[np.ix_(free, free)])
        to_slopes[free] = inverse[:, : len(linear)]
        to_coefficients = design.coefficients(np.linalg.inv(hessian + regression.penalty_matrix(penalty)))
        return cls(
            level=Pulls(*map(by_sample, _level(regression, penalty, at))),
            slopes=along(to_slopes),
            coefficients=along(to_coefficients[:, design.terms]),
            neighbors=design.terms[design.term_degrees == 1] - 1,
            terms=design.terms,
            is_higher=design.term_degrees > 1,
        )


def _level(regression: Regression, penalty: float, at: Expansion) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each run's pull on the rate in the same neighbourhoods, with the other fields of `Pulls`.

    Two groups at rest divide equally often, and differ in the densities at which they do. Slopes that were learned
    between patients would explain that away, so the level is set against those within them.
    """
    n_own = regression.design.n_columns
    if len(at.beta) == n_own:
        regression = replace(regression, intercepts=regression.intercepts._replace(patient_means=True))
        beta = regression.solve(penalty, regression.expand(regression.padded(at.beta)), TOLERANCE).beta
        at = regression.expand(beta)
    with_level, hessian = at.hessian[:, 0], at.hessian.sum(axis=0)
    pull = with_level[:, n_own:] @ at.beta[n_own:] - at.gradient[:, 0]

    covariance = np.linalg.inv(hessian + regression.penalty_matrix(penalty))
    dispersion = max(np.vdot(at.gradient @ covariance, at.gradient) / np.vdot(covariance, hessian), 1)
    spreads, directions = np.linalg.eigh(dispersion * covariance[1:n_own, 1:n_own])
    shared = with_level[:, 1:n_own] @ directions * np.sqrt(np.maximum(spreads, 0))
    return pull[:, None], with_level[:, :1], shared
