"""Plots: each takes `ax` and returns Axes, and neither shows nor saves anything."""

from tissuedyn.pl._bootstrap import bootstrap
from tissuedyn.pl._coefficients import coefficients
from tissuedyn.pl._compare import compare
from tissuedyn.pl._divisions import divisions
from tissuedyn.pl._goodness import calibration, extremes
from tissuedyn.pl._groups import enriched_rates, predict_group
from tissuedyn.pl._landscape import bifurcation, fates, patient_table
from tissuedyn.pl._maps import division_map, fokker_planck
from tissuedyn.pl._phase_portrait import phase_portrait
from tissuedyn.pl._quality import diagnose, outliers
from tissuedyn.pl._robustness import cross_validate, sensitivity
from tissuedyn.pl._tables import fixed_points, neighborhoods
from tissuedyn.pl._tissue import animate, tissue
from tissuedyn.pl._trajectories import trajectories

__all__ = [
    "animate",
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
    "neighborhoods",
    "outliers",
    "patient_table",
    "phase_portrait",
    "predict_group",
    "sensitivity",
    "tissue",
    "trajectories",
]
