"""tl.sensitivity."""

import numpy as np
import pytest

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]


def test_sensitivity_equals_separate_runs(fitted):
    td.tl.sensitivity(fitted)
    summary, points = (fitted.uns["osdr"]["sensitivity"][name] for name in ("summary", "fixed_points"))
    assert summary["setting"].unique().tolist() == ["fit", "radius", "threshold", "death", "covariates"]

    def check(setting, value, adata, scale=1, **options):
        td.tl.fit(adata, TYPES, patient_key="patient", **options)
        own = f"setting == '{setting}' and value == '{value}'"
        np.testing.assert_allclose(summary.query(own)["heldout_gain"], adata.uns["osdr"]["summary"]["heldout_gain"])
        np.testing.assert_allclose(
            points.query(own)[TYPES], td.Model.from_adata(adata).fixed_points()[TYPES] * scale, rtol=1e-5
        )

    check(
        "radius",
        40,
        td.tl.neighborhoods(fitted, "cell_type", library_key="image", um_per_unit=1, radius=40, copy=True),
        4,
    )
    check("threshold", 1, td.tl.call_divisions(fitted, "Ki67", cluster_key="cell_type", threshold=1, copy=True))
    check("death", 0.8, fitted.copy(), death=0.8 * fitted.uns["osdr"]["summary"]["death"])
    check("covariates", "Tumor", fitted.copy(), covariates=["Tumor"])


def test_sensitivity_refuses_what_it_cannot_do(fitted):
    fitted.obs["divides"] = fitted.obs["dividing"]
    with pytest.raises(ValueError, match="subgroup 'False' no fitted cell divides"):
        td.tl.sensitivity(fitted, groupby="divides")
    thinned = fitted[::2].copy()
    td.tl.fit(thinned, TYPES, division_key="divides")
    with pytest.raises(ValueError, match="would miss neighbours"):
        td.tl.sensitivity(thinned, radius=[40])
    td.tl.sensitivity(thinned)
    assert thinned.uns["osdr"]["sensitivity"]["summary"]["setting"].unique().tolist() == ["fit", "death", "covariates"]
