"""get.quality and pl.quality."""

import numpy as np
import pytest
from pl.plots import A, B, analysed, artist, notes
from planted_markers import Tissue, count, labelled, packed

import tissuedyn as td


def test_the_table_holds_each_images_own_figures(demo):
    raised = demo.obs["image"] == "image_3"
    demo.X[raised] += 1.5
    labelled(demo)
    table, by_image = td.get.quality(demo), demo.obs.groupby("image", observed=True)
    np.testing.assert_allclose(table["share_positive"], by_image["dividing"].mean())
    np.testing.assert_allclose(table["density"], by_image.size() / 0.25, rtol=0.15)  # the images are 500 um square
    shifts = (table.loc["image_3"] - table.loc["image_4"])[["background", "noise", "cutoff"]]
    np.testing.assert_allclose(shifts, 1.5, atol=0.2)

    tumor = demo[raised & (demo.obs["cell_type"] == "Tumor")]
    cutoff = td.get.quality(demo, cell_type="Tumor").loc["image_3", "cutoff"]
    np.testing.assert_array_equal(tumor.obs["dividing"], tumor.X[:, 0] > cutoff)

    levels, share, _, density = td.pl.quality(demo)
    drawn = table.sort_index().sort_values("share_positive", kind="stable")
    for dots, column in ((artist(levels, "Cutoff"), "cutoff"), (share.collections[0], "share_positive")):
        np.testing.assert_array_equal(dots.get_offsets()[:, 1], drawn[column])
    assert "seems to bleed" not in notes(density)


def test_an_image_that_may_be_all_positive_is_named(demo):
    demo.X[demo.obs["image"] == "image_3"] += 5
    labelled(demo)
    assert "background of ['image_3'] lies above" in notes(td.pl.quality(demo)[3])


def test_states_are_shown_for_the_type_that_was_split():
    table = td.get.quality(analysed(), "summary", key="state")
    assert table["share_positive"].item() == (analysed().obs["state"].dropna() == "active").mean()
    assert td.pl.quality(analysed(), key="state")[0].get_title() == f"state in {A}"
    with pytest.raises(KeyError, match="types with states"):
        td.get.quality(analysed(), key="state", cell_type=B)


def test_own_labels_that_bleed_are_said_to():
    tissue, rng = Tissue(packed(4), "A"), np.random.default_rng(0)
    cells = count(tissue.marked(rng, tissue.divisions(rng), bleed=0.25))
    cells.obs["own"] = cells.X[:, 0] > 1
    levels, _, _, density = td.pl.quality(cells, key="own", cell_type="A")
    assert "no background" in notes(levels)
    assert "seems to bleed" in notes(density)
    assert {name.get_text() for name in density.get_xticklabels()} == set(cells.obs["image"])
    labelled(cells)
    assert "Bleed was taken out" in notes(td.pl.quality(cells)[3])
    assert "needs two cell types" in notes(td.pl.quality(count_as_one(cells), key="own")[2])


def count_as_one(cells):
    td.tl.neighborhoods(cells, None, library_key="image", um_per_unit=1)
    return cells
