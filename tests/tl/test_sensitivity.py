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


def test_each_refit_has_its_own_caveats(fitted):
    fitted.obs["part"] = np.where(fitted.obs["patient"].cat.codes < 4, "few", "rest")
    td.tl.sensitivity(fitted, groupby="part")
    for table in ("summary", "fixed_points"):
        rows = td.get.sensitivity(fitted, table)
        # Four patients allow no p-value below an eighth.
        np.testing.assert_array_equal(rows["caveats"].str.contains("no effect shown"), rows["value"] == "few")


def test_no_threshold_undoes_the_users_edits(fitted):
    fitted.obs["dividing"] &= fitted.obs["image"] != "image_0"
    td.tl.fit(fitted, ["Macrophage"], degree=1)
    with pytest.raises(ValueError, match="was edited"):
        td.tl.sensitivity(fitted, threshold=[1])
    td.tl.sensitivity(fitted)
    assert "threshold" not in set(td.get.sensitivity(fitted)["setting"])
