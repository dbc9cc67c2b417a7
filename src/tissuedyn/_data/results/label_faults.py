"""What a fit must say about its labels. Those that the user brought cannot be corrected, only measured."""

import numpy as np

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.labels.contacts import contact_excess
from tissuedyn._core.model.evidence import LabelFaults
from tissuedyn._data.read import columns
from tissuedyn._data.results import labels, states
from tissuedyn._data.results.calls import Called
from tissuedyn._data.results.marker_types import marker_types, report
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.results.placing import geometry_of
from tissuedyn._data.store.entries import StaleResultError

_DIGITS = 2  # more would follow the order of the rows


def label_faults(
    neighborhoods: Neighborhoods, layout: Layout, division_key: str, death_key: str | None, n_jobs: int | None
) -> LabelFaults:
    """Measure the contact excess of a fit's labels and states, and find the types that encode its markers."""
    excess, encoding = [np.nan, np.nan], []
    for i, key in enumerate((division_key, death_key)):
        if key is not None:
            excess[i], names = _of_labels(neighborhoods, key, n_jobs)
            encoding += names
    of_states = []
    state_key = neighborhoods.params.state_key
    if layout.state_names and state_key is not None:
        splits = states.splits_of(neighborhoods.adata, state_key)
        of_states = [_of_call(split.called, state_key) for name, split in splits.items() if name in layout.types]
    excess.append(np.fmax.reduce([np.nan, *of_states]))
    return LabelFaults(np.round(excess, _DIGITS).tolist(), sorted(set(encoding)))


def _of_labels(neighborhoods: Neighborhoods, key: str, n_jobs: int | None) -> tuple[float, list[str]]:
    adata = neighborhoods.adata
    called = labels.unedited_call(adata, key)
    if called is not None:
        return _of_call(called, key), _encoding(neighborhoods, called.above(0), called.call.marker)
    positive, labelled = columns.flags(adata, key, f"obs[{key!r}]")
    places = geometry_of(neighborhoods, n_jobs).places()
    excess = np.nan if places is None else contact_excess(places, positive, labelled).total().if_notable()
    encoding = _encoding(neighborhoods, positive, [], labelled)
    report(encoding, [f"obs[{key!r}]"])
    return excess, encoding


def _of_call(called: Called, key: str) -> float:
    if called.placed is None:  # the neighbourhoods were out of date when the call was made, and are valid again
        raise StaleResultError(
            f"obs[{key!r}] was called without the cells' images and positions. Run tl.neighborhoods again."
        )
    return called.placed.notable_excess


def _encoding(
    neighborhoods: Neighborhoods, has_marker: np.ndarray, marker: list[str], labelled: np.ndarray | None = None
) -> list[str]:
    types = columns.labels(neighborhoods.adata, neighborhoods.params.cluster_key)
    encodes = marker_types(types, has_marker, np.ones(len(has_marker), bool) if labelled is None else labelled, marker)
    return [types.names[i] for i in np.flatnonzero(encodes)]
