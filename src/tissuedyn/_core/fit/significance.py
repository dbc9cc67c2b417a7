"""Does the neighbourhood matter? A test with the patient as the unit, and the paper's with the cell.

Both set a regression's terms against a constant rate, and so are for regressions without offset or extra columns.
"""

import numpy as np

from tissuedyn._core.base.grouping import run_starts
from tissuedyn._core.fit.regression import Regression

N_FLIPS = 1_999
_TIE = 1e-4  # the flipped totals are summed in single precision


def random_signs(n_patients: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the sign flips, patients by flips."""
    random_bytes = rng.integers(0, 256, (n_patients, N_FLIPS // 8 + 1), np.uint8)
    bits = np.unpackbits(random_bytes, axis=1, count=N_FLIPS)
    return bits * np.float32(2) - 1


def patient_pvalue(regression: Regression, signs: np.ndarray) -> float:
    """Test for an effect within images, by flipping the sign of each patient's score at random.

    A score is the covariance of label and terms within images, so images' own rates drop out. Terms are weighted
    as the penalty weights them, which keeps the power as they approach the patients in number.
    """
    groups = regression.groups
    sizes = groups.image_sizes
    rate = np.add.reduceat(regression.labels, groups.image_starts[:-1], dtype=float) / sizes
    residuals = regression.labels - np.repeat(rate, sizes)
    image_scores = regression.image_sums(residuals)[:, 1:] / np.sqrt(regression.ridge[1:])

    first_images = run_starts(groups.image_patient)[:-1]
    scores = np.add.reduceat(image_scores, first_images)
    patients = groups.image_patient[first_images]
    observed = np.square(scores.sum(axis=0)).sum()
    flipped = np.square(scores.T.astype(np.float32) @ signs[patients]).sum(axis=0)
    return float((1 + (flipped >= observed * (1 - _TIE)).sum()) / (1 + N_FLIPS))


def cell_pvalue(regression: Regression, loss: float) -> float:
    """Test the unpenalised fit, whose log-loss is `loss`, by the likelihood ratio over cells."""
    from scipy.special import chdtrc

    freedom = regression.basis.n_terms - 1 - round(np.trace(regression.redundant))
    if freedom <= 0:
        return np.nan
    deviance = 2 * (regression.at_constant.loss.sum() - loss)
    return float(chdtrc(freedom, max(deviance, 0)))
