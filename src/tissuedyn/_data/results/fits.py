"""Store a fit, and remove with an earlier one whatever was made from it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from tissuedyn._core.fit.all_rates import Finished, Fit
from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._data.results.cohorts import Params
from tissuedyn._data.results.fit_tables import stored_tables
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.store import inputs
from tissuedyn._data.store.entries import unchecked
from tissuedyn._data.store.format import holds
from tissuedyn._data.store.inputs import Input
from tissuedyn._data.store.lineage import UNKNOWN, Lineage, trace, with_values
from tissuedyn._data.store.update import Update


class Origin(NamedTuple):
    """Which call makes a fit, and what it reads beyond the neighbourhoods, the labels and the patients."""

    step: str
    seed: int | str | None
    inputs: Sequence[Input] = ()
    parents: Mapping[str, Lineage] = {}


def rate_columns(key: str) -> list[str]:
    """Name the columns of ``obs`` that hold each cell's division and growth."""
    return [f"{key}_division", f"{key}_growth"]


def stage(
    update: Update,
    key: str,
    neighborhoods: Neighborhoods,
    cohort: Cohort,
    fit: Fit,
    finished: Finished,
    params: Params,
    origin: Origin,
) -> Lineage:
    """Add a fit to an update, in place of any earlier one under its key, and give its lineage."""
    adata = update.adata
    model, evidence, cell_rates = finished
    regressions = {
        f"{kind}_{population}": estimate._asdict() | fit.form((kind, population)).entry()
        for (kind, population), estimate in fit.estimates.items()
    }
    parts = {
        "params": params._asdict(),
        **stored_tables(fit, model, evidence, tiles=params.tiles),
        "model": {"dynamics": model.entry(), "evidence": evidence.entry(), "regressions": regressions},
    }
    lineage, stamps = _trace(key, neighborhoods, cohort, params, origin)
    rates = dict(zip(rate_columns(key), cell_rates, strict=True))
    _drop_what_builds_on(update, key)
    update.cells(key, stamps, rates, replace=holds(adata, key, "fit"))
    update.entry(key, "fit", parts, lineage)
    return lineage


def regression_inputs(neighborhoods: Neighborhoods, params: Params, more: Sequence[Input]) -> list[Input]:
    """List all that a regression on the neighbourhoods is made from."""
    sources = [*neighborhoods.count_inputs(), *params.inputs(neighborhoods.adata), *more]
    if neighborhoods.lineage.id == UNKNOWN:  # no stamps vouch for these
        sources += neighborhoods.inputs()
    return sources


def _trace(
    key: str, neighborhoods: Neighborhoods, cohort: Cohort, params: Params, origin: Origin
) -> tuple[Lineage, np.ndarray | None]:
    adata = neighborhoods.adata
    sources = regression_inputs(neighborhoods, params, origin.inputs)
    fitted_cells = Input("fitted cells", "filled", rate_columns(key)[0]), inputs.truths(cohort.fitted)
    layout = cohort.layout
    modelled = {"cell_types": layout.modelled, "covariates": layout.covariates, "states": layout.state_names}
    return trace(
        origin.step,
        settings=modelled | params._asdict(),
        seed=origin.seed,
        parents={neighborhoods.key: neighborhoods.lineage, **origin.parents},
        inputs=[*with_values(adata, sources), fitted_cells],
        n_cells=adata.n_obs,
    )


def _drop_what_builds_on(update: Update, key: str) -> None:
    """Remove what a fit's analyses wrote outside its entry: their stamps, the fates, and the groups' fits."""
    adata = update.adata
    entry = adata.uns.get(key, {})
    for name in entry.get("analysis_lineage", ()):
        update.drop_cells(f"{key}_{name}", [], unstamped_too=False)
    update.drop_cells(f"{key}_fates", [f"{key}_fate"], unstamped_too="fates" in entry)
    for group_key in group_fits(adata, key):
        _drop_what_builds_on(update, group_key)
        update.drop_cells(group_key, rate_columns(group_key), unstamped_too=True)
        update.drop("uns", group_key)


def check_group_keys(adata: AnnData, key: str, group_keys: Sequence[str]) -> None:
    """Refuse names for a fit's group fits where anything but an earlier one of these lies."""
    for name in group_keys:
        is_free = name not in adata.uns
        may_be_earlier = holds(adata, name, "fit") and _is_made_from(adata, name, key) in (True, None)
        if not (is_free or may_be_earlier):
            raise ValueError(f"A group's fit would overwrite uns[{name!r}], which is your own. Rename or delete it.")


def group_fits(adata: AnnData, key: str) -> list[str]:
    """Name the fits that ``tl.compare`` made from a fit. Those without a lineage are known by the fit's own list."""
    comparison: Any = adata.uns.get(key, {}).get("compare", {})
    listed = set(comparison["models"]["key"]) if "models" in comparison else set()
    others = {name: _is_made_from(adata, name, key) for name in adata.uns if name != key and holds(adata, name, "fit")}
    return [name for name, is_made in others.items() if is_made or (is_made is None and name in listed)]


def _is_made_from(adata: AnnData, key: str, parent: str) -> bool | None:
    """Tell whether a fit builds on another; None if it has no lineage to say, or none that can be read."""
    try:
        _, lineage = unchecked(adata, key)
    except ValueError:
        return None
    return None if lineage.id == UNKNOWN else parent in lineage.parents
