"""The steps by which the OSDR papers prepare a cohort's cells, and their assembly into AnnData."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.base.profiles import reassign as move
from tissuedyn._core.labels.cutoffs import cutoffs

POSITION = ["Location_Center_X", "Location_Center_Y"]
_THRESHOLD = 0.5  # the papers' standard deviations above the noise


def reassign(phenotypes: pd.Series, profiles: pd.DataFrame, sources: Sequence[str]) -> pd.Series:
    """Dissolve the phenotypes `sources` into the others, by the rule of ``tl.reassign``."""
    names = phenotypes.cat.categories
    source_codes = [names.get_loc(source) for source in sources if source in names]
    values = profiles.to_numpy(float)
    codes = move(phenotypes.cat.codes.to_numpy(), len(names), source_codes, lambda: [(slice(None), values)])
    return pd.Series(pd.Categorical.from_codes(codes, names), phenotypes.index, name=phenotypes.name)


def classify(phenotypes: pd.Series, classes: Mapping[str, Sequence[str]]) -> pd.Series:
    """Return the class that lists each cell's phenotype, missing where none does."""
    code_of = {phenotype: code for code, members in enumerate(classes.values()) for phenotype in members}
    # The appended -1 keeps a missing phenotype, whose code is -1, missing.
    codes = np.array([*(code_of.get(phenotype, -1) for phenotype in phenotypes.cat.categories), -1])
    return pd.Series(pd.Categorical.from_codes(codes[phenotypes.cat.codes], list(classes)), index=phenotypes.index)


def call_positive(values: pd.Series, groups: pd.Series, noise: float) -> tuple[pd.Series, pd.DataFrame]:
    """Return which cells exceed their group's cutoff by the papers' rule, and the cutoffs."""
    codes = groups.cat.codes.to_numpy(np.intp)
    limits = cutoffs(values.to_numpy(), codes, len(groups.cat.categories), noise, _THRESHOLD)
    positive = (values > limits[codes]) & (codes >= 0)
    return positive, pd.DataFrame({"cutoff": limits}, index=groups.cat.categories)


def image_names(numbers: pd.Series) -> pd.Series:
    """Name the images by their numbers, in numeric order."""
    return numbers.astype("category").cat.rename_categories(lambda number: f"{number:.15g}")


def to_anndata(intensities: pd.DataFrame, positions: pd.DataFrame, obs: pd.DataFrame) -> AnnData:
    """Make an AnnData of the cells in `obs`, whose index selects their intensities and positions."""
    if obs.empty:
        raise ValueError("No cell is left after the paper's exclusions. Use the cohort's whole cell table.")
    rows = intensities.index.get_indexer(obs.index)
    obs = obs.set_axis(pd.RangeIndex(len(obs)).astype(str))
    for name in obs.select_dtypes("category"):
        obs[name] = obs[name].cat.remove_unused_categories()
    return AnnData(
        np.ascontiguousarray(intensities.to_numpy()[rows]),
        obs=obs,
        var=pd.DataFrame(index=intensities.columns),
        obsm={"spatial": np.ascontiguousarray(positions.to_numpy()[rows])},
    )
