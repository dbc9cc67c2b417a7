"""Example cohorts and known circuits."""

from tissuedyn.datasets._circuits import circuit, immune_flare
from tissuedyn.datasets._danenberg import danenberg2022
from tissuedyn.datasets._demo import demo
from tissuedyn.datasets._moldoveanu import moldoveanu2022
from tissuedyn.datasets._wang import wang2023

__all__ = ["circuit", "danenberg2022", "demo", "immune_flare", "moldoveanu2022", "wang2023"]
