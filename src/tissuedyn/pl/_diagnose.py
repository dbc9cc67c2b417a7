"""The verdict on a fit."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from tissuedyn._data.read.containers import Data
from tissuedyn.pl._common import figure, style
from tissuedyn.pl._common.docs import plot_docs
from tissuedyn.pl._common.notes import notes
from tissuedyn.pl._common.source import Source

_ANSWER_COLORS = {"yes": "#c6dbef", "cannot tell": "#f0f0f0", "no": "#fdae6b"}
_TEXT_WIDTH = 1.25  # inches that a column's text needs at full size


@plot_docs
def diagnose(data: Data, *, key: str = "osdr", table_key: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the answers of :func:`tissuedyn.tl.diagnose` as a table, each with the figure behind it.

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
    n_rows, n_columns = len(types), len(questions)
    codes = np.reshape([list(_ANSWER_COLORS).index(answer) for answer in result["answer"]], (n_rows, n_columns))
    with figure.panel(ax, (1.3 * n_columns, 0.72 * n_rows)) as ax:
        x_edges = np.arange(n_columns + 1) - 0.5
        y_edges = np.arange(n_rows + 1) - 0.5
        colors = ListedColormap(list(_ANSWER_COLORS.values()))
        ax.pcolormesh(x_edges, y_edges, codes, cmap=colors, vmin=0, vmax=2, edgecolor="white", linewidth=2)
        scale = min(1, ax.bbox.width / ax.figure.dpi / (_TEXT_WIDTH * n_columns))  # the user's axes may be narrower
        for (i, j), answer, finding in zip(np.ndindex(codes.shape), result["answer"], result["figure"], strict=True):
            ax.text(j, i - 0.12, answer.capitalize(), ha="center", va="bottom", weight="bold", size=9 * scale)
            ax.text(j, i - 0.05, fill(finding, 20), ha="center", va="top", size=7.5 * scale, **style.PLAIN)
        ax.set_xticks(range(n_columns), [fill(question, 16) for question in questions], size=8.5 * scale)
        style.name_ticks(ax.yaxis, types)
        ax.tick_params(length=0, labeltop=True, labelbottom=False)
        ax.spines[:].set_visible(False)
        ax.set_ylim(n_rows - 0.5, -0.5)
        notes(ax, caveats=source.caveats())
    return ax
