"""What a fit must say about its labels. Those that the user brought or edited cannot be corrected, only measured."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.labels.contacts import contact_excess
from tissuedyn._core.model.evidence import LabelFaults
from tissuedyn._data.checks import warn
from tissuedyn._data.read import columns
from tissuedyn._data.results import labels, states
from tissuedyn._data.results.calls import Called
from tissuedyn._data.results.marker_types import marker_types, report
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.results.placing import geometry_of
from tissuedyn._data.store.entries import StaleResultError

_DIGITS = 2  # more would follow the order of the rows
_MOST_CHANGED = 0.1  # of the positive cells; if finishing a call changes no more, it hardly matters


class _Found(NamedTuple):
    """The faults of one column."""

    contact_excess: float = np.nan
    marker_types: tuple[str, ...] = ()
    is_unfinished: bool = False


def label_faults(
    neighborhoods: Neighborhoods, layout: Layout, division_key: str, death_key: str | None, n_jobs: int | None
) -> LabelFaults:
    """Look over a fit's division labels, death labels and states."""
    state_key = neighborhoods.params.state_key if layout.state_names else None
    keys = (division_key, death_key, state_key)
    found = [_Found() if key is None else _of_labels(neighborhoods, key, n_jobs) for key in keys[:2]]
    found.append(_Found() if state_key is None else _of_states(neighborhoods, state_key, layout, n_jobs))
    unfinished = [key for key, own in zip(keys, found, strict=True) if key is not None and own.is_unfinished]
    for key in unfinished:
        warn(
            f"obs[{key!r}] was edited, or lost its entry of uns, before tl.neighborhoods could give each image its "
            "own cutoff and take out the bleed, which would have changed it much. Call it again now, and edit it "
            "after that."
        )
    excess = np.round([own.contact_excess for own in found], _DIGITS).tolist()
    return LabelFaults(excess, sorted({name for own in found for name in own.marker_types}), unfinished)


def _of_labels(neighborhoods: Neighborhoods, key: str, n_jobs: int | None) -> _Found:
    adata = neighborhoods.adata
    types = columns.labels(adata, neighborhoods.params.cluster_key)

    def names(has_marker: np.ndarray, labelled: np.ndarray, marker: list[str]) -> tuple[str, ...]:
        return tuple(types.names[i] for i in np.flatnonzero(marker_types(types, has_marker, labelled, marker)))

    called = labels.unedited_call(adata, key)
    if called is not None:
        return _Found(_excess_left(called, key), names(called.above(0), ~np.isnan(called.values), called.call.marker))
    positive, labelled = columns.flags(adata, key, f"obs[{key!r}]")
    places = geometry_of(neighborhoods, n_jobs).places()
    excess = np.nan if places is None else contact_excess(places, positive, labelled).total().if_notable()
    encoding = names(positive, labelled, [])
    report(encoding, [f"obs[{key!r}]"])
    unfinished = labels.unfinished_call(adata, key)
    return _Found(excess, encoding, unfinished is not None and _would_change(unfinished, neighborhoods, n_jobs))


def _of_states(neighborhoods: Neighborhoods, key: str, layout: Layout, n_jobs: int | None) -> _Found:
    excess, is_unfinished = np.nan, False
    for name, split in states.splits_of(neighborhoods.adata, key).items():
        if name not in layout.types:
            continue
        if split.called.placed is not None or split.is_as_written(columns.labels(neighborhoods.adata, key)):
            excess = np.fmax(excess, _excess_left(split.called, key))
        else:
            is_unfinished |= _would_change(split.called, neighborhoods, n_jobs)
    return _Found(excess, (), is_unfinished)


def _excess_left(called: Called, key: str) -> float:
    if called.placed is None:  # the neighbourhoods were out of date when the call was made, and are valid again
        raise StaleResultError(
            f"obs[{key!r}] was called without the cells' images and positions. Run tl.neighborhoods again."
        )
    return called.placed.notable_excess


def _would_change(called: Called, neighborhoods: Neighborhoods, n_jobs: int | None) -> bool:
    finished = called.place(geometry_of(neighborhoods, n_jobs)).positive
    return bool((finished != called.positive).sum() > _MOST_CHANGED * finished.sum())
