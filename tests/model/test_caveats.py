"""A model's caveats reach every plot, table and simulation that is made from it."""

import numpy as np
import pytest
from analyses import ANALYSES, FIRST, SECOND, awkward_cohort, fit
from matplotlib.text import Text

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]
STEADY = "Assumes a steady state"
NO_EFFECT = "No neighbourhood effect shown"
REST_ON_DEATH = {"bifurcation", "bootstrap", "compare", "diagnose", "fates", "fixed_points", "fokker_planck"}
REST_ON_DEATH |= {"backtest", "patient_table", "sensitivity"}
ON_RATES = {*REST_ON_DEATH, "calibration", "cross_validate", "division_map", "extremes"}


def written_on(drawn):
    figure = drawn._fig if hasattr(drawn, "to_jshtml") else np.ravel(drawn)[0].figure
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


@pytest.fixture(scope="module")
def noise(_demo):
    """Every analysis, of divisions that ignore the neighbourhood."""
    adata = awkward_cohort(_demo)
    rng = np.random.default_rng(0)
    while (td.get.summary(fit(adata))["pvalue"] < 0.05).any():  # one shuffle in ten still passes a test by chance
        adata.X[:, 0] = rng.permutation(adata.X[:, 0])
    for analysis in ANALYSES.values():
        analysis(adata)
    return adata


@pytest.mark.parametrize("name", sorted(ON_RATES))
def test_each_analysis_carries_them_in_its_plot_and_its_table(noise, name):
    plot = written_on(getattr(td.pl, name)(noise))
    table = getattr(td.get, name)(noise, **({"table": "forecast"} if name == "bootstrap" else {}))
    if name == "sensitivity":  # each row is a refit, which can pass its own test by chance
        table = table[table["pvalue"] > 0.05]
    assert NO_EFFECT in plot or "No effect shown" in plot
    assert table["caveats"].str.contains("no effect shown").all()
    assert NO_EFFECT in " ".join(table.attrs["caveats"])
    if name in REST_ON_DEATH:
        assert STEADY in plot
        assert table["caveats"].str.contains("steady state").all()


@pytest.mark.parametrize("kind", ["forecast", "types", "roc", "portraits"])
def test_each_kind_of_comparison_says_what_it_assumes(noise, kind):
    assert STEADY in written_on(td.pl.compare(noise, kind))


@pytest.mark.parametrize("kind", ["null", "interactions", "coefficients"])
def test_the_test_of_the_rules_needs_no_death(noise, kind):
    assert "needs no assumption about death" in written_on(td.pl.compare(noise, kind))


@pytest.mark.parametrize("plot", [td.pl.phase_portrait, td.pl.fixed_points, td.pl.coefficients])
def test_a_model_is_drawn_with_the_notes_of_its_data(noise, plot, tmp_path):
    adata = fit(noise.copy())  # without a bootstrap, which a model does not carry
    td.Model.from_adata(adata).save(tmp_path / "model.json")
    assert written_on(plot(td.Model.load(tmp_path / "model.json"))) == written_on(plot(adata))


def test_simulations_pass_them_on(noise):
    model = td.Model.from_adata(noise)
    options = {"n_steps": 2, "initial": [5, 5]}
    forecast, cells = td.sim.ode(model, **options), td.sim.tissue(model, **options, size=300, rng=0)
    written = td.Model.polynomial([FIRST, SECOND], [[-3, -0.1, 0], [-3, 0, -0.1]], death=0.02, degree=1)
    animation = td.pl.animate(cells)
    animation.to_jshtml()
    for drawn in (
        td.pl.trajectories(forecast),
        td.pl.trajectories(forecast[:2], kind="path"),
        td.pl.trajectories(td.sim.population(noise, n_steps=2, rng=0)),
        td.pl.tissue(cells),
        animation,
        td.pl.phase_portrait(written, paths=forecast),
    ):
        assert all(caveat in written_on(drawn) for caveat in model.caveats)
    assert written.caveats == ()
    assert STEADY not in written_on(td.pl.phase_portrait(written))


@pytest.mark.parametrize(
    ("death", "expected"),
    [
        (None, ["Assumes a steady state: death is mean division."]),
        ({"Macrophage": 0.04}, [f"{STEADY} for Fibroblast: death is mean division.", "Death is given for Macrophage."]),
        (0.04, ["Death is given."]),
        ("dying", ["Death is fitted to a marker."]),
    ],
)
def test_each_types_kind_of_death_is_named(fitted, death, expected):
    td.tl.call_divisions(fitted, "CASP3", cluster_key="cell_type", key_added="dying")
    td.tl.fit(fitted, TYPES, patient_key="patient", death=death)
    model = td.Model.from_adata(fitted)
    assert list(model.caveats) == expected
    assert " ".join(expected) in written_on(td.pl.phase_portrait(fitted))
    assert model.fixed_points().attrs["caveats"] == expected
    assert model.coefficients.attrs["caveats"] == ["This needs no assumption about death."]


def test_a_held_types_death_is_no_assumption(fitted):
    td.tl.fit(fitted, TYPES, patient_key="patient", death={"Macrophage": 0.03})
    assert td.Model.from_adata(fitted).hold({"Fibroblast": 20}).caveats == ("Death is given.",)


def test_tiles_and_resampled_cells_are_named(fitted):
    td.tl.fit(fitted, TYPES, patient_key="response")
    td.tl.bootstrap(fitted, 3, unit="cells", n_steps=2)
    for plot in (td.pl.phase_portrait, td.pl.coefficients, td.pl.calibration, td.pl.bootstrap):
        assert "Tiles stand in for patients" in written_on(plot(fitted))
    ending = "needs no assumption about death; tiles stand in for patients; intervals ignore that patients differ"
    assert td.get.bootstrap(fitted)["caveats"].str.endswith(ending).all()


def test_a_notebook_shows_them_and_labels_as_text(fitted):
    fitted.obs["cell_type"] = fitted.obs["cell_type"].cat.rename_categories(["<b>F", "M&M", "<i>T"])
    td.tl.neighborhoods(fitted, "cell_type", library_key="image", um_per_unit=1)
    td.tl.fit(fitted, ["<b>F", "M&M"], covariates=["<i>T"], degree=1, death={"M&M": 0.03})
    html = td.Model.from_adata(fitted)._repr_html_()
    assert "steady state for &lt;b&gt;F" in html
    assert "M&amp;M" in html
    assert "<b>F" not in html
    assert "<i>" not in html
