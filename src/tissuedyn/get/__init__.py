"""Readers: each returns a new table under the user's own labels, and changes nothing."""

from tissuedyn.get._cells import call_divisions, call_states, neighborhoods, outliers, reassign
from tissuedyn.get._checks import bootstrap, calibration, cross_validate, diagnose, extremes, sensitivity
from tissuedyn.get._fit import coefficients, summary
from tissuedyn.get._forecasts import backtest, bifurcation, fates, fixed_points, patient_table, perturb, trajectories
from tissuedyn.get._groups import compare, enriched_rates, predict_group
from tissuedyn.get._interactions import interactions
from tissuedyn.get._lineage import lineage
from tissuedyn.get._maps import division_map, fokker_planck
from tissuedyn.get._quality import quality

__all__ = [
    "backtest",
    "bifurcation",
    "bootstrap",
    "calibration",
    "call_divisions",
    "call_states",
    "coefficients",
    "compare",
    "cross_validate",
    "diagnose",
    "division_map",
    "enriched_rates",
    "extremes",
    "fates",
    "fixed_points",
    "fokker_planck",
    "interactions",
    "lineage",
    "neighborhoods",
    "outliers",
    "patient_table",
    "perturb",
    "predict_group",
    "quality",
    "reassign",
    "sensitivity",
    "summary",
    "trajectories",
]
