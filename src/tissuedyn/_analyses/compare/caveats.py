"""What a stored comparison rests on."""

import pandas as pd

from tissuedyn._core.model.verdict import ALPHA
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.format import holds
from tissuedyn._model.caveats import caveats_of
from tissuedyn._model.model import model_of
from tissuedyn._model.wording import Caveat


def group_caveats(stored: StoredFit, stratum: str | None = None, *, about: list[str] | None) -> list[Caveat]:
    """List the groups' caveats about some types or all, in one stratum or in all, with the alerts first."""
    result = stored.analysis("compare")
    name_strata = stratum is None and "stratify" in result["params"]
    whose: dict[Caveat, list[str]] = {}
    n_groups = 0
    for own_stratum, group, key in result["models"][["stratum", "group", "key"]].to_numpy(object):
        if stratum in (None, own_stratum) and holds(stored.adata, key, "fit"):
            n_groups += 1
            for caveat in caveats_of(model_of(stored.other_fit(key)), about):
                whose.setdefault(caveat, []).append(f"{group} in {own_stratum}" if name_strata else group)
    caveats = [
        _of_groups(caveat, groups) if caveat.is_alert or len(groups) < n_groups else caveat
        for caveat, groups in whose.items()
    ]
    return sorted(caveats, key=lambda caveat: not caveat.is_alert) or caveats_of(model_of(stored), about)


def _of_groups(caveat: Caveat, groups: list[str]) -> Caveat:
    """Say whose a caveat is."""
    names = ", ".join(groups)
    return caveat._replace(text=f"{names}: {caveat.text}", brief=f"{names}: {caveat.brief}")


def design_caveats(tests: pd.DataFrame) -> list[Caveat]:
    """Say of a table of permutation tests if patients were paired, and if no data could have shown a difference."""
    caveats = []
    smallest = tests["smallest_pvalue"].max() if "smallest_pvalue" in tests else 0
    if smallest >= ALPHA:
        text = f"With so few patients or permutations p cannot fall below {smallest:.2g}, whatever the groups do."
        caveats.append(Caveat(text, f"the smallest possible p is {smallest:.2g}", is_alert=True))
    if "n_paired" in tests and tests["n_paired"].any():
        caveats.append(Caveat("Groups are permuted within the patients who are in several.", "paired"))
    return caveats
