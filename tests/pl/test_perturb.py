"""pl.perturb."""

import numpy as np
import pytest
from pl.plots import analysed, artist, assert_nothing_is_cut_off, legend, notes, rows, stored

import tissuedyn as td


def test_effects_are_drawn_with_their_intervals():
    (ax,), table = td.pl.perturb(analysed(), changes="$drug$"), stored("perturb")["effects"].iloc[0]
    assert rows(ax) == ["$drug$"]
    np.testing.assert_allclose(ax.collections[0].get_segments()[0][:, 0], [table["lower"], table["upper"]])
    assert artist(ax, "Not supported").get_offsets()[0, 0] == table["effect"]
    assert "most forecasts leave the data" in notes(ax)


def test_forecasts_show_both_arms_the_time_of_the_dose_and_the_split():
    _, ax = td.pl.perturb(analysed(), "forecast", hours_per_step=6)
    table = stored("perturb")["forecast"].query("change != '$drug$' and arm == 'control'")
    np.testing.assert_allclose(artist(ax, "Control").get_data(), [table["time"] / 4, table["estimate"]])
    assert artist(ax, "Control").get_color() != artist(ax, "Treated").get_color()
    assert list(artist(ax, "Intervention").get_xdata()) == [10, 10]
    assert legend(ax)[:2] == ["Control", "Treated"]
    assert "Control: the images end apart" in notes(ax)
    assert_nothing_is_cut_off(ax.figure)


def test_both_arms_lines_agree_until_the_dose():
    table = stored("perturb")["branches"].query("change != '$drug$' and time < 40")
    control, treated = (own[["n_images", "estimate"]] for _, own in table.groupby("arm"))
    assert table["image_set"].max() > 0
    np.testing.assert_allclose(control, treated, rtol=1e-3, atol=1e-3)


def test_a_control_from_other_starts_is_refused():
    treated = td.sim.ode(analysed(), n_steps=2, initial=[9, 9], intervals=False)
    with pytest.raises(ValueError, match="from the same starts"):
        td.pl.trajectories(treated, control=td.sim.ode(analysed(), n_steps=2, intervals=False))
