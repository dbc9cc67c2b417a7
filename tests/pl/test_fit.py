"""Plots of the labels, the neighbourhoods and the fitted rates."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection
from pl.plots import ACTIVE, QUIET, A, B, C, analysed, artist, legend, logs, noise, notes, prepared, rows

import tissuedyn as td


def values(ax):
    return np.asarray(ax.images[0].get_array())


def intervals(ax):
    return np.concatenate([c.get_segments() for c in ax.collections if isinstance(c, LineCollection)])[..., 0]


def test_divisions_shows_each_cutoff_and_share(fitted):
    ax, summary = td.pl.divisions(fitted), fitted.uns["dividing"]["summary"]
    assert [line.get_xdata()[0] for line in ax.lines if line.get_label() == "Cutoff"] == summary["cutoff"].tolist()
    assert artist(ax, "Noise level").get_xdata()[0] == fitted.uns["dividing"]["params"]["noise"]
    tumor = fitted.obs["cell_type"] == "Tumor"
    assert rows(ax)[2] == f"Tumor\n{fitted.obs['dividing'][tumor].mean():.1%} of {tumor.sum():,}"
    tops, edges, floor = artist(ax, "Tumor").get_data()
    heights = np.log1p(np.histogram(fitted.X[tumor, 0].astype(float), edges)[0])
    np.testing.assert_allclose((floor - tops) / (floor - tops).max(), heights / heights.max())


def test_divisions_takes_sparse_counts_and_a_type_without_signal(demo):
    demo.obs["counts"] = np.where(demo.obs["cell_type"] == "Tumor", 0, np.floor(demo.X[:, 0] / 2))
    td.tl.call_divisions(demo, "counts", cluster_key="cell_type", noise=0)
    ax = td.pl.divisions(demo)
    assert sum(line.get_label() == "Cutoff" for line in ax.lines) == 2
    assert rows(ax)[2].startswith("Tumor\n0.0%")
    with pytest.raises(ValueError, match="No cell has a type"):
        td.pl.divisions(demo[:0])


def test_neighborhoods_shows_the_mean_counts(fitted):
    means = fitted.obsm["neighborhood"].groupby(fitted.obs["cell_type"], observed=True).mean()
    np.testing.assert_allclose(values(td.pl.neighborhoods(fitted)), logs(means))
    with pytest.raises(ValueError, match="No cell has a neighbourhood"):
        td.pl.neighborhoods(fitted[:0])


def test_fixed_points_puts_findings_first_and_gives_reasons():
    ax = td.pl.fixed_points(td.datasets.circuit("exclusion"))
    assert rows(ax) == ["Stable"] * 3 + ["Semi-stable"] * 2
    assert sorted(values(ax)[:3].round(2).tolist()) == [[0, 0], [0, 6], [6, 0]]
    assert all("unsupported: no neighbourhood effect" in row for row in rows(td.pl.fixed_points(noise())))


def test_a_section_has_its_own_bootstrap_frequencies():
    ax = td.pl.fixed_points(analysed(), hold={A: 30})
    assert rows(ax)[0] == "Stable, in 100% of resamples"
    assert f"{A} 30" in notes(ax)


def test_effects_are_the_mean_slopes_over_a_type_s_cells(fitted):
    types = ["Fibroblast", "Macrophage"]
    for transform in ("log", None):
        td.tl.fit(fitted, types, patient_key="patient", transform=transform)
        _, a, b, aa, ab, bb = fitted.uns["osdr"]["coefficients"]["estimate"][6:]
        counts = fitted.obsm["neighborhood"][types][fitted.obs["cell_type"] == "Macrophage"].to_numpy()
        (f, m), chain = (logs(counts).T, 1) if transform else (counts.T, np.log(2) * (1 + counts.T))
        expected = (chain * np.array([a + 2 * aa * f + ab * m, b + ab * f + 2 * bb * m])).mean(axis=1)
        np.testing.assert_allclose(values(td.pl.coefficients(fitted, "Macrophage"))[0], expected, atol=0.03)
    assert values(td.pl.coefficients(fitted, terms=True))[1].tolist() == [a, b, aa, ab, bb]


def test_effects_of_written_functions_and_states():
    def division(n):
        return 1 / (1 + np.exp(4 - logs(n) @ [[0.1, 0.2, 0], [0, 0, 0.3], [-0.4, 0, 0]]))

    def shares(n):
        on = 1 / (1 + np.exp(4 - 0.5 * logs(n[:, 1])))
        return np.column_stack((1 - on, on))

    model = td.Model.from_functions(["A", "B"], division, 0.02, states={"A": ["off", "on"]}, state_shares=shares)
    np.testing.assert_allclose(values(td.pl.coefficients(model)), [[0.1, 0, -0.4], [0.2, 0, 0], [0, 0.3, 0]], atol=1e-9)
    ax = td.pl.coefficients(model, rate="state")
    assert rows(ax) == ["A: on vs off"]
    np.testing.assert_allclose(values(ax), [[0, 0.5]], atol=1e-9)
    with pytest.raises(ValueError, match="no polynomial"):
        td.pl.coefficients(model, terms=True)


def test_only_the_largest_of_many_terms_are_shown():
    coefficients = np.tile(np.arange(55) / 1e4, (9, 1))
    model = td.Model.polynomial([f"type {i}" for i in range(9)], coefficients, death=0.02)
    ax = td.pl.coefficients(model, "type 0", terms=True)
    np.testing.assert_allclose(values(ax)[0], coefficients[0, 15:])
    assert ax.get_xticklabels()[-2].get_text() == "type 7 × type 8"


def test_a_marginal_p_value_among_many_is_flagged():
    adata = analysed()[analysed().obs["arm"] == "late"].copy()
    adata.obs["cell_type"] = pd.Categorical.from_codes(np.arange(adata.n_obs) % 5, list("abcde"))
    td.tl.fit(prepared(adata), degree=1)
    summary = adata.uns["osdr"]["summary"]
    for pvalue, flagged in ((0.03, True), (0.001, False)):
        summary[["pvalue", "heldout_gain"]] = pvalue, 0.01
        assert ("can well be chance" in notes(td.pl.coefficients(adata))) == flagged


def test_types_without_an_effect_are_marked():
    ax = td.pl.coefficients(td.Model.from_adata(noise()))
    assert len(artist(ax, "_doubtful").get_paths()) == 2
    assert "Hatched: no neighbourhood effect" in notes(ax)


@pytest.mark.parametrize(("rate", "table"), [("death", "death_coefficients"), ("state", "state_coefficients")])
def test_intervals_are_those_of_the_bootstrap(rate, table):
    stored = analysed().uns["full"]["bootstrap"][table].query("term != '1'")
    # At degree 1 on log counts, the change per doubling is the coefficient itself.
    ax = td.pl.coefficients(analysed(), rate=rate, key="full")
    np.testing.assert_allclose(intervals(ax), stored[["lower", "upper"]], atol=1e-9)
    assert "(p = " in legend(ax)[0]


def test_many_intervals_become_stars(fitted):
    td.tl.fit(fitted, patient_key="patient", degree=3)
    td.tl.bootstrap(fitted, 5, unit="cells", n_steps=1, **QUIET)
    ax, stored = td.pl.coefficients(fitted, terms=True), fitted.uns["osdr"]["bootstrap"]["coefficients"]
    starred = stored.index[((stored["lower"] > 0) | (stored["upper"] < 0)) & (stored["term"] != "1")]
    assert (ax.collections[0].get_offsets() @ [1, 20] + 1).tolist() == starred.tolist()
    assert "intervals are too narrow" in notes(ax)


def test_coefficients_refuses_what_the_model_lacks(fitted):
    for options, error, message in [
        ({"rate": "death"}, ValueError, "Death is constant"),
        ({"rate": "state"}, ValueError, "no states"),
        ({"cell_types": "Tumor"}, KeyError, "Fibroblast"),
        ({"cell_types": []}, ValueError, "empty"),
    ]:
        with pytest.raises(error, match=message):
            td.pl.coefficients(fitted, **options)
    with pytest.raises(ValueError, match="only intercepts"):
        td.pl.coefficients(td.Model.polynomial(["A"], [[-3]], death=0.02, degree=0), terms=True)


def test_calibration_draws_the_same_bins_stored_or_not(fitted):
    before = td.pl.calibration(fitted, "Macrophage")[0]
    assert "calibration" not in fitted.uns["osdr"]
    td.tl.calibration(fitted)
    bins = fitted.uns["osdr"]["calibration"].query("cell_type == 'Macrophage'")
    for ax in (before, td.pl.calibration(fitted)[1]):
        np.testing.assert_allclose(artist(ax, "Held-out cells").get_xydata(), 100 * bins[["predicted", "observed"]])
        np.testing.assert_allclose(artist(ax, "Shuffled labels").get_ydata(), 100 * bins["shuffled"])
    with pytest.raises(ValueError, match="no death regression"):
        td.pl.calibration(fitted, rate="death")


def test_calibration_of_states_and_of_noise():
    assert [ax.get_title() for ax in td.pl.calibration(analysed(), A, rate="state")] == [f"{A}: resting", ACTIVE]
    assert "No effect shown across patients" in notes(td.pl.calibration(noise(), A)[0])


def test_division_map_shows_the_rates_where_there_are_cells(fitted):
    td.tl.division_map(fitted, bandwidth=0.7)
    rates = 100 * fitted.uns["osdr"]["division_map"]["rate"]
    ax = td.pl.division_map(fitted)[1]
    drawn = ax.collections[0].get_array()
    assert drawn.mask[0, 0]
    np.testing.assert_allclose(drawn.compressed(), rates[1].T[~drawn.mask])
    line = artist(ax, "Macrophage nullcline").get_xydata()
    growth = td.Model.from_adata(fitted).growth(2 ** line[~np.isnan(line[:, 0])] - 1)
    np.testing.assert_allclose(growth[:, 1], 0, atol=1e-4)
    swapped = td.pl.division_map(fitted, "Macrophage")[0].collections[0].get_array()
    np.testing.assert_allclose(swapped.compressed(), rates[1][~swapped.mask])


def test_division_map_of_one_type_and_of_three():
    (ax,) = td.pl.division_map(analysed(), key="single")
    mean = analysed().obs["dividing"][analysed().obs["cell_type"] == B].mean()
    assert ax.lines[1].get_ydata()[0] == pytest.approx(100 * mean)
    assert "pools over the other types" in notes(td.pl.division_map(analysed(), C, key="full")[0])
