"""The public model."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tissuedyn._core.fit.by_classifier import fit_classifiers
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, table
from tissuedyn._data.results import cohorts, palettes
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.lineage import Lineage
from tissuedyn._model import display, effects, files, written
from tissuedyn._model.caveats import caveats_of, with_caveats
from tissuedyn._model.death import DeathRates
from tissuedyn._model.parts import edited, stored_fixed_points

RateFunction = Callable[[np.ndarray], ArrayLike]

_ESTIMATOR_OPTIONS = (
    "patient_key", "division_key", "mask_obs", "covariates", "death", "durations", "max_density", "use_states",
    "neighborhood_key",
)  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    r"""How each cell type's division and death depend on its neighbourhood.

    A composition :math:`X` holds the cells per neighbourhood of each type, and changes as

    .. math:: \frac{dX_i}{dt} = X_i \, (p_i(X) - d_i(X) + g_i(X)),

    with division :math:`p`, death :math:`d` and the density correction :math:`g`. A type with states has the
    mean of their rates, weighted by their shares. Models are immutable; make one with :meth:`from_adata`,
    :meth:`polynomial`, :meth:`from_functions`, :meth:`from_estimator` or :meth:`load`. A fitted model carries the
    evidence that it rests on, and so its :attr:`caveats`, wherever it goes.

    Examples
    --------
    >>> model = td.datasets.circuit("coexistence")
    >>> model.growth([[3, 63], [63, 3]]).round(3)
    array([[ 0.03 , -0.015],
           [-0.015,  0.03 ]])
    """

    _dynamics: Dynamics
    _evidence: Evidence | None = None
    _radius: float | None = None
    _colors: Mapping[str, str] = field(default_factory=dict)
    _lineage: Lineage | None = None

    def __repr__(self) -> str:
        parts = [repr(list(self.cell_types))]
        if self.states:
            parts.append(f"states={list(self.states)}")
        if self.held:
            parts.append(f"held={self.held}")
        if self._dynamics.edits:
            parts.append(f"edits={[str(edit) for edit in self._dynamics.edits]}")
        return f"Model({', '.join(parts)})"

    def _repr_html_(self) -> str:
        return display.as_html(self)

    @property
    def cell_types(self) -> tuple[str, ...]:
        """The types that change, in the order of every composition."""
        return self._dynamics.cell_types

    @property
    def states(self) -> tuple[str, ...]:
        """The states, each named ``"<type>: <state>"``."""
        return self._dynamics.layout.state_names

    @property
    def held(self) -> dict[str, float]:
        """The types that stay at one density, such as covariates, in cells per neighbourhood."""
        held = zip(self._dynamics.layout.types, self._dynamics.held.tolist(), strict=True)
        return {name: density for name, density in held if not np.isnan(density)}

    @property
    def radius(self) -> float | None:
        """The neighbourhoods' radius in um; None for a written model, which simulations run at the data's, or at 80."""
        return self._radius

    @property
    def time_per_step(self) -> float | None:
        """The length of a step in the unit of the fit's `time_key`, as given or estimated; None without times."""
        timing = self._evidence and self._evidence.death.timing
        return timing.time_per_step if timing else None

    @property
    def death(self) -> DeathRates:
        """Death per step: a mapping from each type or state to its mean, which can be called as :meth:`division` is.

        ``death.sources`` says where each comes from: ``"assumed"`` to be the mean division, ``"given"``, fitted
        to a ``"marker"``, or measured from a ``"time course"``. ``death.lower`` and ``death.upper`` are its 95%
        interval. The density correction is not part of it. A given function has no mean, and shows NaN.

        Examples
        --------
        >>> model = td.datasets.circuit("coexistence")
        >>> model.death["A"], model.death.sources["A"]
        (0.02, 'given')
        >>> model.death([3, 63])
        array([0.02, 0.02])
        """
        return DeathRates(self)

    @property
    def coefficients(self) -> pd.DataFrame:
        """The log-odds' coefficients: the ``estimate`` by ``rate``, ``cell_type`` (or state) and ``term``.

        ``rate`` is ``"division"``, ``"death"`` or ``"state"``. A function or a classifier has no rows.
        """
        return with_caveats(effects.coefficients(self), self, uses_death=False)

    @property
    def caveats(self) -> tuple[str, ...]:
        """What the model rests on, as sentences. Its plots, tables and simulations carry the same ones.

        Examples
        --------
        >>> td.Model.from_adata(adata).caveats
        ('Assumes a steady state: death is mean division.',)
        """
        return tuple(caveat.text for caveat in caveats_of(self))

    def _evaluate(self, function: Callable[[np.ndarray], np.ndarray], counts: ArrayLike) -> np.ndarray:
        compositions = checks.compositions(counts, self.cell_types, "counts")
        values = np.array(function(compositions))
        is_single = np.ndim(counts) == 1 and len(compositions) == 1
        return values[0] if is_single else values

    def division(self, counts: ArrayLike) -> np.ndarray:
        """Compute the chance that a cell divides in one step.

        Parameters
        ----------
        counts
            Compositions by types, in cells per neighbourhood.

        Returns
        -------
        Compositions by types.
        """
        return self._evaluate(lambda rows: self._dynamics.mean_rates(rows)[0], counts)

    def growth(self, counts: ArrayLike) -> np.ndarray:
        """Compute the net growth per cell and step: division less death and the density correction.

        Parameters
        ----------
        counts
            Compositions by types, in cells per neighbourhood.

        Returns
        -------
        Compositions by types.
        """
        return self._evaluate(self._dynamics.growth, counts)

    def state_shares(self, counts: ArrayLike) -> np.ndarray:
        """Compute the chance that a cell of a type is in each of its states.

        Parameters
        ----------
        counts
            Compositions by types, in cells per neighbourhood.

        Returns
        -------
        Compositions by :attr:`states`.
        """
        model = self._dynamics
        return self._evaluate(lambda rows: model.shares(model.with_held(rows))[:, model.layout.stateful], counts)

    def hold(self, densities: Mapping[str, float] | None) -> "Model":
        """Take a section: keep some types at constant densities, or move a covariate.

        Parameters
        ----------
        densities
            Cells per neighbourhood, by type.

        Returns
        -------
        A model of the remaining types.
        """
        if not densities:
            return self
        types = self._dynamics.layout.types
        given = zip(types, checks.per_name(densities, types, "hold", np.nan), strict=True)
        dynamics = self._dynamics.hold({name: density for name, density in given if not np.isnan(density)})
        if not len(dynamics.free):
            raise ValueError("Every type would be held. Leave at least one free to change.")
        return replace(self, _dynamics=dynamics)

    def block(self, neighbor: str, *, on: str) -> "Model":
        """Block one neighbour's effect on one type: its cells behave as if none of that neighbour were around.

        That holds for the type's division, its death and its choice of state. The neighbours still take up room. A
        cell counts itself, so a type that is blocked from itself behaves as a lone cell of it does.

        The new model keeps this one's evidence and caveats. It is in the data only where cells of `on` were also
        seen without the neighbour.

        Parameters
        ----------
        neighbor
            A type, state or covariate.
        on
            A type that changes, or one of its states.

        Returns
        -------
        A new model.

        Examples
        --------
        >>> td.datasets.circuit("exclusion").block("A", on="B")
        Model(['A', 'B'], edits=['A → B blocked'])
        """
        layout = self._dynamics.layout
        (neighbor,) = checks.known_names([neighbor], layout.types + layout.state_names, "model's types and states")
        return edited(self, on, neighbor=neighbor)

    def scale(self, cell_type: str, *, division: float = 1, death: float = 1) -> "Model":
        """Multiply a type's division or death, in every neighbourhood.

        An assumed death does not follow a change in division. The new model keeps this one's evidence and caveats.

        Parameters
        ----------
        cell_type
            A type that changes, or one of its states.
        division, death
            The factors.

        Returns
        -------
        A new model.

        Examples
        --------
        >>> td.datasets.circuit("coexistence").scale("A", death=2).death["A"]
        0.04
        """
        return edited(
            self, cell_type, division=checks.number(division, "division"), death=checks.number(death, "death")
        )

    def fixed_points(self) -> pd.DataFrame:
        """Find the compositions at which nothing changes, in the interior and wherever some types are absent.

        The search reaches twice the largest counts in the data. In a written model it reaches 1,023 cells per
        neighbourhood, or twice `max_counts` if that is more. Points beyond are listed if the flow comes to rest there.

        Returns
        -------
        A row per point, with a column per type in cells per neighbourhood, and

        ``stability``
            ``"stable"``, ``"unstable"``, ``"semi-stable"`` (a saddle, the centre of closed orbits, or a point
            that lacks some types and is less than one cell from one that is not stable) or ``"not isolated"``
            (one row stands for a whole line of points).
        ``eigenvalue``, ``eigenvalue_imag``
            The leading eigenvalue's real and imaginary parts, per step.
        ``supported``, ``reason``
            Whether the point passes the checks of :func:`tissuedyn.tl.diagnose`, and if not, the first that
            it fails. Every type must show an effect and have cells near the point, even one that is absent there.
        ``<type>_lower``, ``<type>_upper``
            A 95% interval, for sampling error and death together. Where the data do not place a point, it runs from
            zero to the end of the search. A written model's points are exact.
        ``caveats``
            The model's :attr:`caveats` in brief.
        """
        return with_caveats(stored_fixed_points(self), self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its evidence and lineage, to a JSON file that :meth:`load` reads.

        A model from :meth:`from_functions` or :meth:`from_estimator` is Python code, and cannot be saved.

        Parameters
        ----------
        path
            The file, which is replaced if it exists.
        """
        files.save(self, Path(path).expanduser())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """Read a model that :meth:`save` wrote. It needs no cells.

        Parameters
        ----------
        path
            The file.
        """
        return cls(**files.load(Path(path).expanduser()))

    @classmethod
    def from_adata(cls, data: Data, key: str = "osdr", *, table_key: str | None = None) -> "Model":
        """Rebuild the model that :func:`tissuedyn.tl.fit` stored in ``uns[key]``.

        This is refused if what the fit was made from has changed since. The model itself never goes stale.

        Parameters
        ----------
        data
            The fitted cells.
        key
            The fit.
        table_key
            The table of a SpatialData, by default its only one.
        """
        return model_of(StoredFit.read(table(data, table_key), key))

    @classmethod
    def polynomial(
        cls,
        cell_types: Sequence[str],
        coefficients: ArrayLike,
        *,
        death: float | Sequence[float] | Mapping[str, float],
        degree: int = 2,
        transform: Literal["log"] | None = None,
        max_division: float | Sequence[float] | Mapping[str, float] | None = None,
        max_counts: float | Sequence[float] | Mapping[str, float] | None = None,
        states: Mapping[str, Sequence[str]] | None = None,
        state_coefficients: ArrayLike | None = None,
    ) -> "Model":
        """Write down a model whose log-odds of division are polynomials.

        With `states`, each state takes its type's place in `coefficients`, `death`, `max_division` and
        `max_counts`, both as the cell that divides and as a neighbour.

        Parameters
        ----------
        cell_types
            The types' names.
        coefficients
            Types by terms, in the order ``1, A, B, A^2, A B, B^2``.
        death
            The chance to die in one step, for all types or for each.
        degree
            The polynomials' degree.
        transform
            ``"log"`` for polynomials in ``log2(1 + count)``, None for raw counts.
        max_division
            A cap on the chance to divide.
        max_counts
            The densities at which the density correction stops growth; by default there is none.
        states
            The states' names, by type.
        state_coefficients
            States by terms of the *types'* counts: each state's log-odds against the others of its type.

        Examples
        --------
        >>> model = td.Model.polynomial(["A"], [[-3, -0.1]], death=0.02, degree=1)
        >>> model.fixed_points()[["A", "stability"]].round(1)
             A stability
        0  0.0  unstable
        1  8.9    stable
        """
        dynamics = written.from_coefficients(
            written.layout_of(cell_types, states, state_coefficients),
            coefficients,
            death=death,
            degree=degree,
            transform=transform,
            max_division=max_division,
            max_counts=max_counts,
            state_coefficients=state_coefficients,
        )
        return cls(dynamics)

    @classmethod
    def from_functions(
        cls,
        cell_types: Sequence[str],
        division: RateFunction,
        death: RateFunction | float | Sequence[float] | Mapping[str, float],
        *,
        max_counts: float | Sequence[float] | Mapping[str, float] | None = None,
        states: Mapping[str, Sequence[str]] | None = None,
        state_shares: RateFunction | None = None,
    ) -> "Model":
        """Write down a model by its own functions.

        With `states`, each state takes its type's place in the columns that `division` and `death` read and
        return, and in `max_counts`.

        Parameters
        ----------
        cell_types
            The types' names.
        division
            Maps an array of compositions by types, in cells per neighbourhood, to each type's chance to divide
            in one step, in the same shape.
        death
            The same for death, or constants.
        max_counts
            The densities at which the density correction stops growth; by default there is none.
        states
            The states' names, by type.
        state_shares
            Maps compositions by *types* to compositions by states; each type's shares sum to one.

        Examples
        --------
        >>> model = td.Model.from_functions(["A"], lambda n: 0.04 / (1 + n / 30), death=0.02)
        >>> model.fixed_points()["A"].round(1).tolist()
        [0.0, 30.0]
        """
        layout = written.layout_of(cell_types, states, state_shares)
        return cls(written.from_functions(layout, division, death, state_shares, max_counts))

    @classmethod
    def from_estimator(
        cls,
        data: Data,
        estimator: Any,
        cell_types: Sequence[str] | None = None,
        *,
        table_key: str | None = None,
        **fit_options: Any,
    ) -> "Model":
        """Fit the rates with a scikit-learn classifier in place of the logistic regression; nothing is stored.

        Each rate gets a clone of `estimator`, which sees raw counts. A smooth classifier's probabilities are
        used as they are. Those of trees or nearest neighbours are staircases, which have no slopes to judge
        stability by, so they are averaged over about a two-fold range of each count. Whether a type shows a
        neighbourhood effect is judged by the patient-level test of :func:`tissuedyn.tl.fit`, which needs no
        fitted rate: it does not guard against an estimator that overfits, nor against patients whose overall
        rates differ, which an estimator pools.

        Parameters
        ----------
        data
            Cells with neighbourhoods and division labels.
        estimator
            A classifier or pipeline with ``predict_proba``. Do not reweight its classes: the probabilities
            are the rates.
        cell_types
            The types to model, by default all.
        table_key
            The table of a SpatialData, by default its only one.
        **fit_options
            `patient_key`, `division_key`, `mask_obs`, `covariates`, `death`, `durations`, `max_density`,
            `use_states` and `neighborhood_key`, as in :func:`tissuedyn.tl.fit`.

        Examples
        --------
        >>> from sklearn.linear_model import LogisticRegression
        >>> from sklearn.pipeline import make_pipeline
        >>> from sklearn.preprocessing import SplineTransformer
        >>> splines = make_pipeline(SplineTransformer(), LogisticRegression())
        >>> td.Model.from_estimator(adata, splines, ["Fibroblast", "Macrophage"], patient_key="patient")
        Model(['Fibroblast', 'Macrophage'])
        """
        if not hasattr(estimator, "predict_proba"):
            name = type(estimator).__name__
            raise TypeError(f"{name} has no predict_proba. Pass a classifier that gives probabilities.")
        checks.known_names(list(fit_options), _ESTIMATOR_OPTIONS, "options of a fit that apply to an estimator")
        adata = table(data, table_key)
        neighborhoods, cohort, params = cohorts.for_new_fit(adata, cell_types, **fit_options)
        dynamics, evidence = fit_classifiers(cohort, params.settings(cohort.layout), estimator)
        colors = palettes.counted_colors(adata, neighborhoods.key)
        return cls(dynamics, evidence, params.radius, colors, Lineage("Model.from_estimator"))


def refitted_model(dynamics: Dynamics, evidence: Evidence) -> Model:
    """Make the model of a refit that is not stored."""
    return Model(dynamics, evidence)


def model_of(fit: StoredFit) -> Model:
    """Make the model of a stored fit."""
    colors = palettes.counted_colors(fit.adata, fit.params.neighborhood_key)
    return Model(fit.dynamics, fit.evidence, fit.params.radius, colors, fit.lineage)
