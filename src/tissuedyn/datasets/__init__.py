"""Example cohorts and known circuits."""

from tissuedyn.datasets._danenberg import danenberg2022
from tissuedyn.datasets._moldoveanu import moldoveanu2022
from tissuedyn.datasets._wang import wang2023

__all__ = ["danenberg2022", "moldoveanu2022", "wang2023"]
