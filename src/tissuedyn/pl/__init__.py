"""Plots: each takes `ax` and returns Axes, and neither shows nor saves anything."""

from tissuedyn.pl._animate import animate
from tissuedyn.pl._backtest import backtest
from tissuedyn.pl._bifurcation import bifurcation
from tissuedyn.pl._bootstrap import bootstrap
from tissuedyn.pl._calibration import calibration
from tissuedyn.pl._coefficients import coefficients
from tissuedyn.pl._collect import collect as collect
from tissuedyn.pl._compare import compare
from tissuedyn.pl._cross_validate import cross_validate
from tissuedyn.pl._diagnose import diagnose
from tissuedyn.pl._division_map import division_map
from tissuedyn.pl._divisions import divisions
from tissuedyn.pl._enriched_rates import enriched_rates
from tissuedyn.pl._extremes import extremes
from tissuedyn.pl._fates import fates
from tissuedyn.pl._fixed_points import fixed_points
from tissuedyn.pl._fokker_planck import fokker_planck
from tissuedyn.pl._interactions import interactions
from tissuedyn.pl._neighborhoods import neighborhoods
from tissuedyn.pl._outliers import outliers
from tissuedyn.pl._patient_table import patient_table
from tissuedyn.pl._perturb import perturb
from tissuedyn.pl._phase_portrait import phase_portrait
from tissuedyn.pl._predict_group import predict_group
from tissuedyn.pl._quality import quality
from tissuedyn.pl._sensitivity import sensitivity
from tissuedyn.pl._tissue import tissue
from tissuedyn.pl._trajectories import trajectories

# The plots alone, so that a program can loop over them.
__all__ = [
    "animate",
    "backtest",
    "bifurcation",
    "bootstrap",
    "calibration",
    "coefficients",
    "compare",
    "cross_validate",
    "diagnose",
    "division_map",
    "divisions",
    "enriched_rates",
    "extremes",
    "fates",
    "fixed_points",
    "fokker_planck",
    "interactions",
    "neighborhoods",
    "outliers",
    "patient_table",
    "perturb",
    "phase_portrait",
    "predict_group",
    "quality",
    "sensitivity",
    "tissue",
    "trajectories",
]
