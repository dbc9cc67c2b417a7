"""Store the result of ``tl.interactions``, and open it with its caveats."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
from anndata import AnnData

from tissuedyn._analyses.interactions.cells import Chosen
from tissuedyn._core.base.layout import Layout
from tissuedyn._core.model.evidence import LabelFaults
from tissuedyn._data.results.cohorts import MIN_PATIENTS
from tissuedyn._data.results.fits import regression_inputs
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.store import inputs
from tissuedyn._data.store.entries import stored
from tissuedyn._data.store.format import plain
from tissuedyn._data.store.lineage import trace, with_values
from tissuedyn._data.store.update import Update
from tissuedyn._model.caveats import TILES, label_caveats
from tissuedyn._model.wording import Caveat

FADES = "may come from a curved response to the type's own count"

_MAX_NAMED = 4  # pairs in one sentence
_OF_THE_CELLS = ("neighborhood_key", "division_key", "patient_key", "adjust", "tiles", *LabelFaults._fields)


def write(
    counted: Neighborhoods, key: str, chosen: Chosen, tables: Mapping[str, pd.DataFrame], level: float, mask: Any
) -> None:
    """Store the tables with what they were made from."""
    adata, cohort = counted.adata, chosen.cohorts[0]
    params = {name: getattr(chosen.params, name) for name in _OF_THE_CELLS}
    params |= {"radii": chosen.radii, "level": level, "n_patients": len(cohort.fitted_patients)}
    mask_inputs = inputs.in_obs("flags", chosen_cells=mask if isinstance(mask, str) else None)
    lineage, stamps = trace(
        "tl.interactions",
        settings={"cell_types": [cohort.layout.populations[i] for i in chosen.subjects], **params},
        parents={counted.key: counted.lineage},
        inputs=with_values(adata, regression_inputs(counted, chosen.params, mask_inputs)),
        n_cells=adata.n_obs,
    )
    update = Update(adata)
    update.cells(key, stamps, {})
    update.entry(key, "interactions", {"params": params, "layout": cohort.layout.entry(), **tables}, lineage)
    update.apply()


class Interactions(NamedTuple):
    """A stored result."""

    entry: Mapping[str, Any]
    params: dict[str, Any]
    layout: Layout  # all that was held fixed, reported or not

    @classmethod
    def read(cls, adata: AnnData, key: str) -> "Interactions":
        """Open it, if it is still valid."""
        entry, _ = stored(adata, key, "interactions")
        return cls(entry, plain(entry["params"]), Layout.from_entry(entry["layout"]))

    @property
    def caveats(self) -> list[Caveat]:
        """What a reader must know, the alerts first."""
        caveats = label_caveats(LabelFaults.from_entry(self.params))
        n_patients = self.params["n_patients"]
        if self.params["tiles"]:
            caveats.append(TILES)
        elif n_patients < MIN_PATIENTS:
            text = f"With {n_patients} patients, only an effect that is much the same in all of them can show."
            caveats.append(Caveat(text, f"only {n_patients} patients"))
        return caveats

    @property
    def fading(self) -> list[Caveat]:
        """Warn of the pairs that pass, but not beside a curve in their type's own count."""
        pairs = self.entry["pairs"]
        pairs = pairs[pairs["significant"] & pairs["fades"]]
        if not len(pairs):
            return []
        names = [f"{pair.neighbor} on {pair.cell_type}" for pair in pairs.head(_MAX_NAMED).itertuples()]
        more = f" and {len(pairs) - len(names)} more" if len(pairs) > len(names) else ""
        return [Caveat(f"{', '.join(names)}{more}: this {FADES}.", FADES, is_alert=True)]

    def with_role(self, role: str) -> list[str]:
        """Name the types that are suggested to "model", or as a "covariate"."""
        types = self.entry["types"]
        return types.loc[types["role"] == role, "cell_type"].tolist()
