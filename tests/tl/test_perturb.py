"""tl.perturb."""

import numpy as np
import pandas as pd
import pytest

import tissuedyn as td

F, M = "Fibroblast", "Macrophage"
DEPLETION = td.sim.Intervention(M, remove=1, at=20)


def antibody(model):
    return model.block(M, on=F)


def effects(adata, changes=None, **options):
    td.tl.perturb(adata, changes, **{"target": F, "n_steps": 200} | options)
    return td.get.perturb(adata).set_index("change")


def test_an_effect_is_treated_less_control_and_its_interval_holds_the_truth(fitted):
    def last(**options):
        return np.log2(1 + td.sim.ode(fitted, n_steps=200, save_every=200, intervals=False, **options).X[1::2, 0])

    model = td.Model.from_adata(fitted)
    found = effects(fitted, {"antibody": antibody, "both": [antibody, DEPLETION], "none": lambda own: own})
    by_hand = [last(model=antibody(model)), last(model=antibody(model), interventions=[DEPLETION]), last()]
    np.testing.assert_allclose(found["effect"], np.mean(by_hand - last(), axis=1), atol=1e-5)
    assert found.loc["none", ["lower", "upper"]].tolist() == [0, 0]  # so both arms have the same draws
    # In the demo's circuit, the macrophages of a hot image keep its fibroblasts one doubling up.
    share_hot = (last() > 4.5).mean()
    assert found.loc["antibody", "lower"] < -share_hot < found.loc["antibody", "upper"] < 0
    drawn = np.log2(1 + td.get.perturb(fitted, "forecast").query("change == 'antibody' and time == 200")["estimate"])
    assert drawn.diff().iloc[1] == pytest.approx(found.loc["antibody", "effect"])


def test_a_model_that_is_written_anew_gets_the_same_draws_and_no_support(fitted):
    def by_hand(model):
        death = [model.death[F] * 1.2, model.death[M]]
        return td.Model.from_functions(model.cell_types, model.division, death)

    td.tl.fit(fitted, [F, M], patient_key="patient", max_density=None)
    found = effects(fitted, {"edit": lambda model: model.scale(F, death=1.2), "by hand": by_hand}, n_steps=20)
    np.testing.assert_allclose(*found[["effect", "lower", "upper"]].to_numpy(), atol=1e-4)
    assert found["supported"].tolist() == [True, False]


def test_without_changes_every_block_and_depletion_is_ranked(fitted):
    td.tl.fit(fitted, [F, M], covariates=["Tumor"], patient_key="patient")
    found = effects(fitted, n_jobs=1)
    blocks = {f"block {neighbor} → {on}" for neighbor in (F, M, "Tumor") for on in (F, M)}
    assert set(found.index) == blocks | {f"deplete {M}", "deplete Tumor"}
    assert found["effect"].abs().is_monotonic_decreasing
    assert found.index[found["supported"]][0] in (f"block {M} → {F}", f"deplete {M}")
    assert not found.loc[f"block {F} → {F}", "supported"]
    pd.testing.assert_frame_equal(effects(fitted, n_jobs=2), found, check_exact=True)


def test_in_space_the_effect_follows_the_ode(fitted):
    small = fitted[fitted.obs["patient"].cat.codes < 10].copy()
    td.tl.fit(small, [F, M], patient_key="patient", degree=1)
    changes = {"drug": lambda model: model.scale(F, death=3)}
    ode, spatial = (effects(small, changes, n_steps=4, method=method).iloc[0] for method in ("ode", "spatial"))
    assert spatial["effect"] == pytest.approx(ode["effect"], rel=0.15)
    assert spatial["lower"] < ode["effect"] < spatial["upper"] < 0


@pytest.mark.parametrize(
    ("changes", "options", "error", "message"),
    [
        ([antibody], {}, TypeError, "must map names to changes"),
        ({"a": "block"}, {}, TypeError, "Give a function such as"),
        ({"a": lambda model: None}, {}, TypeError, "must return a Model"),
        ({"a": lambda model: model.hold({F: 3})}, {}, ValueError, "in which 'Fibroblast' changes"),
        ({"a": lambda model: model.hold({M: 3})}, {"method": "spatial"}, ValueError, "cells in space cannot follow"),
        ({"a": DEPLETION}, {"n_steps": 10}, ValueError, "after the last step"),
        ({1: antibody, "1": antibody}, {}, ValueError, "read the same"),
    ],
)
def test_a_bad_change_is_refused(fitted, changes, options, error, message):
    with pytest.raises(error, match=message):
        effects(fitted, changes, **options)
    assert "perturb" not in fitted.uns["osdr"]
