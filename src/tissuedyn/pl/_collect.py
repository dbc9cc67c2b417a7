"""One legend and one caption for a page of plots."""

from collections.abc import Iterator
from contextlib import contextmanager

from tissuedyn.pl._common.collected import ACTIVE, Collected


@contextmanager
def collect(*, legends: bool = True, notes: bool = True) -> Iterator[Collected]:
    """Take the legends and notes of the plots that are drawn inside, to place them yourself.

    Colour bars stay with their panels. A panel whose alerts were taken bears a red stamp until they have been read,
    so use ``alerts``, ``caption()`` or ``write()`` before you save the figure.

    Parameters
    ----------
    legends
        Whether to take the legends.
    notes
        Whether to take the notes: the red alerts and the grey remarks.

    Yields
    ------
    An object with

    ``alerts``, ``remarks``
        Lists of whole sentences, in order and without repeats.
    ``legend(figure_or_axes, **options)``
        Draws one merged legend, with matplotlib's options.
    ``caption(names=None)``
        Gives the notes as text, each after the names of its panels: their left titles, or else letters in the order
        of drawing.
    ``write(ax, names=None)``
        Writes the same into spare axes.

    Examples
    --------
    >>> with td.pl.collect() as collected:
    ...     ax = td.pl.neighborhoods(adata)
    >>> collected.remarks
    ['Means; a cell counts itself.']
    """
    collected = Collected(legends=legends, notes=notes)
    token = ACTIVE.set(collected)
    try:
        yield collected
    finally:
        ACTIVE.reset(token)
