"""Rates and predictions by group of patients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tissuedyn._data.read import columns
from tissuedyn._data.read.containers import Data
from tissuedyn._data.store.entries import plain
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.source import Source

_GROUP_COLORS = ("#8c510a", "#01857a")  # none of the types' default colours
_PREDICTORS = {"dynamics": "Dynamics", "composition": "Composition alone", "division_share": "Dividing share alone"}


class Stratum:
    """One stratum's part of an analysis of two groups."""

    def __init__(self, source: Source, result: Mapping[str, Any], name: str) -> None:
        assert source.fit is not None
        self.source, self._result, self._name = source, result, name
        self.params = plain(result["params"])
        self.groups: list[str] = self.params["groups"]
        given = columns.colors(source.fit.adata, self.params["groupby"])
        default = dict(zip(sorted(self.groups), _GROUP_COLORS, strict=True))
        self.colors = given if set(self.groups) <= set(given) else default

    @classmethod
    def all(cls, data: Data, analysis: str, key: str, table_key: str | None) -> list["Stratum"]:
        """Open the result of ``tl.<analysis>``."""
        source, result = Source.with_analysis(data, analysis, key, table_key)
        return [cls(source, result, name) for name in dict.fromkeys(result["summary"]["stratum"])]

    def __getitem__(self, table: str) -> pd.DataFrame:
        return self._result[table][self._result[table]["stratum"] == self._name]

    def title(self, text: str) -> str:
        """Head a panel, with the stratum if there are strata."""
        return f"{self._name}\n{text}" if "stratify" in self.params else text


@style.plot_docs
def enriched_rates(
    data: Data, *, key: str = "osdr", table_key: str | None = None, ax: figure.Panels = None
) -> np.ndarray:
    """Draw each group's division in the neighbourhoods richest in a type, and in all: a panel per stratum.

    Parameters
    ----------
    {analysed}
    {key}
    {table_key}
    {axes}

    Returns
    -------
    An array of axes.

    Examples
    --------
    >>> td.tl.enriched_rates(adata, "response", target="Fibroblast", neighbor="Macrophage")
    >>> td.pl.enriched_rates(adata)[0].get_xlabel()
    'Dividing Fibroblast (%)'
    """
    strata = Stratum.all(data, "enriched_rates", key, table_key)
    params = strata[0].params
    with figure.panels(ax, len(strata), (3.2, 1.9), n_columns=1) as axes:
        for one, stratum in zip(axes, strata, strict=True):
            rates, (richest, everywhere), entries = stratum["rates"], stratum["summary"].to_dict("records"), []
            for shift, group in zip((-0.15, 0.15), stratum.groups, strict=True):
                own = rates[rates["group"] == group]
                values = 100 * own[["estimate", "lower", "upper"]].to_numpy(float).T
                text = "{} ({} and {} patients)".format(group, *own["n_patients"])
                entries.append(
                    charts.estimates(one, np.arange(2) + shift, *values, color=stratum.colors[group], label=text)
                )
            rich = f"{params['neighbor']} ≥ {style.number(richest['cutoff'])} cells"
            names = [f"{rich}\n{style.pvalue(richest['pvalue'])}", f"All\n{style.pvalue(everywhere['pvalue'])}"]
            charts.name_rows(one, names)
            style.label(one, f"Dividing {params['target']} (%)", "Neighbourhoods", stratum.title("Observed division"))
            style.legend(one, entries)
        right = max(one.get_xlim()[1] for one in axes)
        for one in axes:
            one.set_xlim(0, right)
        remark = f"{100 * params['level']:g}% intervals from resampling patients; p-values from permuting them."
        style.notes(axes[-1], [remark])
    return axes


@style.plot_docs
def predict_group(
    data: Data, *, key: str = "osdr", table_key: str | None = None, ax: figure.Panels = None
) -> np.ndarray:
    """Draw the held-out AUC of the dynamics beside both baselines, and each patient's score.

    Parameters
    ----------
    {analysed}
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
    strata = Stratum.all(data, "predict_group", key, table_key)
    with figure.panels(ax, 2 * len(strata), (3.0, 1.9), n_columns=2) as axes:
        for (left, right), stratum in zip(axes.reshape(-1, 2), strata, strict=True):
            _aucs(left, stratum)
            _scores(right, stratum)
    return axes


def _aucs(ax: Axes, stratum: Stratum) -> None:
    summary = stratum["summary"]
    auc, low, high = summary[["auc", "lower", "upper"]].to_numpy(float).T
    chance = ~(low > 0.5)
    charts.estimates(ax, np.arange(len(auc)), auc, low, high, color=np.where(chance, style.DOUBT, style.INK))
    names = [f"{_PREDICTORS[name]}: {value:.2f}" for name, value in zip(summary["predictor"], auc, strict=True)]
    charts.name_rows(ax, names, chance, 0.5)
    ax.set_xlim(-0.02, 1.02)
    style.label(ax, "AUC in held-out patients", title=stratum.title("Telling the groups apart"))
    remark = f"{100 * stratum.params['level']:g}% intervals; dashed is chance."
    style.notes(ax, [remark], ["The dynamics are not shown to beat chance."] * bool(chance[0]))


def _scores(ax: Axes, stratum: Stratum) -> None:
    scores, jitter = stratum["scores"], np.random.default_rng(0)
    names: list[str] = []
    rows = [(group, scores["group"] == group, stratum.colors[group]) for group in stratum.groups]
    for name, members, color in [*rows, ("No group", scores["group"].isna(), style.DOUBT)]:
        if n := members.sum():
            y = len(names) + jitter.uniform(-0.22, 0.22, n)
            ax.scatter(scores["dynamics"][members], y, s=16, color=color, alpha=0.8, linewidths=0, label=name)
            names.append(f"{name} (n = {n})")
    charts.name_rows(ax, names, reference=0)
    style.label(ax, "Log-likelihood ratio", title=stratum.title("Patients' held-out scores"))
    style.notes(ax, [f"Above zero, the dynamics of {stratum.groups[1]} explain the patient better."])
