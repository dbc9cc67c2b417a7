"""The background, for each kind of stain and any share of positive cells."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from planted_markers import f1, otsu, table_of
from scipy.stats import median_abs_deviation

import tissuedyn as td
from tissuedyn._core.labels.background import background_of

STAINS = {  # the background, and a signal that lies clear of it
    "intensity": lambda rng, n: (rng.gamma(4, 0.05, n), rng.lognormal(1.5, 0.3, n)),
    "offset": lambda rng, n: (rng.normal(500, 60, n), rng.normal(3000, 500, n)),
    "optical density": lambda rng, n: (rng.normal(0, 0.015, n), rng.normal(1.3, 0.3, n)),
    "zeros": lambda rng, n: (np.zeros(n), rng.lognormal(0, 0.35, n)),
    "zeros and a background": lambda rng, n: (rng.gamma(2, 0.1, n) * (rng.random(n) > 0.4), rng.lognormal(2, 0.3, n)),
    "whole numbers": lambda rng, n: (rng.poisson(3, n), rng.poisson(40, n)),
}


def call(values):
    return td.tl.call_divisions(table_of(values), "Ki67", cluster_key=None, copy=True).obs["dividing"].to_numpy()


@pytest.mark.parametrize("stain", STAINS)
def test_from_rare_to_most_cells_positive(stain):
    rng = np.random.default_rng(0)
    background, signal = STAINS[stain](rng, 20_000)
    for share in (0.002, 0.02, 0.2, 0.35, 0.5, 0.65, 0.8):
        truth = rng.random(len(signal)) < share
        assert f1(call(np.where(truth, signal, background)), truth) > 0.95, share


@pytest.mark.parametrize("seed", range(5))
def test_a_pure_background_ends_five_robust_deviations_above_its_median(seed):
    values = np.random.default_rng(seed).normal(3, 2, 5_001)
    expected = np.median(values) + 5 * median_abs_deviation(values, scale="normal")
    assert background_of(values).noise == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("stain", ["intensity", "optical density"])
def test_the_labels_survive_any_offset_and_scale(stain):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(5_000) < 0.1, *STAINS[stain](rng, 5_000)[::-1])
    np.testing.assert_array_equal(call(1e3 * values - 77), call(values))


def test_no_cliff_as_zeros_replace_the_background():
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.03
    values = np.where(truth, rng.lognormal(1.5, 0.45, len(truth)), rng.exponential(0.1, len(truth)))
    draw = rng.random(len(truth))
    for zeros in np.linspace(0, 1, 26):
        assert f1(call(values * (truth | (draw >= zeros))), truth) > 0.95, zeros


@pytest.mark.parametrize("n_cells", [300, 20_000])
def test_a_background_that_is_densest_at_its_floor_is_taken_whole(n_cells):
    rng = np.random.default_rng(0)
    for shape in (0.5, 0.7, 1):
        for floor in (0, 1):  # means over the non-zero pixels pile up at 1, with a few zeros below
            values = rng.gamma(shape, 1, n_cells)
            if floor:
                values = rng.choice([0, 1], n_cells, p=[0.05, 0.95]) * (1 + values * (rng.random(n_cells) < 0.7))
            assert np.mean(values > background_of(values).noise) < 0.15


def test_few_patients_of_a_zero_inflated_cohort_keep_their_divisions():
    """A synthetic stand-in for 39 patients imaged by MIBI, with 90% zeros and a signal that reaches down to zero."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(39), 2_000)
    has_signal = rng.random(len(patient)) < rng.beta(1.5, 13, 39)[patient]
    values = has_signal * rng.gamma(0.8, 0.15 * rng.lognormal(0, 0.3, 39)[patient])
    whole = call(values)
    for _ in range(30):
        own = np.isin(patient, rng.choice(39, 8, replace=False))
        assert f1(call(values[own]), whole[own]) > 0.8


def test_signal_in_most_cells_with_no_gap_above_zero_is_said_to_be_in_doubt():
    rng = np.random.default_rng(0)
    values = rng.exponential(1, 5_000) * (rng.random(5_000) < 0.75)
    with pytest.warns(UserWarning, match="only the zeros count as background.*noise="):
        assert call(values).mean() == pytest.approx(0.75 * np.exp(-0.5), rel=0.1)


def test_melanoma_with_half_of_its_cells_above_the_background(melanoma):
    rng, values = np.random.default_rng(0), melanoma[:, "MKI67"].X.ravel()
    resampled = np.concatenate([rng.choice(part, 20_000) for part in (values[values <= 2.5], values[values > 2.5])])
    assert call(resampled).mean() == pytest.approx(0.29, abs=0.04)


def test_each_dab_slide_is_split_near_its_valley(data_folder):
    for _, values in pd.read_csv(data_folder / "markers/ki67_dab.csv.gz").dropna().groupby("slide")["dab_mean"]:
        assert f1(call(values), values > otsu(values.to_numpy())) > 0.85


@pytest.mark.filterwarnings("ignore::anndata.OldFormatWarning")
def test_scimaps_raw_values_are_used(data_folder):
    adata = ad.read_h5ad(data_folder / "containers/scimap.h5ad")
    td.tl.call_divisions(adata, "KI67", cluster_key=None)
    np.testing.assert_array_equal(adata.obs["dividing"], call(adata.raw[:, "KI67"].X.ravel()))
    assert f1(adata.obs["dividing"], adata[:, "KI67"].X.ravel() > 0.5) > 0.7  # scimap's own gate lies at 0.5
