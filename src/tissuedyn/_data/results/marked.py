"""Open labels or states by their column, whichever they are, for the table and the plots of their quality."""

from anndata import AnnData

from tissuedyn._data import checks
from tissuedyn._data.results import labels, states
from tissuedyn._data.results.calls import Called
from tissuedyn._data.store.entries import stored
from tissuedyn._data.store.format import holds


def read_marked(adata: AnnData, key: str, cell_type: str | None) -> tuple[Called, str | None]:
    """Read the call behind labels, or behind one type's states. Also give the one type that is meant, if any is."""
    if not holds(adata, key, "call_states"):
        called = labels.read_call(adata, key)
        if cell_type is not None:
            (cell_type,) = checks.known_names([cell_type], called.types.names, "cell types")
        return called, cell_type
    states.require_valid_states(adata, key)
    splits = states.splits_of(adata, key)
    if not splits:
        stored(adata, key, "call_states")
        raise ValueError(f"The values behind obs[{key!r}] are gone. Run tl.call_states again.")
    if cell_type is None and len(splits) > 1:
        raise ValueError(f"{checks.listing(splits)} have states, each from its own marker. Choose one with cell_type.")
    (cell_type,) = splits if cell_type is None else checks.known_names([cell_type], list(splits), "types with states")
    return splits[cell_type].called, cell_type
