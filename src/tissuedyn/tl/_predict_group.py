"""Score single patients by the groups' dynamics."""

from collections.abc import Sequence

from tissuedyn._analyses.predict_group import predict_group as score
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.groups import Design
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.lineage import seeded
from tissuedyn.tl._docs import analysis_docs

_MAX_REPEATS = 1_000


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
    groupby
        The column of ``obs`` with each patient's one group. Cells without one are left out, and whole patients
        without one are scored as new ones.
    groups
        The two groups, if the column has more or to set their order.
    {stratify}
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

    :func:`tissuedyn.get.predict_group` reads the result.

    Examples
    --------
    >>> td.tl.fit(adata, ["Tumor", "Macrophage"], patient_key="patient")
    >>> td.tl.predict_group(adata, "response", n_repeats=1)
    >>> td.get.predict_group(adata)["predictor"].tolist()
    ['dynamics', 'composition', 'division_share']
    """
    data, adata = writable(data, table_key, copy=copy)
    n_repeats = checks.whole_number(n_repeats, "n_repeats", high=_MAX_REPEATS)
    level = checks.confidence_level(level)
    generator, seed = seeded(rng)
    stored = StoredFit.read(adata, key)
    design = Design.read(stored, groupby, groups, stratify, two_apart=True)
    label = "Cross-validating" if progress else None
    tables = score(stored, design, n_repeats=n_repeats, level=level, rng=generator, n_jobs=n_jobs, progress=label)
    params = design.params | {"level": level}
    auc = design.per_stratum(tables["summary"].query("predictor == 'dynamics'")["auc"])
    result = {"params": params, "auc": auc, **tables}
    stored.store("predict_group", result, params | {"n_repeats": n_repeats}, seed=seed, inputs=design.inputs)
    return data if copy else None
