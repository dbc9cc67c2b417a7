"""pl.animate."""

import matplotlib.pyplot as plt
from pl.plots import drawn_cells, expected_cells

import tissuedyn as td


def test_the_animation_plays_every_saved_time(cells, tmp_path):
    from PIL import Image

    ax = plt.subplots(figsize=(4, 2), dpi=40)[1]
    td.pl.animate(cells, "image_1", ax=ax).save(tmp_path / "tissue.gif", writer="pillow")
    with Image.open(tmp_path / "tissue.gif") as film:
        assert film.n_frames == 3
    assert ax.get_title() == "image_1, step 8"
    assert drawn_cells(ax) == expected_cells(cells[cells.obs["frame"] == "image_1_0_8"])
