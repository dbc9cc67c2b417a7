"""Store every kind of result for a small synthetic cohort, in the format of the installed version.

Run `python freeze.py FOLDER` at a release, and commit the folder. `test_formats.py` opens what it wrote.
"""

import json
import sys
from functools import partial
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from scipy.special import expit

import tissuedyn as td

TYPES = ["T/NK", "Tumor"]
COMPOSITIONS = [[0, 0], [3, 20], [12, 12], [25, 4], [60, 60]]
FITS = {
    "osdr": {"cell_types": TYPES},
    "marker": {"cell_types": TYPES, "covariates": ["Stroma"], "death": "dying", "durations": (6, 9), "degree": 1},
    "paper": {
        "cell_types": TYPES,
        "use_states": False,
        "transform": None,
        "penalty": 0,
        "max_density": "global",
        "death": {"Tumor": 0.12},
    },
    "tiles": {"cell_types": TYPES, "use_states": False, "mask_obs": "few", "degree": 1},
}
ANALYSES = {
    "fixed_points": td.tl.fixed_points,
    "bifurcation": partial(td.tl.bifurcation, covariate="T/NK", values=[4, 16]),
    "bootstrap": partial(td.tl.bootstrap, n_resamples=6, n_steps=20),
    "calibration": td.tl.calibration,
    "compare": partial(td.tl.compare, groupby="response", target="Tumor", n_steps=20, n_permutations=6, n_resamples=3),
    "cross_validate": partial(td.tl.cross_validate, degrees=[1, 2], transforms=["log"]),
    "diagnose": partial(td.tl.diagnose, n_resamples=4),
    "division_map": td.tl.division_map,
    "enriched_rates": partial(td.tl.enriched_rates, groupby="response", target="Tumor", neighbor="T/NK"),
    "extremes": td.tl.extremes,
    "fates": td.tl.fates,
    "fokker_planck": td.tl.fokker_planck,
    "patient_table": partial(td.tl.patient_table, columns=["response"], n_steps=20),
    "predict_group": partial(td.tl.predict_group, groupby="response", n_repeats=1),
    "sensitivity": partial(td.tl.sensitivity, radius=[60], threshold=[1], death=[0.8], covariates=["Stroma"]),
}


def synthetic_cohort():
    """Make 32 images of about 110 cells, each type of which divides less among its own kind."""
    rng = np.random.default_rng(0)
    model = td.Model.from_functions([*TYPES, "Stroma"], lambda n: expit(2 - np.log2(1 + n)) / 2, 0.1)
    cells = td.sim.cohort(model, n_images=32, n_steps=2, size=240, initial=rng.uniform(4, 22, (32, 3)), rng=rng)
    obs = cells.obs
    positive = np.column_stack((obs.pop("dividing"), obs.pop("dying"), rng.random(len(obs)) < 0.4))
    intensities = rng.gamma(4, 0.05, positive.shape) + positive * rng.lognormal(1.5, 0.3, positive.shape)
    obs["response"] = pd.Categorical.from_codes(obs["patient"].cat.codes % 2, ["CR/PR", "PD"])
    obs["few"] = obs["patient"].cat.codes < 6
    markers = pd.DataFrame(index=["Ki67", "CASP3", "PD1"])
    return ad.AnnData(intensities.round(2), obs, markers, obsm={"spatial": cells.obsm["spatial"]})


def freeze(folder):
    adata = synthetic_cohort()
    td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type")
    td.tl.call_divisions(adata, "CASP3", cluster_key="cell_type", key_added="dying")
    td.tl.call_states(adata, "PD1", "T/NK", cluster_key="cell_type", cutoff=1)
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, state_key="state")
    td.tl.outliers(adata, n_sd=1.5)
    for key, options in FITS.items():
        td.tl.fit(adata, patient_key="patient", key_added=key, **options)
    for analysis in ANALYSES.values():
        analysis(adata)
    for key in ("marker", "paper"):
        ANALYSES["bootstrap"](adata, key=key)

    folder.mkdir()
    adata.write_h5ad(folder / "cohort.h5ad")
    td.sim.ode(adata, n_steps=4, images=["image_0", "image_1"], key="tiles").write_h5ad(folder / "forecast.h5ad")
    td.sim.tissue(adata, n_steps=1, images=["image_0"], rng=0).write_h5ad(folder / "tissue.h5ad")
    rates = {}
    for key in [*FITS, *adata.uns["osdr"]["compare"]["models"]["key"]]:
        model = td.Model.from_adata(adata, key)
        rates[key] = {name: getattr(model, name)(COMPOSITIONS).tolist() for name in ("division", "growth")}
    (folder / "rates.json").write_text(json.dumps(rates) + "\n")


if __name__ == "__main__":
    freeze(Path(sys.argv[1]))
