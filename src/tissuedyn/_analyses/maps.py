"""Maps over one or two types' densities: of division, and of what the model leaves out."""

from collections.abc import Sequence
from typing import Any

from tissuedyn._core.inference import flux
from tissuedyn._core.inference.observed import smoothed_division
from tissuedyn._data import checks
from tissuedyn._data.results.stored_fit import StoredFit

DEFAULT_BANDWIDTH = 0.5


def division_map(
    stored: StoredFit, x: str | None, y: str | None, bandwidth: float = DEFAULT_BANDWIDTH
) -> dict[str, Any]:
    """Compute the result of ``tl.division_map``."""
    names = checks.chosen_axes(stored.layout.modelled, x, y)
    smoothed = smoothed_division(stored.cohort, [stored.layout.types.index(name) for name in names], bandwidth)
    return {"cell_types": names, "bandwidth": bandwidth, **smoothed._asdict()}


def fokker_planck(stored: StoredFit, x: str | None, y: str | None, bandwidth: float | None) -> dict[str, Any]:
    """Compute the result of ``tl.fokker_planck``."""
    names = checks.chosen_axes(stored.layout.modelled, x, y)
    balance = flux_balance(stored, names, bandwidth)
    if balance is None:
        raise ValueError(
            f"{len(stored.images)} images are too few to estimate the density of compositions. It takes "
            f"{flux.MIN_IMAGES}, and hundreds for a clear map; cut large slides into several images."
        )
    return {"cell_types": names, **balance._asdict()}


def flux_balance(stored: StoredFit, names: Sequence[str], bandwidth: float | None = None) -> flux.Balance | None:
    """Balance the flow of one or two types over the images, each with its own covariates; None if they are few."""
    if len(stored.images) < flux.MIN_IMAGES:
        return None
    compositions = stored.compositions(stored.layout.types)
    axes = [stored.layout.types.index(name) for name in names]
    return flux.balance(compositions[:, axes], stored.dynamics.change_per_step(compositions)[:, axes], bandwidth)
