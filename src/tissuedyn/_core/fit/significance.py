"""Does the neighbourhood matter? A test with the patient as the unit, and the paper's with the cell."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.layout import RateKey
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.fit.design import Design
from tissuedyn._core.fit.intercepts import FREE
from tissuedyn._core.fit.regression import Expansion, Regression, Solution
from tissuedyn._core.fit.samples import Form, Settings, design_of, sample_of
from tissuedyn._core.fit.scoring import without_terms
from tissuedyn._core.model.verdict import RateTest

_FAINT = 0.1  # times the information within images: the penalty that fits an effect which can just be seen
_LEAST_PENALTY = 1e-6
_TINY = 1e-12


class _Weighting(NamedTuple):
    """How the terms count in a test: by their precision and a penalty together.

    That keeps the power as the terms approach the patients in number.
    """

    is_term: np.ndarray
    explained: np.ndarray  # of the terms, by the other columns
    penalty: float
    root: np.ndarray  # Cholesky's, of the terms' penalised information

    @classmethod
    def of(cls, within: Regression, null: Expansion) -> "_Weighting":
        """Work it out from the fit without terms."""
        is_term = within.ridge > 0
        hessian = null.hessian.sum(axis=0) + within.penalty_matrix(_TINY)
        explained = np.linalg.solve(hessian[np.ix_(~is_term, ~is_term)], hessian[np.ix_(~is_term, is_term)])
        information = hessian[np.ix_(is_term, is_term)] - hessian[np.ix_(is_term, ~is_term)] @ explained
        ridge = within.ridge[is_term]
        penalty = max(_FAINT * (information.diagonal() / ridge).sum(), _LEAST_PENALTY)
        return cls(is_term, explained, penalty, np.linalg.cholesky(information + np.diag(penalty * ridge)))


def patient_pvalue(within: Regression, null: Expansion) -> float:
    """Test for an effect within images, from the expansion of the fit without terms that gives each its own rate.

    A patient's score is the covariance of label and terms within their images, less what the adjusters explain.
    """
    if not within.ridge.any():
        return np.nan
    if not null.loss.any():  # no image has both outcomes
        return 1.0
    is_term, explained, _, root = _Weighting.of(within, null)
    gradients = within.design.groups.by_patient(null.sums.gradient)
    scores = gradients[:, is_term] - gradients[:, ~is_term] @ explained
    return sign_flip_pvalue(np.linalg.solve(root, scores.T).T)


def across_real_patients(
    test: RateTest,
    cohort: Cohort,
    key: RateKey,
    keys: Collection[RateKey],
    settings: Settings,
    form: Form | None = None,
) -> RateTest:
    """Make a test across tiles hold from patient to patient too, since one patient's tiles share their quirks."""
    patients = cohort.by_real_patients
    if patients is None or np.isnan(test.pvalue):
        return test
    design = design_of(patients, sample_of(patients, key, keys), settings, form)
    return test._replace(pvalue=max(test.pvalue, few_patients_pvalue(design)))


def few_patients_pvalue(design: Design) -> float:
    """Test for an effect across patients who are too few for sign flips, each a run of the design.

    The effect's squared length is set against its variance over the fits that each lack a patient. With one term
    that is Student's t; with more, the degrees of freedom are Greenhouse and Geisser's.
    """
    from scipy.special import fdtrc

    within = Regression(design, FREE)
    null = without_terms(within)
    n_patients = np.count_nonzero(null.loss)  # who have an image with both outcomes
    if n_patients < 2 or not within.ridge.any():
        return 1.0
    weighting = _Weighting.of(within, null)
    steps = within.steps_without_each_run(weighting.penalty, null)[null.loss > 0]
    effects = steps[:, weighting.is_term] @ weighting.root
    effect = effects.mean(axis=0)
    products = (effects - effect) @ (effects - effect).T
    variance = max(products.trace() * (1 - 1 / n_patients), _TINY)
    n_directions = max(products.trace() ** 2 / max(np.square(products).sum(), _TINY**2), 1)
    return float(fdtrc(n_directions, n_directions * (n_patients - 1), effect @ effect / variance))


def sign_flip_pvalue(scores: np.ndarray) -> float:
    """Give the chance that the rows, each with its sign flipped at random, add up to as long a vector as they do.

    The squared length's mean, variance and skewness over all flips are exact, and fix a gamma distribution. So
    nothing is drawn, and no order matters.
    """
    from scipy.special import gammaincc

    lengths = np.square(scores).sum(axis=1)
    products = scores.T @ scores
    excess = np.square(scores.sum(axis=0)).sum() - lengths.sum()
    variance = 2 * (np.square(products).sum() - np.square(lengths).sum())
    if variance <= _TINY * lengths.sum() ** 2 or lengths.sum() < _TINY:
        return 1.0
    through_own = lengths @ ((scores @ products) * scores).sum(axis=1)
    third_moment = 8 * (np.vdot(products @ products, products) - 3 * through_own + 2 * (lengths**3).sum())
    shape = 4 * variance**3 / max(third_moment**2, _TINY * variance**3)
    pvalue = gammaincc(shape, max(shape + excess * np.sqrt(shape / variance), 0))
    # No outcome is rarer than all signs alike. Patients who carry next to nothing do not count towards that.
    n_effective = np.count_nonzero(lengths > _TINY * lengths.max())
    return float(max(pvalue, 0.5 ** (n_effective - 1)))


def cell_pvalue(pooled: Regression, unpenalised: Solution) -> float:
    """Test the pooled, unpenalised fit by the likelihood ratio over cells."""
    from scipy.special import chdtrc

    freedom = len(pooled.design.terms) - 1 - round(pooled.redundant.diagonal()[pooled.design.term_columns].sum())
    if freedom <= 0:
        return np.nan
    at = unpenalised.expansion
    loss = at.loss.sum() + at.gradient.sum(axis=0) @ (unpenalised.beta - at.beta) / 2  # after the last, short step
    return float(chdtrc(freedom, max(2 * (without_terms(pooled).loss.sum() - loss), 0)))
