"""Choose the cells and the types of a report's steps, where the user has not."""

import re
from typing import Any

import numpy as np
from anndata import AnnData

from tissuedyn import tl
from tissuedyn._analyses.interactions.result import Interactions
from tissuedyn._core.model.verdict import EVENTS_PER_TERM, FEWEST_TERMS
from tissuedyn._data import checks
from tissuedyn._data.read import columns
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store import entries
from tissuedyn._data.store.format import holds, kind_of
from tissuedyn._data.store.lineage import Lineage
from tissuedyn._report.options import Options

MOST_TYPES = 6
"""In a fit that is not led by the interactions. More would share too few divisions among too many terms."""

_TYPE_WORDS = re.compile(r"cell.?type|^type$|^class|phenotype|cluster|lineage|annotation|leiden", re.IGNORECASE)
_INHERITED = ("neighborhood_key", "division_key", "patient_key", "adjust")


def cluster_key(adata: AnnData, options: Options) -> str | None:
    """Give the column of types: as told, or as an earlier step was told. None takes all cells as one type."""
    if options.one_type:
        checks.refuse_given("all cells are one type", "leave out one_type", cluster_key=options.cluster_key is not None)
    if options.one_type or options.cluster_key is not None:
        return options.cluster_key
    results = [key for key, entry in adata.uns.items() if kind_of(entry) is not None]
    inputs = (source for key in results for source in entries.unchecked(adata, key)[1].inputs)
    earlier = next((str(source.key) for source in inputs if source.role == "cell types"), None)
    if earlier is None and (likely := [name for name in adata.obs.columns if _looks_like_types(adata, name)]):
        raise ValueError(
            f"The cells seem to have types, in {checks.listing(likely, 5)}, and a mix of types can pass for an effect. "
            "Name their column with cluster_key, or set one_type to take all cells as one."
        )
    return earlier


def _looks_like_types(adata: AnnData, name: str) -> bool:
    return bool(_TYPE_WORDS.search(str(name))) and 1 < columns.column(adata, name).nunique() <= checks.MAX_TYPES


def stored_cells(adata: AnnData, fit_key: str, interactions_key: str) -> dict[str, Any]:
    """Give the settings that say which cells a stored regression used, so that the missing ones use the same."""
    if holds(adata, fit_key, "fit"):
        fit = StoredFit.read(adata, fit_key)
        settings, mask = fit.params._asdict(), _mask_column(fit.lineage) or _cells_like(fit)
    elif holds(adata, interactions_key, "interactions"):
        _, lineage = entries.stored(adata, interactions_key, "interactions")
        settings, mask = dict(lineage.settings), _mask_column(lineage)
    else:
        return {}
    cells = {name: settings[name] for name in _INHERITED}
    return cells | {"adjust": cells["adjust"] or (), "mask_obs": mask}


def _mask_column(lineage: Lineage) -> Any:
    return next((source.key for source in lineage.inputs if source.role == "chosen cells"), None)


def _cells_like(fit: StoredFit) -> np.ndarray:
    """Leave out the cells of its own types that a fit left out, and every cell of an image that it left out."""
    types = columns.labels(fit.adata, fit.neighborhoods.params.cluster_key)
    modelled = [code for code, name in enumerate(types.names) if name in fit.layout.modelled]
    left_out = np.isin(types.codes, modelled) & ~fit.mask
    image = fit.neighborhoods.image
    return ~left_out & ~np.isin(image, np.setdiff1d(image[left_out], image[fit.mask]))


def fit_suggested(adata: AnnData, pairs: Interactions, key: str, options: dict[str, Any]) -> None:
    """Fit the types that the interactions suggest or, if they suggest none, those that divide most."""
    modelled, covariates = pairs.with_role("model"), pairs.with_role("covariate")
    modelled = modelled or most_dividing(pairs)
    tl.fit(adata, modelled, covariates=covariates, key_added=key, **options)
    has_effect = StoredFit.read(adata, key).evidence.has_effect
    if has_effect.any() and not has_effect.all():  # one type without an effect costs every point its support
        kept = [name for name, shows in zip(modelled, has_effect, strict=True) if shows]
        held = [name for name in modelled if name not in kept]
        tl.fit(adata, kept, covariates=held + covariates, key_added=key, **options)


def most_dividing(pairs: Interactions, target: str | None = None) -> list[str]:
    """Name the types that have divisions enough for a fit, or else the one with the most. A `target`'s comes first."""
    layout = pairs.layout
    by_population = pairs.entry["pairs"].groupby("cell_type", observed=True)["n_dividing"].max()
    n_dividing = by_population.groupby(layout.type_name).sum().sort_values(ascending=False, kind="stable")
    names = n_dividing.index[n_dividing >= EVENTS_PER_TERM * FEWEST_TERMS].tolist() or n_dividing.index[:1].tolist()
    if target is not None:
        checks.require_known(target, [*layout.types, *layout.state_names], "cell types")
        names.insert(0, layout.type_name(target))
    return list(dict.fromkeys(names))[:MOST_TYPES]
