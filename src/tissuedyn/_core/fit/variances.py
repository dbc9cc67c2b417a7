"""Find out how patients and images differ in their overall rates, and whether that goes with their composition."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.design import Design
from tissuedyn._core.fit.intercepts import Groups, Intercepts
from tissuedyn._core.fit.penalty import TOLERANCE, WEAKEST
from tissuedyn._core.fit.regression import Expansion, Regression

_FACTOR = 1.5  # between the variances that are tried; the coefficients hardly feel a smaller one
_VARIANCES = np.append(0, _FACTOR ** np.arange(-14, 8))  # standard deviations of 0, and of 0.06 to 4
_MAX_ROUNDS = 4
# A false alarm throws away what sparse images say, and can spoil a circuit. So both bounds are strict.
_CLEAR = 3.0  # standard errors above zero at which a variance is taken to be real
_MEANS_MATTER = 0.003  # the p-value below which rates go with composition even though they differ little otherwise
_TINY = 1e-12


class _Residuals(NamedTuple):
    """Each image's own level of the log-odds, in the quadratic expansion of its loss."""

    precision: np.ndarray
    pull: np.ndarray  # the level times the precision

    @classmethod
    def of(cls, regression: Regression, at: Expansion) -> "_Residuals":
        """Read them off an expansion."""
        random_part = at.sums.intercept - regression.image_columns @ at.beta[regression.design.n_columns :]
        precision = at.sums.moments[:, 0] + _TINY
        return cls(precision, precision * random_part - at.sums.gradient[:, 0])


def with_intercepts(design: Design, pooled: Expansion) -> tuple[Regression, Expansion]:
    """Estimate the intercepts' variances, starting at a pooled fit; give the regression and a start for it.

    Random intercepts alone shrink towards each other, and so let in whatever makes images with more of a type
    divide faster. Mean neighbourhoods as further columns take that up. They also cost all that differences between
    images could teach, so a level that shows no sign of differing goes without them.
    """
    groups = design.groups
    nested = len(groups.patients) < len(groups.image_sizes)
    regression, at = Regression(design), pooled
    for is_first in (True, *[False] * (_MAX_ROUNDS - 1)):
        variances = _likeliest(_Residuals.of(regression, at), groups, nested)
        if not is_first and _are_close(variances, regression.intercepts[:2]):
            break
        regression = Regression(design, Intercepts(*variances, patient_means=nested, image_means=True))
        start = regression.expand(regression.padded(at.beta) if is_first else at.beta)
        at = regression.solve(WEAKEST, start, TOLERANCE).expansion

    patients_differ, images_differ = _clearly_differ(_Residuals.of(regression, at), groups, regression.intercepts)
    of_patients, of_images = np.split(np.arange(design.n_columns, len(at.beta)), [nested * _n_linear(design)])
    image_means = images_differ or _go_with_rates(regression, at, of_images)
    patient_means = nested and (patients_differ or image_means or _go_with_rates(regression, at, of_patients))
    if image_means:
        return regression, at
    final = Regression(design, regression.intercepts._replace(patient_means=patient_means, image_means=False))
    return final, final.expand(final.padded(at.beta))


def _n_linear(design: Design) -> int:
    return int(np.count_nonzero(design.term_degrees == 1))


def _are_close(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Tell whether two pairs of variances are equal or next to each other among those that are tried."""
    return bool(np.abs(np.searchsorted(_VARIANCES, first) - np.searchsorted(_VARIANCES, second)).max() <= 1)


def _likeliest(residuals: _Residuals, groups: Groups, nested: bool) -> tuple[float, float]:
    """Pick the patients' and the images' variance by Laplace's approximation, with the overall level integrated out."""
    of_patients = (_VARIANCES if nested else np.zeros(1))[:, None]
    inflation = 1 + residuals.precision[:, None] * _VARIANCES  # images by their variance
    precision = groups.by_patient(residuals.precision[:, None] / inflation)[:, None]  # patients by both variances
    pull = groups.by_patient(residuals.pull[:, None] / inflation)[:, None]
    shared_inflation = 1 + of_patients * precision
    total_precision = (precision / shared_inflation).sum(axis=0)

    by_images = (_VARIANCES * residuals.pull[:, None] ** 2 / inflation - np.log(inflation)).sum(axis=0)
    by_patients = (of_patients * pull**2 / shared_inflation - np.log(shared_inflation)).sum(axis=0)
    by_all = (pull / shared_inflation).sum(axis=0) ** 2 / total_precision - np.log(total_precision)
    likelihood = by_images + by_patients + by_all  # twice its logarithm, less a constant
    patient, image = np.unravel_index(likelihood.argmax(), likelihood.shape)
    return float(_VARIANCES[patient]), float(_VARIANCES[image])


def _clearly_differ(residuals: _Residuals, groups: Groups, intercepts: Intercepts) -> tuple[bool, bool]:
    """Tell whether the patients' and the images' variance are more than counting noise would give."""

    def is_clear(variance: float, precision: np.ndarray, n_expected: np.ndarray) -> bool:
        # A count's square varies more than a normal one's, by much where few events are expected.
        error = np.sqrt((2 * precision**2 + precision**4 / n_expected**3).sum()) / (precision**2).sum()
        return bool(variance > _CLEAR * error)

    n_expected = residuals.precision
    of_patients = groups.by_patient(n_expected / (1 + intercepts.image_variance * n_expected))
    taken_by_patient = intercepts.patient_variance / (1 + intercepts.patient_variance * groups.by_patient(n_expected))
    of_images = n_expected - n_expected**2 * groups.to_images(taken_by_patient)
    return (
        is_clear(intercepts.patient_variance, of_patients, groups.by_patient(n_expected)),
        is_clear(intercepts.image_variance, of_images, n_expected),
    )


def _go_with_rates(regression: Regression, at: Expansion, columns: np.ndarray) -> bool:
    """Test some mean neighbourhoods together, by Wald's test."""
    from scipy.special import chdtrc

    matrix = regression.penalty_matrix(WEAKEST)
    covariance = np.linalg.inv(at.hessian.sum(axis=0) + matrix)
    beta = (at.beta - covariance @ (at.gradient.sum(axis=0) + matrix @ at.beta))[columns]
    statistic = beta @ np.linalg.solve(covariance[np.ix_(columns, columns)], beta)
    return bool(chdtrc(len(columns), statistic) < _MEANS_MATTER)
