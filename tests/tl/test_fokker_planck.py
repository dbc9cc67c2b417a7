"""tl.fokker_planck."""

import pytest

import tissuedyn as td


def test_one_image_is_too_little_for_a_density(one_image):
    with pytest.raises(ValueError, match="1 images are too few"):
        td.tl.fokker_planck(one_image)
