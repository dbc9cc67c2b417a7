"""Every analysis of a fit, at its smallest, on a cohort with labels that no writer takes as they are."""

from functools import partial

import numpy as np

import tissuedyn as td

FIRST, SECOND = "CD4+ T/NK", "$γδ_$"

ANALYSES = {
    "fixed_points": td.tl.fixed_points,
    "backtest": partial(td.tl.backtest, time_key="day", time_per_step=0.25),
    "bifurcation": partial(td.tl.bifurcation, covariate=FIRST, values=[4, 16]),
    "bootstrap": partial(td.tl.bootstrap, n_resamples=6, n_steps=20),
    "calibration": td.tl.calibration,
    "compare": partial(td.tl.compare, groupby="response", target=SECOND, n_steps=20, n_permutations=6, n_resamples=3),
    "cross_validate": partial(td.tl.cross_validate, degrees=[1, 2], transforms=[None]),
    "diagnose": partial(td.tl.diagnose, n_resamples=2),
    "division_map": td.tl.division_map,
    "enriched_rates": partial(td.tl.enriched_rates, groupby="response", target=FIRST, neighbor=SECOND),
    "extremes": td.tl.extremes,
    "fates": td.tl.fates,
    "fokker_planck": td.tl.fokker_planck,
    "interactions": partial(td.tl.interactions, patient_key="patient"),
    "outliers": partial(td.tl.outliers, n_sd=3),
    "patient_table": partial(td.tl.patient_table, columns=["response"], n_steps=20),
    "perturb": partial(
        td.tl.perturb, changes={"anti-$x$/y": td.sim.Intervention(FIRST, add=1)}, target=SECOND, n_steps=20
    ),
    "predict_group": partial(td.tl.predict_group, groupby="response", n_repeats=1),
    "sensitivity": partial(td.tl.sensitivity, radius=[60], threshold=[1]),
}


def awkward_cohort(demo):
    """One image from each of 32 patients, taken on one of three days."""
    adata = demo[np.isin(demo.obs["image"].cat.codes, range(0, 64, 2))].copy()
    renamed = {"cell_type": {"Fibroblast": FIRST, "Macrophage": SECOND}, "response": {"Responder": "CR/PR"}}
    for key, names in renamed.items():
        adata.obs[key] = adata.obs[key].cat.rename_categories(names)
    adata.obs["day"] = adata.obs["patient"].cat.codes % 3
    return adata


def fit(data):
    td.tl.call_divisions(data, "Ki67", cluster_key="cell_type")
    td.tl.neighborhoods(data, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(data, [FIRST, SECOND], patient_key="patient")
    return data
