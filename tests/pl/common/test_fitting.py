"""Plots in small axes of the user's."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.transforms import Bbox
from pl.pages import MM, cell, faults
from pl.plots import analysed, legend, notes

import tissuedyn as td
from tissuedyn.pl._common import figure as figures
from tissuedyn.pl._common.notes import notes as write_notes

SIX = ("phase_portrait", "bootstrap", "interactions", "tissue", "divisions", "fates")


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_six_plots_on_a_journal_page_do_not_overlap(layout):
    figure, axes = plt.subplots(2, 3, figsize=(183 * MM, 115 * MM), layout=layout)
    for name, letter, ax in zip(SIX, "abcdef", axes.flat, strict=True):
        getattr(td.pl, name)(analysed(), ax=ax).set_title(letter, loc="left", fontsize=8, fontweight="bold")
    assert not faults(figure, {ax: cell(*place, axes.shape) for place, ax in np.ndenumerate(axes)})


def test_a_plot_follows_tight_layout_a_new_size_and_each_file_format():
    figure, axes = plt.subplots(1, 2, figsize=(12, 5))
    td.pl.outliers(analysed(), ax=axes[0])
    td.pl.perturb(analysed(), ax=axes[1])
    figure.draw_without_rendering()
    whole = notes(axes[1]), legend(axes[1])
    figure.set_size_inches(115 * MM, 55 * MM)
    figure.tight_layout()
    rooms = {ax: cell(0, i, (1, 2)) for i, ax in enumerate(axes)}
    for kind in ("pdf", "svg", "png"):
        assert not faults(figure, rooms, lambda kind=kind: figure.savefig(io.BytesIO(), format=kind, dpi=300))
    figure.set_size_inches(12, 5)
    figure.draw_without_rendering()
    assert (notes(axes[1]), legend(axes[1])) == whole


def test_subfigures_uneven_grids_and_axes_placed_by_hand_keep_their_room():
    figure = plt.figure(figsize=(260 * MM, 150 * MM))
    left, right = figure.subfigures(1, 2)
    axes = [left.subplots(2, height_ratios=[4, 3])[0], right.add_axes((0.1, 0.1, 0.43, 0.37))]
    rooms = {ax: Bbox(ax.bbox.transformed(figure.transFigure.inverted()).get_points()) for ax in axes}
    for ax in axes:
        td.pl.outliers(analysed(), ax=ax)
    assert not faults(figure, rooms)


def test_a_plot_makes_way_for_the_user_s_own_panel_legend_and_title():
    figure, (own, ax) = plt.subplots(1, 2, figsize=(130 * MM, 70 * MM))
    with td.pl.collect(notes=False) as collected:
        td.pl.bootstrap(analysed(), ax=ax)
    box = collected.legend(figure, loc="lower right", ncols=2, fontsize=6)
    figure.suptitle("A title that reaches over both panels")
    assert not faults(figure, {})
    assert not ax.get_tightbbox().padded(-1).count_overlaps([own.get_tightbbox(), box.get_window_extent()])


def test_what_the_user_changes_afterwards_stays():
    figure, (first, second) = plt.subplots(1, 2, figsize=(110 * MM, 55 * MM))
    td.pl.divisions(analysed(), ax=first).get_legend().remove()
    td.pl.divisions(analysed(), ax=second).get_legend().get_texts()[0].set_text("Mine")
    first.set_xlabel("Own", fontsize=9)
    figure.draw_without_rendering()
    assert first.get_legend() is None
    assert (first.get_xlabel(), first.xaxis.label.get_fontsize()) == ("Own", 9)
    assert legend(second)[0] == "Mine"


@pytest.mark.parametrize("n_alerts", [1, 5, 40])
def test_alerts_are_shortened_or_counted_and_never_dropped(n_alerts):
    figure, ax = plt.subplots(figsize=(55 * MM, 55 * MM))
    with figures.panel(ax):
        write_notes(ax, ["A remark."] * 30, [f"Alert{i} " + "goes on and on " * 60 for i in range(n_alerts)])
    assert not faults(figure, {ax: Bbox.unit()})
    alerts, remarks = (text.get_text() for text in ax.texts)
    n_shown = alerts.count("Alert")
    assert n_shown == n_alerts or (n_shown > 3 and f"+{n_alerts - n_shown} more warnings" in alerts)
    assert "30 notes" in remarks or f"+{30 - remarks.count('A remark.')} notes" in remarks


def test_long_and_hostile_names_stay_text_and_inside(demo):
    adata = demo[demo.obs["patient"].cat.codes < 2].copy()
    names = ["<script>", "=SUM(A1)", "$x$", *(f"Type {i} with a long name of many words" for i in range(9))]
    adata.obs["cell_type"] = np.resize(names, adata.n_obs)
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
    figure, axes = plt.subplots(1, 2, figsize=(110 * MM, 55 * MM))
    td.pl.tissue(adata, ax=axes[0])
    td.pl.neighborhoods(adata, ax=axes[1])
    assert not faults(figure, {ax: cell(0, i, (1, 2)) for i, ax in enumerate(axes)})
    file = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    assert "<script>" not in file.getvalue()
    assert all(f">{name}</text>" in file.getvalue() for name in ("&lt;script&gt;", "=SUM(A1)", "$x$"))
