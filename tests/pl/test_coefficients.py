"""pl.coefficients."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection
from pl.plots import QUIET, analysed, artist, legend, logs, matrix_values, noise, notes, prepared, rows, set_tests

import tissuedyn as td


def intervals(ax):
    return np.concatenate([c.get_segments() for c in ax.collections if isinstance(c, LineCollection)])[..., 0]


def test_effects_are_the_mean_slopes_over_a_type_s_cells(fitted):
    types = ["Fibroblast", "Macrophage"]
    for transform in ("log", None):
        td.tl.fit(fitted, types, patient_key="patient", transform=transform)
        _, a, b, aa, ab, bb = fitted.uns["osdr"]["coefficients"]["estimate"][6:]
        counts = fitted.obsm["neighborhood"][types][fitted.obs["cell_type"] == "Macrophage"].to_numpy()
        (f, m), chain = (logs(counts).T, 1) if transform else (counts.T, np.log(2) * (1 + counts.T))
        expected = (chain * np.array([a + 2 * aa * f + ab * m, b + ab * f + 2 * bb * m])).mean(axis=1)
        np.testing.assert_allclose(matrix_values(td.pl.coefficients(fitted, "Macrophage"))[0], expected, atol=0.03)
    assert matrix_values(td.pl.coefficients(fitted, terms=True))[1].tolist() == [a, b, aa, ab, bb]


def test_effects_of_written_functions_and_states():
    def division(n):
        return 1 / (1 + np.exp(4 - logs(n) @ [[0.1, 0.2, 0], [0, 0, 0.3], [-0.4, 0, 0]]))

    def shares(n):
        on = 1 / (1 + np.exp(4 - 0.5 * logs(n[:, 1])))
        return np.column_stack((1 - on, on))

    model = td.Model.from_functions(["A", "B"], division, 0.02, states={"A": ["off", "on"]}, state_shares=shares)
    np.testing.assert_allclose(
        matrix_values(td.pl.coefficients(model)), [[0.1, 0, -0.4], [0.2, 0, 0], [0, 0.3, 0]], atol=1e-9
    )
    ax = td.pl.coefficients(model, rate="state")
    assert rows(ax) == ["A: on vs off"]
    np.testing.assert_allclose(matrix_values(ax), [[0, 0.5]], atol=1e-9)
    with pytest.raises(ValueError, match="no polynomial"):
        td.pl.coefficients(model, terms=True)


def test_only_the_largest_of_many_terms_are_shown():
    coefficients = np.tile(np.arange(55) / 1e4, (9, 1))
    model = td.Model.polynomial([f"type {i}" for i in range(9)], coefficients, death=0.02)
    ax = td.pl.coefficients(model, "type 0", terms=True)
    np.testing.assert_allclose(matrix_values(ax)[0], coefficients[0, 15:])
    assert ax.get_xticklabels()[-2].get_text() == "type 7 × type 8"


def test_a_marginal_p_value_among_many_is_flagged():
    adata = analysed()[analysed().obs["arm"] == "late"].copy()
    adata.obs["cell_type"] = pd.Categorical.from_codes(np.arange(adata.n_obs) % 5, list("abcde"))
    td.tl.fit(prepared(adata), degree=1)
    for pvalue, flagged in ((0.03, True), (0.001, False)):
        set_tests(adata, n_events=500, pvalue=[pvalue, 0.5, 0.6, 0.7, 0.8], heldout_gain=0.01, heldout_error=0.001)
        assert ("Hatched" in notes(td.pl.coefficients(adata, "a"))) == flagged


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
    assert "(adjusted p = " in legend(ax)[0]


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
