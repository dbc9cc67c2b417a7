"""Does the neighbourhood matter? A test with the patient as the unit, and the paper's with the cell."""

import numpy as np

from tissuedyn._core.grouping import run_starts
from tissuedyn._core.regression import Regression

ALPHA = 0.05
N_FLIPS = 1_999


def random_signs(n_patients: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the sign flips, patients by flips."""
    bits = np.unpackbits(rng.integers(0, 256, (n_patients, N_FLIPS // 8 + 1), np.uint8), axis=1, count=N_FLIPS)
    return bits * np.float32(2) - 1


def patient_scores(regression: Regression) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sum each patient's covariances of label and terms within images, so that images' own rates drop out."""
    sizes = np.diff(regression.image_starts)
    rate = np.add.reduceat(regression.labels, regression.image_starts[:-1], dtype=float) / sizes
    scores = regression.term_sums(regression.labels - np.repeat(rate, sizes))[:, 1:]
    first = run_starts(regression.image_patient)[:-1]
    information = np.add.reduceat(sizes * rate * (1 - rate), first)
    return np.add.reduceat(scores, first), information, regression.image_patient[first]


def patient_pvalue(regression: Regression, signs: np.ndarray) -> float:
    """Test the scores' sum against sums with each patient's sign flipped at random."""
    scores, information, patients = patient_scores(regression)
    scores = scores / np.sqrt(regression.ridge[1:])
    observed = np.square(scores.sum(axis=0)).sum()
    flipped = np.square(scores.T.astype(np.float32) @ signs[patients]).sum(axis=0)
    return float((1 + (flipped >= observed * (1 - 1e-4)).sum()) / (1 + N_FLIPS))


def cell_pvalue(regression: Regression, loss: float) -> float:
    """Test the unpenalised fit, whose log-loss is `loss`, by the likelihood ratio over cells."""
    from scipy.special import chdtrc

    freedom = len(regression.ridge) - 1 - round(np.trace(regression.redundant))
    return float(chdtrc(freedom, max(2 * (regression.null.loss.sum() - loss), 0))) if freedom > 0 else np.nan
