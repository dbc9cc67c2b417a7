"""Open stored results. Every reader comes through here, and so through the one check that a result is still valid."""

from collections.abc import Mapping
from typing import Any

from anndata import AnnData

from tissuedyn._data.read.columns import has_column
from tissuedyn._data.read.lazy import in_memory
from tissuedyn._data.store.format import holds, kind_of, require_readable
from tissuedyn._data.store.lineage import Lineage
from tissuedyn._data.store.migrations import up_to_date


class StaleResultError(ValueError):
    """What a stored result was made from has changed."""

    @classmethod
    def of(cls, cause: str, lineage: Lineage, key: str | None) -> "StaleResultError":
        """Name the cause, and the step to run again."""
        step = lineage.step
        ran = "ran" if key is None else f"made {key!r}"
        return cls(f"{cause} since {step} {ran}. Run {step} again, and then the steps that build on it.")


class MissingResultError(KeyError, ValueError):
    """A step has not run, or its result was dropped when what it was made from changed."""

    __str__ = ValueError.__str__  # a KeyError would put its message in quotes


def stored(adata: AnnData, key: str, kind: str, checked: set[str] | None = None) -> tuple[Mapping[str, Any], Lineage]:
    """Read the result of ``tl.<kind>`` with its lineage, and refuse it if what it was made from has changed."""
    if not holds(adata, key, kind):
        others = [name for name, entry in adata.uns.items() if kind_of(entry) == kind]
        remedy = f"Its results are under {others}." if others else f"Run tl.{kind} first (and again after ad.concat)."
        raise MissingResultError(f"uns[{key!r}] holds no result of tl.{kind}. {remedy}")
    entry, lineage = unchecked(adata, key)
    require_current(adata, lineage, key, checked)
    return entry, lineage


def unchecked(adata: AnnData, key: str) -> tuple[Mapping[str, Any], Lineage]:
    """Read an entry of ours in the current format, valid or not: to judge it, or to replace it."""
    entry = in_memory(adata.uns[key])
    require_readable(entry["format_version"], f"uns[{key!r}]")
    try:
        entry = up_to_date(entry)
        return entry, Lineage.from_entry(entry["lineage"])
    except KeyError:  # ad.concat can keep just the parts that its objects have in common
        raise StaleResultError.of("Cohorts were joined", Lineage(f"tl.{entry['kind']}"), key) from None


def require_current(adata: AnnData, lineage: Lineage, name: str, checked: set[str] | None = None) -> None:
    """Refuse a result if its inputs, or the results that it builds on, have changed. The earliest step is named.

    `checked` holds the keys of results that are known to be current, and gains those that are found to be.
    """
    checked = set() if checked is None else checked
    if name in checked:
        return
    own_key = name if name in adata.uns else None  # an analysis lies within its fit
    for key, parent_id in lineage.parents.items():
        if kind_of(adata.uns.get(key)) is None:
            continue  # what is gone contradicts nothing, and a reader that needs it says so
        _, parent = unchecked(adata, key)
        require_current(adata, parent, key, checked)
        if parent.id != parent_id:
            raise StaleResultError.of(
                f"{parent.step} has made {key!r} anew from other cells or settings", lineage, own_key
            )
    changed = lineage.changed_inputs(adata, name)
    if changed:
        raise StaleResultError.of(f"The {' and '.join(changed)} have changed", lineage, own_key)
    checked.add(name)


def require_in_obs(adata: AnnData, lineage: Lineage, name: str, *columns: str | None) -> None:
    """Refuse to go on without columns that a result was made from."""
    for column in columns:
        if column is not None and not has_column(adata, column):
            raise StaleResultError.of(f"obs[{column!r}] was removed", lineage, name)
