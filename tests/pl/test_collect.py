"""Legends and notes that are taken from the plots."""

from concurrent.futures import ThreadPoolExecutor

import matplotlib.pyplot as plt
import pytest
from matplotlib.figure import Figure
from pl.plots import A, B, analysed, legend, noise, notes

import tissuedyn as td


def test_plots_hand_over_what_they_would_have_drawn():
    figure, (usual, first, second, spare) = plt.subplots(1, 4, figsize=(24, 6))
    td.pl.bootstrap(analysed(), ax=usual)
    with td.pl.collect() as collected:
        td.pl.bootstrap(analysed(), ax=first)
        td.pl.bootstrap(analysed(), ax=second)
    assert first.get_legend() is None
    assert not first.texts
    assert " ".join(collected.alerts + collected.remarks) == notes(usual)
    merged = [text.get_text() for text in collected.legend(figure, ncols=2).get_texts()]
    assert merged == [label.replace("\n", " ") for label in legend(usual)]
    assert {A, B} <= set(merged)
    assert "(a, b) Images are averaged on a log scale." in collected.caption()
    assert notes(collected.write(spare, ["left", "right"])) == collected.caption(["left", "right"])
    with pytest.raises(ValueError, match="2 panels"):
        collected.caption(["one"])


def test_one_label_in_two_colours_is_listed_twice():
    figure, axes = plt.subplots(1, 2)
    other = analysed().copy()
    other.uns["cell_type_colors"] = ["#112233", "red", "#00aa77"]
    with td.pl.collect(notes=False) as collected:
        td.pl.tissue(analysed(), ax=axes[0])
        td.pl.tissue(other, ax=axes[1])
    labels = [text.get_text() for text in collected.legend(figure).get_texts()]
    assert (labels.count(A), labels.count(B)) == (1, 2)


def test_a_panel_is_stamped_until_its_alerts_are_read():
    with td.pl.collect(legends=False) as collected:
        ax = td.pl.coefficients(noise(), ax=plt.subplots()[1])
    assert "Warnings collected" in ax.artists[0].txt.get_text()
    assert collected.alerts[0].startswith("Hatched: no neighbourhood effect")
    assert not ax.artists


def test_other_threads_and_later_plots_keep_their_notes():
    def draw():
        return notes(td.pl.neighborhoods(analysed(), ax=Figure().subplots()))

    with td.pl.collect() as collected, ThreadPoolExecutor(1) as pool:
        assert "counts itself" in pool.submit(draw).result()
    assert "counts itself" in draw()
    assert not collected.remarks
