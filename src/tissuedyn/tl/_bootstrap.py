"""Uncertainty by resampling."""

from typing import Literal

from numpy.typing import ArrayLike

from tissuedyn._analyses.bootstrap import bootstrap as resample
from tissuedyn._core.inference.forecasts import spaced_times
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.lineage import seeded
from tissuedyn._model.model import model_of
from tissuedyn._model.parts import typical_compositions
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def bootstrap(
    data: Data,
    n_resamples: int = 200,
    *,
    unit: Literal["patients", "cells"] = "patients",
    level: float = 0.95,
    at: ArrayLike | None = None,
    n_steps: int = 1000,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Refit on resampled patients, for intervals on coefficients, rates, fixed points and forecasts.

    Each resample has its own death rates, moved within their range, and keeps the fit's maximal densities. Its
    penalty is light, since a strong one would make every resample agree that nothing happens. An interval is widened
    to hold the estimate, if need be.

    Parameters
    ----------
    {fitted}
    n_resamples
        The number of refits.
    unit
        What to resample. ``"cells"`` ignores that patients differ, and gives intervals that are too narrow.
    {level}
    at
        Compositions by types at which to report division; by default each type's median neighbourhood.
    n_steps
        The length of the forecast.
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``uns[key]["bootstrap"]``, with ``params`` (among them ``n_failed``), the resampled models, and
    tables that have ``estimate``, ``lower`` and ``upper``:

    ``coefficients``, ``death_coefficients``, ``state_coefficients``
        By ``cell_type`` and ``term``.
    ``rates``
        Division by ``composition``, a row of the table ``compositions``, and ``cell_type``.
    ``fixed_points``
        By ``point``, a row of :func:`fixed_points`' table, and ``cell_type``, with the ``stability`` and the
        ``frequency`` of resamples that have such a point within a factor of four.
    ``forecast``
        By ``time`` and ``cell_type`` (or state): the mean density, on the log scale, of up to 1,000 images.
        ``share_in_data`` is the share of them whose forecast has not yet left the data.

    The table ``branches`` shows where those images end apart, as in :func:`compare`.

    :func:`tissuedyn.get.bootstrap` reads the result.

    Examples
    --------
    >>> td.tl.bootstrap(adata, 50)
    >>> td.get.bootstrap(adata, table="fixed_points").columns.tolist()
    ['point', 'cell_type', 'estimate', 'lower', 'upper', 'stability', 'frequency', 'caveats']
    """
    data, adata = writable(data, table_key, copy=copy)
    checks.require_option(unit, ("patients", "cells"), "unit")
    n_resamples = checks.whole_number(n_resamples, "n_resamples", low=2, high=checks.MAX_REFITS)
    level = checks.confidence_level(level)
    times = spaced_times(checks.whole_number(n_steps, "n_steps"))
    generator, seed = seeded(rng)
    stored = StoredFit.read(adata, key)
    model = model_of(stored)
    at = typical_compositions(model) if at is None else checks.compositions(at, model.cell_types, "at")
    label = "Resampling" if progress else None
    result = resample(
        stored, n_resamples, unit=unit, level=level, at=at, times=times, rng=generator, n_jobs=n_jobs, progress=label
    )
    settings = {"n_resamples": n_resamples, "unit": unit, "level": level, "at": at, "n_steps": n_steps}
    stored.store("bootstrap", result, settings, seed=seed)
    return data if copy else None
