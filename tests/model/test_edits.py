"""Model.block and Model.scale."""

import numpy as np
import pytest

import tissuedyn as td

F, M = "Fibroblast", "Macrophage"
RNG = np.random.default_rng(0)
COUNTS = RNG.uniform(1, 40, (6, 3))


def polynomial(transform="log"):
    scale = 0.05 if transform else 0.001
    coefficients = np.column_stack((np.full(3, -3), np.random.default_rng(1).normal(0, scale, (3, 9))))
    return td.Model.polynomial(["A", "B", "C"], coefficients, death=[0.01, 0.02, 0.03], transform=transform)


def as_functions():
    model = polynomial()
    return td.Model.from_functions(model.cell_types, model.division, lambda n: model.division(n[:, ::-1]) / 2)


@pytest.mark.parametrize("model", [polynomial(), polynomial(None), as_functions()], ids=["log", "raw", "functions"])
@pytest.mark.parametrize(("neighbor", "seen"), [("A", [0, 1, 1]), ("B", [1, 0, 1])])
def test_a_blocked_type_sees_none_of_the_neighbour_but_itself(model, neighbor, seen):
    expected = model.growth(COUNTS)
    expected[:, 1] = model.growth(COUNTS * seen + [0, neighbor == "B", 0])[:, 1]
    np.testing.assert_allclose(model.block(neighbor, on="B").growth(COUNTS), expected)


@pytest.mark.parametrize("model", [polynomial(), as_functions()], ids=["polynomial", "functions"])
def test_edits_add_up_and_leave_their_source(model):
    division, death = model.division(COUNTS), model.death(COUNTS)
    edited = model.scale("B", division=2).block("A", on="C").scale("B", division=1.5, death=0.5)
    np.testing.assert_allclose(edited.division(COUNTS)[:, :2], (division * [1, 3, 1])[:, :2])
    np.testing.assert_allclose(edited.death(COUNTS)[:, :2], (death * [1, 0.5, 1])[:, :2])
    np.testing.assert_array_equal(model.division(COUNTS), division)
    assert edited.caveats == ("Edited: B division × 2, A → C blocked, B division × 1.5 and death × 0.5.",)


def test_states_are_blocked_and_scaled_one_by_one_or_as_their_type():
    model = td.Model.from_functions(
        ["A", "T"],
        lambda n: np.column_stack((0.001 * n[:, 1] + 0.002 * n[:, 2], 0 * n[:, 0] + 0.01, 0 * n[:, 0] + 0.03)),
        0,
        states={"T": ["off", "on"]},
        state_shares=lambda n: np.column_stack((1 + n[:, 0], 1 + 0 * n[:, 0])) / (2 + n[:, :1]),
    )
    at = [2, 8]  # with six T cells off, and two on
    assert model.block("T: on", on="A").division(at)[0] == pytest.approx(0.006)
    assert model.block("T", on="A").division(at)[0] == 0
    assert model.block("A", on="T").state_shares(at).tolist() == [0.5, 0.5]
    assert model.block("A", on="T: on").state_shares(at).tolist() == [0.75, 0.25]
    assert model.scale("T: on", division=0).division(at)[1] == pytest.approx(0.0075)


def test_an_edit_that_changes_nothing_keeps_every_verdict_and_interval(young):
    model = td.Model.from_adata(young)
    edited = model.scale(M)
    points, again = (own.fixed_points().drop(columns="caveats") for own in (model, edited))
    assert points.equals(again)
    assert set(model.caveats) < set(edited.caveats)


def test_a_block_is_unsupported_where_the_type_was_never_seen_without_the_neighbour(fitted):
    model = td.Model.from_adata(fitted)
    points = model.block(F, on=M).fixed_points()
    assert not points.loc[points[M] > 0, "supported"].any()
    seen, unseen = (td.sim.ode(own, initial=[31, 31], n_steps=2) for own in (model, model.block(F, on=M)))
    assert seen.obs["supported"].all()
    assert not unseen.obs["in_data"].any()


def test_a_scaled_model_is_judged_where_it_goes(fitted):
    model = td.Model.from_adata(fitted)
    near, far = (model.scale(F, death=factor) for factor in (1.1, 0.1))
    assert near.fixed_points().query("stability == 'stable'")["supported"].all()
    assert not far.fixed_points().query(f"{F} > 0")["supported"].any()
    assert near.death.lower[F] == pytest.approx(1.1 * model.death.lower[F])


def test_an_edited_model_is_saved_whole(fitted, tmp_path):
    edited = td.Model.from_adata(fitted).block(M, on=F).scale(M, death=1.1)
    edited.save(tmp_path / "model.json")
    loaded = td.Model.load(tmp_path / "model.json")
    assert loaded.fixed_points().equals(edited.fixed_points())
    assert loaded.caveats == edited.caveats
    assert not loaded.coefficients.query(f"cell_type == '{F}' and term.str.contains('{M}')")["estimate"].any()


@pytest.mark.parametrize(
    ("edit", "error", "message"),
    [
        (lambda model: model.block("D", on="A"), KeyError, "'D' is not among"),
        (lambda model: model.hold({"A": 1}).block("B", on="A"), KeyError, "that the model lets change"),
        (lambda model: model.scale("A", division=-1), ValueError, "division must be"),
        (lambda model: model.scale("A", death=200), ValueError, "would pass 1"),
    ],
)
def test_a_senseless_edit_is_refused(edit, error, message):
    with pytest.raises(error, match=message):
        edit(polynomial())
