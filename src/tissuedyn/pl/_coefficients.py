"""Who helps and who inhibits whom."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from tissuedyn._core.fit.significance import ALPHA
from tissuedyn._core.model.rates import Constant, Odds
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._data.results.fits import table_name
from tissuedyn._model import Model
from tissuedyn.pl import _effects
from tissuedyn.pl._common import charts, figure, style
from tissuedyn.pl._common.source import Source
from tissuedyn.pl._portrait import uncertainty

_RATES = {"division": "division", "death": "death", "state": "state_weights"}
_MAX_ROWS = 30  # estimates, beyond which intervals give way to a matrix
_MAX_TERMS = 40
_MANY_TESTS = 5


class _Row(NamedTuple):
    """One regression, as shown."""

    name: str
    text: str
    doubtful: bool
    pvalue: float
    values: np.ndarray
    interval: np.ndarray  # low and high by columns; NaN without a bootstrap


@style.plot_docs
def coefficients(
    data: "Data | Model",
    cell_types: str | Sequence[str] | None = None,
    *,
    rate: Literal["division", "death", "state"] = "division",
    terms: bool = False,
    key: str = "osdr",
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how each neighbour goes with each type's division, death or state.

    A polynomial's terms cannot be read one at a time, so by default each regression is summed up as the change
    in log-odds per doubling of ``1 + count`` of each neighbour, averaged over the responding type's own cells. An
    effect that rises and then falls can average to zero: the portrait shows those.

    Regressions that show no effect across patients, or predict held-out ones no better than a constant, are grey
    or hatched. The p-value is for a type's neighbours together, and is not corrected for the number of types.
    After :func:`tissuedyn.tl.bootstrap`, estimates have intervals; beyond 30 of them, a star marks those whose
    interval excludes zero.

    Parameters
    ----------
    {fitted_or_model}
    cell_types
        The responding types or states to show, by default all.
    rate
        The regression: division, death from a marker, or each state's odds against its type's commonest.
    terms
        Whether to show the raw coefficients: all but the intercept, up to the 40 largest.
    {key}
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> [text.get_text() for text in td.pl.coefficients(adata).get_xticklabels()]
    ['Fibroblast', 'Macrophage']
    """
    checks.require_option(rate, list(_RATES), "rate")
    source = Source.read(data, key, table_key)
    layout, function = source.model._dynamics.layout, getattr(source.model._dynamics, _RATES[rate])
    if function is None:
        raise ValueError("This model has no states. Count them with tl.neighborhoods(..., state_key=...) and refit.")
    if isinstance(function, Constant):
        raise ValueError("Death is constant in this model. Fit it to a marker with tl.fit(..., death=<column>).")
    if terms and not isinstance(function, Odds):
        raise ValueError("This model is no polynomial, so it has no terms. Leave terms out.")
    inputs = list(layout.types if rate == "state" else layout.populations)
    subjects = _subjects(source, rate, cell_types)
    rows = [_row(source, rate, function, subject, reference, terms) for subject, reference in subjects.items()]
    columns, remarks = style.terms(inputs, function.degree) if terms else inputs, []
    shown = np.arange(int(terms), len(columns))
    if not len(shown):
        raise ValueError("A model of degree 0 has only intercepts. Fit a higher degree.")
    if terms and len(shown) > _MAX_TERMS:
        remarks.append(f"The {_MAX_TERMS} largest of {len(shown):,} terms.")
        shown = np.sort(shown[np.argsort(-np.abs([row.values[shown] for row in rows]).max(axis=0))[:_MAX_TERMS]])
    rows = [row._replace(values=row.values[shown], interval=row.interval[:, shown]) for row in rows]
    columns = [columns[i] for i in shown]
    if terms:
        remarks.append(f"Terms are in {'log2(1 + count)' if function.log else 'counts'}; intercepts are not shown.")
    elif source.model._evidence is None:
        remarks.append("Means over {} to {} cells of each type.".format(*_effects.WRITTEN_RANGE))
    quantity = f"Coefficient\n(log-odds of {rate})" if terms else f"Change in log-odds of {rate}\nper doubling"
    as_rows = source.resamples is not None and len(rows) * len(columns) <= _MAX_ROWS
    method, alerts = uncertainty.describe(source)
    if any(row.doubtful for row in rows):
        alerts.append(f"{'Grey' if as_rows else 'Hatched'}: no neighbourhood effect shown across {source.unit}.")
    n_tests = len(_subjects(source, rate, None))
    if n_tests >= _MANY_TESTS and any(not row.doubtful and row.pvalue * n_tests >= ALPHA for row in rows):
        alerts.append(f"With {n_tests} tests, a p-value above {ALPHA / n_tests:.2g} can well be chance.")
    remarks += method + ["* The interval excludes zero."] * (bool(method) and not as_rows)
    size = charts.rows_size(len(rows) * len(columns)) if as_rows else charts.matrix_size((len(rows), len(columns)))
    with figure.panel(ax, size) as axes:
        if as_rows:
            _intervals(axes, source, rows, columns)
            style.label(
                axes, quantity.replace("\n", " "), title=f"{'Term' if terms else 'Neighbour'} → responding cell"
            )
        else:
            style.colorbar(axes, _matrix(axes, rows, columns), quantity)
            style.label(axes, "Term" if terms else "Neighbour", "Responding cell")
        style.notes(axes, remarks, alerts)
    return axes


