"""Plots of the stored analyses."""

import numpy as np
import pytest
from matplotlib.colors import to_hex
from pl.plots import (
    ACTIVE,
    GROUPS,
    QUIET,
    A,
    B,
    analysed,
    artist,
    assert_nothing_is_cut_off,
    legend,
    logs,
    noise,
    notes,
    rows,
)

import tissuedyn as td


def stored(name):
    return analysed().uns["osdr"][name]


def test_bootstrap_draws_the_forecast_in_its_band():
    ax, table = td.pl.bootstrap(analysed(), ACTIVE, hours_per_step=12), stored("bootstrap")["forecast"]
    table = table[table["cell_type"] == ACTIVE]
    np.testing.assert_allclose(artist(ax, ACTIVE).get_data(), [table["time"] / 2, table["estimate"]])
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {*table["lower"], *table["upper"]}


def test_forecasts_of_noise_are_marked():
    adata = td.tl.bootstrap(noise(), 3, n_steps=5, copy=True, **QUIET)
    ax = td.pl.bootstrap(adata)
    assert artist(ax, A).get_linestyle() == ":"
    assert "No neighbourhood effect" in notes(ax)
    td.tl.patient_table(adata)
    ax = td.pl.patient_table(adata, B)[0]
    assert all("unsupported" in entry or "Does not settle" in entry for entry in legend(ax))
    assert ax.get_ylim()[1] >= 0.5


def test_extremes():
    (ax,), table = td.pl.extremes(analysed(), B), stored("extremes")["compositions"]
    most = table[(table["cell_type"] == B) & (table["end"] == "most")]
    np.testing.assert_allclose(artist(ax, "Predicted to divide most (10% of cells)").get_offsets()[:, 0], most["count"])
    assert rows(ax) == most["neighbor"].tolist()


def test_cross_validate_writes_out_a_gain_that_is_off_the_scale():
    adata = analysed().copy()
    table = adata.uns["osdr"]["cross_validate"]
    own = table[table["cell_type"] == B]
    table.loc[own.index[1], "heldout_gain"] = -0.39
    (ax,) = td.pl.cross_validate(adata, B)
    np.testing.assert_allclose(artist(ax, "Penalised").get_offsets()[:, 0], 100 * own["heldout_gain"][own["penalized"]])
    assert "◀ −39" in notes(ax)
    assert -10 < ax.get_xlim()[0] <= ax.texts[0].get_position()[0]


def test_sensitivity():
    axes, result = td.pl.sensitivity(analysed()), stored("sensitivity")
    points = result["fixed_points"].query("stability == 'stable' and supported")
    assert rows(axes[0]) == ["As fitted", "Death × 0.8"]
    np.testing.assert_allclose(artist(axes[1], "Stable").get_data(), [logs(points[B]), points["setting"] == "death"])
    gains = result["summary"]["heldout_gain"][result["summary"]["cell_type"] == B]
    np.testing.assert_allclose(artist(axes[2], B).get_offsets()[:, 0], 100 * gains)


def test_fates_groups_the_images_by_attractor():
    ax, result = td.pl.fates(analysed(), B), stored("fates")
    commonest = result["images"]["point"] == result["images"]["point"].mode()[0]
    np.testing.assert_allclose(ax.collections[1].get_offsets(), logs(result["compositions"][commonest])[:, ::-1])
    assert legend(ax)[0].endswith(f"(n = {commonest.sum()})")


def test_fates_and_flux_of_one_type():
    adata = td.tl.fates(analysed(), key="single", copy=True)
    dots = np.vstack([dots.get_offsets() for dots in td.pl.fates(adata, key="single").collections[1:]])
    expected = np.sort(logs(adata.uns["single"]["fates"]["compositions"][B]))
    np.testing.assert_allclose(dots[dots[:, 1].argsort(), 0], expected)
    td.tl.fokker_planck(adata, key="single")
    residual = td.pl.fokker_planck(adata, key="single")[2].lines[0].get_ydata()
    np.testing.assert_allclose(residual, adata.uns["single"]["fokker_planck"]["residual"])


def test_fokker_planck_puts_flux_and_residual_on_one_scale():
    _, drift, residual = (ax.collections[0] for ax in td.pl.fokker_planck(analysed()))
    np.testing.assert_allclose(residual.get_array(), stored("fokker_planck")["residual"].T)
    assert drift.get_clim() == residual.get_clim() == (-drift.norm.vmax, drift.norm.vmax)


def test_bifurcation():
    (ax,), points = td.pl.bifurcation(analysed()), stored("bifurcation")["fixed_points"]
    stable = points.query("stability == 'stable' and supported")
    np.testing.assert_allclose(artist(ax, "Stable").get_xydata(), logs(stable[["value", B]]))


def test_patient_table():
    (ax,), table = td.pl.patient_table(analysed(), B), stored("patient_table")
    table = table[table["attractor"] == table["attractor"].mode()[0]]
    density, change = table.filter(like="$").iloc[:, :2].to_numpy().T
    np.testing.assert_allclose(ax.collections[0].get_offsets().T, [logs(density), change])


