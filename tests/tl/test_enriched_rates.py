"""tl.enriched_rates."""

import numpy as np
import pytest

import tissuedyn as td


def test_enriched_rates_are_plain_shares(trial):
    td.tl.enriched_rates(trial, "response", target="Tumor", neighbor="Macrophage")
    tumor = trial[trial.obs["cell_type"] == "Tumor"]
    macrophages = tumor.obsm["neighborhood"]["Macrophage"]
    expected = tumor.obs[macrophages >= macrophages.quantile(0.9)].groupby("response", observed=True)["dividing"].mean()
    result = trial.uns["osdr"]["enriched_rates"]
    richest = result["rates"][:2]
    np.testing.assert_allclose(richest["estimate"], expected)
    assert ((richest["lower"] < richest["estimate"]) & (richest["estimate"] < richest["upper"])).all()
    assert result["summary"]["difference"][0] == pytest.approx(expected.diff().iloc[1])
