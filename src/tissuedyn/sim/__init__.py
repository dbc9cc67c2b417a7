"""Simulations: each returns a new AnnData and changes nothing."""

from tissuedyn._analyses.interventions import Intervention
from tissuedyn._core.simulate.tissues import PopulationCapError
from tissuedyn.sim._cohort import cohort
from tissuedyn.sim._ode import ode
from tissuedyn.sim._population import population
from tissuedyn.sim._tissue import tissue
from tissuedyn.sim._to_spatialdata import to_spatialdata

__all__ = ["Intervention", "PopulationCapError", "cohort", "ode", "population", "tissue", "to_spatialdata"]
