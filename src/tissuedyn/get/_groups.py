"""Read the analyses of groups of patients."""

from typing import Literal

import pandas as pd

from tissuedyn._analyses.compare.caveats import design_caveats, group_caveats
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._model.caveats import annotated, caveats_of
from tissuedyn._model.model import model_of
from tissuedyn.get._common import open_fit, pick, reader_docs


@reader_docs
def compare(
    data: Data,
    table: Literal[
        "summary",
        "contrasts",
        "interactions",
        "levels",
        "coefficients",
        "null",
        "models",
        "forecast",
        "branches",
        "resampled",
        "roc",
    ] = "summary",
    *,
    key: str = "osdr",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Read how groups' dynamics differ.

    Parameters
    ----------
    {analysed}
    table
        ``"summary"``, ``"contrasts"``, ``"interactions"``, ``"levels"``, ``"coefficients"``, ``"null"``, ``"models"``,
        ``"forecast"``, ``"branches"``, ``"resampled"`` or ``"roc"``, as :func:`tissuedyn.tl.compare` describes them.
    {key}
    {table_key}

    Returns
    -------
    By default a row per ``stratum``, with the ``pvalue`` and, of two groups, the ``difference``. The ``caveats`` are
    those of the design and of the groups' own fits.

    Examples
    --------
    >>> td.tl.compare(adata, "response", target="Macrophage", n_steps=50, n_permutations=4, n_resamples=4)
    >>> td.get.compare(adata)[["n_first", "n_second"]].to_numpy().tolist()
    [[30, 30]]
    """
    fit = open_fit(data, key, table_key)
    result = fit.analysis("compare")
    found = pick(result, table)
    caveats = design_caveats(result["contrasts" if "first_group" in found else "summary"])
    if table in ("interactions", "levels"):
        return annotated(found, caveats + caveats_of(model_of(fit), [], uses_death=False))
    about = None if "cell_type" in found else [str(result["params"]["target"])]
    return annotated(found, caveats + group_caveats(fit, about=about))


@reader_docs
def enriched_rates(
    data: Data,
    table: Literal["rates", "summary", "contrasts"] = "rates",
    *,
    key: str = "osdr",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Read each group's division in the neighbourhoods richest in a type.

    Parameters
    ----------
    {analysed}
    table
        ``"rates"``, ``"summary"`` or ``"contrasts"``, as :func:`tissuedyn.tl.enriched_rates` describes them.
    {key}
    {table_key}

    Returns
    -------
    By default the ``estimate``, ``lower`` and ``upper`` by ``stratum``, ``neighborhoods`` and ``group``.

    Examples
    --------
    >>> td.tl.enriched_rates(adata, "response", target="Fibroblast", neighbor="Macrophage")
    >>> td.get.enriched_rates(adata, "summary")["neighborhoods"].tolist()
    ['richest', 'all']
    """
    return _of_no_type(open_fit(data, key, table_key), "enriched_rates", table)


@reader_docs
def predict_group(
    data: Data, table: Literal["summary", "scores"] = "summary", *, key: str = "osdr", table_key: str | None = None
) -> pd.DataFrame:
    """Read how well the dynamics tell which group a patient is in.

    Parameters
    ----------
    {analysed}
    table
        ``"summary"`` or ``"scores"``, as :func:`tissuedyn.tl.predict_group` describes them.
    {key}
    {table_key}

    Returns
    -------
    By default each ``predictor``'s ``auc``, ``lower`` and ``upper``.

    Examples
    --------
    >>> td.tl.predict_group(adata, "response", n_repeats=1)
    >>> len(td.get.predict_group(adata, "scores"))
    60
    """
    return _of_no_type(open_fit(data, key, table_key), "predict_group", table)


def _of_no_type(fit: StoredFit, name: str, table: str) -> pd.DataFrame:
    """Copy a table that rests on the fit's cells and patients, but on neither its rates nor its death."""
    result = fit.analysis(name)
    found = pick(result, table)
    caveats = design_caveats(found if "pvalue" in found else result["summary"])
    return annotated(found, caveats + caveats_of(model_of(fit), [], uses_death=False))
