"""A model's death, as its user sees it."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tissuedyn._core.model.plausible import death_interval

if TYPE_CHECKING:
    from tissuedyn._model.model import Model


class DeathRates(Mapping[str, float]):
    """Each modelled type's or state's mean chance to die in one step. Called, it gives death at compositions."""

    def __init__(self, model: "Model") -> None:
        self._model = model
        names, death = model._dynamics.layout.modelled_populations, model._dynamics.death
        self._means = dict(zip(names, death.means.tolist(), strict=True))
        self.sources = dict(zip(names, death.sources, strict=True))
        bounds = [death.means] * 2 if model._evidence is None else death_interval(model._dynamics, model._evidence)
        self.lower, self.upper = (dict(zip(names, ends.tolist(), strict=True)) for ends in bounds)

    def __call__(self, counts: ArrayLike) -> np.ndarray:
        """Compute the chance to die in one step, without the density correction: compositions by types."""
        dynamics = self._model._dynamics.without_crowding()
        return self._model._evaluate(lambda rows: dynamics.mean_rates(rows)[1], counts)

    def __getitem__(self, name: str) -> float:
        return self._means[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._means)

    def __len__(self) -> int:
        return len(self._means)

    def to_frame(self) -> pd.DataFrame:
        """Tabulate ``death``, ``death_lower``, ``death_upper`` and ``death_source`` by type or state."""
        columns = {"death": self._means, "death_lower": self.lower, "death_upper": self.upper}
        return pd.DataFrame(columns | {"death_source": self.sources}).rename_axis("cell_type")

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame().to_html()
