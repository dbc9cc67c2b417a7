"""New figures, and the user's own axes."""

import matplotlib.pyplot as plt
import pytest
from pl.plots import analysed, assert_nothing_is_cut_off

import tissuedyn as td


def test_a_failure_while_drawing_leaves_no_figure():
    with pytest.raises(ValueError, match="hours_per_step"):
        td.pl.bootstrap(analysed(), hours_per_step=0)
    assert not plt.get_fignums()


def test_legends_fit_in_a_plain_figure_of_the_user():
    figure, axes = plt.subplots(1, 2, figsize=(11, 4))
    assert td.pl.bootstrap(analysed(), ax=axes[0]) is axes[0]
    assert td.pl.neighborhoods(analysed(), ax=axes[1]) is axes[1]
    assert len(plt.get_fignums()) == 1
    assert_nothing_is_cut_off(figure)


def test_the_number_of_axes_must_match_the_panels():
    with pytest.raises(ValueError, match="has 3 panels"):
        td.pl.fokker_planck(analysed(), ax=plt.subplots()[1])
    with pytest.raises(ValueError, match="nothing to draw"):
        td.pl.patient_table(analysed(), [])
