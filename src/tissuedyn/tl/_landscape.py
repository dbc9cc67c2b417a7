"""Where tissues are heading."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tissuedyn._core import fixed_points, flux
from tissuedyn._core.rates import log_counts, raw_counts
from tissuedyn._data import checks, columns
from tissuedyn._data.containers import Data, writable
from tissuedyn._data.fits import StoredFit
from tissuedyn._data.storage import frame, store_analysis, text_index
from tissuedyn._data.tables import point_names, read_points
from tissuedyn._model import Model
from tissuedyn.tl._docs import analysis_docs
from tissuedyn.tl._goodness import chosen_axes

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
    result = {"fixed_points": points, "images": images, "compositions": frame(initial, model.cell_types, images.index)}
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


def flux_balance(stored: StoredFit, names: Sequence[str], bandwidth: float | None = None) -> flux.Balance | None:
    """Balance the flow of one or two types over the images, each with its own covariates; None if they are few."""
    layout = stored.layout
    compositions = stored.starts(layout.types)[1]
    if len(compositions) < flux.MIN_IMAGES:
        return None
    model, axes = stored.dynamics, [layout.types.index(name) for name in names]
    shares = model.shares(compositions)
    counts = shares * compositions[:, layout.type_of]
    growth = np.subtract(*model.rates(counts, model.outputs(len(layout.subjects))))
    velocity = (counts[:, : len(layout.subjects)] * growth) @ layout.membership[: len(layout.subjects)]
    return flux.balance(compositions[:, axes], velocity[:, axes], bandwidth)


@analysis_docs
def fokker_planck(
    data: Data,
    x: str | None = None,
    y: str | None = None,
    *,
    bandwidth: float | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    copy: bool = False,
) -> "Data | None":
    r"""Ask how much of the fitted flow plain noise can balance, and map what is left, such as migration.

    If the images' compositions have a steady density :math:`\rho`, and :math:`v` is the fitted flow, then

    .. math:: \nabla \cdot (\rho v) = \sigma^2 \sum_i \partial_i^2 (x_i^2 \rho) - \nabla \cdot (\rho u),

    where :math:`u` is the flow that the model leaves out. Least squares gives :math:`\sigma^2`; for
    :math:`dX = v\,dt + s X\,dW` it is :math:`s^2 / 2`.

    Parameters
    ----------
    {fitted}
    {axes}
    bandwidth
        The kernel's standard deviation in units of ``log2(1 + density)``; by default 1.5 times Scott's rule.
    {key}
    {table_key}
    {copy}

    Returns
    -------
    Writes ``uns[key]["fokker_planck"]``: ``sigma``; the share of the left-hand side that it has ``explained``;
    the share that ``sampling_noise`` alone would leave unexplained; the ``cell_types``; the ``grid`` (axes by
    points, in ``log2(1 + density)``); and, by x by y and over the largest :math:`\rho`, the ``density``, the
    ``drift`` :math:`\nabla \cdot (\rho v)` and the ``residual`` :math:`\nabla \cdot (\rho u)`, which is positive
    at sources of :math:`u`. A model of one type has one axis.

    Examples
    --------
    >>> td.tl.fokker_planck(adata)
    >>> adata.uns["osdr"]["fokker_planck"]["residual"].shape
    (40, 40)
    """
    data, adata = writable(data, table_key, copy=copy)
    stored = StoredFit.read(adata, key)
    names = chosen_axes(stored, x, y)
    result = flux_balance(
        stored, names, None if bandwidth is None else checks.number(bandwidth, "bandwidth", strict=True)
    )
    if result is None:
        raise ValueError(
            f"{len(stored.starts(())[0])} images are too few to estimate the density of compositions. It takes "
            f"{flux.MIN_IMAGES}, and hundreds for a clear map; cut large slides into several images."
        )
    store_analysis(adata, key, "fokker_planck", {"cell_types": names, **result._asdict()})
    return data if copy else None
