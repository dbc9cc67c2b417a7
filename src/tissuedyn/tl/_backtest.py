"""Check forecasts against later samples."""

from tissuedyn._analyses import backtest as analysis
from tissuedyn._core.inference.backtest import Plan
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import time_courses
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store import inputs
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def backtest(
    data: Data,
    *,
    time_key: str | None = None,
    time_per_step: float | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Forecast later samples from earlier ones, by fits that have not seen them, beside two baselines.

    With more than two times, the later half is held out. Patients are held out too, in up to five folds, if at least
    three have a later sample. Each fit is made from scratch, with the settings of the stored one and its length of a
    step. A patient is forecast from their own last earlier sample. Where each time has other patients, it is their
    mean that is forecast.

    The baselines are ``no_change``, and the ``trend`` that the fitted patients had in common.

    Parameters
    ----------
    {fitted}
    time_key, time_per_step
        As in :func:`fit`, and by default the fit's. Give them to see how a fit without times fares.
    {key}
    {table_key}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``uns[key]["backtest"]`` with two tables:

    ``forecasts``
        By ``patient`` (or fold), ``time`` and ``cell_type``, in cells per neighbourhood: what was ``observed``, the
        ``forecast`` from ``start_time`` with its ``lower`` and ``upper`` bound, and the two baselines. The bounds
        are those of the model, and leave out how much one biopsy differs from the next.
    ``summary``
        By ``cell_type``: the mean ``error`` in ``log2(1 + density)``, the same as ``no_change_error`` and
        ``trend_error``, the ``no_change_pvalue`` and ``trend_pvalue`` of their differences from it over patients,
        whether the model ``predicts`` (``"yes"``, ``"no"`` or ``"cannot tell"``), and what was ``held_out``.

    :func:`tissuedyn.get.backtest` reads the result.

    Examples
    --------
    >>> td.tl.backtest(course)
    >>> summary = td.get.backtest(course, table="summary")
    >>> (summary["error"] < summary["no_change_error"]).tolist()
    [True, True]
    """
    data, adata = writable(data, table_key, copy=copy)
    stored = StoredFit.read(adata, key)
    timing = stored.evidence.death.timing
    if time_per_step is None and timing is not None and time_key in (None, stored.params.time_key):
        time_per_step = timing.time_per_step
    time_key = time_key or stored.params.time_key
    if time_key is None or time_per_step is None:
        raise ValueError(
            "A backtest needs samples from several times. Pass their column as time_key, and the length of a step as "
            "time_per_step, here or to tl.fit."
        )
    time_per_step = checks.number(time_per_step, "time_per_step", strict=True)
    cohort = analysis.timed_cohort(stored, time_key, time_per_step)
    time_courses.check_schedule(cohort, time_key, stored.patients.names)
    plan = Plan.of(cohort)
    if not plan.splits:
        raise ValueError(
            "With two times, a backtest holds out patients, and needs three at each time. Add patients or a third time."
        )
    result = analysis.backtest(stored, cohort, plan, n_jobs, "Backtesting" if progress else None)
    params = {"time_key": time_key, "time_per_step": time_per_step}
    stored.store("backtest", {"params": params, **result}, params, inputs=inputs.in_obs("labels", times=time_key))
    return data if copy else None
