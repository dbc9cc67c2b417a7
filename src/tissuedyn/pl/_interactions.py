"""Which types affect which types' division."""

from typing import Literal

from anndata import AnnData
from matplotlib.axes import Axes

from tissuedyn._analyses.interactions.result import Interactions
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results import palettes
from tissuedyn._model.death_caveats import NEEDS_NO_DEATH
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.palette import Palette, checked, counted_types
from tissuedyn.pl._common.source import population_colors
from tissuedyn.pl._pairs import circuit, heatmap, radii, wording


@plot_docs
def interactions(
    data: Data,
    kind: Literal["heatmap", "circuit", "radii"] = "heatmap",
    *,
    palette: Palette = None,
    key: str = "interactions",
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each neighbour's effect on each type's division, and name the types to model.

    Parameters
    ----------
    {analysed}
    kind
        A ``"heatmap"`` of all pairs, a ``"circuit"`` of those with a q-value below 0.05, or their effects at each of
        the ``"radii"`` that were compared.
    {palette}
    key
        The result of :func:`tissuedyn.tl.interactions`.
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.tl.interactions(adata, patient_key="patient")
    >>> td.pl.interactions(adata, "circuit").get_title()
    'Effects on division: 5 of 9 tested pairs pass'
    """
    checks.require_option(kind, ("heatmap", "circuit", "radii"), "kind")
    adata = table(data, table_key)
    result = Interactions.read(adata, key)
    palette_names = [*result.layout.types, *result.layout.state_names, *radii.names(result.entry["pairs"])]
    palette = checked(palette, palette_names)
    pairs = result.entry["pairs"]
    if kind == "radii" and len(result.params["radii"]) == 1:
        raise ValueError("No radii were compared. Run tl.interactions with some, such as radii=[20, 40, 80, 160].")
    sizes = {"heatmap": heatmap.size(pairs), "circuit": circuit.size(pairs), "radii": figure.SIZE}
    with figure.panel(ax, sizes[kind]) as ax:
        if kind == "heatmap":
            remarks = heatmap.draw(ax, pairs)
        elif kind == "circuit":
            remarks = circuit.draw(ax, pairs, _colors(adata, result, palette))
        else:
            remarks = radii.draw(ax, pairs, result.entry["radii"], palette)
        title = f"Effects on division: {pairs['significant'].sum():,} of {pairs['pvalue'].count():,} tested pairs pass"
        style.label(ax, title=title)
        if n_untested := pairs["pvalue"].isna().sum():
            look = ", in grey" if kind == "heatmap" else ""
            remarks.append(f"Not tested{look}: {n_untested:,} of {len(pairs):,} pairs. The table says why.")
        if kind != "radii":
            remarks.append(wording.radius_remark(result.params["radii"]))
        if result.params.get("adjust"):
            remarks.append(f"Adjusted for {', '.join(result.params['adjust'])}.")
        notes(ax, [*remarks, wording.advice(result)], caveats=[*result.fading, *result.caveats, NEEDS_NO_DEATH])
    return ax


def _colors(adata: AnnData, result: Interactions, palette: Palette) -> dict[str, str]:
    key = result.params["neighborhood_key"]
    return population_colors(result.layout, palettes.counted_colors(adata, key), palette, counted_types(adata, key))
