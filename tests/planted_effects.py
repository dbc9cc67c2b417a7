"""Synthetic cohorts in which the neighbours' effects on division are known."""

import numpy as np
from scipy.special import expit
from small_cohorts import categorical, cells_at

import tissuedyn as td

A, B, C = "CD4+ T/NK", "$x^^$", "_c"


def count(cells, **options):
    td.tl.neighborhoods(cells, "cell_type", library_key="image", um_per_unit=1, **options)
    return cells


def planted(n_patients=10, n_images=2, *, types=(A, B, C), radius=80, effect=1.0, seed=0):
    """Images of 500 cells, in which the second type helps the first within `radius`, and patients differ."""
    rng = np.random.default_rng(seed)
    image = np.repeat(np.arange(n_patients * n_images), 500)
    cells = cells_at(
        rng.uniform(0, 400, (len(image), 2)),
        cell_type=categorical(rng.choice(types, len(image))),
        image=categorical(image.astype(str)),
        patient=categorical((image // n_images).astype(str)),
    )
    helpers = np.log2(1 + count(cells, radius=radius).obsm["neighborhood"].iloc[:, sorted(types).index(types[1])])
    helped = (cells.obs["cell_type"] == types[0]) * (helpers - helpers.mean())
    logits = -1.5 + rng.normal(0, 0.3, n_patients)[image // n_images] + effect * helped.to_numpy()
    cells.obs["dividing"] = rng.random(len(image)) < expit(logits)
    return count(cells)


def pairs_of(cells, *args, **options):
    td.tl.interactions(cells, *args, **{"patient_key": "patient", "progress": False, **options})
    return td.get.interactions(cells).set_index(["cell_type", "neighbor"]).sort_index()


def retyped(cells, which, name):
    """Give some cells a new type, and count again."""
    cells.obs["cell_type"] = categorical(np.where(which, name, cells.obs["cell_type"].astype(str)))
    return count(cells)
