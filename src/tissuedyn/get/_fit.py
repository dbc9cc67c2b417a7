"""Read a fit's own tables."""

from typing import Literal

import pandas as pd

from tissuedyn._core.base.layout import RATE_KINDS
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.fit_tables import table_name
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._model.caveats import with_caveats
from tissuedyn._model.model import model_of
from tissuedyn.get._common import open_fit, reader_docs


@reader_docs
def summary(
    data: Data,
    table: Literal["summary", "death_summary", "state_summary", "time_course"] = "summary",
    *,
    key: str = "osdr",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Read how well each type's rate is known.

    Parameters
    ----------
    {fitted}
    table
        ``"summary"`` for division, ``"death_summary"`` for death from a marker,
        ``"state_summary"`` for each state against its type's commonest, or ``"time_course"`` for
        :doc:`what the times showed </death>`.
    {key}
    {table_key}

    Returns
    -------
    A row per ``cell_type`` (or state), with

    ``n_cells``, ``n_dividing``
        The fitted cells, and those that divide.
    ``doubling_steps``
        The steps in which the type would double if nothing died.
    ``penalty``, ``n_terms``
        The ridge penalty, and the terms that were fitted beside the intercept.
    ``image_sd``
        How much images differ in their overall log-odds, beyond what their neighbourhoods and `adjust` explain.
    ``heldout_gain``, ``heldout_error``
        The share of the log-loss that the model removes in unseen patients, against a constant rate within each
        image, and its standard error.
    ``pvalue``, ``pvalue_adjusted``
        For an effect of any neighbour within images, with the patient as the unit; and the same after correcting
        for all of the model's rates.
    ``pvalue_cells``
        The paper's, which is far too small where patients differ.
    ``shows_effect``, ``status``
        The verdict; and the reason against it, or ``"ok"``, with any notes on the regression.
    ``death``, ``death_lower``, ``death_upper``, ``death_source``
        The mean chance to die in one step, its 95% interval, and whether it is ``"assumed"``, ``"given"``, from a
        ``"marker"`` or from a ``"time course"``. All columns before these hold whatever death is.
    ``caveats``
        What the model rests on.

    Examples
    --------
    >>> td.get.summary(adata)["caveats"].tolist()
    ['assumes a steady state', 'assumes a steady state']
    """
    fit = open_fit(data, key, table_key)
    checks.require_option(table, ["summary", "death_summary", "state_summary", "time_course"], "table")
    if table == "time_course" and table not in fit.entry:
        raise ValueError("This fit has no time course. Fit with time_key=<column>.")
    found = fit.entry[table] if table == "time_course" else _fit_table(fit, table, "summary")
    return with_caveats(found.rename_axis("cell_type"), model_of(fit))


@reader_docs
def coefficients(
    data: Data,
    table: Literal["coefficients", "death_coefficients", "state_coefficients"] = "coefficients",
    *,
    key: str = "osdr",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Read the coefficients of the log-odds.

    Parameters
    ----------
    {fitted}
    table
        ``"coefficients"`` for division, ``"death_coefficients"`` for death from a marker, or
        ``"state_coefficients"`` for each state against its type's commonest.
    {key}
    {table_key}

    Returns
    -------
    The ``estimate`` by ``cell_type`` (or state) and ``term``. For intervals, see :func:`bootstrap`.

    Examples
    --------
    >>> td.get.coefficients(adata)["term"].tolist()[:3]
    ['1', 'Fibroblast', 'Macrophage']
    """
    fit = open_fit(data, key, table_key)
    return with_caveats(_fit_table(fit, table, "coefficients"), model_of(fit), uses_death=False)


def _fit_table(fit: StoredFit, table: str, what: str) -> pd.DataFrame:
    kind_of_table = {table_name(kind, what): kind for kind in RATE_KINDS}
    checks.require_option(table, list(kind_of_table), "table")
    fit.require_rate(kind_of_table[table])
    return fit.entry[table]
