"""What holds for every plot."""

import inspect
import pickle

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from pl.pages import MM, cell, faults
from pl.plots import COLORS, GROUPS, A, B, analysed, artist, assert_nothing_is_cut_off, prepared

import tissuedyn as td

OWN = "#fe01dc"
# These use a palette only for one type, or in another kind of plot.
NO_COLOURS_BY_DEFAULT = (td.pl.division_map, td.pl.interactions, td.pl.perturb)


def assert_fits_55_mm_in_own_colours(plot, data, n_panels):
    figure, (axes,) = plt.subplots(1, n_panels, figsize=(55 * MM * n_panels, 55 * MM), squeeze=False)
    has_palette = "palette" in inspect.signature(plot).parameters
    plot(data, ax=axes if n_panels > 1 else axes[0], **{"palette": [OWN] * 3} if has_palette else {})
    assert not faults(figure, {ax: cell(0, i, (1, n_panels)) for i, ax in enumerate(axes)})
    if has_palette and plot not in NO_COLOURS_BY_DEFAULT:
        drawn = [line.get_color() for ax in axes for line in ax.lines]
        drawn += [patch.get_facecolor() for ax in axes for patch in ax.patches]
        drawn += [color for ax in axes for dots in ax.collections for color in dots.get_facecolor()]
        assert OWN in map(to_hex, drawn)


def test_trajectories_fit_55_mm(forecast):
    assert_fits_55_mm_in_own_colours(td.pl.trajectories, forecast, 1)


@pytest.mark.parametrize("name", sorted(set(td.pl.__all__) - {"animate", "trajectories"}))
def test_labels_show_as_typed_and_whole_and_nothing_changes(name):
    adata = analysed()
    before, settings = pickle.dumps((adata.uns["osdr"], list(adata.uns), list(adata.obs))), dict(mpl.rcParams)
    plot = getattr(td.pl, name)
    axes = np.ravel(plot(adata))
    figure = axes[0].figure
    assert_nothing_is_cut_off(figure)
    assert_fits_55_mm_in_own_colours(plot, adata, len(axes))
    shown = [text for text in figure.findobj(Text) if text.get_visible()]
    assert not any(text.get_parse_math() for text in shown if "$" in text.get_text())
    assert name in ("outliers", "quality") or any(
        A in text.get_text() or GROUPS[1] in text.get_text() for text in shown
    )
    assert pickle.dumps((adata.uns["osdr"], list(adata.uns), list(adata.obs))) == before
    assert dict(mpl.rcParams) == settings


@pytest.mark.parametrize("name", td.pl.__all__)
def test_signatures_agree(name):
    parameters = inspect.signature(getattr(td.pl, name)).parameters
    assert sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters.values()) <= 3
    assert parameters["ax"].default is None
    assert parameters["table_key"].default is None


def test_every_analysis_has_a_plot():
    assert set(td.tl.__all__) - set(td.pl.__all__) == {"call_divisions", "call_states", "reassign", "fit"}


@pytest.mark.parametrize("name", ["bootstrap", "compare", "diagnose", "fates", "outliers", "sensitivity"])
def test_a_missing_analysis_is_named(fitted, name):
    with pytest.raises(KeyError, match=f"Run tl.{name} first"):
        getattr(td.pl, name)(fitted)
    assert not plt.get_fignums()


def test_scanpy_colours_carry_into_plots():
    adata = analysed()
    forecast = td.sim.ode(adata, n_steps=2)
    drawn = [
        artist(td.pl.bootstrap(adata), B).get_color(),
        td.pl.trajectories(forecast, B).lines[0].get_color(),
        artist(td.pl.divisions(adata), B).get_facecolor(),
        artist(td.pl.sensitivity(adata)[-1], B).get_facecolor()[0],
    ]
    assert {to_hex(color) for color in drawn} == {COLORS[B]}


def test_default_colours_follow_the_type_not_the_order_of_the_fit(fitted):
    td.tl.fit(fitted, ["Tumor"], patient_key="patient", degree=1)
    in_fit = artist(td.pl.phase_portrait(fitted), "Net growth").get_color()
    assert to_hex(artist(td.pl.divisions(fitted), "Tumor").get_facecolor()) == in_fit


def test_thirty_types_stay_readable(demo):
    adata = demo[demo.obs["patient"].cat.codes < 10].copy()
    names = [f"A long name for type {i}" for i in range(30)]
    adata.obs["cell_type"] = pd.Categorical.from_codes(np.arange(adata.n_obs) % 30, names)
    td.tl.fit(prepared(adata), patient_key="patient", degree=1, penalty=10, max_density=None)
    ax = td.pl.coefficients(adata)
    assert_nothing_is_cut_off(ax.figure)
    boxes = [text.get_window_extent() for text in ax.get_yticklabels()]
    assert len(boxes) == 30
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    handles = td.pl.tissue(adata).get_legend().legend_handles
    assert len({handle.get_color() for handle in handles}) == 30
