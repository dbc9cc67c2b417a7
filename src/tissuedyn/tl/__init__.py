"""Tools: each writes its result into the data."""

from tissuedyn.tl._fit import fit, fixed_points
from tissuedyn.tl._markers import call_divisions, call_states
from tissuedyn.tl._neighborhoods import neighborhoods

__all__ = ["call_divisions", "call_states", "fit", "fixed_points", "neighborhoods"]
