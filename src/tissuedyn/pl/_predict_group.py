"""How well the dynamics tell which group a patient is in."""

import numpy as np
from matplotlib.axes import Axes

from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.strata import Stratum, read_strata

_PREDICTORS = {"dynamics": "Dynamics", "composition": "Composition alone", "division_share": "Dividing share alone"}
_CHANCE = 0.5  # the AUC of guessing


@plot_docs
def predict_group(
    data: Data, *, palette: Palette = None, key: str = "osdr", table_key: str | None = None, ax: figure.Panels = None
) -> np.ndarray:
    """Draw the held-out AUC of the dynamics beside both baselines, and each patient's score.

    Parameters
    ----------
    {analysed}
    {palette}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes, two per stratum.

    Examples
    --------
    >>> td.tl.predict_group(adata, "response", n_repeats=1)
    >>> td.pl.predict_group(adata)[0].get_xlabel()
    'AUC in held-out patients'
    """
    strata = read_strata(data, "predict_group", key, table_key, palette)
    with figure.panels(ax, 2 * len(strata), (3.0, 1.9), n_columns=2) as axes:
        for (left, right), stratum in zip(axes.reshape(-1, 2), strata, strict=True):
            _draw_aucs(left, stratum)
            _draw_scores(right, stratum)
    return axes


def _draw_aucs(ax: Axes, stratum: Stratum) -> None:
    """Draw a row per predictor, the dynamics first, in grey unless it is shown to beat chance."""
    summary = stratum["summary"]
    auc, lower, upper = summary[["auc", "lower", "upper"]].to_numpy(float).T
    doubtful = ~(lower > _CHANCE)
    charts.estimates(ax, np.arange(len(auc)), auc, lower, upper, color=np.where(doubtful, style.DOUBT, style.INK))
    names = [f"{_PREDICTORS[name]}: {value:.2f}" for name, value in zip(summary["predictor"], auc, strict=True)]
    charts.name_rows(ax, names, doubtful, reference=_CHANCE)
    ax.set_xlim(-0.02, 1.02)
    style.label(ax, "AUC in held-out patients", title=stratum.title("Telling the groups apart"))
    alerts = ["The dynamics are not shown to beat chance."] if doubtful[0] else []
    remark = f"{100 * stratum.params['level']:g}% intervals; dashed is chance."
    notes(ax, [remark], alerts, stratum.source.caveats([], uses_death=False))


def _draw_scores(ax: Axes, stratum: Stratum) -> None:
    """Dot the patients' scores in a row per group, and in a last row those who have no group."""
    scores = stratum["scores"]
    rows = [(group, scores["group"] == group, stratum.colors[group]) for group in stratum.groups]
    rows.append(("No group", scores["group"].isna(), style.DOUBT))
    rng = np.random.default_rng(0)
    names: list[str] = []
    for group, members, color in rows:
        n_patients = members.sum()
        if n_patients:
            y = len(names) + rng.uniform(-0.22, 0.22, n_patients)
            ax.scatter(scores["dynamics"][members], y, s=16, color=color, alpha=0.8, linewidths=0, label=group)
            names.append(f"{group} (n = {n_patients})")
    charts.name_rows(ax, names, reference=0)
    style.label(ax, "Log-likelihood ratio", title=stratum.title("Patients' held-out scores"))
    notes(ax, [f"Above zero, the dynamics of {stratum.groups[1]} explain the patient better."])
