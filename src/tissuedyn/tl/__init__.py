"""Tools: each writes its result into the data."""

from tissuedyn.tl._backtest import backtest
from tissuedyn.tl._bifurcation import bifurcation
from tissuedyn.tl._bootstrap import bootstrap
from tissuedyn.tl._calibration import calibration
from tissuedyn.tl._call_divisions import call_divisions
from tissuedyn.tl._call_states import call_states
from tissuedyn.tl._compare import compare
from tissuedyn.tl._cross_validate import cross_validate
from tissuedyn.tl._diagnose import diagnose
from tissuedyn.tl._division_map import division_map
from tissuedyn.tl._enriched_rates import enriched_rates
from tissuedyn.tl._extremes import extremes
from tissuedyn.tl._fates import fates
from tissuedyn.tl._fit import fit
from tissuedyn.tl._fixed_points import fixed_points
from tissuedyn.tl._fokker_planck import fokker_planck
from tissuedyn.tl._interactions import interactions
from tissuedyn.tl._neighborhoods import neighborhoods
from tissuedyn.tl._outliers import outliers
from tissuedyn.tl._patient_table import patient_table
from tissuedyn.tl._perturb import perturb
from tissuedyn.tl._predict_group import predict_group
from tissuedyn.tl._reassign import reassign
from tissuedyn.tl._sensitivity import sensitivity

__all__ = [
    "backtest",
    "bifurcation",
    "bootstrap",
    "calibration",
    "call_divisions",
    "call_states",
    "compare",
    "cross_validate",
    "diagnose",
    "division_map",
    "enriched_rates",
    "extremes",
    "fates",
    "fit",
    "fixed_points",
    "fokker_planck",
    "interactions",
    "neighborhoods",
    "outliers",
    "patient_table",
    "perturb",
    "predict_group",
    "reassign",
    "sensitivity",
]
