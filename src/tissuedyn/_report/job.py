"""Analyse cells and write their report: the job behind the function and the command."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from tissuedyn._data.checks import OwnWarning
from tissuedyn._data.read.containers import Data
from tissuedyn._data.store.files import replacing
from tissuedyn._report.analysis import Say, analyse
from tissuedyn._report.findings import headline
from tissuedyn._report.options import Options
from tissuedyn._report.page import page

SUFFIXES = (".html", ".htm")


class Written(NamedTuple):
    """What the caller should pass on."""

    headline: str
    warnings: list[str]


def write(
    read: Callable[[], tuple[Data, Options]],
    path: Path,
    title: str,
    say: Say,
    h5ad: Path | None = None,
    reword: Callable[[str], str] = str,
) -> Written:
    """Write the report, and perhaps the analysed cells. Warnings from `read` on go into the page, for its reader."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", OwnWarning)
        data, options = read()
        analysis = analyse(data, options, say)
        html = page(analysis, title, _messages(caught, reword), options.n_jobs, say)
    with ExitStack() as drafts:
        drafts.enter_context(replacing(path)).write_text(html, encoding="utf-8")
        if h5ad is not None:
            say("Saving the analysed cells")
            analysis.adata.write_h5ad(drafts.enter_context(replacing(h5ad)))
    return Written(headline(analysis), _messages(caught, reword))


def _messages(caught: list[warnings.WarningMessage], reword: Callable[[str], str]) -> list[str]:
    distinct = dict.fromkeys(str(own.message) for own in caught if own.category is OwnWarning)
    return [reword(message) for message in distinct]
