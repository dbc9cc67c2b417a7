"""What all three views say."""

from matplotlib.axes import Axes

from tissuedyn._analyses.interactions.result import Interactions

EFFECT_LABEL = "Log-odds of division per doubling"


def say_that_none_passes(ax: Axes) -> None:
    """Fill axes that would be empty."""
    ax.text(0.5, 0.5, "No pair shows an effect at q < 0.05.", ha="center", va="center", transform=ax.transAxes)


def radius_remark(compared: list[float]) -> str:
    """Say how far away neighbours were counted."""
    listed = ", ".join(f"{radius:g}" for radius in compared)
    return f"Neighbours within {listed} µm." if len(compared) == 1 else f"Each pair at the best of {listed} µm."


def advice(result: Interactions) -> str:
    """Name the types to model, or say what it means that there are none."""
    modelled, covariates = result.with_role("model"), result.with_role("covariate")
    if modelled:
        beside = f"; as covariates: {', '.join(covariates)}" if covariates else ""
        return f"Types to model: {', '.join(modelled)}{beside}."
    pairs = result.entry["pairs"]
    if pairs["pvalue"].count():
        return "No effect shown is not the same as none: the table's intervals say how large one could be."
    return f"No pair could be tested; mostly, {pairs['reason'].mode()[0]}."
