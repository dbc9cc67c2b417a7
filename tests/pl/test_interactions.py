"""pl.interactions shows what the table holds."""

from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.patches import ArrowStyle
from pl.plots import artist, assert_nothing_is_cut_off, legend, matrix_values, notes, rows
from planted_effects import A, B, C, pairs_of, planted, retyped

import tissuedyn as td

KINDS = ["heatmap", "circuit", "radii"]


@cache
def analysed(effect):
    cells = planted(effect=effect, radius=40)
    pairs_of(cells, radii=[20, 40, 80])
    return cells


def test_the_heatmap_colours_only_what_passes():
    ax, table = td.pl.interactions(analysed(1)), td.get.interactions(analysed(1))
    assert rows(ax) == table["cell_type"].unique().tolist()
    np.testing.assert_array_equal(matrix_values(ax).ravel(), table["effect"] * table["significant"])
    assert matrix_values(ax)[rows(ax).index(A), rows(ax).index(B)] > 0
    assert f"Types to model: {A}; as covariates: {B}." in notes(ax)


@pytest.mark.parametrize(("effect", "head"), [(1, ArrowStyle.CurveFilledB), (-1, ArrowStyle.BarAB)])
def test_a_link_runs_from_the_neighbour_and_ends_by_its_sign(effect, head):
    ax = td.pl.interactions(analysed(effect), "circuit")
    link, names = artist(ax, f"_{B} on {A}"), {text.get_text(): text.get_position() for text in ax.texts}
    assert isinstance(link.get_arrowstyle(), head)
    assert np.sign(link.get_path().vertices[0, 0]) == np.sign(names[B][0]) == -np.sign(names[A][0])
    assert C not in names


def test_effects_against_the_radius():
    ax = td.pl.interactions(analysed(1), "radii")
    assert legend(ax) == [f"{B} on {A}: 40 µm"]
    table = td.get.interactions(analysed(1), "radii").query("cell_type == @A and neighbor == @B")
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), table["effect"])


@pytest.mark.parametrize("kind", KINDS)
def test_no_effect_is_said_and_the_users_axes_are_used(kind):
    ax = plt.subplots()[1]
    assert td.pl.interactions(analysed(0), kind, ax=ax) is ax
    assert ax.get_title() == "Effects on division: 0 of 9 tested pairs pass"
    assert "No effect shown is not the same as none" in notes(ax)


@pytest.mark.parametrize("kind", KINDS)
def test_caveats_and_untested_pairs_are_shown_whole(kind):
    cells = planted(radius=40)
    retyped(cells, cells.obs["dividing"] & (cells.obs["cell_type"] == C), "Ki67+")
    with pytest.warns(UserWarning, match="merely encode"):
        pairs_of(cells, radii=[40, 80])
    ax = td.pl.interactions(cells, kind)
    assert "merely encode the marker" in notes(ax)
    assert "8 of 16 pairs" in notes(ax)
    assert_nothing_is_cut_off(ax.figure)


def test_a_type_that_limits_itself_has_a_loop(fitted):
    pairs_of(fitted, "Tumor")
    ax = td.pl.interactions(fitted, "circuit")
    assert isinstance(artist(ax, "_Tumor on Tumor").get_arrowstyle(), ArrowStyle.BarAB)


def test_what_cannot_be_drawn_is_named():
    cells = planted(3, 1)
    cells.obs["dividing"] = False
    pairs_of(cells)
    with pytest.raises(ValueError, match="No radii were compared"):
        td.pl.interactions(cells, "radii")
    with pytest.raises(ValueError, match="kind must be one of"):
        td.pl.interactions(cells, "graph")
    assert "No pair could be tested; mostly, too few divisions." in notes(td.pl.interactions(cells))
