"""What holds for all analyses of a fit."""

import numpy as np
import pytest

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]


@pytest.mark.parametrize(
    "analysis", [td.tl.bootstrap, td.tl.sensitivity, td.tl.cross_validate, td.tl.division_map, td.tl.diagnose]
)
@pytest.mark.parametrize("change", ["labels", "subset", "radius"])
def test_a_stale_fit_is_refused(fitted, analysis, change):
    if change == "labels":
        fitted.obs["dividing"] = np.roll(fitted.obs["dividing"], 1)
    elif change == "subset":
        fitted = fitted[::2].copy()
    else:
        td.tl.neighborhoods(fitted, "cell_type", library_key="image", um_per_unit=1, radius=60)
    with pytest.raises(ValueError, match=r"Run tl\.fit again"):
        analysis(fitted)


def test_every_analysis_works_with_states_and_a_death_marker(fitted):
    td.tl.call_states(fitted, "SMA", "Fibroblast", cluster_key="cell_type")
    td.tl.call_divisions(fitted, "CASP3", cluster_key="cell_type", key_added="dying")
    td.tl.neighborhoods(fitted, "cell_type", library_key="image", um_per_unit=1, state_key="state")
    td.tl.fit(fitted, TYPES, patient_key="patient", death="dying", durations=(1, 1.1))
    td.tl.bootstrap(fitted, 10, n_steps=100)
    td.tl.sensitivity(fitted, radius=60, covariates="Tumor")
    td.tl.cross_validate(fitted, degrees=[1])
    td.tl.diagnose(fitted, n_resamples=5)
    for analysis in (td.tl.calibration, td.tl.division_map, td.tl.extremes, td.tl.fates, td.tl.fokker_planck):
        analysis(fitted)
    result = fitted.uns["osdr"]
    shares = result["calibration"].query("rate == 'state'")
    assert shares["cell_type"].nunique() == 2
    assert np.abs(shares["predicted"] - shares["observed"]).max() < 0.04
    assert result["calibration"].query("rate == 'death'")["predicted"].mean() == pytest.approx(0.04, rel=0.15)
    assert "Fibroblast: SMA+" in result["bootstrap"]["forecast"]["cell_type"].tolist()
    assert len(result["bootstrap"]["state_coefficients"]) == 6
    assert len(result["diagnose"]) == 18
