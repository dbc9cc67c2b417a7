"""Does the neighbourhood matter? A test with the patient as the unit, and the paper's with the cell."""

import numpy as np

from tissuedyn._core.base.grouping import run_starts
from tissuedyn._core.fit.regression import Regression

ALPHA = 0.05
N_FLIPS = 1_999


def random_signs(n_patients: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the sign flips, patients by flips."""
    bits = np.unpackbits(rng.integers(0, 256, (n_patients, N_FLIPS // 8 + 1), np.uint8), axis=1, count=N_FLIPS)
    return bits * np.float32(2) - 1


def patient_pvalue(regression: Regression, signs: np.ndarray) -> float:
    """Test for an effect within images, by flipping the sign of each patient's score at random.

    A score is the covariance of label and terms within images, so images' own rates drop out. Terms are weighted
    as the penalty weights them, which keeps the power as they approach the patients in number.
    """
    sizes = np.diff(regression.image_starts)
    rate = np.add.reduceat(regression.labels, regression.image_starts[:-1], dtype=float) / sizes
    by_image = regression.term_sums(regression.labels - np.repeat(rate, sizes))[:, 1:] / np.sqrt(regression.ridge[1:])
    first = run_starts(regression.image_patient)[:-1]
    scores, patients = np.add.reduceat(by_image, first), regression.image_patient[first]
    observed = np.square(scores.sum(axis=0)).sum()
    flipped = np.square(scores.T.astype(np.float32) @ signs[patients]).sum(axis=0)
    return float((1 + (flipped >= observed * (1 - 1e-4)).sum()) / (1 + N_FLIPS))


def cell_pvalue(regression: Regression, loss: float) -> float:
    """Test the unpenalised fit, whose log-loss is `loss`, by the likelihood ratio over cells."""
    from scipy.special import chdtrc

    freedom = len(regression.ridge) - 1 - round(np.trace(regression.redundant))
    return float(chdtrc(freedom, max(2 * (regression.null.loss.sum() - loss), 0))) if freedom > 0 else np.nan
