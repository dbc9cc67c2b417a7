"""The public function."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from tissuedyn._data import checks
from tissuedyn._data.docs import shared_docs
from tissuedyn._data.read.containers import Data
from tissuedyn._data.store.files import destination
from tissuedyn._report.job import SUFFIXES, write
from tissuedyn._report.options import Options


@shared_docs()
def report(
    data: Data,
    path: str | os.PathLike[str],
    *,
    marker: str | Sequence[str] | None = None,
    cluster_key: str | None = None,
    one_type: bool = False,
    library_key: str | None = None,
    um_per_unit: float | str | Mapping[Any, float] | None = None,
    patient_key: str | None = None,
    cell_types: Sequence[str] | None = None,
    groupby: str | None = None,
    target: str | None = None,
    title: str = "Tissue dynamics",
    key: str = "osdr",
    table_key: str | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> None:
    """Write the findings, figures, methods and tables of a cohort into one HTML file that needs nothing else.

    Results that the data hold are used as they are, and the other steps run with their defaults. The options are for
    those steps; one that contradicts a stored result is refused. For any other setting, run that step first.

    Parameters
    ----------
    {data}
    path
        The file, ending in ``.html``. An earlier one is replaced only once the new one is whole.
    marker
        The division marker. It is needed unless the cells are labelled already.
    cluster_key, library_key
        The columns of ``obs`` with the cell types and the images. Without them there is one type, or one image.
    one_type
        Whether all cells are of one type, though a column of ``obs`` looks like their types.
    um_per_unit
        Micrometres per unit of the coordinates. It is needed unless the neighbours are counted already.
    patient_key
        The column of ``obs`` with the patients, by default found as :func:`tissuedyn.tl.fit` finds it.
    cell_types
        The types to model. By default they are those that :func:`tissuedyn.tl.interactions` suggests.
    groupby
        A column of ``obs`` with groups of patients to compare.
    target
        The type whose forecast the groups are compared by; by default the one with the most divisions.
    title
        The page's heading.
    {key}
    {table_key}
    {n_jobs}
    progress
        Whether to print each step as it starts.

    Returns
    -------
    Writes the file. The data are not changed.

    Examples
    --------
    >>> td.report(adata, "report.html")  # doctest: +SKIP
    """
    options = Options(
        marker=marker,
        cluster_key=cluster_key,
        one_type=one_type,
        library_key=library_key,
        um_per_unit=um_per_unit,
        patient_key=patient_key,
        cell_types=cell_types,
        groupby=groupby,
        target=target,
        key=key,
        table_key=table_key,
        n_jobs=n_jobs,
    )
    say = print if progress else lambda _: None
    written = write(lambda: (data, options), destination(path, SUFFIXES), str(title), say)
    for message in written.warnings:
        checks.warn(message)
