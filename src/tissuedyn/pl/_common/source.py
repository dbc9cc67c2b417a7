"""What a plot of a model draws on: the model, its colours and, for fitted data, the stored fit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from tissuedyn._core.base.layout import Layout
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results import palettes
from tissuedyn._data.results.resamples import Resamples
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._model import parts
from tissuedyn._model.caveats import caveats_of
from tissuedyn._model.model import Model, model_of
from tissuedyn._model.wording import Caveat
from tissuedyn.pl._common import style
from tissuedyn.pl._common.palette import Palette, checked, counted_types, overridden, recolor


@dataclass(frozen=True, eq=False)
class Source:
    """A model, with the fit that it comes from if data were passed."""

    model: Model
    fit: StoredFit | None = None
    palette: Palette = None

    @classmethod
    def read(cls, data: "Data | Model", key: str, table_key: str | None) -> "Source":
        """Open fitted data, or take a model."""
        if isinstance(data, Model):
            parts.refuse_keys(key, table_key)
            return cls(data)
        return cls.fitted(data, key, table_key)[0]

    @classmethod
    def fitted(cls, data: Data, key: str, table_key: str | None) -> tuple["Source", StoredFit]:
        """Open fitted data, for a plot that needs more than the model."""
        fit = StoredFit.read(table(data, table_key), key)
        return cls(model_of(fit), fit), fit

    @classmethod
    def with_analysis(cls, data: Data, name: str, key: str, table_key: str | None) -> tuple["Source", Any]:
        """Open fitted data together with the result of ``tl.<name>``."""
        source, fit = cls.fitted(data, key, table_key)
        return source, fit.analysis(name)

    def colored(self, palette: Palette, others: Iterable[str] = ()) -> "Source":
        """Take the user's palette, which can name types, states and some `others`."""
        names = [*parts.colors_of(self.model), *self.layout.types, *self.layout.state_names, *others]
        return replace(self, palette=checked(palette, names))

    def optional(self, name: str) -> Any:
        """Read an analysis of the fit, or None if it has not run."""
        return self.fit.analysis(name) if self.fit is not None and name in self.fit.entry else None

    @property
    def layout(self) -> Layout:
        """The model's types and states."""
        return parts.layout_of(self.model)

    @cached_property
    def colors(self) -> dict[str, str]:
        """A colour for each type, and for each state a shade of its type's."""
        order = counted_types(self.fit.adata, self.fit.params.neighborhood_key) if self.fit is not None else []
        return population_colors(self.layout, dict(parts.colors_of(self.model)), self.palette, order)

    @cached_property
    def resamples(self) -> Resamples | None:
        """The models of ``tl.bootstrap``, if it has run."""
        return None if self.fit is None or "bootstrap" not in self.fit.entry else Resamples.read(self.fit)

    def fixed_points(self) -> pd.DataFrame:
        """Read the fixed points, or find them."""
        points = self.optional("fixed_points")
        return parts.stored_fixed_points(self.model) if points is None else points

    @property
    def unit(self) -> str:
        """What the fit's tests took as independent."""
        return parts.unit_of(self.model)

    def choose(self, populations: Iterable[str], wanted: Any) -> list[str]:
        """Pick among types and states, by default all; a type's name stands for its states."""
        type_of = {name: self.layout.type_name(name) for name in populations}
        if wanted is None:
            return list(type_of)
        valid = list(dict.fromkeys([*type_of.values(), *type_of]))
        names = checks.known_names(wanted, valid, "types and states that this plot can show")
        if not names:
            raise ValueError("cell_types is empty. Name at least one type.")
        return list(dict.fromkeys(own for name in names for own in type_of if name in (own, type_of[own])))

    def by_population(self, rows: pd.DataFrame, wanted: Any) -> dict[str, pd.DataFrame]:
        """Split a table by its column ``cell_type``."""
        return {name: rows[rows["cell_type"] == name] for name in self.choose(rows["cell_type"], wanted)}

    def caveats(
        self, about: Iterable[str] | None = None, *, uses_death: bool = True, with_remarks: bool = True
    ) -> list[Caveat]:
        """List the model's caveats `about` some types or states.

        The remarks are the same for every type, so a figure of many panels has them under its first alone.
        """
        caveats = caveats_of(self.model, about, uses_death=uses_death)
        return [caveat for caveat in caveats if caveat.is_alert or with_remarks]


def population_colors(layout: Layout, known: dict[str, str], palette: Palette, order: list[str]) -> dict[str, str]:
    """Give each type the palette's colour, its `known` one or a default one, and each state a shade of its type's."""
    colors = recolor(palettes.default_colors(layout.types) | known, palette, order or list(known))
    for name in layout.modelled:
        colors |= state_colors(colors[name], [state for state in layout.state_names if layout.type_name(state) == name])
    return overridden(colors, palette)


def state_colors(color: str, states: list[str]) -> dict[str, str]:
    """Shade a type's colour for its states, in alphabetical order so that every plot agrees."""
    return {state: style.shade(color, i, len(states)) for i, state in enumerate(sorted(states))}
