import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug.xray.resize import area_resize

GREYS = np.arange(256) / 255


@given(rows=st.integers(1, 40), columns=st.integers(1, 40), size=st.integers(1, 24))
def test_is_the_rounded_mean_of_the_area(rows, columns, size):
    picture = np.random.default_rng(size).integers(0, 256, (rows, columns), np.uint8)
    enlarged = picture.repeat(size, axis=0).repeat(size, axis=1)
    mean = enlarged.reshape(size, rows, size, columns).mean(axis=(1, 3))
    assert np.array_equal(area_resize(picture, GREYS, size), np.floor(mean + 0.5))


def test_same_size_changes_nothing():
    picture = np.arange(256, dtype=np.uint8).reshape(16, 16)
    assert np.array_equal(area_resize(picture, GREYS, 16), picture)


def test_tall_white_image_does_not_overflow():
    for rows in (65_535, 65_537, 200_000):
        assert (area_resize(np.full((rows, 2), 255, np.uint8), GREYS, 3) == 255).all()
