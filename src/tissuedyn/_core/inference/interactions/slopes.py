"""Regress labels on log counts within images, and take each slope's error from leaving out one patient at a time."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.design import Design
from tissuedyn._core.fit.intercepts import FREE
from tissuedyn._core.fit.regression import Regression

_RIDGE = 1e-3  # only keeps finite a slope that the data do not bound
_EXACT = 1e-3  # logits in the last step, which leaves an error of about their square
_FLOOR = 0.7  # of the cells' error, or half its variance; the whole would count the doubt in Student's t twice
_TINY = 1e-300


class Slope(NamedTuple):
    """One neighbour's effect, in log-odds per doubling."""

    effect: float
    deviations: np.ndarray  # how it changes without each patient
    error: float  # from those
    freedom: float  # of that error
    cell_error: float  # if the cells were independent
    largest_share: float  # that one patient has of the information
    losses: np.ndarray  # each patient's log-loss in the regression

    def pvalue(self) -> float:
        """Test against Student's t.

        Patients can agree by chance, or because none of them has a division to show. So no result is much surer than
        independent cells would make it.
        """
        from scipy.special import ndtr, stdtr

        size, floor = abs(self.effect), _FLOOR * self.cell_error
        return 2 * float(max(stdtr(self.freedom, -size / max(self.error, _TINY)), ndtr(-size / floor)))

    def margin(self, alpha: float) -> float:
        """Give half the width of the interval that holds the effects which that test does not reject."""
        from scipy.special import ndtri, stdtrit

        return -float(min(stdtrit(self.freedom, alpha / 2) * self.error, ndtri(alpha / 2) * _FLOOR * self.cell_error))


def slopes(design: Design, n_patients: np.ndarray) -> list[Slope] | None:
    """Estimate the slope of each input, which so many patients carry; None if the regression does not converge.

    The design is of degree one, and each of its patients is a run.
    """
    within = Regression(design, FREE)
    beta, at, converged = within.solve(_RIDGE, within.at_constant, _EXACT)
    if not converged:
        return None
    if at.anchor is not at.beta:  # its Hessian is an earlier one
        at = within.expand(beta)
    terms, scale = design.term_columns[1:], design.scaling.scale
    deviations = (at.beta + within.steps_without_each_run(_RIDGE, at) - beta)[:, terms] / scale

    information = at.hessian.sum(axis=0) + within.penalty_matrix(_RIDGE)
    covariance, without_each = np.linalg.inv(information), np.linalg.inv(information - at.hessian)
    variances = covariance[terms, terms]
    shares = 1 - variances / without_each[:, terms, terms].max(axis=0)
    expected, freedom = _sum_of_squares(at.hessian, covariance, without_each[:, :, terms])
    errors = np.sqrt(np.square(deviations).sum(axis=0) * variances / np.maximum(expected, variances))
    freedom = np.clip(freedom, 1, np.maximum(n_patients - 1, 1))
    effects, cell_errors = beta[terms] / scale, np.sqrt(variances) / scale
    return [
        Slope(effects[i], deviations[:, i], errors[i], freedom[i], cell_errors[i], shares[i], at.loss)
        for i in range(len(terms))
    ]


def _sum_of_squares(
    hessians: np.ndarray, covariance: np.ndarray, without_each: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the mean of each slope's sum of squared deviations, and its degrees of freedom by Satterthwaite's rule.

    For `n` patients with equal information these make the usual jackknife, on ``n - 1`` degrees of freedom. As one
    patient takes over they fall to one: the error then rests on that patient's deviation alone.
    Patients `g` and `h` have deviations of covariance ``(g == h) * own[g] - shared[g] @ shared[h]``.
    """
    pulls = hessians @ without_each  # patients by columns by slopes
    own = (without_each * pulls).sum(axis=1).T
    shared = pulls.transpose(2, 0, 1) @ np.linalg.cholesky((covariance + covariance.T) / 2)
    lengths = np.square(shared).sum(axis=2)
    variances = own - lengths
    between = np.square(shared.transpose(0, 2, 1) @ shared).sum(axis=(1, 2)) - np.square(lengths).sum(axis=1)
    squares = np.square(variances).sum(axis=1) + np.maximum(between, 0)
    expected = variances.sum(axis=1)
    return expected, np.square(expected) / np.maximum(squares, _TINY)
