"""Groups' dynamics."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from tissuedyn._data import checks
from tissuedyn._data.checks import refuse_given
from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import figure
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.strata import Stratum, read_strata
from tissuedyn.pl._groups import outcomes, rules
from tissuedyn.pl._portrait import comparison

Kind = Literal["forecast", "types", "null", "interactions", "coefficients", "roc", "portraits"]

_DEFAULT_HOURS = 6
_MAX_COLUMNS = 4
_OF_EACH_PAIR = {
    "interactions": rules.draw_interactions,
    "coefficients": rules.draw_coefficients,
    "roc": outcomes.draw_roc,
}


@plot_docs
def compare(
    data: Data,
    kind: Kind | Sequence[Kind] = ("forecast", "null"),
    *,
    cell_types: str | Sequence[str] | None = None,
    x: str | None = None,
    y: str | None = None,
    hold: Mapping[str, float] | None = None,
    hours_per_step: float | Literal["auto"] | None = "auto",
    palette: Palette = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: figure.Panels = None,
) -> np.ndarray:
    """Draw how groups' dynamics differ: some panels for each stratum.

    Parameters
    ----------
    {analysed}
    kind
        One or several of

        ``"forecast"``
            A panel per type: its forecast under each group's model, with bands. It is pale once most images' forecasts
            have left that group's data. Where the images end apart, and there are two groups, each branch has a
            line, and the mean is thin.
        ``"types"``
            The same, with branches, in a panel per group and a line per type, as in the paper's Figs. 5b and 5d.
        ``"null"``
            The test's statistic among those of permuted groups.
        ``"interactions"``
            For each two groups, the ten effects of a neighbour that differ most surely, with their q-values.
        ``"coefficients"``
            The same for the coefficients, grey unless they differ after adjusting for all.
        ``"roc"``
            For each two groups, the papers' ROC curve. It tells resampled *fits* apart, not patients, and can be near
            perfect for groups that do not differ; for patients, see :func:`predict_group`. As in the papers, a
            ``resampled_fits_auc`` under 0.5 is drawn the other way round.
        ``"portraits"``
            Each group's portrait, and each later group's difference from the first in the target's net growth.
    cell_types
        The types or states whose forecasts are drawn, or ``"all"``. By default ``"forecast"`` has the target, and
        ``"types"`` all types.
    x, y
        The types on the portraits' axes, by default the target's and the first other.
    {hold}
    hours_per_step
        How long the division marker stays on, for time in days, or None for steps. By default it is the papers' six
        hours, and None for a fit with times of its own.
    {palette}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.compare(adata, "response", target="Macrophage", n_steps=50, n_permutations=4, n_resamples=4)
    >>> td.pl.compare(adata)[0].get_xlabel()
    'Time (days)'
    """
    kinds = [kind] if isinstance(kind, str) else list(kind)
    for name in kinds:
        checks.require_option(name, get_args(Kind), "kind")
    if not {"forecast", "types"} & set(kinds):
        refuse_given(
            "no forecast is drawn",
            "add 'forecast' to kind",
            hours_per_step=hours_per_step not in ("auto", _DEFAULT_HOURS),
            cell_types=cell_types is not None,
        )
    if "portraits" not in kinds:
        refuse_given(
            "no portraits are drawn", "add 'portraits' to kind", x=x is not None, y=y is not None, hold=hold is not None
        )
    strata = read_strata(data, "compare", key, table_key, palette)
    usual_hours = _DEFAULT_HOURS if strata[0].source.model.time_per_step is None else None
    hours = usual_hours if hours_per_step == "auto" else hours_per_step
    names = _chosen(strata[0], cell_types)

    def parts(stratum: Stratum, name: str) -> list[tuple[int, Callable[..., Any]]]:
        """List what draws one kind, each with its number of panels."""
        if name == "forecast":
            draw = partial(outcomes.draw_groups, stratum=stratum, hours_per_step=hours)
            shown = names or [stratum.params["target"]]
            return [(1, partial(draw, name=own, is_first=own == shown[0])) for own in shown]
        if name == "types":
            shown = names or list(stratum.source.model.cell_types)
            return [(len(stratum.groups), lambda *axes: outcomes.draw_types(axes, stratum, shown, hours))]
        if name == "null":
            return [(1, partial(rules.draw_null, stratum=stratum))]
        if name == "portraits":
            pooled = comparison.pooled_plane(stratum, x, y, hold)
            return [(2 * len(stratum.groups) - 1, lambda *axes: comparison.draw(axes, stratum, pooled))]
        return [(1, partial(_OF_EACH_PAIR[name], pair=pair)) for pair in stratum.pairs()]

    to_draw = [part for stratum in strata for name in kinds for part in parts(stratum, name)]
    n_panels = sum(size for size, _ in to_draw)
    with figure.panels(ax, n_panels, (3.3, 3.1), n_columns=min(n_panels // len(strata), _MAX_COLUMNS)) as axes:
        unused = iter(axes)
        for size, draw in to_draw:
            draw(*(next(unused) for _ in range(size)))
    return axes


def _chosen(stratum: Stratum, cell_types: str | Sequence[str] | None) -> list[str]:
    """Read the types and states that were asked for; none if the choice is left open."""
    model = stratum.source.model
    known = [*model.cell_types, *model.states]
    if cell_types is None:
        return []
    if isinstance(cell_types, str) and cell_types == "all" and "all" not in known:
        return list(model.cell_types)
    names = checks.known_names(cell_types, known, "types and states")
    if not names:
        raise ValueError("cell_types is empty. Name at least one type or state.")
    return list(dict.fromkeys(names))
