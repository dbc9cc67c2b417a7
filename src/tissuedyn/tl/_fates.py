"""Where each image is heading."""

from collections.abc import Mapping

from tissuedyn._analyses.fates import follow, stay_in_data
from tissuedyn._core.model.coverage import Coverage
from tissuedyn._data.read.columns import Labels
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.leaving import IN_DATA
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.names import frame
from tissuedyn._model.model import model_of
from tissuedyn._model.parts import dynamics_of
from tissuedyn.tl._docs import analysis_docs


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
    ``certain`` says whether the image ends there under every model that sampling error and death's range allow.
    ``in_data`` says whether the image stays in the data all the way, or for 1,000 steps if it does not settle.

    :func:`tissuedyn.get.fates` reads the result.

    Examples
    --------
    >>> td.tl.fates(adata)
    >>> td.get.fates(adata)["attractor"].nunique()
    2
    """
    data, adata = writable(data, table_key, copy=copy)
    stored = StoredFit.read(adata, key)
    model, counted = model_of(stored).hold(hold), stored.neighborhoods
    names = counted.images.index[stored.images].tolist()
    initial = stored.compositions(model.cell_types)
    points, images = follow(model, initial, names)
    coverage = Coverage.of(dynamics_of(model), stored.evidence)
    images[IN_DATA] = stay_in_data(coverage, initial, points, images["point"].to_numpy())
    result = {
        "held": {"types": list(model.held), "densities": list(model.held.values())},
        "fixed_points": points,
        "images": images,
        "compositions": frame(initial, model.cell_types, images.index),
    }
    row_of_cell = Labels(counted.image, counted.image_names).coded_by(names)
    fate = images["attractor"].array.take(row_of_cell, allow_fill=True)
    stored.store("fates", result, {"held": model.held}, cells={f"{key}_fate": fate})
    return data if copy else None
