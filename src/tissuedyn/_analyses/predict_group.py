"""Score single patients by the groups' dynamics."""

import numpy as np
import pandas as pd

from tissuedyn._analyses.tables import Tables, by_stratum, report_failed_refits
from tissuedyn._core.inference import resampling
from tissuedyn._core.inference.classification import PREDICTORS, heldout_auc, heldout_scores, stratified_folds
from tissuedyn._core.inference.strata import Stratum
from tissuedyn._data.results.groups import Design, patient_compositions
from tissuedyn._data.results.stored_fit import StoredFit

_N_RESAMPLES = 1_000


def predict_group(
    stored: StoredFit,
    design: Design,
    *,
    n_repeats: int,
    level: float,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: str | None,
) -> Tables:
    """Compute the tables of ``tl.predict_group``."""
    parts = []
    for stratum in design.strata:
        is_second = stratum.group[stratum.group >= 0] == 1
        folds = np.array([stratified_folds(is_second, rng) for _ in range(n_repeats)])
        compositions, _ = patient_compositions(stored, stratum.cohort.fitted, stored.patients)
        compositions = compositions[: len(stratum.group)]
        scores, n_failed = heldout_scores(stratum, stored.settings, compositions, folds, n_jobs, progress)
        report_failed_refits(n_failed)

        scored = stratum.cohort.fitted_patients
        table = {
            "patient": np.array(stored.patients.names, object)[scored],
            "group": pd.Categorical.from_codes(stratum.group[scored], design.names),
            **dict(zip(PREDICTORS, scores.mean(axis=1)[:, scored], strict=True)),
        }
        parts.append({"summary": _summary(stratum, scores, folds, level, rng), "scores": pd.DataFrame(table)})
    return by_stratum(design.strata, parts)


def _summary(
    stratum: Stratum, scores: np.ndarray, folds: np.ndarray, level: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Tabulate each predictor's AUC, with an interval from resampling each group's patients."""
    has_group = stratum.group >= 0
    is_second = stratum.group[has_group] == 1
    first, second = (_as_observed_then_resampled(len(members), rng) for members in stratum.members)
    aucs = np.array([heldout_auc(own[:, has_group], folds, is_second, (first, second)) for own in scores])
    lower, upper = resampling.interval(aucs[:, 1:].T, level, len(is_second))
    columns = {"predictor": PREDICTORS, "auc": aucs[:, 0], "lower": lower, "upper": upper}
    return pd.DataFrame(columns | stratum.n_patients())


def _as_observed_then_resampled(n_patients: int, rng: np.random.Generator) -> np.ndarray:
    resampled = resampling.resampled_weights(np.arange(n_patients), n_patients, _N_RESAMPLES, rng)
    return np.vstack((np.ones(n_patients), resampled))
