"""What a result was made from, and whether the cells still agree with it.

The record lies in the result's entry of ``uns``. Beside it, each cell carries a *stamp* in ``obsm``: a checksum of
its own inputs. Stamps follow their cells through subsetting and reordering, so those leave a result valid, while a
change to any remaining cell is noticed.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from anndata import AnnData

from tissuedyn._core.base import hashing
from tissuedyn._core.base.version import __version__
from tissuedyn._data.checks import Seed
from tissuedyn._data.read.lazy import in_memory
from tissuedyn._data.store.inputs import Input

UNKNOWN = "unknown"
"""The id of a result that was stored without a lineage."""

_ID_DIGITS = 16


@dataclass(frozen=True)
class Lineage:
    """How one result was made."""

    step: str  # the call, such as "tl.fit"
    version: str = __version__
    seed: int | str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    parents: Mapping[str, str] = field(default_factory=dict)  # the ids of the results it builds on, by their keys
    inputs: Sequence[Input] = ()
    digests: Sequence[int] = ()  # per input, over all cells
    n_cells: int = 0
    id: str = UNKNOWN  # the same for the same step, seed, settings, parents and inputs

    def entry(self) -> dict[str, Any]:
        """Describe the lineage for storage. JSON text keeps None, order and large numbers, which h5ad and zarr lose."""
        return {
            "step": self.step,
            "version": self.version,
            "seed": self.seed,
            "settings": _as_json(self.settings),
            "made_from": _as_json({"parents": self.parents, "inputs": self.inputs, "digests": self.digests}),
            "n_cells": self.n_cells,
            "id": self.id,
        }

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "Lineage":
        """Invert `entry`."""
        made_from = json.loads(entry["made_from"])
        seed = entry.get("seed")
        return cls(
            step=entry["step"],
            version=entry["version"],
            seed=int(seed) if isinstance(seed, Integral) else seed,
            settings=json.loads(entry["settings"]),
            parents=made_from["parents"],
            inputs=[Input(*parts) for parts in made_from["inputs"]],
            digests=made_from["digests"],
            n_cells=int(entry["n_cells"]),
            id=entry["id"],
        )

    def changed_inputs(self, adata: AnnData, name: str) -> list[str]:
        """Say what no longer is as it was, given the `name` of the result's stamps. What is gone contradicts nothing.

        Where it is clear that something has changed but not what, every candidate is joined into one phrase.
        """
        if not self.inputs:
            return []
        if adata.n_obs > self.n_cells:
            return ["cells"]
        present, values = [], []
        digests_then = []
        for source, digest in zip(self.inputs, self.digests, strict=True):
            try:
                values.append(source.read(adata))
            except KeyError:
                continue
            except (TypeError, ValueError):  # it could be read when the result was made
                return [str(source)]
            present.append(str(source))
            digests_then.append(digest)

        stamps, digests_now = hashing.stamp(values, adata.n_obs)
        if adata.n_obs == self.n_cells and digests_now != digests_then:
            return [text for text, now, then in zip(present, digests_now, digests_then, strict=True) if now != then]
        stamps ^= self._salt
        stored = read_stamps(adata, name)
        if stored is None or len(present) < len(self.inputs) or np.array_equal(stamps, stored[:, 0]):
            return []
        return [" or ".join(present)]

    @property
    def _salt(self) -> np.uint32:
        """Ties stamps to this result, so that cells which come from another run do not pass for its own."""
        return np.uint32(int(self.id, 16) % 2**32)


def trace(
    step: str,
    *,
    settings: Mapping[str, Any],
    seed: int | str | None = None,
    parents: Mapping[str, Lineage] | None = None,
    inputs: Sequence[tuple[Input, hashing.Values]] = (),
    n_cells: int = 0,
) -> tuple[Lineage, np.ndarray | None]:
    """Record how a result is being made: its lineage, and the cells' stamps if it has inputs of its own."""
    parent_ids = {key: parent.id for key, parent in (parents or {}).items()}
    stamps = None
    digests: list[int] = []
    if inputs:
        stamps, digests = hashing.stamp([values for _, values in inputs], n_cells)
    all_stamps = None if stamps is None else int(stamps.sum(dtype=np.uint64))
    identity = hashlib.sha256(_as_json([step, seed, settings, parent_ids, digests, all_stamps]).encode())
    lineage = Lineage(
        step,
        seed=seed,
        settings=settings,
        parents=parent_ids,
        inputs=[source for source, _ in inputs],
        digests=digests,
        n_cells=n_cells,
        id=identity.hexdigest()[:_ID_DIGITS],
    )
    if stamps is not None:
        stamps ^= lineage._salt
    return lineage, stamps


def with_values(adata: AnnData, inputs: Sequence[Input]) -> list[tuple[Input, hashing.Values]]:
    """Read inputs, for `trace`."""
    return [(source, source.read(adata)) for source in inputs]


def stamps_key(name: str) -> str:
    """Name the entry of ``obsm`` that holds a result's stamps."""
    return f"{name}_stamps"


def read_stamps(adata: AnnData, name: str) -> np.ndarray | None:
    """Read a result's stamps: a column for its inputs, then one for each column of ``obs`` that it wrote."""
    stamps = in_memory(adata.obsm.get(stamps_key(name)))
    if not isinstance(stamps, np.ndarray) or stamps.ndim != 2 or stamps.dtype not in (np.uint32, np.float64):
        return None
    if stamps.dtype == np.float64:  # an outer join gives NaN to the cells that had none
        return np.nan_to_num(stamps).astype(np.uint32)
    return np.asarray(stamps)


def seeded(rng: Seed) -> tuple[np.random.Generator, int | str]:
    """Make a generator, with what it takes to make it again: a whole number, or else its state as JSON."""
    if rng is None:
        rng = int(np.random.default_rng().integers(2**63))
    generator = np.random.default_rng(rng)
    if isinstance(rng, Integral):
        return generator, int(rng) if int(rng) < 2**63 else str(rng)  # a file holds no larger integer
    return generator, _as_json(generator.bit_generator.state)


def _as_json(value: Any) -> str:
    return json.dumps(value, default=lambda other: other.tolist() if hasattr(other, "tolist") else list(other))
