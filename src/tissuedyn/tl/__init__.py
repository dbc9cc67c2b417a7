"""Tools: each writes its result into the data."""

from tissuedyn.tl._bootstrap import bootstrap
from tissuedyn.tl._compare import compare
from tissuedyn.tl._cross_validate import cross_validate
from tissuedyn.tl._diagnose import diagnose
from tissuedyn.tl._enriched import enriched_rates
from tissuedyn.tl._fit import fit, fixed_points
from tissuedyn.tl._goodness import calibration, extremes
from tissuedyn.tl._landscape import bifurcation, fates
from tissuedyn.tl._maps import division_map, fokker_planck
from tissuedyn.tl._markers import call_divisions, call_states
from tissuedyn.tl._neighborhoods import neighborhoods
from tissuedyn.tl._outliers import outliers
from tissuedyn.tl._patients import patient_table
from tissuedyn.tl._predict import predict_group
from tissuedyn.tl._sensitivity import sensitivity

__all__ = [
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
    "neighborhoods",
    "outliers",
    "patient_table",
    "predict_group",
    "sensitivity",
]
