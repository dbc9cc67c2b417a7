"""Read the checks of a fit."""

from typing import Literal

import pandas as pd

from tissuedyn._data.read.containers import Data
from tissuedyn._data.store.names import with_own_labels
from tissuedyn._model.caveats import annotated, brief, caveats_of, resampling_caveats, with_caveats
from tissuedyn._model.model import model_of
from tissuedyn.get._common import analysis_table, open_fit, pick, reader_docs


@reader_docs
def bootstrap(
    data: Data,
    table: Literal[
        "coefficients",
        "death_coefficients",
        "state_coefficients",
        "rates",
        "compositions",
        "fixed_points",
        "forecast",
        "branches",
    ] = "coefficients",
    *,
    key: str = "osdr",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Read the intervals from resampling.

    Parameters
    ----------
    {analysed}
    table
        ``"coefficients"``, ``"death_coefficients"``, ``"state_coefficients"``, ``"rates"``, ``"compositions"``,
        ``"fixed_points"``, ``"forecast"`` or ``"branches"``, as :func:`tissuedyn.tl.bootstrap` describes them.
    {key}
    {table_key}

    Returns
    -------
    By default each coefficient's ``estimate``, ``lower`` and ``upper``.

    Examples
    --------
    >>> td.tl.bootstrap(adata, 10, n_steps=100)
    >>> td.get.bootstrap(adata).columns.tolist()
    ['cell_type', 'term', 'estimate', 'lower', 'upper', 'caveats']
    """
    fit = open_fit(data, key, table_key)
    result = fit.analysis("bootstrap")
    if table == "compositions":  # which are given, and no finding
        return with_own_labels(pick(result, table))
    more = resampling_caveats(result["params"]["unit"])
    return with_caveats(pick(result, table), model_of(fit), uses_death=table in ("fixed_points", "forecast"), more=more)


@reader_docs
def diagnose(
    data: Data, table: Literal["diagnose"] = "diagnose", *, key: str = "osdr", table_key: str | None = None
) -> pd.DataFrame:
    """Read the answers on whether the fit can be trusted.

    Parameters
    ----------
    {analysed}
    {only_table}
    {key}
    {table_key}

    Returns
    -------
    A row per ``cell_type`` and ``question``, with the ``answer``, the ``figure`` behind it and the ``next_step``.
    ``check`` is the question's short name.

    Examples
    --------
    >>> td.tl.diagnose(adata, n_resamples=5)
    >>> td.get.diagnose(adata)["answer"].iloc[0]
    'yes'
    """
    return analysis_table(open_fit(data, key, table_key), "diagnose", table)


@reader_docs
def sensitivity(
    data: Data,
    table: Literal["summary", "fixed_points"] = "summary",
    *,
    key: str = "osdr",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Read the refits with other settings.

    Parameters
    ----------
    {analysed}
    table
        ``"summary"`` or ``"fixed_points"``, as :func:`tissuedyn.tl.sensitivity` describes them.
    {key}
    {table_key}

    Returns
    -------
    By default a row per ``setting``, ``value`` and ``cell_type``, with the held-out gain and the p-value.
    Each row has the ``caveats`` of its own refit.

    Examples
    --------
    >>> td.tl.sensitivity(adata, death=[2])
    >>> td.get.sensitivity(adata, "fixed_points")["setting"].unique().tolist()
    ['fit', 'death']
    """
    fit = open_fit(data, key, table_key)
    result = fit.analysis("sensitivity")
    model = model_of(fit)
    found = annotated(pick(result, table), caveats_of(model))
    # Format 1 did not store each refit's own, and the fit's alerts need not hold for a refit.
    found["caveats"] = result.get("caveats", {}).get(table, brief(caveats_of(model, [])))
    return found


@reader_docs
def cross_validate(
    data: Data, table: Literal["cross_validate"] = "cross_validate", *, key: str = "osdr", table_key: str | None = None
) -> pd.DataFrame:
    """Read how well each form of the model predicts held-out patients.

    Parameters
    ----------
    {analysed}
    {only_table}
    {key}
    {table_key}

    Returns
    -------
    A row per ``cell_type``, ``degree``, ``transform`` and ``penalized``, with the held-out gain.

    Examples
    --------
    >>> td.tl.cross_validate(adata, degrees=[1], transforms=["log"])
    >>> len(td.get.cross_validate(adata))
    4
    """
    return analysis_table(open_fit(data, key, table_key), "cross_validate", table, uses_death=False)


@reader_docs
def calibration(
    data: Data, table: Literal["calibration"] = "calibration", *, key: str = "osdr", table_key: str | None = None
) -> pd.DataFrame:
    """Read the predicted and observed rates in bins of held-out cells.

    Parameters
    ----------
    {analysed}
    {only_table}
    {key}
    {table_key}

    Returns
    -------
    A row per bin, with the columns that :func:`tissuedyn.tl.calibration` describes.

    Examples
    --------
    >>> td.tl.calibration(adata)
    >>> td.get.calibration(adata)["rate"].unique().tolist()
    ['division']
    """
    return analysis_table(open_fit(data, key, table_key), "calibration", table, uses_death=False)


@reader_docs
def extremes(
    data: Data, table: Literal["rates", "compositions"] = "rates", *, key: str = "osdr", table_key: str | None = None
) -> pd.DataFrame:
    """Read where each type is predicted to divide most and least.

    Parameters
    ----------
    {analysed}
    table
        ``"rates"`` or ``"compositions"``, as :func:`tissuedyn.tl.extremes` describes them.
    {key}
    {table_key}

    Returns
    -------
    By default the ``predicted`` and ``observed`` rate by ``cell_type`` and ``end``.

    Examples
    --------
    >>> td.tl.extremes(adata)
    >>> td.get.extremes(adata, "compositions")["neighbor"].unique().tolist()
    ['Fibroblast', 'Macrophage']
    """
    return analysis_table(open_fit(data, key, table_key), "extremes", table, uses_death=False)
