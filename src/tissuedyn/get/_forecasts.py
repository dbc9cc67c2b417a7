"""Read where tissues are heading."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._data.read import columns
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results import leaving, simulated
from tissuedyn._data.results.fixed_points import held_densities
from tissuedyn._data.results.simulations import SUPPORTED
from tissuedyn._data.store.names import with_own_labels
from tissuedyn._model.caveats import with_caveats
from tissuedyn._model.model import model_of
from tissuedyn.get._common import analysis_table, open_fit, pick, reader_docs


@reader_docs
def fixed_points(
    data: Data, table: Literal["fixed_points"] = "fixed_points", *, key: str = "osdr", table_key: str | None = None
) -> pd.DataFrame:
    """Read the compositions at which nothing changes.

    Parameters
    ----------
    {analysed}
    {only_table}
    {key}
    {table_key}

    Returns
    -------
    The table of :meth:`tissuedyn.Model.fixed_points`.

    Examples
    --------
    >>> td.tl.fixed_points(adata)
    >>> td.get.fixed_points(adata).columns.tolist()[:3]
    ['Fibroblast', 'Macrophage', 'stability']
    """
    return analysis_table(open_fit(data, key, table_key), "fixed_points", table)


@reader_docs
def fates(
    data: Data,
    table: Literal["images", "fixed_points", "compositions"] = "images",
    *,
    key: str = "osdr",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Read the fixed point at which each image settles.

    Parameters
    ----------
    {analysed}
    table
        ``"images"``, ``"fixed_points"`` or ``"compositions"``, as :func:`tissuedyn.tl.fates` describes them.
    {key}
    {table_key}

    Returns
    -------
    By default a row per ``image``, with its ``point``, ``attractor``, whether that is ``supported``, whether the
    image is ``certain`` to end there, and whether the way there stays ``in_data``.

    Examples
    --------
    >>> td.tl.fates(adata)
    >>> len(td.get.fates(adata))
    120
    """
    fit = open_fit(data, key, table_key)
    result = fit.analysis("fates")
    if table == "compositions":  # which are measured, and rest on no model
        return with_own_labels(pick(result, table)).rename_axis("image")
    found = with_caveats(pick(result, table), model_of(fit).hold(held_densities(result)))
    return found if table == "fixed_points" else found.rename_axis("image")


@reader_docs
def bifurcation(
    data: Data, table: Literal["fixed_points"] = "fixed_points", *, key: str = "osdr", table_key: str | None = None
) -> pd.DataFrame:
    """Read the fixed points at each density of the type that was held.

    Parameters
    ----------
    {analysed}
    {only_table}
    {key}
    {table_key}

    Returns
    -------
    The table of :meth:`tissuedyn.Model.fixed_points` for each ``value``.

    Examples
    --------
    >>> td.tl.bifurcation(adata, "Fibroblast", [16])
    >>> td.get.bifurcation(adata)["value"].unique().tolist()
    [16.0]
    """
    return analysis_table(open_fit(data, key, table_key), "bifurcation", table)


@reader_docs
def patient_table(
    data: Data, table: Literal["patient_table"] = "patient_table", *, key: str = "osdr", table_key: str | None = None
) -> pd.DataFrame:
    """Read each patient's composition, attractor and forecast.

    Parameters
    ----------
    {analysed}
    {only_table}
    {key}
    {table_key}

    Returns
    -------
    A row per ``patient``, or per time point, with the columns that :func:`tissuedyn.tl.patient_table` describes.
    Some are text, so name the covariates of a Cox model: ``CoxPHFitter().fit(table, time, event, formula=...)``.

    Examples
    --------
    >>> td.tl.patient_table(adata)
    >>> td.get.patient_table(adata).index.name
    'patient'
    """
    found = analysis_table(open_fit(data, key, table_key), "patient_table", table)
    return found if "patient" in found.columns else found.rename_axis("patient")


@reader_docs
def perturb(
    data: Data,
    table: Literal["effects", "forecast", "branches", "interventions"] = "effects",
    *,
    key: str = "osdr",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Read what each change would do to the target.

    Parameters
    ----------
    {analysed}
    table
        ``"effects"``, ``"forecast"``, ``"branches"`` or ``"interventions"``, as :func:`tissuedyn.tl.perturb` describes
        them.
    {key}
    {table_key}

    Returns
    -------
    By default a row per ``change``, with its ``effect``, ``lower`` and ``upper``, and whether it is ``supported``.

    Examples
    --------
    >>> td.tl.perturb(adata, target="Fibroblast", n_steps=100)
    >>> td.get.perturb(adata).columns.tolist()
    ['change', 'effect', 'lower', 'upper', 'share_in_data', 'supported', 'caveats']
    """
    return analysis_table(open_fit(data, key, table_key), "perturb", table)


@reader_docs
def backtest(
    data: Data,
    table: Literal["forecasts", "summary"] = "forecasts",
    *,
    key: str = "osdr",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Read the forecasts of held-out samples beside what those showed.

    Parameters
    ----------
    {analysed}
    table
        ``"forecasts"`` or ``"summary"``, as :func:`tissuedyn.tl.backtest` describes them.
    {key}
    {table_key}

    Returns
    -------
    By default a row per ``patient``, ``time`` and ``cell_type``.

    Examples
    --------
    >>> td.tl.backtest(course)
    >>> td.get.backtest(course).columns.tolist()[3:7]
    ['cell_type', 'observed', 'forecast', 'lower']
    """
    return analysis_table(open_fit(data, key, table_key), "backtest", table)


def trajectories(simulation: AnnData) -> pd.DataFrame:
    """Read simulated densities over time.

    Parameters
    ----------
    simulation
        A result of :func:`tissuedyn.sim.ode` or :func:`tissuedyn.sim.population`, or a subset of it.

    Returns
    -------
    A row per ``trajectory``, ``time`` and ``cell_type`` (or state), with the ``image``, the ``replicate``, the
    ``density`` in cells per neighbourhood, whether the trajectory is still ``in_data``, and the ``caveats``. A fitted
    model's forecast also has its ``lower`` and ``upper`` bound, and whether it is ``supported``.

    Examples
    --------
    >>> td.get.trajectories(td.sim.ode(adata, n_steps=10)).columns.tolist()[3:]
    ['time', 'cell_type', 'density', 'lower', 'upper', 'in_data', 'supported', 'caveats']
    """
    names, densities = simulated.densities(simulation, "simulation")
    table = pd.DataFrame(
        {
            key: columns.column(simulation, key).array.repeat(len(names))
            for key in ("trajectory", "image", "replicate", "time")
        }
    )
    table["cell_type"] = columns.Labels(np.tile(np.arange(len(names)), len(densities)), names).categorical()
    table["density"] = densities.ravel()
    if (bounds := simulated.bounds(simulation)) is not None:
        table["lower"], table["upper"] = bounds.reshape(2, -1)
    for flag in (leaving.IN_DATA, SUPPORTED):
        if flag in simulation.obs.columns:
            table[flag] = np.asarray(simulation.obs[flag], bool).repeat(len(names))
    remarks, alerts = simulated.caveats(simulation)
    table["caveats"] = columns.Labels(np.zeros(len(table), np.int8), [" ".join(alerts + remarks)]).categorical()
    table.attrs["caveats"] = alerts + remarks
    return table
