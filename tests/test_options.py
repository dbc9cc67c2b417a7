"""An option that cannot apply is an error, and changes nothing."""

from functools import partial

import pytest
from small_cohorts import assert_same

import tissuedyn as td

call_states = partial(td.tl.call_states, marker="SMA", cell_type="Fibroblast", cluster_key="cell_type", cutoff=1)
simulate = partial(td.sim.ode, n_steps=1, initial=[1, 1])


@pytest.mark.parametrize(
    ("call", "option"),
    [
        (td.tl.fit, {"durations": (1, 2)}),
        (partial(td.tl.fit, death=0.02), {"durations": (1, 1)}),
        (td.tl.fit, {"table_key": "table"}),
        (td.get.summary, {"table_key": "table"}),
        (partial(simulate, model=td.datasets.circuit("coexistence")), {"key": "other"}),
        (call_states, {"noise": 0.5}),
        (call_states, {"threshold": 2}),
        (lambda adata, **option: simulate(td.Model.from_adata(adata), **option), {"key": "other"}),
        (lambda adata, **option: td.pl.phase_portrait(td.Model.from_adata(adata), **option), {"table_key": "table"}),
    ],
)
def test_it_is_named(fitted, call, option):
    before = fitted.copy()
    with pytest.raises(ValueError, match=f"{next(iter(option))} does not apply"):
        call(fitted, **option)
    assert_same(fitted, before)