def _subjects(source: Source, rate: str, wanted: Any) -> dict[int, int | None]:
    """List the regressions to show; for a state, with the state that it is set against."""
    layout = source.model._dynamics.layout
    subjects: dict[int, int | None] = dict.fromkeys(range(len(layout.modelled_populations)))
    if rate == "state":
        subjects, summary = {}, source.optional("state_summary")
        for cell_type in np.unique(layout.type_of[layout.stateful]):
            states = np.flatnonzero(layout.type_of == cell_type)
            totals = _effects.sample(source.model, rate, states[0]).counts
            common = source.model._dynamics.shares(totals)[:, states].sum(axis=0)
            if summary is not None:
                common = np.array([layout.populations[i] not in summary.index for i in states])
            subjects |= {int(i): int(states[common.argmax()]) for i in np.delete(states, common.argmax())}
    chosen = source.choose([layout.populations[i] for i in subjects], wanted)
    return {i: subjects[i] for i in map(layout.populations.index, chosen)}


def _row(source: Source, rate: str, function: Any, subject: int, reference: int | None, terms: bool) -> _Row:
    layout, evidence = source.model._dynamics.layout, source.model._evidence
    name = text = layout.populations[subject]
    output, against = subject, None
    if reference is not None:
        output, against = (int(i) for i in np.searchsorted(layout.stateful, [subject, reference]))
        text += f" vs {layout.populations[reference].removeprefix(layout.types[layout.type_of[subject]] + ': ')}"
    cells = _effects.sample(source.model, rate, subject)
    if isinstance(function, Odds):
        beta = function.coefficients[output] - (0 if against is None else function.coefficients[against])
        slopes = np.eye(len(beta)) if terms else _effects.term_slopes(cells, function.degree, function.log)
        values = beta @ slopes
    else:
        values = _effects.probed(function, cells, output, against)
    interval = np.full((2, len(values)), np.nan)
    if (resamples := source.resamples) is not None:  # then the rate is a fitted polynomial, and any reference is zero
        draws = getattr(resamples.models, _RATES[rate]).coefficients.reshape(resamples.n, -1, len(beta))[:, output]
        interval = resamples.interval(draws @ slopes, values)
    if evidence is None:
        return _Row(name, text, False, np.nan, values, interval)
    if (summary := source.optional(table_name(rate, "summary"))) is None:  # a model knows only each type's verdict
        p, shown = evidence.pvalue[layout.type_of[subject]], evidence.has_effect[layout.type_of[subject]]
    else:
        p, gain = summary.loc[name, ["pvalue", "heldout_gain"]]
        shown = p < ALPHA and not gain <= 0
    verdict = style.pvalue(p) + (", no held-out gain" if p < ALPHA and not shown else "")
    return _Row(name, f"{text} ({verdict})", not shown, p, values, interval)


def _matrix(ax: Axes, rows: list[_Row], columns: list[str]) -> Any:
    values, doubtful = np.array([row.values for row in rows]), np.array([row.doubtful for row in rows])
    stars = np.array([(row.interval[0] > 0) | (row.interval[1] < 0) for row in rows]) & ~doubtful[:, None]
    texts = [
        [style.effect(v) + "*" * int(s) for v, s in zip(*row, strict=True)] for row in zip(values, stars, strict=True)
    ]
    if len(columns) > charts.MAX_WRITTEN:
        y, x = np.nonzero(stars)
        ax.scatter(x, y, marker="*", s=24, color=style.INK, edgecolor="white", linewidth=0.3)
    # The scale has a floor where nothing is shown, so that noise is not painted in full colour.
    norm = charts.centred(values, 0.1 if doubtful.all() else 1e-12)
    return charts.matrix(
        ax, values, [row.text for row in rows], columns, doubtful, texts, cmap=style.DIVERGING, norm=norm
    )


def _intervals(ax: Axes, source: Source, rows: list[_Row], columns: list[str]) -> None:
    entries = []
    for i, row in enumerate(rows):
        y = i * len(columns) + np.arange(len(columns))
        color = style.DOUBT if row.doubtful else source.colors[row.name]
        entries.append(charts.estimates(ax, y, row.values, *row.interval, color=color, label=row.text))
    # The p-values stand apart from the rows, since none belongs to a single estimate.
    style.legend(ax, entries, "Responding cell, with the test of all its neighbours")
    names = [f"{column} → {row.name}" for row in rows for column in columns]
    charts.name_rows(ax, names, np.repeat([row.doubtful for row in rows], len(columns)), 0)
