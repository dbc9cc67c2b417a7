"""A model's death, radius and coefficients, and its JSON file."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import tissuedyn as td

TYPES = ["Fibroblast", "Macrophage"]
COUNTS = np.array([[3.0, 20], [12, 12], [40, 2], [200, 200]])


@pytest.fixture
def marked(fitted):
    td.tl.call_divisions(fitted, "CASP3", cluster_key="cell_type", key_added="dying")
    return fitted


def test_assumed_death_is_the_share_of_dividing_cells(fitted):
    model = td.Model.from_adata(fitted)
    shares = fitted.obs.groupby("cell_type", observed=True)["dividing"].mean()[TYPES]
    assert dict(model.death) == pytest.approx(shares.to_dict())
    assert model.death.sources == dict.fromkeys(TYPES, "assumed")
    np.testing.assert_allclose(model.death(COUNTS), np.tile(shares, (4, 1)))
    assert model.radius == 80


def test_rates_follow_from_the_coefficients(marked):
    options = {"death": "dying", "durations": (2, 6), "degree": 1, "max_density": None}
    td.tl.fit(marked, TYPES, patient_key="patient", **options)
    model = td.Model.from_adata(marked)
    usual = np.array([[28, 30], [34, 24]])  # where no rate meets its cap
    terms = np.column_stack((np.ones(2), np.log2(1 + usual)))
    division, death = model.coefficients["estimate"].to_numpy().reshape(2, 2, 3)
    np.testing.assert_allclose(model.division(usual), expit(terms @ division.T))
    np.testing.assert_allclose(model.death(usual), expit(terms @ death.T) / 3)
    np.testing.assert_allclose(model.growth(COUNTS), model.division(COUNTS) - model.death(COUNTS))
    shares = marked.obs.groupby("cell_type", observed=True)["dying"].mean()[TYPES]
    assert dict(model.death) == pytest.approx((shares / 3).to_dict())


@pytest.mark.parametrize("options", [{}, {"death": "dying", "durations": (2, 6)}, {"covariates": ["Tumor"]}], ids=str)
def test_a_fitted_model_comes_back_whole(marked, options, tmp_path):
    td.tl.call_states(marked, "SMA", "Fibroblast", cluster_key="cell_type", names=("γ/δ", '"on"'))
    td.tl.neighborhoods(marked, "cell_type", library_key="image", um_per_unit=1, radius=60, state_key="state")
    td.tl.fit(marked, TYPES, patient_key="patient", **options)
    model = td.Model.from_adata(marked)
    model.save(tmp_path / "model.json")
    loaded = td.Model.load(str(tmp_path / "model.json"))
    for name in ("division", "death", "growth", "state_shares"):
        np.testing.assert_array_equal(getattr(loaded, name)(COUNTS), getattr(model, name)(COUNTS))
    for name in ("cell_types", "states", "held", "radius", "caveats", "death"):
        assert getattr(loaded, name) == getattr(model, name)
    pd.testing.assert_frame_equal(loaded.coefficients, model.coefficients)
    pd.testing.assert_frame_equal(loaded.fixed_points(), model.fixed_points())
    assert json.loads((tmp_path / "model.json").read_text())["version"] == td.__version__


@pytest.mark.parametrize("options", [{}, {"max_counts": 50, "max_division": 0.04}], ids=str)
def test_a_written_section_comes_back(options, tmp_path):
    model = td.Model.polynomial(["A", "B"], [[-3, -0.1, 0.01], [-2, 0, -0.1]], death=0.02, degree=1, **options)
    section = model.hold({"B": 7})
    section.save(tmp_path / "model.json")
    loaded = td.Model.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.growth(COUNTS[:, :1]), section.growth(COUNTS[:, :1]))
    assert (loaded.held, loaded.radius, loaded.caveats) == ({"B": 7}, None, ())


def test_a_model_of_functions_is_refused_and_the_file_stays(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("mine")
    with pytest.raises(TypeError, match="cannot be saved"):
        td.Model.from_functions(["A"], lambda n: 0.04 / (1 + n), death=0.02).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def with_fewer_coefficients(content):
    content["dynamics"]["division"]["coefficients"] = [
        row[:-1] for row in content["dynamics"]["division"]["coefficients"]
    ]
    return json.dumps(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: json.dumps(content)[:-9], "cut short"),
        (lambda content: "[1]", "holds no tissuedyn model"),
        (lambda content: json.dumps(content | {"format_version": 99}), "Upgrade"),
        (lambda content: json.dumps(content | {"evidence": {"tiles": True}}), "damaged"),
        (with_fewer_coefficients, "damaged"),
    ],
)
def test_a_damaged_file_says_so(fitted, damage, message, tmp_path):
    path = tmp_path / "model.json"
    td.Model.from_adata(fitted).save(path)
    path.write_text(damage(json.loads(path.read_text())))
    with pytest.raises(ValueError, match=message):
        td.Model.load(path)
