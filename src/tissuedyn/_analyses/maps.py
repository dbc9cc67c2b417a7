"""Maps over one or two types' densities: of division, and of what the model leaves out."""

from typing import Any

from tissuedyn._core.inference.observed import smoothed_division
from tissuedyn._core.model import flux
from tissuedyn._core.model.support import flux_balance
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
    axes = [stored.layout.types.index(name) for name in names]
    balance = flux_balance(stored.dynamics, stored.compositions(stored.layout.types), axes, bandwidth)
    if balance is None:
        raise ValueError(
            f"{len(stored.images)} images are too few to estimate the density of compositions. It takes "
            f"{flux.MIN_IMAGES}, and hundreds for a clear map; cut large slides into several images."
        )
    return {"cell_types": names, **balance._asdict()}
