"""Who helps and who inhibits whom."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from tissuedyn._core.base.layout import RATE_KINDS
from tissuedyn._core.model.basis import Basis
from tissuedyn._core.model.rates import Polynomial
from tissuedyn._core.model.verdict import ALPHA, NO_GAIN, TOO_FEW
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data
from tissuedyn._model import Model, effects, parts
from tissuedyn.pl._common import charts, figure, style, text
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.legends import colorbar, legend
from tissuedyn.pl._common.notes import bootstrap_notes, notes
from tissuedyn.pl._common.palette import Palette
from tissuedyn.pl._common.source import Source

_MAX_INTERVALS = 30  # more would not fit a page, and give way to a matrix
_MAX_TERMS = 40  # columns that fit a page
_NOISE_SCALE = 0.1  # log-odds; the shortest colour scale, so that noise and slight effects stay pale


class _Regression(NamedTuple):
    """One responding population's regression, as shown."""

    population: str
    label: str
    doubtful: bool
    pvalue: float
    values: np.ndarray  # an effect per neighbour, or a coefficient per term
    interval: np.ndarray  # lower and upper by values; NaN without a bootstrap


@plot_docs
def coefficients(
    data: "Data | Model",
    cell_types: str | Sequence[str] | None = None,
    *,
    rate: Literal["division", "death", "state"] = "division",
    terms: bool = False,
    palette: Palette = None,
    key: str = "osdr",
    table_key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how each neighbour goes with each type's division, death or state.

    A polynomial's terms cannot be read one at a time, so by default each regression is summed up as the change
    in log-odds per doubling of ``1 + count`` of each neighbour, averaged over the responding type's own cells. An
    effect that rises and then falls can average to zero: the portrait shows those.

    Regressions that show no effect across patients, or predict held-out ones no better than a constant, are grey
    or hatched. The p-value is for a type's neighbours together, corrected for the number of rates.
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
    {palette}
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
    checks.require_option(rate, RATE_KINDS, "rate")
    source = Source.read(data, key, table_key).colored(palette)
    layout = source.layout
    basis = _basis_to_show(source.model, rate, terms)
    references = effects.references(source.model, rate)
    chosen = source.choose([layout.populations[i] for i in references], cell_types)
    rows = [_regression(source, rate, i, references[i], terms) for i in map(layout.populations.index, chosen)]
    columns = list(layout.inputs(rate))
    if basis is not None:
        rows, columns, remarks = _largest_terms(rows, columns, basis)
        quantity = f"Coefficient\n(log-odds of {rate})"
        column_kind = "Term"
    else:
        remarks = []
        if not parts.is_fitted(source.model):
            remarks.append("Means over {} to {} cells of each type.".format(*effects.WRITTEN_RANGE))
        quantity = f"Change in log-odds of {rate}\nper doubling"
        column_kind = "Neighbour"

    n_estimates = len(rows) * len(columns)
    as_intervals = source.resamples is not None and n_estimates <= _MAX_INTERVALS
    interval_remarks, alerts = bootstrap_notes(source)
    remarks += interval_remarks
    if source.resamples is not None and not as_intervals:
        remarks.append("* The interval excludes zero.")
    if any(row.doubtful for row in rows):
        doubt = f"no neighbourhood effect shown across {source.unit}"
        if any(row.doubtful and row.pvalue < ALPHA for row in rows):
            doubt += ", or not clearly better than a constant rate in held-out ones"
        alerts.append(f"{'Grey' if as_intervals else 'Hatched'}: {doubt}.")

    size = (3.6, max(1.5, 0.26 * n_estimates)) if as_intervals else charts.matrix_size((len(rows), len(columns)))
    with figure.panel(ax, size) as ax:
        if as_intervals:
            _draw_intervals(ax, source, rows, columns)
            style.label(ax, quantity.replace("\n", " "), title=f"{column_kind} → responding cell")
        else:
            colorbar(ax, _draw_matrix(ax, rows, columns, terms), quantity)
            style.label(ax, column_kind, "Responding cell")
        # Each row shows its own test, which is finer than the alerts about whole types.
        notes(ax, remarks, alerts, source.caveats([], uses_death=False))
    return ax


def _basis_to_show(model: Model, rate: str, terms: bool) -> Basis | None:
    """Give the basis whose terms are wanted, if any, and refuse a rate that has nothing to show."""
    function = parts.dynamics_of(model).rate_of(rate)
    if function is None and rate == "state":
        raise ValueError("This model has no states. Count them with tl.neighborhoods(..., state_key=...) and refit.")
    if function is None:
        raise ValueError("Death is constant in this model. Fit it to a marker with tl.fit(..., death=<column>).")
    if not terms:
        return None
    if not isinstance(function, Polynomial):
        raise ValueError("This model is no polynomial, so it has no terms. Leave terms out.")
    if function.basis.degree == 0:
        raise ValueError("A model of degree 0 has only intercepts. Fit a higher degree.")
    return function.basis


def _regression(source: Source, rate: str, population: int, reference: int | None, terms: bool) -> _Regression:
    """Gather one population's estimates and test, under a label that names any reference state."""
    layout = source.layout
    name = label = layout.populations[population]
    if reference is not None:
        label += " vs " + layout.populations[reference].removeprefix(f"{layout.type_name(name)}: ")
    values, interval = effects.estimates(source.model, rate, population, reference, source.resamples, terms=terms)
    tested = parts.rate_test(source.model, rate, population)
    if tested is None:
        return _Regression(name, label, False, np.nan, values, interval)
    _, (pvalue, doubt) = tested
    verdict = "too few events" if doubt == TOO_FEW else text.pvalue(pvalue, name="adjusted p")
    if doubt == NO_GAIN:
        verdict += ", no held-out gain"
    return _Regression(name, f"{label} ({verdict})", bool(doubt), pvalue, values, interval)


def _largest_terms(
    rows: list[_Regression], inputs: list[str], basis: Basis
) -> tuple[list[_Regression], list[str], list[str]]:
    """Drop the intercept and all but the largest terms. Return the rows, their terms' names, and remarks on them."""
    names = text.terms(basis, inputs)
    kept = np.arange(1, len(names))
    remarks = []
    if len(kept) > _MAX_TERMS:
        remarks.append(f"The {_MAX_TERMS} largest of {len(kept):,} terms.")
        sizes = np.abs([row.values[kept] for row in rows]).max(axis=0)
        kept = np.sort(kept[np.argsort(-sizes)[:_MAX_TERMS]])
    remarks.append(f"Terms are in {'log2(1 + count)' if basis.log else 'counts'}; intercepts are not shown.")
    rows = [row._replace(values=row.values[kept], interval=row.interval[:, kept]) for row in rows]
    return rows, [names[i] for i in kept], remarks


def _draw_matrix(ax: Axes, rows: list[_Regression], columns: list[str], terms: bool) -> AxesImage:
    """Draw the estimates as a matrix, with a star on those whose interval excludes zero."""
    values = np.array([row.values for row in rows])
    doubtful = np.array([row.doubtful for row in rows])
    lower, upper = np.stack([row.interval for row in rows], axis=1)
    starred = ((lower > 0) | (upper < 0)) & ~doubtful[:, None]
    labels = [[text.signed(value) for value in row.values] for row in rows]
    for i, j in np.argwhere(starred):
        labels[i][j] += "*"
    if len(columns) > charts.MAX_WRITTEN:
        y, x = np.nonzero(starred)
        ax.scatter(x, y, marker="*", s=24, color=style.INK, edgecolor="white", linewidth=0.3)
    has_own_scale = terms and not doubtful.all()  # a term in counts can be tiny, and matter
    norm = charts.symmetric_scale(values) if has_own_scale else charts.symmetric_scale(values, _NOISE_SCALE)
    names = [row.label for row in rows]
    return charts.matrix(ax, values, names, columns, doubtful, labels, cmap=style.DIVERGING, norm=norm)


def _draw_intervals(ax: Axes, source: Source, rows: list[_Regression], columns: list[str]) -> None:
    """Draw each estimate with its interval on a line of its own."""
    entries = []
    for i, row in enumerate(rows):
        y = i * len(columns) + np.arange(len(columns))
        color = style.DOUBT if row.doubtful else source.colors[row.population]
        entries.append(charts.estimates(ax, y, row.values, *row.interval, color=color, label=row.label))
    # The p-values stand apart from the rows, since none belongs to a single estimate.
    legend(ax, entries, "Responding cell, with the test of all its neighbours")
    names = [f"{column} → {row.population}" for row in rows for column in columns]
    charts.name_rows(ax, names, np.repeat([row.doubtful for row in rows], len(columns)), reference=0)
