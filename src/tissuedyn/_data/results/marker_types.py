"""Cell types that merely encode the marker, such as "Tumor: Positive" or a cluster named "Ki67+"."""

import re
from collections.abc import Sequence

import numpy as np

from tissuedyn._core.base.grouping import group_sizes
from tissuedyn._data.checks import listing, warn
from tissuedyn._data.read.columns import Labels

_TELLING_WORDS = ("positive", "prolif", "cycling", "dividing", "mitotic", "apoptotic", "ki67")
_FEWEST_CELLS = 30
_NEARLY_ALL = 0.9  # of a type's cells have the marker; tumours reach 0.8
_MANY = 0.5  # is enough beside a telling name, since another program's cutoff may be lower than ours
_MOST_OF_OTHERS = 0.5  # of the type's share


def marker_types(types: Labels, has_marker: np.ndarray, labelled: np.ndarray, marker: Sequence[str] = ()) -> np.ndarray:
    """Tell which types consist of cells with the marker, while the other cells mostly lack it."""
    n_cells = group_sizes(types.codes[labelled], len(types.names))
    n_marked = group_sizes(types.codes[has_marker], len(types.names))
    words = [*_TELLING_WORDS, *filter(None, map(_letters, marker))]
    is_telling = np.array([any(word in _letters(name) for word in words) for name in types.names], bool)
    share = n_marked / np.maximum(n_cells, 1)
    is_marked = (n_cells >= _FEWEST_CELLS) & (share >= np.where(is_telling, _MANY, _NEARLY_ALL))
    n_others = n_cells[~is_marked].sum()
    return is_marked & (n_marked[~is_marked].sum() < _MOST_OF_OTHERS * share * n_others)


def report(names: Sequence[str], marker: Sequence[str]) -> None:
    """Say which types encode the marker, and what to do about it."""
    if len(names):
        warn(
            f"The cell types {listing(names)} merely encode {' + '.join(marker)}: they hold the positive cells of "
            "other types, whose rates are then too low. Merge each with its negative twin, or give its cells their "
            "true types with tl.reassign, and run the steps again."
        )


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
