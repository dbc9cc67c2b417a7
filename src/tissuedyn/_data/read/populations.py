"""Read each cell's type and state as one population."""

import numpy as np
from anndata import AnnData

from tissuedyn._core.base.grouping import cross_count
from tissuedyn._core.base.layout import Layout
from tissuedyn._data.checks import MAX_TYPES, listing, within_limit
from tissuedyn._data.read import columns


def cell_types(adata: AnnData, cluster_key: str | None) -> columns.Labels:
    """Read the types, which some cell must have."""
    types = columns.few_labels(adata, cluster_key, "cell types")
    if not types.names:
        raise ValueError(f"No cell has a type in obs[{cluster_key!r}]. Fill in the column, or name another.")
    return types


def read(
    adata: AnnData, types: columns.Labels, state_key: str | None, states: columns.Labels | None
) -> tuple[Layout, np.ndarray]:
    """Find the types with their states, and each cell's population. `states` are ones about to replace the column."""
    if state_key is None:
        return Layout.of(types.names), types.codes
    states = states or columns.few_labels(adata, state_key, "states")
    has_state = cross_count(types.codes, states.codes, (len(types.names), len(states.names)))
    in_part = has_state.any(axis=1) & (has_state.sum(axis=1) < types.sizes())
    if in_part.any():
        raise ValueError(
            f"Only some cells of {listing(np.array(types.names, object)[in_part])} have a state in obs[{state_key!r}]. "
            "Give the others a state too, such as 'other', or remove that type's states."
        )
    states_of = {}
    for name, sizes in zip(types.names, has_state, strict=True):
        if np.count_nonzero(sizes) > 1:  # one state is just the type
            states_of[name] = [states.names[i] for i in np.flatnonzero(sizes)]
    n_states = sum(map(len, states_of.values()))
    within_limit(n_states, MAX_TYPES, "states over all types", f"Merge rare states in {state_key!r}.")
    layout = Layout.of(types.names, states=states_of)
    return layout, of_cells(layout, types, states)


def of_cells(layout: Layout, types: columns.Labels, states: columns.Labels | None) -> np.ndarray:
    """Give each cell its position among a layout's populations, or -1 if it has none there."""
    cell_type = types.coded_by(layout.types)
    if states is None:
        return cell_type
    # Types by states. The last row and column take the code -1 of a missing label.
    lookup = np.full((len(layout.types) + 1, len(states.names) + 1), -1, np.int32)
    for i, own_states in enumerate(layout.states):
        own = layout.populations_of(i)
        if own_states:
            position = dict(zip(own_states, own, strict=True))
            lookup[i, :-1] = [position.get(name, -1) for name in states.names]
        else:
            lookup[i] = own[0]
    return lookup[cell_type, states.codes]
