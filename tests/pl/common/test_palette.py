"""The user's own colours."""

import matplotlib.pyplot as plt
import pytest
from matplotlib.colors import to_hex
from pl.plots import ACTIVE, COLORS, GROUPS, A, B, C, analysed, artist, legend

import tissuedyn as td


def in_tissue(data, **options):
    ax = td.pl.tissue(data, ax=plt.subplots()[1], **options)
    return dict(zip(legend(ax), (handle.get_color() for handle in ax.get_legend().legend_handles), strict=True))


def test_a_mapping_changes_what_it_names_and_states_follow_their_type():
    assert in_tissue(analysed(), palette={B: "red", "elsewhere": "blue"}) == COLORS | {B: "#ff0000"}
    states = in_tissue(analysed(), color="state", palette={A: "red", "resting": "lime"})
    assert states == {f"{A}: resting": "#00ff00", ACTIVE: "#8c0000", B: COLORS[B], C: COLORS[C]}


def test_lists_and_colormaps_go_by_the_categories_in_every_plot(forecast):
    assert in_tissue(analysed(), palette=["red", (0, 1, 0), "blue"]) == {A: "#ff0000", B: "#00ff00", C: "#0000ff"}
    middle = to_hex(plt.get_cmap("viridis")(0.5))
    assert in_tissue(analysed(), palette="viridis")[B] == middle
    assert artist(td.pl.bootstrap(analysed(), palette="viridis", ax=plt.subplots()[1]), B).get_color() == middle
    ax = td.pl.trajectories(forecast, ACTIVE, palette={ACTIVE: "red"}, ax=plt.subplots()[1])
    assert ax.lines[0].get_color() == "#ff0000"
    _, scores = td.pl.predict_group(analysed(), palette=["red", "blue"], ax=plt.subplots(2)[1])
    assert to_hex(artist(scores, GROUPS[1]).get_facecolor()[0]) == "#0000ff"


@pytest.mark.parametrize(
    ("palette", "error", "message"),
    [
        ("red", ValueError, "no colormap"),
        (["red"], ValueError, "1 colour for .*Pass 3"),
        ({A: "reddish"}, ValueError, "'reddish' in palette is no colour"),
        ({"CD4+ T/NK": "red"}, KeyError, "Did you mean"),
        (3, TypeError, "a list of colours"),
    ],
)
def test_a_bad_palette_is_explained(palette, error, message):
    for plot in (td.pl.tissue, td.pl.bootstrap):
        with pytest.raises(error, match=message):
            plot(analysed(), palette=palette)
    assert not plt.get_fignums()
