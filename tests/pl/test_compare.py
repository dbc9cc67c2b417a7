"""pl.compare."""

import numpy as np
import pytest
from pl.plots import ACTIVE, GROUPS, A, B, analysed, artist, assert_nothing_is_cut_off, legend, notes, stored

import tissuedyn as td


def test_compare_shows_the_forecasts_and_both_statistics():
    forecast, null, roc, coefficients = td.pl.compare(analysed(), ["forecast", "null", "roc", "coefficients"])
    result = stored("compare")
    summary, table = result["summary"].iloc[0], result["forecast"]
    table = table[(table["group"] == GROUPS[1]) & (table["cell_type"] == ACTIVE)]
    np.testing.assert_allclose(artist(forecast, "_yes (n = 30)").get_data(), [table["time"] / 4, table["estimate"]])
    assert f"not shown to differ (p = {result['pvalue']:.2g})" in notes(forecast)
    assert artist(null, "Observed").get_xdata()[0] == summary["statistic"]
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


def test_all_types_by_group_and_by_type_are_the_stored_forecasts():
    table = stored("compare")["forecast"].set_index(["group", "cell_type"]).sort_index(kind="stable")["estimate"]
    by_group = td.pl.compare(analysed(), "types")
    assert by_group[0].get_ylim() == by_group[1].get_ylim()
    for ax, group in zip(by_group, GROUPS, strict=True):
        np.testing.assert_allclose(artist(ax, A).get_ydata(), table[group, A])
    _, second = td.pl.compare(analysed(), "forecast", cell_types="all")
    np.testing.assert_allclose(artist(second, "_yes (n = 30)").get_ydata(), table[GROUPS[1], B])
    lines = np.array([line.get_ydata() for line in second.lines if line.get_label() == "_branch"])
    for own in np.split(lines, 2):
        np.testing.assert_allclose(own[:, 0], lines[: len(own), 0])  # the same images under each model
        assert np.nanmin(own[:, -1]) < 1 < 25 < np.nanmax(own[:, -1])  # cold and hot ones
    assert "the images end apart" in notes(second)


def test_three_groups_get_a_panel_for_each_pair():
    adata = analysed().copy()
    adata.obs["three"] = adata.obs["patient"].cat.codes % 3
    td.tl.compare(adata, "three", target=A, n_steps=9, n_permutations=5, n_resamples=2)
    forecast, *pairs = td.pl.compare(adata, ["forecast", "interactions"])
    assert legend(forecast)[:3] == [f"{group} (n = 20)" for group in range(3)]
    assert [legend(ax) for ax in pairs] == [["0", "1"], ["0", "2"], ["1", "2"]]
    last = adata.uns["osdr"]["compare"]["interactions"].query("first_group == '1'").sort_values("pvalue", kind="stable")
    np.testing.assert_allclose(artist(pairs[2], "2").get_offsets()[:, 0], last["second"][:10])
    assert td.pl.compare(adata, "portraits")[-1].get_title() == "2 minus 0"


def test_the_papers_curve_is_read_in_the_direction_of_the_difference():
    adata = analysed().copy()
    result = adata.uns["osdr"]["compare"]
    for auc, side in ((0.2, "below"), (0.8, "above")):
        result["contrasts"]["resampled_fits_auc"] = auc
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
