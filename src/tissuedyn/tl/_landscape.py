"""Where tissues are heading."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._core.model import fixed_points
from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.fits import StoredFit
from tissuedyn._data.results.tables import point_names, read_points
from tissuedyn._data.store.entries import store_analysis
from tissuedyn._data.store.names import frame, text_index
from tissuedyn._model import Model
from tissuedyn.tl._docs import analysis_docs

UNSETTLED = "none"


def fate_table(model: Model, initial: np.ndarray, names: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tabulate the fixed points, and the one at which each start settles."""
    table, dynamics = model.fixed_points(), model._dynamics
    points = read_points(table, dynamics)
    point = fixed_points.fates(dynamics, points, initial)
    attractors = np.array([*point_names(dynamics, points.counts), UNSETTLED], object)[point]
    fates = {
        "point": point,
        "attractor": pd.Categorical(attractors),
        "supported": np.append(table["supported"], False)[point],
    }
    return table, pd.DataFrame(fates, text_index(names))


@analysis_docs
def fates(
    data: Data,
    *,
    hold: Mapping[str, float] | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Follow each image's composition to the fixed point at which it settles.

    Parameters
    ----------
    {fitted}
    {hold}
    {key}
    {table_key}
    {copy}

    Returns
    -------
    Writes ``obs[f"{key}_fate"]``, and ``uns[key]["fates"]`` with the tables ``fixed_points``, ``compositions``
    (a row per image) and ``images``. The last has the ``point``'s row, its name as ``attractor``, and whether
    it is ``supported``. An image that cycles or runs away has the point -1 and the attractor ``"none"``.

    Examples
    --------
    >>> td.tl.fates(adata)
    >>> adata.uns["osdr"]["fates"]["images"]["attractor"].nunique()
    2
    """
    data, adata = writable(data, table_key, copy=copy)
    stored, model = StoredFit.read(adata, key), Model.from_adata(adata, key).hold(hold)
    names, initial = stored.starts(model.cell_types)
    points, images = fate_table(model, initial, names)
    image = columns.Labels(stored.neighborhoods.image(), stored.neighborhoods.image_names).coded_by(names)
    adata.obs[f"{key}_fate"] = images["attractor"].array.take(image, allow_fill=True)
    held = {"types": list(model.held), "densities": list(model.held.values())}
    result = {
        "held": held,
        "fixed_points": points,
        "images": images,
        "compositions": frame(initial, model.cell_types, images.index),
    }
    store_analysis(adata, key, "fates", result)
    return data if copy else None


@analysis_docs
def bifurcation(
    data: Data,
    covariate: str,
    values: Sequence[float] | None = None,
    *,
    key: str = "osdr",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    """Follow the fixed points as one type's density changes.

    Parameters
    ----------
    {fitted}
    covariate
        A covariate, or a modelled type to hold.
    values
        Its densities in cells per neighbourhood; by default 25 that span the data.
    {key}
    {table_key}
    {copy}

    Returns
    -------
    Writes ``uns[key]["bifurcation"]``: the ``covariate``, and ``fixed_points``, which is the table of
    :func:`fixed_points` for each ``value``.

    Examples
    --------
    >>> td.tl.bifurcation(adata, "Fibroblast", [4, 16, 64])
    >>> adata.uns["osdr"]["bifurcation"]["fixed_points"]["value"].unique().tolist()
    [4.0, 16.0, 64.0]
    """
    data, adata = writable(data, table_key, copy=copy)
    stored, model = StoredFit.read(adata, key), Model.from_adata(adata, key)
    (covariate,) = checks.known_names([covariate], stored.layout.types, "types of the fit")
    if values is None:
        seen = log_counts(stored.evidence.counts[:, stored.layout.types.index(covariate)])
        low, high = np.quantile(seen, [0.005, 0.995])
        values = np.unique(raw_counts(np.linspace(low, high, 25))).tolist()
    checks.whole_number(len(values), "The number of values", high=1_000)
    tables = [model.hold({covariate: value}).fixed_points().assign(value=float(value)) for value in values]
    store_analysis(
        adata, key, "bifurcation", {"covariate": covariate, "fixed_points": pd.concat(tables, ignore_index=True)}
    )
    return data if copy else None
