"""Does the neighbourhood matter? A test with the patient as the unit, and the paper's with the cell."""

import numpy as np

from tissuedyn._core.fit.regression import Expansion, Regression, Solution
from tissuedyn._core.fit.scoring import without_terms

_FAINT = 0.1  # times the information within images: the penalty that fits an effect which can just be seen
_TINY = 1e-12


def patient_pvalue(within: Regression, null: Expansion) -> float:
    """Test for an effect within images, from the expansion of the fit without terms that gives each its own rate.

    A patient's score is the covariance of label and terms within their images, less what the adjusters explain.
    Scores are weighted by their precision and the penalty together, which keeps the power as the terms approach
    the patients in number.
    """
    is_term = within.ridge > 0
    if not is_term.any():
        return np.nan
    hessian = null.hessian.sum(axis=0) + within.penalty_matrix(_TINY)
    explained = np.linalg.solve(hessian[np.ix_(~is_term, ~is_term)], hessian[np.ix_(~is_term, is_term)])
    gradients = within.design.groups.by_patient(null.sums.gradient)
    scores = gradients[:, is_term] - gradients[:, ~is_term] @ explained
    information = hessian[np.ix_(is_term, is_term)] - hessian[np.ix_(is_term, ~is_term)] @ explained
    ridge = within.ridge[is_term]
    penalty = _FAINT * (information.diagonal() / ridge).sum()
    root = np.linalg.cholesky(information + np.diag(max(penalty, 1e-6) * ridge))
    return sign_flip_pvalue(np.linalg.solve(root, scores.T).T)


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
