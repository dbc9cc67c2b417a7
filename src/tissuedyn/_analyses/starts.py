"""What a simulation starts from: a model, and images or densities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from anndata import AnnData

from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.space.neighborhoods import DEFAULT_RADIUS
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results import palettes
from tissuedyn._data.results.neighborhoods import Neighborhoods
from tissuedyn._data.results.simulations import Provenance
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.format import holds
from tissuedyn._data.store.lineage import trace
from tissuedyn._model.caveats import caveats_of, sentences
from tissuedyn._model.model import Model, model_of
from tissuedyn._model.parts import colors_of, dynamics_of, is_trusted, refuse_keys, source_of


@dataclass(frozen=True, eq=False)
class Starts:
    """A model, with an entry for each starting tissue."""

    model: Model
    names: list[str]
    densities: np.ndarray  # starts by the model's free types
    neighborhoods: Neighborhoods | None = None  # of the data, if any were given
    images: np.ndarray | None = None  # where the starts are images: their positions among those counted

    @classmethod
    def resolve(
        cls,
        data: "Data | Model",
        model: Model | None,
        initial: Any,
        images: Any,
        hold: Mapping[str, float] | None,
        key: str,
        table_key: str | None,
    ) -> "Starts":
        """Find the model and the starts in a call's arguments."""
        if initial is not None and images is not None:
            raise ValueError("Give initial or images, not both.")
        if isinstance(data, Model):
            if initial is None or model is not None:
                raise ValueError("A model has no cells: give initial, or pass the data first and the model as model=.")
            refuse_keys(key, table_key)
            return cls.from_densities(data.hold(hold), initial)
        model, neighborhoods = _model_and_neighborhoods(table(data, table_key), model, key)
        if initial is not None:
            return cls.from_densities(model.hold(hold), initial, neighborhoods)
        return cls.from_images(model.hold(hold), neighborhoods, _choose_images(neighborhoods, images))

    @classmethod
    def from_densities(cls, model: Model, initial: Any, neighborhoods: Neighborhoods | None = None) -> "Starts":
        """Start from given compositions."""
        densities = checks.compositions(initial, model.cell_types, "initial")
        if not len(densities):
            raise ValueError("initial is empty. Give at least one composition.")
        return cls(model, [f"start_{i}" for i in range(len(densities))], densities, neighborhoods)

    @classmethod
    def from_images(cls, model: Model, neighborhoods: Neighborhoods, images: np.ndarray) -> "Starts":
        """Start from images as they were counted, in cells per neighbourhood of the model's radius."""
        what = "cell types of the data, which must have all of the model's"
        checks.known_names(dynamics_of(model).layout.types, neighborhoods.layout.types, what)
        densities = neighborhoods.compositions_of(images, model.cell_types)
        if model.radius is not None:
            densities *= (model.radius / neighborhoods.params.radius) ** 2
        return cls(model, neighborhoods.images.index[images].tolist(), densities, neighborhoods, images)

    @property
    def dynamics(self) -> Dynamics:
        """The model's equations."""
        return dynamics_of(self.model)

    @property
    def radius(self) -> float:
        """The model's radius, or for a written model that of the data."""
        return self.model.radius or (self.neighborhoods.params.radius if self.neighborhoods else DEFAULT_RADIUS)

    @property
    def rescales(self) -> bool:
        """Whether counts are corrected at the tissue's edge, as those of the data were."""
        return self.neighborhoods is None or self.neighborhoods.params.edge != "none"

    def provenance(self, step: str, seed: int | str | None = None, **settings: Any) -> Provenance:
        """Gather what a simulation passes on: the colours, the model's caveats, and how it was run."""
        counted = self.neighborhoods
        colors = palettes.counted_colors(counted.adata, counted.key) if counted else colors_of(self.model)
        made_from = {
            "model": source_of(self.model),
            "held": self.model.held,
            "edits": [str(edit) for edit in self.dynamics.edits],
            "radius": self.radius,
            "neighborhoods": counted.lineage.id if counted else None,
        }
        lineage, _ = trace(step, settings=made_from | settings, seed=seed)
        return Provenance(colors, *sentences(caveats_of(self.model)), lineage, is_trusted(self.model))


def _model_and_neighborhoods(adata: AnnData, model: Model | None, key: str) -> tuple[Model, Neighborhoods]:
    if model is None:
        fit = StoredFit.read(adata, key)
        return model_of(fit), fit.neighborhoods
    if not isinstance(model, Model):
        raise TypeError(f"model must be a Model, not {type(model).__name__}. For a fit, use Model.from_adata.")
    # The fit is not used, so it may be stale: it only says which neighbourhoods are meant.
    has_fit = holds(adata, key, "fit")
    checks.refuse_given(f"there is no fit {key!r}", "name a fit", key=key != "osdr" and not has_fit)
    params = adata.uns[key].get("params", {}) if has_fit else {}
    return model, Neighborhoods.read(adata, params.get("neighborhood_key", "neighborhood"))


def _choose_images(neighborhoods: Neighborhoods, wanted: Any) -> np.ndarray:
    chosen = neighborhoods.usable_images()
    if wanted is not None:
        usable = dict(zip(neighborhoods.images.index[chosen], chosen, strict=True))
        names = checks.known_names(wanted, list(usable), "images")
        chosen = np.array([usable[name] for name in dict.fromkeys(names)])
    if not len(chosen):
        raise ValueError("No image has an area to start from. Give initial.")
    return chosen
