"""The held-out AUC against scikit-learn."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tissuedyn._core.inference import classification


def test_auc_in_one_fold_is_the_usual_one():
    rng = np.random.default_rng(0)
    scores, second = rng.integers(0, 5, 30).astype(float), np.arange(30) < 12
    auc = classification.heldout_auc(scores[None], np.zeros((1, 30)), second, (np.ones((1, 18)), np.ones((1, 12))))
    assert auc[0] == pytest.approx(roc_auc_score(second, scores))
