"""Read which types affect which."""

from typing import Literal

import pandas as pd

from tissuedyn._analyses.interactions.result import FADES, Interactions
from tissuedyn._data.read import containers
from tissuedyn._data.read.containers import Data
from tissuedyn._model.caveats import annotated
from tissuedyn.get._common import pick, reader_docs


@reader_docs
def interactions(
    data: Data,
    table: Literal["pairs", "radii", "types"] = "pairs",
    *,
    key: str = "interactions",
    table_key: str | None = None,
) -> pd.DataFrame:
    """Read each neighbour's effect on each type's division.

    Parameters
    ----------
    {analysed}
    table
        ``"pairs"``, the same at each of the ``"radii"``, or the ``"types"`` with a suggestion of which to model.
    {result_key}
    {table_key}

    Returns
    -------
    By default a row per ``cell_type`` and ``neighbor``:

    ``effect``, ``lower``, ``upper``
        The change in the log-odds of division per doubling of one plus the neighbour's count, with its interval.
    ``pvalue``, ``qvalue``, ``significant``
        The test, its Benjamini-Hochberg adjustment over the tested rows, and whether that is below 0.05.
    ``radius``, ``range``
        The radius of the row in um. If radii were compared it is the best, and ``range`` says how well it is known.
    ``n_dividing``, ``n_patients``, ``df``
        The type's divisions, the patients or tiles that carry the pair, and the degrees of freedom that they give.
    ``reason``
        Why a pair could not be tested, in which case its figures are NaN.
    ``caveats``
        What may be wrong with the labels, whether patients are few, and whether the effect fades once the type's own
        count may act through a curve.

    ``"radii"`` marks each pair's ``best`` radius, and as ``plausible`` those that do not fit clearly worse.
    ``"types"`` has the numbers of types that each is ``affected_by`` and ``affects``, and its suggested ``role``
    in :func:`tissuedyn.tl.fit`: ``"model"``, ``"covariate"`` or none.

    Examples
    --------
    >>> td.tl.interactions(adata, patient_key="patient")
    >>> td.get.interactions(adata).query("significant")[["cell_type", "neighbor", "effect"]].round(1)
        cell_type    neighbor  effect
    0  Fibroblast  Fibroblast    -0.8
    1  Fibroblast  Macrophage     0.1
    3  Macrophage  Fibroblast     0.3
    4  Macrophage  Macrophage    -0.7
    8       Tumor       Tumor    -0.8
    """
    result = Interactions.read(containers.table(data, table_key), key)
    found = annotated(pick(result.entry, table), result.caveats)
    if table == "pairs":
        found.loc[found.pop("fades"), "caveats"] = "; ".join([FADES, *(own.brief for own in result.caveats)])
    found.attrs["caveats"] = [own.text for own in (*result.fading, *result.caveats)]
    return found
