"""tl.interactions against statsmodels and scipy, and where it must refuse."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from planted_effects import A, B, C, count, pairs_of, planted, retyped
from scipy import stats
from small_cohorts import assert_same

import tissuedyn as td

FIGURES = ["effect", "lower", "upper", "pvalue"]


@pytest.fixture
def cells():
    return planted()


def reference(cells, keep, more=()):
    """Fit the first type with a dummy for each image."""
    own = cells[keep & (cells.obs["cell_type"] == A)]
    own = own[own.obs.groupby("image", observed=True)["dividing"].transform("nunique") == 2]
    logs = np.log2(1 + td.get.neighborhoods(cells).loc[own.obs_names])
    columns = pd.concat([logs, own.obs[list(more)], pd.get_dummies(own.obs["image"], dtype=float)], axis=1)
    return sm.Logit(own.obs["dividing"].astype(float), columns).fit(disp=False)


def test_effects_and_errors_are_those_of_refits_without_each_patient(cells):
    found, types = pairs_of(cells).loc[A], sorted([A, B, C])
    whole = reference(cells, True)
    np.testing.assert_allclose(found["effect"], whole.params[types], atol=1e-4)
    without = np.array([reference(cells, cells.obs["patient"] != str(i)).params[types] for i in range(10)])
    errors = np.sqrt(0.9 * np.square(without - whole.params[types].to_numpy()).sum(axis=0))
    margins = np.maximum(stats.t.ppf(0.975, found["df"]) * errors, stats.norm.ppf(0.975) * 0.7 * whole.bse[types])
    np.testing.assert_allclose(found["upper"] - found["effect"], margins, rtol=0.02)
    by_patients = stats.t.sf(found["effect"].abs() / errors, found["df"]) * 2
    by_cells = stats.norm.sf(whole.tvalues[types].abs() / 0.7) * 2
    np.testing.assert_allclose(np.log(found["pvalue"]), np.log(np.maximum(by_patients, by_cells)), rtol=0.03)


def test_the_degrees_of_freedom_are_satterthwaites_for_unequal_patients(cells):
    patient = cells.obs["patient"].astype(int)
    keep = np.arange(cells.n_obs) % 10 >= patient
    whole = reference(cells, keep)
    columns = whole.model.exog * np.sqrt(whole.predict() * (1 - whole.predict()))[:, None]
    of_rows = patient[whole.model.data.row_labels].to_numpy()
    # Each patient's deviation, as weights on the cells' standardised residuals.
    weights = np.array([np.linalg.pinv(columns * (of_rows != i)[:, None])[0] for i in range(10)])
    spectrum = np.linalg.svd(weights - np.linalg.pinv(columns)[0], compute_uv=False) ** 2
    found = pairs_of(cells, mask_obs=keep).loc[(A, B), "df"]
    assert found == pytest.approx(spectrum.sum() ** 2 / np.square(spectrum).sum(), rel=1e-3)
    assert found < 7


def test_only_the_planted_pair_passes_and_the_qvalues_are_scipys(cells):
    found = pairs_of(retyped(cells, np.arange(cells.n_obs) % 1000 == 0, "rare"))
    tested = found[found["reason"] == ""]
    assert 0 < len(tested) < len(found) == 16
    np.testing.assert_allclose(tested["qvalue"], stats.false_discovery_control(tested["pvalue"]))
    assert found.index[found["significant"]].tolist() == [(A, B)]
    assert found.loc[(A, B), "lower"] < 1 < found.loc[(A, B), "upper"]


@pytest.mark.parametrize("radii", [None, [40, 80]])
def test_an_interval_ends_at_zero_at_the_level_of_its_pvalue(cells, radii):
    pvalues = pairs_of(cells, radii=radii)["pvalue"]
    pair = pvalues[pvalues > 0.01].idxmin()
    ends = pairs_of(cells, radii=radii, level=1 - pvalues[pair]).loc[pair, ["lower", "upper"]]
    assert ends.abs().min() == pytest.approx(0, abs=1e-8)


def test_adjust_and_mask_are_those_of_statsmodels(cells):
    cells.obs["grade"] = np.round(td.get.neighborhoods(cells)[B] / 10)
    keep = np.arange(cells.n_obs) % 4 > 0
    found = pairs_of(cells, adjust="grade", mask_obs=keep)
    assert found.loc[(A, B), "effect"] == pytest.approx(reference(cells, keep, ["grade"]).params[B], abs=1e-3)


def test_types_that_are_not_reported_are_still_held_fixed(cells):
    whole, some = pairs_of(cells), pairs_of(cells, [A, C])
    assert len(some) == 4
    pd.testing.assert_frame_equal(some[FIGURES], whole.loc[some.index, FIGURES])
    alone = pairs_of(cells[cells.obs["cell_type"] == A].copy())
    np.testing.assert_allclose(alone[FIGURES], whole.loc[[A], FIGURES], rtol=1e-6)


def test_neither_threads_nor_the_order_of_cells_matter(cells):
    expected = pairs_of(cells, n_jobs=1)
    pd.testing.assert_frame_equal(pairs_of(cells, n_jobs=2), expected, check_exact=True)
    pd.testing.assert_frame_equal(pairs_of(cells[::-1].copy()), expected)


def test_states_take_their_types_place(cells):
    cells.obs["state"] = pd.Series(np.resize(["on", "off"], cells.n_obs), cells.obs_names)[cells.obs["cell_type"] == A]
    plain = pairs_of(cells)
    count(cells, state_key="state")
    assert pairs_of(cells, [A, B]).index.levels[0].tolist() == [B, f"{A}: off", f"{A}: on"]
    assert td.get.interactions(cells, "types")["cell_type"].tolist() == [A, B]
    assert len(pairs_of(cells, f"{A}: on")) == 1
    pd.testing.assert_frame_equal(pairs_of(cells, use_states=False), plain)


def test_many_types_give_statsmodels_effects():
    cells = planted(types=(A, B, *(f"type {i}" for i in range(48))), n_patients=30, n_images=3)
    assert pairs_of(cells, [A, B]).loc[(A, B), "effect"] == pytest.approx(reference(cells, True).params[B], abs=2e-3)


def test_a_few_patients_are_the_unit_and_tiles_only_a_last_resort():
    few = pairs_of(planted(4, 4))
    assert (few["n_patients"] == 4).all()
    assert few["df"].between(2, 3).all()
    assert set(few["caveats"]) == {"only 4 patients"}
    two = planted(2, 8)
    tiled = pairs_of(two)
    assert tiled.loc[(A, B), "significant"]
    assert set(tiled["caveats"]) == {"tiles stand in for patients"}
    assert pairs_of(two, radii=[80, 160])["n_patients"].max() == 16 < tiled["n_patients"].min()


def test_a_pair_that_cannot_be_trusted_says_why(cells):
    position, patient = np.arange(cells.n_obs), cells.obs["patient"].astype(int).to_numpy()
    is_other = (cells.obs["cell_type"] != A).to_numpy()
    retyped(cells, is_other & (patient < 2) & (position % 5 == 0), "in two")
    retyped(cells, is_other & (patient == 2) & (cells.obsm["spatial"][:, 0] < 200), "mostly in one")
    retyped(cells, np.isin(position, [3_000, 4_000]), "mostly in one")
    retyped(cells, np.isin(position, range(5_000, 10_000, 500)), "blocks")
    count(cells, radius=50)
    cells.obs["dividing"] &= td.get.neighborhoods(cells)["blocks"] == 0
    found = pairs_of(cells)
    assert found.loc[(A, "in two"), "reason"] == "too few patients carry the pair"
    assert found.loc[(A, "mostly in one"), "reason"] == "one patient carries nearly all of it"
    assert found.loc[(A, "blocks"), "reason"] == "the data put no bound on it"
    assert set(found.loc["blocks", "reason"]) == {"too few divisions"}
    assert set(found.loc["in two", "reason"]) == {"too few patients carry the pair"}
    assert found.loc[found["reason"] != "", [*FIGURES, "qvalue"]].isna().all(axis=None)
    assert found.loc[(A, B), "reason"] == ""
    assert pairs_of(count(cells, radius=15)).loc[(A, "blocks"), "reason"] == "the neighbour is too rare"


@pytest.mark.parametrize("fault", ["none divide", "masked out", "counts decide"])
def test_labels_without_information_are_not_tested(cells, fault):
    options = {"mask_obs": cells.obs["cell_type"] != A} if fault == "masked out" else {}
    if fault != "masked out":
        cells.obs["dividing"] = (td.get.neighborhoods(cells)[B] > 24) & (fault == "counts decide")
    assert pairs_of(cells, **options).loc[A, "pvalue"].isna().all()


@pytest.mark.parametrize(("radius", "reach"), [(20, "20 um or less"), (40, "40 um")])
def test_the_radius_of_an_effect_is_found_and_paid_for(radius, reach):
    cells = planted(radius=radius)
    found = pairs_of(cells, radii=[80, 20, 40])
    assert found.loc[(A, B), ["radius", "range"]].tolist() == [radius, reach]
    assert set(found.drop((A, B))["range"]) == {"no effect shown"}
    by_radius = td.get.interactions(cells, "radii")
    assert by_radius["radius"].tolist() == [20, 40, 80] * 9
    assert by_radius.query("best")["pvalue"].tolist() == td.get.interactions(cells)["pvalue"].tolist()
    known = pairs_of(cells, radii=[radius])
    pd.testing.assert_frame_equal(known, pairs_of(count(cells, radius=radius)))
    assert np.ptp(found.loc[(A, B), ["lower", "upper"]]) > np.ptp(known.loc[(A, B), ["lower", "upper"]])


def test_radii_that_fit_alike_leave_the_range_open(cells):
    assert pairs_of(cells, radii=[79.9, 80.1]).loc[(A, B), "range"] == "not determined"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cell_types": ["T"]}, "not among the cell types"),
        ({"cell_types": []}, "cell_types is empty"),
        ({"radii": []}, "radii is empty"),
        ({"radii": [20, -1]}, "Each of radii must be"),
        ({"radii": "auto"}, "Each of radii must be"),
        ({"radii": range(10, 30)}, "Give fewer"),
        ({"radii": [40, 250]}, "no cell has a neighbourhood"),
        ({"radii": [40, 300]}, "can hold a whole image"),
        ({"level": 95}, "level must be"),
        ({"division_key": "Ki67"}, "Run tl.call_divisions first"),
        ({"neighborhood_key": "other"}, "no result of tl.neighborhoods"),
        ({"key_added": "neighborhood"}, "already holds something else"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(options, message):
    cells = count(planted(8, 1), edge="exclude")
    before = cells.copy()
    with pytest.raises((KeyError, ValueError), match=message):
        pairs_of(cells, **options)
    assert_same(cells, before)


def test_other_radii_need_the_whole_images(cells):
    with pytest.raises(ValueError, match="another radius would miss neighbours"):
        pairs_of(cells[::2].copy(), radii=[40, 80])


def test_the_melanomas_tumour_divides_more_among_tumour(melanoma):
    td.tl.call_divisions(melanoma, "MKI67", cluster_key="cell_type", noise=2.5)
    found = pairs_of(count(melanoma), "Tumor").iloc[0]
    assert found["effect"] == pytest.approx(0.27, abs=0.01)
    assert found["pvalue"] < 0.01
    assert "division labels bleed" in found["caveats"]


def test_adjusting_for_what_images_already_hold_changes_nothing(cells):
    cells.obs["dividing"] &= np.arange(cells.n_obs) % 15 == 0  # too few for a column per image
    plain = pairs_of(cells)
    assert plain["pvalue"].notna().all()
    cells.obs["slide"] = cells.obs["image"]
    pd.testing.assert_frame_equal(pairs_of(cells, adjust="slide")[FIGURES], plain[FIGURES])
