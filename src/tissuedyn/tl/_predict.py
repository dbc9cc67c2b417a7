"""Score single patients by the groups' dynamics."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tissuedyn._core.base.scales import log_counts
from tissuedyn._core.inference import classification, comparison, resampling
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import groups as grouping
from tissuedyn._data.results import patients
from tissuedyn._data.results.fits import StoredFit
from tissuedyn._data.store.entries import store_analysis
from tissuedyn.tl._compare import by_stratum, report_failed_refits
from tissuedyn.tl._docs import analysis_docs

PREDICTORS = ("dynamics", "composition", "division_share")
_N_FOLDS = grouping.MIN_GROUP
_N_RESAMPLES = 1_000


@analysis_docs
def predict_group(
    data: Data,
    groupby: str,
    *,
    groups: Sequence[str] | None = None,
    stratify: str | None = None,
    n_repeats: int = 4,
    level: float = 0.95,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Score each patient by which group's dynamics better explain their divisions.

    The score is the log-likelihood ratio of the second group's model to the first's, allowing each patient
    their own overall rate. Patients with a group are scored in five-fold cross-validation, and those without
    one by models of all the others. Two logistic regressions get the same folds as baselines: on the patients'
    composition, and on their plain share of dividing cells.

    The AUC compares patients who were held out together. Its interval resamples patients with their scores
    fixed, so it leaves out how the models would vary with another training cohort.

    Parameters
    ----------
    {fitted}
    {groups}
    n_repeats
        Repeats of the cross-validation, whose scores are averaged.
    {level}
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``uns[key]["predict_group"]`` with ``params``, ``auc`` (a number, or with `stratify` one per
    stratum) and two tables that start with the ``stratum``. ``summary`` has each ``predictor``'s ``auc``,
    ``lower`` and ``upper``, and the numbers of patients. ``scores`` has each ``patient``'s ``group``, missing for
    a new one, and a column per predictor: ``dynamics``, ``composition`` and ``division_share``.

    Examples
    --------
    >>> td.tl.fit(adata, ["Tumor", "Macrophage"], patient_key="patient")
    >>> td.tl.predict_group(adata, "response", n_repeats=1)
    >>> adata.uns["osdr"]["predict_group"]["summary"]["predictor"].tolist()
    ['dynamics', 'composition', 'division_share']
    """
    data, adata = writable(data, table_key, copy=copy)
    n_repeats = checks.whole_number(n_repeats, "n_repeats", high=1_000)
    level = checks.number(level, "level", high=0.999, strict=True)
    stored, generator = StoredFit.read(adata, key), np.random.default_rng(rng)
    names, strata = grouping.read(stored, groupby, groups, stratify)
    parts = []
    for stratum in strata:
        known = np.flatnonzero(stratum.group >= 0)
        second = stratum.group[known] == 1
        folds = np.array([classification.stratified_folds(second, _N_FOLDS, generator) for _ in range(n_repeats)])
        scores = _scores(stored, stratum, folds, n_jobs, "Cross-validating" if progress else None)
        weights = tuple(
            np.vstack((np.ones(size), resampling.resampled_weights(np.arange(size), size, _N_RESAMPLES, generator)))
            for size in ((~second).sum(), second.sum())
        )
        aucs = np.array([classification.heldout_auc(own[:, known], folds, second, weights) for own in scores])
        lower, upper = resampling.interval(aucs[:, 1:].T, level, len(known))
        scored = stratum.cohort.fitted_patients
        table = {
            "patient": np.array(stored.patients.names, object)[scored],
            "group": pd.Categorical.from_codes(stratum.group[scored], names),
            **dict(zip(PREDICTORS, scores.mean(axis=1)[:, scored], strict=True)),
        }
        summary = {"predictor": PREDICTORS, "auc": aucs[:, 0], "lower": lower, "upper": upper, **stratum.counts()}
        parts.append({"summary": pd.DataFrame(summary), "scores": pd.DataFrame(table)})
    result = by_stratum(strata, parts)
    auc = result["summary"]["auc"].to_numpy()[:: len(PREDICTORS)].copy()
    params = {"groupby": groupby, "groups": names, "stratify": stratify, "level": level}
    store_analysis(adata, key, "predict_group", {"params": params, "auc": auc if stratify else float(auc[0]), **result})
    return data if copy else None


def _scores(
    stored: StoredFit, stratum: grouping.Stratum, folds: np.ndarray, n_jobs: int | None, progress: str | None
) -> np.ndarray:
    """Score every patient by models that lack them; the result is predictors by repeats by patients."""
    cohort, group = stratum.cohort, stratum.group
    fold = np.full((len(folds), len(group)), -1)
    fold[:, group >= 0] = folds
    splits = [(repeat, fold[repeat] == k) for repeat in range(len(folds)) for k in range(_N_FOLDS)]
    splits.append((slice(None), group < 0))  # type: ignore[arg-type]
    labelled = stratum.with_groups(0, 1)
    pooled = comparison.pooled_fit(labelled, stored.params.settings(), n_jobs)
    weights = np.array([(group == i) & ~test for _, test in splits for i in range(2)])
    refits = resampling.refit(pooled, weights, n_jobs=n_jobs, progress=progress)
    report_failed_refits((~refits.converged).sum())
    precision = classification.turnover_precision(labelled, pooled.dynamics())

    rows = np.flatnonzero(cohort.subject >= 0)
    dividing, cells = (np.bincount(cohort.patients_of(rows), w, len(group)) for w in (cohort.dividing[rows], None))
    baselines = (
        np.nan_to_num(log_counts(patients.compositions(stored, cohort.subject >= 0)[0][: len(group)])),
        np.log((dividing + 0.5) / (cells - dividing + 0.5))[:, None],
    )
    scores = np.zeros((len(PREDICTORS), *fold.shape))
    for (repeat, test), first, second in zip(splits, refits.models[::2], refits.models[1::2], strict=True):
        ratio = np.subtract(
            *(classification.log_likelihood(cohort, model, precision, test) for model in (second, first))
        )
        others = (classification.baseline_scores(features, group == 1, (group >= 0) & ~test) for features in baselines)
        for predictor, values in zip(scores, (ratio, *others), strict=True):
            predictor[repeat, test] = values[test]
    return scores
