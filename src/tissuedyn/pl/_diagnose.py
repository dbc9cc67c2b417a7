"""The verdict on a fit."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.source import Source

_COLORS = {"yes": "#c6dbef", "cannot tell": "#f0f0f0", "no": "#fdae6b"}
_MARKS = {"yes": "Yes", "cannot tell": "?", "no": "No"}
_CELL = (0.9, 0.4)  # inches
_LEAST_WIDTH = 3  # inches, for the notes below
_QUESTION_LETTERS = 44  # on a line, so that two lines hold any question


@plot_docs
def diagnose(data: Data, *, key: str = "osdr", table_key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the answers of :func:`tissuedyn.tl.diagnose`: a row per question, and a column per type.

    Below them stands what to do about each type's first "no". :func:`tissuedyn.get.diagnose` has that, and the
    figure behind it, for every answer.

    Parameters
    ----------
    {analysed}
    {key}
    {table_key}
    {ax}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> td.tl.diagnose(adata, n_resamples=5)
    >>> td.pl.diagnose(adata).texts[0].get_text()
    'Yes'
    """
    source, result = Source.with_analysis(data, "diagnose", key, table_key)
    types = list(dict.fromkeys(result["cell_type"]))
    questions = list(dict.fromkeys(result["question"]))
    answers = result["answer"].to_numpy(object).reshape(len(types), len(questions)).T
    with figure.panel(ax, (max(_CELL[0] * len(types), _LEAST_WIDTH), _CELL[1] * len(questions))) as ax:
        x_edges = np.arange(len(types) + 1) - 0.5
        y_edges = np.arange(len(questions) + 1) - 0.5
        codes = np.vectorize(list(_COLORS).index)(answers)
        colors = ListedColormap(list(_COLORS.values()))
        ax.pcolormesh(x_edges, y_edges, codes, cmap=colors, vmin=0, vmax=2, edgecolor="white", linewidth=2)
        for (row, column), answer in np.ndenumerate(answers):
            ax.text(column, row, _MARKS[str(answer)], ha="center", va="center", weight="bold", fontsize="small")
        style.name_ticks(ax.xaxis, types)
        style.name_ticks(ax.yaxis, [fill(question, _QUESTION_LETTERS) for question in questions])
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        ax.set_ylim(len(questions) - 0.5, -0.5)
        remarks = ["? is no evidence either way."] if (answers == "cannot tell").any() else []
        notes(ax, remarks, _first_faults(result), source.caveats())
    return ax


def _first_faults(result: pd.DataFrame) -> list[str]:
    """Say what to do about each type's first "no", in one sentence for types that share a remedy."""
    faults = result[result["answer"] == "no"].drop_duplicates("cell_type")
    by_remedy = faults.groupby("next_step", sort=False, observed=True)["cell_type"]
    return [f"Next, for {', '.join(types)}: {next_step}" for next_step, types in by_remedy]