def test_diagnose_writes_every_answer_by_its_figure():
    texts = [" ".join(text.get_text().split()) for text in td.pl.diagnose(analysed()).texts]
    assert [text.lower() for text in texts[::2]] == stored("diagnose")["answer"].tolist()
    assert texts[1::2] == stored("diagnose")["figure"].tolist()


def test_outliers_are_marked_and_named():
    ax, odd = td.pl.outliers(analysed()), analysed().uns["outlier"]["images"].query("outlier")
    assert len(odd)
    np.testing.assert_allclose(ax.collections[1].get_offsets(), odd[["density_z", "dividing_z"]])
    assert all(name in notes(ax) for name in odd.index)


def test_compare_shows_the_forecasts_and_both_statistics():
    forecast, null, roc, coefficients = td.pl.compare(analysed(), ["forecast", "null", "roc", "coefficients"])
    result = stored("compare")
    summary, table = result["summary"].iloc[0], result["forecast"]
    table = table[(table["group"] == GROUPS[1]) & (table["cell_type"] == ACTIVE)]
    np.testing.assert_allclose(artist(forecast, "_yes (n = 30)").get_data(), [table["time"] / 4, table["estimate"]])
    assert f"not shown to differ (p = {result['pvalue']:.2g})" in notes(forecast)
    assert artist(null, "Observed").get_xdata()[0] == summary["difference"]
    assert artist(null, "Groups permuted").get_data().values.sum() == 5
    x, y = roc.lines[0].get_data()
    assert abs(np.trapezoid(y, x)) == pytest.approx(0.5 + abs(summary["resampled_fits_auc"] - 0.5))
    assert "fits apart, not patients" in notes(roc)
    surest = result["coefficients"].sort_values(["pvalue_adjusted", "pvalue"], kind="stable")[:10]
    np.testing.assert_allclose(artist(coefficients, GROUPS[1]).get_offsets()[:, 0], surest["second"])
    assert "No coefficient is shown to differ" in notes(coefficients)
    assert_nothing_is_cut_off(forecast.figure)
    with pytest.raises(ValueError, match="kind must be"):
        td.pl.compare(analysed(), "violin")


def test_the_papers_curve_is_read_in_the_direction_of_the_difference():
    adata = analysed().copy()
    result = adata.uns["osdr"]["compare"]
    for auc, side in ((0.2, "below"), (0.8, "above")):
        result["summary"]["resampled_fits_auc"] = auc
        (ax,) = td.pl.compare(adata, "roc")
        assert ax.get_title().endswith("AUC 0.80")
        assert side in ax.get_ylabel()


def test_portraits_share_a_view_and_their_difference_is_second_less_first():
    first, second, difference = td.pl.compare(analysed(), "portraits")
    assert [first.get_title(), second.get_title()] == GROUPS
    assert first.axis() == second.axis() == difference.axis()
    drawn = difference.collections[0].get_array()
    at = 2 ** (np.array([45, 50]) / 69 * [difference.get_xlim()[1], difference.get_ylim()[1]]) - 1
    models = [td.Model.from_adata(analysed(), key) for key in stored("compare")["models"]["key"]]
    assert drawn[50, 45] == pytest.approx(100 * (models[1].growth(at) - models[0].growth(at))[0], abs=0.01)
    assert drawn.mask[0, 0]
    assert_nothing_is_cut_off(first.figure)
    assert td.pl.compare(analysed(), "portraits", hold={A: 30})[2].get_ylabel().endswith(f"{B} (% per step)")


def test_enriched_rates_has_a_panel_per_stratum_in_scanpy_s_colours():
    adata = analysed().copy()
    adata.uns["response_colors"] = ["#123456", "#654321"]
    early, late = td.pl.enriched_rates(adata)
    assert early.get_title().startswith("$early$")
    assert early.get_xlim() == late.get_xlim()
    rates = stored("enriched_rates")["rates"].query("stratum == 'late' and group == '_yes'")
    bars, dots = late.collections[2:]
    np.testing.assert_allclose(dots.get_offsets()[:, 0], 100 * rates["estimate"])
    np.testing.assert_allclose(np.array(bars.get_segments())[..., 0], 100 * rates[["lower", "upper"]])
    assert to_hex(dots.get_facecolor()[0]) == "#654321"


def test_predict_group():
    (aucs, scores), result = td.pl.predict_group(analysed()), stored("predict_group")
    np.testing.assert_allclose(aucs.collections[1].get_offsets()[:, 0], result["summary"]["auc"])
    assert ("not shown to beat chance" in notes(aucs)) == (result["summary"]["lower"][0] <= 0.5)
    responders = result["scores"]["dynamics"][result["scores"]["group"] == GROUPS[1]]
    np.testing.assert_allclose(artist(scores, GROUPS[1]).get_offsets()[:, 0], responders)
