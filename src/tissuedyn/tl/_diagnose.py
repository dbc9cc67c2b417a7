"""One table that says how far a fit can be trusted."""

from tissuedyn._analyses.diagnose.table import diagnose as answer_questions
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.lineage import seeded
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def diagnose(
    data: Data,
    *,
    n_resamples: int = 50,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Answer nine questions per type about whether the fit can be trusted.

    Read a type's answers from the top: the first "no" names the fault. The same checks decide the summary's
    ``status`` and which fixed points are ``supported``. The questions on fixed points are about those that at
    least 5% of the images reach. These rest on every type, so unless all show an effect, they get "cannot tell".
    The last question is that of :func:`backtest`, which is run if the fit has times. It takes no point's support.

    Parameters
    ----------
    {fitted}
    n_resamples
        Refits on resampled patients. They give a second figure for the question on resampling, and decide no answer.
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``uns[key]["diagnose"]``, a row per ``cell_type`` and ``question``, with the ``answer`` (``"yes"``,
    ``"no"`` or ``"cannot tell"``), the ``figure`` behind it as a sentence, and the ``next_step``. ``check`` is the
    question's short name, to select rows by.

    :func:`tissuedyn.get.diagnose` reads the result.

    Examples
    --------
    >>> td.tl.diagnose(adata)
    >>> td.get.diagnose(adata).loc[0, ["question", "answer"]].tolist()
    ['Are there enough divisions to learn from?', 'yes']
    """
    data, adata = writable(data, table_key, copy=copy)
    n_resamples = checks.whole_number(n_resamples, "n_resamples", low=2, high=checks.MAX_REFITS)
    generator, seed = seeded(rng)
    stored = StoredFit.read(adata, key)
    table = answer_questions(stored, n_resamples, generator, n_jobs, "Resampling" if progress else None)
    stored.store("diagnose", table, {"n_resamples": n_resamples}, seed=seed)
    return data if copy else None
